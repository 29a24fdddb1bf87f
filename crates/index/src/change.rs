//! One tree minus an earlier one, item by item.

use std::sync::Arc;

use keelson_model::RelPath;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Contents, Digest, File, FileChange, FileId, Files, ItemId, Summary, Written, hunks};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// Sorted by path.
    pub files: Vec<FileChange>,
    /// The paths that differ, but whose edits have reached the base. Sorted.
    landed: Vec<RelPath>,
}

impl Change {
    pub fn file(&self, path: &str) -> Option<&FileChange> {
        self.files.binary_search_by(|it| it.path.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }

    /// How the change wrote a unit of the later tree, if it did.
    pub fn written(&self, path: &str, unit: ItemId) -> Option<&Written> {
        let written = &self.file(path)?.written;
        written.binary_search_by_key(&unit, |it| it.after).ok().map(|at| &written[at])
    }

    pub fn has_landed(&self, path: &RelPath) -> bool {
        self.landed.binary_search(path).is_ok()
    }

    pub fn between(earlier: &Files, later: &Contents) -> Change {
        let mut change = Change { files: Vec::new(), landed: later.landed_paths.clone() };
        for (before, after) in earlier.differences(&later.files) {
            let (old, new) = (before.map(|id| &earlier[id]), after.map(|id| &later.files[id]));
            if is_respelling(old, new) {
                continue;
            }
            match FileChange::remembered(old, new, later) {
                Some(file) => change.files.push(file),
                None => change.landed.extend(after.or(before).map(|id| id.path().clone())),
            }
        }
        change.landed.sort();
        change.trace_moves(earlier, &later.files);
        change
    }

    /// Pairs each new unit with a removed one that has its tokens, its shape or its name.
    fn trace_moves(&mut self, earlier: &Files, later: &Files) {
        let marks = |summary: &Summary, unit: ItemId| {
            let (item, detail) = (&summary.outline[unit], summary.detail(unit));
            let owner = item.parent.map(|parent| summary.outline[parent].name).unwrap_or_default();
            let shape = detail.fingerprint.as_ref().map(|print| print.shape);
            [
                Some(detail.digest),
                shape,
                Some(Digest::default().with(item.name).with(owner).with(item.kind as u8)),
            ]
        };
        let mut removed = FxHashMap::<Digest, Vec<(FileId, ItemId)>>::default();
        for file in &self.files {
            let Some((id, summary)) = file.before.and_then(|id| Some((id, earlier[id].summary()?)))
            else {
                continue;
            };
            for &unit in file.removed.iter().rev() {
                marks(summary, unit)
                    .into_iter()
                    .flatten()
                    .for_each(|it| removed.entry(it).or_default().push((id, unit)));
            }
        }
        // Each removed unit has one heir, and a closer likeness chooses first.
        let mut taken = FxHashSet::default();
        for likeness in 0..3 {
            for file in &mut self.files {
                let Some(summary) = file.after.and_then(|id| later[id].summary()) else { continue };
                for written in file.written.iter_mut().filter(|it| it.before.is_none()) {
                    let origins =
                        marks(summary, written.after)[likeness].and_then(|it| removed.get_mut(&it));
                    let Some(origins) = origins else { continue };
                    written.before =
                        std::iter::from_fn(|| origins.pop()).find(|&origin| taken.insert(origin));
                    written.is_moved = written.before.is_some() && likeness < 2;
                }
            }
        }
    }
}

impl FileChange {
    /// Nothing if all of it has landed. An edit to one file of a change has no other compared again.
    fn remembered(
        old: Option<&Arc<File>>,
        new: Option<&Arc<File>>,
        later: &Contents,
    ) -> Option<FileChange> {
        let path = &new.or(old)?.path;
        let landed = later.landed.iter().filter(|(it, _)| it == path).map(|(_, it)| it.as_ref());
        let landed = Vec::from_iter(landed);
        let compare = || FileChange::between(old, new, &landed);
        let Some((old, new)) = old.zip(new).filter(|_| landed.is_empty()) else { return compare() };
        let (first, change) =
            &**new.first_change.get_or_init(|| (Arc::downgrade(old), compare()).into());
        if first.as_ptr() == Arc::as_ptr(old) { change.clone() } else { compare() }
    }

    /// `landed` holds the versions that the base has had since `old`.
    fn between(
        old: Option<&Arc<File>>,
        new: Option<&Arc<File>>,
        landed: &[Option<&Arc<File>>],
    ) -> Option<FileChange> {
        let [before, after] = [old, new].map(|file| file.map(|it| it.file_id));
        let path = new.or(old)?.path.clone();
        if landed.iter().any(|version| version.map(|it| it.id) == new.map(|it| it.id)) {
            return None;
        }
        let (old_units, new_units) = (units(old), units(new));
        let mut written: Vec<_> = new_units
            .iter()
            .filter(|(key, (_, digest))| old_units.get(key).map(|it| it.1) != Some(*digest))
            .collect();
        let mut removed: Vec<_> =
            old_units.iter().filter(|(key, _)| !new_units.contains_key(key)).collect();
        let had_work = !written.is_empty() || !removed.is_empty();
        for version in landed.iter().copied().map(units) {
            written.retain(|(key, (_, digest))| version.get(key).map(|it| it.1) != Some(*digest));
            removed.retain(|(key, _)| version.contains_key(key));
        }
        if had_work && written.is_empty() && removed.is_empty() {
            return None;
        }
        let origin = |key| before.zip(old_units.get(key).map(|it| it.0));
        let written = written.into_iter().map(|(key, &(after, _))| Written {
            after,
            before: origin(key),
            is_moved: false,
        });
        let (mut written, mut removed): (Vec<_>, Vec<_>) =
            (written.collect(), removed.into_iter().map(|(_, it)| it.0).collect());
        written.sort_by_key(|it| it.after);
        removed.sort();
        let hunks_to = |version: Option<&Arc<File>>| {
            let [old, new] = [old, version].map(|file| file.map(|it| it.line_hashes()));
            hunks::between_lines(&old.unwrap_or_default(), &new.unwrap_or_default())
        };
        let hunks = hunks_to(new);
        // With no items to go by, as in a manifest, it has landed once the base has made its edits.
        let has_edits = |version| {
            let made = hunks_to(version);
            hunks.iter().all(|a| made.iter().any(|b| (&a.before, a.text) == (&b.before, b.text)))
        };
        if !had_work && !hunks.is_empty() && landed.iter().copied().any(has_edits) {
            return None;
        }
        Some(FileChange { path, before, after, written, removed, hunks })
    }
}

/// The bytes differ only in line ends or a byte-order mark.
fn is_respelling(old: Option<&Arc<File>>, new: Option<&Arc<File>>) -> bool {
    let (Some(old), Some(new)) = (old, new) else { return false };
    match (old.summary(), new.summary()) {
        (Some(old), Some(new)) => old.lines == new.lines && old.line_hashes() == new.line_hashes(),
        _ => old.text().is_some() && old.text() == new.text(),
    }
}

/// Each unit's id and digest, by key.
fn units(file: Option<&Arc<File>>) -> FxHashMap<Digest, (ItemId, Digest)> {
    let Some(summary) = file.and_then(|file| file.summary()) else { return FxHashMap::default() };
    summary.units().map(|id| (summary.detail(id).key, (id, summary.detail(id).digest))).collect()
}
