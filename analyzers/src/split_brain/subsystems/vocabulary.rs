//! The words that a module or a crate is written in, weighed by how much they say of its subject.

use keelson_index::{FileId, Flags, ItemKind, Name, TermKind, Visibility, words};
use keelson_model::Cancellation;
use rustc_hash::FxHashMap;

use super::Unit;
use crate::{
    View,
    twins::{catalog::Catalog, weights::is_everyday},
};

/// Units that have only everyday words, so that in a small workspace a shared word is still rare.
const IMAGINED_UNITS: f32 = 20.0;
/// From this count a unit counts in full among those that have a word.
const AT_HOME: f32 = 3.0;
/// A unit's heaviest words. The rest grow with its size, and say little of its subject.
const KEPT_WORDS: usize = 150;
/// A word that more units have ties none of them together.
const MAX_UNITS_OF_A_WORD: usize = 100;

type Counts = FxHashMap<Name, f32>;

pub(super) struct Vocabularies {
    /// For each unit, its heaviest words first. Each vector has length 1.
    vectors: Vec<Vec<(Name, f32)>>,
    spellings: FxHashMap<Name, String>,
}

impl Vocabularies {
    pub(super) fn of(view: &View<'_>, catalog: &Catalog, units: &[Unit]) -> Vocabularies {
        let (mut spellings, mut by_file) = (FxHashMap::default(), FxHashMap::default());
        let mut sum = |unit: &Unit| {
            let mut sum = Counts::default();
            for &file in &unit.files {
                let count = || count_words(view, catalog, file, &mut spellings);
                for (&word, count) in by_file.entry(file).or_insert_with(count).iter() {
                    *sum.entry(word).or_default() += count;
                }
            }
            sum
        };
        let counts: Vec<Counts> = units.iter().map(&mut sum).collect();
        let mut spread = Counts::default();
        for (&word, count) in counts.iter().flatten() {
            *spread.entry(word).or_default() += (count / AT_HOME).min(1.0);
        }
        let vector = |counts: &Counts| {
            let weigh = |(&word, count): (&Name, &f32)| {
                let imagined = if is_everyday(word) { IMAGINED_UNITS / 2.0 } else { 0.0 };
                let rarity =
                    (units.len() as f32 + IMAGINED_UNITS) / (spread[&word] + imagined).max(2.0);
                (word, count.ln_1p().powi(3) * rarity.ln())
            };
            let mut vector: Vec<_> = counts.iter().map(weigh).collect();
            vector.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            vector.truncate(KEPT_WORDS);
            let length = vector.iter().map(|it| it.1 * it.1).sum::<f32>().sqrt().max(f32::EPSILON);
            vector.into_iter().map(|(word, weight)| (word, weight / length)).collect()
        };
        Vocabularies { vectors: counts.iter().map(vector).collect(), spellings }
    }

    /// The pairs of units whose cosine is at least `least`, with that cosine.
    pub(super) fn alike(
        &self,
        least: f32,
        cancellation: &Cancellation,
    ) -> Vec<(f32, usize, usize)> {
        let mut holders = FxHashMap::<Name, Vec<(usize, f32)>>::default();
        for (unit, vector) in self.vectors.iter().enumerate() {
            vector
                .iter()
                .for_each(|&(word, weight)| holders.entry(word).or_default().push((unit, weight)));
        }
        let mut pairs = Vec::new();
        for (a, vector) in self.vectors.iter().enumerate() {
            cancellation.unwind_if_cancelled();
            let mut cosines = FxHashMap::<usize, f32>::default();
            for (word, ours) in
                vector.iter().filter(|it| holders[&it.0].len() <= MAX_UNITS_OF_A_WORD)
            {
                for &(b, theirs) in holders[word].iter().filter(|it| it.0 > a) {
                    *cosines.entry(b).or_default() += ours * theirs;
                }
            }
            pairs.extend(cosines.into_iter().filter(|it| it.1 >= least).map(|(b, it)| (it, a, b)));
        }
        pairs
    }

    /// The four that add most to their cosine.
    pub(super) fn shared_words(&self, a: usize, b: usize) -> Vec<&str> {
        let theirs: Counts = self.vectors[b].iter().copied().collect();
        let shared = self.vectors[a].iter().filter_map(|(word, ours)| {
            Some((ours * theirs.get(word)?, self.spellings.get(word)?.as_str()))
        });
        let mut shared: Vec<_> = shared.collect();
        shared.sort_by(|a, b| b.0.total_cmp(&a.0));
        shared.into_iter().take(4).map(|it| it.1).collect()
    }
}

/// How many of a file's items have each word. Types and public names count for more.
fn count_words(
    view: &View<'_>,
    catalog: &Catalog,
    file: FileId,
    spellings: &mut FxHashMap<Name, String>,
) -> Counts {
    let mut counts = Counts::default();
    let Some(summary) = view.files()[file].summary() else { return counts };
    for id in summary.outline.ids() {
        let item = &summary.outline[id];
        let is_test = item.flags.contains(Flags::TEST) && !catalog.has_tests;
        if !item.kind.is_named() || is_test || item.flags.contains(Flags::DOCTEST) {
            continue;
        }
        // A trait dictates the names of its methods.
        let own_name =
            if summary.outline.implemented_trait(id).is_some() { "" } else { &item.text };
        let is_type = matches!(item.kind, ItemKind::Struct | ItemKind::Enum | ItemKind::Trait);
        let weight = 1.0 + f32::from(is_type) + f32::from(item.visibility == Visibility::Public);
        // The fields of a tuple are named by numbers.
        let words = own_name.split('_').flat_map(words::humps);
        for word in words.filter(|it| it.starts_with(char::is_alphabetic)) {
            for stem in words::of_identifier(word).map(|it| Name::of(&it)) {
                *counts.entry(stem).or_default() += weight;
                spellings.entry(stem).or_insert_with(|| word.to_lowercase());
            }
        }
        let terms = summary.detail(id).fingerprint.iter().flat_map(|it| &it.terms);
        for term in terms {
            match term.kind {
                TermKind::Literal => *counts.entry(term.name).or_default() += 2.0,
                TermKind::Doc => *counts.entry(term.name).or_default() += 0.5,
                _ => {}
            }
        }
    }
    counts
}
