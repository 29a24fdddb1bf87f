//! Everything that is measured of a pair of items. A score is a weighted sum of these.

macro_rules! measures {
    ($(#[doc = $meaning:literal] $name:ident,)*) => {
        /// The value of each measure for one pair, or a weight for each.
        #[derive(Clone, Copy)]
        pub(crate) struct Measures {
            $(#[doc = $meaning] pub(crate) $name: f32,)*
        }

        impl Measures {
            pub(crate) const NONE: Measures = Measures { $($name: 0.0,)* };
            /// Each one's name and meaning, in the order of [`Measures::values`].
            pub(crate) const NAMES: &[(&str, &str)] =
                &[$((stringify!($name), $meaning.trim_ascii_start()),)*];

            pub(crate) fn values(&self) -> [f32; Self::NAMES.len()] {
                [$(self.$name,)*]
            }

            pub(crate) fn plus(&self, other: &Measures) -> Measures {
                Measures { $($name: self.$name + other.$name,)* }
            }
        }
    };
}

measures! {
    /// where every pair starts
    constant,

    // Of the two items alone.
    /// how alike their bodies are
    body,
    /// their bodies have the same tokens
    same_body,
    /// the share of their runs of tokens that both have
    overlap,
    /// the runs of tokens that few other items have
    rare_runs,
    /// the rare terms that both bodies have
    shared_terms,
    /// the literals in common
    literals,
    /// the calls in common
    calls,
    /// the types that both name
    types,
    /// the words in common in their locals, fields or variants
    inner_words,
    /// the operators in common
    operators,
    /// the parameter types in common
    inputs,
    /// the return types in common
    outputs,
    /// the rare fields or variants that both declare
    shared_members,
    /// they declare the same fields or variants
    same_members,
    /// they have the same name
    same_name,
    /// how alike their names are
    names,
    /// the rare words that both names have
    shared_words,
    /// the words that only one name has
    extra_words,
    /// how alike their documentation is
    docs,
    /// their values have the same order, or their names are alike
    order_or_name,
    /// each name has a word in place of the other's
    other_words,
    /// each is documented with words in place of the other's
    other_docs,
    /// each uses a field in place of the other's
    other_fields,
    /// each has a literal, call, type or field in place of the other's
    other_terms,
    /// they are methods of differently named types
    other_owners,
    /// a signature names types that few others do
    rare_signature,
    /// both implement a trait, and their bodies differ
    trait_methods,
    /// the branches and operators, which can drift apart
    logic,
    /// the shorter is under 60 tokens
    short,
    /// the shorter is over 60 tokens
    long,
    /// one is longer than the other
    uneven,
    /// both are under a `cfg`
    both_conditional,

    // Of where they stand. None adds to a score.
    /// neither is private, so each author could have used the other's
    both_visible,
    /// they are in one package
    same_package,
    /// they are in two files of one folder
    same_folder,
    /// they are in one file, and their bodies differ
    same_file,
    /// they stand near each other, and their bodies differ
    near,
    /// they stand near each other, under different names
    near_siblings,

    // Of what sharing them would take and save.
    /// their score
    score,
    /// their group has a third twin
    more_twins,
    /// the shorter has under 12 lines
    few_lines,
    /// how much code is the same
    copied_length,
    /// the constants in common, which must not come to differ
    shared_constants,
    /// neither is a method
    both_free,
    /// they are enums
    enums,
    /// one is under a `cfg`
    conditional,
    /// one is built apart from the product
    auxiliary,
    /// each takes a type in place of the other's
    other_inputs,
    /// they are in two modules of one name
    same_module_name,
    /// their files have many items with the same names
    parallel_files,
    /// how freely the base copies functions
    repetitive_base,
}

impl Measures {
    pub(crate) fn weighed(&self, weights: &Measures) -> f32 {
        self.values().iter().zip(weights.values()).map(|(value, weight)| value * weight).sum()
    }
}

/// From 0 to 1, where more than `enough` says no more.
pub(crate) fn share(amount: f32, enough: f32) -> f32 {
    amount.min(enough) / enough
}
