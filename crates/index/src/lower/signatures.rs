//! Reduces a declaration to what its users depend on, so that reformatting, a renamed parameter or
//! a bound moved into `where` changes nothing.

use ra_ap_parser::{SyntaxKind::*, T};

use super::{Lowering, types};
use crate::{
    Digest, Name,
    name::is_one_of,
    summary::{Fragment, Signature},
    syntax::{Node, Source, Token},
};

/// An item's tokens, without its attributes and its body or value.
pub(super) fn header(item: Node<'_>) -> &[Token] {
    let start = item.range().start;
    let from = item
        .children()
        .take_while(|it| it.kind() == ATTR)
        .last()
        .map_or(start, |it| it.range().end);
    let is_body = |child: &Node<'_>| {
        matches!(
            child.kind(),
            BLOCK_EXPR
                | ITEM_LIST
                | ASSOC_ITEM_LIST
                | TOKEN_TREE
                | RECORD_FIELD_LIST
                | VARIANT_LIST
        )
    };
    let to = match item.kind() {
        CONST | STATIC => item.types().next().map(|ty| ty.range().end),
        _ => item.children().find(is_body).map(|body| body.range().start),
    };
    let tokens = item.tokens().get(from - start..to.unwrap_or(item.range().end) - start);
    let tokens = tokens.unwrap_or_default();
    tokens.split_last().filter(|(last, _)| last.kind == T![;]).map_or(tokens, |(_, rest)| rest)
}

impl Lowering<'_> {
    pub(super) fn signature(&self, item: Node<'_>) -> Signature {
        if item.kind() == MACRO_CALL {
            // Any of its words may name an item that it declares.
            let words = item.tokens().iter().filter(|it| it.kind == IDENT).map(|it| it.name);
            let shape = Fragment { paths: vec![words.collect()], ..Fragment::default() };
            return Signature { shape, ..Signature::default() };
        }
        let mut text = self.source.line_of(header(item));
        if matches!(item.kind(), MACRO_RULES | MACRO_DEF) {
            let offers = macro_rules(self.source, item, &mut text);
            return Signature { text: text.into(), offers, ..Signature::default() };
        }
        let outer =
            self.current.into_iter().flat_map(|parent| &self.items[parent.index()].generics);
        let own = item.list(GENERIC_PARAM_LIST).filter_map(Node::name).map(|token| token.name);
        let writer =
            Writer { source: self.source, generics: outer.map(|it| it.name).chain(own).collect() };
        let (demands, offers) = writer.bounds(item);
        Signature { text: text.into(), shape: writer.shape(item), demands, offers }
    }
}

struct Writer<'a> {
    source: &'a Source<'a>,
    /// They are written by position, since their names are the author's own.
    generics: Vec<Name>,
}

impl Writer<'_> {
    fn shape(&self, item: Node<'_>) -> Fragment {
        let mut shape = Fragment::default();
        shape.push(item.has(T![async]));
        shape.push(item.has(T![mut]));
        // A function's callers rarely name its parameters, and its lifetimes can be elided.
        let counts = |parameter: &Node<'_>| match parameter.kind() {
            LIFETIME_PARAM => !matches!(item.kind(), FN | IMPL),
            _ => !parameter.has(T![=]),
        };
        item.list(GENERIC_PARAM_LIST).filter(counts).for_each(|it| shape.push(it.kind() as u16));
        for child in item.children() {
            match child.kind() {
                PARAM_LIST => child.children().for_each(|it| self.parameter(it, &mut shape)),
                RET_TYPE if !matches!(child.tokens(), [_, _, open, _] if open.kind == T!['(']) => {
                    self.write(child, &mut shape);
                }
                _ if child.is_type() => self.write(child, &mut shape),
                _ => {}
            }
        }
        shape
    }

    fn parameter(&self, parameter: Node<'_>, shape: &mut Fragment) {
        shape.push(parameter.kind() as u16);
        if parameter.has(T![&]) {
            shape.push(1 + u8::from(parameter.has(T![mut])));
        }
        parameter.types().for_each(|ty| self.write(ty, shape));
    }

    /// Each `Subject: Bound` on its own, wherever it is written.
    fn bounds(&self, item: Node<'_>) -> (Box<[Fragment]>, Box<[Fragment]>) {
        let (mut demands, mut offers) = (Vec::new(), Vec::new());
        for holder in item.list(GENERIC_PARAM_LIST).chain(item.list(WHERE_CLAUSE)).chain([item]) {
            for bound in holder.list(TYPE_BOUND_LIST) {
                let mut fragment = Fragment::default();
                match holder.kind() {
                    WHERE_PRED => holder.types().for_each(|ty| self.write(ty, &mut fragment)),
                    TYPE_PARAM => holder
                        .name()
                        .into_iter()
                        .for_each(|it| self.path([it.name].into(), &mut fragment)),
                    LIFETIME_PARAM => continue,
                    _ => {}
                }
                self.write(bound, &mut fragment);
                if bound.has(T![?]) { &mut offers } else { &mut demands }.push(fragment);
            }
        }
        (demands.into(), offers.into())
    }

    fn write(&self, node: Node<'_>, out: &mut Fragment) {
        match node.kind() {
            PATH => {
                self.path(types::path_names(node), out);
                let parts = node.segments().into_iter().flat_map(Node::children);
                parts.filter(|it| it.kind() != NAME_REF).for_each(|it| self.write(it, out));
            }
            LIFETIME | LIFETIME_ARG => {
                if node.tokens().iter().any(|token| is_one_of!(token.name, "'static")) {
                    out.push(LIFETIME as u16);
                }
            }
            GENERIC_ARG_LIST if node.children().all(|it| it.kind() == LIFETIME_ARG) => {
                node.children().for_each(|it| self.write(it, out));
            }
            _ => {
                let mut at = node.range().start;
                for child in node.children() {
                    self.tokens(at..child.range().start, out);
                    self.write(child, out);
                    at = child.range().end;
                }
                self.tokens(at..node.range().end, out);
            }
        }
    }

    fn tokens(&self, range: std::ops::Range<usize>, out: &mut Fragment) {
        let tokens = self.source.tokens.get(range).unwrap_or_default();
        tokens.iter().filter(|token| token.kind != T![,]).for_each(|token| out.push(token.name));
    }

    fn path(&self, path: Box<[Name]>, out: &mut Fragment) {
        match path.first().and_then(|first| self.generics.iter().position(|it| it == first)) {
            Some(position) => {
                out.push(position as u64);
                path[1..].iter().for_each(|&name| out.push(name));
            }
            None => {
                out.push(PATH as u16);
                out.paths.push(path);
            }
        }
    }
}

impl Fragment {
    fn push(&mut self, value: impl Into<u64>) {
        self.tokens = self.tokens.with(value);
    }
}

/// What each rule matches, whatever its variables are called. The matchers go on `text` too.
fn macro_rules(source: &Source<'_>, item: Node<'_>, text: &mut String) -> Box<[Fragment]> {
    let matchers = item.list(TOKEN_TREE).step_by(2).map(Node::tokens);
    let rule = |matcher: &[Token]| {
        text.extend([" ", &source.line_of(matcher)]);
        let pairs = matcher[..matcher.len().saturating_sub(1)].windows(2);
        let kept = pairs.filter(|pair| pair[0].kind != T![$] || pair[1].kind != IDENT);
        let tokens = kept.fold(Digest::default(), |digest, pair| digest.with(pair[1].name));
        Fragment { tokens, paths: Vec::new() }
    };
    matchers.map(rule).collect()
}
