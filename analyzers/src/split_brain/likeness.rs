//! Judges whether two items do one job.
//!
//! A score is roughly the log of the odds that a maintainer would want to hear of the pair. It is
//! symmetric, and depends on nothing but the two items and the base's weights.

use keelson_index::{Name, TermKind, TermKind::*};

use super::{
    entry::{Entry, Family},
    names::{Agreement, Words},
    weights::{LONG_FUNCTION_TOKENS, Masses, Vector, Weights},
};

/// From here a pair is reported to a worker who is writing one of the two, and can cheaply stop.
pub(super) const LIKELY: f32 = 0.0;
/// From here a pair in settled code is reported, and from `CONFIDENT` as a warning.
pub(super) const WORTH_A_LOOK: f32 = 1.0;
pub(super) const CONFIDENT: f32 = 2.0;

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
        let (mut shared, mut shared_members) = (Masses::default(), 0);
        let mut theirs = b.0.print.terms.iter().peekable();
        for (term, &square) in a.0.print.terms.iter().zip(&a.1.vector.squares) {
            while theirs.next_if(|&it| it < term).is_some() {}
            if theirs.peek() == Some(&term) {
                shared.add(term.kind, square);
                shared_members += usize::from(term.kind == Field);
            }
        }
        Comparison {
            entries: [a.0, b.0],
            vectors: [&a.1.vector, &b.1.vector],
            weights,
            names: a.1.words.compare(&b.1.words),
            shared,
            shared_members,
        }
    }

    /// Nothing where they are no twins wherever they stand.
    pub(super) fn score(&self) -> Option<Score> {
        let [a, b] = self.entries;
        let are_alternatives =
            a.name == b.name && a.is_conditional && b.is_conditional && a.path == b.path;
        if a.family != b.family || are_alternatives || self.is_ruled_out() {
            return None;
        }
        let (apart, prior) = match a.family {
            Family::Function => (self.of_functions()?, self.weights.prior()),
            Family::Struct | Family::Enum => {
                (self.of_types()?, 2.0 * self.weights.prior().min(0.0))
            }
            Family::Table => (self.of_tables()?, 0.0),
        };
        let together = apart + prior - self.nearness();
        let apart = apart.max(together);
        (apart >= LIKELY).then_some(Score { together, apart })
    }

    /// They are opposites, or one is built on the other. No third item can make them twins.
    pub(super) fn is_ruled_out(&self) -> bool {
        let [a, b] = self.entries;
        let is_wrapper = (a.calls(b) || b.calls(a)) && a.print.overlap(&b.print) < 0.6;
        is_wrapper || self.names.is_opposed && !self.is_long_copy() || self.are_inverses()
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
        if self.is_boilerplate(shorter, overlap) {
            return None;
        }
        // Renaming its locals takes terms from a body, and leaves its runs of tokens.
        let body = self.cosine(BODY).max(overlap * overlap);
        let length = (shorter.min(300.0) / 60.0).ln();
        let [ours, theirs] = self.entries.map(|it| it.print.branches + it.print.statements);
        let share = |count: f32, enough: f32| count.min(enough) / enough;
        let flag = f32::from;
        let evidence = [
            (4.5, body),
            (1.9, self.cosine(&[Literal]) * share(self.shared.of(&[Literal]), 0.5)),
            (1.5, flag(self.is_copy())),
            (2.5, share(self.names.shared, 1.8)),
            (-1.1, flag(self.names.diverges) * (1.0 - overlap)),
            (1.3, self.cosine(&[Input, Output])),
            // Handlers of one framework share its own types, and so each other's looks.
            (-1.1, share(self.shared.of(&[Input, Output]), 1.0) * flag(!self.is_copy())),
            (1.4, shorter / longer),
            (if length < 0.0 { 1.2 } else { 0.2 }, length),
            (0.4, share(ours.min(theirs).into(), 3.0)),
            (-0.5, flag(self.entries.iter().any(|it| it.implemented_trait.is_some()))),
        ];
        Some(evidence.iter().map(|(weight, value)| weight * value).sum::<f32>() - 5.8)
    }

    /// A type has little to go by but its name and the names of its members.
    fn of_types(&self) -> Option<f32> {
        let [a, b] = self.entries;
        let [ours, theirs] = self.entries.map(|it| it.print.terms_of(Field).len());
        let shared = self.shared_members;
        let agreement = shared as f32 / (ours + theirs - shared).max(1) as f32;
        let breadth = shared.min(8) as f32 / 4.0;
        if a.name == b.name {
            let is_alike = agreement >= 0.6 && shared >= 2 && self.cosine(BODY) >= 0.7;
            return (is_alike || self.is_copy())
                .then_some(agreement * breadth + self.cosine(BODY) - 0.2);
        }
        let is_alike = agreement >= 0.85 && shared >= 4 && self.cosine(BODY) >= 0.9;
        (is_alike && !a.calls(b) && !b.calls(a)).then_some(self.names.likeness + breadth - 1.25)
    }

    fn of_tables(&self) -> Option<f32> {
        let [a, b] = self.entries;
        // Two permutations of one range share every value, so order or name must agree too.
        let support = a.print.overlap(&b.print).max(self.names.likeness);
        let values = self.cosine(&[Literal]);
        (values >= 0.7 && support >= 0.5).then_some(5.0 * values + 2.0 * support - 4.0)
    }

    /// Neighbours were mostly written by someone who saw both, and meant them to differ.
    fn nearness(&self) -> f32 {
        let [a, b] = self.entries;
        let are_neighbours = a.path != b.path && a.path.folder() == b.path.folder();
        let is_near_copy =
            || a.print.size.min(b.print.size) >= 60 && a.print.overlap(&b.print) >= 0.75;
        match a.family {
            // Layers often mirror a small type on purpose, so as not to depend on each other.
            Family::Struct | Family::Enum if self.shared_members < 3 => 2.0,
            // Where the base seldom copies, files of one folder look alike by following a pattern.
            Family::Function if are_neighbours && !self.is_copy() => {
                -1.5 * self.weights.prior().min(0.0)
            }
            _ if a.path != b.path => 0.0,
            Family::Function if self.is_long_copy() => 1.5,
            Family::Function if a.name == b.name && !a.is_method && !b.is_method => 2.0,
            Family::Function if self.names.likeness < 0.2 && is_near_copy() => 2.0,
            Family::Function => 4.8,
            _ => 2.0,
        }
    }

    fn is_copy(&self) -> bool {
        self.entries[0].print.shape == self.entries[1].print.shape
    }

    fn is_long_copy(&self) -> bool {
        self.is_copy()
            && self.entries[0].family == Family::Function
            && self.entries[0].print.size >= LONG_FUNCTION_TOKENS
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
