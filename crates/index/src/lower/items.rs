//! Reads items into the outline.

use ra_ap_parser::{SyntaxKind, SyntaxKind::*, T};

use super::{Given, Lowering, attributes, attributes::Attributes, place, signatures, types};
use crate::{
    Detail, Digest, Flags, Item, ItemId, ItemKind, Name, Visibility,
    summary::{ModDecl, Ty},
    syntax::{Node, Token},
};

impl Lowering<'_> {
    pub(super) fn items_in(&mut self, list: Node<'_>) {
        list.children().for_each(|node| self.item(node));
    }

    pub(super) fn item(&mut self, node: Node<'_>) {
        match node.kind() {
            EXTERN_BLOCK => {
                let outer = self.inherited;
                self.inherited |= Flags::UNSAFE;
                self.items_in(node);
                self.inherited = outer;
            }
            EXTERN_ITEM_LIST | ERROR => self.items_in(node),
            MACRO_CALL => self.item_macro(node),
            kind => {
                if let Some(kind) = item_kind(kind) {
                    self.declare(node, kind, None);
                }
            }
        }
    }

    /// Adds an item and everything in it. A tuple's field has a `position` for a name.
    pub(super) fn declare(&mut self, node: Node<'_>, kind: ItemKind, position: Option<usize>) {
        let attributes = attributes::read(self.source, node);
        let header = signatures::header(node);
        let derive_name = attributes.derive_name;
        let Some(token) = derive_name.as_ref().or(name_token(node, kind)).or(header.first()) else {
            return;
        };
        let text = position.map_or_else(|| self.source.text(token).to_owned(), |it| it.to_string());
        if kind.is_named() && position.is_none() && node.name().is_none() && !node.has(T![_]) {
            return;
        }
        let id = ItemId::new(self.items.len());
        let item = self.describe(node, kind, &text, &attributes);
        let inherited = item.flags.inherited();
        let detail = self.detail(node, &item, token);
        self.items.push(item);
        self.details.push(detail);

        let outer = (self.current.replace(id), std::mem::replace(&mut self.inherited, inherited));
        self.contents(node, id, attributes);
        (self.current, self.inherited) = outer;
        self.items[id.index()].descendants = (self.items.len() - id.index() - 1) as u32;
    }

    fn describe(
        &self,
        node: Node<'_>,
        kind: ItemKind,
        text: &str,
        attributes: &Attributes,
    ) -> Item {
        let parent = self.current.map(|parent| &self.items[parent.index()]);
        let parameters =
            || node.list(PARAM_LIST).filter(|it| matches!(it.kind(), PARAM | SELF_PARAM));
        let flags = self.inherited.difference(
            Flags::UNSAFE.when(self.inherited.contains(Flags::UNSAFE) && is_marked_safe(node)),
        ) | attributes.flags
            | Flags::HAS_SELF.when(parameters().any(|it| it.kind() == SELF_PARAM))
            | Flags::PROVIDED.when(node.child(BLOCK_EXPR).is_some() || node.has(T![=]))
            | Flags::CONST.when(kind == ItemKind::Function && node.has(T![const]))
            | Flags::UNSAFE.when(node.has(T![unsafe]))
            | Flags::UNION.when(node.kind() == UNION)
            | Flags::RECORD.when(node.child(RECORD_FIELD_LIST).is_some());
        // Variants, their fields and a trait's items are as visible as what holds them.
        let is_open = parent.is_some_and(|parent| match parent.kind {
            ItemKind::Enum | ItemKind::Variant | ItemKind::Trait => true,
            ItemKind::Impl => !parent.traits.is_empty(),
            _ => false,
        });
        let visibility = match node.child(VISIBILITY).map(Node::tokens) {
            _ if is_open || flags.contains(Flags::MACRO_EXPORT) => Visibility::Public,
            Some([_]) => Visibility::Public,
            Some(_) => Visibility::Restricted,
            None => Visibility::Private,
        };
        let (ty, traits) = match kind {
            ItemKind::Function => (node.list(RET_TYPE).next().map(types::lower), [].into()),
            ItemKind::Impl => {
                let implemented = node.types().next().filter(|_| node.has(T![for]));
                (
                    node.types().last().map(types::lower),
                    implemented.map(types::lower).into_iter().collect(),
                )
            }
            ItemKind::Trait => (None, types::bounds(node).collect()),
            _ => (node.types().next().map(types::lower), attributes.derives.clone().into()),
        };
        let trait_labels = match node.types().next().filter(|_| node.has(T![for])) {
            Some(implemented) => [self.source.line_of(implemented.tokens()).into()].into(),
            None => attributes.derive_labels.clone().into(),
        };
        // A test's `impl` of a trait must still match that trait.
        let is_api = (!flags.contains(Flags::TEST) || is_open) && kind != ItemKind::Use;
        Item {
            text: text.strip_prefix("r#").unwrap_or(text).into(),
            name: Name::of(text),
            kind,
            parent: self.current,
            descendants: 0,
            visibility,
            flags,
            arity: parameters().count().try_into().unwrap_or(u8::MAX),
            ty: ty.unwrap_or(Ty::Unknown),
            traits,
            trait_labels,
            generics: types::generics(node),
            signature: if is_api {
                self.signature(node, attributes).into()
            } else {
                self.no_signature.clone()
            },
        }
    }

    fn detail(&mut self, node: Node<'_>, item: &Item, name: &Token) -> Detail {
        let tokens = node.tokens();
        let members = node.child(ITEM_LIST).or(node.child(ASSOC_ITEM_LIST));
        let own = members.map_or(tokens, |list| &tokens[..list.range().start - node.range().start]);
        let parent = self.current.map(|parent| self.member_keys[parent.index()]);
        let key = parent.unwrap_or_default().with(item.kind as u8).with(item.name);
        let key = match item.kind {
            ItemKind::Impl => item.traits.iter().fold(key, types::digest),
            ItemKind::Use => key.with(digest(own)),
            _ => key,
        };
        let repeats = self.keys.entry(key.0).and_modify(|count| *count += 1).or_default();
        // A method keeps its key when another block for its type is added above.
        self.member_keys.push(key.with(if item.kind == ItemKind::Impl { 0 } else { *repeats }));
        let key = key.with(*repeats);

        let mut first_line = tokens[0].line;
        let comments = self.source.comments_before(node.range().start);
        let previous_line = node.range().start.checked_sub(1).map(|at| self.source.tokens[at].line);
        for comment in comments.iter().rev().filter(|it| Some(it.line) != previous_line) {
            let touches = comment.line + comment.text.lines().count() as u32 >= first_line;
            if !touches || comment.text.starts_with("//!") {
                break;
            }
            first_line = comment.line;
        }
        let owner = self.current.map(|parent| &self.items[parent.index()]);
        Detail {
            key,
            digest: digest(own),
            name: place(name),
            first_line,
            last_line: tokens[tokens.len() - 1].line,
            indent: tokens[0].column,
            fingerprint: (!item.flags.contains(Flags::DOCTEST))
                .then(|| self.fingerprinter.of_item(node, item, owner))
                .flatten(),
        }
    }

    fn contents(&mut self, node: Node<'_>, id: ItemId, attributes: Attributes) {
        match node.kind() {
            MODULE => self.module(node, id, attributes),
            USE => self.use_item(node),
            EXTERN_CRATE => self.extern_crate(node, attributes.is_macro_use),
            MACRO_CALL => {
                self.include(node, id);
                self.macro_call(node);
            }
            MACRO_RULES | MACRO_DEF => self.macro_definition(node),
            FN => self.function(node),
            _ => node.children().for_each(|child| self.part(child)),
        }
    }

    fn part(&mut self, node: Node<'_>) {
        match node.kind() {
            ASSOC_ITEM_LIST => self.items_in(node),
            VARIANT_LIST => {
                node.children_of(VARIANT).for_each(|it| self.declare(it, ItemKind::Variant, None));
            }
            RECORD_FIELD_LIST => {
                node.children_of(RECORD_FIELD)
                    .for_each(|it| self.declare(it, ItemKind::Field, None));
            }
            TUPLE_FIELD_LIST => {
                for (position, field) in node.children_of(TUPLE_FIELD).enumerate() {
                    self.declare(field, ItemKind::Field, Some(position));
                }
            }
            _ => _ = self.expression(node),
        }
    }

    fn module(&mut self, node: Node<'_>, id: ItemId, attributes: Attributes) {
        let name = self.items[id.index()].text.clone();
        let Some(list) = node.child(ITEM_LIST) else {
            let (folders, paths) = (self.folders.as_str().into(), attributes.paths.into());
            let decl = ModDecl { name, folders, paths, flags: self.inherited };
            self.mods.extend((!self.inherited.contains(Flags::DOCTEST)).then_some((decl, id)));
            return;
        };
        let outer = self.folders.len();
        self.folders.extend([attributes.paths.first().unwrap_or(&name), "/"]);
        self.items_in(list);
        self.folders.truncate(outer);
    }

    fn include(&mut self, call: Node<'_>, id: ItemId) {
        if let Some([_, path, ..]) = call.child(TOKEN_TREE).map(Node::tokens)
            && path.kind == STRING
            && &*self.items[id.index()].text == "include"
            && let Some(path) = self.source.text(path).split('"').nth(1)
        {
            let (folders, paths) = (self.folders.as_str().into(), [path.into()].into());
            let flags = self.inherited & Flags::TEST;
            self.mods.push((ModDecl { name: Box::default(), folders, paths, flags }, id));
        }
    }

    fn function(&mut self, node: Node<'_>) {
        // A nested function cannot see the variables around it.
        let outer = std::mem::take(&mut self.locals);
        for child in node.children() {
            match child.kind() {
                PARAM_LIST => self.parameters(child, Given::Unknown),
                _ => _ = self.expression(child),
            }
        }
        self.locals = outer;
    }
}

