//! Names and reads single files.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use gix::{ObjectId, hash::Kind};
use keelson_model::{ContentId, RelPath};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ReadError {
    TooLarge,
    /// It is neither on disk nor in git, or it changed since it was listed.
    Missing,
    /// A partial clone lacks it, for this reason.
    NotFetched(String),
    Io(String),
}

/// An id for something that git never stores, such as a cache's key.
pub fn synthetic_id(bytes: &[u8]) -> ContentId {
    blob_id(Kind::Sha1, bytes)
}

pub(crate) fn blob_id(hash: Kind, bytes: &[u8]) -> ContentId {
    match gix::objs::compute_hash(hash, gix::objs::Kind::Blob, bytes) {
        Ok(id) => id_of(&id),
        // Git refuses bytes that are made to collide. Any id that differs from theirs will do.
        Err(_) => blob_id(hash, &[b"\0", bytes].concat()),
    }
}

/// Where `path` leads, whether or not it exists. It is an error if that is not within `root`.
pub fn resolve_inside(root: &Path, path: &str) -> Result<PathBuf> {
    let root = root.canonicalize()?;
    let wanted = root.join(&*RelPath::join("", path).context("it is outside the worktree")?);
    let existing = wanted.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(&root);
    let mut target = existing.canonicalize()?;
    target.extend(wanted.strip_prefix(existing)?);
    ensure!(target.starts_with(&root), "a symbolic link leads out of the worktree");
    Ok(target)
}

/// A text file exactly as it is, or nothing if there is none. It follows symbolic links only within
/// `root`.
pub fn read_inside(root: &Path, path: &str, max_bytes: u64) -> Result<Option<String>> {
    let read = || match read_regular(&resolve_inside(root, path)?, max_bytes) {
        Err(ReadError::Missing) => Ok(None),
        Err(ReadError::TooLarge) => bail!("it is over {} MiB", max_bytes >> 20),
        bytes => String::from_utf8(bytes?).ok().context("it is not UTF-8").map(Some),
    };
    read().map_err(|cause| anyhow!("cannot read `{path}`: {cause}"))
}

/// Opens only regular files, since a named pipe would block for ever.
pub(crate) fn read_regular(path: &Path, max_bytes: u64) -> Result<Vec<u8>, ReadError> {
    let metadata = path.symlink_metadata()?;
    match metadata.file_type() {
        kind if kind.is_file() => {}
        kind if kind.is_symlink() => return Err(ReadError::Missing),
        kind if kind.is_dir() => return Err(ReadError::Io("it is a folder".to_owned())),
        kind if kind.is_fifo() => return Err(ReadError::Io("it is a named pipe".to_owned())),
        _ => return Err(ReadError::Io("it is not a regular file".to_owned())),
    }
    if metadata.len() > max_bytes {
        return Err(ReadError::TooLarge);
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes { Err(ReadError::TooLarge) } else { Ok(bytes) }
}

pub(crate) fn id_of(id: &gix::oid) -> ContentId {
    let byte = |at: usize| id.as_bytes()[at];
    match id.kind() {
        Kind::Sha256 => ContentId::Sha256(std::array::from_fn(byte)),
        _ => ContentId::Sha1(std::array::from_fn(byte)),
    }
}

pub(crate) fn oid(id: ContentId) -> ObjectId {
    ObjectId::from_bytes_or_panic(id.as_bytes())
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> ReadError {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ReadError::Missing,
            _ => ReadError::Io(error.to_string()),
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ReadError::TooLarge => "it is too large",
            ReadError::Missing => "its content is neither on disk nor in git",
            ReadError::NotFetched(reason) | ReadError::Io(reason) => reason,
        })
    }
}

impl std::error::Error for ReadError {}
