//! The sites of some changes in one view, and whose they are.

use std::{collections::BTreeSet, ops::RangeInclusive};

use keelson_index::{
    Change, Clues, Detail, Difference, Digest, File, FileId, Fit, ItemId, Merge, Name, Place, Site,
    Summary, Tree, Work,
};
use keelson_model::{Certainty, Claim, Edit, Location, request::OwnerSource};
use keelson_records::{ApiChange, ChangeKind};
use rustc_hash::FxHashMap;

use crate::{Swarm, View};

#[derive(Clone)]
pub(super) struct Use<'a> {
    pub(super) change: &'a ApiChange,
    pub(super) file: &'a File,
    pub(super) site: Site,
    /// Whether its tree has the change, where the item's declaration tells.
    pub(super) has_change: Option<bool>,
    /// It is in the crate that changes.
    pub(super) is_at_home: bool,
    /// Set by [`mark_migrated`].
    pub(super) is_migrated: bool,
}

/// A file's unit in one state: its key, and the digest of its tokens.
pub(super) type Version = (Digest, Digest);

pub(super) fn find<'a>(
    tree: Tree<'a>,
    changes: &[&'a ApiChange],
    files: &[FileId],
) -> Vec<Use<'a>> {
    let suspects = tree.suspects(files);
    let changes = changes.iter().copied().filter(|it| suspects.may_hold(&Clues::of(it)));
    search(tree, changes.collect(), files, None)
}

/// In a change's own crate, it looks only into the units that some of `work` wrote.
pub(super) fn find_written<'a>(
    tree: Tree<'a>,
    differences: &[&'a Difference],
    files: &[FileId],
    work: &[&Change],
) -> Vec<Use<'a>> {
    let suspects = tree.suspects(files);
    let changes = differences.iter().filter(|it| suspects.may_hold(&it.clues)).map(|it| &it.change);
    search(tree, changes.collect(), files, Some(work))
}

fn search<'a>(
    tree: Tree<'a>,
    changes: Vec<&'a ApiChange>,
    files: &[FileId],
    work: Option<&[&Change]>,
) -> Vec<Use<'a>> {
    if changes.is_empty() || files.is_empty() {
        return Vec::new();
    }
    let (search, all) = (tree.search_for(changes.iter().copied()), tree.files());
    let in_file = |&file: &FileId| {
        let written = work.map(|work| {
            let edits = work.iter().filter_map(|it| it.file(&all[file].path));
            edits.flat_map(|it| &it.written).map(|it| it.after).collect::<Vec<_>>()
        });
        search.in_part(file, written.as_deref())
    };
    let describe = |site: Site| Use {
        change: changes[site.change],
        file: &all[site.file],
        has_change: search.has(site.change),
        is_at_home: search.is_at_home(site.change, site.file) && !site.is_in_doctest,
        is_migrated: false,
        site,
    };
    files.iter().flat_map(in_file).map(describe).collect()
}

