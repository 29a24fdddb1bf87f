//! Watches sets of folders. On Linux each has a watch of its own, so build output costs nothing. On
//! macOS those run out at about 850, so only the outermost are watched, with all below them.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    fs::File,
    mem,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use keelson_model::lock;
use notify::{
    ErrorKind, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode,
    Watcher as _, event::ModifyKind,
};

use crate::{is_listed, temporary};

const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DiskEvent {
    Changed(PathBuf),
    /// Events were dropped, so anything may have changed.
    Lost,
}

pub struct Watcher {
    inner: RecommendedWatcher,
    groups: BTreeMap<String, BTreeSet<PathBuf>>,
    /// A watch ends with its folder, so events take folders out of this set.
    active: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// The folders that are watched with all below them, if that is how it watches.
    roots: Option<BTreeSet<PathBuf>>,
    cookie: Cookie,
}

/// Events arrive in order, so a write to a file of our own marks a point in their stream. The file
/// has no name left, so not even a killed process leaves it behind.
struct Cookie {
    file: File,
    arrived: mpsc::Receiver<()>,
    /// A write has yet to arrive, and must not be taken for the next.
    is_overdue: bool,
}

impl Watcher {
    /// `on_event` runs on another thread, and never for a mere read.
    pub fn new(on_event: impl Fn(DiskEvent) + Send + 'static) -> Result<Watcher> {
        Watcher::with_roots(cfg!(target_os = "macos"), on_event)
    }

    fn with_roots(
        watches_roots: bool,
        on_event: impl Fn(DiskEvent) + Send + 'static,
    ) -> Result<Watcher> {
        // Only a process that is meant to last watches, and it can spare the time.
        temporary::remove_abandoned();
        let file = temporary::file_for_watcher().with_context(|| {
            format!(
                "cannot make a file in {}, so set TMPDIR to a folder that exists",
                env::temp_dir().display()
            )
        })?;
        let (arrivals, arrived) = mpsc::channel();
        let active = Arc::<Mutex<BTreeSet<PathBuf>>>::default();
        let (cookie, watches) = (file.path().to_owned(), active.clone());
        let handle = move |event: notify::Result<Event>| {
            let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
                lock(&watches).clear();
                on_event(DiskEvent::Lost);
                _ = arrivals.send(());
                return;
            };
            let ends_watches =
                matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
            for path in event.paths {
                if path == cookie {
                    if matches!(event.kind, EventKind::Modify(ModifyKind::Data(_))) {
                        _ = arrivals.send(());
                    }
                    continue;
                }
                // A write through `mmap` shows only as its file's closing.
                let is_idle_close = event.kind.is_access() && !is_listed(&path.to_string_lossy());
                let is_wanted = || path.ancestors().take(2).any(|it| lock(&watches).contains(it));
                if is_idle_close || watches_roots && !is_wanted() {
                    continue;
                }
                if ends_watches {
                    forget_below(&mut lock(&watches), &path);
                }
                on_event(DiskEvent::Changed(path));
            }
        };
        let config = notify::Config::default()
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut inner = RecommendedWatcher::new(handle, config).context("cannot watch files")?;
        inner.watch(file.path(), RecursiveMode::NonRecursive).context("cannot watch files")?;
        let cookie = Cookie { file: file.into_file(), arrived, is_overdue: false };
        Ok(Watcher {
            inner,
            groups: BTreeMap::new(),
            active,
            roots: watches_roots.then(BTreeSet::new),
            cookie,
        })
    }

    /// Replaces the folders of `group`. If any is newly watched the answer is `true`, and the
    /// caller should look again for what changed there before the watch began.
    pub fn watch(&mut self, group: &str, folders: &[PathBuf]) -> Result<bool> {
        let before = self.groups.remove(group).unwrap_or_default();
        if !folders.is_empty() {
            self.groups.insert(group.to_owned(), folders.iter().cloned().collect());
        }
        let kept = self.groups.get(group);
        let dropped = before.iter().filter(|it| !kept.is_some_and(|kept| kept.contains(*it)));
        for folder in Vec::from_iter(dropped) {
            if !self.groups.values().any(|wanted| wanted.contains(folder)) && self.forget(folder) {
                _ = self.inner.unwatch(folder);
                self.watch_again_below(folder);
            }
        }
        let is_new = |folder: &&PathBuf| lock(&self.active).insert(folder.to_path_buf());
        let new = BTreeSet::from_iter(folders.iter().filter(is_new).cloned());
        self.start(new)
    }

    pub fn is_watching(&self, folder: &Path) -> bool {
        lock(&self.active).contains(folder)
    }

    /// Returns whether any is watched now. They go as one batch, since each call to the library waits
    /// for its thread. A watch replaces that of an earlier folder at the same path.
    fn start(&mut self, folders: BTreeSet<PathBuf>) -> Result<bool> {
        let mut watched = folders.len();
        let mut pending = Vec::from_iter(folders.into_iter().filter_map(|it| self.plan(it)));
        while !pending.is_empty()
            && let Err(error) = self.inner.update_paths(mem::take(&mut pending))
        {
            let Some(folder) = error.origin.map(PathOp::into_path) else {
                lock(&self.active).clear();
                return Err(error.source).context("cannot watch files");
            };
            self.forget(&folder);
            // No scan can read such a folder either, and its parent's watch tells when that changes.
            let is_out_of_watches = matches!(error.source.kind, ErrorKind::MaxFilesWatch);
            if !is_out_of_watches && folder.read_dir().is_err() {
                (pending, watched) = (error.remaining, watched - 1);
                continue;
            }
            error.remaining.iter().for_each(|it| _ = self.forget(it.as_path()));
            let folder = folder.display();
            ensure!(
                !is_out_of_watches,
                "no watch is left for {folder}, so raise `fs.inotify.max_user_watches`"
            );
            return Err(error.source).with_context(|| format!("cannot watch {folder}"));
        }
        Ok(watched > 0)
    }

    /// Nothing for a folder below a root.
    fn plan(&mut self, folder: PathBuf) -> Option<PathOp> {
        let Some(roots) = &mut self.roots else { return Some(PathOp::watch_non_recursive(folder)) };
        if folder.ancestors().skip(1).any(|it| roots.contains(it)) {
            return None;
        }
        roots.insert(folder.clone());
        Some(PathOp::watch_recursive(folder))
    }

    /// Returns whether it had a watch of its own.
    fn forget(&mut self, folder: &Path) -> bool {
        lock(&self.active).remove(folder);
        self.roots.as_mut().is_none_or(|roots| roots.remove(folder))
    }

    /// Other groups may have relied on a root that is no longer watched.
    fn watch_again_below(&mut self, root: &Path) {
        if self.roots.is_some() {
            let wanted = self.groups.values().flatten().filter(|it| it.starts_with(root));
            _ = self.start(wanted.cloned().collect());
        }
    }

    /// Returns once every earlier event has been delivered, or with `false` if that is not sure.
    pub fn flush(&mut self) -> bool {
        let Cookie { file, arrived, is_overdue } = &mut self.cookie;
        *is_overdue &= arrived.try_iter().count() == 0;
        // Only inotify promises one order across folders.
        if !cfg!(target_os = "linux") || *is_overdue || file.write_all_at(b".", 0).is_err() {
            return false;
        }
        *is_overdue = arrived.recv_timeout(FLUSH_TIMEOUT).is_err();
        !*is_overdue
    }
}

