//! `ossified`, and what the report and `status --watch` are drawn from.

use keelson_analyzers::{ossified, survey};
use keelson_model::{
    Error, Freeze, LedgerState, Location, count,
    request::{
        Board, BreakStatus, Codebase, Findings, ListBreaks, Ossified, Overview, Quote, Quotes,
        Status, Survey, Wait, WorkerStatus,
    },
    stable_id,
};

use super::Handler;
use crate::{session::Session, snapshot::Text};

impl Handler for Ossified {
    fn handle(self, session: &mut Session<'_>) -> Result<Findings, Error> {
        session.read(Text::Live, |cx| {
            let reply = session.report(cx, ossified::ranked(cx), &self.filter)?;
            Ok(Findings { history: Some(cx.history().depth), ..reply })
        })
    }
}

impl Handler for Survey {
    const IS_ACTIVITY: bool = false;

    fn handle(self, session: &mut Session<'_>) -> Result<Codebase, Error> {
        Ok(session.read(Text::Live, survey::codebase))
    }
}

impl Handler for Quote {
    const IS_ACTIVITY: bool = false;

    fn handle(self, session: &mut Session<'_>) -> Result<Quotes, Error> {
        Ok(session.read(Text::Live, |cx| {
            let quote = |location: &Location| {
                let view = match &location.worker {
                    Some(worker) => cx.peers().find(|it| it.view.name() == worker)?.view,
                    None => cx.view,
                };
                let text = (cx.swarm.text_of)(view.files().get(&location.path)?)?;
                let lines = text.lines().take(location.end_line as usize);
                let lines = lines.skip(location.line.saturating_sub(1) as usize);
                Some(lines.collect::<Vec<_>>().join("\n"))
            };
            Quotes { texts: self.locations.iter().map(quote).collect() }
        }))
    }
}

impl Handler for Overview {
    const IS_ACTIVITY: bool = false;
    // A watch outlasts someone's slip in `keelson.toml`.
    const TOLERATES_BAD_CONFIG: bool = true;

    fn handle(self, session: &mut Session<'_>) -> Result<Board, Error> {
        let mut status = Status {}.handle(session)?;
        status.problems.extend(session.worktree().config_error().map(ToString::to_string));
        let mut breaks = ListBreaks {}.handle(session)?.breaks;
        breaks.retain(|it| it.status == "open");
        let mut waits: Vec<_> = breaks.iter().flat_map(waits_of_break).collect();
        waits.extend(status.workers.iter().flat_map(|it| unread(it, &session.engine.state)));
        waits.extend(session.engine.state.live_freezes(status.now).flat_map(waits_of_freeze));
        waits.sort();
        waits.dedup();
        let contested = session.read(Text::Saved, |cx| survey::contested(cx.swarm));

        let now = std::mem::take(&mut status.now);
        let mut board = Board { version: String::new(), status, breaks, waits, contested };
        board.version = stable_id([&*serde_json::to_string(&board).map_err(Error::failed)?]);
        board.status.now = now;
        Ok(board)
    }

    fn postponed(&self, board: &Board) -> Option<Overview> {
        (self.after.as_ref() == Some(&board.version)).then(|| self.clone())
    }
}

/// An owner cannot migrate until it has the change, and the author cannot close until it has.
fn waits_of_break(it: &BreakStatus) -> impl Iterator<Item = Wait> {
    let BreakStatus { id, author, branch, .. } = it;
    it.open.iter().filter(|open| !open.owner.is_empty()).map(move |open| {
        let sites = format!("{} in `{}`", count(open.sites.len(), "site"), open.package);
        let (worker, on, reason) = match (open.due, branch) {
            (true, _) => (author, &open.owner, format!("to migrate {sites} to break `{id}`")),
            (false, Some(branch)) => {
                (&open.owner, author, format!("to land `{branch}`: break `{id}` reaches {sites}"))
            }
            (false, None) => {
                (author, &open.owner, format!("to merge the base: break `{id}` reaches {sites}"))
            }
        };
        Wait { worker: worker.clone(), on: on.clone(), reason }
    })
}

fn waits_of_freeze(freeze: &Freeze) -> impl Iterator<Item = Wait> {
    freeze.waiting.iter().map(move |worker| Wait {
        worker: worker.clone(),
        on: freeze.splitter.clone(),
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
