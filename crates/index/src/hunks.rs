//! A change to a file's lines, as git's merge would see it.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Interner, NoSliderHeuristic, Token};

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
    let mut diff = Diff::default();
    let ([old, new], count) = tokens(before, after);
    diff.compute_with(Algorithm::Histogram, &old, &new, count);
    // A hunk can slide into the lines that both start or end with, so this needs them all.
    let [old, new] = [before, after].map(|it| Vec::from_iter(it.iter().copied().map(Token)));
    diff.postprocess_with(&old, &new, NoSliderHeuristic);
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

/// Both texts as tokens, and how many tokens there are. The lines that both start or end with are most
/// of a file, and the diff only skips them, so one token stands for them all.
fn tokens(before: &[u32], after: &[u32]) -> ([Vec<Token>; 2], u32) {
    let is_same = |(a, b): &(&u32, &u32)| a == b;
    let start = before.iter().zip(after).take_while(is_same).count();
    let end = before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(is_same);
    let end = end.count();
    let mut interner = Interner::new(before.len().max(after.len()) - start - end + 1);
    let common = interner.intern(None);
    let texts = [before, after].map(|lines| {
        let mut tokens = vec![common; lines.len()];
        for at in start..lines.len() - end {
            tokens[at] = interner.intern(Some(lines[at]));
        }
        tokens
    });
    (texts, interner.num_tokens())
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

#[cfg(test)]
mod tests {
    use imara_diff::InternedInput;

    use super::*;

    #[test]
    fn skipping_the_common_lines_changes_no_hunk() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..2_000 {
            let before = Vec::from_iter((0..rng.usize(..20)).map(|_| rng.u32(..4)));
            let mut after = before.clone();
            for _ in 0..rng.usize(..4) {
                let start = rng.usize(..=after.len());
                let end = after.len().min(start + rng.usize(..3));
                after.splice(start..end, (0..rng.usize(..3)).map(|_| rng.u32(..4)));
            }
            let mut input = InternedInput::default();
            input.update_before(before.iter().copied());
            input.update_after(after.iter().copied());
            let mut whole = Diff::compute(Algorithm::Histogram, &input);
            whole.postprocess_no_heuristic(&input);
            let found = between_lines(&before, &after).into_iter().map(|it| (it.before, it.after));
            assert!(
                found.eq(whole.hunks().map(|it| (it.before, it.after))),
                "{before:?} {after:?}"
            );
        }
    }
}
