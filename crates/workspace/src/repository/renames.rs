//! Tells which of a commit's new files are its removed ones under another name.

use std::hash::BuildHasher;

use keelson_model::{ContentId, RelPath, Touch};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Repository;

/// With more unpaired files than this in one commit, none is read.
const MAX_COMPARED: usize = 24;
const MAX_BYTES: u64 = 2 << 20;

type Version = (RelPath, ContentId);

/// Pairs files with equal bytes, then those that share most lines, and by name those that cannot
/// be read.
pub(super) fn pair(removed: Vec<Version>, added: Vec<Version>, git: &Repository) -> Vec<Touch> {
    let mut unpaired = Unpaired { removed, added, touches: Vec::new() };
    unpaired.pair(|(from, old), (path, new)| old == new && module_name(from) == module_name(path));
    unpaired.pair(|(_, old), (_, new)| old == new);

    let Unpaired { removed, added, .. } = &unpaired;
    let is_worth_reading =
        !removed.is_empty() && !added.is_empty() && removed.len() + added.len() <= MAX_COMPARED;
    let read = removed.iter().chain(added).filter(|_| is_worth_reading);
    let lines: FxHashMap<_, _> = read
        .filter_map(|&(_, id)| Some((id, line_hashes(&git.blob(id, MAX_BYTES).ok()?))))
        .collect();
    unpaired.pair(|(_, old), (_, new)| {
        let Some((old, new)) = lines.get(old).zip(lines.get(new)) else { return false };
        2 * old.intersection(new).count() > old.len().max(new.len())
    });
    unpaired.pair(|(from, old), (path, new)| {
        module_name(from) == module_name(path)
            && !(lines.contains_key(old) && lines.contains_key(new))
    });

    let Unpaired { removed, added, mut touches } = unpaired;
    touches.extend(removed.into_iter().map(|(path, _)| Touch::Removed { path }));
    touches.extend(added.into_iter().map(|(path, _)| Touch::Added { path }));
    touches
}

struct Unpaired {
    removed: Vec<Version>,
    added: Vec<Version>,
    touches: Vec<Touch>,
}

impl Unpaired {
    /// Takes the first removed file that fits each added one.
    fn pair(&mut self, fits: impl Fn(&Version, &Version) -> bool) {
        self.added.retain(|new| {
            let Some(at) = self.removed.iter().position(|old| fits(old, new)) else { return true };
            let ((from, before), (path, id)) = (self.removed.remove(at), new.clone());
            self.touches.push(Touch::Renamed { path, from, before, is_edited: before != id });
            false
        });
    }
}

/// `a/frame.rs` and `b/frame/mod.rs` are both `frame`.
fn module_name(path: &str) -> &str {
    let module = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")).unwrap_or(path);
    module.rsplit('/').next().unwrap_or(module)
}

fn line_hashes(bytes: &[u8]) -> FxHashSet<u64> {
    let lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.map(|line| FxBuildHasher.hash_one(line)).collect()
}
