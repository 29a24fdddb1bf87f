//! This clone's worktrees, and what ends with one.
//!
//! Git names a worktree after its first folder, and gives the name to another once it is removed. So
//! the ledger also records when git added the worktree that its rows belong to.

use std::time::Duration;

use keelson_model::{CheckoutId, Timestamp, WorkerId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    LedgerState, WorktreeRow,
    table::{IndexKey, keys},
};

#[derive(Clone)]
pub struct Worktree {
    pub id: CheckoutId,
    pub added_at: Timestamp,
    /// The name of a worker that gives none: its branch's, unless it is detached.
    pub default_name: WorkerId,
    /// It has the base branch checked out.
    pub is_on_base: bool,
    /// A worker that has made no request for this long no longer counts as being there.
    pub idle_after: Duration,
}

/// The worktrees that this process can see.
#[derive(Default)]
pub struct Worktrees {
    by_id: FxHashMap<CheckoutId, Worktree>,
    by_default_name: FxHashMap<WorkerId, CheckoutId>,
}

/// How git's list of worktrees differs from the ledger's.
#[derive(Clone, Default)]
pub struct WorktreeChanges {
    /// Each with the row that was on record, and when git added the one that now has its name.
    removed: Vec<(CheckoutId, WorktreeRow, Option<Timestamp>)>,
    unrecorded: Vec<(CheckoutId, WorktreeRow)>,
    renamed: Vec<Rename>,
}

/// A worktree's branch was renamed, or it has switched to another.
#[derive(Clone)]
struct Rename {
    id: CheckoutId,
    from: WorkerId,
    to: WorkerId,
    /// Another worktree has the old name now.
    is_name_reused: bool,
}

impl Worktrees {
    pub fn get(&self, id: &CheckoutId) -> Option<&Worktree> {
        self.by_id.get(id)
    }

    /// The worktree whose branch has this name.
    pub fn named(&self, worker: &str) -> Option<&CheckoutId> {
        self.by_default_name.get(worker)
    }
}

impl FromIterator<Worktree> for Worktrees {
    fn from_iter<I: IntoIterator<Item = Worktree>>(worktrees: I) -> Worktrees {
        let mut all = Worktrees::default();
        for worktree in worktrees {
            all.by_default_name.insert(worktree.default_name.clone(), worktree.id.clone());
            all.by_id.insert(worktree.id.clone(), worktree);
        }
        all
    }
}

impl WorktreeChanges {
    /// `visible` may be out of date, and lacks any worktree whose folder this process cannot see. So
    /// wherever it differs from the ledger, `ask_git` says when git added the worktree of that name:
    /// `Ok(None)` if there is none.
    pub fn find<E>(
        state: &LedgerState,
        visible: &Worktrees,
        ask_git: impl Fn(&CheckoutId) -> Result<Option<Timestamp>, E>,
    ) -> WorktreeChanges {
        let (mut changes, mut recorded) = (WorktreeChanges::default(), FxHashSet::default());
        for (name, row) in state.worktrees.iter() {
            let id = CheckoutId::worktree(name);
            let is_same = |it: &&Worktree| row.added_at.is_none_or(|at| at == it.added_at);
            if let Some(worktree) = visible.get(&id).filter(is_same) {
                recorded.extend(row.added_at.and(row.name.as_ref()).map(|_| name));
                let from = row.name.clone().filter(|it| *it != worktree.default_name);
                changes.renamed.extend(from.map(|from| Rename {
                    id,
                    to: worktree.default_name.clone(),
                    is_name_reused: visible.named(&from).is_some(),
                    from,
                }));
                continue;
            }
            if let Ok(added_at) = ask_git(&id)
                && (added_at.is_none() || row.added_at.is_some() && added_at != row.added_at)
            {
                changes.removed.push((id, row.clone(), added_at));
            }
        }
        let unrecorded = visible.by_id.values().filter(|it| !recorded.contains(it.id.as_str()));
        let row = |it: &Worktree| WorktreeRow {
            added_at: Some(it.added_at),
            name: Some(it.default_name.clone()),
        };
        changes.unrecorded = unrecorded.map(|it| (it.id.clone(), row(it))).collect();
        changes
    }

    /// Runs `change` once the rows of removed worktrees are gone. New worktrees are recorded only if
    /// something is written anyway, so that looking at a repository creates no ledger.
    pub fn around<T>(
        &self,
        state: &mut LedgerState,
        change: impl FnOnce(&mut LedgerState) -> T,
    ) -> T {
        for (id, row, added_at) in &self.removed {
            // Otherwise another process has done this, and the rows may be the new worktree's.
            if state.worktrees.get(id.as_str()) == Some(row) {
                end_rows_of(state, id);
                match *added_at {
                    None => state.worktrees.remove(id.as_str()),
                    added_at => {
                        state.worktrees.put(id.as_str(), WorktreeRow { added_at, name: None })
                    }
                }
            }
        }
        self.renamed.iter().for_each(|rename| rename.apply(state));
        let outcome = change(state);
        for (id, row) in &self.unrecorded {
            let is_incomplete = |stored: &WorktreeRow| {
                stored.added_at.is_none()
                    || stored.added_at == row.added_at && stored.name.is_none()
            };
            if state.has_changes() && state.worktrees.get(id.as_str()).is_none_or(is_incomplete) {
                state.worktrees.put(id.as_str(), row.clone());
            }
        }
        outcome
    }
}

impl Rename {
    /// Whoever waits for a freeze there is still to be told when it ends.
    fn apply(&self, state: &mut LedgerState) {
        let Rename { id, from, to, is_name_reused } = self;
        if state.worktrees.get(id.as_str()).is_none_or(|row| row.name.as_ref() != Some(from)) {
            return;
        }
        state.worktrees.update(id.as_str(), |row| row.name = Some(to.clone()));
        for path in keys(state.freezes.iter().filter(|(_, freeze)| freeze.waiting.contains(from))) {
            state.freezes.update(&path, |freeze| {
                freeze.waiting.insert(to.clone());
                if !is_name_reused {
                    freeze.waiting.remove(from);
                }
            });
        }
    }
}

fn end_rows_of(state: &mut LedgerState, id: &CheckoutId) {
    for key in keys(state.tasks.find(IndexKey::Checkout(id.clone()))) {
        state.tasks.update(&key, |row| {
            row.task.expires_at = row.task.expires_at.map(|_| Timestamp::default());
            (row.checkout, row.follows_branch) = (CheckoutId::branch(""), false);
        });
    }
    for key in keys(state.claims.find(IndexKey::Checkout(id.clone()))) {
        state.claims.remove(&key);
    }
    for key in keys(state.presences.find(IndexKey::Checkout(id.clone()))) {
        state.presences.remove(&key);
    }
    for key in keys(state.first_seen.starting_with(&format!("{id}:"))) {
        state.first_seen.remove(&key);
    }
    for key in keys(state.notices.find(IndexKey::BranchOf(id.clone()))) {
        state.notices.update(&key, |row| row.checkout = None);
    }
    for path in keys(state.freezes.iter()) {
        state.freezes.update(&path, |freeze| {
            freeze.exempt.remove(id);
            if freeze.checkout == *id && !freeze.is_lifted {
                freeze.end();
            }
        });
    }
}
