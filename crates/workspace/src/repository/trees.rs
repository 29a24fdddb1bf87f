//! Lists and reads the files of commits.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
};

use anyhow::{Context, Result};
use gix::{
    ObjectId,
    bstr::ByteSlice,
    objs::tree::{EntryKind, EntryMode},
};
use keelson_model::{Blob, ContentId, FileMode, GitState, RelPath, lock};
use rustc_hash::FxHashMap;

use super::{CommitId, Repository};
use crate::{
    Listing, ReadError,
    files::{id_of, oid},
    is_listed,
    listing::may_link_to_rust,
};

/// Deeper than any path that a file system can hold.
pub(crate) const MAX_DEPTH: usize = 512;
const MAX_LINK_BYTES: u64 = 4096;
const LISTINGS_KEPT: usize = 32;

/// The folders of the last listings, so that a new commit costs only those that it changed.
#[derive(Default)]
pub(super) struct Cache {
    /// By place and tree.
    folders: FxHashMap<(String, ObjectId), Weak<Folder>>,
    roots: VecDeque<Arc<Folder>>,
}

#[derive(Default)]
pub(super) struct Folder {
    files: Vec<(RelPath, ContentId)>,
    links: Vec<(RelPath, ContentId)>,
    submodules: Vec<(RelPath, ContentId)>,
    folders: Vec<Arc<Folder>>,
}

impl Repository {
    /// With its submodules. A partial clone first fetches what it lacks of it.
    pub fn listing(&self, commit: CommitId) -> Result<Listing> {
        let git = self.git().context("this folder is not in a git repository")?;
        let list = || self.list_tree_of(&git, "", self.fetched_tree(&git, commit)?);
        let (mut listing, submodules) =
            list().with_context(|| format!("cannot read commit {commit}"))?;
        for (folder, commit) in submodules {
            match self.list_submodule(&folder, commit) {
                Some(inner) => listing.add_submodule(folder, inner),
                None => listing.missing += 1,
            }
        }
        Ok(Listing { git: commit.into(), ..listing })
    }

    /// A commit's tree, which a treeless clone fetches with all its folders.
    pub(super) fn fetched_tree(&self, git: &gix::Repository, commit: CommitId) -> Result<ObjectId> {
        let tree = git.find_commit(commit.oid())?.tree_id()?.detach();
        self.fetch_missing([id_of(&tree)]);
        Ok(tree)
    }

    pub(crate) fn link_target(&self, id: ContentId) -> Option<Box<str>> {
        Some(String::from_utf8(self.blob(id, MAX_LINK_BYTES).ok()?).ok()?.into())
    }

    pub fn blob(&self, id: ContentId, max_bytes: u64) -> Result<Vec<u8>, ReadError> {
        let missing = || self.why_missing().map_or(ReadError::Missing, ReadError::NotFetched);
        let git = self.holder_of(id).ok_or_else(missing)?;
        let failed = |error: gix::Error| ReadError::Io(error.to_string());
        if git.find_header(oid(id)).map_err(failed)?.size() > max_bytes {
            return Err(ReadError::TooLarge);
        }
        Ok(git.find_blob(oid(id)).map_err(failed)?.take_data())
    }

    pub fn has_blob(&self, id: ContentId) -> bool {
        self.holder_of(id).is_some()
    }

    fn holder_of(&self, id: ContentId) -> Option<gix::Repository> {
        let is_of_kind = |git: &gix::Repository| git.object_hash() == oid(id).kind();
        let own = self.git().filter(is_of_kind)?;
        if own.has_object(oid(id)) { Some(own) } else { self.submodule_with(id) }
    }

    /// The files of the tree that stands at `prefix`, which is empty or ends with `/`.
    pub(crate) fn list_tree(&self, prefix: &str, tree: ObjectId) -> Result<Listing> {
        let git = self.git().context("this folder is not in a git repository")?;
        self.fetch_missing([id_of(&tree)]);
        Ok(self.list_tree_of(&git, prefix, tree)?.0)
    }

    /// With the folder and commit of each submodule in it.
    pub(super) fn list_tree_of(
        &self,
        git: &gix::Repository,
        prefix: &str,
        tree: ObjectId,
    ) -> Result<(Listing, Vec<(RelPath, ContentId)>)> {
        let mut cache = lock(&self.0.trees);
        let root = self.folder(git, &mut cache, prefix.to_owned(), tree)?;
        cache.roots.truncate(LISTINGS_KEPT);
        cache.roots.push_front(root.clone());
        drop(cache);
        let (mut files, mut links, mut submodules) = (Vec::new(), Vec::new(), Vec::new());
        let mut queue = vec![&root];
        while let Some(folder) = queue.pop() {
            files.extend_from_slice(&folder.files);
            links.extend_from_slice(&folder.links);
            submodules.extend_from_slice(&folder.submodules);
            queue.extend(folder.folders.iter().rev());
        }
        files.sort();
        files.dedup_by(|a, b| a.0 == b.0);
        links.sort();
        let missing = self.fetch_missing(files.iter().chain(&links).map(|&(_, id)| id));
        let links = links
            .into_iter()
            .filter_map(|(path, id)| Some((path, self.link_target(id)?)))
            .collect();
        Ok((Listing { files, links, missing, ..Listing::default() }, submodules))
    }

    fn folder(
        &self,
        git: &gix::Repository,
        cache: &mut Cache,
        prefix: String,
        tree: ObjectId,
    ) -> Result<Arc<Folder>> {
        let key = (prefix, tree);
        if let Some(known) = cache.folders.get(&key).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let mut folder = Folder::default();
        for entry in git.find_tree(tree)?.decode()?.entries {
            let Some(name) = entry.filename.to_str().ok().filter(|it| is_plain(it)) else {
                continue;
            };
            let path = format!("{}{name}", key.0);
            if entry.mode.is_tree() && path.matches('/').count() < MAX_DEPTH {
                folder.folders.push(self.folder(git, cache, path + "/", entry.oid.to_owned())?);
            } else if entry.mode.is_blob() && is_listed(&path) {
                folder.files.push((self.intern(&path), id_of(entry.oid)));
            } else if entry.mode.is_link() && may_link_to_rust(&path) {
                folder.links.push((self.intern(&path), id_of(entry.oid)));
            } else if entry.mode.is_commit() {
                folder.submodules.push((self.intern(&(path + "/")), id_of(entry.oid)));
            }
        }
        if cache.folders.len() == cache.folders.capacity() {
            cache.folders.retain(|_, it| it.strong_count() > 0);
            cache.folders.reserve(cache.folders.len());
        }
        let folder = Arc::new(folder);
        cache.folders.insert(key, Arc::downgrade(&folder));
        Ok(folder)
    }
}

/// A tree can hold names that git would refuse to check out.
pub(crate) fn is_plain(name: &str) -> bool {
    !matches!(name, "" | "." | ".." | ".git") && !name.contains('/')
}

/// Nothing for a folder.
pub(crate) fn blob_of(mode: EntryMode, id: &gix::oid) -> Option<Blob> {
    let mode = match mode.kind() {
        EntryKind::Tree => return None,
        EntryKind::Blob => FileMode::Regular,
        EntryKind::BlobExecutable => FileMode::Executable,
        EntryKind::Link => FileMode::Symlink,
        EntryKind::Commit => FileMode::Submodule,
    };
    Some(Blob { id: id_of(id), mode })
}

impl From<CommitId> for GitState {
    fn from(commit: CommitId) -> GitState {
        GitState::of_commit(commit.0)
    }
}
