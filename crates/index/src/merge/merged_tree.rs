//! Summarises the result of a merge, so that names can be resolved in it.

use std::{collections::BTreeMap, sync::Arc};

use keelson_model::{CrateGraph, RelPath};

use super::{Merge, Work};
use crate::{Content, Contents, File, FileId, SharedTree, Tree, Version};

pub(super) fn build(merge: &Merge<'_>) -> SharedTree {
    let Merge { ours, theirs, onto, .. } = *merge;
    // Only Cargo could tell what two changed graphs come to, and ours resolves our own code.
    let changed =
        |it: Work<'_>| (it.tree.graph() != it.start.graph()).then(|| it.tree.graph().clone());
    let graph = changed(ours).or_else(|| changed(theirs)).unwrap_or_else(|| onto.graph().clone());

    let mut versions = BTreeMap::new();
    for edit in merge.their_edits.iter().chain(merge.our_edits) {
        versions.insert(&edit.path, edit.after.as_ref());
    }
    for file in &merge.files {
        if let Some(renamed) = file.ancestor.as_ref().filter(|_| file.ours.path != file.theirs.path)
        {
            versions.extend(versions.get_key_value(&renamed.path).map(|(&path, _)| (path, None)));
        }
        versions.insert(&file.path, file.result.as_ref());
    }
    let trees = [ours.tree, theirs.tree, onto];
    let changes = versions.into_iter().filter_map(|(path, version)| {
        let file = version.and_then(|it| file_for(merge, &trees, &graph, path, it));
        Some((FileId::find(path)?, file))
    });
    let files = onto.files().with_changes(changes);
    SharedTree::near(Contents { files, graph, ..Contents::default() }, &trees)
}

fn file_for(
    merge: &Merge<'_>,
    trees: &[Tree<'_>],
    graph: &CrateGraph,
    path: &RelPath,
    version: &Version,
) -> Option<Arc<File>> {
    let mut known = trees.iter().filter_map(|tree| tree.files().get(path));
    let like = known.clone().next()?;
    if let Some(same) = known.find(|it| it.id == version.blob.id) {
        return Some(same.clone());
    }
    let (merger, id) = (merge.merger, version.blob.id);
    let edition = graph.package_of(path).map(|it| graph.packages[it].edition).unwrap_or_default();
    let merged = merger.cache.merged_files.get_or((path.clone(), id, edition), || {
        let content = match &like.content {
            Content::Rust(original) => {
                let summary = merger.inputs.summarise(&merger.read_text(version)?, edition)?;
                Content::Rust(Arc::new(summary.sharing(original)))
            }
            Content::Text(_) => Content::Text(merger.read_text(version)?.into()),
            _ => return None,
        };
        Some(Arc::new(File::new(path.clone(), id, content)))
    });
    Some(merged.unwrap_or_else(|| like.clone()))
}
