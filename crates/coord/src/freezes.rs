//! A freeze is made, perhaps extended, and ends when its split lands, it is thawed, or it expires.

use std::time::Duration;

use keelson_model::{CheckoutId, Error, ErrorCode, Freeze, RelPath, Timestamp, WorkerId};
use keelson_records::shell_command;

use crate::LedgerState;

/// An edit this close to a freeze may have come after it, for all that two clocks can tell.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(1);

/// An edit to a frozen file, in one of this clone's worktrees.
#[derive(Clone)]
pub struct Edit {
    pub path: RelPath,
    pub checkout: CheckoutId,
    /// The worktree as other clones see it.
    pub branch: CheckoutId,
    /// Never none. The first gives the worktree its name.
    pub workers: Vec<WorkerId>,
    /// By the ledger's clock.
    pub written_at: Timestamp,
}

/// Stores `draft`, or extends its maker's freeze of the same file. `names_splitter` says that the
/// caller chose the splitter, and so means to hand a freeze over.
pub fn freeze(
    state: &mut LedgerState,
    draft: Freeze,
    names_splitter: bool,
    now: Timestamp,
) -> Result<Freeze, Error> {
    let expires_at = now.after(Duration::from_millis(draft.ttl_ms));
    let mut freeze = Freeze { frozen_at: now, expires_at, ..draft };
    if let Some(held) = state.live_freeze(&freeze.path, now) {
        if !held.is_held_by(&freeze.frozen_by) {
            let left = held.expires_at.distance_from(now);
            let message = format!(
                "{}. Leave the file to that worker; the freeze ends in {left} at the latest",
                describe(held)
            );
            return Err(Error::new(ErrorCode::FileFrozen, message));
        }
        if !names_splitter && held.splitter != freeze.splitter {
            let message = "the freeze has just changed hands: try again";
            return Err(Error::new(ErrorCode::FileFrozen, message));
        }
        // Extending it must not excuse edits made in the meantime.
        (freeze.exempt, freeze.waiting) = (held.exempt.clone(), held.waiting.clone());
        freeze.frozen_at = held.frozen_at;
    }
    state.freezes.put(&freeze.path, freeze.clone());
    Ok(freeze)
}

/// Returns whether the file was frozen.
pub fn thaw(
    state: &mut LedgerState,
    path: &RelPath,
    worker: &WorkerId,
    is_forced: bool,
    now: Timestamp,
) -> Result<bool, Error> {
    let Some(freeze) = state.live_freeze(path, now) else { return Ok(false) };
    if !is_forced && !freeze.is_held_by(worker) {
        let force = shell_command("keelson thaw", &[path], "--force");
        let message = format!(
            "{}. Leave it, unless that worker has stopped: then run `{force}`",
            describe(freeze)
        );
        return Err(Error::new(ErrorCode::NotHolder, message));
    }
    end(state, path, worker);
    Ok(true)
}

pub(crate) fn end(state: &mut LedgerState, path: &RelPath, by: &WorkerId) {
    state.freezes.update(path, |freeze| {
        freeze.end();
        freeze.waiting.remove(by);
    });
}

/// Notes that the freeze has stopped `worker`, who is then told when it ends.
pub fn note_waiting(state: &mut LedgerState, path: &RelPath, worker: &WorkerId) {
    state.freezes.update(path, |freeze| {
        freeze.waiting.insert(worker.clone());
    });
}

/// Exempts an edit that was under way when another clone, which could not see it, froze the file.
pub fn exempt_if_earlier(state: &mut LedgerState, edit: &Edit, now: Timestamp) {
    let Some(freeze) = state.live_freeze(&edit.path, now) else { return };
    let is_free = edit.workers.contains(&freeze.splitter)
        || [&edit.checkout, &edit.branch].iter().any(|&it| freeze.exempt.contains_key(it));
    if !is_free && edit.written_at.after(CLOCK_TOLERANCE) < freeze.frozen_at {
        state.freezes.update(&edit.path, |freeze| {
            freeze.waiting.remove(&edit.workers[0]);
            freeze.exempt.insert(edit.checkout.clone(), edit.workers[0].clone());
        });
    }
}

/// Adds what the analyzers have seen of a freeze, unless another has replaced it meanwhile.
pub(crate) fn note_progress(state: &mut LedgerState, seen: &Freeze) {
    state.freezes.update(&seen.path, |stored| {
        if stored.frozen_at == seen.frozen_at {
            stored.waiting.extend(seen.waiting.iter().cloned());
            stored.note_draft(seen.drafts.first().cloned());
            let later = seen.earlier_versions.iter().skip(stored.earlier_versions.len());
            stored.earlier_versions.extend(later.cloned());
            stored.is_lifted |= seen.is_lifted;
        }
    });
}

/// Who froze the file, and why.
pub fn describe(Freeze { path, splitter, why, .. }: &Freeze) -> String {
    format!(
        "`{path}` is frozen, so only worker `{splitter}` may edit it until it is split (reason: \
         {why})"
    )
}
