//! What a formatting macro uses without spelling it as code: `{name}`, and its writer's `write_fmt`.

use ra_ap_parser::SyntaxKind::*;

use super::Lowering;
use crate::{
    Name,
    name::is_one_of,
    summary::{Namespace, Op, RefId},
    syntax::{Node, Token},
};

impl Lowering<'_> {
    /// `first` is the value of the first of the `arguments`.
    pub(super) fn format_string(
        &mut self,
        called: Name,
        arguments: Node<'_>,
        first: Option<RefId>,
    ) {
        let position = match called {
            _ if is_one_of!(
                called,
                "format" | "format_args" | "print" | "println" | "eprint" | "eprintln"
            ) =>
            {
                0
            }
            _ if is_one_of!(called, "panic" | "unreachable" | "todo" | "unimplemented") => 0,
            _ if is_one_of!(called, "write" | "writeln" | "assert" | "debug_assert") => 1,
            _ if is_one_of!(
                called,
                "assert_eq" | "assert_ne" | "debug_assert_eq" | "debug_assert_ne"
            ) =>
            {
                2
            }
            _ => return,
        };
        let Some([literal]) = arguments.children().nth(position).map(Node::tokens) else { return };
        if is_one_of!(called, "write" | "writeln") && first.is_some() {
            let at =
                arguments.children().next().and_then(|it| it.tokens().first()).unwrap_or(literal);
            let call =
                self.refer(Op::Method, &Token { name: Name::known("write_fmt"), ..*at }, first);
            self.with_arity(call, 2);
        }
        let assignments = arguments.children().filter(|it| it.kind() == BIN_EXPR);
        let named: Vec<_> = assignments.filter_map(|it| Some(it.tokens().first()?.name)).collect();
        let text = self.source.text(literal);
        for (offset, word) in captures(text).filter(|_| literal.kind == STRING) {
            let name = Name::of(word);
            if !named.contains(&name) && !self.locals.values.contains_key(&name) {
                let above = &text[..offset];
                let column = above
                    .rfind('\n')
                    .map_or(literal.column as usize + offset, |at| offset - at - 1);
                let line = literal.line + above.matches('\n').count() as u32;
                let token =
                    Token { name, line, column: column as u32, len: word.len() as u32, ..*literal };
                self.refer(Op::Segment(Namespace::Value), &token, None);
            }
        }
    }
}

/// Each `{name}` or `{name:…}`, with its offset.
fn captures(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('{').filter_map(|(at, _)| {
        let (above, rest) = (&text[..at], &text[at + 1..]);
        let is_escaped =
            (above.len() - above.trim_end_matches('{').len()) % 2 == 1 || above.ends_with("\\u");
        let word = &rest[..rest.find(|it: char| !it.is_alphanumeric() && it != '_')?];
        let is_name = word.starts_with(|it: char| !it.is_ascii_digit())
            && rest[word.len()..].starts_with(['}', ':']);
        (is_name && !is_escaped).then_some((at + 1, word))
    })
}
