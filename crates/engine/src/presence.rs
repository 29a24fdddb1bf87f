//! Keeps the ledger in step with the swarm: who works where, and whose leases run on. Each function
//! here changes the state only where it is out of date, and leaves other clones' workers alone.

use std::{cell::LazyCell, time::Duration};

use keelson_model::{Claim, ELSEWHERE, LedgerState, Presence, Timestamp, is_worktree_here};
use rustc_hash::FxHashMap;

use crate::world::{Worktree, World};

/// Activity is written down no more often than this, so that queries rarely write.
const RESOLUTION: Duration = Duration::from_secs(60);

/// A clone that is thrown away says nothing, so what it leaves is dropped after this long.
pub(crate) const ABANDONED_AFTER: Duration = Duration::from_hours(24 * 30);

/// Those who have given their names in a worktree, earliest first, and otherwise its branch.
pub(crate) fn workers_in<'a>(
    worktree: &'a Worktree,
    state: &'a LedgerState,
    now: Timestamp,
) -> Vec<&'a str> {
    let (checkout, unnamed) = (&worktree.checkout.id, worktree.default_name());
    let is_recent = |it: &&Presence| {
        now.since(it.last_seen) <= worktree.settings.config.workers.idle_after
            && !has_switched(it, worktree)
    };
    let mut present: Vec<_> =
        state.presences.values().filter(|it| it.checkout == *checkout).filter(is_recent).collect();
    present.sort_by_key(|it| (it.worker == unnamed, it.first_seen));
    let claiming = state.live_claims(now).filter(|claim| claim.checkout == *checkout);
    let mut workers = Vec::new();
    for worker in present.into_iter().map(|it| &it.worker).chain(claiming.map(|it| &it.worker)) {
        if !workers.contains(&worker.as_str()) {
            workers.push(worker);
        }
    }
    workers.extend(workers.is_empty().then_some(unnamed));
    workers
}

/// Those who have given their names in other clones, earliest first, by the branch that they are on.
pub(crate) fn workers_elsewhere<'a>(
    state: &'a LedgerState,
    host: &Worktree,
    now: Timestamp,
) -> FxHashMap<&'a str, Vec<&'a str>> {
    let counts = |it: &&Presence| {
        it.checkout.starts_with(ELSEWHERE)
            && now.since(it.last_seen) <= host.settings.config.workers.idle_after
    };
    let mut present: Vec<_> = state.presences.values().filter(counts).collect();
    present.sort_by_key(|it| (it.branch.as_ref() == Some(&it.worker), it.first_seen));
    let mut by_branch = FxHashMap::<_, Vec<_>>::default();
    for Presence { worker, branch, .. } in present {
        let workers = by_branch.entry(branch.as_deref().unwrap_or_default()).or_default();
        if !workers.contains(&worker.as_str()) {
            workers.push(worker.as_str());
        }
    }
    by_branch
}

/// Notes that `worker` is at work in `here`. A worker is in one of a clone's worktrees at a time.
pub(crate) fn arrive(
    state: &mut LedgerState,
    worker: &str,
    here: &Worktree,
    all: &[Worktree],
    now: Timestamp,
) {
    let checkout = &here.checkout.id;
    let is_unnamed = worker == here.default_name();
    if is_unnamed {
        inherit(state, here, all);
    }
    renew(state, |claim| claim.worker == worker, now);
    // A branch's name belongs to the branch's worktree. While it stands alone there, only other
    // clones need a record of it.
    let is_alone = is_unnamed
        && !state.is_shared
        && state.presences.values().all(|it| it.checkout != *checkout);
    if is_alone || !is_unnamed && all.iter().any(|it| it.default_name() == worker) {
        return;
    }
    state.presences.retain(|_, it| {
        it.worker != worker || it.checkout == *checkout || !is_worktree_here(&it.checkout)
    });
    let new = || Presence {
        worker: worker.to_owned(),
        checkout: checkout.clone(),
        branch: None,
        first_seen: now,
        last_seen: now,
    };
    let presence = state.presences.entry(format!("{checkout}/{worker}")).or_insert_with(new);
    presence.branch = Some(here.default_name().to_owned());
    if now.since(presence.last_seen) >= RESOLUTION {
        presence.last_seen = now;
    }
}

