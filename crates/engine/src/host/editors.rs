//! Connected editors, and the files that they have open.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use keelson_model::{ContentId, request::Caller};

use crate::{
    client::{Buffer, ClientId},
    paths::canonical,
    snapshot::{EditorState, OpenFile},
    world::{Overlay, World},
};

#[derive(Default)]
pub(super) struct Editors {
    editors: BTreeMap<ClientId, Editor>,
    has_changed: bool,
}

struct Editor {
    state: Arc<EditorState>,
    /// For how many of its edits it has been sent findings.
    answered: u64,
}

/// A file's new text, or its closing.
pub(super) struct Edit {
    /// As the editor spells it.
    pub(super) path: PathBuf,
    pub(super) real: PathBuf,
    pub(super) buffer: Option<(Buffer, ContentId)>,
}

impl Editors {
    pub(super) fn states(&self) -> BTreeMap<ClientId, Arc<EditorState>> {
        self.editors.iter().map(|(&id, editor)| (id, editor.state.clone())).collect()
    }

    /// Whether a state has changed since this was last called.
    pub(super) fn take_has_changed(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }

    /// Whether it has yet to be sent the findings for its last edit.
    pub(super) fn is_waiting(&self, client: ClientId) -> bool {
        self.editors.get(&client).is_some_and(|it| it.answered < it.state.edits)
    }

    pub(super) fn note_answered(&mut self, client: ClientId, edits: u64) {
        self.editors.entry(client).and_modify(|editor| editor.answered = edits);
    }

    /// Connecting counts as its first edit.
    pub(super) fn connect(&mut self, client: ClientId, caller: Caller) {
        let home = caller.directory.as_deref().map(canonical);
        let (open, edited_at) = (BTreeMap::new(), Instant::now());
        let state = Arc::new(EditorState { caller, home, open, edits: 1, edited_at });
        self.editors.insert(client, Editor { state, answered: 0 });
        self.has_changed = true;
    }

    pub(super) fn disconnect(&mut self, world: &mut World, client: ClientId) {
        self.has_changed |= self.editors.remove(&client).is_some();
        let overlays = world.all_overlays().filter_map(|it| it.get_mut(&client));
        overlays.for_each(Overlay::clear);
    }

    pub(super) fn apply(&mut self, world: &mut World, client: ClientId, edit: Edit) {
        let Some(editor) = self.editors.get_mut(&client) else { return };
        let (state, Edit { path, real, buffer }) = (Arc::make_mut(&mut editor.state), edit);
        let real = state.open.remove(&path).map_or(real, |known| known.real);
        let file = buffer.map(|(buffer, id)| OpenFile { real: real.clone(), buffer, id });
        lay_over(world, client, &real, file.as_ref());
        state.open.extend(file.map(|file| (path, file)));
        (state.edits, state.edited_at) = (state.edits + 1, Instant::now());
        self.has_changed = true;
    }

    /// The open files that nobody has typed in since they changed on disk.
    pub(super) fn behind_disk(&self, world: &World, client: ClientId) -> Vec<OpenFile> {
        let is_behind = |file: &&OpenFile| {
            let Some((at, path)) = world.locate(&file.real) else { return false };
            let worktree = &world.worktrees[at];
            let saved = worktree.tree.get().files().get(&path).map(|it| it.id);
            let is_typed = worktree.overlays.get(&client).is_some_and(|it| it.holds(file.id));
            !is_typed && saved != Some(file.id)
        };
        let open = self.editors.get(&client).into_iter().flat_map(|it| it.state.open.values());
        open.filter(is_behind).cloned().collect()
    }
}

/// With no `file`, the editor's view of a canonical path follows the disk again.
pub(super) fn lay_over(world: &mut World, client: ClientId, real: &Path, file: Option<&OpenFile>) {
    if let Some((overlays, path)) = world.overlays_at(real) {
        let text = file.map(|file| (file.buffer.text.clone(), file.id));
        overlays.entry(client).or_default().set(path, text);
    }
}
