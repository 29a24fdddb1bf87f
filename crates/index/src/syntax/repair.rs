//! Repairs half-typed and half-merged text enough that one fault does not hide the rest of a file.

use std::borrow::Cow;

use ra_ap_parser::{Edition, LexedStr, SyntaxKind, T};

use super::Token;
use crate::Name;

/// Blanks git's conflict markers, keeping every line's number. Both sides stay where each balances
/// its own braces; otherwise only ours does.
pub(crate) fn without_conflict_markers(text: &str) -> Cow<'_, str> {
    if !text.starts_with("<<<<<<< ")
        && memchr::memmem::find(text.as_bytes(), b"\n<<<<<<< ").is_none()
    {
        return text.into();
    }
    let mut lines: Vec<&str> = text.split('\n').collect();
    let mut from = 0;
    let find = |lines: &[&str], from: usize, marker: &str| {
        lines[from..].iter().position(|line| line.starts_with(marker)).map(|at| from + at)
    };
    while let Some(start) = find(&lines, from, "<<<<<<< ")
        && let Some(middle) = find(&lines, start, "=======")
        && let Some(end) = find(&lines, middle, ">>>>>>> ")
    {
        let ours_end = find(&lines[..middle], start, "|||||||").unwrap_or(middle);
        let theirs = lines[middle..end].concat();
        let balances = theirs.matches('{').count() == theirs.matches('}').count();
        lines[ours_end..=if balances { middle } else { end }].fill("");
        (lines[start], lines[end], from) = ("", "", end);
    }
    lines.join("\n").into()
}

/// The text with a blank for the quote or `/*` that was never closed, or nothing if none is found.
/// An open quote turns the rest of a file inside out, so its string is one that runs past its line.
pub(super) fn without_unclosed_opener(text: &str, edition: Edition) -> Option<String> {
    const MAX_SUSPECTS: usize = 4;
    let lexed = LexedStr::new(edition, text);
    let last = lexed.len().checked_sub(1).filter(|&last| lexed.error(last).is_some())?;
    let is_suspect = |&at: &usize| match (lexed.kind(at), lexed.text(at).split_once('\n')) {
        (SyntaxKind::STRING, Some((line, _))) => line.starts_with('"') && !line.ends_with('\\'),
        (SyntaxKind::COMMENT, Some(_)) => at == last,
        _ => false,
    };
    (0..=last).filter(is_suspect).take(MAX_SUSPECTS).find_map(|at| {
        let (mut text, start) = (text.to_owned(), lexed.text_start(at));
        text.replace_range(start..=start, " ");
        let is_repaired = LexedStr::new(edition, &text).errors().next().is_none();
        is_repaired.then_some(text)
    })
}

/// The tokens with missing brackets closed and stray ones dropped, or nothing if they balance.
/// Indentation says where a missing one belongs.
pub(super) fn balanced(tokens: &[Token]) -> Option<Vec<Token>> {
    let mut expected = Vec::new();
    let is_sound = tokens.iter().all(|token| {
        if let Some(closer) = closer(token) {
            expected.push(closer);
        }
        !token.closes() || expected.pop() == Some(token.kind)
    });
    if is_sound && expected.is_empty() {
        return None;
    }

    let mut repaired: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut open: Vec<(SyntaxKind, u32)> = Vec::new();
    let (mut indent, mut previous_end) = (0, 0);
    for token in tokens {
        // What follows a string of several lines starts no line, and is not indented.
        let starts_line = previous_end <= token.start - token.column;
        previous_end = token.start + token.len;
        if starts_line {
            indent = token.column;
            let is_left = |&mut (closer, outer): &mut (SyntaxKind, u32)| {
                outer > indent || outer == indent && closer != token.kind
            };
            while let Some((closer, _)) = open.pop_if(is_left) {
                close(&mut repaired, closer);
            }
        }
        if token.closes() {
            if starts_line && open.last().is_some_and(|&(_, outer)| outer < indent) {
                continue;
            }
            let Some(inner) = open.iter().rev().take(4).position(|it| it.0 == token.kind) else {
                continue;
            };
            open.drain(open.len() - inner..)
                .rev()
                .for_each(|(closer, _)| close(&mut repaired, closer));
            open.pop();
        }
        open.extend(closer(token).map(|closer| (closer, indent)));
        repaired.push(*token);
    }
    open.into_iter().rev().for_each(|(closer, _)| close(&mut repaired, closer));
    Some(repaired)
}

/// Drops each `#[]`. In search of its path, the parser would read past the brackets around it.
pub(super) fn drop_empty_attributes(tokens: &mut Vec<Token>) {
    let is_empty = |it: &[Token]| (it[0].kind, it[1].kind, it[2].kind) == (T![#], T!['['], T![']']);
    let Some(first) = tokens.windows(3).position(is_empty) else { return };
    let mut kept = first;
    for at in first..tokens.len() {
        tokens[kept] = tokens[at];
        kept += 1;
        if tokens[..kept].last_chunk::<3>().is_some_and(|it| is_empty(it)) {
            kept -= 3;
        }
    }
    tokens.truncate(kept);
}

fn close(tokens: &mut Vec<Token>, kind: SyntaxKind) {
    let closer = tokens.last().map(|last| Token { kind, name: Name(kind as u32), len: 0, ..*last });
    tokens.extend(closer);
}

fn closer(token: &Token) -> Option<SyntaxKind> {
    match token.kind {
        T!['('] => Some(T![')']),
        T!['['] => Some(T![']']),
        T!['{'] => Some(T!['}']),
        _ => None,
    }
}
