//! Lists and reads the files of commits.

use std::sync::Arc;

use anyhow::{Context, Result};
use gix::{
    ObjectId,
    bstr::ByteSlice,
    objs::tree::{EntryKind, EntryMode},
};
use keelson_model::{Blob, ContentId, FileMode, GitState, RelPath};
use rustc_hash::FxHashMap;

use super::{CACHE_LIMIT, CommitId, Repository, lock};
use crate::{Listing, ReadError, files::raw_id, is_listed, listing::may_link_to_rust};

/// Deeper than any path that a file system can hold.
pub(crate) const MAX_DEPTH: usize = 512;
const MAX_LINK_BYTES: u64 = 4096;

/// By place and tree, so that a new commit costs only the folders that it changed.
pub(super) type Cache = FxHashMap<(String, ObjectId), Arc<Folder>>;

#[derive(Default)]
pub(super) struct Folder {
    files: Vec<(RelPath, ContentId)>,
    links: Vec<(RelPath, Box<str>)>,
    folders: Vec<Arc<Folder>>,
}

impl Repository {
    pub fn listing(&self, commit: CommitId) -> Result<Listing> {
        let git = self.git().context("this folder is not in a git repository")?;
        let list = || self.list_tree("", git.find_commit(commit.oid())?.tree_id()?.detach());
        let listing = list().with_context(|| format!("cannot read commit {commit}"))?;
        Ok(Listing { git: commit.into(), ..listing })
    }

    pub fn blob_at(&self, commit: CommitId, path: &str) -> Option<ContentId> {
        let key = (commit, self.intern(path));
        if let Some(&known) = lock(&self.0.blobs).get(&key) {
            return known;
        }
        let found = self.entry_at(commit, path).ok()?.filter(|it| it.mode.is_file());
        let found = found.map(|it| it.id);
        let mut cache = lock(&self.0.blobs);
        if cache.len() >= CACHE_LIMIT {
            cache.clear();
        }
        cache.insert(key, found);
        found
    }

    pub(super) fn entry_at(&self, commit: CommitId, path: &str) -> Result<Option<Blob>> {
        let git = self.git().context("this folder is not in a git repository")?;
        let entry = git.find_commit(commit.oid())?.tree()?.lookup_entry_by_path(path)?;
        Ok(entry.and_then(|it| blob_of(it.mode(), it.oid())))
    }

    pub(crate) fn link_target(&self, id: ContentId) -> Option<Box<str>> {
        Some(String::from_utf8(self.blob(id, MAX_LINK_BYTES).ok()?).ok()?.into())
    }

    pub fn blob(&self, id: ContentId, max_bytes: u64) -> Result<Vec<u8>, ReadError> {
        let git = self.git().ok_or(ReadError::Missing)?;
        let id = ObjectId::from(id.0);
        let failed = |error: gix::Error| ReadError::Io(error.to_string());
        if git.try_find_header(id).map_err(failed)?.ok_or(ReadError::Missing)?.size() > max_bytes {
            return Err(ReadError::TooLarge);
        }
        Ok(git.find_blob(id).map_err(failed)?.take_data())
    }

    pub fn has_blob(&self, id: ContentId) -> bool {
        self.git().is_some_and(|git| git.has_object(ObjectId::from(id.0)))
    }

    /// The files of the tree that stands at `prefix`, which is empty or ends with `/`.
    pub(crate) fn list_tree(&self, prefix: &str, tree: ObjectId) -> Result<Listing> {
        let git = self.git().context("this folder is not in a git repository")?;
        let mut cache = lock(&self.0.trees);
        if cache.len() >= CACHE_LIMIT {
            cache.clear();
        }
        let root = self.folder(&git, &mut cache, prefix.to_owned(), tree)?;
        let (mut files, mut links) = (Vec::new(), Vec::new());
        let mut queue = vec![&root];
        while let Some(folder) = queue.pop() {
            files.extend_from_slice(&folder.files);
            links.extend_from_slice(&folder.links);
            queue.extend(folder.folders.iter().rev());
        }
        files.sort();
        files.dedup_by(|a, b| a.0 == b.0);
        links.sort();
        Ok(Listing { files, links, git: GitState::default() })
    }

    fn folder(
        &self,
        git: &gix::Repository,
        cache: &mut Cache,
        prefix: String,
        tree: ObjectId,
    ) -> Result<Arc<Folder>> {
        let key = (prefix, tree);
        if let Some(known) = cache.get(&key) {
            return Ok(known.clone());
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
                folder.files.push((self.intern(&path), ContentId(raw_id(entry.oid))));
            } else if entry.mode.is_link() && may_link_to_rust(&path) {
                let target = self.link_target(ContentId(raw_id(entry.oid)));
                folder.links.extend(target.map(|target| (self.intern(&path), target)));
            }
        }
        Ok(cache.entry(key).or_insert(Arc::new(folder)).clone())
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
    Some(Blob { id: ContentId(raw_id(id)), mode })
}

impl From<CommitId> for GitState {
    fn from(commit: CommitId) -> GitState {
        GitState::of_commit(ContentId(commit.0))
    }
}
