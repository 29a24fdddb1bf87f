//! Reads a question as code or as words, and scores items against it.

use keelson_index::{ItemKind, Summary, TermKind};
use keelson_model::{Edition, RelPath};

use super::{Haystack, clues, clues::Clue};
use crate::split_brain::{
    comparison::{BODY, Comparison, Profile},
    entry::Entry,
    weights::Weights,
};

pub(super) enum Query {
    Snippet(Entry),
    Clues(Vec<Clue>),
}

impl Query {
    pub(super) fn parse(text: &str) -> Query {
        let snippet = text.contains(['{', ';', '=']).then(|| snippet(text)).flatten();
        snippet.map_or_else(|| Query::Clues(clues::read(text)), Query::Snippet)
    }

    /// From 0 to 1, for each item of each haystack.
    pub(super) fn score(&self, haystacks: &[Haystack], weights: &Weights) -> Vec<f32> {
        match self {
            Query::Snippet(entry) => by_code(entry, haystacks, weights),
            Query::Clues(clues) => clues::score(clues, haystacks),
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
