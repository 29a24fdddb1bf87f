//! Reads a question as code, and scores items against it.

use keelson_index::{ItemKind, Summary, TermKind};
use keelson_model::{Edition, RelPath};

use super::library::{Library, Shelf};
use crate::split_brain::{
    comparison::{BODY, Comparison, Profile},
    entry::Entry,
};

/// The largest item in `text`, or its statements as a function. Nothing if it is no code.
pub(super) fn read(text: &str) -> Option<Entry> {
    text.contains(['{', ';', '=']).then_some(())?;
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

/// From 0 to 1, for each item of each shelf.
pub(super) fn score(entry: &Entry, library: &Library<'_>) -> Vec<f32> {
    let weights = &library.catalog.weights;
    let profile = Profile::of(entry, weights);
    let likeness = |other: Entry| {
        let their_profile = Profile::of(&other, weights);
        let comparison = Comparison::new((entry, &profile), (&other, &their_profile), weights);
        let likeness = 0.35 * comparison.cosine(BODY)
            + 0.1 * comparison.cosine(&[TermKind::Literal])
            + 0.25 * comparison.overlap
            + 0.2 * comparison.names.likeness
            + 0.1 * comparison.cosine(&[TermKind::Input, TermKind::Output]);
        if comparison.is_copy() { likeness.max(0.95) } else { likeness }
    };
    let scores = |shelf: &Shelf| -> Vec<_> {
        (0..shelf.len()).map(|at| shelf.entry(at).map_or(0.0, likeness)).collect()
    };
    library.map(scores).concat()
}
