//! Every worktree and open branch of the repository, and the commits that their work is measured
//! from, kept current in the index. Only one thread ever touches it; the others read snapshots.

mod background;
mod branches;
mod commits;
mod landed;
mod overlay;
mod past;
mod position;
mod settings;
mod snapshots;
mod trees;
mod unsaved;
mod worktree;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use keelson_analyzers::TwinCache;
use keelson_index::ChangeIndex;
use keelson_model::{Error, RelPath};
use keelson_workspace::{CommitId, Manifests, Repository, StaleGit};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use self::{
    background::Finished,
    branches::{BaseComparison, Branches},
    commits::CommitReader,
    overlay::Overlay,
};
use self::{
    background::{Background, OnFinished},
    position::Bases,
    trees::{CommitKey, Trees},
    worktree::Worktree,
};
use crate::{
    cache::Caches, client::ClientId, histories::Histories, options::OnProgress, paths, snapshot,
    store::Store,
};

const MAX_PARKED: usize = 64;

pub(crate) struct World {
    /// The main one first.
    pub(crate) worktrees: Vec<Worktree>,
    pub(crate) branches: Branches,
    pub(crate) stale_git: StaleGit,
    /// The names of those that git lists, and that cannot be found.
    missing_worktrees: Vec<String>,
    /// The unsaved text in worktrees that have gone, in case they return. The latest come last.
    parked: Vec<(Arc<Path>, BTreeMap<ClientId, Overlay>)>,
    trees: Trees,
    /// With none, everything is loaded on the calling thread.
    background: Option<Background>,
    has_background_finished: bool,
    /// The commits that open break records name.
    record_bases: Vec<CommitKey>,
    histories: Arc<Histories>,
    /// Nothing once it is out of date.
    saved: Option<Arc<snapshot::Saved>>,
    changes: ChangeIndex,
    twins: TwinCache,
    snapshots_made: u64,
}

impl World {
    /// With `on_finished`, Cargo and large batches of files run on other threads. What that is called
    /// with goes to [`World::take_in`].
    pub(crate) fn new(
        repository: Repository,
        state_dir: Option<&Path>,
        on_progress: Option<OnProgress>,
        on_finished: Option<OnFinished>,
    ) -> Result<World, Error> {
        let Caches { summaries, history, crates } = Caches::open(&repository, state_dir);
        let mut manifests = Manifests::new(crates);
        if let Some(on_finished) = on_finished.clone() {
            manifests = manifests.in_background(move || on_finished(Finished::Cargo));
        }
        Ok(World {
            worktrees: Vec::new(),
            branches: Branches::default(),
            stale_git: StaleGit::all(),
            missing_worktrees: Vec::new(),
            parked: Vec::new(),
            histories: Arc::new(Histories::new(repository.clone(), history)),
            trees: Trees::new(
                repository.clone(),
                Store::new(repository, summaries, on_progress)?,
                manifests,
            ),
            background: on_finished.map(Background::new),
            has_background_finished: false,
            record_bases: Vec::new(),
            saved: None,
            changes: ChangeIndex::default(),
            twins: TwinCache::default(),
            snapshots_made: 0,
        })
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.trees.repository
    }

    pub(crate) fn store(&self) -> &Store {
        &self.trees.store
    }

    /// The innermost worktree that holds a canonical path, and the path within it.
    pub(crate) fn locate(&self, path: &Path) -> Option<(usize, RelPath)> {
        paths::locate(self.worktrees.iter().map(|it| &*it.root), path)
    }

    /// The unsaved texts of the innermost worktree that holds a canonical path, or that did before it went.
    pub(crate) fn overlays_at(
        &mut self,
        path: &Path,
    ) -> Option<(&mut BTreeMap<ClientId, Overlay>, RelPath)> {
        let roots =
            self.worktrees.iter().map(|it| &*it.root).chain(self.parked.iter().map(|it| &*it.0));
        let (at, inside) = paths::locate(roots, path)?;
        Some((self.all_overlays().nth(at)?, inside))
    }

    pub(crate) fn all_overlays(
        &mut self,
    ) -> impl Iterator<Item = &mut BTreeMap<ClientId, Overlay>> {
        self.worktrees
            .iter_mut()
            .map(|it| &mut it.overlays)
            .chain(self.parked.iter_mut().map(|it| &mut it.1))
    }

    /// Returns whether the names differ from the last.
    pub(crate) fn follow_queue(&mut self, queued: Vec<String>) -> bool {
        let has_changed = queued != self.branches.queued;
        if has_changed {
            (self.branches.queued, self.saved) = (queued, None);
        }
        has_changed
    }

    pub(crate) fn take_in(&mut self, finished: Finished) {
        self.has_background_finished = true;
        if let Some(background) = &mut self.background {
            background.take_in(finished);
        }
    }

