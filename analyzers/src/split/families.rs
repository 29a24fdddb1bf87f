//! The units that a reader expects side by side: a type with its `impl`s and its tests.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::{PieceKind, Role, words};

use super::units::Unit;

/// A table names at least this many of the file's items, and this share of its types or functions.
const TABLE_ENTRIES: usize = 8;
const TABLE_SHARE: f64 = 0.6;
const COMMON_TRAIT_TYPES: usize = 3;

/// The positions of its units, in the order of the file.
pub(super) type Family = Vec<usize>;

/// Every unit's, by the position of its first member that has a name. A type's own `impl`s leave
/// its family beyond `limit` lines, and those of traits beyond twice that.
pub(super) fn of(units: &[Unit<'_>], limit: usize) -> BTreeMap<usize, Family> {
    let heads = heads(units);
    let local_type = |name: &str| heads.get(name).copied().filter(|&it| units[it].is_type());
    let mut head_of = Vec::<usize>::new();
    let mut lines = BTreeMap::<(usize, bool), usize>::new();
    for (at, unit) in units.iter().enumerate() {
        let head = match &unit.piece.kind {
            _ if unit.is_test() => subject_of_test(units, at, &heads, &head_of),
            PieceKind::Impl { of_trait } => {
                let mut names = unit.type_name().into_iter().chain(of_trait.as_deref());
                let in_header = || unit.header_words.iter().find_map(|it| local_type(it));
                names.find_map(|it| heads.get(it).copied()).or_else(in_header)
            }
            PieceKind::MacroCall if unit.owner.is_none() => {
                let types = unit.mentions.iter().filter_map(|it| local_type(&it.name));
                Some(BTreeSet::from_iter(types))
                    .filter(|it| it.len() == 1)
                    .and_then(|it| it.first().copied())
            }
            _ => (0..at).rfind(|&it| are_siblings(units, it, at)).map(|it| head_of[it]),
        };
        let is_of_trait =
            matches!(unit.piece.kind, PieceKind::Impl { of_trait: Some(_) } | PieceKind::MacroCall);
        let fits = |&head: &usize| {
            let held = lines.get(&(head, is_of_trait)).unwrap_or(&0) + unit.lines;
            !unit.is_pinned && held <= if is_of_trait { limit * 2 } else { limit }
        };
        // Items of one name must share a file, however long that is.
        let is_namesake = |name| units.iter().filter(|it| it.defined() == Some(name)).count() > 1;
        let first_namesake = unit.defined().filter(|&it| is_namesake(it)).map(|name| heads[name]);
        let head = first_namesake.or(head.filter(fits)).unwrap_or(at);
        *lines.entry((head, is_of_trait)).or_default() += unit.lines;
        head_of.push(head);
    }
    let mut families = BTreeMap::<usize, Family>::new();
    for (at, head) in head_of.into_iter().enumerate() {
        families.entry(head).or_default().push(at);
    }
    families
}

/// Whether the family of `head` belongs to the file as a whole, or cannot move.
pub(super) fn stays(head: &Unit<'_>, units: &[Unit<'_>], heads: &BTreeMap<&str, usize>) -> bool {
    let first_word = head.piece.name.split('_').next().unwrap_or_default();
    let is_constructor = head.owner.is_some()
        && matches!(first_word, "new" | "from" | "with")
        && head.mentions.iter().all(|it| it.name != "self");
    head.is_pinned
        || is_constructor
        || is_table(head, units, heads)
        || is_common_trait(head, units, heads)
}

