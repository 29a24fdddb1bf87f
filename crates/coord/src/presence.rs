//! Who works where. A worker is named after its worktree's branch, unless it gives a name.

use std::time::Duration;

use keelson_model::{Presence, Timestamp, WorkerId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    LedgerState, claims,
    state::claim_key,
    table::{IndexKey, keys},
    tasks,
    worktrees::{Worktree, Worktrees},
};

/// Activity is written down no more often than this, so that queries rarely write.
const RESOLUTION: Duration = Duration::from_secs(60);

/// Those who have given their names in a worktree, earliest first, and otherwise its branch.
pub fn workers_in<'a>(
    state: &'a LedgerState,
    worktree: &'a Worktree,
    now: Timestamp,
) -> Vec<&'a str> {
    let is_recent = |presence: &&Presence| {
        now.since(presence.last_seen) <= worktree.idle_after && !has_switched(presence, worktree)
    };
    let mut present: Vec<_> = state.presences_in(&worktree.id).filter(is_recent).collect();
    present.sort_by_key(|it| (it.worker == worktree.default_name, it.first_seen));
    let claims = state.claims.find(IndexKey::Checkout(worktree.id.clone()));
    let claiming = claims.filter(|(_, claim)| claim.is_live(now)).map(|(_, claim)| &claim.worker);

    let mut seen = FxHashSet::default();
    let named = present.into_iter().map(|it| &it.worker).chain(claiming).map(WorkerId::as_str);
    let workers: Vec<_> = named.filter(|&worker| seen.insert(worker)).collect();
    if workers.is_empty() { vec![&worktree.default_name] } else { workers }
}

/// Those who have given their names in other clones, earliest first, by the branch that they are on.
pub fn workers_elsewhere(
    state: &LedgerState,
    idle_after: Duration,
    now: Timestamp,
) -> FxHashMap<&str, Vec<&str>> {
    let counts = |presence: &&Presence| {
        presence.checkout.is_in_another_clone() && now.since(presence.last_seen) <= idle_after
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

/// Notes that `worker` is at work in `here`, which renews its claims and its task. A worker is in one of a
/// clone's worktrees at a time.
pub fn arrive(
    state: &mut LedgerState,
    worker: &WorkerId,
    here: &Worktree,
    all: &Worktrees,
    now: Timestamp,
) {
    let is_unnamed = *worker == here.default_name;
    if is_unnamed {
        inherit(state, here, all);
    }
    claims::renew_for_worker(state, worker, now);
    tasks::renew_for_worker(state, worker, now);
    // A branch's name belongs to the branch's worktree. While it stands alone there, only other
    // clones need a record of it.
    let is_alone = is_unnamed && !state.is_shared && state.presences_in(&here.id).next().is_none();
    if is_alone || !is_unnamed && all.named(worker).is_some() {
        return;
    }

    let places = state.presences.find(IndexKey::Worker(worker.clone()));
    let left = places.filter(|(_, it)| it.checkout != here.id && it.checkout.is_worktree_here());
    for key in keys(left) {
        state.presences.remove(&key);
    }
    let key = format!("{}/{worker}", here.id);
    let known = state.presences.get(&key);
    let last_seen = known.map(|it| it.last_seen).filter(|&it| now.since(it) < RESOLUTION);
    let presence = Presence {
        worker: worker.clone(),
        checkout: here.id.clone(),
        branch: Some(here.default_name.clone()),
        first_seen: known.map_or(now, |it| it.first_seen),
        last_seen: last_seen.unwrap_or(now),
    };
    state.presences.put(&key, presence);
}

/// Its worker was named after a branch that the worktree has since left.
pub(crate) fn has_switched(presence: &Presence, worktree: &Worktree) -> bool {
    presence.branch.as_ref() == Some(&presence.worker) && presence.worker != worktree.default_name
}

/// Gives a worktree's worker what it held under the name of a branch that it has since left. One
/// that has gone back to the base has put its task down, and the branch may be taken up elsewhere.
pub fn inherit(state: &mut LedgerState, here: &Worktree, all: &Worktrees) {
    if here.is_on_base {
        return;
    }
    let heir = &here.default_name;
    let is_former_name = |state: &LedgerState, name: &WorkerId| {
        let has_left = |it: &Presence| it.checkout == here.id && has_switched(it, here);
        all.named(name).is_none() && state.presences_of(name).all(has_left)
    };

    let claims = state.claims.find(IndexKey::BranchOf(here.id.clone()));
    let left = claims.filter(|(_, claim)| is_former_name(state, &claim.worker));
    let left: Vec<_> = left.map(|(_, it)| (it.worker.clone(), it.pattern.clone())).collect();
    for (name, pattern) in left {
        // Only as a rival may it share what it has claimed.
        state.rivals.rename(&name, heir, |_| {});
        let (from, to) = (claim_key(&name, &pattern), claim_key(heir, &pattern));
        state.claims.rename(&from, &to, |claim| claim.worker = heir.clone());
    }

    let held = state.tasks.find(IndexKey::Checkout(here.id.clone())).map(|(_, row)| row);
    let names = held.filter(|row| row.follows_branch).filter_map(|row| row.task.worker.clone());
    for name in Vec::from_iter(names.filter(|name| is_former_name(state, name))) {
        tasks::rename_worker(state, &here.id, &name, heir);
    }

    let left = state.freezes.iter().filter(|(_, freeze)| {
        freeze.follows_branch
            && freeze.checkout == here.id
            && is_former_name(state, &freeze.splitter)
    });
    for path in keys(left) {
        state.freezes.update(&path, |freeze| {
            if freeze.frozen_by == freeze.splitter {
                freeze.frozen_by = heir.clone();
            }
            freeze.splitter = heir.clone();
        });
    }
}
