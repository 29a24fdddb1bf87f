//! Reduces a declaration to what its users depend on, so that reformatting, a renamed parameter or
//! a bound moved into `where` changes nothing.

use ra_ap_parser::{SyntaxKind::*, T};

use super::{Lowering, attributes::Attributes, types};
use crate::{
    Digest, Flags, Name,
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
    pub(super) fn signature(&self, item: Node<'_>, attributes: &Attributes) -> Signature {
        if item.kind() == MACRO_CALL {
            // Any of its words may name an item that it declares.
            let words = item.tokens().iter().filter(|it| it.kind == IDENT).map(|it| it.name);
            let shape = Fragment { paths: vec![words.collect()], ..Fragment::default() };
            return Signature { shape, ..Signature::default() };
        }
        let mut text = self.source.line_of(header(item));
        for (flag, attribute) in
            [(Flags::PACKED, "#[repr(packed)] "), (Flags::TARGET_FEATURE, "#[target_feature] ")]
        {
            if attributes.flags.contains(flag) {
                text.insert_str(0, attribute);
            }
        }
        let features = attributes.features.as_slice().into();
        if matches!(item.kind(), MACRO_RULES | MACRO_DEF) {
            let offers = macro_rules(self.source, item, &mut text);
            return Signature { text: text.into(), offers, features, ..Signature::default() };
        }
        let outer =
            self.current.into_iter().flat_map(|parent| &self.items[parent.index()].generics);
        let own = item.list(GENERIC_PARAM_LIST).filter_map(Node::name).map(|token| token.name);
        let parameters = item.child(PARAM_LIST).into_iter().flat_map(Node::descendants);
        let anonymous = parameters.filter(|it| it.kind() == IMPL_TRAIT_TYPE).collect();
        let writer = Writer {
            source: self.source,
            generics: outer.map(|it| it.name).chain(own).collect(),
            anonymous,
            is_static_implied: matches!(item.kind(), CONST | STATIC),
        };
        let (demands, offers) = writer.bounds(item);
        Signature {
            text: text.into(),
            shape: writer.shape(item),
            demands,
            offers,
            features,
            types: writer.types(item),
            callback: types::callback(item),
        }
    }
}

struct Writer<'a> {
    source: &'a Source<'a>,
    /// They are written by position, since their names are the author's own.
    generics: Vec<Name>,
    /// Each `impl Trait` among the parameters is one more of those.
    anonymous: Vec<Node<'a>>,
    /// In the type of a constant, `&str` is `&'static str`.
    is_static_implied: bool,
}

