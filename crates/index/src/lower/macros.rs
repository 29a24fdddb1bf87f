//! Reads macro calls without expanding them: as Rust where their arguments parse, and otherwise
//! as loose paths.

use std::ops::Range;

use ra_ap_parser::{SyntaxKind::*, T};

use super::{Lowering, items::item_kind};
use crate::{
    Flags, ItemKind, Name,
    name::is_one_of,
    summary::{Namespace, Op, RefId},
    syntax::{Node, Token, Tree},
};

/// Arguments are parsed again at each level, so depth multiplies the cost.
const MAX_DEPTH: u8 = 6;

impl Lowering<'_> {
    /// A call where items stand. Those that it wraps, as `cfg_if!` does, join the enclosing module.
    pub(super) fn item_macro(&mut self, call: Node<'_>) {
        let group = call.child(TOKEN_TREE).map(Node::range);
        let outer = self.inherited;
        self.inherited |= Flags::CONDITIONAL
            | Flags::OWN_CFG
            | super::attributes::read(self.source, call).flags.inherited();
        let held_items = group.is_some_and(|group| self.items_in_group(group));
        self.inherited = outer;
        if !held_items {
            self.declare(call, ItemKind::MacroCall, None);
        }
    }

    pub(super) fn macro_call(&mut self, call: Node<'_>) -> Option<RefId> {
        let called = self.path(call.child(PATH)?, Op::Segment(Namespace::Macro))?;
        let name = self.refs[called.index()].name;
        let group = call.child(TOKEN_TREE)?.range();
        if group.len() <= 2 || is_one_of!(name, "stringify" | "cfg") {
            return None;
        }
        self.macro_depth += 1;
        let value = self.macro_arguments(name, group);
        self.macro_depth -= 1;
        value
    }

    pub(super) fn macro_definition(&mut self, definition: Node<'_>) {
        definition.children_of(TOKEN_TREE).for_each(|body| self.loose_paths(body.range()));
    }

    fn items_in_group(&mut self, group: Range<usize>) -> bool {
        if group.len() <= 2 || self.macro_depth >= MAX_DEPTH {
            return false;
        }
        self.macro_depth += 1;
        let tree = Tree::of_items(self.source, group.clone());
        let mut found =
            !tree.has_errors && tree.root().children().any(|it| item_kind(it.kind()).is_some());
        if found {
            self.items_in(tree.root());
        } else if self.is_branching(&group) {
            let mut at = group.start + 1;
            while at + 1 < group.end {
                let token = self.source.tokens[at];
                let end = if token.opens() { self.source.group_end(at) } else { at + 1 };
                found |= token.kind == T!['{'] && self.items_in_group(at..end);
                at = end;
            }
        }
        self.macro_depth -= 1;
        found
    }

    /// `if #[cfg(..)] { .. }` or `unix => { .. }`.
    fn is_branching(&self, group: &Range<usize>) -> bool {
        let tokens = &self.source.tokens[group.start + 1..group.end];
        let is_arm =
            |it: &[Token]| it[0].kind == T![=] && it[1].kind == T![>] && it[2].kind == T!['{'];
        tokens[0].kind == T![if] || tokens.windows(3).any(is_arm)
    }

    fn macro_arguments(&mut self, name: Name, group: Range<usize>) -> Option<RefId> {
        if self.macro_depth <= MAX_DEPTH
            && !is_one_of!(name, "quote" | "quote_spanned" | "parse_quote")
        {
            let arguments = Tree::of_arguments(self.source, group.clone());
            if !arguments.has_errors {
                let values = arguments.root().children().map(|it| self.expression(it));
                let first = values.reduce(|first, _| first).flatten();
                self.format_string(name, arguments.root(), first);
                return self.derive(Op::Wrap, first.filter(|_| is_one_of!(name, "vec")));
            }
            let block = Tree::of_block(self.source, group.clone());
            if !block.has_errors {
                return self.expression(block.root()).and(None);
            }
        }
        self.loose_paths(group);
        None
    }

    fn loose_paths(&mut self, range: Range<usize>) {
        let tokens = &self.source.tokens[range];
        let kind = |at: usize| tokens.get(at).map_or(EOF, |token| token.kind);
        let is_separator =
            |at: usize| kind(at) == T![:] && kind(at + 1) == T![:] && tokens[at].is_joint;
        let mut value = None;
        for (at, token) in tokens.iter().enumerate().skip(1).filter(|(_, it)| it.is_segment()) {
            let is_qualified = at >= 2 && is_separator(at - 2);
            let is_member = kind(at - 1) == T![.] && (at < 2 || kind(at - 2) != T![.]);
            let adjacent =
                |gap: usize| value.filter(|_| at >= gap && tokens[at - gap].is_segment());
            value = match self.locals.values.get(&token.name) {
                _ if kind(at - 1) == T![$] && token.kind != T![crate] => None,
                _ if is_member && kind(at + 1) == T!['('] => {
                    let call = self.refer(Op::Method, token, adjacent(2));
                    self.with_arity(call, usize::MAX)
                }
                _ if is_member => {
                    let field = self.refer(Op::Field, token, adjacent(2));
                    self.with_arity(field, usize::MAX)
                }
                _ if is_qualified && adjacent(3).is_none() && at >= 3 && kind(at - 3) != T![,] => {
                    None
                }
                Some(&local) if !is_qualified && !is_separator(at + 1) => local,
                _ => {
                    let op = match kind(at + 1) {
                        _ if is_separator(at + 1) => Op::Segment(Namespace::Type),
                        T![!] if tokens.get(at + 2).is_some_and(Token::opens) => {
                            Op::Segment(Namespace::Macro)
                        }
                        _ => Op::Token,
                    };
                    self.refer(op, token, adjacent(3).filter(|_| is_qualified))
                }
            };
        }
    }
}
