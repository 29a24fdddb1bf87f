//! What may have changed in git, so that one worker's commit does not make everyone's head be read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::{Checkout, Repository, subfolders};

#[derive(Default)]
pub struct StaleGit {
    is_all: bool,
    /// A worktree's folder may have gone or come back, with no sign in git's own.
    doubts_folders: bool,
    may_any_ref_have_moved: bool,
    /// The refs that were written, and the folders of refs, as in `refs/heads/main`.
    refs: FxHashSet<PathBuf>,
    git_dirs: FxHashSet<PathBuf>,
}

impl StaleGit {
    pub fn all() -> StaleGit {
        StaleGit { is_all: true, ..StaleGit::default() }
    }

    pub fn is_empty(&self) -> bool {
        !(self.is_all || self.doubts_folders || self.may_any_ref_have_moved)
            && self.refs.is_empty()
            && self.git_dirs.is_empty()
    }

    pub fn add_checkout(&mut self, checkout: &Checkout) {
        self.git_dirs.extend(checkout.git_dir.clone());
    }

    /// It costs a look at each worktree's folder.
    pub fn doubt_folders(&mut self) {
        self.doubts_folders = true;
    }

    /// For a path that was written in one of [`Repository::watched_folders`].
    pub fn add_path(&mut self, repository: &Repository, path: &Path) {
        let common = repository.identity();
        let parts: Vec<_> = path.strip_prefix(common).into_iter().flatten().collect();
        match parts[..] {
            [folder, name, ..] if folder == "worktrees" => {
                self.git_dirs.insert(common.join(folder).join(name));
            }
            [folder, ..] if folder == "refs" => _ = self.refs.insert(PathBuf::from_iter(parts)),
            // Beside the main worktree's head stand the packed refs of all, or their tables.
            [file, ..] if file != "worktrees" => {
                self.may_any_ref_have_moved |= file == "packed-refs" || file == "reftable";
                self.git_dirs.insert(common.to_owned());
            }
            _ => self.is_all = true,
        }
    }

    fn may_have_moved(&self, name: &str) -> bool {
        self.may_any_ref_have_moved || Path::new(name).ancestors().any(|it| self.refs.contains(it))
    }
}

impl Repository {
    /// As [`Repository::checkouts`], where they were `known` before some became `stale`.
    pub fn checkouts_since(&self, known: &[&Checkout], stale: &StaleGit) -> Result<Vec<Checkout>> {
        if stale.is_all || !self.is_git() || stale.doubts_folders && !self.has_same_worktrees(known)
        {
            return self.checkouts();
        }
        let refs = self.refs()?;
        let has_moved = |it: &&&Checkout| {
            let branch = it.branch.as_ref().map(|name| format!("refs/heads/{name}"));
            branch.is_some_and(|name| stale.may_have_moved(&name) && refs.resolve(&name) != it.head)
        };
        let moved = known.iter().filter(has_moved).flat_map(|it| &it.git_dir);
        let git_dirs = FxHashSet::from_iter(moved.chain(&stale.git_dirs));
        let kept =
            known.iter().filter(|it| it.git_dir.as_ref().is_none_or(|it| !git_dirs.contains(it)));
        let read = git_dirs.iter().filter_map(|it| self.checkout_of(&refs, it));
        let mut all = Vec::from_iter(kept.map(|&it| it.clone()).chain(read));
        all.sort_by(|a, b| a.git_dir.cmp(&b.git_dir));
        self.take_filters_from(&all);
        Ok(all)
    }

    /// No watch sees a worktree's folder come back, or the one above it move.
    fn has_same_worktrees(&self, known: &[&Checkout]) -> bool {
        let git_dirs: FxHashSet<_> = known.iter().filter_map(|it| it.git_dir.as_ref()).collect();
        let is_accounted_for =
            |it: &PathBuf| git_dirs.contains(it) || self.linked_root(it).is_none();
        known.iter().all(|it| it.root.exists())
            && subfolders(&self.identity().join("worktrees")).iter().all(is_accounted_for)
    }
}
