//! Brings the world up to date with what has been marked stale, all at once or in parts.

use std::time::Instant;

use keelson_model::Error;
use keelson_workspace::{CommitId, StaleGit};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Branches, Overlay, World,
    position::{self, Bases, Moved},
    unsaved,
    worktree::Worktree,
};

const MAX_PARKED: usize = 64;

/// How much one refresh takes on. Each also does what the first does.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// Unsaved text, and the worktrees that are new or that a caller waits for.
    Urgent,
    /// Which worktrees there are, and where their heads and the base stand.
    Git,
    /// The queued worktrees, until this time.
    Queued(Instant),
    All,
}

#[derive(Default)]
struct Outcome {
    was_git_stale: bool,
    has_changed: bool,
    /// The most that any view has.
    moved: Moved,
}

impl World {
    /// Returns whether that changed anything.
    pub(crate) fn refresh(&mut self, extent: Extent) -> Result<bool, Error> {
        // A refresh that fails may have changed something first.
        let saved = self.saved.take();
        let has_saved_changed = self.refresh_saved(extent)?;
        self.saved = saved.filter(|_| !has_saved_changed);
        if !self.has_queued() {
            self.repository().forget_walked_commits();
        }
        Ok(unsaved::refresh(&mut self.worktrees, &mut self.trees) || has_saved_changed)
    }

    /// Whether only some refresh of a greater extent than [`Extent::Urgent`] would make it current.
    pub(crate) fn is_behind(&self) -> bool {
        !self.stale_git.is_empty() || self.worktrees.iter().any(Worktree::is_behind)
    }

    pub(crate) fn queue_those_behind(&mut self) {
        self.worktrees.iter_mut().for_each(|it| it.is_queued = it.is_behind());
    }

    pub(crate) fn has_queued(&self) -> bool {
        self.worktrees.iter().any(|it| it.is_queued)
    }

    fn refresh_saved(&mut self, extent: Extent) -> Result<bool, Error> {
        let mut outcome = Outcome::default();
        if matches!(extent, Extent::Git | Extent::All) {
            self.follow_git(&mut outcome)?;
        }

        // Holding the old trees until the new ones are made spares parsing their files again.
        let is_retry = std::mem::take(&mut self.has_background_finished);
        let guessed = is_retry.then(|| self.trees.take_guessed()).flatten();
        let guessed =
            guessed.or_else(|| outcome.was_git_stale.then(|| self.trees.take_completed())?);
        let _old_branches = guessed.as_ref().map(|_| self.branches.take_all());
        outcome.has_changed |= guessed.is_some();
        for it in &mut self.worktrees {
            it.needs_rebuild |= guessed.is_some();
            it.needs_publishing |= guessed.is_some();
            it.is_urgent |= is_retry && it.loading.is_some();
        }
        match extent {
            Extent::All => self.read_all(&mut outcome),
            _ => self.read_some(extent, &mut outcome)?,
        }

        let World { worktrees, branches, trees, bases, .. } = self;
        let has_moved = outcome.moved == Moved::Head;
        if branches.follow(worktrees, trees, bases, outcome.was_git_stale, has_moved)? || has_moved
        {
            outcome.has_changed = true;
            worktrees.iter_mut().for_each(|it| it.needs_publishing = true);
            let worktrees =
                worktrees.iter_mut().map(|it| (Some(it.checkout.added_at), &mut it.position));
            let views = worktrees.chain(branches.positions().map(|it| (None, it)));
            position::find_shared_commits(views.collect(), &trees.repository);
        }
        let has_changed = outcome.has_changed || outcome.moved > Moved::Nothing;
        if has_changed {
            self.keep_commits();
        }
        if let Some(guessed) = guessed {
            self.trees.keep_start_of_wait(&guessed);
        }
        if let Some(background) = &mut self.background
            && self.worktrees.iter().all(|it| it.loading.is_none())
        {
            background.release_files();
        }
        Ok(has_changed)
    }

    /// A worktree whose files have yet to be read keeps its position, since those belong to it.
    fn follow_git(&mut self, outcome: &mut Outcome) -> Result<(), Error> {
        let is_stale = !self.stale_git.is_empty();
        if is_stale && self.follow_checkouts()? {
            outcome.moved = Moved::Head;
        }
        outcome.was_git_stale |= is_stale;
        self.stale_git = StaleGit::default();
        self.bases = Bases::new(
            self.worktrees.first().and_then(|it| it.checkout.branch.clone()),
            self.branches.comparison.as_ref().map(|it| it.base.clone()),
        );
        for it in self.worktrees.iter_mut().filter(|it| is_stale && it.is_read()) {
            outcome.moved =
                outcome.moved.max(it.reposition(&self.trees.repository, &mut self.bases));
        }
        Ok(())
    }

    fn read_all(&mut self, outcome: &mut Outcome) {
        let was_stale = Vec::from_iter(self.worktrees.iter().map(Worktree::needs_scan));
        let scans: Vec<_> = match was_stale.iter().filter(|&&it| it).count() {
            0 | 1 => self.worktrees.iter_mut().map(Worktree::rescan).collect(),
            _ => self.worktrees.par_iter_mut().map(Worktree::rescan).collect(),
        };
        for (at, has_scan_changed) in scans.into_iter().enumerate() {
            let Worktree { is_urgent, is_queued, needs_rebuild, .. } = self.worktrees[at];
            if was_stale[at] || is_urgent || is_queued || needs_rebuild {
                self.read(at, has_scan_changed, outcome);
            }
        }
    }

