//! Git's three-way merge of one file's lines, worked out from each side's hunks.

#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::{Hunk, hunks};

/// A stretch of the ancestor that at least one side changes, and what each side has there. Lines
/// start at 0.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Region {
    pub ancestor: Range<u32>,
    pub ours: Range<u32>,
    pub theirs: Range<u32>,
    pub source: Source,
}

/// Whose lines the merge takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Ours,
    Theirs,
    /// The sides agree.
    Either,
    /// Ours and then theirs, as `merge=union` has it.
    Union,
    Conflict,
}

/// How git merges three texts.
pub fn merge_lines(ancestor: &str, ours: &str, theirs: &str) -> Vec<Region> {
    let [ancestor, ours, theirs] =
        [ancestor, ours, theirs].map(|text| hunks::line_hashes(text.as_bytes()));
    let [our_hunks, their_hunks] = [&ours, &theirs].map(|it| hunks::between_lines(&ancestor, it));
    regions(&our_hunks, &their_hunks, |a, b| slice(&ours, a) == slice(&theirs, b))
}

/// Hunks that overlap or touch make one region, which conflicts unless both sides have the same
/// lines in it. `are_equal` compares a range of our lines with one of theirs.
pub(crate) fn regions(
    ours: &[Hunk],
    theirs: &[Hunk],
    mut are_equal: impl FnMut(&Range<u32>, &Range<u32>) -> bool,
) -> Vec<Region> {
    let mut sides = [Cursor { hunks: ours, taken: 0 }, Cursor { hunks: theirs, taken: 0 }];
    let mut regions = Vec::new();
    while let Some(start) = sides.iter().filter_map(Cursor::next_start).min() {
        let before = sides;
        let mut end = start;
        while let Some(hunk) = sides.iter_mut().find_map(|side| side.take_up_to(end)) {
            end = end.max(hunk.before.end);
        }
        let [ours, theirs] = [0, 1].map(|at| before[at].shifted(start)..sides[at].shifted(end));
        let source = match [0, 1].map(|at| &sides[at].hunks[before[at].taken..sides[at].taken]) {
            [_, []] => Source::Ours,
            [[], _] => Source::Theirs,
            [[a], [b]] if a.before == b.before && a.text == b.text => Source::Either,
            _ if ours.len() == theirs.len() && are_equal(&ours, &theirs) => Source::Either,
            _ => Source::Conflict,
        };
        regions.push(Region { ancestor: start..end, ours, theirs, source });
    }
    regions
}

/// The merged lines, with ours where the sides conflict.
pub(crate) fn apply<T: Clone + PartialEq>(regions: &[Region], ours: &[T], theirs: &[T]) -> Vec<T> {
    let mut merged = Vec::with_capacity(ours.len());
    let mut kept_from = 0;
    for region in regions.iter().filter(|it| matches!(it.source, Source::Theirs | Source::Union)) {
        let (our_lines, their_lines) = (slice(ours, &region.ours), slice(theirs, &region.theirs));
        merged.extend_from_slice(slice(ours, &(kept_from..region.ours.start)));
        kept_from = region.ours.end;
        if region.source == Source::Theirs {
            merged.extend_from_slice(their_lines);
            continue;
        }
        // The lines that both start or end with are kept once.
        let head = our_lines.iter().zip(their_lines).take_while(|(a, b)| a == b).count();
        let ends = our_lines[head..].iter().rev().zip(their_lines[head..].iter().rev());
        let tail = ends.take_while(|(a, b)| a == b).count();
        merged.extend_from_slice(&our_lines[..our_lines.len() - tail]);
        merged.extend_from_slice(&their_lines[head..]);
    }
    merged.extend_from_slice(ours.get(kept_from as usize..).unwrap_or_default());
    merged
}

pub(crate) fn slice<'a, T>(lines: &'a [T], range: &Range<u32>) -> &'a [T] {
    lines.get(range.start as usize..range.end as usize).unwrap_or_default()
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    hunks: &'a [Hunk],
    taken: usize,
}

impl<'a> Cursor<'a> {
    fn next_start(&self) -> Option<u32> {
        Some(self.hunks.get(self.taken)?.before.start)
    }

    fn take_up_to(&mut self, line: u32) -> Option<&'a Hunk> {
        let hunk = self.hunks.get(self.taken).filter(|it| it.before.start <= line)?;
        self.taken += 1;
        Some(hunk)
    }

    /// This side's line for one of the ancestor that follows all the hunks taken.
    fn shifted(&self, line: u32) -> u32 {
        self.hunks[..self.taken].last().map_or(line, |it| line - it.before.end + it.after.end)
    }
}
