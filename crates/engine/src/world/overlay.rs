//! An editor's unsaved text in one worktree.

use std::{collections::BTreeMap, sync::Arc, time::SystemTime};

use keelson_model::{ContentId, RelPath, Timestamp};

use crate::snapshot;

#[derive(Default)]
pub(crate) struct Overlay {
    /// A text leaves as soon as the disk has it too, so an open file that nobody is typing in
    /// follows a formatter or a `git checkout`.
    pub(super) texts: BTreeMap<RelPath, Unsaved>,
    /// Nothing while no text differs from the saved files.
    pub(super) built: Option<snapshot::Overlay>,
    pub(super) is_stale: bool,
}

pub(super) struct Unsaved {
    pub(super) text: Arc<str>,
    pub(super) id: ContentId,
    pub(super) typed_at: Timestamp,
}

impl Overlay {
    pub(crate) fn set(&mut self, path: RelPath, text: Option<(Arc<str>, ContentId)>) {
        let typed_at = SystemTime::now().into();
        match text {
            Some((text, id)) => self.texts.insert(path, Unsaved { text, id, typed_at }),
            None => self.texts.remove(&path),
        };
        self.is_stale = true;
    }

    pub(crate) fn clear(&mut self) {
        self.texts.clear();
        self.is_stale = true;
    }

    pub(super) fn forget_tree(&mut self) {
        (self.built, self.is_stale) = (None, true);
    }

    pub(crate) fn holds(&self, id: ContentId) -> bool {
        self.texts.values().any(|it| it.id == id)
    }
}