/// Marks those of our uses that the merged text no longer has, or has in a form that suits the change.
pub(super) fn mark_migrated(uses: &mut [Use<'_>], merge: &Merge<'_>) {
    let theirs = merge.theirs.change();
    // A re-export in any file can keep a removed path alive.
    let is_merged = |path: &str| {
        theirs.file(path).is_some() || merge.files.iter().any(|it| *it.ours.written.path == *path)
    };
    let may_be_migrated = |it: &Use<'_>| {
        it.may_break() && (it.change.is_removal() || is_merged(it.file.path.as_str()))
    };
    let mut followed = Vec::new();
    for it in uses.iter_mut().filter(|it| may_be_migrated(it)) {
        let line = it.site.place.line;
        match merge.follow(&it.file.path, line..line + 1) {
            Some(place) if !it.is_left_to(merge) => followed.push((it, place)),
            _ => it.is_migrated = true,
        }
    }
    if followed.is_empty() {
        return;
    }
    let merged = merge.tree();
    let mut changes: Vec<_> = followed.iter().map(|(it, _)| it.change).collect();
    changes.sort_by_key(|&it| std::ptr::from_ref(it));
    changes.dedup_by_key(|it| std::ptr::from_ref(*it));
    let files = BTreeSet::from_iter(
        followed.iter().filter_map(|(_, (path, ..))| merged.files().find(path)),
    );
    let mut remaining = FxHashMap::<_, Vec<_>>::default();
    for it in find(merged, &changes, &Vec::from_iter(files)) {
        remaining
            .entry((std::ptr::from_ref(it.change), it.file.path.clone()))
            .or_default()
            .push(it);
    }
    for (it, (path, lines, is_kept)) in followed {
        let is_same = |other: &&Use<'_>| {
            lines.contains(&other.site.place.line)
                && (!is_kept || other.site.place.column == it.site.place.column)
        };
        let place = Place { line: lines.start, ..it.site.place };
        let resolves =
            || merged.files().find(&path).is_some_and(|file| merged.resolves(file, place));
        let in_file = remaining.get(&(std::ptr::from_ref(it.change), path.clone()));
        it.is_migrated = match in_file.into_iter().flatten().find(is_same) {
            Some(other) => !other.may_break(),
            // With its import gone too, a removed name leads nowhere at all.
            None => !is_kept || !it.change.is_removal() || resolves(),
        };
    }
}

pub(super) fn all_files(tree: Tree<'_>) -> Vec<FileId> {
    tree.files().iter().map(|(id, _)| id).collect()
}

pub(super) fn changed_files(change: &Change) -> Vec<FileId> {
    change.files.iter().filter_map(|it| it.after).collect()
}

/// At least the files that a view's workers are changing or own.
pub(super) fn territory(swarm: &Swarm<'_>, view: &View<'_>) -> Vec<FileId> {
    if view.config.owners.values().any(|it| view.workers.contains(&it.as_str())) {
        return all_files(view.tree);
    }
    let claims = view.workers.iter().flat_map(|worker| swarm.ledger.claims_of(worker, swarm.now));
    let mut files = claimed(view, claims);
    files.extend(changed_files(view.own_change()));
    files.sort_unstable();
    files.dedup();
    files
}

/// At least the files that some claims cover, perhaps more than once.
pub(super) fn claimed<'a>(view: &View<'_>, claims: impl Iterator<Item = &'a Claim>) -> Vec<FileId> {
    let prefixes = claims
        .flat_map(|it| &it.globs)
        .filter_map(|it| it.split(['*', '?', '[', '{', '\\']).next());
    let files = prefixes.flat_map(|prefix| view.files().below(prefix.trim_matches('/')));
    files.map(|(id, _)| id).collect()
}

impl<'a> Use<'a> {
    pub(super) fn is_certain(&self) -> bool {
        self.site.certainty == Certainty::Certain
    }

    /// Nothing in its syntax says that it suits the new API.
    pub(super) fn may_break(&self) -> bool {
        self.site.fit <= Fit::Unclear
    }

    /// It is certain, and a merge leaves it as the change would break it.
    pub(super) fn is_broken(&self) -> bool {
        self.is_certain() && self.may_break() && !self.is_migrated
    }

    /// Whether the work wrote its line, or made it a site, as taking a catch-all out of a `match` does.
    pub(super) fn is_written_in(&self, work: Work<'_>) -> bool {
        let Some(file) = work.change().file(&self.file.path) else { return false };
        let line = self.site.place.line;
        let is_in_written_unit =
            || self.site.unit.is_some_and(|it| work.change().written(&file.path, it).is_some());
        let spans_lines =
            !self.change.is_removal() && !matches!(self.change.kind, ChangeKind::Signature { .. });
        let was_site = || {
            let before = find(work.start, &[self.change], file.before.as_slice());
            before.iter().any(|it| {
                it.site.place.line == file.line_before(line) && it.site.fit <= self.site.fit
            })
        };
        file.has_written(line) || spans_lines && is_in_written_unit() && !was_site()
    }

