//! Judges whether two items do one job.
//!
//! A score is the log of the odds that they do. Its weights come from a logistic regression on the
//! pairs in `tests/labels`.

use keelson_index::{Name, TermKind::*, Visibility};

use super::{
    comparison::{BODY, Comparison},
    entry::{Entry, Family},
};

/// From here two items are twins, and a worker who is writing one of them is told.
pub(crate) const LIKELY: f32 = 0.0;

/// Added where one of the two is private: whoever wrote the other could not use it.
const PRIVATE: f32 = 1.15;
const BOTH_PUBLIC: f32 = 0.5;
/// The weight of how much the base repeats itself.
const REPETITIVENESS: f32 = 0.75;

/// Traits whose implementations look alike whatever their types mean.
const BOILERPLATE: &str = "Display Debug Default Clone PartialEq PartialOrd Ord Hash Error From";

#[derive(Clone, Copy)]
pub(crate) struct Score {
    /// If one worker could see both.
    pub(crate) together: f32,
    /// If two workers wrote them, blind to each other, so that nothing about the pair was meant.
    pub(crate) apart: f32,
}

impl Comparison<'_> {
    /// Nothing where they are no twins wherever they stand.
    pub(crate) fn score(&self) -> Option<Score> {
        let [a, b] = self.entries;
        let share_a_place = a.name == b.name && a.path == b.path;
        let are_alternatives = share_a_place && a.is_conditional && b.is_conditional;
        if a.family != b.family || are_alternatives || self.is_ruled_out() {
            return None;
        }
        let likeness = match a.family {
            Family::Function => self.of_functions()?,
            Family::Struct | Family::Enum => self.of_types()?,
            Family::Table => self.of_tables()?,
        };
        let access = match a.visibility.min(b.visibility) {
            Visibility::Private => PRIVATE,
            Visibility::Restricted => 0.0,
            Visibility::Public => BOTH_PUBLIC,
        };
        let together = likeness + access + REPETITIVENESS * self.weights.repetitiveness();
        let apart = together.max(likeness + PRIVATE);
        (apart >= LIKELY).then_some(Score { together, apart })
    }

    fn of_functions(&self) -> Option<f32> {
        let [a, b] = self.entries;
        let size = a.print.size.min(b.print.size) as f32;
        if self.is_boilerplate(size) {
            return None;
        }
        // Renaming its locals takes terms from a body, and leaves its runs of tokens.
        let body = self.cosine(BODY).max(self.overlap.powi(2));
        let length = (size.min(300.0) / 60.0).ln();
        let named_alike = share(self.names.shared, 1.8);
        let logic =
            |it: &Entry| f32::from(it.print.branches) + it.print.terms_of(Operator).len() as f32;
        Some(sum([
            (-4.05, 1.0),
            (3.55, body),
            (1.25, self.is_copy().into()),
            (0.5, self.cosine(&[Literal]) * share(self.shared.of(&[Literal]), 0.5)),
            (1.4, named_alike),
            (0.4, self.names.likeness * f32::from(a.is_free || b.is_free)),
            // Logic can drift, so it is worth sharing as plumbing is not.
            (1.2, share(logic(a).min(logic(b)), 5.0)),
            (1.25, length.min(0.0)),
            (1.7, length.max(0.0) * self.overlap),
            (-0.75, length.max(0.0)),
            // Siblings differ by a substitution: another word, type or field in the same role.
            (-0.55, self.names.substituted.ln_1p()),
            (-2.15, self.names.substituted.ln_1p() * named_alike),
            (-0.75, share(self.substituted(&[Input, Output]), 0.5)),
            (-0.55, self.substituted(&[Field]).ln_1p()),
            (-1.8, (a.is_conditional && b.is_conditional).into()),
            (-1.25, (a.name == b.name && a.path == b.path).into()),
            (-3.6, (&*a.text == "main" || &*b.text == "main").into()),
        ]))
    }

    /// A type has little to go by but its name and the names of its members.
    fn of_types(&self) -> Option<f32> {
        let [a, b] = self.entries;
        let [ours, theirs] = self.entries.map(|it| it.print.terms_of(Field).len());
        let shared = self.shared_members;
        let agreement = shared as f32 / (ours + theirs - shared).max(1) as f32;
        let is_comparable = match a.name == b.name {
            true => shared >= 1 || self.is_copy(),
            false => shared >= 3 && agreement >= 0.6 && !a.calls(b) && !b.calls(a),
        };
        is_comparable.then(|| {
            sum([
                (-4.5, 1.0),
                (0.4, self.cosine(BODY)),
                (1.35, self.is_copy().into()),
                (2.05, share(self.names.shared, 1.8)),
                (0.85, (a.name == b.name).into()),
                (0.35, agreement),
                (1.1, share(shared as f32, 6.0)),
                (-0.55, share(self.substituted(&[Type]), 0.5)),
                (-0.55, (a.family == Family::Enum).into()),
            ])
        })
    }

    fn of_tables(&self) -> Option<f32> {
        // Two permutations of one range share every value, so order or name must agree too.
        let support = self.overlap.max(self.names.likeness);
        let values = self.cosine(&[Literal]);
        (values >= 0.7 && support >= 0.5).then_some(5.0 * values + 2.0 * support - 5.0)
    }

    /// A trait makes its implementations alike, so only long and close ones count.
    fn is_boilerplate(&self, size: f32) -> bool {
        let [Some(a), Some(b)] = self.entries.map(|it| it.implemented_trait) else { return false };
        size < 60.0
            || self.overlap < 0.7
            || BOILERPLATE.split(' ').any(|it| [a, b].contains(&Name::of(it)))
    }
}

/// Of weights, each with a measure.
pub(crate) fn sum<const N: usize>(evidence: [(f32, f32); N]) -> f32 {
    evidence.iter().map(|(weight, measure)| weight * measure).sum()
}

/// From 0 to 1, where more than `enough` says no more.
pub(crate) fn share(amount: f32, enough: f32) -> f32 {
    amount.min(enough) / enough
}
