//! Taking a task, handing it on, and handing it in. Whatever runs a branch's code has a process of
//! its own.

use std::{
    ffi::OsString,
    time::{Duration, Instant},
};

use keelson_analyzers::{Scope, tasks as analyzer};
use keelson_coord::{landings, tasks};
use keelson_model::{
    Error, ErrorCode, Finding, RelPath, Role, Rule, Severity, TaskId, WorkerId, count, request::*,
};

use super::reading::detail;
use crate::{
    analysis::{Analysis, Text},
    command::CommandContext,
    handler::{Command, Policy, Query},
    handlers::{
        freezes::freeze_for,
        own_process::{self, option},
        workers,
    },
    landing::start_lander,
    query::QueryContext,
    router::Condition,
};

/// How soon a wait sees what no write announces, such as a claim that has expired.
const RECHECK: Duration = Duration::from_secs(5);
const MAX_ERRORS_SHOWN: usize = 10;

impl Command for TakeTask {
    fn run(self, command: &mut CommandContext<'_>) -> Result<TaskDetail, Error> {
        command.require_ledger()?;
        let taker = workers::caller(command, workers::ttl_ms(self.ttl_ms)?);
        let changes = command.read(Text::Saved, analyzer::changes_of_others);
        let id = command.transact(move |state, now| {
            tasks::take(state, &taker, (self.id, self.role), &changes, now)
        })?;
        let worker = command.worker.clone();
        let unfrozen = freeze_if_splitter(command, id, worker);
        let mut detail = detail(command, id)?;
        detail.steps.extend(unfrozen);
        Ok(detail)
    }
}

/// The task is taken either way, so a failure is only something to say.
fn freeze_if_splitter(
    command: &mut CommandContext<'_>,
    id: TaskId,
    worker: WorkerId,
) -> Option<String> {
    let row = tasks::get(command.ledger(), id).filter(|row| row.task.role == Role::Splitter)?;
    let path = row.cause.as_ref()?.paths.first()?.clone();
    let error = freeze_for(command, worker, path, format!("task {id} splits it")).err()?;
    Some(format!("The file could not be frozen: {error}."))
}

impl Query for AwaitTask {
    fn answer(self, query: &QueryContext) -> Result<Availability, Error> {
        query.require_ledger()?;
        let (state, changes) =
            (query.ledger(), query.read(Text::Saved, analyzer::changes_of_others));
        let can_take =
            tasks::best_for(state, &query.worker, self.role, &changes, query.now()).is_some();
        // The process that was landing the queue may have been killed.
        if let Some(entry) = landings::queued(state).find(|it| !can_take && !it.is_settled()) {
            start_lander(query.repository(), &query.worktree().root, &entry.base)?;
        }
        Ok(Availability { can_take, is_worth_waiting: tasks::is_worth_waiting(state) })
    }

    fn postponed(&self, reply: &Availability, query: &QueryContext) -> Option<(Self, Condition)> {
        let revision = query.ledger().tasks_revision();
        let holds = Box::new(move |latest: &Analysis| latest.state().tasks_revision() != revision);
        let condition = Condition { holds, deadline: Some(Instant::now() + RECHECK) };
        (!reply.can_take && reply.is_worth_waiting).then(|| (self.clone(), condition))
    }
}

impl Command for HandTask {
    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        let (actor, heir) = (command.actor(), workers::other(command, &self.to)?);
        let worker = heir.claimant.worker.clone();
        let task = command.transact(move |state, now| {
            tasks::hand(state, &actor, self.id, &heir, self.note.as_deref(), now)
        })?;
        let mut message = format!("Handed {} to `{worker}`.", task.label());
        if !command.read(Text::Saved, |cx| analyzer::changed_paths(cx.swarm, cx.view)).is_empty() {
            message += " Commit your work so far, so that they can merge your branch, and start \
                        your next task on a new one.";
        }
        message.extend(freeze_if_splitter(command, task.id, worker).map(|it| format!(" {it}")));
        Ok(ChangedTask { task, message })
    }
}

impl Query for CheckTask {
    fn answer(self, query: &QueryContext) -> Result<CheckedTask, Error> {
        query.require_ledger()?;
        let (row, here) =
            (tasks::check_hand_in(query.ledger(), &query.actor(), self.id)?, query.worktree());
        let home = query.saved().worktrees.iter().find(|it| it.checkout.id == row.checkout);
        if let Some(home) = home.filter(|it| it.checkout.id != here.checkout.id) {
            let message = format!(
                "{} was taken in {}: run this there",
                row.task.label(),
                home.root.display()
            );
            return Err(Error::new(ErrorCode::NotAccepted, message));
        }
        query.read_within(Text::Saved, Scope::Working(&[]), |cx| {
            let (errors, mut warnings): (Vec<_>, _) = cx
                .check()
                .into_iter()
                .filter(|it| it.rule != Rule::Review)
                .partition(|it| it.severity == Severity::Error);
            if !errors.is_empty() {
                return Err(refusal(&errors));
            }
            warnings.retain(|it| it.severity == Severity::Warning);
            let changed = analyzer::changed_paths(cx.swarm, cx.view);
            let is_source = |path: &&RelPath| {
                cx.view.files().get(path).is_some() || path.starts_with(".keelson/")
            };
            Ok(CheckedTask {
                task: row.task.clone(),
                worker: query.worker.to_string(),
                root: here.root.to_path_buf(),
                sources: changed.iter().filter(is_source).cloned().collect(),
                changed,
                warnings,
                is_supervised: row.is_supervised(),
            })
        })
    }
}

fn refusal(errors: &[Finding]) -> Error {
    let describe = |finding: &Finding| {
        let place = finding.locations.first().map(|it| format!("{it}: ")).unwrap_or_default();
        format!("\n{place}error[{}]: {}", finding.rule, finding.full_message().replace('\n', "; "))
    };
    let message = format!(
        "the task is not done, since `keelson check --changed` has {}:{}\nFix that, commit, and run \
         `keelson task done` again",
        count(errors.len(), "error"),
        String::from_iter(errors.iter().take(MAX_ERRORS_SHOWN).map(describe))
    );
    Error::new(ErrorCode::NotAccepted, message)
}

impl Command for FinishTask {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<ChangedTask, Error> {
        command.may_write_ledger()?;
        let id = command.actor().own(command.ledger(), self.id)?.task.id;
        let mut arguments =
            Vec::from(["task", "done", &id.to_string(), "--no-wait"].map(OsString::from));
        arguments.extend(self.no_change.is_some().then(|| "--no-change".into()));
        arguments.extend(option("why", self.no_change.or(self.why)));
        arguments.extend(option("note", self.note));
        arguments.extend(option("transcript", self.transcript));
        own_process::run(command, &arguments)
    }
}
