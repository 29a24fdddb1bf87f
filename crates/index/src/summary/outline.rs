//! What a file declares, with no positions: an edit to a body leaves it equal, so nothing that is
//! derived from it is computed again.

use std::{
    hash::{Hash, Hasher},
    ops::Index,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Flags, name_filter::NameFilter};
use crate::{Digest, Name};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// In source order, each followed by its descendants. Inferred types and doctests come last.
    items: Box<[Item]>,
    pub(crate) imports: Box<[Import]>,
    /// The `mod foo;` declarations, apart, so that the module tree depends on nothing else.
    pub(crate) mod_decls: Arc<[ModDecl]>,
    /// The item of each of those.
    pub(crate) mod_items: Box<[ItemId]>,
    by_name: Box<[(Name, ItemId)]>,
    /// The `impl` blocks, by the name of their trait.
    by_trait: Box<[(Name, ItemId)]>,
    /// Of the names in those two.
    filter: NameFilter,
    /// Its macros, and the stubs of exported ones.
    pub(crate) macros: Box<[ItemId]>,
    /// Each name that a `use .. as` or a type alias replaces, with the name that it gives.
    pub(crate) renames: Box<[(Name, Name)]>,
    /// The file does not parse, so an item that seems gone may only be unreadable.
    pub is_damaged: bool,
    /// It starts with `#![cfg(test)]`.
    pub(crate) is_test: bool,
    digest: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ItemId(u32);

#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct Item {
    /// An `impl` goes by the name of its type.
    pub text: Box<str>,
    pub name: Name,
    pub kind: ItemKind,
    pub parent: Option<ItemId>,
    pub(crate) descendants: u32,
    pub visibility: Visibility,
    pub flags: Flags,
    /// A function's parameters, `self` included.
    pub arity: u8,
    /// What a function returns, a field, constant or alias holds, or an `impl` is for.
    pub(crate) ty: Ty,
    /// An `impl`'s trait, a trait's supertraits, or a type's derives.
    pub(crate) traits: Box<[Ty]>,
    /// How an `impl`'s trait, or each derive, is written.
    pub(crate) trait_labels: Box<[Box<str>]>,
    pub(crate) generics: Box<[Generic]>,
    pub(crate) signature: Arc<Signature>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ItemKind {
    Module,
    Function,
    Struct,
    Enum,
    Variant,
    Field,
    Trait,
    Impl,
    Const,
    Static,
    Alias,
    Macro,
    Use,
    MacroCall,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Visibility {
    Private,
    /// `pub(crate)` and the like.
    Restricted,
    Public,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Namespace {
    Type,
    Value,
    Macro,
}

/// A type as it is written, without references, which method calls see through.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Ty {
    #[default]
    Unknown,
    Path(Box<[Name]>, Box<[Ty]>),
    Tuple(Box<[Ty]>),
    Slice(Box<Ty>),
    /// `impl A + B` or `dyn A + B`.
    Bounded(Box<[Ty]>),
}

#[derive(Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Generic {
    pub(crate) name: Name,
    pub(crate) bounds: Box<[Ty]>,
    pub(crate) has_default: bool,
}

/// What an item's users depend on.
#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) text: Box<str>,
    /// Any change to it is a break.
    pub(crate) shape: Fragment,
    /// Bounds, which may be dropped but not added.
    pub(crate) demands: Box<[Fragment]>,
    /// `?Sized` and a macro's rules, which may be added but not dropped.
    pub(crate) offers: Box<[Fragment]>,
    /// The Cargo features without which its own `cfg` leaves it out.
    pub(crate) features: Box<[Name]>,
    /// A hash of each parameter's type and then of the result's, or of a field's. It is zero where a
    /// generic parameter decides the type.
    pub(crate) types: Box<[u32]>,
    /// The parameters of the one closure that a function takes, as a tuple.
    pub(crate) callback: Ty,
}

/// Tokens, with their paths set aside to be compared by what they resolve to.
#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Fragment {
    pub(crate) tokens: Digest,
    pub(crate) paths: Vec<Box<[Name]>>,
}

