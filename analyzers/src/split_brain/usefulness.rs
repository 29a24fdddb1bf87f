//! Judges whether a maintainer would act on a group of twins.
//!
//! Two items can do one job and still be too slight to share, or stand where nobody could share
//! them. A group's usefulness is the log of the odds that it deserves attention. Its weights, all but
//! that for a copied type, come from a logistic regression on the groups in `tests/labels`.

use keelson_index::TermKind::Literal;

use super::member::Member;
use crate::twins::catalog::Catalog;
use crate::twins::entry::Entry;
use crate::twins::entry::Family;
use crate::twins::score::share;
use crate::twins::score::sum;

/// From here, at the least, a group in code on the base is reported.
const WORTH_A_LOOK: f32 = 0.7;
/// From here a worker who is adding to it is warned.
const CONFIDENT: f32 = 1.5;
/// From here it is a warning even in code on the base.
const SURE: f32 = 2.0;

/// A shorter function is about as cheap to write again as to import.
const SUBSTANTIAL_LINES: u32 = 12;
const SUBSTANTIAL_MEMBERS: usize = 5;
/// By convention, a folder with one of these words in its name holds no part of the product.
const AUXILIARY: &str = "test tests testing fuzz example examples bench benches";

#[derive(Clone, Copy)]
pub(super) struct Usefulness {
    log_odds: f32,
    /// From here it deserves a look.
    bar: f32,
}

/// The closest pair of a group.
#[derive(Clone, Copy)]
pub(super) struct ClosestPair<'a> {
    pub(super) members: [Member<'a>; 2],
    pub(super) score: f32,
    /// How many times the group's size their whole circle of twins is. Many loose likenesses are
    /// the mark of a pattern, and not of one idea.
    pub(super) circle: f32,
}

impl Usefulness {
    pub(super) fn of(closest: ClosestPair<'_>, catalog: &Catalog) -> Usefulness {
        let ClosestPair { members: [a, b], score, circle } = closest;
        let comparison = catalog.compare(a.entry, b.entry);
        let entries = comparison.entries;
        let lines = match entries[0].family {
            Family::Function => a.lines().min(b.lines()),
            _ => SUBSTANTIAL_LINES,
        };
        let share_a_file = a.is_in(b.view) && a.file_id == b.file_id;
        let is_one_type = matches!(entries[0].family, Family::Struct | Family::Enum)
            && entries[0].name == entries[1].name
            && comparison.is_copy()
            && comparison.shared_members >= SUBSTANTIAL_MEMBERS;
        let log_odds = sum([
            (0.45, 1.0),
            (0.73, score),
            (0.35, catalog.weights.repetitiveness()),
            (1.1, share(lines as f32, SUBSTANTIAL_LINES as f32).ln()),
            // Shared constants are knowledge, which must not come to differ.
            (0.47, share(comparison.shared.of(&[Literal]), 2.0)),
            (0.5, is_one_type.into()),
            // Whoever wrote the second saw the first, so the differences are meant.
            (-1.5, f32::from(share_a_file) * (1.0 - comparison.overlap)),
            (-0.83, circle.max(1.0).ln()),
            (-0.48, entries.iter().all(|it| it.is_free).into()),
            (-1.0, entries.iter().any(|it| it.is_conditional).into()),
            (-3.3, entries.iter().any(|it| is_auxiliary(it, catalog)).into()),
        ]);
        // A large and tidy base has few sure twins to outweigh the doubtful ones, so it takes a
        // higher bar to keep the whole list worth reading.
        Usefulness { log_odds, bar: WORTH_A_LOOK + (0.75 * catalog.weights.tidiness()).min(0.5) }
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
