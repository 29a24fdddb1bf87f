//! Decides what a change on disk makes stale. Whatever cannot be watched is scanned again instead,
//! so a lost event costs time but never gives a stale answer.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use keelson_ledger::Ledger;
use keelson_workspace::{Checkout, StaleGit, Watcher, is_listed};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{snapshot::CROWD, world::World};

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// No checkout's id holds a `/`.
const GIT_AND_LEDGER: &str = "/";

pub(super) struct Watching {
    /// Nothing in a process that answers one request, and where the system refused a watcher.
    watcher: Option<Watcher>,
    /// Why the system refused one, or the last folder that it refused.
    refusal: Option<String>,
    is_wanted: bool,
    ledger: Ledger,
    /// For each group of folders, whether all of it is watched.
    groups: FxHashMap<String, bool>,
    /// The groups whose folders may have changed since they were last watched.
    outdated: FxHashSet<String>,
    polled_at: Instant,
    git_read_at: Instant,
}

impl Watching {
    /// With no `watcher`, none is wanted.
    pub(super) fn new(watcher: Option<anyhow::Result<Watcher>>, ledger: Ledger) -> Watching {
        let is_wanted = watcher.is_some();
        let refusal = watcher.as_ref().and_then(|it| Some(format!("{:#}", it.as_ref().err()?)));
        let (watcher, (groups, outdated), now) =
            (watcher.and_then(Result::ok), Default::default(), Instant::now());
        Watching {
            watcher,
            refusal,
            is_wanted,
            ledger,
            groups,
            outdated,
            polled_at: now,
            git_read_at: now,
        }
    }

    pub(super) fn trouble(&self) -> Option<String> {
        let (interval, cause) = self.poll_interval().zip(self.refusal.as_ref())?;
        Some(format!(
            "some folders cannot be watched, and are scanned every {interval:?} instead: {cause}"
        ))
    }

    pub(super) fn notice(&mut self, world: &mut World, paths: &FxHashSet<PathBuf>) {
        if paths.is_empty() {
            return;
        }
        let ledger = self.ledger.location().directory();
        if paths.iter().any(|path| path.starts_with(&ledger) || ledger.starts_with(path)) {
            self.ledger.invalidate();
        }
        paths.iter().for_each(|path| self.notice_one(world, path, &ledger));
    }

    fn notice_one(&mut self, world: &mut World, path: &Path, ledger: &Path) {
        let repository = world.repository().clone();
        let git = repository.identity();
        let located = world
            .locate(path)
            .filter(|&(at, _)| !path.starts_with(git) || world.worktrees[at].root.starts_with(git));
        let Some((at, inside)) = located else {
            if path.is_dir() || ledger.starts_with(path) {
                self.outdated.insert(GIT_AND_LEDGER.to_owned());
            }
            for at in Checkout::whose_listings_depend_on(
                world.worktrees.iter().map(|it| &it.checkout),
                path,
                git,
            ) {
                self.invalidate(world, at);
            }
            // The ledger says nothing of git, unless it was put among git's own files.
            if path.parent() != Some(ledger) || ledger == git {
                world.stale_git.add_path(&repository, path);
            }
            return;
        };
        if matches!(inside.as_str(), "" | ".git") {
            world.stale_git.add_checkout(&world.worktrees[at].checkout);
        }
        let worktree = &mut world.worktrees[at];
        if is_listed(&inside) && path.symlink_metadata().is_ok_and(|it| it.is_file()) {
            worktree.saved_paths.insert(inside);
        } else if is_listed(&inside) && !path.is_symlink() {
            self.invalidate(world, at);
        } else if !path.is_file() || worktree.scanner.would_commit(&inside) {
            worktree.scanner.invalidate_unlisted();
            self.invalidate(world, at);
        }
    }

    fn invalidate(&mut self, world: &mut World, worktree: usize) {
        world.worktrees[worktree].is_stale = true;
        self.outdated.insert(world.worktrees[worktree].checkout.id.to_string());
    }

    pub(super) fn invalidate_git(&mut self, world: &mut World) {
        world.stale_git = StaleGit::all();
        self.outdated.insert(GIT_AND_LEDGER.to_owned());
        self.git_read_at = Instant::now();
    }

    /// No event tells of what another machine writes to a shared disk. So a caller's own worktree is
    /// always read again, and the other heads once in each interval. Returns whether its worktree is known.
    pub(super) fn invalidate_caller(
        &mut self,
        world: &mut World,
        directory: &Path,
        is_thorough: bool,
    ) -> bool {
        let own = world.locate(directory).map(|(at, _)| at);
        if let Some(at) = own {
            self.invalidate(world, at);
            world.worktrees[at].is_urgent = true;
            if is_thorough {
                world.stale_git.add_checkout(&world.worktrees[at].checkout);
                world.stale_git.doubt_folders();
            }
        }
        let root = own.map(|at| &*world.worktrees[at].root);
        let mut inner = directory.ancestors().take_while(|&it| Some(it) != root);
        let is_unknown = own.is_none() || inner.any(|it| it.join(".git").exists());
        if is_unknown {
            world.repository().learn_of(directory);
        }
        let interval = POLL_INTERVAL * world.worktrees.len().div_ceil(CROWD) as u32;
        if self.git_read_at.elapsed() >= interval {
            self.invalidate_git(world);
        }
        !is_unknown
    }

