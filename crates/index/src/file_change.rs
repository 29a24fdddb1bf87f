//! What a change does to one file.

use keelson_model::RelPath;

use crate::{FileId, Hunk, ItemId};

/// Ids named `before` belong to the earlier tree, and those named `after` to the later.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: RelPath,
    pub before: Option<FileId>,
    pub after: Option<FileId>,
    /// The units that are new here or edited, in source order.
    pub written: Vec<Written>,
    /// The units that are no longer here, moved ones included.
    pub removed: Vec<ItemId>,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Written {
    pub after: ItemId,
    /// What it was, in this file or another, and under this name or another.
    pub before: Option<(FileId, ItemId)>,
    /// It was only moved or renamed.
    pub is_moved: bool,
}

impl FileChange {
    /// Whether the change added or rewrote a line of the later file.
    pub fn has_written(&self, line: u32) -> bool {
        let hunks = &self.hunks[self.hunks.partition_point(|it| it.after.end <= line)..];
        hunks.first().is_some_and(|it| it.after.contains(&line))
    }

    /// Where a line that it did not write stands in the earlier file.
    pub fn line_before(&self, line: u32) -> u32 {
        let above = &self.hunks[..self.hunks.partition_point(|it| it.after.end <= line)];
        above.last().map_or(line, |it| line - it.after.end + it.before.end)
    }
}
