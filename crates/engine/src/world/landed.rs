//! What a view's changed paths have held on the base since it forked. Only that shows work which
//! has landed by a squash or a cherry-pick.

use std::sync::Arc;

use keelson_index::{Contents, File, MAX_FILE_BYTES};
use keelson_model::{ContentId, GitState, PathChange, RelPath};
use keelson_records::Folders;
use keelson_workspace::Repository;

use super::{position::Position, trees::Trees};
use crate::store::{Kind, Read, Wanted};

/// How many of a path's versions on the base are searched for a worker's squashed items.
const MAX_VERSIONS: usize = 4;

/// `exclusions` is the key under which the position's commits are loaded.
pub(super) fn versions(
    position: &mut Position,
    contents: &Contents,
    folders: &Folders,
    exclusions: u64,
    trees: &Trees,
) -> Vec<(RelPath, Option<Arc<File>>)> {
    let files_of = |commit| Some(trees.commit((commit?, exclusions))?.tree.get().files());
    let tip = position.base.as_ref().map(|base| base.tip);
    let Some((fork, base)) = files_of(position.fork).zip(files_of(tip)) else { return Vec::new() };
    let mut landed = Vec::new();
    for (before, after) in fork.differences(&contents.files) {
        let (before, after) = (before.map(|id| &fork[id]), after.map(|id| &contents.files[id]));
        let Some(path) = after.or(before).map(|file| &file.path) else { continue };
        position.own_paths.insert(path.clone());
        let (original, ours) = (before.map(|file| file.id), after.map(|file| file.id));
        let Some(kind) = Kind::of(path, &contents.graph, folders) else { continue };
        let latest = base.get(path);
        if original.is_some() && original == latest.map(|file| file.id) {
            continue;
        }
        let versions = position.versions_on_base(path, original, &trees.repository);
        if versions.is_empty() {
            continue;
        }
        let telling = |&(age, id): &(usize, &Option<ContentId>)| {
            (age < MAX_VERSIONS || *id == ours) && *id != latest.map(|file| file.id)
        };
        let versions = versions.iter().enumerate().filter(telling).map(|(_, id)| *id);
        let (present, deleted): (Vec<_>, Vec<_>) = versions.partition(Option::is_some);
        let want = |id| Wanted { path: path.clone(), id, kind: kind.clone() };
        let repository = &trees.repository;
        repository.fetch_missing(present.iter().flatten().copied());
        let wanted = present.into_iter().flatten().map(want).collect();
        let read: Read<'_> = &|path, id| repository.source(path, id, MAX_FILE_BYTES);
        let files = trees.store.load_edits(wanted, read, &|_| before?.summary().cloned());
        let versions = files.into_iter().map(Some).chain(deleted.first().map(|_| None));
        landed.extend(versions.chain([latest.cloned()]).map(|file| (path.clone(), file)));
    }
    landed
}

/// The paths that `tree` changes since its fork, and that the base has held just as they are there
/// and has not undone.
pub(super) fn paths(
    position: &mut Position,
    tree: &GitState,
    repository: &Repository,
) -> Vec<RelPath> {
    let tip = position.base.as_ref().map(|base| base.tip);
    let Some((fork, tip)) = position.fork.zip(tip) else { return Vec::new() };
    let mut changes = repository.path_changes(&fork.into(), tree).unwrap_or_default();
    position.own_paths.extend(changes.iter().map(|it| it.path.clone()));
    changes.retain(|PathChange { path, before, after }| {
        let [original, ours] = [before, after].map(|it| it.map(|blob| blob.id));
        position.versions_on_base(path, original, repository).contains(&ours)
            && !is_undone([original, ours, repository.blob_at(tip, path)], repository)
    });
    changes.into_iter().map(|it| it.path).collect()
}

/// A file that the base has since deleted may only have been renamed.
fn is_undone([original, ours, latest]: [Option<ContentId>; 3], repository: &Repository) -> bool {
    let ids = match (original, ours, latest) {
        (_, None, latest) => return latest.is_some(),
        (Some(original), Some(ours), Some(latest)) if ours != latest => [original, ours, latest],
        _ => return false,
    };
    repository.fetch_missing(ids);
    match ids.map(|id| repository.blob(id, MAX_FILE_BYTES)) {
        [Ok(original), Ok(ours), Ok(latest)] => keelson_index::is_undone(&original, &ours, &latest),
        _ => false,
    }
}
