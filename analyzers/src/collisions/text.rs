//! Predicts git's conflicts from both sides' hunks, with no text and no merge.

use std::ops::Range;

use keelson_index::Hunk;

use super::side::Side;

/// Lines from 0, in our starting point and on each side.
pub(super) struct Conflict {
    pub(super) original: Range<u32>,
    pub(super) ours: Range<u32>,
    pub(super) theirs: Range<u32>,
}

/// Git conflicts where two hunks overlap or touch, unless they are the same edit.
pub(super) fn conflicts(ours: Side<'_>, theirs: Side<'_>) -> Vec<Conflict> {
    if ours.after().is_none() && theirs.after().is_none() {
        return Vec::new();
    }
    let is_same_start = ours.before().map(|it| it.id) == theirs.before().map(|it| it.id);
    let bridge =
        (!is_same_start).then(|| ours.start.change_since(theirs.start).file(&ours.file.path));
    let bridge = bridge.flatten().map_or(&[][..], |change| &change.hunks);
    let their_hunks: Vec<_> =
        theirs.file.hunks.iter().filter_map(|it| carried(it, bridge)).collect();

    let mut conflicts: Vec<Conflict> = Vec::new();
    for hunk in &ours.file.hunks {
        let from = their_hunks.partition_point(|it| it.before.end < hunk.before.start);
        for other in their_hunks[from..].iter().take_while(|it| it.before.start <= hunk.before.end)
        {
            if (&hunk.before, hunk.text) == (&other.before, other.text) {
                continue;
            }
            let original = cover(&hunk.before, &other.before);
            let mut conflict =
                Conflict { original, ours: hunk.after.clone(), theirs: other.after.clone() };
            if let Some(last) =
                conflicts.pop_if(|last| conflict.original.start <= last.original.end)
            {
                conflict.original = cover(&last.original, &conflict.original);
                conflict.ours = cover(&last.ours, &conflict.ours);
                conflict.theirs = cover(&last.theirs, &conflict.theirs);
            }
            conflicts.push(conflict);
        }
    }
    conflicts
}

/// Their hunk in the lines of our starting point, where the two sides forked at different commits.
/// One that meets what lies between those is a conflict with the base, and is reported as that.
fn carried(hunk: &Hunk, bridge: &[Hunk]) -> Option<Hunk> {
    let above = bridge.partition_point(|it| it.before.end < hunk.before.start);
    if bridge.get(above).is_some_and(|it| it.before.start <= hunk.before.end) {
        return None;
    }
    let shift =
        |line: u32| bridge[..above].last().map_or(line, |it| line - it.before.end + it.after.end);
    Some(Hunk { before: shift(hunk.before.start)..shift(hunk.before.end), ..hunk.clone() })
}

fn cover(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    a.start.min(b.start)..a.end.max(b.end)
}
