//! Reads the names that code mentions from its tokens, so that macros' arguments count too.

use std::{collections::BTreeSet, ops::Range};

use ra_ap_parser::{
    SyntaxKind::{self, *},
    T,
};
use rustc_hash::FxHashMap;

use super::{Anchor, Mention, Role};
use crate::syntax::{Node, Source};

pub(super) struct Scanner<'a> {
    source: &'a Source<'a>,
    /// For each token, a position in `conditions`.
    scopes: Vec<usize>,
    conditions: Vec<Vec<String>>,
}

impl<'a> Scanner<'a> {
    pub(super) fn new(source: &'a Source<'a>, root: Node<'_>) -> Scanner<'a> {
        let mut governed = FxHashMap::default();
        for node in root.descendants() {
            governed.extend(node.children_of(ATTR).map(|it| (it.range().start, node.range())));
        }
        let scopes = vec![0; source.tokens.len()];
        let mut scanner = Scanner { source, scopes, conditions: vec![Vec::new()] };
        for at in 0..source.tokens.len() {
            if let Some((predicate, range)) = scanner.gate(at, governed.remove(&at)) {
                let mut conditions = scanner.conditions(at).to_vec();
                if !conditions.contains(&predicate) {
                    conditions.push(predicate);
                }
                scanner.scopes[range].fill(scanner.conditions.len());
                scanner.conditions.push(conditions);
            }
        }
        scanner
    }

    pub(super) fn conditions(&self, token: usize) -> &[String] {
        &self.conditions[self.scopes[token]]
    }

    /// Of these tokens, and of the documentation in those bytes.
    pub(super) fn mentions(&self, tokens: Range<usize>, bytes: Range<usize>) -> Vec<Mention> {
        let mut found = BTreeSet::new();
        // For each open bracket, the segment before it if it is a list of imports.
        let mut lists: Vec<Option<&str>> = Vec::new();
        for at in tokens {
            let mut add = |name, role| found.insert((name, role, self.conditions(at)));
            let qualifier = self.follows_colons(at).then(|| self.text(at.wrapping_sub(3)));
            let starts_leaf = matches!(self.before(at, 1), T!['{'] | T![,]);
            let qualifier = qualifier.or(lists.last().copied().flatten().filter(|_| starts_leaf));
            let after_dot = self.before(at, 1) == T![.];
            let is_member = after_dot && self.before(at, 2) != T![.];
            let is_call = self.kind(at + 1) == T![!] && self.kind(at + 2) != T![=];
            let is_declared = matches!(self.before(at, 1), T![fn] | T![$] | T![mod]);
            match (self.kind(at), qualifier) {
                (T!['('] | T!['['] | T!['{'], _) => lists.push(qualifier),
                (T![')'] | T![']'] | T!['}'], _) => _ = lists.pop(),
                (IDENT | T![*], Some(it)) => _ = add(self.text(at), Role::After(it.to_owned())),
                (IDENT | INT_NUMBER, _) if is_member => _ = add(self.text(at), Role::Member),
                (IDENT, _) if is_call => _ = add(self.text(at), Role::Macro),
                (IDENT, _) if !is_declared => _ = add(self.text(at), Role::Bare),
                (T![.], _) if after_dot && matches!(self.before(at, 2), T![,] | T!['{']) => {
                    add("..", Role::Member);
                }
                (STRING, _) => captures(self.text(at)).for_each(|it| _ = add(it, Role::Bare)),
                _ => {}
            }
        }
        let doc = ["doc".to_owned()];
        let first = self.source.comments.partition_point(|it| (it.start as usize) < bytes.start);
        let comments = self.source.comments[first..].iter();
        for comment in comments.take_while(|it| (it.start as usize) < bytes.end) {
            found.extend(doc_links(comment.text).map(|name| (name, Role::Bare, &doc[..])));
        }
        let own = |(name, role, conditions): (&str, _, &[String])| Mention {
            name: name.to_owned(),
            role,
            conditions: conditions.to_vec(),
        };
        found.into_iter().map(own).collect()
    }

    pub(super) fn anchors(&self, tokens: Range<usize>) -> Vec<Anchor> {
        let anchor = |at: usize| {
            let token = &self.source.tokens[at];
            let start = token.start as usize;
            let starts_path = self.follows_colons(at + 3) && !self.follows_colons(at);
            let is_call = self.kind(at + 1) == T![!];
            match self.text(at) {
                "self" | "super" if starts_path && self.before(at, 3) != T![pub] => {
                    Some(Anchor::Path(start..start + token.len as usize))
                }
                "module_path" | "file" if is_call => Some(Anchor::Fixed),
                // As in `#[serde(with = "super::codec")]`.
                text if text.starts_with("\"self::") || text.starts_with("\"super::") => {
                    Some(Anchor::Fixed)
                }
                "include" | "include_str" | "include_bytes" if is_call => {
                    let path =
                        self.text(at + 3).split_once('"').filter(|_| self.kind(at + 3) == STRING);
                    match path {
                        Some((_, path)) if path.starts_with('/') => None,
                        Some((prefix, _)) => {
                            let literal = self.source.tokens[at + 3].start as usize;
                            Some(Anchor::Include(literal + prefix.len() + 1))
                        }
                        // `concat!(env!(..), ..)` gives an absolute path.
                        None => (self.text(at + 6) != "env").then_some(Anchor::Fixed),
                    }
                }
                _ => None,
            }
        };
        tokens.filter_map(anchor).collect()
    }

    /// The predicate of the attribute at `at`, and the tokens that depend on it. Inside a macro the
    /// parser has not said what an attribute is on.
    fn gate(&self, at: usize, governed: Option<Range<usize>>) -> Option<(String, Range<usize>)> {
        if (self.kind(at), self.kind(at + 1)) != (T![#], T!['[']) {
            return None;
        }
        let end = self.source.group_end(at + 1);
        let governed = || at..governed.map_or_else(|| self.next(end, T![;]).max(end), |it| it.end);
        let predicate = || {
            let tokens = self.source.tokens.get(at + 4..self.next(at + 4, T![,]));
            self.source.line_of(tokens.unwrap_or_default())
        };
        match self.text(at + 2) {
            "cfg" if self.kind(at + 3) == T!['('] => Some((predicate(), governed())),
            "cfg_attr" if self.kind(at + 3) == T!['('] => Some((predicate(), at..end)),
            _ if self.text(end - 2) == "test" || self.text(at + 2) == "bench" => {
                Some(("test".to_owned(), governed()))
            }
            _ => None,
        }
    }

    /// The next `stop` outside brackets, the end of the next block, or that of the group.
    fn next(&self, mut at: usize, stop: SyntaxKind) -> usize {
        while let Some(token) = self.source.tokens.get(at) {
            match token.kind {
                _ if token.kind == stop || token.closes() => break,
                T!['{'] => return self.source.group_end(at),
                _ if token.opens() => at = self.source.group_end(at),
                _ => at += 1,
            }
        }
        at
    }

    fn follows_colons(&self, at: usize) -> bool {
        (self.before(at, 2), self.before(at, 1)) == (T![:], T![:])
            && self.source.tokens[at - 2].is_joint
    }

    fn before(&self, at: usize, distance: usize) -> SyntaxKind {
        self.kind(at.wrapping_sub(distance))
    }

    fn kind(&self, at: usize) -> SyntaxKind {
        self.source.tokens.get(at).map_or(EOF, |token| token.kind)
    }

    fn text(&self, at: usize) -> &'a str {
        self.source.tokens.get(at).map_or("", |token| self.source.text(token))
    }
}

/// `LIMIT` of `"over {LIMIT:>4}"`.
fn captures(literal: &str) -> impl Iterator<Item = &str> {
    let fields = literal.split('{').skip(1).map(leading_name);
    fields.filter(|(name, rest)| !name.is_empty() && rest.starts_with(['}', ':'])).map(|it| it.0)
}

/// The first segment of each path that a documentation comment links to.
fn doc_links(comment: &str) -> impl Iterator<Item = &str> {
    let is_doc = comment.starts_with("///") || comment.starts_with("/**");
    let openers = ["[`", "](", "]: "].into_iter().filter(move |_| is_doc);
    let targets = openers.flat_map(|opener| comment.split(opener).skip(1)).map(leading_name);
    let bare = comment.split('[').skip(1).map(leading_name);
    let bare = bare.filter(move |it| is_doc && it.0.starts_with(char::is_uppercase));
    targets.chain(bare).filter(|it| !it.0.is_empty() && !it.1.starts_with('.')).map(|it| it.0)
}

fn leading_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}
