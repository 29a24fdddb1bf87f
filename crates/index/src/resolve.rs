//! Tells what a name refers to, without building a map of every module.
//!
//! A question costs what it takes to answer: the resolver follows only the imports on the way to
//! one name, and remembers each step. It lives for one query.

mod binding;
mod inference;
mod library;
mod members;
mod removed_names;
mod scopes;
mod types;

use std::{
    cell::{Cell, OnceCell, RefCell},
    hash::Hash,
    rc::Rc,
    sync::Arc,
};

use keelson_model::{CrateGraph, RelPath};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::{
    binding::{Binding, RemovedId},
    inference::{Inference, Meaning},
    library::{
        is_standard_module, methods_needing_import, methods_of_standard_trait, needs_no_import,
    },
    removed_names::{RemovedName, RemovedNames},
    types::Type,
};
use crate::{
    CrateId, Digest, Files, Flags, Item, ItemId, ItemKind, ModuleTree, MountId, Name, Outline,
    summary::Namespace,
};

pub(crate) struct Resolver<'tree> {
    pub(crate) graph: &'tree CrateGraph,
    pub(crate) modules: &'tree ModuleTree,
    files: &'tree Files,
    /// By mount.
    outlines: &'tree [Arc<Outline>],
    /// The files that it has looked into, where it was asked to note them.
    reads: Option<RefCell<FxHashSet<MountId>>>,
    removed_names: RemovedNames,
    macros: OnceCell<Vec<Def>>,
    bindings: Memo<(Res, Name, Namespace), Option<Binding>>,
    imports: Memo<(MountId, usize, Namespace), scopes::Progress>,
    by_name: Memo<Name, Rc<[Def]>>,
    headers: Memo<Def, Rc<members::Header>>,
    implementations: Memo<Def, Rc<[Def]>>,
    /// How often an import has turned out to wait on itself.
    cycles: Cell<u32>,
    depth: Cell<u32>,
}

/// An item as part of one crate. With no item, it is the module that the file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Def {
    pub(crate) mount: MountId,
    pub(crate) item: Option<ItemId>,
}

/// What a path leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Res {
    Def(Def),
    /// Outside the repository. `origin` is its crate, or its module of the standard library.
    Foreign {
        name: Name,
        origin: Option<Name>,
    },
    /// Nothing any more, by the digest of the path that used to lead somewhere.
    Missing(Digest),
    /// The leading `::` of a path in this file.
    Crates(MountId),
}

/// Imports, aliases and bounds can refer to each other without end.
const MAX_DEPTH: u32 = 96;

