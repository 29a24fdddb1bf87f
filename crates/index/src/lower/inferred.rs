//! Types that a macro declares. An inherent `impl` can only be for a type of its own crate, so if
//! nothing in the file declares or imports its name, the macro call that names it has.

use ra_ap_parser::{SyntaxKind::MACRO_CALL, T};
use rustc_hash::FxHashSet;

use super::Lowering;
use crate::{Detail, Flags, Item, ItemKind, Visibility, summary::Ty, syntax::Node};

impl Lowering<'_> {
    pub(super) fn infer_types(&mut self, file: Node<'_>) {
        let is_outermost = |it: &Item| it.parent.is_none();
        let imports =
            || self.imports.iter().filter(|it| is_outermost(&self.items[it.item.index()]));
        // A call that says `for` implements something for types that exist.
        let calls = file.children_of(MACRO_CALL).map(Node::tokens);
        let named: FxHashSet<_> = calls
            .filter(|tokens| tokens.iter().all(|it| it.kind != T![for]))
            .flat_map(|tokens| tokens.iter().map(|it| it.name))
            .collect();
        if named.is_empty()
            || imports().any(|it| it.name.is_none())
            || self.mods.iter().any(|(it, _)| it.is_include())
        {
            return;
        }
        let declared =
            self.items.iter().filter(|it| is_outermost(it) && it.kind.is_named()).map(|it| it.name);
        let mut known: FxHashSet<_> = declared.chain(imports().filter_map(|it| it.name)).collect();
        for at in 0..self.items.len() {
            let (block, detail) = (&self.items[at], &self.details[at]);
            let is_lone_name = matches!(&block.ty, Ty::Path(path, _) if path.len() == 1);
            if block.kind != ItemKind::Impl
                || !is_outermost(block)
                || !block.traits.is_empty()
                || !is_lone_name
                || !named.contains(&block.name)
                || !known.insert(block.name)
            {
                continue;
            }
            let item = Item {
                text: block.text.clone(),
                name: block.name,
                kind: ItemKind::Struct,
                parent: None,
                descendants: 0,
                visibility: Visibility::Public,
                flags: Flags::INFERRED | Flags::RECORD | block.flags.inherited(),
                arity: 0,
                ty: Ty::Unknown,
                traits: Box::default(),
                trait_labels: Box::default(),
                generics: Box::default(),
                signature: Default::default(),
            };
            let key = detail.key.with(ItemKind::Struct as u8);
            let line = detail.name.line;
            self.details.push(Detail {
                key,
                digest: key,
                name: detail.name,
                first_line: line,
                last_line: line,
                indent: 0,
                fingerprint: None,
            });
            self.member_keys.push(key);
            self.items.push(item);
        }
    }
}
