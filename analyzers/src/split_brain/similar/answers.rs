//! Scores items against clues. The weights were fitted to questions that models wrote about
//! functions in public repositories.

use keelson_index::{Detail, Fingerprint, Item, ItemKind, Name, Term, TermKind};
use rustc_hash::FxHashMap;

use super::{
    clues::{Clue, Clues, Form},
    library::{FileEntries, Library},
};
use crate::twins::entry::MIN_FUNCTION_TOKENS;

/// So many of the best have their comments read and their twins looked up.
const SHORTLIST: usize = 200;
const MAX_COMMENTS: usize = 10;
/// From this many tokens, a body mentions things in passing.
const TERSE_TOKENS: f32 = 55.0;
/// From here it does more than the one job that a question describes.
const SPRAWLING_TOKENS: f32 = 300.0;
/// What has been built twice is likelier to be wanted again.
const REBUILT: f32 = 1.22;
/// About the score of an item that meets every clue in its name.
const FULL_MARKS: f32 = 1.5;

/// By a term's name, the clues that it meets.
type Echoes = FxHashMap<Name, Vec<(usize, f32)>>;

/// How one item meets the clues.
struct Answer {
    /// For each clue.
    mentions: Vec<Mentions>,
    /// How likely an item of its kind is to be meant.
    fit: f32,
}

/// How prominently an item meets one clue, in its best part and in the others together.
#[derive(Clone, Copy, Default)]
struct Mentions {
    best: f32,
    others: f32,
}

/// From 0 to about 1, for each item of each shelf. A clue counts by how few items meet it.
pub(super) fn score(clues: &Clues, library: &Library<'_>) -> Vec<f32> {
    let wants_type = clues.ask_for_a_type();
    let mut shelves = library.map(|shelf| Answer::all_on(shelf, clues, wants_type));
    let weights = weigh(clues, &shelves);
    let met = |answer: &Answer, strength: fn(&Mentions) -> f32| -> f32 {
        answer.mentions.iter().zip(&weights).map(|(it, weight)| strength(it) * weight).sum()
    };
    // A file whose items are about the question's subject is where its answer would be.
    let topic = |answers: &Vec<Answer>| {
        let all: f32 = answers.iter().map(|answer| met(answer, |it| it.best)).sum();
        0.36 * all / (answers.len() + 3) as f32 * f32::from(clues.form != Form::Signature)
    };
    let topics: Vec<_> = shelves.iter().map(topic).collect();
    let score = |answer: &Answer, on: usize| {
        let own = met(answer, |it| it.best + 0.14 * it.others.min(1.0));
        if own > 0.0 { (own + topics[on]) * answer.fit / FULL_MARKS } else { 0.0 }
    };

    let places: Vec<_> = library.places().collect();
    let mut scores: Vec<_> = places.iter().map(|&(on, at)| score(&shelves[on][at], on)).collect();
    let mut best: Vec<_> = (0..scores.len()).filter(|&at| scores[at] > 0.0).collect();
    best.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    best.truncate(SHORTLIST);
    best.sort_unstable();
    for neighbours in best.chunk_by(|&a, &b| places[a].0 == places[b].0) {
        let on = places[neighbours[0]].0;
        let (shelf, text) = (&library.shelves[on], library.text(on).unwrap_or_default());
        let lines: Vec<_> = text.lines().collect();
        for &position in neighbours {
            let at = places[position].1;
            let (answer, (_, detail, print)) = (&mut shelves[on][at], shelf.item(at));
            let echoes = comments(&lines, detail).flat_map(|it| clues.echoes(it));
            answer.note(0.6 * brevity(print), echoes);
            let boost = if library.has_twin(on, at) { REBUILT } else { 1.0 };
            scores[position] = score(answer, on) * boost;
        }
    }
    scores
}

/// They add up to 1.
fn weigh(clues: &Clues, shelves: &[Vec<Answer>]) -> Vec<f32> {
    let answers = shelves.iter().flatten();
    let items = answers.clone().count() as f32;
    let weight = |(at, clue): (usize, &Clue)| {
        let uses: f32 = answers.clone().map(|it| it.mentions[at].best).sum();
        // A word that no code uses tells little about which code is meant.
        let presence = if uses > 0.0 { 1.0 } else { 0.3 };
        let rarity = presence * (1.0 + (items + 10.0) / (uses + 1.0)).ln();
        rarity.powf(0.55) * if clue.is_vague() { 0.42 } else { 1.0 }
    };
    let weights: Vec<f32> = clues.all.iter().enumerate().map(weight).collect();
    let total = weights.iter().sum::<f32>().max(f32::EPSILON);
    weights.into_iter().map(|it| it / total).collect()
}

