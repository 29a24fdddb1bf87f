//! Edits that git merges, though they rewrite neighbouring steps of one function.

use std::ops::Range;

use keelson_index::{FileMerge, Flags, ItemKind, Merge, Region, Source, Work};
use keelson_model::Location;

use super::clash::{self, Clash, Kind, Outcome};
use crate::View;

/// Edits with more lines than this between them are taken to be independent.
const MAX_GAP: u32 = 3;

pub(super) fn find(merge: &Merge<'_>, file: &FileMerge<'_>) -> Vec<Clash> {
    let are_near = |a: &Region, b: &Region| {
        matches!(
            (a.source, b.source),
            (Source::Ours, Source::Theirs) | (Source::Theirs, Source::Ours)
        ) && !a.ancestor.is_empty()
            && !b.ancestor.is_empty()
            && b.ancestor.start - a.ancestor.end <= MAX_GAP
    };
    let pairs = file.regions.array_windows().filter(|[a, b]| are_near(a, b));
    let in_bodies = pairs.filter_map(|[first, second]| in_one_function(merge, file, first, second));
    in_bodies.chain(in_signatures(merge, file).into_iter().flatten()).collect()
}

/// Where both change a function's parameters, each side's calls lack the other's.
fn in_signatures(merge: &Merge<'_>, file: &FileMerge<'_>) -> Option<Vec<Clash>> {
    let changed = |work: Work<'_>, path: &str| {
        let (change, files) = (work.change().file(path)?, work.tree.files());
        let (after, before) =
            (&files[change.after?], work.start.files()[change.before?].summary()?);
        let summary = after.summary()?;
        let functions = change.written.iter().filter(|it| {
            let was = it.before.filter(|&(from, _)| Some(from) == change.before);
            was.is_some_and(|(_, was)| before.outline[was].arity != summary.outline[it.after].arity)
        });
        let describe = |item| {
            let (name, signature) = (
                summary.outline.qualified_name(item),
                summary.outline[item].signature().to_owned(),
            );
            (summary.detail(item).key, name, signature, View::locate_item(after, item).marked())
        };
        Some(Vec::from_iter(functions.map(|it| describe(it.after))))
    };
    let ours = changed(merge.ours, &file.ours.written.path)
        .filter(|it| !it.is_empty() && file.conflict.is_none())?;
    let theirs = changed(merge.theirs, &file.theirs.written.path)?;
    let clashes = ours.into_iter().filter_map(|(key, subject, signature, ours)| {
        let (.., theirs) = theirs.iter().find(|it| it.0 == key && it.2 != signature)?.clone();
        Some(Clash {
            kind: Kind::SameLogic,
            subject,
            ours,
            theirs,
            original: None,
            outcome: Outcome::Merged,
        })
    });
    Some(clashes.collect())
}

fn in_one_function(
    merge: &Merge<'_>,
    file: &FileMerge<'_>,
    first: &Region,
    second: &Region,
) -> Option<Clash> {
    let ancestor = merge.ancestor_of(file)?;
    let (summary, lines) = (ancestor.summary()?, first.ancestor.start..second.ancestor.end);
    let function = summary.items_around(lines.clone()).next()?;
    let item = &summary.outline[function];
    let is_test =
        |id| merge.ours.tree.modules().of_file(id).is_some_and(|it| it.flags.contains(Flags::TEST));
    let is_in_body = summary.detail(function).name.line < lines.start;
    if item.kind != ItemKind::Function
        || !is_in_body
        || item.flags.contains(Flags::TEST)
        || merge.ours.tree.files().find(&file.ours.written.path).is_some_and(is_test)
    {
        return None;
    }

    let read = |version: &Option<_>| merge.merger.read_text(version.as_ref()?);
    let (original, our_text, their_text) =
        (read(&file.ancestor)?, read(&file.ours.after)?, read(&file.theirs.after)?);
    let (ours, theirs) =
        if first.source == Source::Ours { (first, second) } else { (second, first) };
    let is_rewrite = |work, region: &Region, new: Vec<&str>| {
        let old = slice(&original, &region.ancestor);
        code(&old) != code(&new) && !code(&old).is_empty() && !is_migration(work, &old)
    };
    let is_same_logic =
        is_one_paragraph(&slice(&original, &(first.ancestor.end - 1..second.ancestor.start + 1)))
            && is_rewrite(merge.ours, ours, slice(&our_text, &ours.ours))
            && is_rewrite(merge.theirs, theirs, slice(&their_text, &theirs.theirs));
    let locate = |edit, lines: &Range<u32>| Location {
        symbol: Some(item.text.to_string()),
        ..clash::locate(merge.merger, edit, lines.clone())
    };
    is_same_logic.then(|| Clash {
        kind: Kind::SameLogic,
        subject: summary.outline.qualified_name(function),
        ours: locate(file.ours, &ours.ours),
        theirs: locate(file.theirs, &theirs.theirs),
        original: Some(View::locate_lines(&ancestor.path, ancestor.id, lines)),
        outcome: Outcome::Merged,
    })
}

/// No blank line, block or element of a list ends between the first of the lines and the last.
fn is_one_paragraph(lines: &[&str]) -> bool {
    let ends_something =
        |line: &str| line.is_empty() || line.starts_with('}') || line.ends_with([',', '}']);
    !lines.iter().rev().skip(1).any(|line| ends_something(line.trim()))
}

/// The lines use an item whose declaration the same work changes, and only follow suit.
fn is_migration(work: Work<'_>, lines: &[&str]) -> bool {
    let changes = work.tree.breaks_since(work.start);
    let mut words =
        lines.iter().flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && it != '_'));
    words.any(|word| changes.iter().any(|it| it.change.name() == word))
}

/// Without comments and white space.
fn code(lines: &[&str]) -> String {
    lines.iter().flat_map(|line| line.split("//").next()).flat_map(str::split_whitespace).collect()
}

fn slice<'a>(text: &'a str, lines: &Range<u32>) -> Vec<&'a str> {
    text.lines().skip(lines.start as usize).take(lines.len()).collect()
}
