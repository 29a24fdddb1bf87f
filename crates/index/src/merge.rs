//! Merges two workers' changes in memory, as git would.
//!
//! Workers fork at different commits, so each change is first rebased onto a common tree. Text is
//! read only for the files that both sides change, and parsed only if a question needs the result.

mod cache;
mod merged_tree;
mod paths;
mod reading;
mod renames;

use std::{cell::OnceCell, ops::Range};

use keelson_macros::decision;
use keelson_model::{PathChange, RelPath};

pub use self::{
    cache::{MergeCache, MergeInputs, Merger},
    paths::{Conflict, FileMerge},
};
use crate::{Change, Declaration, File, FileEdit, SharedTree, Tree, Version};

/// One side of a merge: what leads from `start` to `tree`.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub start: Tree<'a>,
    pub tree: Tree<'a>,
}

pub struct Merge<'a> {
    pub merger: Merger<'a>,
    pub ours: Work<'a>,
    pub theirs: Work<'a>,
    /// The places at which the two meet.
    pub files: Vec<FileMerge<'a>>,
    onto: Tree<'a>,
    our_edits: &'a [FileEdit],
    their_edits: &'a [FileEdit],
    tree: OnceCell<SharedTree>,
}

impl<'a> Work<'a> {
    pub fn change(self) -> &'a Change {
        self.tree.change_since(self.start)
    }
}

impl<'a> Merger<'a> {
    /// Both sides' work on top of `onto`.
    #[decision("judge-the-merged-text")]
    pub fn merge(self, ours: Work<'a>, theirs: Work<'a>, onto: Tree<'a>) -> Merge<'a> {
        let (our_edits, their_edits) = (self.rebased(ours, onto), self.rebased(theirs, onto));
        let files = paths::merge(self, (ours.tree, our_edits), (theirs.tree, their_edits), onto);
        let tree = OnceCell::new();
        Merge { merger: self, ours, theirs, files, onto, our_edits, their_edits, tree }
    }

    /// Every path that the work changes, whether or not an analyzer reads it. Sorted.
    pub fn edits(self, work: Work<'a>) -> &'a [FileEdit] {
        self.rebased(work, work.start)
    }

    /// Whether some of the work has yet to reach the base.
    pub fn is_unlanded(self, work: Work<'a>) -> bool {
        let is_open = |it: &FileEdit| {
            !work.change().has_landed(&it.path) && self.changes_content(&it.written)
        };
        !work.change().files.is_empty() || self.edits(work).iter().any(is_open)
    }

    /// False where the ids differ only by line ends that git converts when the file is added.
    pub fn changes_content(self, change: &PathChange) -> bool {
        let [before, after] = Version::sides_of(change);
        change.before.map(|it| it.mode) != change.after.map(|it| it.mode)
            || self.hunks(before.as_ref(), after.as_ref()).is_none_or(|it| !it.is_empty())
    }

    /// The work as it would be on top of `onto`, less what has landed. Where it conflicts with the
    /// commits in between, its own lines are kept.
    pub fn rebased(self, work: Work<'a>, onto: Tree<'a>) -> &'a [FileEdit] {
        work.tree.edits_or_insert(work.start, onto, || {
            if work.start == onto {
                let [from, to] = [work.start, work.tree].map(|it| &it.contents().git);
                return self.inputs.path_changes(from, to).into_iter().map(FileEdit::new).collect();
            }
            let mut ours = self.edits(work).to_vec();
            ours.retain(|it| !work.change().has_landed(&it.path));
            let upstream = match self.may_have_renamed(work, onto) {
                true => self.edits(Work { start: work.start, tree: onto }).to_vec(),
                false => ours.iter().filter_map(|it| self.upstream_edit(it, onto)).collect(),
            };
            paths::rebase(self, (work.tree, &ours), (onto, &upstream))
        })
    }

    /// Whether `base` has deleted a path that the work changes.
    pub(crate) fn may_have_renamed(self, work: Work<'a>, base: Tree<'a>) -> bool {
        let is_gone = |edit: &FileEdit| {
            edit.before.is_some()
                && base.files().get(&edit.path).is_none()
                && self.inputs.blob_at(&base.contents().git, &edit.path).is_none()
        };
        base != work.start && self.edits(work).iter().any(is_gone)
    }

    /// What has become of the same path by `onto`. It spares comparing the two commits as a whole.
    fn upstream_edit(self, ours: &FileEdit, onto: Tree<'a>) -> Option<FileEdit> {
        let PathChange { path, before, .. } = ours.written.clone();
        let after = self.inputs.blob_at(&onto.contents().git, &path);
        (before != after).then(|| FileEdit::new(PathChange { path, before, after }))
    }
}

impl Merge<'_> {
    /// The same merge, from the other side.
    #[must_use]
    pub fn reversed(&self) -> Self {
        self.merger.merge(self.theirs, self.ours, self.onto)
    }

    /// The merged files, with our lines where the sides conflict.
    pub fn tree(&self) -> Tree<'_> {
        self.tree.get_or_init(|| merged_tree::build(self)).get()
    }

    /// What the lines of both sides declare in [`Merge::tree`], by address.
    pub fn declared(&self) -> &[Declaration] {
        self.tree().declared_since(self.onto)
    }

    /// Where a line of a merged file stands in our version of it, unless it is theirs.
    pub fn our_line(&self, file: &FileMerge<'_>, line: u32) -> Option<u32> {
        let [_, ours] = Version::sides_of(&file.ours.written);
        let (lines, is_kept) = self.merger.map_lines(file.result.as_ref()?, &ours?, line..line + 1);
        is_kept.then_some(lines.start)
    }

    /// The file that both sides started from, if an analyzer reads it.
    pub fn ancestor_of(&self, file: &FileMerge<'_>) -> Option<&File> {
        Some(self.onto.files().get(&file.ancestor.as_ref()?.path)?)
    }

    /// Where some lines of one of our files are in the merge, and whether they are there unchanged.
    /// Nothing comes back if the file is deleted.
    pub fn follow(&self, path: &RelPath, lines: Range<u32>) -> Option<(RelPath, Range<u32>, bool)> {
        let ours = Version::of_file(self.ours.tree.files().get(path)?);
        let (path, merged) = self.merged_version(path)?;
        let (lines, is_kept) = self.merger.map_lines(&ours, &merged, lines);
        Some((path, lines, is_kept))
    }

    fn merged_version(&self, path: &RelPath) -> Option<(RelPath, Version)> {
        if let Some(file) = self.files.iter().find(|it| it.ours.written.path == *path) {
            return Some((file.path.clone(), file.result.clone()?));
        }
        let ours = self.our_edits.iter().find(|it| it.written.path == *path);
        match ours.or_else(|| paths::find(self.their_edits, path)) {
            Some(edit) => Some((edit.path.clone(), edit.after.clone()?)),
            None => Some((path.clone(), Version::of_file(self.onto.files().get(path)?))),
        }
    }
}
