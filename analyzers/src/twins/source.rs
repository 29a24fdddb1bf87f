//! The files whose items are compared.

use std::sync::Arc;

use keelson_index::{File, FileId, Fingerprint, Flags, ItemId, Summary, Tree};
use keelson_model::{ContentId, RelPath};

/// By convention, Rust files in these are the input of tests.
const FIXTURE_FOLDERS: [&str; 4] = ["fixtures", "test-data", "test_data", "testdata"];

/// A Rust file that people wrote.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) file: Arc<File>,
    pub(crate) is_test: bool,
}

pub(crate) type SourceKey = (RelPath, ContentId, bool);

impl Source {
    pub(crate) fn of(tree: Tree<'_>, id: FileId) -> Option<Source> {
        let file = tree.files().by_id(id)?;
        let summary = file.summary().filter(|it| !it.is_generated)?;
        let is_test = summary.outline.is_test()
            || file.path.split('/').any(|folder| FIXTURE_FOLDERS.contains(&folder))
            || is_mounted_as_test(tree, id);
        Some(Source { file: file.clone(), is_test })
    }

    /// Every file whose source is not the same in both trees, and maybe some more.
    pub(super) fn may_differ(one: Tree<'_>, other: Tree<'_>) -> Vec<FileId> {
        let mut ids = one.files().unshared(other.files());
        if !std::ptr::eq(one.modules(), other.modules()) {
            let all = one.files().iter().map(|(id, _)| id);
            ids.extend(
                all.filter(|&id| is_mounted_as_test(one, id) != is_mounted_as_test(other, id)),
            );
            ids.sort();
            ids.dedup();
        }
        ids
    }

    pub(crate) fn key(&self) -> SourceKey {
        (self.file.path.clone(), self.file.id, self.is_test)
    }

    /// Its items that have a fingerprint.
    pub(crate) fn items(
        &self,
        with_tests: bool,
    ) -> impl Iterator<Item = (&Summary, ItemId, &Fingerprint)> {
        let summary = self.file.summary().filter(|_| with_tests || !self.is_test);
        summary.into_iter().flat_map(move |summary| {
            let is_wanted =
                move |&id: &ItemId| with_tests || !summary.outline[id].flags.contains(Flags::TEST);
            let ids = summary.outline.ids().filter(is_wanted);
            ids.filter_map(|id| Some((&**summary, id, summary.detail(id).fingerprint.as_deref()?)))
        })
    }
}

fn is_mounted_as_test(tree: Tree<'_>, id: FileId) -> bool {
    tree.modules().of_file(id).is_some_and(|it| it.flags.contains(Flags::TEST))
}
