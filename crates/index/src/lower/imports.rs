//! Reads `use` and `extern crate`.

use ra_ap_parser::{SyntaxKind::*, T};

use super::Lowering;
use crate::{
    Name, Visibility,
    summary::{Import, Op, RefId},
    syntax::{Node, Token},
};

impl Lowering<'_> {
    pub(super) fn use_item(&mut self, node: Node<'_>) {
        node.children_of(USE_TREE).for_each(|tree| self.use_tree(tree, &mut Vec::new(), None));
    }

    pub(super) fn extern_crate(&mut self, node: Node<'_>, is_macro_use: bool) {
        let Some(krate) = node.name() else { return };
        let bound = node.child(RENAME).map_or(Some(krate), Node::name);
        let glob = is_macro_use.then_some(None);
        for bound in bound.map(Some).into_iter().chain(glob) {
            self.import(&[krate.name], bound, true);
        }
    }

    fn use_tree(&mut self, tree: Node<'_>, path: &mut Vec<Token>, mut previous: Option<RefId>) {
        let outer = path.len();
        if let Some(colon) = tree.tokens().first().filter(|token| token.kind == T![:]) {
            path.push(Token { name: Name::ROOT, ..*colon });
        }
        let segments = tree.child(PATH).into_iter().flat_map(Node::segments).filter_map(Node::name);
        for token in segments {
            // In `a::{self, b}`, `self` is `a` again.
            if token.name != Name::SELF || path.is_empty() {
                path.push(*token);
            }
        }
        for token in &path[outer..] {
            previous = self.refer(Op::Import, token, previous);
        }
        let names: Vec<Name> = path.iter().map(|token| token.name).collect();
        if let Some(list) = tree.child(USE_TREE_LIST) {
            list.children_of(USE_TREE).for_each(|it| self.use_tree(it, path, previous));
        } else if tree.has(T![*]) {
            self.import(&names, None, false);
        } else if let Some(bound) = tree.child(RENAME).map_or(path.last(), |it| it.tokens().last())
        {
            if path.len() > outer {
                self.with_arity(previous, 1);
            }
            self.import(&names, Some(bound), false);
            if let Some((import, original)) = self.imports.last_mut().zip(path.last())
                && &*import.text == "_"
            {
                import.text = self.source.text(original).into();
            }
        }
        path.truncate(outer);
    }

    fn import(&mut self, path: &[Name], bound: Option<&Token>, is_extern_crate: bool) {
        let Some(item) = self.current else { return };
        let is_shared = self.items[item.index()].visibility > Visibility::Private;
        let text = bound.filter(|_| is_shared).map_or("", |token| self.source.text(token));
        let name = bound.map(|token| if token.kind == T![_] { Name::UNNAMED } else { token.name });
        self.imports.push(Import {
            item,
            path: path.into(),
            name,
            text: text.into(),
            is_extern_crate,
        });
    }
}