    /// The worker of `view` who must migrate it: the file's owner, or else whoever wrote it. What
    /// nobody else is writing in the crate that changes is left to the author.
    pub(super) fn worker_in(&self, swarm: &Swarm<'a>, view: &View<'a>) -> Option<&'a str> {
        let is_written = self.is_written_in(view.own_work());
        if self.is_at_home && !is_written {
            return None;
        }
        let owners = self.named_owners(swarm, view);
        let owner = view.workers.iter().copied().find(|it| owners.iter().any(|owner| owner == it));
        owner.or(is_written.then(|| view.name()))
    }

    /// The workers who have claimed its file or are given it in `keelson.toml`. Changing another line
    /// of the file makes nobody its owner.
    pub(super) fn named_owners(&self, swarm: &Swarm<'_>, view: &View<'_>) -> Vec<String> {
        let ownership = swarm.owners_of(view, &self.file.path);
        if ownership.source == Some(OwnerSource::Change) { Vec::new() } else { ownership.owners }
    }

    /// It is the name of its unit, as an item of an `impl` is a site of the trait's item.
    pub(super) fn is_declaration(&self) -> bool {
        self.detail().is_some_and(|it| it.name == self.site.place)
    }

    /// Lines start at 1.
    pub(super) fn unit_lines(&self) -> Option<RangeInclusive<u32>> {
        self.detail().map(|it| it.first_line + 1..=it.last_line + 1)
    }

    pub(super) fn unit_spans(&self, line: u32) -> bool {
        self.unit_lines().is_some_and(|lines| lines.contains(&line))
    }

    pub(super) fn version(&self) -> Option<Version> {
        Some(self.version_of(self.file.summary()?, self.site.unit?))
    }

    /// An edit to a method's body does nothing to make it match its trait.
    fn version_of(&self, summary: &Summary, unit: ItemId) -> Version {
        let Detail { key, digest, .. } = *summary.detail(unit);
        let signature = summary.outline[unit].signature();
        let is_signature = self.is_declaration()
            && !signature.is_empty()
            && matches!(self.change.kind, ChangeKind::Signature { .. });
        (key, if is_signature { Digest::default().with(Name::of(signature)) } else { digest })
    }

    fn version_in(&self, tree: Tree<'_>) -> Option<Version> {
        let summary = tree.files().get(&self.file.path)?.summary()?;
        Some(self.version_of(summary, summary.unit_with_key(self.detail()?.key)?))
    }

    fn detail(&self) -> Option<&Detail> {
        Some(self.file.summary()?.detail(self.site.unit?))
    }

    /// Whether `tree` has its unit just as it is.
    pub(super) fn is_also_in(&self, tree: Tree<'_>) -> bool {
        let Some(other) = tree.files().get(&self.file.path) else { return false };
        other.id == self.file.id
            || self.version().is_some_and(|it| self.version_in(tree) == Some(it))
    }

    /// Syntax cannot tell whether it suits the change, it is not our line, and the change's author
    /// has edited its item.
    fn is_left_to(&self, merge: &Merge<'_>) -> bool {
        self.site.fit == Fit::Unclear
            && !self.is_written_in(merge.ours)
            && self.version_in(merge.theirs.start) != self.version_in(merge.theirs.tree)
    }

    pub(super) fn location(&self) -> Location {
        let place = self.site.place;
        let in_text = || {
            keelson_model::WideChars::of(self.file.text().unwrap_or_default()).span(
                place.line,
                place.column,
                place.len,
            )
        };
        let span = self.file.summary().map_or_else(in_text, |it| it.span(place));
        Location {
            symbol: Some(self.change.name().to_owned()),
            certainty: Some(self.site.certainty),
            ..View::locate_span(self.file, span)
        }
    }

    pub(super) fn edit(&self) -> Option<Edit> {
        let (place, text) = self.site.fix.clone()?;
        Some(Edit { path: self.file.path.clone(), span: self.file.summary()?.span(place), text })
    }
}
