//! Every worktree and open branch of the repository, and the commits that their work is measured
//! from, kept current in the index.

mod branches;
mod history;
mod landed;
mod past;
mod settings;
mod trees;
mod unsaved;
mod worktree;

use std::path::Path;

use keelson_index::{Files, Index, MAX_FILE_BYTES, Slot, Tree};
use keelson_model::{ContentId, Error, RelPath};
use keelson_workspace::{CommitId, GitDoubts, Manifests, Repository};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use self::{
    branches::{Branch, Branches, Review},
    history::Position,
    trees::Trees,
    unsaved::Overlay,
    worktree::Worktree,
};
use crate::store::{Kind, Store, Wanted};

pub(crate) struct World {
    pub(crate) trees: Trees,
    /// The main one first.
    pub(crate) worktrees: Vec<Worktree>,
    pub(crate) branches: Branches,
    pub(crate) git_doubts: GitDoubts,
    /// The commits that open break records name.
    pub(crate) record_bases: Vec<trees::CommitKey>,
}

/// What a refresh found.
#[derive(Default)]
pub(crate) struct Refreshed {
    pub(crate) saved: bool,
    pub(crate) unsaved: bool,
    /// The checkouts whose files were written since the last scan.
    pub(crate) edited: Vec<String>,
}

impl World {
    pub(crate) fn new(repository: Repository, store: Store, manifests: Manifests) -> World {
        let trees = Trees::new(repository, store, manifests);
        World {
            trees,
            worktrees: Vec::new(),
            branches: Branches::default(),
            git_doubts: GitDoubts::total(),
            record_bases: Vec::new(),
        }
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.trees.repository
    }

    pub(crate) fn tree(&self, slot: &Slot) -> Tree<'_> {
        self.index().tree(slot)
    }

    pub(crate) fn on_parsers(&self, run: fn()) {
        self.trees.store.on_parsers(run);
    }

    /// The innermost worktree that holds a canonical path, and the path within it.
    pub(crate) fn locate(&self, path: &Path) -> Option<(usize, RelPath)> {
        // Comparing bytes is far quicker than comparing components, and rules out nearly all.
        let bytes = path.as_os_str().as_encoded_bytes();
        let holds = |root: &Path| {
            bytes.starts_with(root.as_os_str().as_encoded_bytes()) && path.starts_with(root)
        };
        let holding = self.worktrees.iter().enumerate().filter(|(_, it)| holds(&it.root));
        let (at, worktree) = holding.max_by_key(|(_, it)| it.root.as_os_str().len())?;
        Some((at, RelPath::join("", path.strip_prefix(&worktree.root).ok()?.to_str()?)?))
    }

    /// A tree of just one of git's blobs, or of nothing, as if it stood at `path` in a worktree.
    pub(crate) fn blob_as_files(
        &mut self,
        at: usize,
        path: &RelPath,
        id: Option<ContentId>,
    ) -> Files {
        let (worktree, trees) = (&self.worktrees[at], &mut self.trees);
        let kind = Kind::of(path, trees.index.tree(&worktree.saved).graph(), &worktree.folders);
        let wanted = id.zip(kind).map(|(id, kind)| Wanted { path: path.clone(), id, kind });
        let repository = &trees.repository;
        Files::new(
            trees
                .store
                .load(wanted.into_iter().collect(), &|_, id| repository.blob(id, MAX_FILE_BYTES)),
        )
    }

    /// Brings the index up to date with whatever has been marked stale.
    pub(crate) fn refresh(&mut self) -> Result<Refreshed, Error> {
        let mut refreshed = Refreshed::default();
        let is_git_stale = !self.git_doubts.is_empty();
        if is_git_stale {
            refreshed.saved |= self.follow_checkouts()?;
            self.git_doubts = GitDoubts::default();
        }
        let mut bases = history::Bases::new(
            self.worktrees.first().and_then(|it| it.checkout.branch.clone()),
            self.branches.review.as_ref().map(|it| it.base.clone()),
        );
        let mut has_moved = refreshed.saved;
        let scan = |it: &mut Worktree| (it.has_been_scanned(), it.rescan());
        let scans: Vec<_> = match self.worktrees.iter().filter(|it| it.is_stale).count() {
            0 | 1 => self.worktrees.iter_mut().map(scan).collect(),
            _ => self.worktrees.par_iter_mut().map(scan).collect(),
        };
        for (worktree, (was_scanned, is_edited)) in self.worktrees.iter_mut().zip(scans) {
            refreshed
                .edited
                .extend((is_edited && was_scanned).then(|| worktree.checkout.id.clone()));
            let moved = (is_git_stale || is_edited)
                && worktree.reposition(&self.trees.repository, &mut bases);
            if is_edited || moved {
                worktree.rebuild(&mut self.trees);
                refreshed.saved = true;
            }
            has_moved |= moved;
        }
        let World { worktrees, branches, trees, .. } = self;
        if branches.follow(worktrees, trees, &mut bases, is_git_stale, has_moved)? {
            (refreshed.saved, has_moved) = (true, true);
        }
        if has_moved {
            history::find_junctions(worktrees, branches.positions(), &trees.repository);
        }
        if refreshed.saved {
            self.keep_commits();
        }
        refreshed.unsaved = unsaved::refresh(&mut self.worktrees, &mut self.trees);
        Ok(refreshed)
    }

    fn index(&self) -> &Index {
        &self.trees.index
    }

    /// Returns whether a worktree came, went or moved.
    fn follow_checkouts(&mut self) -> Result<bool, Error> {
        let before: Vec<_> = self.worktrees.iter().map(|it| &it.checkout).collect();
        let checkouts = self.repository().checkouts_since(&before, &self.git_doubts);
        let checkouts = checkouts.map_err(Error::failed)?;
        if checkouts.iter().eq(before) {
            return Ok(false);
        }
        let mut known = std::mem::take(&mut self.worktrees);
        for checkout in checkouts {
            let same = known
                .iter()
                .position(|it| it.checkout.id == checkout.id && it.checkout.root == checkout.root);
            self.worktrees.push(match same {
                Some(at) => known.swap_remove(at).with_checkout(checkout),
                None => Worktree::new(checkout, &mut self.trees),
            });
        }
        known.into_iter().for_each(|gone| gone.remove(&mut self.trees));
        Ok(true)
    }

    /// Loads the commits that something refers to, and lets go of the rest.
    fn keep_commits(&mut self) {
        let mut kept = FxHashSet::default();
        self.record_bases.clear();
        let host = Branches::host(&self.worktrees);
        let branches =
            self.branches.open().filter_map(|(it, slot)| Some((&it.position, slot, host?)));
        let views = self.worktrees.iter().map(|it| (&it.position, &it.saved, it)).chain(branches);
        for (position, slot, worktree) in views {
            for commit in position.landmarks() {
                kept.extend(self.trees.load_commit(commit, worktree));
            }
            let base =
                position.base.as_ref().map(|it| self.trees.of_commit(Some(it.tip), worktree));
            let trees = base.into_iter().chain([self.trees.index.tree(slot)]);
            let records =
                trees.flat_map(|tree| tree.files().breaks()).filter(|(_, _, it)| !it.closed);
            let named: Vec<CommitId> =
                records.filter_map(|(_, _, it)| it.base.as_ref()?.parse().ok()).collect();
            self.record_bases
                .extend(named.into_iter().filter_map(|it| self.trees.load_commit(it, worktree)));
        }
        self.record_bases.sort();
        self.record_bases.dedup();
        kept.extend(self.record_bases.iter().copied());
        self.trees.retain_commits(&kept);
    }
}
