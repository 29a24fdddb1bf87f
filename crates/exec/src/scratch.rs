//! A worktree of Keelson's own, in which workers' changes are merged and built.
//!
//! It lies outside every checkout, since Cargo reads the manifests and configuration of each folder
//! above it. Git runs with an index and an object store of the scratch folder's own, and moves no
//! ref, so it writes nothing that a worker can see.

mod git;
mod merge;
mod repository;
mod surroundings;

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use keelson_model::stable_id;
use keelson_workspace::Repository;

use self::git::Git;
pub use self::merge::{Conflict, Merged, Part};
use crate::{Deadline, Lock, Process, private};

/// The tree stands this many folders deep, so that a path which leaves it stays in the scratch folder.
const DEPTH: usize = 6;

/// Committed files and build output stay between uses, so that Cargo checks only what changed.
/// Uncommitted work is removed when this is dropped.
pub struct Scratch {
    repository: Repository,
    /// The worktree that git runs in, and whose surroundings the tree gets.
    host: PathBuf,
    folder: PathBuf,
    target: PathBuf,
    deadline: Deadline,
    /// The paths in the tree that no commit of the repository holds as they are there.
    uncommitted: BTreeSet<String>,
    _lock: Lock,
}

impl Scratch {
    /// Waits until nothing else uses `state`, which is Keelson's folder for the lock and the builds.
    pub fn lock(
        state: &Path,
        host: &Path,
        deadline: &Deadline,
        announce: impl FnOnce(&str),
    ) -> Result<Scratch> {
        let repository = Repository::discover(host)?;
        ensure!(repository.is_git(), "merging needs git, and this folder has none");
        let lock = state.join("lock");
        let made = repository
            .create_state_folder(state)
            .and_then(|()| if lock.exists() { Ok(()) } else { File::create(&lock).map(drop) });
        made.with_context(|| format!("allow writes to {}", state.display()))?;
        let lock = Lock::acquire(&lock, "another build of a merge", deadline, announce)?;

        let folder = own_folder(&repository, state)?;
        // Cargo goes by modification times, so no other tree may share this one's builds.
        let target = state.join(format!("target-{}", stable_id([&*folder.to_string_lossy()])));
        ensure!(private::make(&target), "allow writes to {}", target.display());
        let (host, deadline, uncommitted) = (host.to_owned(), deadline.clone(), BTreeSet::new());
        let scratch =
            Scratch { repository, host, folder, target, deadline, uncommitted, _lock: lock };
        scratch.reset()?;
        Ok(scratch)
    }

    pub fn tree(&self) -> PathBuf {
        self.folder.join("up/".repeat(DEPTH)).join("tree")
    }

    /// Cargo in a folder of the tree, building nowhere but in the scratch's own target folder.
    pub fn cargo(&self, folder: &str) -> Process {
        let cargo = Process::cargo(&self.tree().join(folder));
        cargo.env("CARGO_TARGET_DIR", &self.target).env("CARGO_BUILD_BUILD_DIR", &self.target)
    }

    /// A shell command at the tree's root, with only these variables, and the scratch's target folder.
    pub fn shell(&self, script: &str, variables: Vec<(OsString, OsString)>) -> Process {
        let shell = Process::new("/bin/sh", &self.tree()).args(["-c", script]).only_env(variables);
        shell.env("CARGO_TARGET_DIR", &self.target).env("CARGO_BUILD_BUILD_DIR", &self.target)
    }

    /// The compiler that a folder of the tree has, by its `rust-toolchain.toml`.
    pub fn rustc(&self, folder: &str) -> Process {
        Process::new("rustc", &self.tree().join(folder))
    }

    /// Drops the last use's objects, and any lock that a killed git left.
    fn reset(&self) -> Result<()> {
        for leftover in ["objects", "part.index", "part.index.lock", "tree.index.lock"] {
            remove(&self.folder.join(leftover))?;
        }
        // Its empty `.git` tells the macros that the repository ends here.
        fs::create_dir_all(self.tree().join(".git"))?;
        fs::create_dir_all(self.folder.join("objects/info"))?;
        let shared = self.repository.identity().join("objects");
        let alternates = self.folder.join("objects/info/alternates");
        Ok(fs::write(alternates, shared.as_os_str().as_encoded_bytes())?)
    }

    fn git<'a>(&'a self, root: &'a Path, index: &str) -> Git<'a> {
        let (index, objects) = (self.folder.join(index), self.folder.join("objects"));
        Git { root, index, objects, deadline: &self.deadline }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let files = self.uncommitted.iter().map(|path| self.tree().join(path));
        for path in files.chain([self.folder.join("objects")]) {
            if let Err(error) = remove(&path) {
                tracing::warn!(%error, path = %path.display(), "cannot remove a scratch file");
            }
        }
    }
}

/// In the user's cache folder, unless a sandbox forbids that.
fn own_folder(repository: &Repository, state: &Path) -> Result<PathBuf> {
    let home = env::home_dir().map(|home| home.join(".cache"));
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = cache.or(home).map(|it| it.join("keelson/scratch"));
    let temporary = env::temp_dir().join(format!("keelson-scratch-{}", private::user()));
    let checkouts = repository.checkouts()?;
    let is_outside = |folder: &PathBuf| checkouts.iter().all(|it| !folder.starts_with(&it.root));
    let all = cache.into_iter().chain([temporary]).filter(is_outside).find(|it| private::make(it));
    let all = all.context("allow writes to the temporary folder, for a scratch worktree")?;

    // Each has a link to its state folder, and goes once that has.
    for other in fs::read_dir(&all)? {
        let link = other?.path().join("state");
        if link.is_symlink() && !link.try_exists().unwrap_or(true) {
            remove(link.parent().unwrap_or(&link))?;
        }
    }
    let state = state.canonicalize()?;
    let folder = all.canonicalize()?.join(stable_id([&*state.to_string_lossy()]));
    fs::create_dir_all(&folder)?;
    if !folder.join("state").is_symlink() {
        symlink(state, folder.join("state"))?;
    }
    Ok(folder)
}

/// A file, a link or a whole folder, if it is there.
fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        Err(error) => Err(error),
    }
}
