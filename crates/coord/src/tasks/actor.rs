//! Who asks, and what their role allows. This prevents mistakes, and is no authentication.

use keelson_model::{Error, ErrorCode, Role, TaskId, TaskState, WorkerId, list};

use super::lookup::{ancestors, find, held_by, taken_by};
use crate::{LedgerState, TaskRow};

#[derive(Debug, Clone)]
pub struct Actor {
    pub worker: WorkerId,
    /// The task for which its process was started.
    pub started_for: Option<TaskId>,
}

impl Actor {
    pub fn is_agent(&self, state: &LedgerState) -> bool {
        self.started_for.is_some() || taken_by(state, &self.worker).next().is_some()
    }

    /// `deed` follows "only a person may".
    pub fn require_person(&self, state: &LedgerState, deed: &str) -> Result<(), Error> {
        if !self.is_agent(state) {
            return Ok(());
        }
        let task = taken_by(state, &self.worker).next().map(|row| row.task.id).or(self.started_for);
        let message = format!(
            "only a person may {deed}, and `{}` is the agent of task {}: leave it to the user",
            self.worker,
            task.unwrap_or_default()
        );
        Err(Error::new(ErrorCode::NotAllowed, message))
    }

    /// The running task with this id, or with none the caller's only one.
    pub fn held<'a>(
        &self,
        state: &'a LedgerState,
        id: Option<TaskId>,
    ) -> Result<&'a TaskRow, Error> {
        let row = self.own(state, id)?;
        let is_holder = row.holder() == Some(&self.worker) && !row.is_run_elsewhere();
        if is_holder { Ok(row) } else { Err(self.not_holder(row)) }
    }

    /// The task with this id, or with none the one that the caller holds, or else held last.
    pub fn own<'a>(
        &self,
        state: &'a LedgerState,
        id: Option<TaskId>,
    ) -> Result<&'a TaskRow, Error> {
        let held = Vec::from_iter(held_by(state, &self.worker).map(|row| row.task.id));
        let earlier = || taken_by(state, &self.worker).max_by_key(|row| row.taken_at);
        match (id.or(self.started_for), &held[..]) {
            (Some(id), _) | (None, &[id]) => find(state, id),
            (None, []) => earlier().ok_or_else(|| {
                let message = format!(
                    "`{}` holds no task: `keelson task take` takes one, and `keelson inbox` says \
                     if yours was cancelled",
                    self.worker
                );
                Error::new(ErrorCode::NotHolder, message)
            }),
            (None, _) => Err(Error::failed(format!("you hold tasks {}: name one", list(held)))),
        }
    }

    pub(super) fn not_holder(&self, row @ TaskRow { task, takers, .. }: &TaskRow) -> Error {
        let (id, was_ours) = (task.id, takers.contains(&self.worker));
        let fact = match (task.state, &task.worker) {
            (TaskState::Running, _) if row.is_run_elsewhere() => {
                "a runner on another machine has it now. Stop work on it".to_owned()
            }
            (TaskState::Running, Some(holder)) if was_ours => {
                format!("it is no longer yours, and `{holder}` has it now. Stop work on it")
            }
            (TaskState::Running, Some(holder)) => format!("`{holder}` does"),
            (TaskState::Open, _) => {
                let cause = task.reason.as_deref().filter(|_| was_ours).unwrap_or("it is open");
                format!("{cause}. To work on it, run `keelson task take {id}`")
            }
            (state, _) => format!("its state is `{state}`. `keelson task show {id}` says why"),
        };
        Error::new(ErrorCode::NotHolder, format!("you do not hold {}: {fact}", task.label()))
    }

    /// A person or a planner.
    pub fn require_planner(&self, state: &LedgerState) -> Result<(), Error> {
        self.plan_root(state).map(drop)
    }

    /// The task below which the caller may plan, or nothing for a person, who may plan anywhere.
    pub(super) fn plan_root<'a>(
        &'a self,
        state: &'a LedgerState,
    ) -> Result<Option<&'a TaskRow>, Error> {
        if !self.is_agent(state) {
            return Ok(None);
        }
        let is_plan = |it: &&TaskRow| it.task.role == Role::Planner && !it.is_run_elsewhere();
        if let Some(own) = held_by(state, &self.worker).find(is_plan) {
            return Ok(Some(own));
        }
        match self.own(state, None)? {
            row if row.task.role == Role::Planner => Err(self.not_holder(row)),
            TaskRow { task, .. } => Err(Error::new(
                ErrorCode::NotAllowed,
                format!(
                    "you are the {} of {}, and only a planner or a person changes the plan. To \
                     suggest more work, run `keelson task propose TITLE`",
                    task.role,
                    task.label()
                ),
            )),
        }
    }

    /// A person may retry, cancel or pick any task, and a planner those below its own.
    pub(super) fn require_planner_of(
        &self,
        state: &LedgerState,
        row: &TaskRow,
    ) -> Result<(), Error> {
        match self.plan_root(state)? {
            Some(own) if ancestors(state, row).all(|it| it.task.id != own.task.id) => {
                Err(outside(row, own))
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn outside(row: &TaskRow, own: &TaskRow) -> Error {
    let message = format!(
        "{} is not below your {}, so it is not yours to plan. To give your view, run `keelson task \
         tell {} TEXT`",
        row.task.label(),
        own.task.label(),
        row.task.id
    );
    Error::new(ErrorCode::NotAllowed, message)
}