pub(super) fn item_kind(kind: SyntaxKind) -> Option<ItemKind> {
    Some(match kind {
        MODULE => ItemKind::Module,
        FN => ItemKind::Function,
        STRUCT | UNION => ItemKind::Struct,
        ENUM => ItemKind::Enum,
        TRAIT => ItemKind::Trait,
        IMPL => ItemKind::Impl,
        CONST => ItemKind::Const,
        STATIC => ItemKind::Static,
        TYPE_ALIAS => ItemKind::Alias,
        MACRO_RULES | MACRO_DEF => ItemKind::Macro,
        USE | EXTERN_CRATE => ItemKind::Use,
        _ => return None,
    })
}

/// An item of an `extern` block is unsafe to use unless it says so.
fn is_marked_safe(item: Node<'_>) -> bool {
    let is_safe = |[first, next]: &[Token; 2]| {
        first.name == Name::known("safe") && matches!(next.kind, T![fn] | T![static])
    };
    signatures::header(item).array_windows().any(is_safe)
}

fn name_token(node: Node<'_>, kind: ItemKind) -> Option<&Token> {
    let path = match kind {
        ItemKind::Impl => node.types().last()?.descendants().find(|it| it.kind() == PATH)?,
        ItemKind::MacroCall => node.child(PATH)?,
        ItemKind::Use => return None,
        _ => return node.name(),
    };
    path.child(PATH_SEGMENT)?.name()
}

/// Leaves out trailing commas, which come and go with formatting.
fn digest(tokens: &[Token]) -> Digest {
    let is_trailing =
        |at: usize| tokens.get(at + 1).is_none_or(|it| it.closes() || it.kind == T![>]);
    let kept = tokens.iter().enumerate().filter(|&(at, it)| it.kind != T![,] || !is_trailing(at));
    kept.fold(Digest::default(), |digest, (_, token)| digest.with(token.name))
}
