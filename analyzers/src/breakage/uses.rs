//! The sites of some changes in one view, and whose they are.

use std::ops::RangeInclusive;

use keelson_index::{Change, Detail, Digest, File, FileId, Fit, Site, Tree};
use keelson_model::{Certainty, Claim, Edit, Location, request::OwnerSource};
use keelson_records::ApiChange;

use crate::{Swarm, View};

pub(super) struct Use<'a> {
    pub(super) change: &'a ApiChange,
    pub(super) file: &'a File,
    pub(super) site: Site,
    /// Whether its tree has the change, where the item's declaration tells.
    pub(super) has_change: Option<bool>,
    /// It is in the crate that changes.
    pub(super) is_at_home: bool,
}

/// A file's unit in one state: its key, and the digest of its tokens.
pub(super) type Version = (Digest, Digest);

pub(super) fn find<'a>(
    tree: Tree<'a>,
    changes: &[&'a ApiChange],
    files: &[FileId],
) -> Vec<Use<'a>> {
    search(tree, changes, files, None)
}

/// In a change's own crate, it looks only into the units that some of `work` wrote.
pub(super) fn find_written<'a>(
    tree: Tree<'a>,
    changes: &[&'a ApiChange],
    files: &[FileId],
    work: &[&Change],
) -> Vec<Use<'a>> {
    search(tree, changes, files, Some(work))
}

fn search<'a>(
    tree: Tree<'a>,
    changes: &[&'a ApiChange],
    files: &[FileId],
    work: Option<&[&Change]>,
) -> Vec<Use<'a>> {
    let changes = tree.may_use(changes, files);
    if changes.is_empty() {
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
        is_at_home: search.is_at_home(site.change, site.file),
        site,
    };
    files.iter().flat_map(in_file).map(describe).collect()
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

    pub(super) fn is_written_in(&self, change: &Change) -> bool {
        match self.site.unit {
            Some(unit) => change.written(&self.file.path, unit).is_some(),
            None => change.file(&self.file.path).is_some(),
        }
    }

    /// The worker of `view` who must migrate it: the file's owner, or else whoever wrote it. What
    /// nobody else is writing in the crate that changes is left to the author.
    pub(super) fn worker_in(&self, swarm: &Swarm<'a>, view: &View<'a>) -> Option<&'a str> {
        let is_written = self.is_written_in(view.own_change());
        if self.is_at_home && !is_written {
            return None;
        }
        let owners = swarm.owners_of(view, &self.file.path).owners;
        let owner = view.workers.iter().copied().find(|it| owners.iter().any(|owner| owner == it));
        owner.or(is_written.then(|| view.name()))
    }

    /// The worker who has claimed its file or is given it in `keelson.toml`.
    pub(super) fn named_owner(&self, swarm: &Swarm<'_>, view: &View<'_>) -> Option<String> {
        let ownership = swarm.owners_of(view, &self.file.path);
        ownership
            .owners
            .into_iter()
            .next()
            .filter(|_| ownership.source != Some(OwnerSource::Change))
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
        self.detail().map(|it| (it.key, it.digest))
    }

    fn detail(&self) -> Option<&Detail> {
        Some(self.file.summary()?.detail(self.site.unit?))
    }

    /// Whether `tree` has its unit just as it is.
    pub(super) fn is_also_in(&self, tree: Tree<'_>) -> bool {
        let Some(other) = tree.files().get(&self.file.path) else { return false };
        let has_version = |(key, digest): Version| {
            other.summary().and_then(|it| Some(it.detail(it.unit_with_key(key)?).digest))
                == Some(digest)
        };
        other.id == self.file.id || self.version().is_some_and(has_version)
    }

    /// Whether the work from `start` to `tree` has migrated it, so that a merge will.
    pub(super) fn is_migrated_between(&self, start: Tree<'a>, tree: Tree<'a>) -> bool {
        let key = |it: &Use<'_>| it.version().map(|(key, _)| key);
        let is_still_old = |it: Use<'_>| it.site.fit == Fit::Old && key(&it) == key(self);
        let file = || tree.files().find(&self.file.path);
        self.is_also_in(start)
            && !self.is_also_in(tree)
            && !find(tree, &[self.change], file().as_slice()).into_iter().any(is_still_old)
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
