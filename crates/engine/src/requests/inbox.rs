//! `inbox`: reads and acknowledges a worker's notices.

use keelson_model::{
    Error, ErrorCode, LedgerState, is_worktree_here,
    request::{Inbox, Notices},
};

use super::Handler;
use crate::{presence, session::Session};

impl Handler for Inbox {
    /// A worker that only waits must not hold its claims for ever.
    const IS_ACTIVITY: bool = false;
    const WAITS_FOR_LEDGER: bool = true;

    fn handle(self, session: &mut Session<'_>) -> Result<Notices, Error> {
        let readable = session.require_ledger();
        // A wait outlasts the absence of a database that has answered before.
        let is_outage = session.engine.ledger.is_away() && session.engine.state.is_shared;
        if is_outage && self.wait && self.ack.is_empty() && session.may_write_ledger().is_ok() {
            return Ok(Notices { notices: Vec::new() });
        }
        readable?;
        if !is_known(session) {
            session.arrive();
            session.engine.settle();
        }
        if !self.ack.is_empty() {
            let worker = session.worker.clone();
            session.update_ledger(|state, _| {
                self.ack.iter().try_for_each(|id| acknowledge(state, &worker, id))
            })?;
        }
        Ok(Notices { notices: session.engine.state.inbox(&session.worker) })
    }

    fn postponed(&self, reply: &Notices) -> Option<Inbox> {
        (self.wait && reply.notices.is_empty()).then(|| Inbox { ack: Vec::new(), wait: true })
    }
}

/// Whether some worktree counts the caller among its workers, so that notices can reach it.
fn is_known(session: &Session<'_>) -> bool {
    let engine = &session.engine;
    let worktrees = engine.world.worktrees.iter();
    let mut workers = worktrees.flat_map(|it| presence::workers_in(it, &engine.state, engine.now));
    let is_listed = workers.any(|worker| worker == session.worker);
    if !engine.state.is_shared {
        return is_listed;
    }
    // Other clones know only what is on record. Looking at the inbox of a worker who is in one of
    // them does not bring that worker here.
    let mut places = engine.state.presences.values().filter(|it| it.worker == session.worker);
    places.any(|it| !is_listed || is_worktree_here(&it.checkout))
}

fn acknowledge(state: &mut LedgerState, worker: &str, id: &str) -> Result<(), Error> {
    let row = state.notices.get_mut(id).filter(|row| row.worker == worker).ok_or_else(|| {
        Error::new(
            ErrorCode::NoSuchNotice,
            format!(
                "`{worker}` has no notice `{id}`; it may have resolved itself: run `keelson inbox`"
            ),
        )
    })?;
    row.acknowledged = true;
    Ok(())
}
