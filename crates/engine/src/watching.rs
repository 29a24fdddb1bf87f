//! Decides what a change on disk makes stale. Whatever cannot be watched is scanned again instead,
//! so a lost event costs time but never gives a stale answer.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use keelson_workspace::{GitDoubts, Watcher, is_listed};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::world::World;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// No checkout's id holds a `/`.
const GIT_AND_LEDGER: &str = "/";

pub(crate) struct Watching {
    /// Nothing in a process that answers one request, and where the system refused a watcher.
    watcher: Option<Watcher>,
    is_wanted: bool,
    /// For each group of folders, whether all of it is watched.
    groups: FxHashMap<String, bool>,
    /// The groups whose folders may have changed since they were last watched.
    outdated: FxHashSet<String>,
    polled_at: Instant,
    git_doubted_at: Instant,
}

impl Watching {
    pub(crate) fn new(watcher: Option<Watcher>, is_wanted: bool) -> Watching {
        let (groups, outdated) = Default::default();
        let now = Instant::now();
        Watching { watcher, is_wanted, groups, outdated, polled_at: now, git_doubted_at: now }
    }

    pub(crate) fn notice(&mut self, world: &mut World, path: &Path, ledger: &Path) {
        let git = world.repository().identity().to_owned();
        let located = world.locate(path).filter(|&(at, _)| {
            !path.starts_with(&git) || world.worktrees[at].root.starts_with(&git)
        });
        let Some((at, inside)) = located else {
            self.outdated.insert(GIT_AND_LEDGER.to_owned());
            for at in 0..world.worktrees.len() {
                if world.worktrees[at].checkout.listing_depends_on(path, &git) {
                    self.doubt(world, at);
                }
            }
            // The ledger says nothing of git, unless it was put among git's own files.
            if path.parent() != Some(ledger) || ledger == git {
                world.git_doubts.add_path(&world.trees.repository, path);
            }
            return;
        };
        if matches!(inside.as_str(), "" | ".git") {
            self.doubt_git(world);
        }
        if is_listed(&inside) || inside.file_name() == ".gitignore" || !path.is_file() {
            self.doubt(world, at);
        }
    }

    pub(crate) fn doubt(&mut self, world: &mut World, worktree: usize) {
        world.worktrees[worktree].is_stale = true;
        self.outdated.insert(world.worktrees[worktree].checkout.id.clone());
    }

    pub(crate) fn doubt_git(&mut self, world: &mut World) {
        world.git_doubts = GitDoubts::total();
        self.outdated.insert(GIT_AND_LEDGER.to_owned());
        self.git_doubted_at = Instant::now();
    }

    /// No event tells of what another machine writes to a shared disk. So a caller's own worktree is
    /// always read again, and the other heads once in each interval.
    pub(crate) fn doubt_caller(&mut self, world: &mut World, directory: &Path) {
        let own = world.locate(directory).map(|(at, _)| at);
        if let Some(at) = own {
            self.doubt(world, at);
            world.git_doubts.add_checkout(&world.worktrees[at].checkout);
        }
        if own.is_none() {
            world.repository().learn_of(directory);
        }
        if own.is_none() || self.git_doubted_at.elapsed() >= POLL_INTERVAL {
            self.doubt_git(world);
        }
    }

    pub(crate) fn doubt_all(&mut self, world: &mut World) {
        self.doubt_git(world);
        (0..world.worktrees.len()).for_each(|at| self.doubt(world, at));
    }

    /// Waits until every earlier event has been delivered. Returns false if that is not certain.
    pub(crate) fn flush(&mut self) -> bool {
        self.watcher.as_mut().is_some_and(Watcher::flush)
    }

    /// Doubts what is not watched: now, or else once in each interval.
    pub(crate) fn poll(&mut self, world: &mut World, now: bool) {
        if self.poll_interval().is_none() || !now && self.polled_at.elapsed() < POLL_INTERVAL {
            return;
        }
        self.polled_at = Instant::now();
        self.doubt_git(world);
        for at in 0..world.worktrees.len() {
            if self.groups.get(&world.worktrees[at].checkout.id) != Some(&true) {
                self.doubt(world, at);
            }
        }
    }

    pub(crate) fn poll_interval(&self) -> Option<Duration> {
        let is_blind =
            self.watcher.is_none() || self.groups.values().any(|&is_watched| !is_watched);
        (self.is_wanted && is_blind).then_some(POLL_INTERVAL)
    }

    /// Watches the folders that have appeared. Returns whether there were any, which are then stale.
    pub(crate) fn extend(&mut self, world: &mut World, ledger: &Path) -> bool {
        let Some(watcher) = &mut self.watcher else { return false };
        let is_gone = |group: &String, _: &mut bool| {
            group != GIT_AND_LEDGER && world.worktrees.iter().all(|it| it.checkout.id != *group)
        };
        if self.outdated.contains(GIT_AND_LEDGER) {
            self.groups.extract_if(is_gone).for_each(|(group, _)| drop(watcher.watch(&group, &[])));
        }
        let mut watch = |group: &str, folders: &dyn Fn() -> Vec<PathBuf>| {
            if !self.outdated.remove(group) && self.groups.contains_key(group) {
                return false;
            }
            let outcome = watcher.watch(group, &folders());
            self.groups.insert(group.to_owned(), outcome.is_ok());
            let has_grown = outcome.unwrap_or(false);
            self.outdated.extend(has_grown.then(|| group.to_owned()));
            has_grown
        };
        let has_git_grown = watch(GIT_AND_LEDGER, &|| {
            let ledger = std::fs::create_dir_all(ledger).ok().map(|()| ledger.to_owned());
            world.repository().watched_folders().into_iter().chain(ledger).collect()
        });
        if has_git_grown {
            world.git_doubts = GitDoubts::total();
        }
        for worktree in &mut world.worktrees {
            worktree.is_stale |= watch(&worktree.checkout.id, &|| worktree.scanner.folders());
        }
        !world.git_doubts.is_empty() || world.worktrees.iter().any(|it| it.is_stale)
    }
}
