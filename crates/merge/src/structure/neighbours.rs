//! Whether two sides edit neighbouring lines of different statements or operands.

use std::ops::Range;

use super::slots::Slot;
use crate::{Sides, element::Element};

/// Lines of the base's list, from 0. An insertion changes none.
struct Edit {
    slot: usize,
    lines: Range<usize>,
}

/// By git's rule: edits touch unless an unchanged line parts them.
pub(super) fn have_touching_edits(lists: Sides<&[Element<'_>]>, slots: &[Slot]) -> bool {
    let swapped = Vec::from_iter(slots.iter().map(|slot| slot.swapped()));
    let (ours, theirs) = (our_edits(lists, slots), our_edits(lists.swapped(), &swapped));
    let touch = |a: &Edit, b: &Edit| {
        a.slot != b.slot && a.lines.start <= b.lines.end && b.lines.start <= a.lines.end
    };
    ours.iter().any(|our| theirs.iter().any(|their| touch(our, their)))
}

/// Without those that the other side makes too.
fn our_edits(lists: Sides<&[Element<'_>]>, slots: &[Slot]) -> Vec<Edit> {
    let places = lines_of(lists.base);
    let (mut edits, mut previous) = (Vec::new(), None);
    for (at, slot) in slots.iter().enumerate() {
        let versions = slot.versions(lists);
        let digests = versions.map(|it| it.map(Element::digest));
        previous = slot.base.filter(|_| slot.ours.is_some()).or(previous);
        if digests.ours == digests.base || digests.ours == digests.theirs {
            continue;
        }
        let lines = match (slot.base, versions.ours) {
            (Some(base), Some(ours)) => {
                let changed = changed_lines(&lists.base[base].text(), &ours.text());
                places[base].start + changed.start..places[base].start + changed.end
            }
            (Some(base), None) => places[base].clone(),
            (None, _) => {
                let below = previous.map_or(0, |it: usize| places[it].end);
                let above =
                    places.get(previous.map_or(0, |it| it + 1)).map_or(below, |it| it.start);
                below.min(above)..below.max(above)
            }
        };
        edits.push(Edit { slot: at, lines });
    }
    edits
}

fn lines_of(list: &[Element<'_>]) -> Vec<Range<usize>> {
    let mut line = 0;
    let place = |element: &Element<'_>| {
        let first = line + element.space.matches('\n').count();
        line = first + element.text().matches('\n').count();
        first..line + 1
    };
    list.iter().map(place).collect()
}

/// From the first line of `before` that differs to the last.
fn changed_lines(before: &str, after: &str) -> Range<usize> {
    let [before, after] = [before, after].map(|text| Vec::from_iter(text.lines()));
    let head = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let ends = before[head..].iter().rev().zip(after[head..].iter().rev());
    head..before.len() - ends.take_while(|(a, b)| a == b).count()
}
