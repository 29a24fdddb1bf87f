//! The rules by which lines merge. A test of the binary holds whole merges to git.

use super::{Source, apply, regions, slice};
use crate::hunks;

/// Each letter is a line. Gives the merged lines, and the source of each region.
fn merge(ancestor: &str, ours: &str, theirs: &str) -> (String, Vec<Source>) {
    let [ancestor, ours, theirs] =
        [ancestor, ours, theirs].map(|it| Vec::from_iter(it.chars().map(u32::from)));
    let hunks = [&ours, &theirs].map(|side| hunks::between_lines(&ancestor, side));
    let regions = regions(&hunks[0], &hunks[1], |a, b| slice(&ours, a) == slice(&theirs, b));
    let merged = apply(&regions, &ours, &theirs).into_iter().filter_map(char::from_u32).collect();
    (merged, regions.iter().map(|it| it.source).collect())
}

#[test]
fn edits_with_a_line_between_them_both_apply() {
    assert_eq!(
        merge("abcde", "aXcde", "abcYZe"),
        ("aXcYZe".into(), vec![Source::Ours, Source::Theirs])
    );
    assert_eq!(merge("abc", "bc", "abcd"), ("bcd".into(), vec![Source::Ours, Source::Theirs]));
}

#[test]
fn edits_that_touch_conflict_and_keep_our_lines() {
    assert_eq!(merge("abcd", "aXcd", "abYd"), ("aXcd".into(), vec![Source::Conflict]));
    assert_eq!(merge("ab", "abX", "abY"), ("abX".into(), vec![Source::Conflict]));
    assert_eq!(merge("abcdef", "aXcYef", "abZdef").1, [Source::Conflict]);
}

#[test]
fn the_same_edit_is_made_once() {
    assert_eq!(
        merge("abcd", "aXcd", "aXcY"),
        ("aXcY".into(), vec![Source::Either, Source::Theirs])
    );
}

#[test]
fn a_line_is_followed_past_edits_or_to_its_replacement() {
    let lines = |text: &str| Vec::from_iter(text.chars().map(u32::from));
    let hunks = hunks::between_lines(&lines("abcde"), &lines("XabYZe"));
    assert_eq!(hunks::map(&hunks, 0..1), (1..2, true));
    assert_eq!(hunks::map(&hunks, 3..4), (3..5, false));
    assert_eq!(hunks::map(&hunks, 4..5), (5..6, true));
    assert_eq!(hunks::map(&hunks, 1..5), (2..6, false));
}