    pub(super) fn invalidate_all(&mut self, world: &mut World) {
        if self.is_wanted {
            self.ledger.invalidate();
        }
        self.invalidate_git(world);
        for at in 0..world.worktrees.len() {
            world.worktrees[at].scanner.invalidate_unlisted();
            self.invalidate(world, at);
        }
    }

    /// Waits until every earlier event has been delivered. Returns false if that is not certain.
    pub(super) fn flush(&mut self) -> bool {
        self.watcher.as_mut().is_some_and(Watcher::flush)
    }

    /// Invalidates what is not watched: now, or else once in each interval.
    pub(super) fn poll(&mut self, world: &mut World, now: bool) {
        if self.poll_interval().is_none() || !now && self.polled_at.elapsed() < POLL_INTERVAL {
            return;
        }
        self.polled_at = Instant::now();
        self.ledger.invalidate();
        self.invalidate_git(world);
        for at in 0..world.worktrees.len() {
            if self.groups.get(world.worktrees[at].checkout.id.as_str()) != Some(&true) {
                world.worktrees[at].scanner.invalidate_unlisted();
                self.invalidate(world, at);
            }
        }
    }

    pub(super) fn poll_interval(&self) -> Option<Duration> {
        let is_unwatched =
            self.watcher.is_none() || self.groups.values().any(|&is_watched| !is_watched);
        (self.is_wanted && is_unwatched).then_some(POLL_INTERVAL)
    }

    /// Watches the folders that have appeared. Returns whether there were any, which are then stale.
    pub(super) fn extend(&mut self, world: &mut World) -> bool {
        let Some(watcher) = &mut self.watcher else { return false };
        if self.outdated.contains(GIT_AND_LEDGER) || self.groups.len() != world.worktrees.len() + 1
        {
            let ids = world.worktrees.iter().map(|it| it.checkout.id.as_str());
            let wanted = FxHashSet::from_iter(ids.chain([GIT_AND_LEDGER]));
            let gone = self.groups.extract_if(|group, _| !wanted.contains(&**group));
            gone.for_each(|(group, _)| drop(watcher.watch(&group, &[])));
        }
        let mut watch = |group: &str, root: Option<&Path>, folders: &dyn Fn() -> Vec<PathBuf>| {
            if !self.outdated.remove(group) && self.groups.contains_key(group) {
                return false;
            }
            let outcome = watcher.watch(group, &folders());
            // No watch would tell of the return of a worktree that has just been moved away.
            let has_root = root.is_none_or(|it| watcher.is_watching(it));
            self.groups.insert(group.to_owned(), outcome.is_ok() && has_root);
            let has_grown = outcome.unwrap_or_else(|error| {
                self.refusal = Some(format!("{error:#}"));
                false
            });
            self.outdated.extend(has_grown.then(|| group.to_owned()));
            has_grown
        };
        let has_git_grown = watch(GIT_AND_LEDGER, None, &|| {
            let ledger = Some(self.ledger.location().directory());
            let ledger = ledger.filter(|it| world.repository().create_state_folder(it).is_ok());
            world.repository().watched_folders().into_iter().chain(ledger).collect()
        });
        if has_git_grown {
            self.ledger.invalidate();
            world.stale_git = StaleGit::all();
        }
        for worktree in world.worktrees.iter_mut().filter(|it| !it.is_stale) {
            let (group, root) = (worktree.checkout.id.as_str(), &*worktree.root);
            worktree.is_stale = watch(group, Some(root), &|| worktree.scanner.folders());
        }
        !world.stale_git.is_empty() || world.worktrees.iter().any(|it| it.is_stale)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use keelson_ledger::Location;
    use keelson_workspace::Repository;

    use super::*;
    use crate::world::Extent;

    #[test]
    fn a_worktree_that_was_away_when_its_watch_was_due_is_scanned_until_it_has_one() {
        let folder = tempfile::tempdir().unwrap();
        let [root, away, state] = ["root", "away", "state"].map(|it| folder.path().join(it));
        fs::create_dir(&root).unwrap();
        let mut world = World::new(Repository::discover(&root).unwrap(), None, None, None).unwrap();
        let ledger = Ledger::open(Location::new(&state, None)).unwrap();
        let mut watching = Watching::new(Some(Watcher::new(|_| {})), ledger);
        world.refresh(Extent::All).unwrap();

        fs::rename(&root, &away).unwrap();
        watching.extend(&mut world);
        fs::rename(&away, &root).unwrap();
        fs::write(root.join("lib.rs"), "").unwrap();
        watching.poll(&mut world, true);
        world.refresh(Extent::All).unwrap();
        assert!(world.worktrees[0].tree.get().files().get("lib.rs").is_some());

        watching.extend(&mut world);
        assert_eq!(watching.poll_interval(), None);
    }
}
