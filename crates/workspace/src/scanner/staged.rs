//! Where git's index differs from a commit. The folders that the index knows to be equal are not read.

use gix::{
    ObjectId,
    bstr::ByteSlice,
    index::{Entry, File, extension::Tree as CachedTree},
};
use keelson_model::{Blob, RelPath};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    CommitId, Repository,
    repository::trees::{MAX_DEPTH, blob_of, is_plain},
};

/// The part of a commit that the index may differ from.
#[derive(Default)]
struct Committed {
    files: FxHashMap<String, Blob>,
    /// Each ends with `/`, but for the root.
    equal_folders: FxHashSet<String>,
}

/// Each such path, with what the index has there.
pub(super) fn between(
    repository: &Repository,
    head: Option<CommitId>,
    index: Option<&File>,
) -> Vec<(RelPath, Option<Blob>)> {
    let all = || index.into_iter().flat_map(entries);
    let sparse = all().filter(|(_, entry)| entry.mode.is_sparse());
    let mut committed = Committed {
        equal_folders: sparse.map(|(folder, _)| folder.to_owned()).collect(),
        ..Committed::default()
    };
    if let Some((git, head)) = repository.git().zip(head)
        && let Some(tree) = git.find_commit(head.oid()).ok().and_then(|it| it.tree_id().ok())
    {
        committed.read(&git, String::new(), tree.detach(), index.and_then(|it| it.tree()));
    }
    if committed.equal_folders.contains("") {
        return Vec::new();
    }

    let mut staged = Vec::new();
    for (path, entry) in all() {
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..=at]);
        if folders.any(|it| committed.equal_folders.contains(it)) {
            continue;
        }
        let blob = entry.mode.to_tree_entry_mode().and_then(|mode| blob_of(mode, &entry.id));
        if committed.files.remove(path) != blob {
            staged.push((repository.intern(path), blob));
        }
    }
    staged.extend(committed.files.keys().map(|path| (repository.intern(path), None)));
    staged
}

/// One for each path: the last, where a conflict gives it several.
pub(super) fn entries(index: &File) -> impl Iterator<Item = (&str, &Entry)> {
    let by_path =
        index.entries().chunk_by(|a, b| b.stage_raw() > 0 && a.path(index) == b.path(index));
    by_path.filter_map(|stages| {
        let entry = stages.last()?;
        Some((entry.path(index).to_str().ok()?, entry))
    })
}

impl Committed {
    fn read(
        &mut self,
        git: &gix::Repository,
        folder: String,
        id: ObjectId,
        cached: Option<&CachedTree>,
    ) -> Option<()> {
        let is_equal = cached.is_some_and(|it| it.num_entries.is_some() && it.id == id);
        if is_equal || self.equal_folders.contains(&folder) {
            self.equal_folders.insert(folder);
            return Some(());
        }
        for entry in git.find_tree(id).ok()?.decode().ok()?.entries {
            let Some(name) = entry.filename.to_str().ok().filter(|it| is_plain(it)) else {
                continue;
            };
            if let Some(blob) = blob_of(entry.mode, entry.oid) {
                self.files.insert(format!("{folder}{name}"), blob);
            } else if folder.matches('/').count() < MAX_DEPTH {
                let mut children = cached.into_iter().flat_map(|it| &it.children);
                let child = children.find(|it| &*it.name == name.as_bytes());
                self.read(git, format!("{folder}{name}/"), entry.oid.to_owned(), child);
            }
        }
        Some(())
    }
}
