//! `task list`, `task tree`, `task show` and `task log`.

use keelson_analyzers::tasks as analyzer;
use keelson_coord::{TaskRow, tasks};
use keelson_model::{
    Error, TaskId,
    request::{ListTasks, ShowTask, TaskDetail, Tasks},
};

use crate::{
    analysis::Text,
    handler::{Policy, Query},
    query::QueryContext,
};

impl Query for ListTasks {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<Tasks, Error> {
        query.require_ledger()?;
        let state = query.ledger();
        let root = self.under.map(|id| tasks::find(state, id)).transpose()?;
        let is_under = |row: &&TaskRow| {
            let mut line = [*row].into_iter().chain(tasks::ancestors(state, row));
            self.under.is_none_or(|root| line.any(|it| it.task.id == root))
        };
        let rows = match (self.ready, root) {
            (true, _) => tasks::ready(state).filter(is_under).collect(),
            (false, Some(root)) => tasks::subtree(state, root),
            (false, None) => state.tasks.values().collect(),
        };
        Ok(Tasks { tasks: rows.into_iter().map(|row| row.task.clone()).collect() })
    }
}

impl Query for ShowTask {
    fn answer(self, query: &QueryContext) -> Result<TaskDetail, Error> {
        query.require_ledger()?;
        detail(query, query.actor().own(query.ledger(), self.id)?.task.id)
    }
}

pub(super) fn detail(query: &QueryContext, id: TaskId) -> Result<TaskDetail, Error> {
    let row = tasks::find(query.ledger(), id)?;
    Ok(query.read(Text::Saved, |cx| analyzer::detail(cx, row)))
}
