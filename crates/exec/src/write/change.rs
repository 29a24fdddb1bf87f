//! What a command wants one file to become.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use keelson_workspace::resolve_inside;

use super::line_ends;

/// The new text gets the byte-order mark and the line ends of the old, whichever it has itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// With symbolic links resolved, so that a link stays a link.
    pub(super) path: PathBuf,
    /// The text that was read, or nothing if there was no file.
    pub(super) before: Option<String>,
    /// Nothing to remove the file.
    pub(super) after: Option<String>,
    /// For a new file, before the umask.
    pub(super) mode: u32,
}

impl Change {
    /// Of a file in a worktree. A symbolic link is followed only within `root`.
    pub fn inside(
        root: &Path,
        path: &str,
        before: Option<&str>,
        after: Option<&str>,
    ) -> Result<Change> {
        let resolved =
            resolve_inside(root, path).with_context(|| format!("cannot write `{path}`"))?;
        Ok(Change::new(resolved, before, after))
    }

    /// Of a file anywhere, such as one that the user has named.
    pub fn at(path: &Path, before: Option<&str>, after: Option<&str>) -> Result<Change> {
        let existing = path.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(path);
        let mut resolved =
            existing.canonicalize().with_context(|| format!("cannot write {}", path.display()))?;
        resolved.extend(path.strip_prefix(existing)?);
        Ok(Change::new(resolved, before, after))
    }

    fn new(path: PathBuf, before: Option<&str>, after: Option<&str>) -> Change {
        let after = after.map(|after| match before {
            Some(before) => line_ends::like(before, after),
            None => after.to_owned(),
        });
        Change { path, before: before.map(str::to_owned), after, mode: 0o666 }
    }

    /// The text that will be written.
    pub fn after(&self) -> Option<&str> {
        self.after.as_deref()
    }

    /// The permissions that the file gets if it is new, before the umask.
    pub fn with_mode(self, mode: u32) -> Change {
        Change { mode, ..self }
    }
}
