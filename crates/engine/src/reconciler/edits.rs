//! Which worktrees have been edited since the last pass.

use std::time::{Duration, Instant};

use keelson_model::CheckoutId;
use rustc_hash::FxHashMap;

use crate::snapshot::{CROWD, Saved};

/// A move of the base can make or unmake twins that nobody has edited, though it seldom does.
const SEARCH_ALL_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct EditLog {
    /// Each worktree's [`crate::snapshot::Worktree::edits`], as of the last pass.
    counts: FxHashMap<CheckoutId, u64>,
    searched_all_at: Option<Instant>,
}

pub(super) struct Edits {
    pub(super) saved_in: Vec<CheckoutId>,
    /// Those and the new ones, in which to look for twins. Nothing stands for all.
    pub(super) to_search: Option<Vec<CheckoutId>>,
}

impl EditLog {
    pub(super) fn take(&mut self, saved: &Saved) -> Edits {
        let counts = saved.worktrees.iter().map(|it| (it.checkout.id.clone(), it.edits)).collect();
        let earlier = std::mem::replace(&mut self.counts, counts);
        let changed = self.counts.iter().filter(|&(id, count)| earlier.get(id) != Some(count));
        let mut changed = Vec::from_iter(changed.map(|(id, _)| id.clone()));
        changed.sort();
        let saved_in = changed.iter().filter(|&it| self.counts[it] > 0).cloned().collect();

        let searches_all = saved.worktrees.len() <= CROWD
            || self.searched_all_at.is_none_or(|at| at.elapsed() >= SEARCH_ALL_EVERY);
        if searches_all {
            self.searched_all_at = Some(Instant::now());
        }
        Edits { saved_in, to_search: (!searches_all).then_some(changed) }
    }

    /// What the last pass found has not been stored.
    pub(super) fn search_all_next(&mut self) {
        self.searched_all_at = None;
    }
}
