//! Gives a file on disk its id, and reads the version that an id names.

use std::{path::Path, time::SystemTime};

use gix::bstr::ByteSlice;
use keelson_model::{ContentId, GitState};

use super::stat::Stat;
use crate::{CommitId, ReadError, Repository, content_id, files::read_regular};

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
            Err(_) => return Some(content_id(format!("\0{path}\0{stat:?}").as_bytes())),
        };
        let id = content_id(&bytes);
        let Some(stored) = stored.filter(|&it| it != id && is_with_crlf(&bytes, it)) else {
            return Some(id);
        };
        // Other line ends are a change, unless git would convert them.
        let state = self.head.map(GitState::from).unwrap_or_default();
        let is_converted = content_id(&self.repository.as_stored(&state, path, bytes)) == stored;
        Some(if is_converted { stored } else { id })
    }
}

/// From the disk if the file there still has this id, and otherwise from git.
pub fn read_version(
    repository: &Repository,
    file: &Path,
    id: ContentId,
    max_bytes: u64,
) -> Result<Vec<u8>, ReadError> {
    let failure = match read_regular(file, max_bytes) {
        Ok(bytes) if content_id(&bytes) == id || is_with_crlf(&bytes, id) => return Ok(bytes),
        Ok(_) => ReadError::Missing,
        Err(error) => error,
    };
    let stored = repository.blob(id, max_bytes);
    stored.map_err(|error| if error == ReadError::Missing { failure } else { error })
}

fn is_with_crlf(bytes: &[u8], blob: ContentId) -> bool {
    bytes.contains(&b'\r') && content_id(&bytes.replace("\r\n", "\n")) == blob
}
