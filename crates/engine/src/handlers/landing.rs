//! The landing queue's requests. Merging and gating run in a process of their own.

use std::{
    ffi::OsString,
    time::{Duration, Instant},
};

use keelson_coord::{LedgerState, landings, tasks};
use keelson_model::{
    Error, ErrorCode, LandingState, QueueEntry, list,
    request::{ApproveLanding, Caller, CancelLanding, Done, Land, Landings, ListLandings},
};

use super::own_process::{self, option};
use crate::{
    analysis::Analysis,
    command::CommandContext,
    handler::{Command, Policy, Query},
    landing::{Submission, start_lander},
    query::QueryContext,
    router::Condition,
};

/// Of the branches that have left the queue, a list shows the latest.
const ENDED_SHOWN: usize = 20;
/// How soon a wait finds that the process which was landing the queue has been killed.
const LANDER_CHECK: Duration = Duration::from_secs(5);

impl Command for Land {
    const POLICY: Policy = Policy::LEDGER.for_anyone();

    fn run(self, command: &mut CommandContext<'_>) -> Result<Landings, Error> {
        let (root, worker) = (command.worktree().root.to_path_buf(), command.worker.to_string());
        let task = command.actor().started_for;
        let caller = Caller {
            directory: Some(root.clone()),
            worker: Some(worker),
            task,
            ..Caller::default()
        };
        let Submission { base, entries, .. } =
            Submission::new(command.repository(), &caller, &self, command.ledger())?;
        if self.dry_run {
            return dry_run(command, &entries);
        }
        let landings = command.transact(move |state, now| {
            let entries = landings::enqueue(state, entries, now);
            tasks::follow_queue(state, now);
            Ok(entries)
        })?;
        start_lander(command.repository(), &root, &base)?;
        Ok(Landings { landings, dry_run: false })
    }
}

fn dry_run(query: &QueryContext, entries: &[QueueEntry]) -> Result<Landings, Error> {
    let mut arguments = Vec::from(["land", "--dry-run"].map(OsString::from));
    arguments.extend(option("why", entries.first().and_then(|it| it.why.as_ref())));
    arguments.push("--".into());
    arguments.extend(entries.iter().map(|it| OsString::from(&it.branch)));
    own_process::run(query, &arguments)
}

impl Query for ListLandings {
    const POLICY: Policy = Policy::GLANCE;

    fn answer(self, query: &QueryContext) -> Result<Landings, Error> {
        query.require_ledger()?;
        let landings = select(query.ledger(), &self.branches);
        let missing = Vec::from_iter(
            self.branches.iter().filter(|&name| !landings.iter().any(|it| it.branch == *name)),
        );
        if !missing.is_empty() {
            return Err(Error::new(
                ErrorCode::NotQueued,
                format!(
                    "not in the landing queue: {}. `keelson land --list` shows the queue",
                    list(missing)
                ),
            ));
        }
        if let Some(entry) = landings.iter().find(|it| self.wait && !it.is_settled()) {
            start_lander(query.repository(), &query.worktree().root, &entry.base)?;
        }
        Ok(Landings { landings, dry_run: false })
    }

    fn postponed(&self, reply: &Landings, _: &QueryContext) -> Option<(Self, Condition)> {
        let branches = self.branches.clone();
        let holds = move |latest: &Analysis| {
            select(latest.state(), &branches).iter().all(QueueEntry::is_settled)
        };
        let condition =
            Condition { holds: Box::new(holds), deadline: Some(Instant::now() + LANDER_CHECK) };
        (self.wait && !reply.landings.iter().all(QueueEntry::is_settled))
            .then(|| (self.clone(), condition))
    }
}

/// Those with these names, or else all: the queued ones in order, and then the latest to have ended.
fn select(state: &LedgerState, branches: &[String]) -> Vec<QueueEntry> {
    let is_wanted = |entry: &&QueueEntry| branches.is_empty() || branches.contains(&entry.branch);
    let ended = state.landings.values().filter(|it| it.state != LandingState::Queued);
    let mut ended = Vec::from_iter(ended.filter(is_wanted));
    ended.sort_by_key(|it| std::cmp::Reverse((it.since, it.position)));
    ended.truncate(ENDED_SHOWN.max(branches.len()));
    landings::queued(state).filter(is_wanted).chain(ended).cloned().collect()
}

impl Command for ApproveLanding {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let (actor, message) =
            (command.actor(), format!("Approved `{}`, at {:.7}.", self.branch, self.tip));
        let base = command.transact(move |state, now| {
            actor.require_person(state, "approve a landing")?;
            let base = landings::approve(state, &self.branch, &self.tip)?;
            tasks::follow_queue(state, now);
            Ok(base)
        })?;
        start_lander(command.repository(), &command.worktree().root, &base)?;
        Ok(Done::saying(message))
    }
}

impl Command for CancelLanding {
    const POLICY: Policy = Policy::LEDGER.tolerating_bad_config().for_anyone();

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        command.transact(move |state, now| {
            landings::cancel(state, &self.branches)?;
            tasks::follow_queue(state, now);
            Ok(Done::saying(format!("Took {} out of the queue.", list(&self.branches))))
        })
    }
}
