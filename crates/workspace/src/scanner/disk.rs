//! Gives a file on disk its id, and reads the version that an id names.

use std::{path::Path, time::SystemTime};

use gix::bstr::ByteSlice;
use keelson_model::{ContentId, GitState};

use super::stat::Stat;
use crate::{CommitId, ReadError, Repository, files::read_regular, synthetic_id};

/// One scan of one checkout.
pub(super) struct Disk<'a> {
    pub(super) repository: &'a Repository,
    pub(super) root: &'a Path,
    pub(super) head: Option<CommitId>,
    pub(super) max_bytes: u64,
    pub(super) scan_started: SystemTime,
}

impl Disk<'_> {
    /// `stored` is the id that git's index has for it. Nothing comes back for a file that is gone.
    pub(super) fn id_of(
        &self,
        path: &str,
        stat: Stat,
        stored: Option<ContentId>,
    ) -> Option<ContentId> {
        let bytes = match read_regular(&self.root.join(path), self.max_bytes) {
            Ok(bytes) => bytes,
            Err(ReadError::Missing) => return None,
            // It stays listed, so that whoever reads it can report why it is skipped.
            Err(_) => return Some(synthetic_id(format!("\0{path}\0{stat:?}").as_bytes())),
        };
        let (repository, id) = (self.repository, self.repository.content_id(&bytes));
        let Some(stored) = stored.filter(|&it| it != id) else { return Some(id) };
        let state = self.head.map(GitState::from).unwrap_or_default();
        // Other line ends are a change, unless git would convert them.
        let is_same = match is_with_crlf(repository, &bytes, stored) {
            true => repository.content_id(&repository.as_stored(&state, path, bytes)) == stored,
            false => repository.filtered_id(self.root, &state, path) == Some(stored),
        };
        Some(if is_same { stored } else { id })
    }
}

/// From the worktree at `root` if the file there still has this id, and otherwise from git.
pub fn read_version(
    repository: &Repository,
    (root, path): (&Path, &str),
    id: ContentId,
    max_bytes: u64,
) -> Result<Vec<u8>, ReadError> {
    let has_id =
        |bytes: &[u8]| repository.content_id(bytes) == id || is_with_crlf(repository, bytes, id);
    let failure = match read_regular(&root.join(path), max_bytes) {
        Ok(bytes) if has_id(&bytes) => return Ok(bytes),
        Ok(_) => ReadError::Missing,
        Err(error) => error,
    };
    repository.source(path, id, max_bytes).map_err(|error| match error {
        ReadError::Missing => failure,
        ReadError::NotFetched(_) if failure != ReadError::Missing => failure,
        error => error,
    })
}

fn is_with_crlf(repository: &Repository, bytes: &[u8], blob: ContentId) -> bool {
    bytes.contains(&b'\r') && repository.content_id(&bytes.replace("\r\n", "\n")) == blob
}
