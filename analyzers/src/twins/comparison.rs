//! Measures what two items share and what each has to itself.

use keelson_index::{Digest, TermKind, TermKind::*};

use super::{
    entry::{Entry, Family},
    names::{Agreement, Words},
    weights::{LONG_FUNCTION_TOKENS, SquaredWeights, Vector, Weights},
};

pub(crate) const BODY: &[TermKind] = &[Literal, Callee, Type, Field, Local, Operator];

/// An entry under one set of weights.
#[derive(Clone)]
pub(crate) struct Profile {
    pub(crate) vector: Vector,
    words: Words,
    /// How many branches and kinds of operator it has.
    logic: f32,
    /// The sequence of its fields, if it has any.
    members: Option<Digest>,
}

/// Every measure is symmetric, and depends on nothing but the two items and the base's weights.
pub(crate) struct Comparison<'a> {
    pub(crate) entries: [&'a Entry; 2],
    pub(crate) weights: &'a Weights,
    pub(crate) names: Agreement,
    pub(crate) shared: SquaredWeights,
    /// The share of their runs of tokens that both have.
    pub(crate) overlap: f32,
    profiles: [&'a Profile; 2],
}

impl Profile {
    pub(crate) fn of(entry: &Entry, weights: &Weights) -> Profile {
        let print = &entry.print;
        let members = print.terms_of(Field).iter().map(|it| it.name);
        Profile {
            vector: weights.vector(print),
            words: Words::of(&entry.text, weights),
            logic: f32::from(print.branches) + print.terms_of(Operator).len() as f32,
            members: (members.len() > 0).then(|| members.fold(Digest::default(), Digest::with)),
        }
    }
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(
        a: (&'a Entry, &'a Profile),
        b: (&'a Entry, &'a Profile),
        weights: &'a Weights,
    ) -> Self {
        let mut shared = SquaredWeights::default();
        for at in a.0.print.terms_shared_with(&b.0.print) {
            shared.add(a.0.print.terms[at].kind, a.1.vector.squares[at]);
        }
        Comparison {
            entries: [a.0, b.0],
            profiles: [a.1, b.1],
            weights,
            names: a.1.words.compare(&b.1.words),
            shared,
            overlap: a.0.print.overlap(&b.0.print),
        }
    }

    /// They are opposites, or one is built on the other. No third item can make them twins.
    pub(crate) fn contradiction(&self) -> Option<&'static str> {
        let [a, b] = self.entries;
        // Two copies of a recursive type each name the other.
        let is_built_on_the_other = match a.family {
            Family::Function | Family::Table => self.overlap < 0.6,
            Family::Struct | Family::Enum => self.overlap < 0.6 || a.name != b.name,
        };
        if is_built_on_the_other && (a.calls(b) || b.calls(a)) {
            Some("one uses the other")
        } else if self.have_opposed_names() && !self.is_long_copy() {
            Some("their names are opposites")
        } else {
            self.are_inverses().then_some("each returns what the other takes")
        }
    }

    /// The cosine of their terms of these kinds.
    pub(crate) fn cosine(&self, kinds: &[TermKind]) -> f32 {
        let [ours, theirs] = self.masses(kinds);
        self.shared.of(kinds) / (ours * theirs).sqrt().max(f32::EPSILON)
    }

    /// The lesser of the masses that each has to itself. It is high for siblings, where one has
    /// `Tcp` for the other's `Udp`, and zero where one has merely grown.
    pub(crate) fn substituted(&self, kinds: &[TermKind]) -> f32 {
        let [ours, theirs] = self.masses(kinds);
        (ours.min(theirs) - self.shared.of(kinds)).max(0.0)
    }

    pub(crate) fn greater_mass(&self, kinds: &[TermKind]) -> f32 {
        let [ours, theirs] = self.masses(kinds);
        ours.max(theirs)
    }

    pub(crate) fn lesser_logic(&self) -> f32 {
        self.profiles[0].logic.min(self.profiles[1].logic)
    }

    pub(crate) fn have_same_members(&self) -> bool {
        let [ours, theirs] = self.profiles.map(|it| it.members);
        ours.is_some() && ours == theirs
    }

    fn have_opposed_names(&self) -> bool {
        self.profiles[0].words.oppose(&self.profiles[1].words)
    }

    /// How many runs of tokens both have, and hardly any other item on the base.
    pub(crate) fn rare_runs(&self) -> usize {
        let shared = self.entries[0].print.grams_shared_with(&self.entries[1].print);
        shared.filter(|&it| self.weights.is_rare_run(it)).count()
    }

    /// Their signatures may differ, as those of two types' methods do.
    pub(crate) fn has_one_body(&self) -> bool {
        self.entries[0].print.body == self.entries[1].print.body
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.entries[0].print.shape == self.entries[1].print.shape
    }

    fn masses(&self, kinds: &[TermKind]) -> [f32; 2] {
        self.profiles.map(|it| it.vector.mass.of(kinds))
    }

    fn is_long_copy(&self) -> bool {
        self.is_copy()
            && self.entries[0].family == Family::Function
            && self.entries[0].print.size >= LONG_FUNCTION_TOKENS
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
