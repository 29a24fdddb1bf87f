//! Names a part after its main type or function, or after the words that set its items apart.

use std::collections::{BTreeMap, BTreeSet};

use keelson_index::PieceKind;

use super::{themes, units::Unit};

/// Keywords, built-in types and crates, and the stems that Cargo and rustc give a meaning.
const RESERVED: &str = "abstract alloc as async await become bool box break char const continue core \
    crate do dyn else enum extern false final fn for gen if impl in let lib loop macro main match mod move mut \
    override priv pub ref return self static std str struct super test tests trait true try type \
    typeof union unsafe unsized use virtual where while yield";

/// They say nothing of what an item is about.
const FILLER: &str = "after all and are before can does for from get has impl inner into its mut new non not \
    ref self should test tests the try unchecked when with without works";

pub(super) struct Namer {
    /// The words of the module's name and of its main type's, which are true of every part.
    ambient: BTreeSet<String>,
    /// The types that take up so much of the file that their methods need no mention of them.
    dominant: BTreeSet<String>,
    /// How much of the whole file each word covers.
    everywhere: BTreeMap<String, f64>,
    taken: BTreeSet<String>,
}

impl Namer {
    pub(super) fn new(
        units: &[Unit<'_>],
        module: &str,
        main_type: Option<&str>,
        mut taken: BTreeSet<String>,
    ) -> Namer {
        let ambient = main_type.into_iter().chain([module]).flat_map(words).collect();
        taken.extend(RESERVED.split(' ').chain([module]).map(str::to_owned));
        let all: Vec<_> = units.iter().collect();
        let owners: BTreeSet<_> = units.iter().filter_map(|it| Some(&it.owner?.name)).collect();
        let dominant = owners.into_iter().filter(|name| share(&all, name) >= 1.0 / 3.0);
        Namer { ambient, dominant: dominant.cloned().collect(), everywhere: tally(units), taken }
    }

    /// `sort` is its theme, or the value that all of its families name.
    pub(super) fn name(&mut self, part: &[&Unit<'_>], sort: Option<&str>) -> String {
        let mut candidates = Vec::from_iter(sort.map(|it| words(it).join("_")));
        candidates.extend(self.after_type(part));
        candidates.extend(after_function(part));
        let ranked = self.ranked_words(part);
        if let Some(first) = ranked.first() {
            candidates.extend(self.owner_of(part).map(|owner| format!("{owner}_{first}")));
            let rest: Vec<_> =
                part.iter().copied().filter(|it| !topics(it).contains(first)).collect();
            let is_new = |it: &String| !it.starts_with(first) && !first.starts_with(it);
            let second = self.ranked_words(&rest).into_iter().find(is_new);
            let both = second.map(|second| format!("{first}_and_{second}"));
            let is_narrow = weight(&rest) > weight(part) * 0.6;
            candidates.extend(both.clone().filter(|_| is_narrow));
            candidates.extend([first.clone()].into_iter().chain(both));
        }
        candidates.retain(|name| name.is_ascii());
        let stem = candidates.first().cloned().unwrap_or_else(|| "items".to_owned());
        let numbered = (2..).map(|nth| format!("{stem}_{nth}"));
        let spare = [stem.clone(), format!("{stem}_impls")].into_iter().chain(numbered);
        let mut names = candidates.into_iter().chain(spare);
        names.find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }

    /// After a type that the part defines and that takes up half of it, in short and in full.
    fn after_type(&self, part: &[&Unit<'_>]) -> Vec<String> {
        let mut types = part.iter().filter_map(|it| it.defined().and(it.type_name()));
        let main = types.rfind(|name| share(part, name) >= 0.5);
        let full = main.map(words).unwrap_or_default();
        let short: Vec<_> = full.iter().filter(|it| !self.ambient.contains(*it)).cloned().collect();
        let names = [short.join("_"), full.join("_")].into_iter();
        names
            .filter(|name| name.starts_with(char::is_alphabetic) && !is_among(FILLER, name))
            .collect()
    }

    /// The type whose methods take up half of the part, in a file that has much else.
    fn owner_of(&self, part: &[&Unit<'_>]) -> Option<String> {
        let mut owners = part.iter().filter_map(|it| Some(&it.owner?.name));
        let owner = owners.find(|name| share(part, name) >= 0.5)?;
        (!self.dominant.contains(owner)).then(|| words(owner).join("_"))
    }

    /// Those that cover most of the part and least of the rest come first.
    fn ranked_words(&self, part: &[&Unit<'_>]) -> Vec<String> {
        let own =
            tally(part.iter().copied()).into_iter().filter(|it| !self.ambient.contains(&it.0));
        let mut scored: Vec<_> =
            own.map(|(word, it)| (it * it / self.everywhere[&word], word)).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|it| it.1).collect()
    }
}

pub(super) fn is_reserved(name: &str) -> bool {
    is_among(RESERVED, name)
}

/// After the start of a function's name, where that function is nearly all of the part.
fn after_function(part: &[&Unit<'_>]) -> Option<String> {
    let total: usize = part.iter().map(|it| it.lines).sum();
    let main = part.iter().find(|it| it.lines * 4 >= total * 3)?;
    let telling: Vec<_> = words(&main.piece.name).into_iter().filter(|it| is_telling(it)).collect();
    (main.piece.kind == PieceKind::Function && !telling.is_empty())
        .then(|| telling[..telling.len().min(2)].join("_"))
}

/// How much of `units` defines a type or belongs to it.
fn share(units: &[&Unit<'_>], type_name: &str) -> f64 {
    let own = units.iter().filter(|it| it.type_name() == Some(type_name));
    own.map(|it| it.lines as f64).sum::<f64>() / units.iter().map(|it| it.lines as f64).sum::<f64>()
}

fn tally<'a>(units: impl IntoIterator<Item = &'a Unit<'a>>) -> BTreeMap<String, f64> {
    let mut tally = BTreeMap::<String, f64>::new();
    for unit in units {
        topics(unit).into_iter().for_each(|it| *tally.entry(it).or_default() += weight(&[unit]));
    }
    tally
}

fn topics(unit: &Unit<'_>) -> BTreeSet<String> {
    let mut topics = words(&unit.piece.name);
    if let PieceKind::Impl { of_trait: Some(name) } = &unit.piece.kind {
        topics.extend(themes::of_trait(name).map_or_else(|| words(name), |it| vec![it.to_owned()]));
    }
    topics.into_iter().filter(|it| is_telling(it)).collect()
}

fn is_telling(word: &str) -> bool {
    word.len() > 2 && word.starts_with(char::is_alphabetic) && !is_among(FILLER, word)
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