/// Gives a worktree's worker what it held under the name of a branch that it has since left. One
/// that has gone back to the base has put its task down, and the branch may be taken up elsewhere.
fn inherit(state: &mut LedgerState, here: &Worktree, all: &[Worktree]) {
    let (checkout, heir) = (&here.checkout.id, here.default_name());
    if here.position.base.as_ref().is_some_and(|base| base.branch == heir) {
        return;
    }
    let LedgerState { claims, freezes, presences, rivals, .. } = state;
    let is_former = |name: &str| {
        let has_left = |it: &Presence| it.checkout == *checkout && has_switched(it, here);
        all.iter().all(|it| it.default_name() != name)
            && presences.values().filter(|it| it.worker == name).all(has_left)
    };
    let is_left =
        |it: &Claim| it.follows_branch && it.checkout == *checkout && is_former(&it.worker);
    for (_, claim) in claims.extract_if(.., |_, it| is_left(it)).collect::<Vec<_>>() {
        // Only as a rival may it share what it has claimed.
        let group = rivals.remove(&claim.worker);
        rivals.extend(group.map(|group| (heir.to_owned(), group)));
        let claim = Claim { worker: heir.to_owned(), ..claim };
        claims.insert(Claim::key(heir, &claim.pattern), claim);
    }
    for freeze in freezes.values_mut() {
        if freeze.follows_branch && freeze.checkout == *checkout && is_former(&freeze.splitter) {
            if freeze.frozen_by == freeze.splitter {
                heir.clone_into(&mut freeze.frozen_by);
            }
            heir.clone_into(&mut freeze.splitter);
        }
    }
}

pub(crate) fn renew(state: &mut LedgerState, is_active: impl Fn(&Claim) -> bool, now: Timestamp) {
    for claim in
        state.claims.values_mut().filter(|claim| claim.expires_at > now && is_active(claim))
    {
        let ttl = Duration::from_millis(claim.ttl_ms);
        if now.after(ttl).since(claim.expires_at) >= RESOLUTION.min(ttl / 10) {
            claim.expires_at = now.after(ttl);
        }
    }
}

/// Releases what belonged to worktrees that are gone.
pub(crate) fn forget_departed(state: &mut LedgerState, world: &World, now: Timestamp) {
    // Another process may have served a worktree that is newer than our list, so git is asked again.
    let fresh = LazyCell::new(|| world.repository().checkouts().ok());
    let exists = |checkout: &str| {
        !is_worktree_here(checkout)
            || world.worktrees.iter().any(|it| it.checkout.id == checkout)
            || fresh.as_ref().is_none_or(|all| all.iter().any(|it| it.id == checkout))
    };
    state.claims.retain(|_, claim| exists(&claim.checkout));
    let orphans = state.freezes.values_mut().filter(|it| !it.is_lifted && !exists(&it.checkout));
    orphans.for_each(|freeze| freeze.end());
    state.first_seen.retain(|key, _| key.split(':').next().is_some_and(exists));
    state.presences.retain(|_, presence| {
        if presence.checkout.starts_with(ELSEWHERE) {
            return now.since(presence.last_seen) < ABANDONED_AFTER;
        }
        let mut worktrees = world.worktrees.iter();
        exists(&presence.checkout)
            && !worktrees
                .any(|it| it.checkout.id == presence.checkout && has_switched(presence, it))
    });
}

/// Its worker was named after a branch that the worktree has since left.
fn has_switched(presence: &Presence, worktree: &Worktree) -> bool {
    presence.branch.as_ref() == Some(&presence.worker) && presence.worker != worktree.default_name()
}
