//! Every worktree and open branch of the repository, and the commits that their work is measured
//! from, kept current in the index. Only one thread ever touches it; the others read snapshots.

mod background;
mod branches;
mod commits;
mod landed;
mod overlay;
mod past;
mod position;
mod refresh;
mod settings;
mod snapshots;
mod trees;
mod unsaved;
mod worktree;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use keelson_analyzers::TwinCache;
use keelson_index::ChangeIndex;
use keelson_model::{Error, RelPath};
use keelson_workspace::{Manifests, Repository, StaleGit, UnseenWorktrees};

pub(crate) use self::{
    background::Finished,
    branches::{BaseComparison, Branches},
    commits::CommitReader,
    overlay::Overlay,
    refresh::Extent,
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

pub(crate) struct World {
    /// The main one first.
    pub(crate) worktrees: Vec<Worktree>,
    pub(crate) branches: Branches,
    pub(crate) stale_git: StaleGit,
    unseen_worktrees: UnseenWorktrees,
    /// The unsaved text in worktrees that have gone, in case they return. The latest come last.
    parked: Vec<(Arc<Path>, BTreeMap<ClientId, Overlay>)>,
    trees: Trees,
    bases: Bases,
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
            unseen_worktrees: UnseenWorktrees::default(),
            parked: Vec::new(),
            histories: Arc::new(Histories::new(repository.clone(), history)),
            trees: Trees::new(
                repository.clone(),
                Store::new(repository, summaries, on_progress)?,
                manifests,
            ),
            bases: Bases::default(),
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

    pub(crate) fn is_crowded(&self) -> bool {
        self.worktrees.len() > snapshot::CROWD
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
