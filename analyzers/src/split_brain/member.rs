//! An entry as it stands in one worker's view.

use keelson_index::{
    Change, Declared, Detail, File, FileId, Fingerprint, Item, ItemId, Summary, Tree,
};
use keelson_model::{Location, Package};

use crate::View;
use crate::twins::catalog::Catalog;
use crate::twins::catalog::EntryId;

#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) file_id: FileId,
    pub(super) file: &'a File,
    pub(super) summary: &'a Summary,
    pub(super) id: ItemId,
    pub(super) entry: EntryId,
}

impl<'a> Member<'a> {
    pub(super) fn all_in(
        catalog: &'a Catalog,
        view: &'a View<'a>,
        file_id: FileId,
    ) -> impl Iterator<Item = Member<'a>> {
        let file = &*view.files()[file_id];
        let entries = catalog.entries_in(view.tree, file_id).iter();
        entries.filter_map(move |&(id, entry)| {
            Some(Member { view, file_id, file, summary: file.summary()?, id, entry })
        })
    }

    /// Nothing if the view lacks this version of the item.
    pub(super) fn find(
        catalog: &'a Catalog,
        view: &'a View<'a>,
        entry: EntryId,
    ) -> Option<Member<'a>> {
        Member::all_in(catalog, view, view.files().find(&catalog[entry].path)?)
            .find(|it| it.entry == entry)
    }

    pub(super) fn item(self) -> &'a Item {
        &self.summary.outline[self.id]
    }

    pub(super) fn declared(self) -> Declared {
        Declared { file: self.file_id, item: Some(self.id) }
    }

    pub(super) fn detail(self) -> &'a Detail {
        self.summary.detail(self.id)
    }

    pub(super) fn print(self) -> &'a Fingerprint {
        self.detail().fingerprint.as_deref().expect("an entry is made from a fingerprint")
    }

    pub(super) fn name(self) -> &'a str {
        &self.item().text
    }

    pub(super) fn lines(self) -> u32 {
        self.detail().last_line + 1 - self.detail().name.line
    }

    /// Its package's position in its own view's graph.
    pub(super) fn package_index(self) -> Option<usize> {
        Some(self.view.tree.modules().of_file(self.file_id)?.krate?.package)
    }

    pub(super) fn package(self) -> Option<&'a Package> {
        self.package_index().map(|index| &self.view.tree.graph().packages[index])
    }

    /// Orders members the same way in every run.
    pub(super) fn place(self) -> (&'a str, ItemId) {
        (&self.file.path, self.id)
    }

    pub(super) fn is_in(self, view: &View<'_>) -> bool {
        self.view.checkout == view.checkout
    }

    pub(super) fn location(self, seen_from: &View<'_>) -> Location {
        let location = View::locate_item(self.file, self.id);
        if self.is_in(seen_from) {
            location.marked()
        } else {
            self.view.seen_from_outside(location)
        }
    }

    /// Whether `change` brings it into being, rather than moving or touching up what `start` had.
    pub(super) fn is_new(self, change: &Change, start: Tree<'_>) -> bool {
        let Some(written) = change.written(&self.file.path, self.id) else { return false };
        let before = written.before.and_then(|(file, item)| {
            start.files()[file].summary()?.detail(item).fingerprint.as_ref()
        });
        !written.is_moved && before.is_none_or(|before| before.overlap(self.print()) < 0.4)
    }

    pub(super) fn is_being_written_in(self, view: &View<'_>) -> bool {
        self.is_in(view) && self.is_new(view.own_change(), view.start())
    }

    /// Whether `tree` has any version of it.
    pub(super) fn is_known_to(self, tree: Tree<'_>) -> bool {
        let summary = tree.files().get(&self.file.path).and_then(|file| file.summary());
        summary.is_some_and(|it| it.unit_with_key(self.detail().key).is_some())
    }

    /// Whether one is declared inside the other.
    pub(super) fn nests_with(self, other: Member<'_>) -> bool {
        let holds = |outer: ItemId, inner| {
            self.summary.outline.ancestors(Some(inner)).any(|it| it == outer)
        };
        self.is_in(other.view)
            && self.file_id == other.file_id
            && (holds(self.id, other.id) || holds(other.id, self.id))
    }
}
