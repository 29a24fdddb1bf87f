//! `ossified`, and what the report and `status --watch` are drawn from.

use std::time::Instant;

use keelson_analyzers::{ossified, survey};
use keelson_coord::{LedgerState, leases, queues};
use keelson_model::{
    Error, Freeze, Location, count,
    request::{
        Board, BreakStatus, Codebase, Findings, ListBreaks, Ossified, Overview, QueueReport,
        QueueStatus, Quote, Quotes, Status, Survey, Wait, WorkerStatus,
    },
    stable_id,
};

use crate::{
    analysis::{Analysis, Text},
    handler::{Policy, Query},
    query::QueryContext,
    router::Condition,
};

impl Query for Ossified {
    fn answer(self, query: &QueryContext) -> Result<Findings, Error> {
        query.read(Text::Live, |cx| {
            let reply = query.report(cx, ossified::ranked(cx), &self.filter)?;
            Ok(Findings { history: Some(cx.history().depth), ..reply })
        })
    }
}

impl Query for Survey {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<Codebase, Error> {
        Ok(query.read(Text::Live, survey::codebase))
    }
}

impl Query for Quote {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<Quotes, Error> {
        Ok(query.read(Text::Live, |cx| {
            let quote = |location: &Location| {
                let view = match &location.worker {
                    Some(worker) => cx.peers().find(|it| it.view.name() == worker)?.view,
                    None => cx.view,
                };
                let text = cx.text_of(view.files().get(&location.path)?)?;
                let lines = text.lines().take(location.end_line as usize);
                let lines = lines.skip(location.line.saturating_sub(1) as usize);
                Some(lines.collect::<Vec<_>>().join("\n"))
            };
            Quotes { texts: self.locations.iter().map(quote).collect() }
        }))
    }
}

impl Query for Overview {
    const POLICY: Policy = Policy::OBSERVE.tolerating_bad_config();

    fn answer(self, query: &QueryContext) -> Result<Board, Error> {
        let mut status = Status {}.answer(query)?;
        status.problems.extend(query.worktree().config_error.as_ref().map(ToString::to_string));
        let mut breaks = ListBreaks {}.answer(query)?.breaks;
        breaks.retain(|it| it.status == "open");
        let mut waits: Vec<_> = breaks.iter().flat_map(waits_of_break).collect();
        waits.extend(status.workers.iter().flat_map(|it| unread(it, query.ledger())));
        waits.extend(query.ledger().live_freezes(status.now).flat_map(waits_of_freeze));
        waits.extend(query.read(Text::Saved, |cx| keelson_analyzers::decisions::waits(cx.swarm)));
        waits.sort();
        waits.dedup();
        let contested = query.read(Text::Saved, |cx| survey::contested(cx.swarm));

        let now = std::mem::take(&mut status.now);
        // Ages and history change with the time alone.
        let (queues, mut timeless) = (queues::report(query.ledger(), now), QueueReport::default());
        timeless.queues.extend(queues.queues.iter().map(|it| QueueStatus {
            oldest_seconds: 0,
            history: Vec::new(),
            ..it.clone()
        }));
        let mut board =
            Board { version: String::new(), status, queues: timeless, breaks, waits, contested };
        board.version = stable_id([&*serde_json::to_string(&board).map_err(Error::failed)?]);
        (board.status.now, board.queues) = (now, queues);
        Ok(board)
    }

    fn postponed(&self, board: &Board, query: &QueryContext) -> Option<(Overview, Condition)> {
        if self.after.as_ref() != Some(&board.version) {
            return None;
        }
        let observe = |Analysis { snapshot, ledger, .. }: &Analysis| {
            (snapshot.saved.revision, ledger.generation, ledger.error.clone())
        };
        let seen = observe(&query.analysis);
        let expiry = leases::next_expiry(query.ledger(), query.now());
        let condition = Condition {
            holds: Box::new(move |latest| observe(latest) != seen),
            deadline: expiry.and_then(|at| Instant::now().checked_add(at.since(query.now()))),
        };
        Some((self.clone(), condition))
    }
}

/// An owner cannot migrate until it has the change, and the author cannot close until it has.
fn waits_of_break(it: &BreakStatus) -> impl Iterator<Item = Wait> {
    let BreakStatus { id, author, branch, .. } = it;
    it.open.iter().filter(|open| !open.owner.is_empty()).map(move |open| {
        let sites = format!("{} in `{}`", count(open.sites.len(), "use"), open.package);
        let (worker, on, reason) = match (open.due, branch) {
            (true, _) => (author, &open.owner, format!("to update {sites} for break `{id}`")),
            (false, Some(branch)) => {
                (&open.owner, author, format!("to land `{branch}`: break `{id}` affects {sites}"))
            }
            (false, None) => (
                author,
                &open.owner,
                format!("to merge the base branch: break `{id}` affects {sites}"),
            ),
        };
        Wait { worker: worker.clone(), on: on.clone(), reason }
    })
}

fn waits_of_freeze(freeze: &Freeze) -> impl Iterator<Item = Wait> {
    freeze.waiting.iter().map(move |worker| Wait {
        worker: worker.to_string(),
        on: freeze.splitter.to_string(),
        reason: format!("to split `{}`", freeze.path),
    })
}

fn unread(worker: &WorkerStatus, ledger: &LedgerState) -> impl Iterator<Item = Wait> {
    ledger.inbox(&worker.name).into_iter().map(|notice| Wait {
        worker: worker.name.clone(),
        on: worker.name.clone(),
        reason: format!(
            "to act on a notice: {}",
            notice.message.lines().next().unwrap_or_default()
        ),
    })
}