impl Answer {
    fn all_on(shelf: &FileEntries, clues: &Clues, wants_type: bool) -> Vec<Answer> {
        let vocabulary = shelf.summary.vocabulary.entries();
        let echoes = vocabulary.map(|(name, text)| (name, clues.echoes(text)));
        let echoes: Echoes = echoes.filter(|(_, echoes)| !echoes.is_empty()).collect();
        let of_path = clues.echoes(shelf.file.path.trim_end_matches(".rs"));
        let answer = |at| {
            let (item, _, print) = shelf.item(at);
            let mut answer = Answer::of(print, clues, &echoes);
            // A path alone says nothing of one item.
            if answer.mentions.iter().any(|it| it.best > 0.0) {
                answer.note(0.82, of_path.iter().copied());
                answer.fit *= fit_of_kind(item, print, wants_type);
            }
            answer
        };
        (0..shelf.len()).map(answer).collect()
    }

    fn of(print: &Fingerprint, clues: &Clues, echoes: &Echoes) -> Answer {
        let meets = |term: &Term| {
            let typed = clues.all.iter().position(|it| *it == Clue::Type(term.kind, term.name));
            let said = echoes.get(&term.name).into_iter().flatten().copied();
            said.chain(typed.map(|clue| (clue, 1.0)))
        };
        // The share of its terms of some kinds that the clues account for.
        let explained = |kinds: &[TermKind], unseen: usize| {
            let terms = kinds.iter().flat_map(|&kind| print.terms_of(kind));
            let met = terms.clone().filter(|it| meets(it).next().is_some()).count();
            met as f32 / (terms.count() + unseen).max(1) as f32
        };
        let fit = if clues.form == Form::Signature {
            1.1 + 0.45 * explained(&[TermKind::Name, TermKind::Input, TermKind::Output], 0)
        } else {
            let is_verdict =
                matches!(print.terms_of(TermKind::Output), [it] if it.name == Name::of("bool"));
            let verdict = if clues.form == Form::LinkStatus { 0.39 } else { -0.09 };
            // A summary that says something else is evidence against.
            let is_summarised = !print.terms_of(TermKind::Doc).is_empty();
            let summary = 0.45 * explained(&[TermKind::Doc], 2) - 0.23 * f32::from(is_summarised);
            let name = 0.07 * explained(&[TermKind::Name], 0);
            (name + summary + verdict * f32::from(is_verdict)).exp()
        };
        let mut answer = Answer { mentions: vec![Mentions::default(); clues.all.len()], fit };
        let brevity = brevity(print);
        for terms in print.terms.chunk_by(|a, b| a.kind == b.kind) {
            answer.note(prominence(terms[0].kind, brevity), terms.iter().flat_map(meets));
        }
        answer
    }

    /// Takes in the clues that one part of the item meets, each with how closely.
    fn note(&mut self, prominence: f32, echoes: impl Iterator<Item = (usize, f32)>) {
        let mut echoes: Vec<_> = echoes.collect();
        echoes.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        echoes.dedup_by_key(|&mut (clue, _)| clue);
        for (clue, closeness) in echoes {
            let (Mentions { best, others }, new) = (self.mentions[clue], prominence * closeness);
            self.mentions[clue] = Mentions { best: best.max(new), others: others + best.min(new) };
        }
    }
}

fn prominence(kind: TermKind, brevity: f32) -> f32 {
    match kind {
        TermKind::Name => 1.0,
        TermKind::Doc | TermKind::Output => 0.88,
        TermKind::Input => 0.77,
        TermKind::Owner => 0.64,
        TermKind::Literal | TermKind::Local => 1.1 * brevity,
        TermKind::Type => 0.96 * brevity,
        TermKind::Callee | TermKind::Field | TermKind::Operator => 0.77 * brevity,
    }
}

/// Most questions describe a job, and one with some substance.
fn fit_of_kind(item: &Item, print: &Fingerprint, wants_type: bool) -> f32 {
    let plainness = 0.978f32.powi(item.arity.min(8).into());
    match item.kind {
        ItemKind::Function if print.size < MIN_FUNCTION_TOKENS => 0.83 * plainness,
        ItemKind::Function => falloff(print, SPRAWLING_TOKENS, 0.23) * plainness,
        _ if wants_type => 0.9,
        _ => 0.7,
    }
}

fn brevity(print: &Fingerprint) -> f32 {
    falloff(print, TERSE_TOKENS, 0.27)
}

/// 1 up to `tokens`, and less for a longer body.
fn falloff(print: &Fingerprint, tokens: f32, steepness: f32) -> f32 {
    (tokens / print.size as f32).min(1.0).powf(steepness)
}

/// The first few above it, and the first few in it.
fn comments<'a>(lines: &[&'a str], detail: &Detail) -> impl Iterator<Item = &'a str> {
    let parts = [detail.first_line..detail.name.line, detail.name.line..detail.last_line + 1];
    parts.into_iter().flat_map(|part| {
        let lines = lines.get(part.start as usize..part.end as usize).unwrap_or_default();
        lines.iter().filter_map(|line| Some(line.split_once("//")?.1)).take(MAX_COMMENTS)
    })
}
