//! Reads a question as code, and scores items against it.

use std::cmp::Reverse;

use keelson_index::{ItemKind, Summary, TermKind};
use keelson_model::{Edition, RelPath};

use super::library::{FileEntries, Library};
use crate::twins::comparison::BODY;
use crate::twins::comparison::Comparison;
use crate::twins::comparison::Profile;
use crate::twins::entry::Entry;

const MAX_ITEMS: usize = 16;

/// The largest items in `text`, or its statements as a function. Nothing if it is no code.
pub(super) fn read(text: &str) -> Option<Vec<Entry>> {
    text.contains(['{', ';', '=']).then_some(())?;
    let items_in = |text: &str| {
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
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|entry| Reverse(entry.print.size));
        entries.truncate(MAX_ITEMS);
        (!entries.is_empty()).then_some(entries)
    };
    let is_item = text.split_whitespace().any(|word| matches!(word, "fn" | "struct" | "enum"));
    let read = || {
        items_in(text)
            .or_else(|| (!is_item).then(|| items_in(&format!("fn f() {{ {text} }}"))).flatten())
    };
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(Summary::STACK_BYTES);
        parser.spawn_scoped(scope, read).ok()?.join().ok()?
    })
}

/// From 0 to 1, for each item of each shelf: how like it is to the nearest of `drafts`.
pub(super) fn score(drafts: &[Entry], library: &Library<'_>) -> Vec<f32> {
    let weights = &library.catalog.weights;
    let drafts: Vec<_> = drafts.iter().map(|it| (it, Profile::of(it, weights))).collect();
    let nearest = |other: Entry| {
        let theirs = Profile::of(&other, weights);
        let compare = |(draft, ours): &(&Entry, Profile)| {
            likeness(&Comparison::new((draft, ours), (&other, &theirs), weights))
        };
        drafts.iter().map(compare).fold(0.0, f32::max)
    };
    let scores = |shelf: &FileEntries| -> Vec<_> {
        (0..shelf.len()).map(|at| shelf.entry(at).map_or(0.0, nearest)).collect()
    };
    library.map(scores).concat()
}

fn likeness(comparison: &Comparison<'_>) -> f32 {
    let likeness = 0.35 * comparison.cosine(BODY)
        + 0.1 * comparison.cosine(&[TermKind::Literal])
        + 0.25 * comparison.overlap
        + 0.2 * comparison.names.likeness
        + 0.1 * comparison.cosine(&[TermKind::Input, TermKind::Output]);
    if comparison.is_copy() { likeness.max(0.95) } else { likeness }
}
