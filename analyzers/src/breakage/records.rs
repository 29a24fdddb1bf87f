//! The swarm's break records, and what each asks of a site.

use keelson_index::{File, FileId, Fit, Tree};
use keelson_model::{SiteMark, stable_id};
use keelson_records::{ApiChange, BreakRecord};

use super::uses::{self, Use};
use crate::{Base, Swarm, View};

/// The version of a record that counts.
#[derive(Clone, Copy)]
pub struct Break<'a> {
    pub id: &'a str,
    pub file: &'a File,
    pub record: &'a BreakRecord,
    /// The view that holds it: its author's, where that still exists.
    pub holder: &'a View<'a>,
    /// The base that it has reached.
    pub landed: Option<Base<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Its view does not have the change yet.
    Pending,
    Due,
}

/// Sorted by id. `asker` counts even if it is idle.
pub fn breaks<'a>(swarm: &'a Swarm<'a>, asker: Option<&'a View<'a>>) -> Vec<Break<'a>> {
    let mut found = Vec::new();
    let mut bases: Vec<Tree<'_>> = Vec::new();
    for holder in asker.into_iter().chain(&swarm.views) {
        let landed =
            |file: &File| holder.base.filter(|it| it.tree.files().get(&file.path).is_some());
        let has_records =
            holder.change().files.iter().any(|it| BreakRecord::id_of(&it.path).is_some());
        let counts = !holder.is_idle || asker.is_some_and(|it| it.checkout == holder.checkout);
        if has_records && counts {
            let written = holder
                .files()
                .breaks()
                .filter(|(_, file, _)| holder.change().file(&file.path).is_some());
            found.extend(written.map(|(id, file, record)| {
                (true, Break { id, file, record, holder, landed: landed(file) })
            }));
        }
        let base = holder.base.map_or(holder.fork, |it| it.tree);
        if !bases.contains(&base) {
            bases.push(base);
            let records = base.files().breaks();
            found.extend(records.map(|(id, file, record)| {
                (false, Break { id, file, record, holder, landed: holder.base })
            }));
        }
    }
    // Anyone may close a break. Otherwise its author has the last word, and then the base.
    found.sort_by_key(|&(is_written, it)| {
        let is_authors = is_written && it.holder.workers.contains(&&*it.record.author);
        (it.id, !it.record.closed, !is_authors, is_written)
    });
    found.dedup_by_key(|(_, it)| it.id);
    found.into_iter().map(|(_, it)| it).collect()
}

impl<'a> Break<'a> {
    /// The branch to merge in order to have it.
    pub fn branch(&self) -> Option<&'a str> {
        self.landed.map(|it| it.branch).or(self.holder.branch)
    }

    pub(super) fn changes(&self) -> Vec<&'a ApiChange> {
        self.record.changes.iter().collect()
    }

    pub(super) fn licenses(&self, change: &ApiChange) -> bool {
        self.record.changes.iter().any(|it| it.is_same(change))
    }

    /// The tree that has the change, with whatever has been migrated along with it.
    pub(super) fn tree(&self) -> Tree<'a> {
        self.landed.map_or(self.holder.tree, |it| it.tree)
    }

    /// Rivals never merge each other's work.
    pub(super) fn concerns(&self, swarm: &Swarm<'_>, view: &View<'_>) -> bool {
        self.landed.is_some()
            || view.checkout == self.holder.checkout
            || !swarm.are_rivals(view, self.holder)
    }

    /// Its sites in some files of `view`, each marked if merging the break migrates it.
    pub(super) fn sites(
        &self,
        swarm: &Swarm<'a>,
        view: &View<'a>,
        files: &[FileId],
    ) -> Vec<Use<'a>> {
        let mut found = uses::find(view.tree, &self.changes(), files);
        let base = view.landed_since().filter(|_| self.landed.is_some());
        let is_elsewhere = self.landed.is_none() && self.holder.checkout != view.checkout;
        if let Some(source) =
            base.as_ref().or(is_elsewhere.then_some(self.holder)).filter(|_| !found.is_empty())
        {
            uses::mark_migrated(&mut found, &swarm.merge(view, source));
        }
        found
    }

    /// Whether merging its branch brings the change.
    pub(super) fn is_committed(&self, swarm: &Swarm<'_>) -> bool {
        let View { head_commit, fork, tree, .. } = self.holder;
        let committed = |path: &str| swarm.objects.committed(head_commit.as_ref()?, path);
        let is_left_out = |change: &ApiChange| {
            let [before, now] =
                [fork, tree].map(|it| it.files().get(&change.file).map(|file| file.id));
            before != now && committed(&change.file) == before
        };
        self.landed.is_some()
            || committed(&self.file.path).is_some() && !self.record.changes.iter().any(is_left_out)
    }

    /// Nothing for one of its [`Break::sites`] in `view` that is migrated.
    pub(super) fn stage(&self, swarm: &Swarm<'a>, view: &View<'a>, it: &Use<'a>) -> Option<Stage> {
        let mark = swarm.ledger.sites.get(&self.key(it)).copied();
        let has_record = view.files().get(&self.file.path).is_some();
        // The view has an earlier form of the change, which its author has since declared again.
        let is_outdated = it.has_change != Some(true)
            && !self.record.closed
            && view.files().get(&self.file.path).is_some_and(|file| file.id != self.file.id);
        let is_suspect =
            it.site.fit == Fit::New && (mark.is_some() || is_outdated && it.has_change.is_none());
        if !(it.may_break() || is_suspect) || mark == Some(SiteMark::Verified) || it.is_migrated {
            return None;
        }
        let is_old = || {
            let measured_from =
                self.record.base.as_deref().and_then(|commit| swarm.tree_of(commit));
            it.site.fit == Fit::Old
                || mark.is_some()
                || measured_from.is_some_and(|tree| it.is_also_in(tree))
        };
        match (it.has_change, has_record && !is_outdated) {
            (Some(true), _) => is_old().then_some(Stage::Due),
            // The item has changed again since, which needs a record of its own.
            (None, true) => (!self.record.closed && is_old()).then_some(Stage::Due),
            // The change was taken back.
            (Some(false), true) => None,
            (_, false) => (self.tree().has(it.change) != Some(false)).then_some(Stage::Pending),
        }
    }

    /// Names one version of the unit around a site, in the ledger.
    pub(super) fn key(&self, it: &Use<'_>) -> String {
        let version = it.version().map_or_else(
            || it.file.id.to_string(),
            |(key, digest)| format!("{:016x}", key.with(digest).0),
        );
        let change = stable_id([it.change.path(), it.change.after.as_deref().unwrap_or_default()]);
        format!("{}/{change}/{version}", self.id)
    }
}
