//! Lays editors' unsaved text over their worktrees' saved files.

use std::sync::Arc;

use keelson_index::{Contents, File};
use keelson_model::RelPath;
use rustc_hash::FxHashMap;

use super::{overlay::Overlay, trees::Trees, worktree::Worktree};
use crate::{snapshot, store::read_typed};

/// Rebuilds the stale overlays, parsing all their texts in one batch. Returns whether there were any.
pub(super) fn refresh(worktrees: &mut [Worktree], trees: &mut Trees) -> bool {
    let (mut stale, mut wanted, mut texts) = (Vec::new(), Vec::new(), FxHashMap::default());
    for (at, worktree) in worktrees.iter_mut().enumerate().filter(|(_, it)| it.loading.is_none()) {
        let overlays: Vec<_> = worktree.overlays.extract_if(.., |_, it| it.is_stale).collect();
        for (client, mut overlay) in overlays {
            let saved = worktree.tree.get().files();
            overlay.texts.retain(|path, it| saved.get(path).map(|file| file.id) != Some(it.id));
            let before = wanted.len();
            for (path, unsaved) in &overlay.texts {
                wanted.extend(worktree.typed_file(path, unsaved.id));
                texts.insert(unsaved.id, unsaved.text.clone());
            }
            stale.push((at, client, overlay, wanted.len() - before));
        }
    }

    let read = |_: &RelPath, id| read_typed(texts.get(&id));
    let mut loaded = trees.store.load(wanted, &read).into_iter();
    let has_changed = !stale.is_empty();
    for (at, client, mut overlay, count) in stale {
        let typed: Vec<_> = loaded.by_ref().take(count).collect();
        overlay.built =
            (!typed.is_empty()).then(|| build(&overlay, typed, &mut worktrees[at], trees));
        overlay.is_stale = false;
        if !overlay.texts.is_empty() {
            worktrees[at].overlays.insert(client, overlay);
        }
    }
    has_changed
}

fn build(
    overlay: &Overlay,
    typed: Vec<Arc<File>>,
    worktree: &mut Worktree,
    trees: &mut Trees,
) -> snapshot::Overlay {
    let saved = worktree.tree.get().contents();
    let texts = overlay.texts.values().map(|it| (it.id, it.text.clone()));
    let mut contents = Contents {
        git: saved.git.with(typed.iter().map(|it| (it.path.clone(), it.id))),
        landed_paths: saved
            .landed_paths
            .iter()
            .filter(|&it| !overlay.texts.contains_key(it))
            .cloned()
            .collect(),
        files: saved.files.with(typed),
        graph: saved.graph.clone(),
        landed: Vec::new(),
        texts: texts.chain(saved.texts.iter().cloned()).collect(),
    };
    contents.landed = worktree.landed(trees, &contents);

    let earlier = overlay.built.as_ref().filter(|it| it.tree.get().contents().is_same(&contents));
    let typed_at = overlay.texts.iter().map(|(path, it)| (path.clone(), it.typed_at));
    snapshot::Overlay {
        tree: earlier.map_or_else(|| trees.make(contents), |it| it.tree.clone()),
        written: typed_at.chain(worktree.written.iter().cloned()).collect(),
    }
}
