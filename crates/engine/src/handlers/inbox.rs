//! `inbox`: reads and acknowledges a worker's notices, or waits for one.

use std::time::{Duration, Instant};

use keelson_coord::{claims, notices, presence};
use keelson_model::{
    Claim, Error, WorkerId,
    request::{Inbox, Notices},
};

use crate::{
    analysis::Analysis,
    command::CommandContext,
    handler::{Command, Policy},
    query::QueryContext,
    router::Condition,
};

/// A worker that waits has its claims renewed this many times in the length of the shortest.
const RENEWALS_PER_LEASE: u32 = 4;

impl Command for Inbox {
    const POLICY: Policy = Policy::OBSERVE;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Notices, Error> {
        let may_write = command.may_write_ledger().is_ok();
        if self.wait && self.ack.is_empty() && may_write && is_outage(&command.analysis) {
            return Ok(Notices { notices: Vec::new(), problems: Vec::new() });
        }
        command.require_ledger()?;
        if !is_known(command) {
            command.arrive();
        }
        let worker = command.worker.clone();
        if may_write && !command.is_outside {
            let (worker, here) = (worker.clone(), command.worktree().entry.clone());
            let (all, is_waiting) = (command.saved().roster.clone(), self.wait);
            command.amend(move |state, now| {
                if worker == here.default_name {
                    presence::inherit(state, &here, &all);
                }
                if is_waiting {
                    claims::renew_for_worker(state, &worker, now);
                }
            });
        }
        // An empty inbox tells a worker to go on, so this waits however long it takes.
        command.wait_for_notices(None)?;
        if !self.ack.is_empty() {
            command.transact(move |state, _| {
                self.ack.iter().try_for_each(|id| notices::acknowledge(state, &worker, id))
            })?;
        }
        Ok(Notices { notices: command.ledger().inbox(&command.worker), problems: Vec::new() })
    }

    fn postponed(&self, reply: &Notices, query: &QueryContext) -> Option<(Inbox, Condition)> {
        let time_left = self.until.map(|until| until.since(query.now()));
        if !self.wait || !reply.notices.is_empty() || time_left == Some(Duration::ZERO) {
            return None;
        }
        let (worker, checkout) = (query.worker.clone(), query.worktree().checkout.id.clone());
        let renew_in = shortest_lease(&query.analysis, &worker).map(|it| it / RENEWALS_PER_LEASE);
        let observe = move |analysis: &Analysis| {
            let has_notice = analysis.state().open_notices(&worker).next().is_some();
            let worktree = analysis.snapshot.saved.roster.get(&checkout);
            let name = worktree.map(|it| (it.added_at, it.default_name.clone()));
            (has_notice, analysis.ledger.error.is_some(), name, shortest_lease(analysis, &worker))
        };
        let seen = observe(&query.analysis);
        let condition = Condition {
            holds: Box::new(move |latest| observe(latest) != seen),
            deadline: renew_in
                .into_iter()
                .chain(time_left)
                .min()
                .and_then(|it| Instant::now().checked_add(it)),
        };
        Some((Inbox { ack: Vec::new(), wait: true, until: self.until }, condition))
    }
}

/// A wait outlasts the absence of a database that has answered before.
fn is_outage(analysis: &Analysis) -> bool {
    analysis.ledger.is_unreachable && analysis.state().is_shared
}

fn shortest_lease(analysis: &Analysis, worker: &WorkerId) -> Option<Duration> {
    analysis.state().claims_of(worker, analysis.now()).map(Claim::ttl).min()
}

/// Whether some worktree counts the caller among its workers, so that notices can reach it.
fn is_known(query: &QueryContext) -> bool {
    let worktrees = query.saved().worktrees.iter();
    let mut workers =
        worktrees.flat_map(|it| presence::workers_in(query.ledger(), &it.entry, query.now()));
    let is_listed = workers.any(|worker| worker == query.worker.as_str());
    if !query.ledger().is_shared {
        return is_listed;
    }
    // Other clones know only what is on record. Looking at the inbox of a worker who is in one of
    // them does not bring that worker here.
    let mut places = query.ledger().presences_of(&query.worker);
    places.any(|it| !is_listed || it.checkout.is_worktree_here())
}
