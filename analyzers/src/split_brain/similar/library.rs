//! The items that a question is asked of: this worker's view, and every other worker's change.

use std::sync::Arc;

use keelson_index::{Detail, File, FileId, Fingerprint, Item, ItemId, Summary};
use keelson_model::Location;
use rayon::prelude::*;

use crate::Context;
use crate::View;
use crate::split_brain::member::Member;
use crate::split_brain::placement;
use crate::twins::catalog::Catalog;
use crate::twins::entry::Entry;
use crate::twins::score::LIKELY;
use crate::twins::source::Source;

pub(super) struct Library<'a> {
    cx: &'a Context<'a>,
    pub(super) catalog: &'a Catalog,
    pub(super) shelves: Vec<FileEntries>,
    /// For each shelf.
    views: Vec<&'a View<'a>>,
}

/// The searched items of one file, at least one.
pub(super) struct FileEntries {
    id: FileId,
    pub(super) file: Arc<File>,
    pub(super) summary: Arc<Summary>,
    items: Vec<ItemId>,
}

impl<'a> Library<'a> {
    pub(super) fn of(cx: &'a Context<'a>) -> Library<'a> {
        let with_tests = cx.view.config.split_brain.tests;
        let shelf = |view: &'a View<'a>, id: FileId, is_wanted: &dyn Fn(ItemId) -> bool| {
            let source = Source::of(view.tree, id)?;
            let items = source.items(with_tests).map(|(_, id, _)| id).filter(|&id| is_wanted(id));
            let items = Some(items.collect::<Vec<_>>()).filter(|it| !it.is_empty())?;
            let summary = source.file.summary()?.clone();
            Some((view, FileEntries { id, file: source.file, summary, items }))
        };
        let own = cx.view.files().iter().filter_map(|(id, _)| shelf(cx.view, id, &|_| true));
        let changed = cx.peers().flat_map(|peer| {
            peer.theirs.files.iter().filter_map(move |change| {
                let is_written =
                    |id| peer.theirs.written(&change.path, id).is_some_and(|it| !it.is_moved);
                shelf(peer.view, change.after?, &is_written)
            })
        });
        let (views, shelves) = own.chain(changed).unzip();
        Library { cx, catalog: cx.swarm.twins.catalog(with_tests), shelves, views }
    }

    /// Each item's shelf, and its position there.
    pub(super) fn places(&self) -> impl Iterator<Item = (usize, usize)> {
        let shelves = self.shelves.iter().enumerate();
        shelves.flat_map(|(on, shelf)| (0..shelf.len()).map(move |at| (on, at)))
    }

    pub(super) fn map<T: Send>(&self, judge: impl Fn(&FileEntries) -> T + Send + Sync) -> Vec<T> {
        self.shelves.par_iter().map(judge).collect()
    }

    pub(super) fn text(&self, on: usize) -> Option<String> {
        self.cx.text_of(&self.shelves[on].file)
    }

    pub(super) fn has_twin(&self, on: usize, at: usize) -> bool {
        let (FileEntries { id, items, .. }, view) = (&self.shelves[on], self.views[on]);
        Member::all_in(self.catalog, view, *id).find(|it| it.id == items[at]).is_some_and(|ours| {
            let score = |&(entry, most): &(_, f32)| {
                placement::score(ours, Member::find(self.catalog, view, entry)?, most, self.catalog)
            };
            self.catalog.twins(ours.entry).iter().filter_map(score).any(|it| it >= LIKELY)
        })
    }

    pub(super) fn locate(&self, on: usize, at: usize) -> Location {
        let (FileEntries { file, items, .. }, view) = (&self.shelves[on], self.views[on]);
        let location = View::locate_item(file, items[at]);
        let is_own = view.checkout == self.cx.view.checkout;
        if is_own { location } else { view.seen_from_outside(location) }
    }
}

impl FileEntries {
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn item(&self, at: usize) -> (&Item, &Detail, &Fingerprint) {
        let detail = self.summary.detail(self.items[at]);
        let print =
            detail.fingerprint.as_deref().expect("only items with fingerprints are shelved");
        (&self.summary.outline[self.items[at]], detail, print)
    }

    pub(super) fn entry(&self, at: usize) -> Option<Entry> {
        Entry::of(&self.file.path, &self.summary, self.items[at])
    }
}
