//! An item's text, and what moving it to another file changes in that.

use std::ops::Range;

use crate::element::{Element, Kind};

pub(super) type Splice = (Range<usize>, String);

/// The two differ only in visibility, and in where their paths start.
pub(super) fn is_only_moved(before: &Element<'_>, after: &Element<'_>) -> bool {
    let rest = |element: &Element<'_>| {
        let is_place =
            |it: &&str| matches!(*it, "pub" | "self" | "super" | "crate" | "(" | ")" | ":");
        Vec::from_iter(element.tokens().filter(|it| !is_place(it)).map(|it| it.replace("../", "")))
    };
    rest(before) == rest(after)
}

/// How many paths in it start from its own module or file.
pub(super) fn relative_paths(element: &Element<'_>) -> usize {
    let tokens = Vec::from_iter(element.tokens());
    let is_relative = |pair: &&[&str]| {
        matches!(pair, ["self" | "super", ":"] | ["include" | "include_bytes" | "include_str", "!"])
    };
    tokens.windows(2).filter(is_relative).count()
}

pub(super) fn with_space(element: &Element<'_>) -> Range<usize> {
    element.bytes.start - element.space.len()..element.bytes.end
}

pub(super) fn indent_of<'a>(element: &Element<'_>, text: &'a str) -> &'a str {
    let line = text[..element.bytes.start].rsplit('\n').next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}

/// The lines inside a string literal are data, and stay as they are.
pub(super) fn reindented(element: &Element<'_>, text: &str, indent: &str) -> String {
    let old = indent_of(element, text);
    let literals =
        element.descendants().filter(|it| it.traits.kind == Kind::Token && it.code.contains('\n'));
    let literals =
        Vec::from_iter(literals.map(|it| it.bytes.start + it.comments.len()..it.bytes.end));
    let (mut at, mut moved) = (element.bytes.start, String::new());
    for line in text[element.bytes.clone()].split_inclusive('\n') {
        let is_code =
            at > element.bytes.start && line != "\n" && !literals.iter().any(|it| it.contains(&at));
        match line.strip_prefix(old).filter(|_| is_code) {
            Some(rest) => moved.extend([indent, rest]),
            None => moved.push_str(line),
        }
        at += line.len();
    }
    moved
}

/// They do not overlap. Those at one place keep their order.
pub(super) fn apply(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(bytes, _)| (bytes.start, bytes.end));
    let (mut result, mut at) = (String::new(), 0);
    for (bytes, replacement) in &splices {
        result.extend([&text[at..bytes.start.max(at)], replacement]);
        at = bytes.end.max(at);
    }
    result + &text[at..]
}
