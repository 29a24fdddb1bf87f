//! Lists a checkout's files as they are on disk, reading only those that changed.

mod disk;
mod index;
mod staged;
mod stat;
mod unlisted;
mod walk;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, Metadata},
    path::PathBuf,
    sync::Arc,
    time::SystemTime,
};

use anyhow::{Result, ensure};
use keelson_model::{Blob, ContentId, FileMode, GitState, RelPath, Timestamp};
use rustc_hash::FxHashMap;

use self::{
    disk::Disk,
    index::{Index, Tracked},
    stat::Stat,
    unlisted::{Found, Unlisted},
};
pub use self::{disk::read_version, walk::is_ignored};
use crate::{
    Checkout, CommitId, Listing, ReadError, Repository, files::read_regular, is_listed,
    listing::may_link_to_rust, repository::has_git_entry,
};

pub struct Scanner {
    repository: Repository,
    root: PathBuf,
    max_bytes: u64,
    index: Index,
    seen: FxHashMap<RelPath, Seen>,
    /// The symbolic links that may lead to Rust code, each with its target.
    links: Vec<(RelPath, Box<str>)>,
    unlisted: Unlisted,
    /// The files of each submodule's commit, by its folder and that commit.
    submodules: BTreeMap<(RelPath, ContentId), Listing>,
    folders: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy)]
struct Seen {
    stat: Stat,
    id: ContentId,
    /// It was old enough when it was read that any later write changes its stat.
    is_settled: bool,
}

impl Scanner {
    /// A file of more than `max_bytes` is never read: its id is made from its stat.
    pub fn new(repository: &Repository, checkout: &Checkout, max_bytes: u64) -> Scanner {
        Scanner {
            repository: repository.clone(),
            root: checkout.root.clone(),
            max_bytes,
            index: Index::new(checkout.git_dir.as_ref().map(|it| it.join("index"))),
            seen: FxHashMap::default(),
            links: Vec::new(),
            unlisted: Unlisted::default(),
            submodules: BTreeMap::new(),
            folders: BTreeSet::new(),
        }
    }

    /// What git would commit with `--all` and the untracked files, sparse ones included.
    pub fn scan(&mut self, head: Option<CommitId>) -> Result<Listing> {
        ensure!(self.root.is_dir(), "{} is gone", self.root.display());
        let is_index_stale = !self.index.is_current(head);
        let index_file = is_index_stale.then(|| self.index.read(&self.repository)).flatten();
        if is_index_stale {
            self.index.load(index_file.as_ref(), head, &self.repository);
        }
        self.read_submodules();
        let present = self.present_submodules();
        let visits_all = self.repository.is_git() && (is_index_stale || !self.unlisted.can_skip);
        let (repository, root) = (&self.repository, &*self.root);
        let disk = Disk {
            repository,
            root,
            head,
            max_bytes: self.max_bytes,
            scan_started: SystemTime::now(),
        };
        let (mut seen, mut unlisted) = (FxHashMap::default(), Vec::new());
        let mut links: BTreeMap<_, _> = self.index.sparse_links.iter().cloned().collect();
        let mut folders = walk::walk(repository, root, visits_all, &present, |path, metadata| {
            if metadata.is_symlink() && may_link_to_rust(path) {
                links.extend(self.link_target(path).map(|target| (path.into(), target)));
            }
            if metadata.is_symlink() || !is_listed(path) {
                let is_own = present.iter().all(|folder| !path.starts_with(folder.as_str()));
                unlisted.extend(Found::of(metadata).filter(|_| is_own).map(|it| (path.into(), it)));
            } else if let Some(file) = self.identify(path, metadata, &disk) {
                seen.insert(self.repository.intern(path), file);
            }
        });
        if visits_all && (!self.unlisted.is_current(&unlisted, &disk) || is_index_stale) {
            let index_file = index_file.or_else(|| self.index.read(&self.repository));
            self.unlisted.compare(&unlisted, index_file.as_ref(), &disk);
        }

        for (path, _) in self.index.files() {
            if !seen.contains_key(path)
                && let Some(metadata) = self.metadata_without_links(path)
            {
                seen.extend(self.identify(path, &metadata, &disk).map(|it| (path.clone(), it)));
                folders.insert(self.root.join(path.folder().trim_end_matches('/')));
            }
        }
        (self.seen, self.links, self.folders) = (seen, links.into_iter().collect(), folders);
        Ok(self.listing(head, present))
    }

    /// As [`Scanner::scan`], where only `saved` have been written since. It looks at no other file
    /// unless one of them is new or gone.
    pub fn scan_saved(&mut self, head: Option<CommitId>, saved: &[RelPath]) -> Result<Listing> {
        let Scanner { repository, root, max_bytes, .. } = &*self;
        let disk =
            Disk { repository, root, head, max_bytes: *max_bytes, scan_started: SystemTime::now() };
        let look_again = |path: &RelPath| {
            let (path, _) = self.seen.get_key_value(path)?;
            Some((path.clone(), self.identify(path, &self.metadata_without_links(path)?, &disk)?))
        };
        match self
            .index
            .is_current(head)
            .then(|| saved.iter().map(look_again).collect::<Option<Vec<_>>>())
            .flatten()
        {
            Some(found) => self.seen.extend(found),
            None => return self.scan(head),
        }
        Ok(self.listing(head, self.present_submodules()))
    }