/// The first unit of each name.
pub(super) fn heads<'a>(units: &'a [Unit<'_>]) -> BTreeMap<&'a str, usize> {
    units.iter().enumerate().rev().filter_map(|(at, unit)| Some((unit.defined()?, at))).collect()
}

/// Forms of one function, such as `push` and `try_push`, or constants of one run.
fn are_siblings(units: &[Unit<'_>], earlier: usize, later: usize) -> bool {
    const FORMS: [&str; 11] =
        ["checked", "from", "get", "impl", "inner", "mut", "ref", "set", "to", "try", "unchecked"];
    let (a, b) = (&units[earlier], &units[later]);
    let stem = |unit: &Unit<'_>| {
        Vec::from_iter(
            unit.piece.name.split('_').filter(|it| !FORMS.contains(it)).map(str::to_owned),
        )
    };
    let is_free = |it: &Unit<'_>| !it.is_pinned && !it.is_test();
    let is_alike = a.piece.kind == b.piece.kind && a.type_name() == b.type_name();
    is_alike
        && is_free(a)
        && match a.piece.kind {
            PieceKind::Function => stem(a) == stem(b),
            PieceKind::Value => {
                earlier + 1 == later && stem(a).iter().any(|it| stem(b).contains(it))
            }
            _ => false,
        }
}

/// The item that a test is named after, or else the type that it follows.
fn subject_of_test(
    units: &[Unit<'_>],
    at: usize,
    heads: &BTreeMap<&str, usize>,
    head_of: &[usize],
) -> Option<usize> {
    let ours: BTreeSet<_> = words::of_identifier(&units[at].piece.name).collect();
    let previous = head_of.last().copied();
    let fit = |(name, &head): (&&str, &usize)| {
        let theirs: BTreeSet<_> = words::of_identifier(name).collect();
        let fits = !units[head].is_test() && theirs.is_subset(&ours);
        fits.then_some((Some(head) == previous, theirs.len(), head))
    };
    heads
        .iter()
        .filter_map(fit)
        .max()
        .map(|(.., head)| head)
        .or(previous.filter(|&it| units[it].piece.kind == PieceKind::Type))
}

/// Whether so many of the file's types implement it that it belongs to no one part.
fn is_common_trait(unit: &Unit<'_>, units: &[Unit<'_>], heads: &BTreeMap<&str, usize>) -> bool {
    let kind = PieceKind::Impl { of_trait: Some(unit.piece.name.clone()) };
    let types = units.iter().filter(|it| it.piece.kind == kind).filter_map(Unit::type_name);
    unit.piece.kind == PieceKind::Trait
        && BTreeSet::from_iter(types.filter(|it| heads.contains_key(it))).len()
            >= COMMON_TRAIT_TYPES
}

/// Whether it lists most of the file's types or functions, and so belongs to no one part.
fn is_table(unit: &Unit<'_>, units: &[Unit<'_>], heads: &BTreeMap<&str, usize>) -> bool {
    let in_code =
        unit.mentions.iter().filter(|it| it.role == Role::Bare && it.conditions != ["doc"]);
    let named: BTreeSet<_> = in_code.filter_map(|it| heads.get(&*it.name)).collect();
    [PieceKind::Type, PieceKind::Function].iter().any(|kind| {
        let is_counted = |at: &&usize| units[**at].piece.kind == *kind && !units[**at].is_test();
        let entries = named.iter().copied().filter(is_counted).count();
        let all = heads.values().filter(is_counted).count();
        entries >= TABLE_ENTRIES && entries as f64 >= TABLE_SHARE * all as f64
    })
}

/// For a file of many like items, the value by which each says what sort it is, as with
/// `Category::Output`: of one enum, most of them name exactly one variant.
pub(super) fn sorts<'a>(units: &'a [Unit<'_>], families: &[Family]) -> Vec<Option<&'a str>> {
    let mut by_enum = BTreeMap::<&str, Vec<BTreeSet<&str>>>::new();
    for (at, family) in families.iter().enumerate() {
        let code = family.iter().map(|&it| &units[it]).filter(|it| !it.is_test());
        for mention in code.flat_map(|it| &it.mentions) {
            if let Role::After(owner) = &mention.role
                && [owner, &mention.name].iter().all(|it| it.starts_with(char::is_uppercase))
                && owner != "Self"
            {
                let named =
                    by_enum.entry(owner).or_insert_with(|| vec![BTreeSet::new(); families.len()]);
                named[at].insert(&mention.name);
            }
        }
    }
    let only = |named: BTreeSet<&'a str>| named.first().copied().filter(|_| named.len() == 1);
    let candidates = by_enum.into_values().map(|it| Vec::from_iter(it.into_iter().map(only)));
    let sorted = |sorts: &Vec<Option<&str>>| sorts.iter().flatten().count();
    let is_telling = |sorts: &Vec<Option<&str>>| {
        let values = BTreeSet::from_iter(sorts.iter().flatten()).len();
        sorted(sorts) * 2 > families.len() && values > 1 && values * 3 <= sorted(sorts)
    };
    candidates.filter(is_telling).max_by_key(sorted).unwrap_or_else(|| vec![None; families.len()])
}