    fn read_some(&mut self, extent: Extent, outcome: &mut Outcome) -> Result<(), Error> {
        let has_time = || matches!(extent, Extent::Queued(until) if Instant::now() < until);
        let next = |all: &[Worktree]| {
            let urgent = all.iter().position(|it| it.is_urgent);
            urgent.or_else(|| has_time().then(|| all.iter().position(|it| it.is_queued))?)
        };
        while let Some(mut at) = next(&self.worktrees) {
            let worktree @ Worktree { checkout, .. } = &self.worktrees[at];
            // After a rebase, the base as it was last seen would make its commits this worker's own.
            if worktree.needs_scan() && self.repository().has_moved(checkout) {
                let id = checkout.id.clone();
                self.stale_git.add_checkout(checkout);
                self.follow_git(outcome)?;
                let Some(now_at) = self.worktrees.iter().position(|it| it.checkout.id == id) else {
                    continue;
                };
                at = now_at;
            }
            let has_scan_changed = self.worktrees[at].rescan();
            self.read(at, has_scan_changed, outcome);
        }
        Ok(())
    }

    fn read(&mut self, at: usize, has_scan_changed: bool, outcome: &mut Outcome) {
        // Until something is loaded, there is no request that the wait could be spared.
        let is_first_load = self.worktrees.iter().all(|it| it.published.is_none());
        self.trees.saves_memory = self.is_crowded();
        let worktree = &mut self.worktrees[at];
        if has_scan_changed || worktree.is_urgent && worktree.loading.is_some() {
            worktree.load(&mut self.trees, self.background.as_mut().filter(|_| !is_first_load));
            outcome.has_changed = true;
        }
        (worktree.is_urgent, worktree.is_queued) = (false, false);
        if worktree.loading.is_none() {
            outcome.moved =
                outcome.moved.max(worktree.reposition(&self.trees.repository, &mut self.bases));
            if worktree.needs_rebuild {
                worktree.rebuild(&mut self.trees);
            }
            outcome.has_changed |= worktree.needs_publishing;
        }
    }

    /// Returns whether a worktree came, went or moved.
    fn follow_checkouts(&mut self) -> Result<bool, Error> {
        let before: Vec<_> = self.worktrees.iter().map(|it| &it.checkout).collect();
        let checkouts = self.repository().checkouts_since(&before, &self.stale_git);
        let checkouts = checkouts.map_err(Error::failed)?;
        self.unseen_worktrees = self.trees.repository.unseen_worktrees(&checkouts);
        if checkouts.iter().eq(before) {
            return Ok(false);
        }
        let mut known =
            FxHashMap::from_iter(self.worktrees.drain(..).map(|it| (it.checkout.id.clone(), it)));
        let mut gone = Vec::new();
        let branches: FxHashSet<_> = checkouts.iter().filter_map(|it| it.branch.clone()).collect();
        for checkout in checkouts {
            let default_name = match (&checkout.branch, checkout.id.as_str()) {
                (Some(branch), _) => branch.clone(),
                // That name is another worker's. No branch's name has a colon.
                (None, id) if branches.contains(id) => format!("detached:{id}"),
                (None, id) => id.to_owned(),
            };
            let mut worktree = match known.remove(&checkout.id) {
                Some(it) if it.is_same(&checkout) => it.with_checkout(checkout),
                namesake => {
                    gone.extend(namesake);
                    Worktree::new(checkout, &mut self.trees)
                }
            };
            worktree.default_name = default_name;
            self.worktrees.push(worktree);
        }
        let gone = gone.into_iter().chain(known.into_values());
        self.parked.extend(gone.map(|it| (it.root, it.overlays)));
        self.parked.iter_mut().flat_map(|it| it.1.values_mut()).for_each(Overlay::forget_tree);
        for worktree in &mut self.worktrees {
            let returned = self.parked.extract_if(.., |(root, _)| *root == worktree.root);
            worktree.overlays.extend(returned.flat_map(|(_, overlays)| overlays));
        }
        self.parked.drain(..self.parked.len().saturating_sub(MAX_PARKED));
        Ok(true)
    }

    /// Loads the commits that something refers to, and lets go of the rest.
    fn keep_commits(&mut self) {
        let (mut kept, mut tips) = (FxHashSet::default(), FxHashSet::default());
        self.record_bases.clear();
        let host = Branches::host(&self.worktrees);
        let branches =
            self.branches.open().filter_map(|(it, tree)| Some((&it.position, tree, host?)));
        let views = self.worktrees.iter().map(|it| (&it.position, &it.tree, it)).chain(branches);
        for (position, tree, worktree) in views {
            for commit in position.commits_needed() {
                kept.extend(self.trees.load_commit(commit, worktree.commit_rules()));
            }
            let tip = position.base.as_ref().map(|it| it.tip);
            tips.extend(tip.map(|it| (it, worktree.settings.exclusions_key)));
            let base = self.trees.of_commit(tip, &worktree.settings);
            let records = [base, tree].into_iter().flat_map(|tree| tree.get().files().breaks());
            let open = records.filter(|(_, _, it)| !it.closed);
            let named: Vec<CommitId> =
                open.filter_map(|(_, _, it)| it.base.as_ref()?.parse().ok()).collect();
            for commit in named {
                self.record_bases.extend(self.trees.load_commit(commit, worktree.commit_rules()));
            }
        }
        self.record_bases.sort();
        self.record_bases.dedup();
        kept.extend(self.record_bases.iter().copied());
        self.trees.retain_commits(&kept);
        self.trees.set_tips(tips);
        let common = self.common_tree().clone();
        self.trees.share_files_of(&common);
    }
}
