//! A change to a file's lines, as git's merge would see it.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::Digest;

/// Lines from 0. An insertion has an empty `before`, and a deletion an empty `after`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    pub before: Range<u32>,
    pub after: Range<u32>,
    /// Of the new lines, so that two sides can be seen to make the same edit.
    pub text: Digest,
}

pub(crate) fn line_hashes(text: &[u8]) -> Box<[u32]> {
    let ends = memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]);
    let lines = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]));
    lines
        .filter(|line| !line.is_empty())
        .map(|line| xxhash_rust::xxh3::xxh3_64(line) as u32)
        .collect()
}

/// Git merges with the histogram algorithm, and without the heuristics that prettify `git diff`.
pub(crate) fn between_lines(before: &[u32], after: &[u32]) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.reserve(before.len() as u32, after.len() as u32);
    input.update_before(before.iter().copied());
    input.update_after(after.iter().copied());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    let hunk = |it: imara_diff::Hunk| {
        let added = after[it.after.start as usize..it.after.end as usize].iter().copied();
        Hunk {
            before: it.before,
            after: it.after,
            text: added.fold(Digest::default(), Digest::with),
        }
    };
    diff.hunks().map(hunk).collect()
}

/// Where some earlier lines are after the hunks, and whether no hunk changed them.
pub(crate) fn map(hunks: &[Hunk], lines: Range<u32>) -> (Range<u32>, bool) {
    let first = hunks.partition_point(|it| it.before.end <= lines.start);
    let count = hunks[first..].partition_point(|it| it.before.start < lines.end);
    let shifted = |line: u32, passed: &[Hunk]| {
        passed.last().map_or(line, |it| line.saturating_sub(it.before.end) + it.after.end)
    };
    let start = hunks[first..first + count].first().map_or(lines.start, |it| it.before.start);
    let start = shifted(start.min(lines.start), &hunks[..first]);
    (start..shifted(lines.end, &hunks[..first + count]), count == 0)
}

/// Where each line of one text, from 1, is in another. An edited line goes to the start of its edit.
pub fn line_follower(before: &[u8], after: &[u8]) -> impl Fn(u32) -> u32 + use<> {
    let after = line_hashes(after);
    let (hunks, last) = (between_lines(&line_hashes(before), &after), after.len().max(1) as u32);
    move |line| (map(&hunks, line.saturating_sub(1)..line).0.start + 1).min(last)
}
