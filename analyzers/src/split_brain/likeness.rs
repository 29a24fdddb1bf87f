//! Judges whether two items do one job.
//!
//! A score is roughly the log of the odds that a maintainer would want to hear of the pair. It is
//! symmetric, and depends on nothing but the two items and the base's weights.

use keelson_index::{Name, TermKind, TermKind::*};

use super::{
    entry::{Entry, Family},
    names::{Agreement, Words},
    weights::{Masses, Vector, Weights},
};

/// From here a pair is reported, and from `CONFIDENT` as a warning.
pub(super) const LIKELY: f32 = 1.0;
pub(super) const CONFIDENT: f32 = 3.0;

pub(super) const BODY: &[TermKind] = &[Literal, Callee, Type, Field, Local, Operator];

/// Traits whose implementations look alike whatever their types mean.
const BOILERPLATE: &[&str] = &[
    "Display",
    "Debug",
    "Default",
    "Clone",
    "PartialEq",
    "PartialOrd",
    "Ord",
    "Hash",
    "Error",
    "From",
];

/// An entry under one set of weights.
pub(super) struct Profile {
    pub(super) vector: Vector,
    words: Words,
}

#[derive(Clone, Copy)]
pub(super) struct Score {
    /// If one worker could see both.
    pub(super) together: f32,
    /// If two workers wrote them, blind to each other: being near then shows no intent.
    pub(super) apart: f32,
}

