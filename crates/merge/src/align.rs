//! Finds what each element of a list has become in another version of it.

use imara_diff::{Algorithm, Diff, InternedInput};
use keelson_index::syntax::SyntaxKind;
use rustc_hash::FxHashMap;

use crate::element::{Element, Kind, Order};

/// The share of words that an element keeps through a rename.
pub(crate) const ALIKE: f32 = 0.6;
/// Beyond so many pairs of changed elements, only their keys are compared.
const MAX_PAIRS: usize = 10_000;

/// For each element of `after`, its position in `before`. Only a free order lets elements move.
pub(crate) fn align(
    before: &[Element<'_>],
    after: &[Element<'_>],
    order: Order,
) -> Vec<Option<usize>> {
    let mut input = InternedInput::default();
    input.update_before(before.iter().map(Element::digest));
    input.update_after(after.iter().map(Element::digest));
    let diff = Diff::compute(Algorithm::Histogram, &input);

    let mut kept = (0..before.len()).filter(|&at| !diff.is_removed(at as u32));
    let origin = |at: usize| if diff.is_added(at as u32) { None } else { kept.next() };
    let mut aligner = Aligner { before, after, origins: (0..after.len()).map(origin).collect() };
    let gaps: Vec<_> = diff
        .hunks()
        .map(|hunk| [hunk.before, hunk.after].map(|it| Vec::from_iter(it.map(|at| at as usize))))
        .collect();
    if order == Order::Free {
        let [mut gone, mut new] =
            [0, 1].map(|side| gaps.iter().flat_map(|it| it[side].clone()).collect());
        aligner.pair_by_key(&mut gone, &mut new);
        aligner.pair_by_likeness(&gone, &new, order);
    } else {
        for [gone, new] in gaps {
            aligner.pair_by_likeness(&gone, &new, order);
        }
    }
    aligner.origins
}

/// From 0 to 1: the share of their words that two elements have in common.
pub(crate) fn likeness(a: &Element<'_>, b: &Element<'_>) -> f32 {
    Words::of(a).likeness(&Words::of(b))
}

struct Aligner<'e, 'a> {
    before: &'e [Element<'a>],
    after: &'e [Element<'a>],
    origins: Vec<Option<usize>>,
}

impl Aligner<'_, '_> {
    /// Takes out the pairs whose key only they have.
    fn pair_by_key(&mut self, gone: &mut Vec<usize>, new: &mut Vec<usize>) {
        let mut by_key = FxHashMap::<&str, [Vec<usize>; 2]>::default();
        for (side, positions, elements) in [(0, &*gone, self.before), (1, &*new, self.after)] {
            for &at in positions.iter().filter(|&&at| !elements[at].traits.may_repeat) {
                by_key.entry(&elements[at].traits.key).or_default()[side].push(at);
            }
        }
        for [was, is] in by_key.values() {
            if let (&[was], &[is]) = (&was[..], &is[..]) {
                self.origins[is] = Some(was);
                gone.retain(|&at| at != was);
            }
        }
        new.retain(|&at| self.origins[at].is_none());
    }

    /// The best pairs first.
    fn pair_by_likeness(&mut self, gone: &[usize], new: &[usize], order: Order) {
        if gone.len() * new.len() > MAX_PAIRS {
            return;
        }
        let new_words = Vec::from_iter(new.iter().map(|&at| Words::of(&self.after[at])));
        let (mut candidates, is_only_pair) = (Vec::new(), gone.len() == 1 && new.len() == 1);
        for &was in gone {
            let words = Words::of(&self.before[was]);
            for (&is, new_words) in new.iter().zip(&new_words) {
                let (old, new) = (&self.before[was].traits, &self.after[is].traits);
                let (has_key, likeness) = (old.key == new.key, words.likeness(new_words));
                let is_import = self.before[was].is(SyntaxKind::USE);
                let is_candidate = match order {
                    _ if old.kind != new.kind => false,
                    _ if is_import || old.kind == Kind::Token => has_key,
                    Order::Free => likeness >= ALIKE || has_key && !old.may_repeat,
                    Order::Fixed | Order::Logic => likeness >= ALIKE || has_key || is_only_pair,
                };
                candidates.extend(is_candidate.then_some((f32::from(has_key) + likeness, was, is)));
            }
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut pairs = Vec::<(usize, usize)>::new();
        for (_, was, is) in candidates {
            let is_in_way = |&(other_was, other_is): &(usize, usize)| {
                let crosses = (other_was < was) != (other_is < is);
                other_was == was || other_is == is || crosses && order != Order::Free
            };
            if !pairs.iter().any(is_in_way) {
                pairs.push((was, is));
                self.origins[is] = Some(was);
            }
        }
    }
}

/// Sorted.
struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn of(element: &Element<'a>) -> Words<'a> {
        let words = element.code.split(|it: char| !it.is_alphanumeric() && it != '_');
        let mut words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        words.sort_unstable();
        Words(words)
    }

    fn likeness(&self, other: &Words<'_>) -> f32 {
        let mut rest = other.0.iter().peekable();
        let is_shared = |word: &&&str| {
            while rest.next_if(|it| it < word).is_some() {}
            rest.next_if_eq(word).is_some()
        };
        let shared = self.0.iter().filter(is_shared).count();
        2.0 * shared as f32 / (self.0.len() + other.0.len()).max(1) as f32
    }
}
