//! Pairs of members that cannot stand in one list, although each side's is fine alone.

use keelson_index::syntax::SyntaxKind;

use crate::element::{Element, Kind};

/// A dependency has one source, and a git source one reference.
const EXCLUSIVE_KEYS: [&[&str]; 2] =
    [&["git", "path", "registry", "workspace"], &["branch", "rev", "tag"]];

/// Each side has added one of them, or given it another key.
pub(crate) fn clash(ours: &Element<'_>, theirs: &Element<'_>) -> bool {
    let keys = [&*ours.traits.key, &theirs.traits.key];
    match ours.traits.kind {
        kind if kind != theirs.traits.kind => false,
        Kind::Rust(SyntaxKind::MATCH_ARM) => {
            let others = alternatives(theirs);
            alternatives(ours)
                .iter()
                .any(|one| others.iter().any(|other| !are_disjoint(one, other)))
        }
        Kind::Rust(SyntaxKind::ATTR) => {
            keys[0] == keys[1]
                && !matches!(keys[0], "# allow" | "# derive" | "# expect" | "# feature" | "# warn")
        }
        Kind::Toml => EXCLUSIVE_KEYS.iter().any(|group| keys.iter().all(|key| group.contains(key))),
        _ => false,
    }
}

/// The tokens of each, with only the last segment of a path.
fn alternatives<'a>(arm: &Element<'a>) -> Vec<Vec<&'a str>> {
    let Some(pattern) = arm.children.iter().find(|it| !it.is(SyntaxKind::ATTR)) else {
        return Vec::new();
    };
    let is_split = pattern.is(SyntaxKind::OR_PAT);
    let parts = if is_split { &pattern.children } else { std::slice::from_ref(pattern) };
    let shortened = |part: &Element<'a>| {
        let mut tokens = Vec::new();
        for token in part.tokens() {
            tokens.push(token);
            if tokens.ends_with(&[":", ":"]) {
                tokens.truncate(tokens.len().saturating_sub(3));
            }
        }
        tokens
    };
    parts.iter().filter(|it| it.code != "|").map(shortened).collect()
}

/// They name different variants, or different literals of one form, where they first differ.
fn are_disjoint(one: &[&str], other: &[&str]) -> bool {
    let Some(at) = one.iter().zip(other).position(|(a, b)| a != b) else { return false };
    let [one, other] = [one, other].map(|tokens| Value::at(tokens, at));
    one.is_some() && one == other
}

/// How a single value is written. Two forms can spell one value, as `16` and `0x10` do.
#[derive(PartialEq)]
enum Value {
    Name,
    Decimal,
    Text,
    Boolean,
    MacroArgument,
}

impl Value {
    fn at(tokens: &[&str], at: usize) -> Option<Value> {
        let (before, token, after) = (&tokens[..at], tokens[at], &tokens[at + 1..]);
        let is_range = after.starts_with(&[".", "."])
            || before.ends_with(&["="])
            || before.ends_with(&[".", "."]);
        match token {
            _ if is_range || tokens.contains(&"|") => None,
            _ if before.contains(&"!") => Some(Value::MacroArgument),
            "true" | "false" => Some(Value::Boolean),
            _ if token.starts_with(char::is_uppercase) => Some(Value::Name),
            _ if token.parse::<u128>().is_ok_and(|it| it.to_string() == token) => {
                Some(Value::Decimal)
            }
            _ if token.ends_with(['"', '\''])
                && !token.contains('\\')
                && !token.starts_with('r') =>
            {
                Some(Value::Text)
            }
            _ => None,
        }
    }
}