pub(super) struct Comparison<'a> {
    entries: [&'a Entry; 2],
    vectors: [&'a Vector; 2],
    weights: &'a Weights,
    pub(super) names: Agreement,
    shared: Masses,
    /// How many rare terms both bodies have, and how many each has alone, at the least.
    rare_shared: u32,
    rare_apart: u32,
    shared_members: usize,
}

impl Profile {
    pub(super) fn of(entry: &Entry, weights: &Weights) -> Profile {
        Profile { vector: weights.vector(&entry.print), words: Words::of(&entry.text, weights) }
    }
}

impl<'a> Comparison<'a> {
    pub(super) fn new(
        a: (&'a Entry, &'a Profile),
        b: (&'a Entry, &'a Profile),
        weights: &'a Weights,
    ) -> Self {
        let (mut shared, mut rare_shared, mut shared_members) = (Masses::default(), 0, 0);
        let rare = weights.rare_square();
        let mut rare_alone = [0, 0];
        let terms = |(entry, profile): (&'a Entry, &'a Profile)| {
            entry.print.terms.iter().zip(&profile.vector.squares).peekable()
        };
        let mut sides = [terms(a), terms(b)];
        while let Some(term) = sides.iter_mut().filter_map(|side| Some(*side.peek()?.0)).min() {
            match sides.each_mut().map(|side| side.next_if(|it| *it.0 == term).map(|it| *it.1)) {
                [Some(square), Some(_)] => {
                    shared.add(term.kind, square);
                    rare_shared += u32::from(square >= rare && BODY.contains(&term.kind));
                    shared_members += usize::from(term.kind == Field);
                }
                [ours, theirs] => {
                    let is_reference = matches!(term.kind, Literal | Callee | Type | Field);
                    rare_alone[usize::from(ours.is_none())] +=
                        u32::from(is_reference && ours.or(theirs) >= Some(rare));
                }
            }
        }
        Comparison {
            entries: [a.0, b.0],
            vectors: [&a.1.vector, &b.1.vector],
            weights,
            names: a.1.words.compare(&b.1.words),
            shared,
            rare_shared,
            rare_apart: rare_alone[0].min(rare_alone[1]),
            shared_members,
        }
    }

    /// Nothing where they are no twins wherever they stand.
    pub(super) fn score(&self) -> Option<Score> {
        let [a, b] = self.entries;
        let are_alternatives =
            a.name == b.name && a.is_conditional && b.is_conditional && a.path == b.path;
        if a.family != b.family || are_alternatives || self.names.is_opposed && !self.is_long_copy()
        {
            return None;
        }
        let apart = match a.family {
            Family::Function => self.of_functions()?,
            Family::Struct | Family::Enum => self.of_types()?,
            Family::Table => self.of_tables()?,
        };
        (apart >= LIKELY).then(|| Score { together: apart - self.nearness(), apart })
    }

    /// The cosine of their terms of these kinds.
    pub(super) fn cosine(&self, kinds: &[TermKind]) -> f32 {
        let [ours, theirs] = self.vectors.map(|vector| vector.mass.of(kinds));
        self.shared.of(kinds) / (ours * theirs).sqrt().max(f32::EPSILON)
    }

    fn of_functions(&self) -> Option<f32> {
        let [a, b] = self.entries;
        let overlap = a.print.overlap(&b.print);
        let (shorter, longer) =
            (a.print.size.min(b.print.size) as f32, a.print.size.max(b.print.size) as f32);
        let is_wrapper = (a.calls(b) || b.calls(a)) && overlap < 0.6;
        if is_wrapper || self.is_boilerplate(shorter, overlap) || self.are_inverses() {
            return None;
        }
        let body = if self.is_copy() { 1.0 } else { self.cosine(BODY) };
        let steps = self.entries.map(|it| it.print.branches + it.print.statements);
        let namesakes = if a.name == b.name { self.weights.namesakes(a.name) } else { 0 };
        let share = |count: f32, enough: f32| count.min(enough) / enough;
        let flag = f32::from;
        let evidence = [
            (2.0, share(self.names.shared, 1.8)),
            (0.8, self.names.likeness),
            (-0.7, flag(self.names.diverges)),
            (-0.5, (namesakes.clamp(2, 16) as f32 / 2.0).ln()),
            (3.0, body),
            (1.7, self.cosine(&[Literal]) * share(self.shared.of(&[Literal]), 0.5)),
            (1.2, share(self.rare_shared as f32, 4.0)),
            (-0.8, share(self.rare_apart as f32, 3.0)),
            (1.5, overlap),
            (2.5, flag(self.is_copy())),
            (0.5, self.cosine(&[Input, Output])),
            (1.2, shorter / longer),
            (0.6, (shorter.min(300.0) / 60.0).ln()),
            (0.7, share(steps[0].min(steps[1]).into(), 3.0)),
            (-1.0, flag(self.entries.iter().any(|it| it.implemented_trait.is_some()))),
        ];
        Some(evidence.iter().map(|(weight, value)| weight * value).sum::<f32>() - 4.4)
    }

    /// A type has little to go by but its name and the names of its members.
    fn of_types(&self) -> Option<f32> {
        let [a, b] = self.entries;
        let [ours, theirs] = self.entries.map(|it| it.print.terms_of(Field).len());
        let shared = self.shared_members;
        let agreement = shared as f32 / (ours + theirs - shared).max(1) as f32;
        let breadth = shared.min(8) as f32 / 4.0;
        if a.name == b.name {
            let is_alike = agreement >= 0.6 && shared >= 2 && self.cosine(BODY) >= 0.6;
            return (is_alike || self.is_copy()).then_some(LIKELY + agreement + breadth);
        }
        let is_wrapper = a.calls(b) || b.calls(a);
        let is_alike = agreement >= 0.85 && shared >= 4 && self.cosine(BODY) >= 0.9;
        (is_alike && !is_wrapper).then_some(self.names.likeness + breadth)
    }

    fn of_tables(&self) -> Option<f32> {
        let [a, b] = self.entries;
        // Two permutations of one range share every value, so order or name must agree too.
        let support = a.print.overlap(&b.print).max(self.names.likeness);
        let values = self.cosine(&[Literal]);
        (values >= 0.7 && support >= 0.5).then_some(5.0 * values + 2.0 * support - 3.0)
    }

    /// Neighbours were mostly written by someone who saw both, and meant them to differ.
    fn nearness(&self) -> f32 {
        let [a, b] = self.entries;
        match a.family {
            _ if a.path == b.path && self.is_long_copy() => 2.0,
            Family::Function if a.path == b.path => 4.0,
            Family::Function if a.path.folder() == b.path.folder() => 0.8,
            _ if a.path == b.path => 2.5,
            _ => 0.0,
        }
    }

    fn is_copy(&self) -> bool {
        self.entries[0].print.shape == self.entries[1].print.shape
    }

    fn is_long_copy(&self) -> bool {
        self.is_copy()
            && self.entries[0].family == Family::Function
            && self.entries[0].print.size >= 40
    }

    /// A trait makes its implementations alike, so only long and close ones count.
    fn is_boilerplate(&self, size: f32, overlap: f32) -> bool {
        let [Some(a), Some(b)] = self.entries.map(|it| it.implemented_trait) else { return false };
        let is_standard = BOILERPLATE.iter().any(|it| [a, b].contains(&Name::of(it)));
        is_standard || size < 60.0 || overlap < 0.7
    }

    /// Each returns a type that only the other takes, as a parser and a printer do.
    fn are_inverses(&self) -> bool {
        let feeds = |from: &Entry, to: &Entry| {
            let is_taken = |name| {
                to.print.has(Input, name)
                    && !to.print.has(Output, name)
                    && !from.print.has(Input, name)
            };
            from.print.terms_of(Output).iter().any(|term| is_taken(term.name))
        };
        feeds(self.entries[0], self.entries[1]) && feeds(self.entries[1], self.entries[0])
    }
}
