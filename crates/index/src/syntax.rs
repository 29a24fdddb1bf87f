//! A flat syntax tree, built straight from the events of rust-analyzer's parser.
//!
//! A tree is walked once and dropped, so it needs none of the editing and sharing that make a
//! lossless tree slow to build, and dropping it does not recurse.

mod lexer;
mod limits;
mod repair;
mod screening;
mod token;
mod tokens;

use std::ops::Range;

use ra_ap_parser::{Input, Step, TopEntryPoint};
pub use ra_ap_parser::{SyntaxKind, T};

pub use self::limits::{Limit, MAX_FILE_BYTES};
pub(crate) use self::repair::without_conflict_markers;
pub use self::{
    token::Token,
    tokens::{Comment, Source},
};

pub struct Tree<'a> {
    source: &'a Source<'a>,
    nodes: Vec<NodeData>,
    pub has_errors: bool,
    /// The token at which it gets too deep to walk. That also counts as an error.
    too_deep_at: Option<usize>,
}

/// In preorder, so a node's descendants follow it.
struct NodeData {
    kind: SyntaxKind,
    tokens: Range<u32>,
    /// One past its last descendant.
    end: u32,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    index: u32,
}

impl<'a> Tree<'a> {
    pub fn of_file(source: &'a Source<'a>) -> Result<Tree<'a>, Limit> {
        let tree = Tree::parse(source, 0..source.tokens.len(), TopEntryPoint::SourceFile, None);
        match tree.too_deep_at {
            Some(at) => Err(Limit::Chain { line: source.tokens[at].line }),
            None => Ok(tree),
        }
    }

    /// Reads a macro's bracketed arguments as items.
    pub(crate) fn of_items(source: &'a Source<'a>, group: Range<usize>) -> Tree<'a> {
        Tree::parse(source, group.start + 1..group.end - 1, TopEntryPoint::MacroItems, None)
    }

    /// Reads a macro's bracketed arguments as a list of expressions.
    pub(crate) fn of_arguments(source: &'a Source<'a>, group: Range<usize>) -> Tree<'a> {
        let brackets = (SyntaxKind::L_BRACK, SyntaxKind::R_BRACK);
        Tree::parse(source, group, TopEntryPoint::Expr, Some(brackets))
    }

    /// Reads a macro's bracketed arguments as a block.
    pub(crate) fn of_block(source: &'a Source<'a>, group: Range<usize>) -> Tree<'a> {
        let brackets = (SyntaxKind::L_CURLY, SyntaxKind::R_CURLY);
        Tree::parse(source, group, TopEntryPoint::Expr, Some(brackets))
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { tree: self, index: 0 }
    }

    fn parse(
        source: &'a Source<'a>,
        range: Range<usize>,
        entry: TopEntryPoint,
        brackets: Option<(SyntaxKind, SyntaxKind)>,
    ) -> Tree<'a> {
        let mut input = Input::with_capacity(range.len());
        let mut follows_sign = false;
        for (at, token) in range.clone().zip(&source.tokens[range.clone()]) {
            // The parser asks only whether two signs touch. They seldom do, so this is predictable.
            if follows_sign & token.is_sign() {
                input.was_joint();
            }
            follows_sign = token.is_joint & token.is_sign();
            match brackets {
                Some((open, _)) if at == range.start => input.push(open, source.edition),
                Some((_, close)) if at + 1 == range.end => input.push(close, source.edition),
                _ if token.is_contextual_keyword => {
                    let keyword =
                        SyntaxKind::from_contextual_keyword(source.text(token), source.edition);
                    input.push_ident(keyword.unwrap_or(SyntaxKind::IDENT), source.edition);
                }
                _ => input.push(token.kind, source.edition),
            }
            if token.kind == SyntaxKind::FLOAT_NUMBER && token.is_joint {
                input.was_joint();
            }
        }

        let max_depth = match entry {
            TopEntryPoint::SourceFile => limits::MAX_FILE_DEPTH,
            _ => limits::MAX_MACRO_DEPTH,
        };
        let nodes = Vec::with_capacity(range.len() * 3 / 2);
        let mut tree = Tree { source, nodes, has_errors: false, too_deep_at: None };
        let mut open = Vec::new();
        let mut at = range.start as u32;
        for step in entry.parse(&input).iter() {
            match step {
                Step::Token { n_input_tokens, .. } => at += u32::from(n_input_tokens),
                Step::Enter { .. } if open.len() == max_depth => {
                    tree.has_errors = true;
                    tree.too_deep_at = Some((range.end - 1).min(at as usize));
                    break;
                }
                Step::Enter { kind } => {
                    open.push(tree.nodes.len());
                    tree.nodes.push(NodeData { kind, tokens: at..at, end: 0 });
                }
                Step::Exit => tree.close(open.pop(), at),
                // The lexer splits `.0.1` itself, so only broken code gets here.
                Step::FloatSplit { ends_in_dot } => {
                    at += 1;
                    (0..2 - u8::from(ends_in_dot)).for_each(|_| tree.close(open.pop(), at));
                }
                Step::Error { .. } => tree.has_errors = true,
            }
        }
        open.into_iter().for_each(|node| tree.close(Some(node), at));
        tree
    }

    fn close(&mut self, node: Option<usize>, at: u32) {
        let end = self.nodes.len() as u32;
        if let Some(node) = node.map(|index| &mut self.nodes[index]) {
            (node.tokens.end, node.end) = (at, end);
        }
    }
}