    /// Brings the index up to date with whatever has been marked stale. Returns whether that changed
    /// anything.
    pub(crate) fn refresh(&mut self) -> Result<bool, Error> {
        // A refresh that fails may have changed something first.
        let saved = self.saved.take();
        let has_saved_changed = self.refresh_saved()?;
        self.saved = saved.filter(|_| !has_saved_changed);
        Ok(unsaved::refresh(&mut self.worktrees, &mut self.trees) || has_saved_changed)
    }

    fn refresh_saved(&mut self) -> Result<bool, Error> {
        let is_git_stale = !self.stale_git.is_empty();
        let mut has_moved = is_git_stale && self.follow_checkouts()?;
        self.stale_git = StaleGit::default();

        // Holding the old trees until the new ones are made spares parsing their files again.
        let is_retry = std::mem::take(&mut self.has_background_finished);
        let guessed = is_retry.then(|| self.trees.take_guessed()).flatten();
        let guessed = guessed.or_else(|| is_git_stale.then(|| self.trees.take_completed())?);
        let _old_branches = guessed.as_ref().map(|_| self.branches.take_all());

        let mut has_changed = has_moved || guessed.is_some();
        let mut bases = Bases::new(
            self.worktrees.first().and_then(|it| it.checkout.branch.clone()),
            self.branches.comparison.as_ref().map(|it| it.base.clone()),
        );
        // Until something is loaded, there is no request that the wait could be spared.
        let is_first_load = self.worktrees.iter().all(|it| it.published.is_none());
        let scans = self.rescan();
        for (worktree, has_scan_changed) in self.worktrees.iter_mut().zip(scans) {
            let background = self.background.as_mut().filter(|_| !is_first_load);
            let is_due = has_scan_changed || is_retry && worktree.loading.is_some();
            if is_due {
                worktree.load(&mut self.trees, background);
                has_changed = true;
            }
            if worktree.loading.is_none() {
                let moved = (is_git_stale || is_due)
                    && worktree.reposition(&self.trees.repository, &mut bases);
                if is_due || moved || guessed.is_some() {
                    worktree.rebuild(&mut self.trees);
                }
                has_moved |= moved;
            }
        }

        let World { worktrees, branches, trees, .. } = self;
        has_moved |= branches.follow(worktrees, trees, &mut bases, is_git_stale, has_moved)?;
        if has_moved {
            let worktrees =
                worktrees.iter_mut().map(|it| (Some(it.checkout.added_at), &mut it.position));
            let views = worktrees.chain(branches.positions().map(|it| (None, it)));
            position::find_shared_commits(views.collect(), &trees.repository);
        }
        if has_changed || has_moved {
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
        Ok(has_changed || has_moved)
    }

    /// For each worktree, whether its scan differs from the last.
    fn rescan(&mut self) -> Vec<bool> {
        match self.worktrees.iter().filter(|it| it.is_stale).count() {
            0 | 1 => self.worktrees.iter_mut().map(Worktree::rescan).collect(),
            _ => self.worktrees.par_iter_mut().map(Worktree::rescan).collect(),
        }
    }

    /// Returns whether a worktree came, went or moved.
    fn follow_checkouts(&mut self) -> Result<bool, Error> {
        let before: Vec<_> = self.worktrees.iter().map(|it| &it.checkout).collect();
        let checkouts = self.repository().checkouts_since(&before, &self.stale_git);
        let checkouts = checkouts.map_err(Error::failed)?;
        self.missing_worktrees = self.trees.repository.missing_worktrees(&checkouts);
        if checkouts.iter().eq(before) {
            return Ok(false);
        }
        let mut known = std::mem::take(&mut self.worktrees);
        let branches: FxHashSet<_> = checkouts.iter().filter_map(|it| it.branch.clone()).collect();
        for checkout in checkouts {
            let default_name = match (&checkout.branch, checkout.id.as_str()) {
                (Some(branch), _) => branch.clone(),
                // That name is another worker's. No branch's name has a colon.
                (None, id) if branches.contains(id) => format!("detached:{id}"),
                (None, id) => id.to_owned(),
            };
            let mut worktree = match known.iter().position(|it| it.is_same(&checkout)) {
                Some(at) => known.swap_remove(at).with_checkout(checkout),
                None => Worktree::new(checkout, &mut self.trees),
            };
            worktree.default_name = default_name;
            self.worktrees.push(worktree);
        }
        self.parked.extend(known.into_iter().map(|gone| (gone.root, gone.overlays)));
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
        let mut kept = FxHashSet::default();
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
        let common = self.common_tree().clone();
        self.trees.share_files_of(&common);
    }

    /// The tree that all others are likely to be closest to: the tip of the main worktree's base.
    fn common_tree(&self) -> &keelson_index::SharedTree {
        let loaded =
            self.worktrees.iter().find(|it| it.loading.is_none() || it.published.is_some());
        match loaded {
            Some(main) if self.repository().is_git() => {
                let tip = main.position.base.as_ref().map(|it| it.tip).or(main.position.fork);
                self.trees.of_commit(tip, &main.settings)
            }
            Some(main) => &main.tree,
            None => self.trees.empty(),
        }
    }
}
