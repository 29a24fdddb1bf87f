//! "Does this exist already?", asked in words, by signature or with a snippet.

mod answers;
mod clues;
mod library;
mod snippet;
mod thesaurus;

use keelson_model::request::Match;
use rustc_hash::FxHashSet;

use self::{clues::Clues, library::Library};
use crate::Context;

/// Below this, a match has too little in common with the question to be worth a look.
const MIN_SCORE: f32 = 0.15;

/// The best answers to `text`.
pub fn similar(cx: &Context<'_>, text: &str, limit: usize) -> Vec<Match> {
    Search::new(cx).best(text, limit)
}

/// For asking many questions of one view.
pub(crate) struct Search<'a>(Library<'a>);

impl<'a> Search<'a> {
    pub(crate) fn new(cx: &'a Context<'a>) -> Search<'a> {
        Search(Library::of(cx))
    }

    pub(crate) fn best(&self, text: &str, limit: usize) -> Vec<Match> {
        best(&self.0, text, limit)
    }
}

fn best(library: &Library<'_>, text: &str, limit: usize) -> Vec<Match> {
    let scores = match snippet::read(text) {
        Some(drafts) => snippet::score(&drafts, library),
        None => answers::score(&Clues::read(text), library),
    };
    let mut ranked: Vec<_> =
        scores.into_iter().zip(library.places()).filter(|&(score, _)| score >= MIN_SCORE).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut seen = FxHashSet::default();
    let matches = ranked.into_iter().filter_map(|(score, (on, at))| {
        let shelf = &library.shelves[on];
        let (item, detail, _) = shelf.item(at);
        seen.insert((&shelf.file.path, detail.key, detail.digest)).then(|| Match {
            location: library.locate(on, at),
            signature: item.signature().to_owned(),
            score: (score.min(1.0) * 100.0).round() / 100.0,
        })
    });
    matches.take(limit).collect()
}
