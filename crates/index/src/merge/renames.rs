//! Tells which added file a deleted one has become, by git's rule: the same bytes, or else at least
//! half of them.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cache::Merger;
use crate::{FileEdit, Version};

/// Git gives up on inexact renames at a similar point, and each candidate has to be read.
const MAX_CANDIDATES: usize = 1000;
/// Git compares lines, and cuts long ones into pieces of this many bytes.
const PIECE_BYTES: usize = 64;

/// The edit among `side` that adds the file which `deleted` was renamed to.
pub(super) fn target<'e>(
    merger: Merger<'_>,
    deleted: &Version,
    side: &'e [FileEdit],
) -> Option<&'e FileEdit> {
    let is_like = |it: &&Version| it.blob.mode.is_file() == deleted.blob.mode.is_file();
    let added = side.iter().filter(|it| it.before.is_none());
    let added: Vec<_> =
        added.filter_map(|it| Some((it, it.after.as_ref().filter(is_like)?))).collect();
    if added.is_empty() {
        return None;
    }
    let ids = Vec::from_iter(added.iter().map(|(edit, it)| (&edit.path, it.blob.id)));
    let key = (deleted.blob.id, FxBuildHasher.hash_one((&deleted.path, ids)));
    let path = merger.cache.renames.get_or(key, || {
        let found = most_similar(merger, deleted, &merger.read(deleted)?, &added, side);
        Some(found.map(|it| it.path.clone()))
    })??;
    added.into_iter().map(|(edit, _)| edit).find(|it| it.path == path)
}

fn most_similar<'e>(
    merger: Merger<'_>,
    deleted: &Version,
    bytes: &[u8],
    added: &[(&'e FileEdit, &Version)],
    side: &[FileEdit],
) -> Option<&'e FileEdit> {
    // A merge never takes an empty file for renamed.
    if bytes.is_empty() {
        return None;
    }
    let keeps_name = |edit: &FileEdit| edit.path.file_name() == deleted.path.file_name();
    let exact = added.iter().filter(|(_, it)| it.blob.id == deleted.blob.id);
    if let Some(&(edit, _)) = exact.min_by_key(|(edit, _)| !keeps_name(edit)) {
        return Some(edit);
    }
    let is_taken = |version: &Version| {
        let mut gone = side.iter().filter(|it| it.after.is_none()).flat_map(|it| &it.before);
        gone.any(|it| it.blob.id == version.blob.id)
    };
    let original = pieces(bytes);
    let score = |&(edit, version): &(&'e FileEdit, &Version)| {
        let other = merger.read(version).filter(|_| !is_taken(version))?;
        let in_both = |(piece, &size): (_, &usize)| size.min(*original.get(piece).unwrap_or(&0));
        let shared: usize = pieces(&other).iter().map(in_both).sum();
        let per_mille = 1000 * shared / bytes.len().max(other.len());
        (per_mille >= 500).then_some((per_mille, edit))
    };
    let candidates = added.iter().take(MAX_CANDIDATES).filter(|_| deleted.blob.mode.is_file());
    let best = candidates.filter_map(score).max_by_key(|&(score, edit)| (score, keeps_name(edit)));
    best.map(|(_, edit)| edit)
}

/// How many bytes the file has of each piece.
fn pieces(bytes: &[u8]) -> FxHashMap<u64, usize> {
    let mut sizes = FxHashMap::default();
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        for piece in line.chunks(PIECE_BYTES) {
            *sizes.entry(FxBuildHasher.hash_one(piece)).or_default() += piece.len();
        }
    }
    sizes
}