impl Writer<'_> {
    fn shape(&self, item: Node<'_>) -> Fragment {
        let mut shape = Fragment::default();
        let result = Returned::by(item);
        shape.push(result.is_future);
        shape.push(item.has(T![mut]));
        if let Some(abi) = item.child(ABI) {
            let name = abi.tokens().get(1).map_or("\"C\"", |it| self.source.text(it));
            if name != "\"Rust\"" {
                shape.push(Name::of(name));
            }
        }
        // A function's callers rarely name its parameters, and its lifetimes can be elided.
        let counts = |parameter: &Node<'_>| match parameter.kind() {
            LIFETIME_PARAM => !matches!(item.kind(), FN | IMPL),
            _ => !parameter.has(T![=]),
        };
        item.list(GENERIC_PARAM_LIST).filter(counts).for_each(|it| shape.push(it.kind() as u16));
        for _ in &self.anonymous {
            shape.push(TYPE_PARAM as u16);
        }
        for child in item.children() {
            match child.kind() {
                PARAM_LIST => child.children().for_each(|it| self.parameter(it, &mut shape)),
                _ if child.is_type() => self.write(child, &mut shape),
                _ => {}
            }
        }
        if let Some(ty) = result.ty {
            shape.push(RET_TYPE as u16);
            self.write(ty, &mut shape);
        }
        shape
    }

    fn types(&self, item: Node<'_>) -> Box<[u32]> {
        let hash = |holder: Node<'_>| {
            let tokens = holder.types().next().unwrap_or(holder).tokens();
            let is_generic =
                tokens.iter().any(|it| it.kind == T![impl] || self.generics.contains(&it.name));
            // Lifetimes can be elided, and take their brackets and commas with them.
            let counts = |it: &&Token| !matches!(it.kind, LIFETIME_IDENT | T![<] | T![>] | T![,]);
            let digest =
                tokens.iter().filter(counts).fold(Digest::default(), |all, it| all.with(it.name));
            if is_generic { 0 } else { digest.0 as u32 | 1 }
        };
        match item.kind() {
            FN => {
                item.list(PARAM_LIST)
                    .map(hash)
                    .chain([item.child(RET_TYPE).map_or(1, hash)
                        ^ (u32::from(item.has(T![async])) << 1)])
                    .collect()
            }
            RECORD_FIELD | TUPLE_FIELD => [hash(item)].into(),
            _ => Box::default(),
        }
    }

    /// Whether a reference is `mut` is left to [`Writer::bounds`].
    fn parameter(&self, parameter: Node<'_>, shape: &mut Fragment) {
        shape.push(parameter.kind() as u16);
        let holder = reference_in(parameter).unwrap_or(parameter);
        shape.push(holder.has(T![&]));
        holder.children_of(LIFETIME).for_each(|it| self.write(it, shape));
        match holder.types().next() {
            Some(ty) => self.write(ty, shape),
            None if parameter.kind() == SELF_PARAM => self.path([Name::SELF_TYPE].into(), shape),
            None => {}
        }
    }

    /// Each `Subject: Bound` on its own, wherever it is written.
    fn bounds(&self, item: Node<'_>) -> (Box<[Fragment]>, Box<[Fragment]>) {
        let (mut demands, mut offers) = (Vec::new(), Vec::new());
        for holder in item
            .list(GENERIC_PARAM_LIST)
            .chain(item.list(WHERE_CLAUSE))
            .chain(self.anonymous.iter().copied())
            .chain([item])
        {
            for bound in holder.list(TYPE_BOUND_LIST) {
                let mut fragment = Fragment::default();
                match holder.kind() {
                    WHERE_PRED => holder.types().for_each(|ty| self.write(ty, &mut fragment)),
                    TYPE_PARAM => holder
                        .name()
                        .into_iter()
                        .for_each(|it| self.path([it.name].into(), &mut fragment)),
                    IMPL_TRAIT_TYPE => self.write(holder, &mut fragment),
                    TRAIT => self.path([Name::SELF_TYPE].into(), &mut fragment),
                    LIFETIME_PARAM => continue,
                    _ => {}
                }
                self.write(bound, &mut fragment);
                if bound.has(T![?]) { &mut offers } else { &mut demands }.push(fragment);
            }
        }
        let marker =
            |value: u64| Fragment { tokens: Digest::default().with(value), paths: Vec::new() };
        for (position, parameter) in (0..).zip(item.list(PARAM_LIST)) {
            let holder = reference_in(parameter).unwrap_or(parameter);
            demands.extend((holder.has(T![&]) && holder.has(T![mut])).then(|| marker(position)));
        }
        for bound in Returned::by(item).bounds {
            let mut fragment = marker(RET_TYPE as u64);
            self.write(bound, &mut fragment);
            offers.push(fragment);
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
            IMPL_TRAIT_TYPE
                if let Some(at) =
                    self.anonymous.iter().position(|it| it.range() == node.range()) =>
            {
                out.push((self.generics.len() + at) as u64);
            }
            PAREN_TYPE if let Some(inner) = node.types().next() => self.write(inner, out),
            LIFETIME | LIFETIME_ARG => {
                let is_static = node.tokens().iter().any(|it| is_one_of!(it.name, "'static"));
                if is_static && !self.is_static_implied {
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

/// What a function returns, so that `async fn` and `impl Future` read alike.
struct Returned<'a> {
    is_future: bool,
    /// Nothing for `()`, and for an `impl Trait` that is no future.
    ty: Option<Node<'a>>,
    /// Those of an `impl Trait`, other than `Future`.
    bounds: Vec<Node<'a>>,
}

impl<'a> Returned<'a> {
    fn by(function: Node<'a>) -> Returned<'a> {
        let (is_future, ty) = (function.has(T![async]), function.list(RET_TYPE).next());
        let mut returned = Returned { is_future, ty, bounds: Vec::new() };
        if let Some(opaque) = ty.filter(|it| it.kind() == IMPL_TRAIT_TYPE) {
            let is_future = |bound: &mut Node<'_>| {
                !is_future
                    && bound
                        .types()
                        .any(|it| types::lower(it).name() == Some(Name::known("Future")))
            };
            returned.bounds =
                opaque.list(TYPE_BOUND_LIST).filter(|it| it.types().next().is_some()).collect();
            let future = returned.bounds.extract_if(.., is_future).next();
            let output =
                future.and_then(|it| it.descendants().find(|it| it.kind() == ASSOC_TYPE_ARG));
            returned.is_future |= future.is_some();
            returned.ty = output.and_then(|it| it.types().next());
        }
        returned.ty.take_if(|ty| ty.kind() == TUPLE_TYPE && ty.tokens().len() == 2);
        returned
    }
}

fn reference_in(parameter: Node<'_>) -> Option<Node<'_>> {
    parameter.types().next().filter(|it| it.kind() == REF_TYPE)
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
