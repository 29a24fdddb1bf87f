//! Finds the assertions among a function's tokens, and those that cannot fail.

use keelson_index::syntax::{Source, SyntaxKind, T, Token};

/// A test often asserts through a function of its own whose name starts like this.
const HELPERS: [&str; 4] = ["assert", "check", "expect_", "verify"];

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Assertion {
    /// Its tokens, without a failure message or a closing comma.
    pub(super) key: String,
    /// From 1.
    pub(super) line: u32,
    /// As it is written, on one line and cut short.
    pub(super) excerpt: String,
    pub(super) is_trivial: bool,
}

pub(super) fn find(source: &Source<'_>, tokens: &[Token], is_test_code: bool) -> Vec<Assertion> {
    let (mut found, mut at) = (Vec::new(), 0);
    while let Some(token) = tokens.get(at) {
        if let Some(end) = end_of_dead_block(source, tokens, at) {
            at = end;
            continue;
        }
        let (name, kind_at) = (source.text(token), |at: usize| tokens.get(at).map(|it| it.kind));
        let previous = at.checked_sub(1).and_then(kind_at);
        let is_macro = kind_at(at + 1) == Some(T![!]);
        let is_assertion = token.kind == SyntaxKind::IDENT
            && match (is_macro, previous) {
                (true, _) => name.contains("assert") || is_test_code && name.starts_with("check"),
                (false, Some(T![fn])) => false,
                (false, Some(T![.])) => is_test_code && name.starts_with("assert"),
                (false, _) => is_test_code && HELPERS.iter().any(|it| name.starts_with(it)),
            };
        let open = at + 1 + usize::from(is_macro);
        let opens = tokens.get(open).is_some_and(|it| it.kind == T!['('] || is_macro && it.opens());
        let Some(group) = (is_assertion && opens).then(|| group_at(tokens, open)) else {
            at += 1;
            continue;
        };
        let mut arguments = split(group, &[T![,]]);
        arguments.retain(|it| !it.is_empty());
        let plain = name.trim_start_matches("debug_").trim_start_matches("prop_");
        match plain {
            "assert" if is_macro => arguments.truncate(1),
            "assert_eq" | "assert_ne" if is_macro => arguments.truncate(2),
            _ => {}
        }
        let end = group.last().unwrap_or(token);
        let written = &source.text[token.start as usize..(end.start + end.len) as usize];
        let written = Vec::from_iter(written.split_whitespace()).join(" ");
        found.push(Assertion {
            key: format!(
                "{name} {}",
                Vec::from_iter(arguments.iter().map(|it| words(source, it))).join(",")
            ),
            line: token.line + 1,
            excerpt: if written.len() > 60 {
                format!("{written:.60}…")
            } else {
                format!("{written})")
            },
            is_trivial: is_macro && cannot_fail(source, plain, &arguments),
        });
        at = open + group.len();
    }
    found
}

/// For `if false {`, or a closure in a variable that nothing uses.
fn end_of_dead_block(source: &Source<'_>, tokens: &[Token], at: usize) -> Option<usize> {
    let kinds = |from: usize, wanted: &[SyntaxKind]| {
        tokens
            .get(from..from + wanted.len())
            .is_some_and(|it| it.iter().map(|it| it.kind).eq(wanted.iter().copied()))
    };
    let is_unused = |name: &Token| {
        name.kind == T![_]
            || tokens.iter().filter(|it| source.text(it) == source.text(name)).count() == 1
    };
    let open = if kinds(at, &[T![if], T![false], T!['{']]) {
        at + 2
    } else if kinds(at, &[T![let]])
        && kinds(at + 2, &[T![=], T![|], T![|], T!['{']])
        && is_unused(&tokens[at + 1])
    {
        at + 5
    } else {
        return None;
    };
    Some(open + group_at(tokens, open).len() + 1)
}

/// The tokens between the bracket at `open` and its partner.
pub(super) fn group_at(tokens: &[Token], open: usize) -> &[Token] {
    let mut depth = 0;
    let length = tokens[open..].iter().position(|token| {
        depth += i32::from(token.opens()) - i32::from(token.closes());
        depth == 0
    });
    &tokens[open + 1..length.map_or(tokens.len(), |it| open + it)]
}

pub(super) fn words(source: &Source<'_>, tokens: &[Token]) -> String {
    tokens.iter().map(|token| source.text(token)).collect()
}

/// At each `separator` outside all brackets.
pub(super) fn split<'a>(tokens: &'a [Token], separator: &[SyntaxKind]) -> Vec<&'a [Token]> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        let kinds = tokens[at..].iter().map(|it| it.kind).take(separator.len());
        if depth == 0 && at >= start && kinds.eq(separator.iter().copied()) {
            parts.push(&tokens[start..at]);
            start = at + separator.len();
        }
        depth += i32::from(token.opens()) - i32::from(token.closes());
    }
    parts.push(&tokens[start..]);
    parts
}

fn cannot_fail(source: &Source<'_>, name: &str, arguments: &[&[Token]]) -> bool {
    match (name, arguments) {
        ("assert", &[condition]) => is_always_true(source, condition),
        ("assert_eq", &[left, right]) if words(source, left) == words(source, right) => true,
        ("assert_eq" | "assert_ne", &[left, right]) => is_constant(left) && is_constant(right),
        ("assert_matches", &[_, pattern]) => words(source, pattern) == "_",
        _ => false,
    }
}

fn is_always_true(source: &Source<'_>, condition: &[Token]) -> bool {
    let text = words(source, condition);
    if condition.first().is_some_and(|it| it.kind == T!['('])
        && group_at(condition, 0).len() + 2 == condition.len()
    {
        return is_always_true(source, group_at(condition, 0));
    }
    let alternatives = split(condition, &[T![|], T![|]]);
    if alternatives.len() > 1 {
        let texts = Vec::from_iter(alternatives.iter().map(|it| words(source, it)));
        let opposites = |text: &String| {
            [
                format!("!{text}"),
                format!("!({text})"),
                text.replace(".is_ok()", ".is_err()"),
                text.replace(".is_some()", ".is_none()"),
                text.replace("==", "!="),
            ]
        };
        let has_opposite =
            |text: &String| opposites(text).iter().any(|it| it != text && texts.contains(it));
        return texts.iter().any(has_opposite)
            || alternatives.iter().any(|it| is_always_true(source, it));
    }
    let is_self_comparison = [[T![=], T![=]], [T![<], T![=]], [T![>], T![=]]].iter().any(|operator| {
        matches!(split(condition, operator)[..], [left, right] if words(source, left) == words(source, right))
    });
    let is_conjunction = split(condition, &[T![&], T![&]]).len() > 1;
    is_constant(condition) && text != "false"
        || is_self_comparison
        || !is_conjunction && (text.ends_with(".len()>=0") || text.ends_with(".count()>=0"))
        || !is_conjunction
            && text.starts_with("matches!(")
            && text.ends_with(",_)")
            && group_at(condition, 2).len() + 4 == condition.len()
}

/// It names nothing, so it cannot depend on the code under test.
fn is_constant(tokens: &[Token]) -> bool {
    !tokens.is_empty()
        && tokens
            .iter()
            .all(|it| !matches!(it.kind, SyntaxKind::IDENT | T![self] | T![Self] | T![$]))
}
