//! Judges whether a maintainer would act on a group of twins.
//!
//! Two items can do one job and still be too slight to share, or stand where nobody could share
//! them. A group's usefulness is the log of the odds that its closest pair deserves attention.

use keelson_index::TermKind::{Field, Input, Literal};
use rustc_hash::FxHashSet;

use super::{member::Member, placement};
use crate::twins::{
    catalog::Catalog,
    entry::{Entry, Family},
    fitted,
    measures::{Measures, share},
};

/// From here a group in code on the base is reported.
const WORTH_A_LOOK: f32 = 0.5;
/// A base that copies freely has many sure twins to outweigh the doubtful ones, so its bar is lower
/// by this times its repetitiveness. A tidy base's is higher.
const LENIENCE: f32 = 0.8;
/// From here a worker who is adding to it is warned.
const CONFIDENT: f32 = 1.1;
/// From here it is a warning even in code on the base.
const SURE: f32 = 1.5;

/// A shorter function is about as cheap to write again as to import.
const SUBSTANTIAL_LINES: f32 = 12.0;
const SUBSTANTIAL_MEMBERS: usize = 5;
/// By convention, a folder with one of these words in its name holds no part of the product.
const AUXILIARY: &str = "test tests testing fuzz example examples bench benches";

#[derive(Clone, Copy)]
pub(super) struct Usefulness {
    pub(super) log_odds: f32,
    /// From here it deserves a look.
    bar: f32,
}

pub(super) fn weights(family: Family) -> &'static Measures {
    match family {
        Family::Function | Family::Table => &fitted::FUNCTION_WORTH,
        Family::Struct | Family::Enum => &fitted::TYPE_WORTH,
    }
}

/// Every measure of the pair.
pub(super) fn measures<'a>(a: Member<'a>, b: Member<'a>, catalog: &Catalog) -> Measures {
    let comparison = catalog.compare(a.entry, b.entry);
    let (entries, family) = (comparison.entries, comparison.entries[0].family);
    let likeness = comparison.measures().plus(&placement::measures(a, b, catalog));
    let lines = share(a.lines().min(b.lines()) as f32, SUBSTANTIAL_LINES);
    Measures {
        score: likeness.weighed(family.score_weights()),
        few_lines: if family == Family::Function { -lines.ln() } else { 0.0 },
        copied_length: likeness.long * likeness.overlap,
        shared_constants: share(comparison.shared.of(&[Literal]), 2.0),
        both_free: f32::from(entries.iter().all(|it| it.is_free)),
        enums: f32::from(family == Family::Enum),
        conditional: f32::from(entries.iter().any(|it| it.is_conditional)),
        auxiliary: f32::from(entries.iter().any(|it| is_auxiliary(it, catalog))),
        other_inputs: share(comparison.substituted(&[Input]), 0.5),
        same_module_name: f32::from(
            a.file.path != b.file.path
                && module_name(a) == module_name(b)
                && module_name(a).is_some(),
        ),
        parallel_files: parallelism(a, b, catalog),
        repetitive_base: catalog.weights.repetitiveness(),
        ..likeness
    }
}

/// Nothing for the root of a crate.
fn module_name(member: Member<'_>) -> Option<&str> {
    let path = &member.view.tree.modules().of_file(member.file_id)?.path;
    path.rsplit("::").next().filter(|it| !it.is_empty())
}

/// From 0 to 1: how far their files follow one pattern.
fn parallelism<'a>(a: Member<'a>, b: Member<'a>, catalog: &Catalog) -> f32 {
    if a.file.path == b.file.path {
        return 0.0;
    }
    let [ours, theirs] = [a, b].map(|it| -> FxHashSet<_> {
        let entries = catalog.entries_in(it.view.tree, it.file_id).iter();
        entries.map(|&(_, id)| catalog[id].name).collect()
    });
    // One namesake in a small file is the pair itself, and no pattern.
    let shared = ours.intersection(&theirs).count().saturating_sub(1);
    shared as f32 / (ours.len().min(theirs.len()).max(4) - 1) as f32
}

impl Usefulness {
    /// The least for a crowd of long functions that differ only in their literals.
    pub(super) const OF_TEMPLATE: Usefulness = Usefulness { log_odds: SURE, bar: WORTH_A_LOOK };

    pub(super) fn of<'a>(a: Member<'a>, b: Member<'a>, catalog: &Catalog) -> Usefulness {
        let (measures, entry) = (measures(a, b, catalog), &catalog[a.entry]);
        let log_odds = measures.weighed(weights(entry.family));
        // Too few types are labelled for the fit to single these out.
        let is_one_type = matches!(entry.family, Family::Struct | Family::Enum)
            && (entry.name, entry.print.shape) == (b.item().name, b.print().shape)
            && entry.print.terms_of(Field).len() >= SUBSTANTIAL_MEMBERS
            && !is_set_apart(a, catalog)
            && !is_set_apart(b, catalog);
        let bar = (WORTH_A_LOOK - LENIENCE * measures.repetitive_base).min(CONFIDENT);
        let log_odds = match () {
            () if version(&a.file.path) != version(&b.file.path) => log_odds.min(0.0),
            () if is_one_type => log_odds.max(bar),
            () => log_odds,
        };
        Usefulness { log_odds, bar }
    }

    /// For a group of `members`, whose closest pair this is about.
    pub(super) fn among(self, members: &[Member<'_>], catalog: &Catalog) -> Usefulness {
        let weight = weights(catalog[members[0].entry].family).more_twins;
        let counted = members
            .iter()
            .filter(|it| !is_set_apart(**it, catalog) && version(&it.file.path).is_none());
        Usefulness { log_odds: self.log_odds + weight * f32::from(counted.count() > 2), ..self }
    }

    pub(super) fn deserves_a_look(self) -> bool {
        self.log_odds >= self.bar
    }

    pub(super) fn is_confident(self) -> bool {
        self.log_odds >= CONFIDENT
    }

    pub(super) fn is_sure(self) -> bool {
        self.log_odds >= SURE
    }

    /// As a finding's weight.
    pub(super) fn rank(self) -> u32 {
        (1e6 / (1.0 + (-self.log_odds).exp())) as u32
    }

    pub(super) fn max(self, other: Usefulness) -> Usefulness {
        Usefulness { log_odds: self.log_odds.max(other.log_odds), ..self }
    }
}

/// A folder or file such as `v2` or `v1_32` keeps code as one version of a format or an API had it.
fn version(path: &str) -> Option<&str> {
    let is_number = |it: &str| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit());
    let is_version =
        |it: &&str| it.strip_prefix('v').is_some_and(|it| it.split('_').all(is_number));
    path.trim_end_matches(".rs").rsplit('/').find(is_version)
}

/// Whether its place alone lowers the worth of any pair that it is in.
pub(super) fn is_set_apart(member: Member<'_>, catalog: &Catalog) -> bool {
    let entry = &catalog[member.entry];
    entry.is_conditional || is_auxiliary(entry, catalog)
}

/// Such code is built apart from the product, and often could not call its twin. It counts in full
/// where tests do.
pub(super) fn is_auxiliary(entry: &Entry, catalog: &Catalog) -> bool {
    let (folders, file) = entry.path.rsplit_once('/').unwrap_or(("", &entry.path));
    let is_build_script = file == "build.rs" && !folders.split('/').any(|it| it == "src");
    let is_marker = |word: &str| AUXILIARY.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    !catalog.has_tests && (is_build_script || folders.split(['/', '_', '-']).any(is_marker))
}
