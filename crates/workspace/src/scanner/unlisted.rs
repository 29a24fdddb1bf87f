//! Finds the changes to files that no analyzer reads, such as lock files and images. They can still
//! conflict in a merge.
//!
//! There may be a hundred thousand of them, so only the changed ones are remembered.

use std::{
    fs::{self, Metadata},
    hash::BuildHasher,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
};

use keelson_model::{Blob, ContentId, FileMode, RelPath};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    disk::Disk,
    index::{IndexFile, Tracked, is_sparse},
    stat::Stat,
};
use crate::is_listed;

/// Up to this many are looked at in every scan. More are looked at only after a sign of change.
const ALWAYS_EXAMINED: usize = 2_000;

#[derive(Default)]
pub(super) struct Unlisted {
    /// Where they differ from git's index.
    pub(super) changed: Vec<(RelPath, Option<Blob>)>,
    /// There are many, and nothing has said that one of them changed.
    pub(super) can_skip: bool,
    /// Of the stats that `changed` was worked out from, once those are sure to tell of a change.
    stats_hash: Option<u64>,
    /// Git tracks them, though it would ignore them if they were new.
    ignored: Vec<RelPath>,
    /// The files that had to be read.
    hashed: FxHashMap<RelPath, (Stat, ContentId)>,
}

/// A file or a symbolic link that a walk came by.
#[derive(Clone, Copy, Hash)]
pub(super) struct Found {
    stat: Stat,
    mode: FileMode,
}

impl Found {
    pub(super) fn of(metadata: &Metadata) -> Option<Found> {
        let mode = match metadata.file_type() {
            kind if kind.is_symlink() => FileMode::Symlink,
            kind if !kind.is_file() => return None,
            _ if metadata.permissions().mode() & 0o100 != 0 => FileMode::Executable,
            _ => FileMode::Regular,
        };
        Some(Found { stat: Stat::of(metadata), mode })
    }
}

impl Unlisted {
    pub(super) fn tracks_ignored(&self, path: &str) -> bool {
        self.ignored.iter().any(|it| it.as_str() == path)
    }

    /// Whether `found` is what it was at the last comparison.
    pub(super) fn is_current(&mut self, found: &[(RelPath, Found)], disk: &Disk<'_>) -> bool {
        self.can_skip = found.len() > ALWAYS_EXAMINED;
        self.stats_hash.is_some() && self.stats_hash == self.hash_stats(found, disk)
    }

    pub(super) fn compare(
        &mut self,
        found: &[(RelPath, Found)],
        index: Option<&IndexFile>,
        disk: &Disk<'_>,
    ) {
        let hashed = std::mem::take(&mut self.hashed);
        let mut untracked: FxHashMap<_, _> =
            found.iter().map(|(path, it)| (&**path, *it)).collect();
        self.changed.clear();
        self.ignored.clear();
        for (path, entry) in index.into_iter().flat_map(|it| it.entries(|_, it| !is_sparse(it))) {
            let Some(tracked) = index.and_then(|it| it.tracked(entry)) else { continue };
            let mut file = untracked.remove(path);
            let is_another_kind =
                tracked.mode == FileMode::Submodule || tracked.mode.is_file() && is_listed(path);
            if file.is_none() && is_another_kind {
                continue;
            }
            if file.is_none() {
                file = disk.find(path);
                self.ignored.push(path.into());
            }
            let blob = file.and_then(|file| self.blob(path, file, Some(tracked), &hashed, disk));
            if blob != Some(Blob { id: tracked.id, mode: tracked.mode }) {
                self.changed.push((path.into(), blob));
            }
        }
        for (path, file) in untracked {
            // A file that a sparse checkout leaves out may be there all the same.
            let tracked = index.and_then(|it| it.find(path));
            let blob = self.blob(path, file, tracked, &hashed, disk);
            if tracked.is_none_or(|Tracked { id, mode, .. }| blob != Some(Blob { id, mode })) {
                self.changed.push((path.into(), blob));
            }
        }
        self.stats_hash = self.hash_stats(found, disk);
    }

    fn blob(
        &mut self,
        path: &str,
        Found { stat, mode }: Found,
        tracked: Option<Tracked>,
        hashed: &FxHashMap<RelPath, (Stat, ContentId)>,
        disk: &Disk<'_>,
    ) -> Option<Blob> {
        // Some file systems cannot keep the executable bit.
        let mode =
            tracked.map(|it| it.mode).filter(|it| it.is_file() && mode.is_file()).unwrap_or(mode);
        if let Some(tracked) = tracked.filter(|it| it.stat == Some(stat)) {
            return Some(Blob { id: tracked.id, mode });
        }
        let id = match hashed.get(path).filter(|(known, _)| *known == stat) {
            Some(&(_, id)) => id,
            None if mode == FileMode::Symlink => disk
                .repository
                .content_id(fs::read_link(disk.root.join(path)).ok()?.as_os_str().as_bytes()),
            None => disk.id_of(path, stat, tracked.map(|it| it.id))?,
        };
        if stat.is_settled_at(disk.scan_started) {
            self.hashed.insert(path.into(), (stat, id));
        }
        Some(Blob { id, mode })
    }

    /// Nothing while some file is so young that it could change and keep its stat.
    fn hash_stats(&self, found: &[(RelPath, Found)], disk: &Disk<'_>) -> Option<u64> {
        let ignored: Vec<_> = self.ignored.iter().filter_map(|path| disk.find(path)).collect();
        let mut all = found.iter().map(|(_, it)| it).chain(&ignored);
        let is_settled = all.all(|it| it.stat.is_settled_at(disk.scan_started));
        is_settled.then(|| FxBuildHasher.hash_one((found, &ignored)))
    }
}

impl Disk<'_> {
    /// Nothing where a symbolic link stands on the way.
    fn find(&self, path: &str) -> Option<Found> {
        let file = self.root.join(path);
        let found = Found::of(&file.symlink_metadata().ok()?)?;
        file.parent().filter(|it| it.canonicalize().is_ok_and(|real| real == *it)).map(|_| found)
    }
}
