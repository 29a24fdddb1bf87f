//! How files are named: by their place in a worktree, and by their content.

use std::{borrow::Borrow, fmt, ops::Deref, sync::Arc};

use globset::{GlobBuilder, GlobSet};
use serde::{Deserialize, Serialize};

/// A path from a worktree's root, with `/`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RelPath(Arc<str>);

/// Git's id for a file's bytes, so that a clean file is known without being read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ContentId {
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

/// The paths that some globs match and others do not. A glob for a folder takes all below it.
#[derive(Debug, Clone, Default)]
pub struct PathSet {
    included: GlobSet,
    excepted: GlobSet,
}

impl RelPath {
    /// Resolves `.` and `..`. Nothing comes back for a path that leaves the root.
    pub fn join(folder: &str, relative: &str) -> Option<RelPath> {
        if relative.starts_with('/') {
            return None;
        }
        let mut parts = Vec::new();
        for part in folder.split('/').chain(relative.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                part => parts.push(part),
            }
        }
        Some(parts.join("/").into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Empty at the root, and otherwise with a closing `/`, so that it works as a prefix.
    pub fn folder(&self) -> &str {
        &self.0[..self.0.len() - self.file_name().len()]
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

impl Deref for RelPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&str> for RelPath {
    fn from(path: &str) -> RelPath {
        RelPath(path.into())
    }
}

impl From<String> for RelPath {
    fn from(path: String) -> RelPath {
        RelPath(path.into())
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl ContentId {
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            ContentId::Sha1(bytes) => bytes,
            ContentId::Sha256(bytes) => bytes,
        }
    }
}

impl fmt::Display for ContentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl std::str::FromStr for ContentId {
    type Err = ();

    fn from_str(hex: &str) -> Result<ContentId, ()> {
        let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        let bytes: Vec<u8> = hex.as_bytes().chunks(2).map(byte).collect::<Option<_>>().ok_or(())?;
        let short = bytes[..].try_into().map(ContentId::Sha1);
        short.or_else(|_| bytes[..].try_into().map(ContentId::Sha256)).map_err(drop)
    }
}

impl PathSet {
    /// No path is longer, and compiling a glob recurses as deep as its braces nest.
    pub const MAX_GLOB_BYTES: usize = 4096;

    pub fn new(included: &[String], excepted: &[String]) -> Result<PathSet, String> {
        if included.iter().chain(excepted).any(|glob| glob.len() > PathSet::MAX_GLOB_BYTES) {
            return Err(format!("a glob is at most {} bytes long", PathSet::MAX_GLOB_BYTES));
        }
        let compile = |globs: &[String]| {
            let mut set = GlobSet::builder();
            for glob in globs.iter().map(|glob| glob.trim_matches('/')) {
                for form in [glob, &format!("{glob}/**")] {
                    set.add(GlobBuilder::new(form).literal_separator(true).build()?);
                }
            }
            set.build()
        };
        let describe = |error: globset::Error| error.to_string();
        Ok(PathSet {
            included: compile(included).map_err(describe)?,
            excepted: compile(excepted).map_err(describe)?,
        })
    }

    /// A glob for exactly this path, whatever characters it holds.
    pub fn escape(path: &str) -> String {
        globset::escape(path)
    }

    pub fn contains(&self, path: &str) -> bool {
        self.included.is_match(path) && !self.excepted.is_match(path)
    }
}
