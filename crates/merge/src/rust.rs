//! Reads Rust as elements: which of its lists have a free order, and what names each member.

use std::ops::Range;

use keelson_index::syntax::{Node, Source, SyntaxKind, SyntaxKind::*, T, Token, Tree};
use keelson_model::Edition;

use crate::element::{Element, Kind, Order, Shape, Traits};

/// Nothing if it has a syntax error.
pub(crate) fn parse(text: &str) -> Option<Element<'_>> {
    // Each later edition only takes names away, and these two differ in what else they accept.
    [Edition::E2021, Edition::E2015].into_iter().find_map(|edition| {
        let source = Source::lex(text, edition).ok().filter(|it| !it.is_damaged)?;
        let tree = Tree::of_file(&source).ok().filter(|it| !it.has_errors)?;
        let comments = source.comments.iter();
        let comments = comments.map(|it| it.start as usize..it.start as usize + it.text.len());
        let children = Reader { source: &source }.children(tree.root());
        Some(Element::file(text, children, &Vec::from_iter(comments)))
    })
}

struct Reader<'a> {
    source: &'a Source<'a>,
}

impl Reader<'_> {
    fn shape(&self, node: Node<'_>) -> Option<Shape> {
        let (first, last) = node.tokens().first().zip(node.tokens().last())?;
        let kind = node.kind();
        let is_declared_module = kind == MODULE && node.child(ITEM_LIST).is_none();
        let (key, may_repeat) = self.key(node);
        let traits = Traits {
            kind: Kind::Rust(kind),
            key,
            may_repeat,
            needs_comma: false,
            is_sorted: kind == USE || is_declared_module,
            is_group: matches!(kind, MODULE | ITEM_LIST | IMPL | ASSOC_ITEM_LIST),
            order: if self.is_derive_list(node) { Order::Free } else { order_of(kind) },
        };
        let bytes = bytes_of(first).start..bytes_of(last).end;
        Some(Shape { traits, bytes, children: self.children(node) })
    }

    fn children(&self, node: Node<'_>) -> Vec<Shape> {
        let tokens = |range: Range<usize>| {
            let tokens = self.source.tokens[range].iter().filter(|it| it.kind != T![,]);
            tokens.map(|token| {
                let mut shape = Shape::token(self.source.text, bytes_of(token));
                shape.traits.needs_comma = token.kind == IDENT && self.is_derive_list(node);
                shape
            })
        };
        let (mut children, mut at) = (Vec::new(), node.range().start);
        for child in node.children() {
            children.extend(tokens(at..child.range().start));
            at = child.range().end;
            children.extend(self.shape(child).map(|mut shape| {
                shape.traits.needs_comma = is_member_of_list(child, node.kind());
                shape
            }));
        }
        children.extend(tokens(at..node.range().end));
        // The parser puts an arm's comma inside it.
        if node.kind() == MATCH_ARM_LIST {
            for arm in &mut children {
                arm.bytes.end = arm.children.last().map_or(arm.bytes.end, |it| it.bytes.end);
            }
        }
        children
    }

    /// Its key, and whether a sibling may share it.
    fn key(&self, node: Node<'_>) -> (String, bool) {
        let name = node.name().map_or("", |token| self.source.text(token));
        let part = |kind| self.words(node.children_of(kind));
        let named =
            |namespace: &str| (format!("{namespace} {name}{}", self.cfg(node)), name == "_");
        match node.kind() {
            FN | CONST | STATIC => named("value"),
            STRUCT | ENUM | UNION | TRAIT | TYPE_ALIAS | MODULE | EXTERN_CRATE => named("type"),
            MACRO_RULES | MACRO_DEF => named("macro"),
            VARIANT | RECORD_FIELD | TYPE_PARAM | CONST_PARAM => named("member"),
            RECORD_EXPR_FIELD | RECORD_PAT_FIELD => {
                let code = node.children().filter(|it| it.kind() != ATTR);
                let words = self.words(code);
                let name = words.split(' ').find(|it| !matches!(*it, "ref" | "mut"));
                (format!("member {}{}", name.unwrap_or_default(), self.cfg(node)), false)
            }
            IMPL => (format!("impl {}{}", self.words(node.types()), self.cfg(node)), false),
            MATCH_ARM => {
                let head = node.children().filter(|it| it.is_pattern() || it.kind() == MATCH_GUARD);
                (format!("{}{}", self.words(head), self.cfg(node)), false)
            }
            LET_STMT | PARAM => (self.words(node.children().filter(|it| it.is_pattern())), true),
            USE => {
                let tree = part(USE_TREE);
                let path = tree.split('{').next().unwrap_or_default();
                let module = path.rsplit_once(": :").map_or(path, |(module, _)| module);
                (format!("use {}{}{}", module.trim(), part(VISIBILITY), part(ATTR)), true)
            }
            MACRO_CALL => (part(PATH), true),
            ATTR => {
                let name = node.tokens().iter().find(|token| token.kind == IDENT);
                (format!("# {}", name.map_or("", |token| self.source.text(token))), true)
            }
            kind => (format!("{kind:?}"), true),
        }
    }

    /// Namesakes under different conditions are different items.
    fn cfg(&self, node: Node<'_>) -> String {
        let is_cfg =
            |it: &Node<'_>| it.tokens().get(2).is_some_and(|it| self.source.text(it) == "cfg");
        self.words(node.children_of(ATTR).filter(is_cfg))
    }

    fn words<'n>(&self, nodes: impl Iterator<Item = Node<'n>>) -> String {
        let tokens = nodes.flat_map(Node::tokens).filter(|token| token.kind != T![,]);
        Vec::from_iter(tokens.map(|token| self.source.text(token))).join(" ")
    }

    /// Of plain names.
    fn is_derive_list(&self, node: Node<'_>) -> bool {
        let before = node.range().start.checked_sub(1).map(|at| &self.source.tokens[at]);
        node.kind() == TOKEN_TREE
            && before.is_some_and(|token| self.source.text(token) == "derive")
            && node.tokens().iter().all(|it| matches!(it.kind, IDENT | T![,] | T!['('] | T![')']))
    }
}