    fn listing(&self, head: Option<CommitId>, submodules: Vec<RelPath>) -> Listing {
        let is_left_out =
            |(path, it): &(&RelPath, &Tracked)| it.is_sparse && !self.seen.contains_key(*path);
        let sparse = self.index.files().filter(is_left_out).map(|(path, it)| (path.clone(), it.id));
        let mut files =
            Vec::from_iter(sparse.chain(self.seen.iter().map(|(path, it)| (path.clone(), it.id))));
        files.sort_unstable();
        let mut listing =
            Listing { files, links: self.links.clone(), submodules, ..Listing::default() };
        for ((folder, _), inner) in &self.submodules {
            if !inner.files.is_empty() && !listing.submodules.contains(folder) {
                listing.add_submodule(folder.clone(), inner.clone());
            }
        }
        if self.repository.is_git() {
            let (commit, uncommitted) = (head.map(|it| it.0), self.uncommitted(&listing));
            listing.git = GitState { commit, uncommitted: Arc::new(uncommitted) };
        }
        listing
    }

    /// Those that have crates, and are checked out.
    fn present_submodules(&self) -> Vec<RelPath> {
        let with_crates = self.submodules.iter().filter(|(_, it)| !it.files.is_empty());
        let folders = with_crates.map(|((folder, _), _)| folder);
        folders.filter(|it| has_git_entry(&self.root.join(it.as_str()))).cloned().collect()
    }

    /// False for a file that git ignores and does not track, such as a log.
    pub fn would_commit(&self, path: &str) -> bool {
        self.unlisted.tracks_ignored(path) || !is_ignored(&self.repository, &self.root, path)
    }

    /// Has the next scan look at every file, and not only at those that [`is_listed`] accepts.
    pub fn invalidate_unlisted(&mut self) {
        self.unlisted.can_skip = false;
    }

    /// Those that the last scan walked.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.folders.iter().cloned().collect()
    }

    /// As of the last scan.
    pub fn modified(&self, path: &str) -> Option<Timestamp> {
        self.seen.get(path).map(|file| file.stat.modified())
    }

    /// As of the last scan, and zero for a file that it did not see.
    pub fn size(&self, path: &str) -> u64 {
        self.seen.get(path).map_or(0, |file| file.stat.size())
    }

    pub fn read(&self, path: &str, id: ContentId) -> Result<Vec<u8>, ReadError> {
        // This spares running a filter for each file that git stores in another form.
        let file = self.root.join(path);
        let is_as_seen = |seen: &Seen| {
            seen.id == id && file.symlink_metadata().is_ok_and(|it| Stat::of(&it) == seen.stat)
        };
        if let Some(seen) = self.seen.get(path).filter(|it| it.is_settled)
            && let Ok(bytes) = read_regular(&file, self.max_bytes)
            && is_as_seen(seen)
        {
            return Ok(bytes);
        }
        read_version(&self.repository, (&self.root, path), id, self.max_bytes)
    }

    fn read_submodules(&mut self) {
        self.submodules.retain(|known, _| self.index.submodules.contains(known));
        for key in &self.index.submodules {
            if !self.submodules.contains_key(key) {
                self.submodules.extend(
                    self.repository.list_submodule(&key.0, key.1).map(|it| (key.clone(), it)),
                );
            }
        }
    }

    fn identify(&self, path: &str, metadata: &Metadata, disk: &Disk<'_>) -> Option<Seen> {
        if metadata.is_dir() || metadata.is_symlink() {
            return None;
        }
        let stat = Stat::of(metadata);
        if let Some(&known) = self.seen.get(path).filter(|it| it.is_settled && it.stat == stat) {
            return Some(known);
        }
        let tracked = self.index.get(path);
        if let Some(tracked) = tracked.filter(|it| it.stat == Some(stat)) {
            return Some(Seen { stat, id: tracked.id, is_settled: true });
        }
        let id = disk.id_of(path, stat, tracked.map(|it| it.id))?;
        Some(Seen { stat, id, is_settled: stat.is_settled_at(disk.scan_started) })
    }

    fn uncommitted(&self, listing: &Listing) -> BTreeMap<RelPath, Option<Blob>> {
        let mut uncommitted: BTreeMap<_, _> = self.index.staged.iter().cloned().collect();
        let deleted =
            self.index.files().filter(|(path, it)| !it.is_sparse && !self.seen.contains_key(*path));
        uncommitted.extend(deleted.map(|(path, _)| (path.clone(), None)));
        uncommitted.extend(self.unlisted.changed.iter().cloned());
        for (path, id) in listing.files.iter().filter(|(path, _)| !listing.is_in_submodule(path)) {
            let tracked = self.index.get(path);
            if tracked.is_none_or(|it| it.id != *id) {
                let mode = tracked.map_or(FileMode::Regular, |it| it.mode);
                uncommitted.insert(path.clone(), Some(Blob { id: *id, mode }));
            }
        }
        uncommitted
    }

    fn link_target(&self, path: &str) -> Option<Box<str>> {
        Some(fs::read_link(self.root.join(path)).ok()?.to_str()?.into())
    }

    fn metadata_without_links(&self, path: &str) -> Option<Metadata> {
        let path = self.root.join(path);
        let metadata = path.symlink_metadata().ok()?;
        (path.canonicalize().ok()? == path).then_some(metadata)
    }
}
