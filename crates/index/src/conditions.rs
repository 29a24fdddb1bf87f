//! What decides whether the compiler sees one place in a file.

use keelson_model::{Edition, request::Condition};
use ra_ap_parser::{SyntaxKind::*, T};

use crate::{
    Place,
    name::is_one_of,
    syntax::{Node, Source, Tree},
};

/// `text` is normalised. The conditions on the file as a whole are left out.
pub fn conditions_at(text: &str, edition: Edition, place: Place) -> Vec<Condition> {
    let Ok(source) = Source::lex(text, edition) else { return vec![Condition::Unknown] };
    let Ok(tree) = Tree::of_file(&source) else { return vec![Condition::Unknown] };
    let mut conditions = Vec::new();
    let at = source.tokens.partition_point(|it| (it.line, it.column) < (place.line, place.column));
    if source.tokens.get(at).is_none_or(|it| (it.line, it.column) != (place.line, place.column)) {
        conditions.push(Condition::Doctest);
    }
    let around = tree.root().descendants().filter(|node| node.range().contains(&at));
    for node in std::iter::once(tree.root()).chain(around) {
        conditions.extend(node.children_of(ATTR).filter_map(|it| of_attribute(&source, it)));
        let mentions_cfg =
            || node.tokens().iter().any(|it| is_one_of!(it.name, "cfg" | "cfg_if" | "cfg_select"));
        let wraps_items = || {
            node.child(TOKEN_TREE).is_some_and(|it| it.tokens().iter().any(|it| it.kind == T![fn]))
        };
        if matches!(node.kind(), MACRO_RULES | MACRO_DEF)
            || node.kind() == MACRO_CALL && (mentions_cfg() || wraps_items())
        {
            conditions.push(Condition::Unknown);
        }
    }
    conditions
}

fn of_attribute(source: &Source<'_>, attribute: Node<'_>) -> Option<Condition> {
    let mut parts = attribute.tokens().splitn(2, |token| token.kind == T!['[']);
    match parts.nth(1)? {
        [name, _, predicate @ .., _, _] if is_one_of!(name.name, "cfg") => {
            Some(Condition::Cfg(source.line_of(predicate)))
        }
        [name, rest @ ..] if is_one_of!(name.name, "cfg_attr") => {
            rest.iter().any(|it| is_one_of!(it.name, "cfg")).then_some(Condition::Unknown)
        }
        _ => None,
    }
}
