//! How much it says that two items share a term: the rarer it is on the base, the more.
//!
//! Only the base is counted, so a score never depends on what other workers have typed. The base is
//! padded with imagined items of everyday Rust, so that in a young repository `len` is still common.

use std::sync::LazyLock;

use keelson_index::{Digest, Fingerprint, ItemKind, Name, Term, TermKind, words};
use rustc_hash::FxHashSet;

use super::{persistent::LayeredMap, source::Source};

const IMAGINED_ITEMS: u32 = 1_000;
/// How many of those use each everyday term.
const IMAGINED_USES: u32 = 150;
/// The share of a swarm's long functions that are copies of one in another file.
const USUAL_COPIES: f32 = 0.01;
const MAX_REPETITIVENESS: f32 = 0.5;
const RARE_RUN_USES: u32 = 3;
/// A shorter function can equal another by chance.
pub(crate) const LONG_FUNCTION_TOKENS: u32 = 40;

const EVERYDAY: &str = "\
    0 1 2 3 4 \"\" + - * / < > <= >= == != && || += -= \
    Some None Ok Err Option Result Error Vec String Box Arc Rc HashMap HashSet BTreeMap Default T \
    u8 u16 u32 u64 usize i32 i64 f32 f64 bool char str \
    new default from into clone len is_empty iter iter_mut into_iter map filter filter_map collect \
    get get_mut set insert remove push push_str pop contains next unwrap unwrap_or unwrap_or_else \
    expect ok ok_or ok_or_else map_err and_then is_some is_none as_ref as_str to_string to_owned \
    format write writeln println vec matches assert assert_eq min max find any all enumerate extend \
    sum copied cloned with_capacity lock trim chars parse main run build create add update init \
    is has to as with of for try make check handle process \
    a b c e f i j k n s t v x y it id idx index item value val name key data input out output result \
    res err buf text count total size kind state config ctx args path inner other";

/// A copy is cheap.
#[derive(Clone, Default)]
pub(crate) struct Weights {
    items: u32,
    long_functions: u32,
    /// How many of those have their shape in an earlier file.
    copies: u32,
    /// How many items have each.
    uses: LayeredMap<Term, u32>,
    runs: LayeredMap<u32, u32>,
    /// How many files have a long function of each.
    shapes: LayeredMap<Digest, u32>,
}

/// An item's terms, weighed.
#[derive(Clone)]
pub(crate) struct Vector {
    /// For each term, its weight squared.
    pub(crate) squares: Box<[f32]>,
    pub(crate) mass: SquaredWeights,
}

/// Sums of squared weights, by kind of term.
#[derive(Clone, Default)]
pub(crate) struct SquaredWeights([f32; TermKind::COUNT]);

impl Weights {
    /// Counts in a file of the base with a `step` of 1, and counts it out with -1.
    pub(crate) fn count(&mut self, source: &Source, with_tests: bool, step: i32) {
        let mut shapes = FxHashSet::default();
        for (summary, id, print) in source.items(with_tests) {
            self.items = self.items.wrapping_add_signed(step);
            self.uses.add_to_each(&print.terms, step);
            self.runs.add_to_each(&print.grams, step);
            let is_function = summary.outline[id].kind == ItemKind::Function;
            if is_function && print.size >= LONG_FUNCTION_TOKENS {
                self.long_functions = self.long_functions.wrapping_add_signed(step);
                shapes.insert(print.shape);
            }
        }
        for shape in shapes {
            let is_alone = self.shapes.add(shape, step) == u32::from(step > 0);
            self.copies = self.copies.wrapping_add_signed(if is_alone { 0 } else { step });
        }
    }

    /// From near 0, for a term that every item has, to 1, for one that only two have.
    pub(crate) fn of_term(&self, term: Term) -> f32 {
        let imagined = if is_everyday(term.name) { IMAGINED_USES } else { 0 };
        self.of_uses(self.uses.get(&term).unwrap_or(&0) + imagined)
    }

    /// How freely the base copies functions from file to file: 0 as swarms do, and below that
    /// where people share them. In a tidy base a mere likeness is more often meant.
    pub(crate) fn repetitiveness(&self) -> f32 {
        let copies = self.copies as f32 + USUAL_COPIES * IMAGINED_ITEMS as f32;
        let share = copies / (IMAGINED_ITEMS + self.long_functions) as f32;
        (share / USUAL_COPIES).ln().clamp(-1.2, MAX_REPETITIVENESS)
    }

    pub(crate) fn is_rare_run(&self, run: u32) -> bool {
        self.runs.get(&run).is_none_or(|&uses| uses <= RARE_RUN_USES)
    }

    pub(crate) fn vector(&self, print: &Fingerprint) -> Vector {
        let squares: Box<[f32]> = print.terms.iter().map(|&it| self.of_term(it).powi(2)).collect();
        let mut mass = SquaredWeights::default();
        print.terms.iter().zip(&squares).for_each(|(term, &square)| mass.add(term.kind, square));
        Vector { squares, mass }
    }

    fn of_uses(&self, uses: u32) -> f32 {
        let rarity = |uses: u32| ((IMAGINED_ITEMS + self.items) as f32 / uses as f32).ln();
        rarity(uses.max(2)) / rarity(2)
    }
}

/// Whether any Rust code is likely to have this word, name or value.
pub(crate) fn is_everyday(name: Name) -> bool {
    static NAMES: LazyLock<FxHashSet<Name>> = LazyLock::new(|| {
        let whole = EVERYDAY.split_whitespace();
        let plain = whole.clone().filter(|it| it.bytes().all(|byte| byte.is_ascii_lowercase()));
        let stems = plain.flat_map(words::of_identifier).map(|stem| Name::of(&stem));
        whole.map(Name::of).chain(stems).collect()
    });
    NAMES.contains(&name)
}

impl SquaredWeights {
    pub(crate) fn add(&mut self, kind: TermKind, square: f32) {
        self.0[kind as usize] += square;
    }

    pub(crate) fn of(&self, kinds: &[TermKind]) -> f32 {
        kinds.iter().map(|&kind| self.0[kind as usize]).sum()
    }
}
