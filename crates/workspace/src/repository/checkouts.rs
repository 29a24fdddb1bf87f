//! Finds a repository's worktrees, and where each one's head stands.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use keelson_model::Timestamp;

use super::{CommitId, Repository, history::resolve, subfolders};

const MAIN: &str = "main";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    /// Git's id for the worktree, and `main` for the first. No two are the same.
    pub id: String,
    /// Canonical.
    pub root: PathBuf,
    pub head: Option<CommitId>,
    /// The short name, kept through a rebase.
    pub branch: Option<String>,
    pub is_rebasing: bool,
    pub head_moved_at: Timestamp,
    pub(crate) git_dir: Option<PathBuf>,
}

impl Repository {
    /// Those that exist on disk now, the main one first.
    pub fn checkouts(&self) -> Result<Vec<Checkout>> {
        let common = self.identity();
        let Some(git) = self.git() else {
            return Ok(vec![Checkout::headless(MAIN.to_owned(), common.to_owned())]);
        };
        let main_root = self.0.main_root.get().filter(|root| root.join(".git").exists());
        let main = main_root.map(|root| (MAIN.to_owned(), root.clone(), common.to_owned()));
        let linked = subfolders(&common.join("worktrees")).into_iter().filter_map(|git_dir| {
            let name = git_dir.file_name()?.to_string_lossy();
            let is_taken = name == MAIN && main_root.is_some();
            let id = if is_taken { format!("worktrees/{name}") } else { name.into_owned() };
            Some((id, linked_root(&git_dir)?, git_dir))
        });
        let read = |(id, root, git_dir)| Checkout::read(&git, id, root, git_dir);
        Ok(main.map(read).into_iter().chain(linked.map(read).filter(Checkout::is_filled)).collect())
    }
}

impl Checkout {
    /// Whether a write to this one of git's files can change which of its files count.
    pub fn listing_depends_on(&self, path: &Path, common: &Path) -> bool {
        let is_index =
            |git_dir: &PathBuf| path.parent() == Some(git_dir) && path.ends_with("index");
        self.git_dir.as_ref().is_some_and(is_index)
            || path.strip_prefix(common).is_ok_and(|it| it == Path::new("info/exclude"))
    }

    /// `git worktree add` writes the index last. Until then, every file would seem deleted.
    fn is_filled(&self) -> bool {
        let has = |file| self.git_dir.as_ref().is_some_and(|it| it.join(file).exists());
        has("index") || self.head.is_none() && !has("locked")
    }

    /// Nothing if it no longer stands where it did.
    pub(super) fn read_again(&self, git: &gix::Repository, common: &Path) -> Option<Checkout> {
        let git_dir = self.git_dir.clone()?;
        let is_linked = git_dir != common;
        (!is_linked || linked_root(&git_dir)? == self.root).then_some(())?;
        let checkout = Checkout::read(git, self.id.clone(), self.root.clone(), git_dir);
        (!is_linked || checkout.is_filled()).then_some(checkout)
    }

    fn headless(id: String, root: PathBuf) -> Checkout {
        Checkout {
            id,
            root,
            head: None,
            branch: None,
            is_rebasing: false,
            head_moved_at: Timestamp::default(),
            git_dir: None,
        }
    }

    fn read(git: &gix::Repository, id: String, root: PathBuf, git_dir: PathBuf) -> Checkout {
        let head = line(&git_dir.join("HEAD")).unwrap_or_default();
        let attached = head.strip_prefix("ref:").map(str::trim);
        let rebased = ["rebase-merge/head-name", "rebase-apply/head-name"]
            .into_iter()
            .find_map(|file| line(&git_dir.join(file)));
        let branch = attached.or(rebased.as_deref()).and_then(|it| it.strip_prefix("refs/heads/"));
        let moves = ["HEAD", "logs/HEAD"].into_iter();
        let moves = moves.filter_map(|file| git_dir.join(file).metadata().ok()?.modified().ok());
        Checkout {
            head: attached.map_or_else(|| head.parse().ok(), |name| resolve(git, name)),
            branch: branch.map(str::to_owned),
            is_rebasing: rebased.is_some(),
            head_moved_at: moves.max().map(Timestamp::from).unwrap_or_default(),
            git_dir: Some(git_dir),
            ..Checkout::headless(id, root)
        }
    }
}

/// The worktree of `git_dir`, if it still points back.
pub(super) fn linked_root(git_dir: &Path) -> Option<PathBuf> {
    let entry = git_dir.join(line(&git_dir.join("gitdir"))?);
    let root = entry.parent()?.canonicalize().ok()?;
    let back = root.join(line(&entry)?.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
    (back == git_dir).then_some(root)
}

fn line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_end_matches(['\r', '\n']).to_owned())
}
