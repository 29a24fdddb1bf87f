//! Reads a question as code or as words, and scores items against it.

use keelson_index::{Fingerprint, ItemKind, Name, Summary, TermKind, words};
use keelson_model::{Edition, RelPath};
use rustc_hash::FxHashMap;

use super::Haystack;
use crate::split_brain::{
    entry::Entry,
    likeness::{BODY, Comparison, Profile},
    names,
    weights::Weights,
};

const MAX_WORDS: usize = 32;

pub(super) enum Query {
    Snippet(Entry),
    /// Prose, or a signature: its name's words and its types.
    Clues(Vec<Clue>),
}

#[derive(PartialEq)]
pub(super) enum Clue {
    Word(String),
    Type(TermKind, Name),
}

impl Query {
    pub(super) fn parse(text: &str) -> Query {
        let snippet = text.contains(['{', ';', '=']).then(|| snippet(text)).flatten();
        snippet.map_or_else(|| Query::Clues(clues(text)), Query::Snippet)
    }

    /// From 0 to 1, for each item of each haystack.
    pub(super) fn score(&self, haystacks: &[Haystack], weights: &Weights) -> Vec<f32> {
        match self {
            Query::Snippet(entry) => by_code(entry, haystacks, weights),
            Query::Clues(clues) => by_clues(clues, haystacks),
        }
    }
}

/// The largest item in `text`, or its statements as a function.
fn snippet(text: &str) -> Option<Entry> {
    let largest = |text: &str| {
        let summary = Summary::of(text, Edition::default()).ok()?;
        let is_outermost = |&id: &_| {
            summary
                .outline
                .ancestors(summary.outline[id].parent)
                .all(|it| summary.outline[it].kind != ItemKind::Function)
        };
        let entries = summary
            .outline
            .ids()
            .filter(is_outermost)
            .filter_map(|id| Entry::of(&RelPath::default(), &summary, id));
        entries.max_by_key(|entry| entry.print.size)
    };
    let is_item = text.split_whitespace().any(|word| matches!(word, "fn" | "struct" | "enum"));
    let read = || {
        largest(text)
            .or_else(|| (!is_item).then(|| largest(&format!("fn f() {{ {text} }}"))).flatten())
    };
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(Summary::STACK_BYTES);
        parser.spawn_scoped(scope, read).ok()?.join().ok()?
    })
}

fn clues(text: &str) -> Vec<Clue> {
    let is_signature = text.contains("->")
        || text.split_whitespace().any(|word| word == "fn" || word.starts_with("fn("));
    let mut found = Vec::new();
    if is_signature {
        let text = text.split('{').next().unwrap_or(text);
        let (head, output) = text.rsplit_once("->").unwrap_or((text, ""));
        let (name, inputs) = head.split_once('(').unwrap_or(("", head));
        let name = identifiers(name.split('<').next().unwrap_or(name))
            .filter(|it| !matches!(*it, "pub" | "fn" | "async"));
        found.extend(name.flat_map(words::of_identifier).map(Clue::Word));
        let inputs = inputs.split(',').map(|parameter| {
            parameter
                .split_once(':')
                .filter(|it| !it.1.starts_with(':'))
                .map_or(parameter, |it| it.1)
        });
        let types = inputs.map(|it| (TermKind::Input, it)).chain([(TermKind::Output, output)]);
        for (kind, ty) in types {
            let names =
                identifiers(ty).filter(|it| !matches!(*it, "mut" | "self" | "impl" | "dyn"));
            found.extend(names.map(|it| Clue::Type(kind, Name::of(it))));
        }
    } else {
        found.extend(words::of_prose(text).map(Clue::Word));
    }
    let mut clues = Vec::new();
    for clue in found {
        if clues.len() < MAX_WORDS && !clues.contains(&clue) {
            clues.push(clue);
        }
    }
    clues
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|c: char| !c.is_alphanumeric() && !"_'".contains(c));
    pieces.filter(|it| it.starts_with(char::is_alphabetic))
}

fn by_code(entry: &Entry, haystacks: &[Haystack], weights: &Weights) -> Vec<f32> {
    let profile = Profile::of(entry, weights);
    Haystack::map(
        haystacks,
        |_| (),
        |(), source, summary, id, print| {
            let Some(other) = Entry::of(&source.file.path, summary, id) else { return 0.0 };
            let their_profile = Profile::of(&other, weights);
            let comparison = Comparison::new((entry, &profile), (&other, &their_profile), weights);
            let likeness = 0.35 * comparison.cosine(BODY)
                + 0.1 * comparison.cosine(&[TermKind::Literal])
                + 0.25 * entry.print.overlap(print)
                + 0.2 * comparison.names.likeness
                + 0.1 * comparison.cosine(&[TermKind::Input, TermKind::Output]);
            if print.shape == entry.print.shape { likeness.max(0.95) } else { likeness }
        },
    )
}

