//! Tells which of a file's edits have reached the base, by a squash or a cherry-pick, and are not undone there.

use std::{cell::OnceCell, sync::Arc};

use rustc_hash::FxHashMap;

use crate::{Digest, File, Hunk, ItemId, hunks};

/// Among equal lines, two diffs can place one insertion so far apart.
const SLACK: u32 = 2;

/// Each unit's id and digest, by key.
pub(crate) type Units = FxHashMap<Digest, (ItemId, Digest)>;

/// One version of a file, against the fork's.
pub(crate) struct Edited<'a> {
    fork: Option<&'a Arc<File>>,
    file: Option<&'a Arc<File>>,
    pub(crate) units: Units,
    hunks: OnceCell<Vec<Hunk>>,
}

impl<'a> Edited<'a> {
    pub(crate) fn new(fork: Option<&'a Arc<File>>, file: Option<&'a Arc<File>>) -> Edited<'a> {
        Edited { fork, file, units: units(file), hunks: OnceCell::new() }
    }

    pub(crate) fn hunks(&self) -> &[Hunk] {
        self.hunks.get_or_init(|| {
            let [old, new] = [self.fork, self.file].map(|file| file.map(|it| it.line_hashes()));
            hunks::between_lines(&old.unwrap_or_default(), &new.unwrap_or_default())
        })
    }

    /// Whether the `tip` has the fork's lines at every place that this edits, as after a revert. Where
    /// it has only some, the base has gone on from this work.
    pub(crate) fn is_undone(&self, fork: &Units, tip: &Edited<'_>) -> bool {
        let is_moved = |key| {
            let ours = self.digest(key);
            ours == tip.digest(key) && ours != fork.get(key).map(|it| it.1)
        };
        tip.file.is_some()
            && (self.file.is_none()
                || !self.units.keys().any(is_moved) && lacks_all(tip.hunks(), self.hunks()))
    }

    /// Whether one of the `base`'s versions has what this has made of a unit of the `fork`, or a new one.
    pub(crate) fn has_landed_unit(&self, key: &Digest, fork: &Units, base: &[Edited<'_>]) -> bool {
        // Added at another place, it would be there twice after a merge.
        let is_in_place = |version: &Edited<'_>| {
            fork.contains_key(key)
                || self.hunk_of(key).is_none_or(|it| touches(version.hunks(), it, 0))
        };
        base.iter().any(|it| it.digest(key) == self.digest(key) && is_in_place(it))
    }

    /// Likewise for all its lines, as where there are no units to go by.
    pub(crate) fn has_landed_lines(&self, base: &[Edited<'_>]) -> bool {
        let has_edits = |version: &Edited<'_>| {
            let is_made = |a: &Hunk| {
                version.hunks().iter().any(|b| (&a.before, a.text) == (&b.before, b.text))
            };
            version.file.map(|it| it.id) == self.file.map(|it| it.id)
                || !self.hunks().is_empty() && self.hunks().iter().all(is_made)
        };
        base.iter().any(has_edits)
    }

    fn digest(&self, key: &Digest) -> Option<Digest> {
        self.units.get(key).map(|it| it.1)
    }

    /// The one that writes the unit's name.
    fn hunk_of(&self, key: &Digest) -> Option<&Hunk> {
        let line = self.file?.summary()?.detail(self.units.get(key)?.0).name.line;
        let later = &self.hunks()[self.hunks().partition_point(|it| it.after.end <= line)..];
        later.first().filter(|it| it.after.contains(&line))
    }
}

/// Whether the `tip` has the `fork`'s lines at every place that `ours` edits.
pub fn is_undone(fork: &[u8], ours: &[u8], tip: &[u8]) -> bool {
    let fork = hunks::line_hashes(fork);
    let [ours, tip] = [ours, tip].map(|it| hunks::between_lines(&fork, &hunks::line_hashes(it)));
    lacks_all(&tip, &ours)
}

pub(crate) fn units(file: Option<&Arc<File>>) -> Units {
    let Some(summary) = file.and_then(|file| file.summary()) else { return Units::default() };
    summary.units().map(|id| (summary.detail(id).key, (id, summary.detail(id).digest))).collect()
}

fn lacks_all(tip: &[Hunk], ours: &[Hunk]) -> bool {
    let is_there = |it: &Hunk| touches(tip, it, if it.before.is_empty() { SLACK } else { 0 });
    !ours.is_empty() && !ours.iter().any(is_there)
}

/// Whether one of `hunks` is at most `slack` lines of the earlier text away from `hunk`.
fn touches(hunks: &[Hunk], Hunk { before, .. }: &Hunk, slack: u32) -> bool {
    let later = &hunks[hunks.partition_point(|it| it.before.end + slack < before.start)..];
    later.first().is_some_and(|it| it.before.start <= before.end + slack)
}
