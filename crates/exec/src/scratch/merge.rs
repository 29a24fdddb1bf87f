//! Merges workers' committed and uncommitted work, and fills the scratch tree with a commit.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::{Scratch, git, remove, surroundings};

const SUBMODULE_MODE: &str = "160000";

/// One worker's share of a merge.
pub struct Part<'a> {
    pub worker: &'a str,
    pub root: &'a Path,
    /// The tip of a branch that has no worktree. Otherwise `root` is taken as it is on disk.
    pub commit: Option<&'a str>,
}

pub enum Merged {
    /// A commit that only this scratch folder has.
    Commit(String),
    Conflict(Conflict),
}

#[derive(Debug, Serialize)]
pub struct Conflict {
    pub worker: String,
    pub paths: Vec<String>,
}

impl Scratch {
    /// Merges each part in turn into `base`. A lock file that is in conflict is left out.
    pub fn merge(&mut self, base: Option<&str>, parts: &[Part<'_>]) -> Result<Merged> {
        let mut merged = base.map(str::to_owned);
        for part in parts {
            let snapshot = match self.snapshot(part)? {
                Merged::Commit(commit) => commit,
                conflict => return Ok(conflict),
            };
            let Some(ours) = merged.replace(snapshot.clone()) else { continue };
            let git = self.git(&self.host, "part.index");
            let (mut tree, conflicts) = git.merge(&ours, &snapshot)?;
            let (locks, paths): (Vec<_>, Vec<_>) = conflicts
                .iter()
                .map(String::as_str)
                .partition(|it| Path::new(it).ends_with("Cargo.lock"));
            if !paths.is_empty() {
                return Ok(conflict(part, paths));
            }
            if !locks.is_empty() {
                remove(&git.index)?;
                git.run(&["read-tree", &tree])?;
                git.run(&[&["update-index", "--force-remove", "--"], &locks[..]].concat())?;
                tree = git.run(&["write-tree", "--missing-ok"])?;
            }
            merged = Some(git.commit(&tree, &[&ours, &snapshot])?);
        }
        merged.map(Merged::Commit).context("there is nothing to merge")
    }

    /// Makes the tree hold all of `commit`, whatever any worker's sparse checkout leaves out. It takes
    /// submodules from the worktrees in `sources`, and lock files that it lacks from the host.
    pub fn check_out(
        &mut self,
        commit: &str,
        sources: &[&Path],
        lock_files: &[String],
    ) -> Result<()> {
        let (git, tree) = (self.git(&self.host, "tree.index"), self.tree());
        let whole = ["-c", "core.sparseCheckout=false", "-c", "index.sparse=false"];
        let work_tree = tree.to_string_lossy();
        git.run(
            &[&whole[..], &["--work-tree", &work_tree, "read-tree", "--reset", "-u", commit]]
                .concat(),
        )?;

        let listed = git.list(&[&whole[..], &["ls-files", "--stage", "-z"]].concat())?;
        let entries: Vec<_> = listed.iter().filter_map(|entry| entry.split_once('\t')).collect();
        // Cargo brings a lock file up to date, so the host's will do.
        for lock in lock_files.iter().filter(|lock| entries.iter().all(|(_, path)| path != lock)) {
            remove(&tree.join(lock))?;
            copy(&self.host.join(lock), &tree.join(lock))?;
        }
        for (entry, path) in entries.iter().filter(|(entry, _)| entry.starts_with(SUBMODULE_MODE)) {
            self.uncommitted.insert((*path).to_owned());
            self.copy_submodule(path, entry.split(' ').nth(1).unwrap_or_default(), sources)?;
        }
        let paths = entries.iter().map(|(_, path)| *path);
        surroundings::mirror(&tree, paths, &self.host, &self.repository)
    }

    /// A commit of the worktree as it is on disk, or else the paths that it has left unmerged.
    fn snapshot(&mut self, part: &Part<'_>) -> Result<Merged> {
        if let Some(commit) = part.commit {
            return Ok(Merged::Commit(commit.to_owned()));
        }
        let git = self.git(part.root, "part.index");
        let git_dir = PathBuf::from(git.run(&["rev-parse", "--absolute-git-dir"])?);
        remove(&git.index)?;
        if let Ok(metadata) = git_dir.join("index").metadata() {
            // Git tells from the index's own time which of its entries it can trust.
            fs::copy(git_dir.join("index"), &git.index)?;
            File::options().write(true).open(&git.index)?.set_modified(metadata.modified()?)?;
        }
        let unmerged = git.list(&["ls-files", "--unmerged", "-z"])?;
        let unmerged: BTreeSet<_> =
            unmerged.iter().filter_map(|it| Some(it.split_once('\t')?.1)).collect();
        if !unmerged.is_empty() {
            return Ok(conflict(part, unmerged));
        }
        if ["rebase-merge", "rebase-apply"].iter().any(|it| git_dir.join(it).exists()) {
            bail!("`{}` is in the middle of a rebase; try again once it is done", part.worker);
        }

        git.run(&["add", "--update"])?;
        let output = ["--exclude=**/target/debug", "--exclude=**/target/release"];
        let untracked = git
            .list(&[&["ls-files", "--others", "--exclude-standard", "-z"], &output[..]].concat())?;
        // A name that ends in `/` is a nested worktree.
        let files: Vec<_> =
            untracked.iter().map(String::as_str).filter(|it| !it.ends_with('/')).collect();
        for files in files.chunks(200) {
            git.run(&[&["update-index", "--add", "--remove", "--"], files].concat())?;
        }
        let head = git.run(&["rev-parse", "--verify", "HEAD"]).ok();
        // A partial clone lacks the blobs outside its sparse checkout.
        let tree = git.run(&["write-tree", "--missing-ok"])?;
        let commit = git.commit(&tree, head.as_deref().as_slice())?;
        let changed = git.list(&[
            "diff-tree",
            "-r",
            "--root",
            "--no-commit-id",
            "--name-only",
            "-z",
            &commit,
        ])?;
        self.uncommitted.extend(changed);
        Ok(Merged::Commit(commit))
    }

    /// From a worktree that has edited it, else one that has it at `commit`, else any that has it.
    fn copy_submodule(&self, path: &str, commit: &str, sources: &[&Path]) -> Result<()> {
        let list = |root: &Path, arguments: &[&str]| git::list_in(root, arguments, &self.deadline);
        let rank = |root: &PathBuf| {
            let is_edited =
                list(root, &["status", "--porcelain", "-z"]).is_ok_and(|it| !it.is_empty());
            let head = list(root, &["rev-parse", "HEAD"]).unwrap_or_default().concat();
            (!is_edited, head.trim_end() != commit)
        };
        let roots =
            sources.iter().map(|root| root.join(path)).filter(|it| it.join(".git").exists());
        let Some(source) = roots.min_by_key(rank) else { return Ok(()) };
        let destination = self.tree().join(path);
        remove(&destination)?;
        let tracked = list(&source, &["ls-files", "--recurse-submodules", "-z"])?;
        let untracked = list(&source, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        for file in tracked.iter().chain(&untracked) {
            copy(&source.join(file), &destination.join(file))?;
        }
        Ok(())
    }
}

fn conflict<'a>(part: &Part<'_>, paths: impl IntoIterator<Item = &'a str>) -> Merged {
    let paths = paths.into_iter().map(str::to_owned).collect();
    Merged::Conflict(Conflict { worker: part.worker.to_owned(), paths })
}

/// A file or a symbolic link, if it is there.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let Some(metadata) = from.symlink_metadata().ok().filter(|it| !it.is_dir()) else {
        return Ok(());
    };
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if metadata.is_symlink() {
        return Ok(std::os::unix::fs::symlink(from.read_link()?, to)?);
    }
    // Not `fs::copy`, which keeps the modification time on macOS, and Cargo would trust that.
    fs::write(to, fs::read(from)?)?;
    Ok(fs::set_permissions(to, metadata.permissions())?)
}