#[derive(Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Import {
    /// The `use` item, which gives its scope and visibility.
    pub(crate) item: ItemId,
    pub(crate) path: Box<[Name]>,
    /// The name that it binds, or nothing for a glob.
    pub(crate) name: Option<Name>,
    /// That name's text, where other modules can see it. For `_`, that of the trait.
    pub(crate) text: Box<str>,
    /// `extern crate`. As a glob, it is `#[macro_use]`.
    pub(crate) is_extern_crate: bool,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ModDecl {
    /// Empty for an `include!`.
    pub(crate) name: Box<str>,
    /// The folders that the inline modules around it add, each with a closing `/`.
    pub(crate) folders: Box<str>,
    /// From `#[path]`, under any `cfg_attr`.
    pub(crate) paths: Box<[Box<str>]>,
    pub(crate) flags: Flags,
}

impl Outline {
    pub(crate) fn new(
        items: Vec<Item>,
        mut imports: Vec<Import>,
        mods: Vec<(ModDecl, ItemId)>,
        is_damaged: bool,
        is_test: bool,
    ) -> Outline {
        imports.sort_by_key(|import| import.name);
        let (mod_decls, mod_items): (Vec<_>, Vec<_>) = mods.into_iter().unzip();
        let mut hasher = rustc_hash::FxHasher::default();
        (&items, &imports, &mod_decls, is_damaged, is_test).hash(&mut hasher);
        let named = items.iter().enumerate().filter(|(_, item)| !item.flags.contains(Flags::STUB));
        let mut by_name: Box<[_]> = named.map(|(at, item)| (item.name, ItemId::new(at))).collect();
        by_name.sort_unstable();
        let of_kind = |kind| (0..).map(ItemId).zip(&items).filter(move |(_, it)| it.kind == kind);
        let implemented =
            of_kind(ItemKind::Impl).filter_map(|(id, it)| Some((it.traits.first()?.name()?, id)));
        let mut by_trait: Box<[_]> = implemented.collect();
        by_trait.sort_unstable();
        let aliases = of_kind(ItemKind::Alias).filter_map(|(_, it)| Some((it.ty.name()?, it.name)));
        let renamed = imports.iter().filter_map(|it| Some((*it.path.last()?, it.name?)));
        let renames = aliases.chain(renamed).filter(|(from, to)| from != to).collect();
        let is_macro =
            |it: &Item| it.kind == ItemKind::Macro || it.flags.contains(Flags::MACRO_EXPORT);
        let macros = (0..).map(ItemId).zip(&items).filter(|(_, it)| is_macro(it));
        Outline {
            macros: macros.map(|(id, _)| id).collect(),
            filter: by_name.iter().chain(&by_trait).map(|&(name, _)| name).collect(),
            items: items.into(),
            imports: imports.into(),
            mod_decls: mod_decls.into(),
            mod_items: mod_items.into(),
            by_name,
            by_trait,
            renames,
            is_damaged,
            is_test,
            digest: hasher.finish(),
        }
    }

    pub fn is_test(&self) -> bool {
        self.is_test
    }

    /// They come last.
    pub(crate) fn has_doctests(&self) -> bool {
        self.items.last().is_some_and(|it| it.flags.contains(Flags::DOCTEST))
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ItemId> + use<> {
        (0..self.items.len()).map(ItemId::new)
    }

    /// The items directly in `parent`, or in the file.
    pub fn children(&self, parent: Option<ItemId>) -> impl Iterator<Item = ItemId> + '_ {
        let (first, end) = match parent {
            Some(parent) => (parent.0 + 1, parent.0 + 1 + self[parent].descendants),
            None => (0, self.items.len() as u32),
        };
        let within = move |at: u32| (at < end).then_some(ItemId(at));
        std::iter::successors(within(first), move |&id| within(id.0 + 1 + self[id].descendants))
    }