fn forget_below(active: &mut BTreeSet<PathBuf>, path: &Path) {
    let below = active.range(path.to_owned()..).take_while(|folder| folder.starts_with(path));
    for folder in below.cloned().collect::<Vec<_>>() {
        active.remove(&folder);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_that_is_gone_keeps_no_other_from_being_watched() {
        let temporary = tempfile::tempdir().unwrap();
        let folders =
            ["a", "gone", "z"].map(|it| temporary.path().canonicalize().unwrap().join(it));
        let [first, gone, last] = &folders;
        [first, last].into_iter().for_each(|it| fs::create_dir(it).unwrap());
        let (sender, events) = mpsc::channel();
        let mut watcher = Watcher::new(move |it| _ = sender.send(it)).unwrap();
        assert!(watcher.watch("main", &folders).unwrap());
        assert!(!watcher.watch("main", &folders).unwrap());
        assert!(watcher.is_watching(last) && !watcher.is_watching(gone));
        fs::create_dir(gone).unwrap();
        assert!(watcher.watch("main", &folders).unwrap());

        for file in folders.map(|it| it.join("lib.rs")) {
            fs::write(&file, "").unwrap();
            assert!(events.iter().any(|it| it == DiskEvent::Changed(file.clone())));
        }
    }

    #[test]
    fn one_root_covers_its_folders_and_tells_of_no_others() {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let [source, output] = ["src", "target"].map(|it| root.join(it));
        [&source, &output].into_iter().for_each(|it| fs::create_dir(it).unwrap());
        let (sender, events) = mpsc::channel();
        let mut watcher = Watcher::with_roots(true, move |it| _ = sender.send(it)).unwrap();
        assert!(watcher.watch("main", &[source.clone(), root.clone()]).unwrap());
        assert_eq!(watcher.roots, Some(BTreeSet::from([root])));

        fs::write(output.join("out.rs"), "").unwrap();
        fs::write(source.join("lib.rs"), "").unwrap();
        let is_file = |it: &DiskEvent| matches!(it, DiskEvent::Changed(path) if path.is_file());
        assert_eq!(events.iter().find(is_file), Some(DiskEvent::Changed(source.join("lib.rs"))));
    }
}
