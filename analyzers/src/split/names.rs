//! Names a part after its main type, or after the words that set its items apart.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::PieceKind;

use super::units::Unit;

/// Keywords, built-in types and crates, and the stems that Cargo and rustc give a meaning.
const RESERVED: &str = "abstract alloc async await become bool box break char const continue core \
    crate dyn else enum extern false final gen if impl let lib loop macro main match mod move mut \
    override priv pub ref return self static std str struct super test tests trait true try type \
    typeof union unsafe unsized use virtual where while yield";

/// They say nothing of what an item is about.
const FILLER: &str = "all and are can does for from get has impl inner into its mut new non not \
    ref self should test tests the try unchecked when with without works";

/// What the standard traits are for.
const THEMES: &[(&str, &str)] = &[
    ("compare", "Eq Hash Ord PartialEq PartialOrd"),
    ("convert", "AsMut AsRef Borrow BorrowMut Deref DerefMut From FromStr Into TryFrom"),
    ("format", "Debug Display LowerHex Pointer UpperHex"),
    ("iterate", "DoubleEndedIterator ExactSizeIterator Extend FromIterator IntoIterator Iterator"),
    ("operators", "Add AddAssign BitAnd BitOr Div Index IndexMut Mul Neg Not Sub SubAssign"),
    ("serialize", "Deserialize Serialize"),
];

/// `taken` gains the name.
pub(super) fn choose(
    part: &[&Unit<'_>],
    all: &[Unit<'_>],
    module: &str,
    taken: &mut BTreeSet<String>,
) -> String {
    let mut candidates = Vec::from_iter(main_type(part, module));
    let ranked = ranked_words(part.to_vec(), all, module);
    if let Some(first) = ranked.first() {
        let rest: Vec<_> = part.iter().copied().filter(|it| !topics(it).contains(first)).collect();
        let is_narrow = weight(&rest) > weight(part) * 0.6;
        let second = ranked_words(rest, all, module).into_iter().next().filter(|_| is_narrow);
        candidates.extend(second.map(|second| format!("{first}_and_{second}")));
        candidates.push(first.clone());
        candidates.extend(ranked.iter().skip(1).take(3).map(|it| format!("{first}_{it}")));
    }
    let stem = candidates.first().cloned().unwrap_or_else(|| "items".to_owned());
    let spare =
        [format!("{stem}_impls")].into_iter().chain((2..).map(|nth| format!("{stem}_{nth}")));
    let is_free = |name: &String| {
        name.is_ascii() && !is_among(RESERVED, name) && !taken.contains(name) && name != module
    };
    let name = candidates.into_iter().chain(spare.take(all.len())).find(is_free);
    let name = name.unwrap_or_else(|| format!("part_{}", taken.len()));
    taken.insert(name.clone());
    name
}

/// A type that the part defines, and that takes up half of it.
fn main_type(part: &[&Unit<'_>], module: &str) -> Option<String> {
    let lines = |name: &str| -> usize {
        part.iter().filter(|it| it.type_name() == Some(name)).map(|it| it.lines).sum()
    };
    let types = part.iter().filter_map(|it| it.defined().and(it.type_name()));
    let main = types.max_by_key(|name| lines(name))?;
    let words = words(main);
    let distinct: Vec<_> = words.iter().filter(|it| *it != module).cloned().collect();
    let is_main = lines(main) * 2 >= part.iter().map(|it| it.lines).sum();
    is_main.then(|| if distinct.is_empty() { words } else { distinct }.join("_"))
}

/// Those that cover most of the part and least of the rest come first.
fn ranked_words(part: Vec<&Unit<'_>>, all: &[Unit<'_>], module: &str) -> Vec<String> {
    let tally = |units: Vec<&Unit<'_>>| {
        let mut tally = BTreeMap::<String, f64>::new();
        for unit in units {
            topics(unit)
                .into_iter()
                .for_each(|it| *tally.entry(it).or_default() += weight(&[unit]));
        }
        tally
    };
    let everywhere = tally(all.iter().collect());
    let mut scored: Vec<_> = tally(part).into_iter().filter(|it| it.0 != module).collect();
    scored.iter_mut().for_each(|(word, score)| *score *= *score / everywhere[word]);
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored.into_iter().map(|it| it.0).collect()
}

fn topics(unit: &Unit<'_>) -> BTreeSet<String> {
    let mut topics = words(&unit.piece.name);
    if let PieceKind::Impl { of_trait: Some(name) } = &unit.piece.kind {
        let theme = THEMES.iter().find(|(_, traits)| is_among(traits, name));
        topics.extend(theme.map_or_else(|| words(name), |it| vec![it.0.to_owned()]));
    }
    let is_telling = |word: &String| {
        word.len() > 2 && word.starts_with(char::is_alphabetic) && !is_among(FILLER, word)
    };
    topics.into_iter().filter(is_telling).collect()
}

/// A long item counts for more than a short one, but cannot outvote many.
fn weight(units: &[&Unit<'_>]) -> f64 {
    units.iter().map(|it| (it.lines as f64).sqrt()).sum()
}

/// Unstemmed, since people read them.
fn words(name: &str) -> Vec<String> {
    let parts = name.trim_start_matches("r#").split('_');
    parts.flat_map(keelson_index::words::humps).map(str::to_lowercase).collect()
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|it| it == word)
}