fn order_of(kind: SyntaxKind) -> Order {
    match kind {
        ITEM_LIST
        | ASSOC_ITEM_LIST
        | EXTERN_ITEM_LIST
        | RECORD_FIELD_LIST
        | VARIANT_LIST
        | MATCH_ARM_LIST
        | RECORD_EXPR_FIELD_LIST
        | RECORD_PAT_FIELD_LIST => Order::Free,
        FN | STRUCT | ENUM | UNION | TRAIT | IMPL | MODULE | CONST | STATIC | TYPE_ALIAS
        | EXTERN_BLOCK | MACRO_RULES | VARIANT | RECORD_FIELD | TUPLE_FIELD | TUPLE_FIELD_LIST
        | PARAM_LIST | GENERIC_PARAM_LIST | WHERE_CLAUSE => Order::Fixed,
        _ => Order::Logic,
    }
}

fn is_member_of_list(node: Node<'_>, parent: SyntaxKind) -> bool {
    match parent {
        _ if node.kind() == ATTR => false,
        MATCH_ARM_LIST => node.children().last().is_none_or(|body| {
            !matches!(body.kind(), BLOCK_EXPR | IF_EXPR | MATCH_EXPR | FOR_EXPR | WHILE_EXPR)
        }),
        RECORD_EXPR_FIELD_LIST => node.kind() == RECORD_EXPR_FIELD,
        RECORD_PAT_FIELD_LIST => node.kind() == RECORD_PAT_FIELD,
        RECORD_FIELD_LIST | TUPLE_FIELD_LIST | VARIANT_LIST | PARAM_LIST | ARG_LIST
        | GENERIC_PARAM_LIST | WHERE_CLAUSE | USE_TREE_LIST => true,
        _ => false,
    }
}

fn bytes_of(token: &Token) -> Range<usize> {
    token.start as usize..(token.start + token.len) as usize
}
