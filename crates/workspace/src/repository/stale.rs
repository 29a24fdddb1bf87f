//! What may have changed in git, so that one worker's commit does not make everyone's head be read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::{Checkout, Repository, subfolders};

#[derive(Default)]
pub struct StaleGit {
    /// Worktrees may have come or gone.
    is_all: bool,
    refs_may_have_moved: bool,
    git_dirs: FxHashSet<PathBuf>,
}

impl StaleGit {
    pub fn all() -> StaleGit {
        StaleGit { is_all: true, ..StaleGit::default() }
    }

    pub fn is_empty(&self) -> bool {
        !self.is_all && !self.refs_may_have_moved && self.git_dirs.is_empty()
    }

    pub fn add_checkout(&mut self, checkout: &Checkout) {
        self.git_dirs.extend(checkout.git_dir.clone());
    }

    /// For a path that was written in one of [`Repository::watched_folders`].
    pub fn add_path(&mut self, repository: &Repository, path: &Path) {
        let common = repository.identity();
        let parts: Vec<_> = path.strip_prefix(common).into_iter().flatten().collect();
        match parts[..] {
            [folder, name, _, ..] if folder == "worktrees" => {
                self.git_dirs.insert(common.join(folder).join(name));
            }
            [folder, _, ..] if folder != "worktrees" && folder != "reftable" => {
                self.refs_may_have_moved = true;
            }
            // Beside the main worktree's head stand the packed refs of all, or their tables.
            [file, ..] if file != "worktrees" => {
                self.refs_may_have_moved = true;
                self.git_dirs.insert(common.to_owned());
            }
            _ => self.is_all = true,
        }
    }
}

impl Repository {
    /// As [`Repository::checkouts`], where they were `known` before some became `stale`.
    pub fn checkouts_since(&self, known: &[&Checkout], stale: &StaleGit) -> Result<Vec<Checkout>> {
        let is_stale =
            |it: &Checkout| it.git_dir.as_ref().is_some_and(|it| stale.git_dirs.contains(it));
        let are_known = known.iter().filter(|it| is_stale(it)).count() == stale.git_dirs.len();
        let is_same_set = are_known && !stale.is_all && self.has_same_worktrees(known);
        let followed = self.refs().ok().filter(|_| is_same_set).and_then(|refs| {
            let has_moved = |it: &Checkout| {
                let branch = it.branch.as_ref().filter(|_| stale.refs_may_have_moved);
                branch.is_some_and(|name| refs.resolve(&format!("refs/heads/{name}")) != it.head)
            };
            let follow = |&it: &&Checkout| match is_stale(it) || has_moved(it) {
                true => it.read_again(self, &refs),
                false => Some(it.clone()),
            };
            known.iter().map(follow).collect::<Option<Vec<_>>>()
        });
        followed.inspect(|all| self.take_filters_from(all)).map_or_else(|| self.checkouts(), Ok)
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
