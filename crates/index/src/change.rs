//! One tree minus an earlier one, item by item.

use std::sync::Arc;

use keelson_model::RelPath;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Contents, Digest, File, FileChange, FileId, Files, ItemId, Summary, Written,
    landed::{Edited, units},
};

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

    pub(crate) fn has_some_landed(&self) -> bool {
        !self.landed.is_empty()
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
        let landed = std::mem::take(&mut change.landed).into_iter();
        change.landed = landed.filter(|it| change.file(it).is_none()).collect();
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

    /// `landed` holds the versions that the base has had since `old`, the tip's last.
    fn between(
        old: Option<&Arc<File>>,
        new: Option<&Arc<File>>,
        landed: &[Option<&Arc<File>>],
    ) -> Option<FileChange> {
        let [before, after] = [old, new].map(|file| file.map(|it| it.file_id));
        let path = new.or(old)?.path.clone();
        let (old_units, ours) = (units(old), Edited::new(old, new));
        let mut base = Vec::from_iter(landed.iter().map(|&it| Edited::new(old, it)));
        if base.last().is_some_and(|tip| ours.is_undone(&old_units, tip)) {
            base.clear();
        }
        let mut written: Vec<_> = (ours.units.iter())
            .filter(|(key, (_, digest))| old_units.get(key).map(|it| it.1) != Some(*digest))
            .collect();
        let mut removed: Vec<_> =
            old_units.iter().filter(|(key, _)| !ours.units.contains_key(key)).collect();
        let had_work = !written.is_empty() || !removed.is_empty();
        for units in [&mut written, &mut removed] {
            units.retain(|(key, _)| !ours.has_landed_unit(key, &old_units, &base));
        }
        let has_landed = match had_work {
            true => written.is_empty() && removed.is_empty(),
            false => ours.has_landed_lines(&base),
        };
        if has_landed {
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
        Some(FileChange { path, before, after, written, removed, hunks: ours.hunks().to_vec() })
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
