//! Reads written types, as far as they tell what a value's methods and fields are.

use ra_ap_parser::{SyntaxKind::*, T};

use crate::{
    Digest, Name,
    summary::{Generic, Ty},
    syntax::Node,
};

/// Deeper than this says nothing of a receiver, and would recurse when it is stored or dropped.
const MAX_DEPTH: u8 = 8;

pub(super) fn lower(node: Node<'_>) -> Ty {
    lower_within(node, MAX_DEPTH)
}

/// The traits in a node's bound list.
pub(super) fn bounds(node: Node<'_>) -> impl Iterator<Item = Ty> {
    bound_types(node).map(lower)
}

pub(super) fn generics(item: Node<'_>) -> Box<[Generic]> {
    let parameters = item.list(GENERIC_PARAM_LIST).filter(|it| it.kind() != LIFETIME_PARAM);
    let generic = |parameter: Node<'_>| {
        let name = parameter.name()?.name;
        let concerns = |predicate: &Node<'_>| matches!(predicate.types().next().map(Node::tokens), Some([only]) if only.name == name);
        let elsewhere = item.list(WHERE_CLAUSE).filter(concerns).flat_map(bounds);
        let bounds = bounds(parameter).chain(elsewhere).collect();
        Some(Generic { name, bounds, has_default: parameter.has(T![=]) })
    };
    parameters.filter_map(generic).collect()
}

/// As `(A, B)` for the only `Fn(A, B)` among a function's parameters and bounds.
pub(super) fn callback(function: Node<'_>) -> Ty {
    let header = function
        .children()
        .filter(|it| matches!(it.kind(), PARAM_LIST | GENERIC_PARAM_LIST | WHERE_CLAUSE));
    let mut lists =
        header.flat_map(Node::descendants).filter(|it| it.kind() == PARENTHESIZED_ARG_LIST);
    match (lists.next(), lists.next()) {
        (Some(list), None) => Ty::Tuple(list.children().flat_map(Node::types).map(lower).collect()),
        _ => Ty::Unknown,
    }
}

pub(super) fn path_names(path: Node<'_>) -> Box<[Name]> {
    let root = path.tokens().first().filter(|token| token.kind == T![:]).map(|_| Name::ROOT);
    let names = path.segments().into_iter().filter_map(Node::name).map(|token| token.name);
    root.into_iter().chain(names).collect()
}

/// Tells `From<A>` from `From<B>`, however their paths are spelled.
pub(super) fn digest(digest: Digest, ty: &Ty) -> Digest {
    match ty {
        Ty::Path(_, parts) | Ty::Tuple(parts) | Ty::Bounded(parts) => {
            parts.iter().fold(digest.with(ty.name().unwrap_or_default()), self::digest)
        }
        Ty::Slice(element) => self::digest(digest.with(1u8), element),
        Ty::Unknown => digest,
    }
}

fn lower_within(node: Node<'_>, depth: u8) -> Ty {
    let Some(depth) = depth.checked_sub(1) else { return Ty::Unknown };
    let inner = |node: Node<'_>| lower_within(node, depth);
    match node.kind() {
        PATH_TYPE => {
            let Some(path) = node.child(PATH) else { return Ty::Unknown };
            let segments = path.segments();
            let Some(last) = segments.last().filter(|_| segments[0].child(TYPE_ANCHOR).is_none())
            else {
                return Ty::Unknown;
            };
            let arguments = last.list(GENERIC_ARG_LIST).filter(|it| it.kind() != LIFETIME_ARG);
            let arguments = arguments.map(|it| it.types().next().map_or(Ty::Unknown, inner));
            Ty::Path(path_names(path), arguments.chain(last.list(RET_TYPE).map(inner)).collect())
        }
        REF_TYPE | PTR_TYPE | PAREN_TYPE | FOR_TYPE => {
            node.types().next().map_or(Ty::Unknown, inner)
        }
        TUPLE_TYPE => Ty::Tuple(node.types().map(inner).collect()),
        SLICE_TYPE | ARRAY_TYPE => {
            Ty::Slice(Box::new(node.types().next().map_or(Ty::Unknown, inner)))
        }
        IMPL_TRAIT_TYPE | DYN_TRAIT_TYPE => Ty::Bounded(bound_types(node).map(inner).collect()),
        _ => Ty::Unknown,
    }
}

fn bound_types(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.list(TYPE_BOUND_LIST).filter(|bound| !bound.has(T![?])).flat_map(Node::types)
}