impl<'tree> Resolver<'tree> {
    pub(crate) fn new(
        files: &'tree Files,
        graph: &'tree CrateGraph,
        modules: &'tree ModuleTree,
        outlines: &'tree [Arc<Outline>],
    ) -> Resolver<'tree> {
        Resolver {
            graph,
            modules,
            files,
            outlines,
            reads: None,
            removed_names: RemovedNames::default(),
            macros: OnceCell::new(),
            bindings: Memo::default(),
            imports: Memo::default(),
            by_name: Memo::default(),
            headers: Memo::default(),
            implementations: Memo::default(),
            cycles: Cell::new(0),
            depth: Cell::new(0),
        }
    }

    pub(crate) fn with_removed_names(self, removed_names: RemovedNames) -> Resolver<'tree> {
        let fresh = self.fresh();
        Resolver { removed_names, by_name: self.by_name, ..fresh }
    }

    fn fresh(&self) -> Resolver<'tree> {
        Resolver::new(self.files, self.graph, self.modules, self.outlines)
    }

    /// Asks a resolver that remembers nothing yet, and also returns the files that the answer
    /// rests on, besides the list of [`Resolver::macros`].
    pub(crate) fn traced<T>(
        &self,
        ask: impl FnOnce(&Resolver<'tree>) -> T,
    ) -> (T, FxHashSet<MountId>) {
        let fresh = Resolver { reads: Some(RefCell::default()), ..self.fresh() };
        (ask(&fresh), fresh.reads.unwrap_or_default().into_inner())
    }

    pub(crate) fn outline(&self, mount: MountId) -> &'tree Outline {
        if let Some(reads) = &self.reads {
            reads.borrow_mut().insert(mount);
        }
        &self.outlines[mount.index()]
    }

    /// Nearly all are the very same, and are then not read.
    pub(crate) fn has_same_outline(
        &self,
        own: MountId,
        other: &Resolver<'_>,
        theirs: MountId,
    ) -> bool {
        self.outlines[own.index()] == other.outlines[theirs.index()]
    }

    pub(crate) fn path_of(&self, mount: MountId) -> &'tree RelPath {
        self.modules[mount].file.path()
    }

    pub(crate) fn mount_at(&self, path: &str) -> Option<MountId> {
        self.modules.mount_of(self.files.find(path)?)
    }

    /// Whether the Rust file at `path` does not parse, or cannot be read at all.
    pub(crate) fn is_damaged(&self, path: &str) -> bool {
        // Every file that can be read has a mount.
        let is_there = || self.files.get(path).is_some();
        self.mount_at(path).map_or_else(is_there, |it| self.outline(it).is_damaged)
    }

    /// Where `def` is declared: for a file's module, at its `mod foo;`. A crate's root has no such place.
    pub(crate) fn declaration(&self, def: Def) -> Option<(MountId, ItemId)> {
        def.item.map(|item| (def.mount, item)).or_else(|| {
            let (parent, position) = self.modules[def.mount].parent?;
            Some((parent, self.outline(parent).mod_items[position]))
        })
    }

    pub(crate) fn item(&self, def: Def) -> Option<&'tree Item> {
        self.declaration(def).map(|(mount, item)| &self.outline(mount)[item])
    }

    pub(crate) fn name(&self, def: Def) -> Name {
        self.item(def).map_or(Name::CRATE, |it| it.name)
    }

    pub(crate) fn kind(&self, def: Def) -> ItemKind {
        match def.item {
            Some(item) => self.outline(def.mount)[item].kind,
            None if self.modules[def.mount].is_included => ItemKind::MacroCall,
            None => ItemKind::Module,
        }
    }

    pub(crate) fn has(&self, def: Def, flags: Flags) -> bool {
        self.item(def).is_some_and(|item| item.flags.contains(flags))
    }

    /// Whether a `cfg` on it or around it asks for a Cargo feature.
    pub(crate) fn needs_feature(&self, def: Def, feature: Name) -> bool {
        self.ancestors(def)
            .filter_map(|it| self.item(it))
            .any(|it| it.signature.features.contains(&feature))
    }

    /// The definition that an item makes: for `mod foo;`, the module in its file.
    pub(crate) fn def(&self, mount: MountId, item: ItemId) -> Def {
        let outline = self.outline(mount);
        let is_module = outline[item].kind == ItemKind::Module;
        let position = is_module.then(|| outline.mod_items.binary_search(&item).ok()).flatten();
        match position.and_then(|at| self.modules.children(mount, at).first()) {
            Some(&file) => Def::file(file),
            None => Def { mount, item: Some(item) },
        }
    }

    pub(crate) fn parent(&self, def: Def) -> Option<Def> {
        let (mount, item) = self.declaration(def)?;
        Some(Def { mount, item: self.outline(mount)[item].parent })
    }

    /// `def` itself, then outwards to its crate's root.
    pub(crate) fn ancestors(&self, def: Def) -> impl Iterator<Item = Def> {
        std::iter::successors(Some(def), |&def| self.parent(def))
    }

    /// The innermost module that is or holds `def`.
    pub(crate) fn module(&self, def: Def) -> Def {
        self.ancestors(def).find(|&it| self.kind(it) == ItemKind::Module).unwrap_or(def)
    }

    pub(crate) fn children(&self, def: Def) -> impl Iterator<Item = (Def, &'tree Item)> {
        let outline = self.outline(def.mount);
        let children =
            outline.children(def.item).filter(|&id| !outline[id].flags.contains(Flags::STUB));
        children.map(move |id| (self.def(def.mount, id), &outline[id]))
    }

    pub(crate) fn child(&self, def: Def, name: Name) -> Option<Def> {
        let outline = self.outline(def.mount);
        let item = outline.named(name).find(|&id| outline[id].parent == def.item)?;
        Some(self.def(def.mount, item))
    }

    /// The files that `include!` puts into a scope.
    pub(crate) fn included_in(&self, scope: Def) -> impl Iterator<Item = Def> {
        let outline = self.outline(scope.mount);
        let is_here = move |&at: &usize| {
            outline.mod_decls[at].is_include()
                && outline[outline.mod_items[at]].parent == scope.item
        };
        let positions = (0..outline.mod_items.len()).filter(is_here);
        positions.flat_map(move |at| self.modules.children(scope.mount, at)).copied().map(Def::file)
    }

    /// If `file` is a `cfg` alternative of the file that holds `def`, what it has in its place.
    pub(crate) fn in_alternative(&self, def: Def, file: &str) -> Option<Option<Def>> {
        let other = self.mount_at(file).filter(|&it| it != def.mount)?;
        let (here, there) = (&self.modules[def.mount], &self.modules[other]);
        if (here.krate, &here.path) != (there.krate, &there.path)
            || here.is_included
            || there.is_included
            || there.parent.is_none()
        {
            return None;
        }
        let (outline, item) = (self.outline(def.mount), def.item?);
        let (name, candidates) = (outline.qualified_name(item), self.outline(other));
        let is_like = |&it: &ItemId| {
            candidates[it].kind == outline[item].kind && candidates.qualified_name(it) == name
        };
        let declared =
            candidates.named(outline[item].name).find(is_like).map(|it| self.def(other, it));
        let imported = || {
            Namespace::ALL
                .into_iter()
                .find_map(|it| self.segment(Res::Def(Def::file(other)), outline[item].name, it))
        };
        match declared {
            None if imported().is_some() => None,
            declared => Some(declared),
        }
    }

    pub(crate) fn krate(&self, def: Def) -> Option<CrateId> {
        self.modules[def.mount].krate
    }

    pub(crate) fn root(&self, krate: CrateId) -> Option<Def> {
        self.modules.root(krate).map(Def::file)
    }

    pub(crate) fn is_root(&self, def: Def) -> bool {
        self.krate(def).and_then(|krate| self.root(krate)) == Some(def)
    }

    /// The crate of a package that paths starting with `name` belong to. A library and a binary can
    /// share a name, so the one that holds `file` is preferred.
    pub(crate) fn crate_named(&self, package: &str, name: &str, file: &str) -> Option<CrateId> {
        let package = self.graph.named(package)?;
        let holder = self.mount_at(file).and_then(|mount| self.modules[mount].krate);
        let targets = self.graph.packages[package].targets.iter().enumerate();
        let named = targets.filter(|(_, it)| it.name == name);
        let crates = named.map(|(target, it)| (CrateId { package, target }, it.kind));
        crates.min_by_key(|&(krate, kind)| (Some(krate) != holder, kind)).map(|(krate, _)| krate)
    }

    /// Every item of this name in the tree.
    pub(crate) fn named(&self, name: Name) -> Rc<[Def]> {
        self.by_name.get_or(name, || {
            let in_file = |mount| {
                self.outline(mount).named(name).map(move |item| Def { mount, item: Some(item) })
            };
            self.mounts_naming(name).flat_map(in_file).collect()
        })
    }

    /// The members that an `impl` brings, going by how its trait is written.
    pub(crate) fn members_of_impl(&self, label: &str) -> Vec<Name> {
        let path = label.split(['<', ' ']).next().unwrap_or_default();
        let name = path.rsplit("::").next().unwrap_or_default();
        let named = self.named(Name::of(name));
        let traits = named.iter().filter(|&&it| self.kind(it) == ItemKind::Trait);
        let own = traits.flat_map(|&it| self.children(it)).map(|(_, it)| it.name);
        own.chain(methods_of_standard_trait(name).iter().map(|it| Name::of(it))).collect()
    }

    /// Every macro in the tree. No path leads to most, so any lookup may need them all.
    pub(crate) fn macros(&self) -> impl Iterator<Item = (Def, &'tree Item)> {
        let outline = |mount: MountId| &*self.outlines[mount.index()];
        let macros = self.macros.get_or_init(|| {
            let mut macros = Vec::new();
            for (mount, _) in self.modules.mounts() {
                let items = &outline(mount).macros;
                macros.extend(items.iter().map(|&item| Def { mount, item: Some(item) }));
            }
            macros
        });
        macros.iter().filter_map(move |&def| Some((def, &outline(def.mount)[def.item?])))
    }

    /// At least the files that declare `name`, or implement a trait of that name.
    fn mounts_naming(&self, name: Name) -> impl Iterator<Item = MountId> {
        let mut mounts = Vec::new();
        for ((id, _), outline) in self.modules.mounts().zip(self.outlines) {
            if outline.may_name(name) {
                mounts.push(id);
            }
        }
        if let Some(reads) = &self.reads {
            reads.borrow_mut().extend(self.modules.mounts().map(|(id, _)| id));
        }
        mounts.into_iter()
    }

    /// Runs one more level of a recursion, or gives up.
    fn deeper<T: Default>(&self, step: impl FnOnce() -> T) -> T {
        let depth = self.depth.get();
        if depth >= MAX_DEPTH {
            return T::default();
        }
        self.depth.set(depth + 1);
        let result = step();
        self.depth.set(depth);
        result
    }
}

impl Def {
    pub(crate) fn file(mount: MountId) -> Def {
        Def { mount, item: None }
    }
}

impl Res {
    pub(crate) fn def(self) -> Option<Def> {
        match self {
            Res::Def(def) => Some(def),
            _ => None,
        }
    }

    pub(crate) fn foreign(name: Name) -> Res {
        Res::Foreign { name, origin: None }
    }
}

struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    fn get(&self, key: &K) -> Option<V> {
        self.0.borrow().get(key).cloned()
    }

    fn set(&self, key: K, value: V) {
        self.0.borrow_mut().insert(key, value);
    }

    fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = compute();
            self.set(key, value.clone());
            value
        })
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(RefCell::default())
    }
}