/// Each clue counts by how few items answer to it, and by how prominently this one does.
fn by_clues(clues: &[Clue], haystacks: &[Haystack]) -> Vec<f32> {
    let prepare = |summary: &Summary| {
        let entries = summary.vocabulary.entries().map(|(name, text)| (name, echoes(clues, text)));
        entries.filter(|(_, echoes)| !echoes.is_empty()).collect::<FxHashMap<_, _>>()
    };
    let answers = Haystack::map(haystacks, prepare, |echoes, source, _, _, print| {
        Answer::of(clues, echoes, &source.file.path, print)
    });
    let rarity = |clue: usize| {
        let uses: f32 = answers.iter().filter_map(|it| it.strengths.get(clue)).sum();
        // A word that no code uses tells nothing about which code is meant.
        let presence = if uses > 0.0 { 1.0 } else { 0.3 };
        presence * (1.0 + (answers.len() as f32 + 10.0) / (uses + 1.0)).ln()
    };
    let rarities: Vec<f32> = (0..clues.len()).map(rarity).collect();
    let total = rarities.iter().sum::<f32>().max(f32::EPSILON);
    let score = |answer: &Answer| {
        let met: f32 = answer.strengths.iter().zip(&rarities).map(|(a, b)| a * b).sum();
        met / total * (0.75 + 0.25 * answer.focus)
    };
    answers.iter().map(score).collect()
}

/// How one item meets the clues.
#[derive(Default)]
struct Answer {
    /// From 0 to 1 for each clue, or empty if it meets none.
    strengths: Vec<f32>,
    /// The share of its name, or of its signature, that the clues account for.
    focus: f32,
}

impl Answer {
    fn of(
        clues: &[Clue],
        echoes: &FxHashMap<Name, Vec<(usize, f32)>>,
        path: &str,
        print: &Fingerprint,
    ) -> Answer {
        // A long body mentions many things in passing.
        let brevity = (150.0 / print.size.max(150) as f32).sqrt();
        let mut strengths = vec![0.0f32; clues.len()];
        let (mut headline, mut explained) = (0u16, 0u16);
        let has_types = clues.iter().any(|clue| matches!(clue, Clue::Type(..)));
        for term in &print.terms {
            let prominence = match term.kind {
                TermKind::Name => 1.0,
                TermKind::Doc => 0.8,
                TermKind::Owner | TermKind::Input | TermKind::Output => 0.6,
                _ => 0.55 * brevity,
            };
            let echoes = echoes.get(&term.name).map_or(&[][..], Vec::as_slice);
            for &(clue, closeness) in echoes {
                strengths[clue] = strengths[clue].max(prominence * closeness);
            }
            let typed = clues.iter().position(|clue| *clue == Clue::Type(term.kind, term.name));
            typed.into_iter().for_each(|clue| strengths[clue] = 1.0);
            if term.kind == TermKind::Name
                || has_types && matches!(term.kind, TermKind::Input | TermKind::Output)
            {
                headline += 1;
                explained += u16::from(typed.is_some() || !echoes.is_empty());
            }
        }
        if strengths.iter().all(|&it| it == 0.0) {
            return Answer::default();
        }
        for (strength, clue) in strengths.iter_mut().zip(clues) {
            if matches!(clue, Clue::Word(word) if word.len() > 2 && path.contains(word.as_str())) {
                *strength = strength.max(0.4);
            }
        }
        Answer { strengths, focus: f32::from(explained) / f32::from(headline.max(1)) }
    }
}

/// The words among the clues that a term's text says, each with how closely.
fn echoes(clues: &[Clue], text: &str) -> Vec<(usize, f32)> {
    let mut echoes = Vec::new();
    for stem in words::of_identifier(words::of_sign(text).unwrap_or(text)).chain([text.to_owned()])
    {
        for (at, clue) in clues.iter().enumerate() {
            let Clue::Word(word) = clue else { continue };
            let (short, long) = if word.len() < stem.len() { (word, &stem) } else { (&stem, word) };
            let closeness = match () {
                () if *word == stem => 1.0,
                () if short.len() >= 4 && long.starts_with(short.as_str()) => 0.7,
                () if short.len() >= 5 && long.contains(short.as_str()) => 0.6,
                () if names::sense(word) == names::sense(&stem) => 0.7,
                () => continue,
            };
            echoes.push((at, closeness));
        }
    }
    echoes
}
