//! The units that a reader expects side by side: a type with its `impl`s and its tests.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::{PieceKind, Role, words};

use super::units::{Home, Unit};

/// A table names at least this many of the file's items, and this share of its types or functions.
const TABLE_ENTRIES: usize = 8;
const TABLE_SHARE: f64 = 0.6;
const COMMON_TRAIT_TYPES: usize = 3;

/// The positions of its units, in the order of the file.
pub(super) type Family = Vec<usize>;

/// Those that may leave the file. A family stays whole with a member that has to stay.
pub(super) fn movable(units: &[Unit<'_>], cap: usize) -> Vec<Family> {
    let mut heads = BTreeMap::new();
    for (at, unit) in units.iter().enumerate() {
        unit.defined().inspect(|&name| _ = heads.entry(name).or_insert(at));
    }
    let (mut head_of, mut lines) = (Vec::<usize>::new(), vec![0; units.len()]);
    for (at, unit) in units.iter().enumerate() {
        let head = match &unit.piece.kind {
            _ if unit.is_test() => subject_of_test(units, at, &heads, &head_of),
            PieceKind::Impl { of_trait } => {
                let names = unit.type_name().into_iter().chain(of_trait.as_deref());
                names.filter_map(|it| heads.get(it).copied()).next()
            }
            _ => None,
        };
        // Items of one name must share a file, however long that is.
        let head = head.filter(|&it| lines[it] + unit.lines <= cap + cap / 2 && !unit.is_pinned);
        let head = head.or(unit.defined().map(|name| heads[name])).unwrap_or(at);
        lines[head] += unit.lines;
        head_of.push(head);
    }
    let mut families = BTreeMap::<usize, Family>::new();
    head_of
        .into_iter()
        .enumerate()
        .for_each(|(at, head)| families.entry(head).or_default().push(at));
    let stays = |head: usize| {
        let head = &units[head];
        head.is_pinned || is_table(head, units, &heads) || is_common_trait(head, units, &heads)
    };
    families.into_iter().filter(|&(head, _)| !stays(head)).map(|(_, family)| family).collect()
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

/// Moves each short private family to where all of its users are. `homes` has one for each unit.
pub(super) fn follow_users(
    units: &[Unit<'_>],
    families: &[Family],
    homes: &mut [Home],
    cap: usize,
) {
    // A helper's own helpers follow it in the second round.
    for family in families.iter().chain(families) {
        let Some(head) = family.iter().map(|&at| &units[at]).find(|it| it.defined().is_some())
        else {
            continue;
        };
        let lines: usize = family.iter().map(|&at| units[at].lines).sum();
        if !head.piece.access.text.is_empty() || lines > cap / 3 {
            continue;
        }
        let is_user = |at: &usize| {
            let unit = &units[*at];
            let is_product =
                !unit.is_test() && !matches!(unit.piece.kind, PieceKind::Module { .. });
            is_product
                && !family.contains(at)
                && unit
                    .mentions
                    .iter()
                    .any(|it| it.name == head.piece.name && it.role == Role::Bare)
        };
        let users: BTreeSet<_> = (0..units.len()).filter(is_user).map(|at| homes[at]).collect();
        let held = |part| {
            (0..units.len())
                .filter(|&at| homes[at] == Some(part))
                .map(|at| units[at].lines)
                .sum::<usize>()
        };
        if let (Some(&Some(part)), 1) = (users.first(), users.len())
            && held(part) + lines <= cap + cap / 4
        {
            family.iter().for_each(|&at| homes[at] = Some(part));
        }
    }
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