    /// `item` itself, then outwards.
    pub fn ancestors(&self, item: Option<ItemId>) -> impl Iterator<Item = ItemId> + '_ {
        std::iter::successors(item, |&id| self[id].parent)
    }

    /// With its inline modules and its type, as in `tests::Page::read`.
    pub fn qualified_name(&self, item: ItemId) -> String {
        let mut names: Vec<&str> = self.ancestors(Some(item)).map(|id| &*self[id].text).collect();
        names.reverse();
        names.join("::")
    }

    /// Each with its `use` item. A glob has none.
    pub fn imported_names(&self) -> impl Iterator<Item = (ItemId, Name)> + '_ {
        self.imports.iter().filter_map(|it| Some((it.item, it.name?)))
    }

    /// The trait that `item` belongs to an implementation of.
    pub fn implemented_trait(&self, item: ItemId) -> Option<Name> {
        let parent = &self[self[item].parent?];
        parent.traits.first().filter(|_| parent.kind == ItemKind::Impl)?.name()
    }

    pub(super) fn signature_mut(&mut self, item: ItemId) -> &mut Arc<Signature> {
        &mut self.items[item.index()].signature
    }

    /// Whether `named` or `implementing` could find anything.
    pub(crate) fn may_name(&self, name: Name) -> bool {
        self.filter.may_hold(name)
    }

    pub(crate) fn named(&self, name: Name) -> impl Iterator<Item = ItemId> + '_ {
        with_name(&self.by_name, name)
    }

    /// The `impl` blocks of a trait of this name.
    pub(crate) fn implementing(&self, name: Name) -> impl Iterator<Item = ItemId> + '_ {
        with_name(&self.by_trait, name)
    }

    /// The imports that bind `name`, or the globs, each with its position.
    pub(crate) fn imports_of(&self, name: Option<Name>) -> impl Iterator<Item = (usize, &Import)> {
        let from = self.imports.partition_point(|import| import.name < name);
        (from..).zip(&self.imports[from..]).take_while(move |(_, import)| import.name == name)
    }
}

fn with_name(sorted: &[(Name, ItemId)], name: Name) -> impl Iterator<Item = ItemId> + '_ {
    let from = sorted.partition_point(|&(it, _)| it < name);
    sorted[from..].iter().take_while(move |&&(it, _)| it == name).map(|&(_, id)| id)
}

impl Index<ItemId> for Outline {
    type Output = Item;

    fn index(&self, id: ItemId) -> &Item {
        &self.items[id.index()]
    }
}

impl PartialEq for Outline {
    fn eq(&self, other: &Outline) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Outline {}

impl Hash for Outline {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl ModDecl {
    pub(crate) fn is_include(&self) -> bool {
        self.name.is_empty()
    }
}

impl ItemId {
    pub(crate) fn new(index: usize) -> ItemId {
        ItemId(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Item {
    /// Its declaration on one line, without its body.
    pub fn signature(&self) -> &str {
        &self.signature.text
    }

    /// How an `impl`'s trait, or one of a type's derives, is written.
    pub fn trait_label(&self, nth: usize) -> Option<&str> {
        self.trait_labels.get(nth).map(|it| &**it)
    }

    pub(crate) fn is_in(&self, namespace: Namespace) -> bool {
        match self.kind {
            ItemKind::Module | ItemKind::Enum | ItemKind::Trait | ItemKind::Alias => {
                namespace == Namespace::Type
            }
            ItemKind::Struct | ItemKind::Variant => {
                namespace == Namespace::Type
                    || namespace == Namespace::Value && !self.flags.contains(Flags::RECORD)
            }
            ItemKind::Function if self.flags.contains(Flags::PROC_MACRO) => {
                namespace == Namespace::Macro
            }
            ItemKind::Function | ItemKind::Const | ItemKind::Static => {
                namespace == Namespace::Value
            }
            ItemKind::Macro => namespace == Namespace::Macro,
            ItemKind::Field | ItemKind::Impl | ItemKind::Use | ItemKind::MacroCall => false,
        }
    }
}

impl ItemKind {
    pub fn is_unit(self) -> bool {
        !matches!(self, ItemKind::Field | ItemKind::Variant)
    }

    /// Code can refer to it by its name.
    pub fn is_named(self) -> bool {
        !matches!(self, ItemKind::Impl | ItemKind::Use | ItemKind::MacroCall)
    }

    pub fn noun(self) -> &'static str {
        match self {
            ItemKind::Module => "module",
            ItemKind::Function => "function",
            ItemKind::Struct => "struct",
            ItemKind::Enum => "enum",
            ItemKind::Variant => "variant",
            ItemKind::Field => "field",
            ItemKind::Trait => "trait",
            ItemKind::Impl => "impl",
            ItemKind::Const => "constant",
            ItemKind::Static => "static",
            ItemKind::Alias => "type",
            ItemKind::Macro => "macro",
            ItemKind::Use => "import",
            ItemKind::MacroCall => "macro call",
        }
    }
}

impl Namespace {
    pub(crate) const ALL: [Namespace; 3] = [Namespace::Type, Namespace::Value, Namespace::Macro];
}

impl Ty {
    /// The last segment of its path.
    pub(crate) fn name(&self) -> Option<Name> {
        match self {
            Ty::Path(path, _) => path.last().copied(),
            Ty::Bounded(bounds) => bounds.first()?.name(),
            _ => None,
        }
    }
}