impl<'a> Node<'a> {
    pub fn kind(self) -> SyntaxKind {
        self.data().kind
    }

    /// Its tokens, as positions in the source.
    pub fn range(self) -> Range<usize> {
        self.data().tokens.start as usize..self.data().tokens.end as usize
    }

    pub fn tokens(self) -> &'a [Token] {
        &self.tree.source.tokens[self.range()]
    }

    pub fn children(self) -> impl Iterator<Item = Node<'a>> + Clone {
        let (tree, end) = (self.tree, self.data().end);
        let within = move |index: u32| (index < end).then_some(Node { tree, index });
        std::iter::successors(within(self.index + 1), move |child| within(child.data().end))
    }

    pub fn descendants(self) -> impl Iterator<Item = Node<'a>> {
        (self.index + 1..self.data().end).map(move |index| Node { tree: self.tree, index })
    }

    pub fn children_of(self, kind: SyntaxKind) -> impl Iterator<Item = Node<'a>> {
        self.children().filter(move |child| child.kind() == kind)
    }

    pub fn child(self, kind: SyntaxKind) -> Option<Node<'a>> {
        self.children_of(kind).next()
    }

    /// The children of its child of this kind, as the parameters are of a function's list.
    pub(crate) fn list(self, kind: SyntaxKind) -> impl Iterator<Item = Node<'a>> {
        self.child(kind).into_iter().flat_map(Node::children)
    }

    pub fn types(self) -> impl Iterator<Item = Node<'a>> {
        self.children().filter(|child| child.is_type())
    }

    /// The token of its `NAME` or `NAME_REF`.
    pub fn name(self) -> Option<&'a Token> {
        let is_name = |it: &Node<'_>| matches!(it.kind(), SyntaxKind::NAME | SyntaxKind::NAME_REF);
        self.children().find(is_name)?.tokens().first()
    }

    /// Whether it holds such a token itself, outside all its children.
    pub fn has(self, kind: SyntaxKind) -> bool {
        let tokens = &self.tree.source.tokens;
        let mut at = self.range().start;
        let gaps = self.children().map(Node::range).chain(std::iter::once(self.range().end..0));
        gaps.map(|child| std::mem::replace(&mut at, child.end)..child.start)
            .any(|gap| tokens.get(gap).unwrap_or_default().iter().any(|token| token.kind == kind))
    }

    /// The segments of a `PATH`, first to last.
    pub(crate) fn segments(self) -> Vec<Node<'a>> {
        let paths = std::iter::successors(Some(self), |path| path.child(SyntaxKind::PATH));
        let mut segments: Vec<_> =
            paths.filter_map(|it| it.child(SyntaxKind::PATH_SEGMENT)).collect();
        segments.reverse();
        segments
    }

    pub(crate) fn is_type(self) -> bool {
        use SyntaxKind::*;
        matches!(
            self.kind(),
            ARRAY_TYPE
                | DYN_TRAIT_TYPE
                | FN_PTR_TYPE
                | FOR_TYPE
                | IMPL_TRAIT_TYPE
                | INFER_TYPE
                | MACRO_TYPE
                | NEVER_TYPE
                | PAREN_TYPE
                | PATH_TYPE
                | PTR_TYPE
                | REF_TYPE
                | SLICE_TYPE
                | TUPLE_TYPE
        )
    }

    pub fn is_pattern(self) -> bool {
        use SyntaxKind::*;
        matches!(
            self.kind(),
            BOX_PAT
                | CONST_BLOCK_PAT
                | IDENT_PAT
                | LITERAL_PAT
                | MACRO_PAT
                | OR_PAT
                | PAREN_PAT
                | PATH_PAT
                | RANGE_PAT
                | RECORD_PAT
                | REF_PAT
                | REST_PAT
                | SLICE_PAT
                | TUPLE_PAT
                | TUPLE_STRUCT_PAT
                | WILDCARD_PAT
        )
    }

    fn data(self) -> &'a NodeData {
        &self.tree.nodes[self.index as usize]
    }
}
