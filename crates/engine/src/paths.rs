//! Finds the worktree that a path on disk belongs to.

use std::path::{Path, PathBuf};

use keelson_model::RelPath;

/// With symbolic links resolved, as worktrees' roots are, even where the path's end does not exist.
pub fn canonical(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|existing| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(existing.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

/// The position of the innermost root that holds a canonical path, and the path within it.
pub(crate) fn locate<'a>(
    roots: impl Iterator<Item = &'a Path>,
    path: &Path,
) -> Option<(usize, RelPath)> {
    // Comparing bytes is far quicker than comparing components, and rules out nearly all.
    let bytes = path.as_os_str().as_encoded_bytes();
    let holds = |root: &Path| {
        bytes.starts_with(root.as_os_str().as_encoded_bytes()) && path.starts_with(root)
    };
    let holding = roots.enumerate().filter(|(_, root)| holds(root));
    let (at, root) = holding.max_by_key(|(_, root)| root.as_os_str().len())?;
    Some((at, RelPath::join("", path.strip_prefix(root).ok()?.to_str()?)?))
}
