//! One side of a merge, in one file.

use keelson_index::{Change, File, FileChange, FileId, ItemId, ItemKind, Tree};
use rustc_hash::FxHashMap;

/// One side's change to one file.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub(super) start: Tree<'a>,
    pub(super) tree: Tree<'a>,
    pub(super) change: &'a Change,
    pub(super) file: &'a FileChange,
}

/// What one side did to an item that was there before.
#[derive(Clone, Copy)]
pub(super) enum ItemChange<'a> {
    Edited(&'a File, ItemId),
    Moved(&'a File, ItemId),
    Removed,
}

impl<'a> Side<'a> {
    pub(super) fn before(self) -> Option<&'a File> {
        self.file.before.map(|id| &*self.start.files()[id])
    }

    pub(super) fn after(self) -> Option<&'a File> {
        self.file.after.map(|id| &*self.tree.files()[id])
    }

    /// The items of the file that this side touched, by their keys before it did.
    pub(super) fn item_changes(self) -> FxHashMap<keelson_index::Digest, (ItemId, ItemChange<'a>)> {
        let Some(summary) = self.before().and_then(File::summary) else {
            return FxHashMap::default();
        };
        // While a file does not parse, an item that seems gone may only be half-typed.
        let is_sound = self.after().and_then(File::summary).is_none_or(|it| !it.outline.is_damaged);
        let removed =
            self.file.removed.iter().filter(|_| is_sound).map(|&item| (item, ItemChange::Removed));
        let written =
            self.change.files.iter().flat_map(|file| file.written.iter().map(move |it| (file, it)));
        let rewritten = written.filter_map(|(file, written)| {
            let (_, item): (FileId, _) =
                written.before.filter(|&(from, _)| Some(from) == self.file.before)?;
            let after = &*self.tree.files()[file.after?];
            let has_left = self.file.removed.binary_search(&item).is_ok();
            Some((
                item,
                if has_left {
                    ItemChange::Moved(after, written.after)
                } else {
                    ItemChange::Edited(after, written.after)
                },
            ))
        });
        let counts = |&(item, _): &(ItemId, ItemChange<'_>)| {
            !matches!(
                summary.outline[item].kind,
                ItemKind::Use | ItemKind::MacroCall | ItemKind::Impl
            )
        };
        removed.chain(rewritten).filter(counts).map(|it| (summary.detail(it.0).key, it)).collect()
    }
}
