//! Judges whether two items do one job. A score is the log of the odds that they do, less a bar.

use keelson_index::{Fingerprint, Name, TermKind, TermKind::*};

use super::{
    comparison::{BODY, Comparison},
    entry::{Entry, Family},
    fitted,
    measures::{Measures, share},
    weights::LONG_FUNCTION_TOKENS,
};

/// From here two items match, and a worker who is writing one of them is told.
pub(crate) const MATCH: f32 = 0.0;
/// From here they are twins, and can found a group.
pub(crate) const LIKELY: f32 = 1.0;

/// Too few tables are labelled for a fit, so these weights were chosen.
const TABLE_SCORE: Measures =
    Measures { constant: LIKELY - 5.0, literals: 5.0, order_or_name: 2.0, ..Measures::NONE };

/// Traits whose implementations look alike whatever their types mean.
const BOILERPLATE: &str = "Display Debug Default Clone PartialEq PartialOrd Ord Hash Error From";
const USUAL_TOKENS: f32 = 60.0;

impl Family {
    pub(crate) fn score_weights(self) -> &'static Measures {
        match self {
            Family::Function => &fitted::FUNCTION_SCORE,
            Family::Struct | Family::Enum => &fitted::TYPE_SCORE,
            Family::Table => &TABLE_SCORE,
        }
    }
}

impl Comparison<'_> {
    /// The most that they can score, wherever they stand. Nothing if that is no match.
    pub(crate) fn score(&self) -> Option<f32> {
        let (weights, rest) = (self.entries[0].family.score_weights(), self.quick_measures());
        // Rare runs take longest to count, and most pairs fall short whatever the count.
        let most_from_runs = weights.rare_runs.max(0.0) * (Fingerprint::SAMPLE as f32).ln_1p();
        if rest.weighed(weights) + most_from_runs < MATCH {
            return None;
        }
        let score = self.with_rare_runs(rest).weighed(weights);
        (score >= MATCH && self.objection().is_none()).then_some(score)
    }

    /// Why they are no twins, whatever they score.
    pub(crate) fn objection(&self) -> Option<&'static str> {
        let [a, b] = self.entries;
        let is_main = |it: &Entry| &*it.text == "main";
        Some(if a.family != b.family {
            "they are different kinds of item"
        } else if a.name == b.name && a.path == b.path && a.is_conditional && b.is_conditional {
            "they are one item under two `cfg`s"
        } else if self.is_boilerplate() {
            "they are short or standard trait methods"
        } else if (is_main(a) || is_main(b)) && self.overlap < 0.7 {
            "one is `main`, and the other is no copy of it"
        } else if a.family == Family::Table && !self.are_one_table() {
            "their values, or the order of those, differ too much"
        } else {
            return self.contradiction();
        })
    }

    pub(crate) fn measures(&self) -> Measures {
        self.with_rare_runs(self.quick_measures())
    }

    fn with_rare_runs(&self, rest: Measures) -> Measures {
        Measures { rare_runs: (self.rare_runs() as f32).ln_1p(), ..rest }
    }

    fn quick_measures(&self) -> Measures {
        let [a, b] = self.entries;
        let cosine = |kind: TermKind| self.cosine(&[kind]);
        let substituted = |kinds: &[TermKind]| self.substituted(kinds).ln_1p();
        let [small, large] = {
            let [ours, theirs] = self.entries.map(|it| it.print.size.max(1) as f32);
            [ours.min(theirs), ours.max(theirs)]
        };
        let length = (small.min(5.0 * USUAL_TOKENS) / USUAL_TOKENS).ln();
        let are_trait_methods = a.implemented_trait.is_some() && b.implemented_trait.is_some();
        Measures {
            constant: 1.0,
            // Renaming its locals takes terms from a body, and leaves its runs of tokens.
            body: self.cosine(BODY).max(self.overlap.powi(2)),
            same_body: f32::from(self.has_one_body()) * share(small, USUAL_TOKENS),
            overlap: self.overlap,
            shared_terms: self.shared.of(BODY).ln_1p(),
            literals: cosine(Literal) * share(self.shared.of(&[Literal]), 0.5),
            calls: cosine(Callee),
            types: cosine(Type),
            inner_words: cosine(Local),
            operators: cosine(Operator),
            inputs: cosine(Input),
            outputs: cosine(Output),
            shared_members: self.shared.of(&[Field]).ln_1p(),
            same_members: f32::from(self.have_same_members()),
            same_name: f32::from(a.name == b.name),
            names: self.names.likeness,
            shared_words: share(self.names.shared, 1.8),
            extra_words: self.names.extra.ln_1p(),
            docs: cosine(Doc),
            order_or_name: self.order_or_name(),
            other_words: self.names.substituted.ln_1p(),
            other_docs: substituted(&[Doc]),
            other_fields: substituted(&[Field]),
            other_terms: substituted(&[Literal, Callee, Type, Field]),
            other_owners: substituted(&[Owner]),
            rare_signature: share(self.greater_mass(&[Input, Output]), 1.5),
            trait_methods: f32::from(are_trait_methods && !self.has_one_body()),
            logic: share(self.lesser_logic(), 5.0),
            short: (-length).max(0.0),
            long: length.max(0.0),
            uneven: (large / small).ln(),
            both_conditional: f32::from(a.is_conditional && b.is_conditional),
            ..Measures::NONE
        }
    }

    /// Two permutations of one range share every value, so order or name must agree too.
    fn are_one_table(&self) -> bool {
        self.cosine(&[Literal]) >= 0.7 && self.order_or_name() >= 0.5
    }

    fn order_or_name(&self) -> f32 {
        self.overlap.max(self.names.likeness)
    }

    /// A trait makes its implementations alike, so only long ones count.
    fn is_boilerplate(&self) -> bool {
        let [Some(a), Some(b)] = self.entries.map(|it| it.implemented_trait) else { return false };
        self.entries.iter().any(|it| it.print.size < LONG_FUNCTION_TOKENS)
            || BOILERPLATE.split(' ').any(|it| [a, b].contains(&Name::of(it)))
    }
}
