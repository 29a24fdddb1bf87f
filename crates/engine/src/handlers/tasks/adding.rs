//! `task add` and `task import`.

use std::sync::Arc;

use keelson_analyzers::{decisions::KnownDecisions, tasks as analyzer};
use keelson_coord::{
    LedgerState,
    plan::{self, PlannedTask},
    tasks::{self, Draft, Link, Refusal},
};
use keelson_model::{
    Error, ErrorCode, Task, TaskId, Timestamp,
    request::{AddTask, AddedTask, ImportTasks, ImportedTasks, TaskAdvice},
};
use rustc_hash::FxHashMap;

use crate::{
    analysis::Text, command::CommandContext, handler::Command, handlers::ownership::territory,
    query::QueryContext,
};

/// Comparing one task with the code takes as long as `keelson similar`.
const MAX_ADVISED: usize = 200;

impl Command for AddTask {
    fn run(self, command: &mut CommandContext<'_>) -> Result<AddedTask, Error> {
        let AddTask {
            title,
            brief,
            role,
            parent,
            after,
            scope,
            accept,
            relies_on,
            decides,
            rivals,
            budget_usd,
        } = self;
        let draft = Draft {
            title,
            brief,
            role: Some(role),
            parent: parent.map(Link::Task),
            after: after.into_iter().map(Link::Task).collect(),
            accept,
            decides,
            rivals,
            budget_usd,
            ..Draft::default()
        };
        let unplaced = |all: Vec<String>| all.into_iter().map(|it| (it, None)).collect();
        let planned = PlannedTask { draft, scope: unplaced(scope), relies_on: unplaced(relies_on) };
        let task = add(command, vec![planned], false)?.swap_remove(0);
        let advice =
            command.read(Text::Saved, |cx| analyzer::advise(cx, &[task.id])).swap_remove(0);
        Ok(AddedTask { task, advice, problems: Vec::new() })
    }
}

impl Command for ImportTasks {
    fn run(self, command: &mut CommandContext<'_>) -> Result<ImportedTasks, Error> {
        let mut planned =
            plan::read(if self.name.is_empty() { "plan" } else { &self.name }, &self.text)?;
        for PlannedTask { draft, .. } in &mut planned {
            draft.parent = draft.parent.or(self.parent.map(Link::Task));
        }
        let tasks = add(command, planned, self.dry_run)?;
        if let Some(file) = command.path(&self.name).ok().filter(|_| !self.dry_run) {
            let actor = command.actor();
            command.amend(move |state, _| tasks::runs::note_import(state, &actor, &file));
        }
        let ids = Vec::from_iter(tasks.iter().take(MAX_ADVISED).map(|task| task.id));
        let advice = ids.iter().zip(command.read(Text::Saved, |cx| analyzer::advise(cx, &ids)));
        let advice = advice.filter(|(_, advice)| !advice.is_empty());
        Ok(ImportedTasks {
            advice: advice.map(|(&task, advice)| TaskAdvice { task, advice }).collect(),
            unadvised: tasks.len() - ids.len(),
            tasks,
            dry_run: self.dry_run,
            problems: Vec::new(),
        })
    }
}

/// In a dry run, only this request's own view of the ledger gets the tasks.
fn add(
    command: &mut CommandContext<'_>,
    planned: Vec<PlannedTask>,
    is_dry_run: bool,
) -> Result<Vec<Task>, Error> {
    command.require_ledger()?;
    let actor = command.actor();
    actor.require_planner(command.ledger())?;
    let drafts = resolve(command, planned)?;
    type Outcome = Result<(TaskId, TaskId), (ErrorCode, String)>;
    let store = move |state: &mut LedgerState, now: Timestamp| -> Result<Outcome, Error> {
        let added = tasks::add(state, &actor, &drafts, now)?;
        Ok(added
            .map(|ids| (ids[0], ids[ids.len() - 1]))
            .map_err(|Refusal(it)| (it.code, it.message)))
    };
    let outcome = if is_dry_run {
        let reading = &mut command.query.analysis.ledger;
        store(Arc::make_mut(&mut reading.state), reading.now)?
    } else {
        command.transact(store)?
    };
    let (first, last) = outcome.map_err(|(code, message)| Error::new(code, message))?;
    (first.0..=last.0)
        .map(|id| Ok(tasks::find(command.ledger(), TaskId(id))?.task.clone()))
        .collect()
}

/// Finds each task's scope and decisions in the repository.
fn resolve(query: &QueryContext, planned: Vec<PlannedTask>) -> Result<Vec<Draft>, Error> {
    let at = |place: Option<String>, error| Draft { place, ..Draft::default() }.blame(error);
    query.read(Text::Saved, |cx| {
        let (decisions, mut territories, mut drafts) =
            (KnownDecisions::of(cx), FxHashMap::default(), Vec::new());
        for PlannedTask { mut draft, scope, relies_on } in planned {
            for (pattern, place) in scope {
                let found =
                    territories.entry(pattern).or_insert_with_key(|it| territory(query, it));
                let found = found.clone().map_err(|error| at(place, error))?;
                if !draft.territories.contains(&found) {
                    draft.territories.push(found);
                }
            }
            for (name, place) in relies_on {
                draft.relies_on.push(decisions.premise(&name).map_err(|error| at(place, error))?);
            }
            for question in draft.decides.iter().filter(|_| !draft.is_done) {
                decisions.require_undecided(question).map_err(|error| draft.blame(error))?;
            }
            drafts.push(draft);
        }
        analyzer::subjects(cx, &mut drafts);
        Ok(drafts)
    })
}
