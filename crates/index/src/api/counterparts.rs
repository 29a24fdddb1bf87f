//! Which item of the later tree is an item of the earlier one, even after a move or a rename.

use std::cell::{OnceCell, RefCell};

use keelson_model::TargetKind;
use rustc_hash::FxHashMap;

use super::{
    exports::{Exports, Route},
    paths::{at_same_path, on_path, only, root_in, shape},
};
use crate::{
    Digest, Flags, ItemKind, MountId, Name,
    resolve::{Def, Res, Resolver},
};

pub(super) struct Counterparts<'a> {
    old: &'a Resolver<'a>,
    new: &'a Resolver<'a>,
    exports: &'a Exports<'a>,
    known: RefCell<FxHashMap<Def, Option<Def>>>,
    /// Those of the earlier tree, then those of the later.
    strangers: OnceCell<(Strangers, Strangers)>,
    new_exports: OnceCell<Exports<'static>>,
}

impl<'a> Counterparts<'a> {
    pub(super) fn new(
        old: &'a Resolver<'a>,
        new: &'a Resolver<'a>,
        exports: &'a Exports<'a>,
    ) -> Self {
        Counterparts {
            old,
            new,
            exports,
            known: RefCell::default(),
            strangers: OnceCell::new(),
            new_exports: OnceCell::new(),
        }
    }

    /// For an item of a module.
    pub(super) fn of(&self, def: Def) -> Option<Def> {
        if let Some(&known) = self.known.borrow().get(&def) {
            return known;
        }
        let exported = || self.exports.of(def).find_map(|it| it.now?.def());
        let found = match self.old.kind(def) {
            ItemKind::Variant => self
                .old
                .parent(def)
                .and_then(|it| self.new.child(self.of(it)?, self.old.item(def)?.name)),
            _ => at_same_path(self.old, def, self.new)
                .and_then(Res::def)
                .or_else(exported)
                .or_else(|| self.heir(def)),
        };
        let in_own_file = |it| self.new.in_alternative(it, self.old.path_of(def.mount)).flatten();
        let found = found.and_then(in_own_file).or(found);
        self.known.borrow_mut().insert(def, found);
        found
    }

    /// The shortest path by which other crates can name an item of the later tree, through its own
    /// crate if there is one.
    pub(super) fn exported_path(&self, def: Def) -> Option<String> {
        let walk = || {
            let mut files = changed_files(self.new, self.old);
            let same_crates = changed_files(self.old, self.new)
                .into_iter()
                .filter_map(|it| self.old.modules[it].krate);
            files.extend(same_crates.filter_map(|it| Some(root_in(self.new, self.old, it)?.mount)));
            Exports::between(self.new, self.new, &files, None)
        };
        let (exports, own) =
            (self.new_exports.get_or_init(walk), self.new.krate(def).map(|it| it.package));
        let paths = exports.of(def).map(Route::path);
        paths.min_by_key(|path| exports.package_of(path) != own)
    }

    /// The one new item with its name, or else the one beside it with its shape.
    fn heir(&self, def: Def) -> Option<Def> {
        let (gone, added) = self
            .strangers
            .get_or_init(|| (strangers(self.old, self.new), strangers(self.new, self.old)));
        let single = |among: &Strangers, mark| only(among.get(&mark)?.iter().copied());
        let [name, likeness] = marks(self.old, def);
        single(added, name).or_else(|| single(gone, likeness).and(single(added, likeness)))
    }
}

/// The items whose path leads nowhere in the other tree, by each of their [`marks`].
type Strangers = FxHashMap<Digest, Vec<Def>>;

fn strangers(here: &Resolver<'_>, there: &Resolver<'_>) -> Strangers {
    let mut strangers = Strangers::default();
    for def in changed_files(here, there).into_iter().flat_map(|it| module_items(here, it)) {
        if here.kind(def) != ItemKind::Impl && at_same_path(here, def, there).is_none() {
            marks(here, def).into_iter().for_each(|it| strangers.entry(it).or_default().push(def));
        }
    }
    strangers
}

/// What a move leaves of an item, and what a rename does.
fn marks(resolver: &Resolver<'_>, def: Def) -> [Digest; 2] {
    let package = resolver.krate(def).map(|it| Name::of(&resolver.graph.packages[it.package].name));
    let home = on_path(resolver, def).skip(1).map(|it| it.name).chain(package);
    let name = Digest::default().with(resolver.kind(def) as u8).with(resolver.name(def));
    [name, home.fold(shape(resolver, def), Digest::with)]
}

/// The product files of `here` that `there` lacks, declares otherwise or mounts elsewhere.
pub(super) fn changed_files(here: &Resolver<'_>, there: &Resolver<'_>) -> Vec<MountId> {
    let place = |resolver: &Resolver<'_>, mount: MountId| {
        let krate = resolver.modules[mount].krate?;
        let top = resolver.ancestors(Def::file(mount)).last()?;
        let target = &resolver.graph.packages[krate.package].targets[krate.target];
        (resolver.root(krate) == Some(top)
            && matches!(target.kind, TargetKind::Lib | TargetKind::Bin))
        .then(|| Name::of(&target.name))
    };
    let is_same_layout = std::ptr::eq(here.modules, there.modules);
    let is_kept = |mount: MountId| match is_same_layout {
        true => here.outline(mount) == there.outline(mount),
        false => there.mount_at(here.path_of(mount)).is_some_and(|other| {
            here.outline(mount) == there.outline(other)
                && here.modules[mount].path == there.modules[other].path
                && place(here, mount) == place(there, other)
        }),
    };
    let product = here.modules.mounts().filter(|(id, it)| {
        !it.flags.contains(Flags::TEST) && here.modules.mount_of(it.file) == Some(*id)
    });
    product
        .map(|(mount, _)| mount)
        .filter(|&mount| !is_kept(mount) && place(here, mount).is_some())
        .collect()
}

/// The items that stand directly in a file's modules, without tests.
pub(super) fn module_items(resolver: &Resolver<'_>, mount: MountId) -> Vec<Def> {
    let outline = resolver.outline(mount);
    let in_module =
        |id| outline.ancestors(outline[id].parent).all(|it| outline[it].kind == ItemKind::Module);
    let counts = |&id: &crate::ItemId| {
        let item = &outline[id];
        let is_absent = item.flags.contains(Flags::TEST)
            || item.flags.contains(Flags::STUB)
            || &*item.text == "_";
        (item.kind.is_named() || item.kind == ItemKind::Impl) && !is_absent && in_module(id)
    };
    outline.ids().filter(counts).map(|id| resolver.def(mount, id)).collect()
}
