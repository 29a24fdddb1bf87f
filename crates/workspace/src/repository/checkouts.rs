//! Finds a repository's worktrees, and where each one's head stands.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
};

use anyhow::Result;
use keelson_model::{CheckoutId, Timestamp, lock};
use rustc_hash::FxHashSet;

use super::{
    CommitId, Repository,
    refs::{Refs, TABLE_LIST},
    subfolders,
};

const MAIN: &str = "main";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    /// Git's name for the worktree, and `main` for the first. No two are the same at one time.
    pub id: CheckoutId,
    /// When git added it, which tells it from an earlier one of its name. Zero for the first.
    pub added_at: Timestamp,
    /// Canonical.
    pub root: PathBuf,
    pub head: Option<CommitId>,
    /// The short name, kept through a rebase.
    pub branch: Option<String>,
    pub is_rebasing: bool,
    pub head_moved_at: Timestamp,
    pub(crate) git_dir: Option<PathBuf>,
}

/// Worktrees that git lists and that cannot be read.
#[derive(Default)]
pub struct UnseenWorktrees {
    /// The names of those whose folders cannot be found.
    pub missing: Vec<String>,
    pub without_index: Vec<WithoutIndex>,
}

/// Only git's index tells a deleted file from one that was never checked out.
pub struct WithoutIndex {
    name: String,
    pub root: PathBuf,
}

impl fmt::Display for WithoutIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "worktree `{}` has no git index, so its work is left out: run `git reset` there, which \
             makes the index again and changes no file",
            self.name
        )
    }
}

impl Repository {
    /// Those that exist on disk now, the main one first.
    pub fn checkouts(&self) -> Result<Vec<Checkout>> {
        let common = self.identity();
        if !self.is_git() {
            return Ok(vec![Checkout::headless(CheckoutId::worktree(MAIN), common.to_owned())]);
        }
        let refs = self.refs()?;
        let git_dirs = [common.to_owned()].into_iter().chain(subfolders(&common.join("worktrees")));
        let all = Vec::from_iter(git_dirs.filter_map(|it| self.checkout_of(&refs, &it)));
        self.take_filters_from(&all);
        Ok(all)
    }

    /// Whether its head is no longer where it was, or it has gone.
    pub fn has_moved(&self, checkout: &Checkout) -> bool {
        let now = |git_dir| self.checkout_of(&self.refs().ok()?, git_dir);
        checkout.git_dir.as_deref().is_some_and(|it| now(it).as_ref() != Some(checkout))
    }

    pub(super) fn checkout_of(&self, refs: &Refs<'_>, git_dir: &Path) -> Option<Checkout> {
        let main_root = || self.0.main_root.get().filter(|root| root.join(".git").exists());
        let read = |id: &str, root| {
            Checkout::read(refs, CheckoutId::worktree(id), root, git_dir.to_owned())
        };
        if git_dir == self.identity() {
            return Some(read(MAIN, main_root()?.clone()));
        }
        let name = git_dir.file_name()?.to_string_lossy();
        let is_taken = name == MAIN && main_root().is_some();
        let id = if is_taken { format!("worktrees/{name}") } else { name.into_owned() };
        Some(read(&id, self.linked_root(git_dir)?)).filter(Checkout::is_filled)
    }

    pub fn unseen_worktrees(&self, found: &[Checkout]) -> UnseenWorktrees {
        let found = FxHashSet::from_iter(found.iter().filter_map(|it| it.git_dir.as_ref()));
        let git_dirs = subfolders(&self.identity().join("worktrees"));
        let mut unseen = UnseenWorktrees::default();
        for git_dir in git_dirs.iter().filter(|it| self.is_git() && !found.contains(it)) {
            let name = git_dir.file_name().map(|it| it.to_string_lossy().into_owned());
            let has = |file| git_dir.join(file).exists();
            match self.linked_root(git_dir) {
                None if has("index") => unseen.missing.extend(name),
                // In the order in which git fills a worktree, so that one being filled never counts.
                Some(root) if has_files(&root) && !has("index.lock") && !has("index") => {
                    unseen.without_index.extend(name.map(|name| WithoutIndex { name, root }));
                }
                _ => {}
            }
        }
        unseen
    }

