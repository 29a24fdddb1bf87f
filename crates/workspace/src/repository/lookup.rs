//! Finds one path in one commit. The base's tip is asked for many, so its folders are read only once.

use std::sync::Arc;

use anyhow::{Context, Result};
use gix::{
    ObjectId,
    objs::{Data, Find, FindExt, Kind},
};
use keelson_model::{Blob, ContentId, Recent};

use super::{CommitId, Repository, trees::blob_of};

const MAX_KEPT_BYTES: usize = 32 << 10;

/// The commits and trees that were last looked into.
pub(super) type Objects = Recent<ObjectId, (Kind, Arc<[u8]>), 512>;

struct Reader<'a> {
    git: &'a gix::Repository,
    objects: &'a Objects,
}

impl Repository {
    pub fn blob_at(&self, commit: CommitId, path: &str) -> Option<ContentId> {
        self.entry(commit, path).filter(|it| it.mode.is_file()).map(|it| it.id)
    }

    /// A file, a link or a submodule.
    pub fn entry(&self, commit: CommitId, path: &str) -> Option<Blob> {
        self.entry_at(commit, path).ok()?
    }

    pub(super) fn entry_at(&self, commit: CommitId, path: &str) -> Result<Option<Blob>> {
        let look_up = || {
            let reader = Reader { git: &self.git()?, objects: &self.0.looked_into };
            let [mut outer, mut inner] = [Vec::new(), Vec::new()];
            let root = reader.find_commit_iter(&commit.oid(), &mut outer).ok()?.tree_id().ok()?;
            let root = reader.find_tree_iter(&root, &mut outer).ok()?;
            let entry = root.lookup_entry_by_path(&reader, &mut inner, path).ok()?;
            Some(entry.and_then(|it| blob_of(it.mode, &it.oid)))
        };
        let entry = self.0.blobs.get_or((commit, self.intern(path)), look_up);
        entry.with_context(|| format!("cannot read commit {commit}"))
    }
}

impl Find for Reader<'_> {
    fn try_find<'a>(
        &self,
        id: &gix::oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix::Result<Option<Data<'a>>> {
        if let Some((kind, bytes)) = self.objects.get(&id.to_owned()) {
            bytes[..].clone_into(buffer);
            return Ok(Some(Data { kind, object_hash: id.kind(), data: buffer }));
        }
        // An object that git lacks is an error, and not a path that the commit lacks.
        let found = self.git.find(id, buffer)?;
        if found.data.len() <= MAX_KEPT_BYTES {
            self.objects.insert(id.to_owned(), (found.kind, found.data.into()));
        }
        Ok(Some(found))
    }
}