    /// The worktree of `git_dir` that points back to it: where git has recorded it, or else where a
    /// caller has been seen, as under a container's mount.
    pub(super) fn linked_root(&self, git_dir: &Path) -> Option<PathBuf> {
        let points_back = |root: &PathBuf| {
            let back = line(&root.join(".git"))
                .and_then(|it| root.join(it.strip_prefix("gitdir:")?.trim()).canonicalize().ok());
            back.as_deref() == Some(git_dir)
        };
        let entry = line(&git_dir.join("gitdir")).map(|it| git_dir.join(it));
        let recorded = entry.and_then(|it| it.parent()?.canonicalize().ok()).filter(points_back);
        recorded.or_else(|| lock(&self.0.seen_roots).get(git_dir).cloned().filter(points_back))
    }

    /// When git added the worktree that has this id now, or nothing if it has none. It asks only
    /// git's own folder, so the answer is the same where the worktree's is moved or out of sight.
    pub fn worktree_added_at(&self, id: &CheckoutId) -> io::Result<Option<Timestamp>> {
        // A repository that has been moved away says nothing of its worktrees.
        self.identity().metadata()?;
        let name = id.as_str().strip_prefix("worktrees/").unwrap_or(id.as_str());
        if id.as_str() == MAIN && (self.0.main_root.get().is_some() || !self.is_bare()) {
            return Ok(Some(Timestamp::default()));
        }
        added_at(&self.identity().join("worktrees").join(name))
    }

    fn is_bare(&self) -> bool {
        self.git().is_some_and(|git| git.is_bare())
    }
}

impl Checkout {
    /// The positions of those in which a write to this one of git's files can change which files count.
    pub fn whose_listings_depend_on<'a>(
        all: impl Iterator<Item = &'a Checkout>,
        path: &Path,
        common: &Path,
    ) -> Vec<usize> {
        if path == common.join("info/exclude") {
            return (0..all.count()).collect();
        }
        let Some(git_dir) = path.parent().filter(|_| path.ends_with("index")) else {
            return Vec::new();
        };
        all.enumerate()
            .filter(|(_, it)| it.git_dir.as_deref() == Some(git_dir))
            .map(|(at, _)| at)
            .collect()
    }

    /// `git worktree add` writes the index last. Until then, every file would seem deleted.
    fn is_filled(&self) -> bool {
        let has = |file| self.git_dir.as_ref().is_some_and(|it| it.join(file).exists());
        has("index") || self.head.is_none() && !has("locked")
    }

    fn headless(id: CheckoutId, root: PathBuf) -> Checkout {
        Checkout {
            id,
            root,
            added_at: Timestamp::default(),
            head: None,
            branch: None,
            is_rebasing: false,
            head_moved_at: Timestamp::default(),
            git_dir: None,
        }
    }

    fn read(refs: &Refs<'_>, id: CheckoutId, root: PathBuf, git_dir: PathBuf) -> Checkout {
        let head = refs.head(&git_dir);
        let attached = Some(&*head).filter(|it| it.starts_with("refs/"));
        let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"]
            .into_iter()
            .find_map(|file| line(&git_dir.join(file)));
        let branch = attached.or(rebased.as_deref()).and_then(|it| it.strip_prefix("refs/heads/"));
        let moves = ["HEAD", "logs/HEAD", TABLE_LIST].into_iter();
        let moves = moves.filter_map(|file| git_dir.join(file).metadata().ok()?.modified().ok());
        Checkout {
            head: attached.map_or_else(|| head.parse().ok(), |name| refs.resolve(name)),
            branch: branch.map(str::to_owned),
            is_rebasing: rebased.is_some(),
            head_moved_at: moves.max().map(Timestamp::from).unwrap_or_default(),
            added_at: added_at(&git_dir).ok().flatten().unwrap_or_default(),
            git_dir: Some(git_dir),
            ..Checkout::headless(id, root)
        }
    }
}

/// Git writes `commondir` once. Moving or repairing a worktree rewrites other files.
fn added_at(git_dir: &Path) -> io::Result<Option<Timestamp>> {
    match git_dir.join("commondir").metadata() {
        Ok(metadata) => Ok(Some(metadata.modified()?.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

fn has_files(root: &Path) -> bool {
    fs::read_dir(root).into_iter().flatten().flatten().any(|it| it.file_name() != ".git")
}

fn line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_end_matches(['\r', '\n']).to_owned())
}
