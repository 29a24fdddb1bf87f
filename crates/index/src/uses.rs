//! Which files lean on which, by what their names resolve to.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    FileId, Files, Flags, Item, ItemId, ItemKind, Name, Outline, Tree, Visibility,
    resolve::{Def, Inference, Meaning, Resolver, Type},
    summary::{Namespace, Op, Ref, RefId},
};

/// Questions about one tree's product code. Each is answered with what the earlier ones learned.
pub struct Uses<'tree> {
    files: &'tree Files,
    resolver: Resolver<'tree>,
}

/// An item, or with none, the module that the file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Declared {
    pub file: FileId,
    pub item: Option<ItemId>,
}

impl<'tree> Tree<'tree> {
    pub fn uses(self) -> Uses<'tree> {
        Uses { files: self.files(), resolver: self.resolver() }
    }
}

impl Uses<'_> {
    /// Those of `users` that certainly name an item of `module`, other than `module` itself.
    pub fn dependents_of(
        &self,
        module: FileId,
        users: impl Iterator<Item = FileId>,
    ) -> Vec<FileId> {
        let Some(summary) = self.files[module].summary() else { return Vec::new() };
        let outline = &summary.outline;
        // Whoever uses a member has nearly always named its type, and a path is quick to resolve.
        let is_entrance = |it: &&Item| {
            it.parent.is_none_or(|parent| outline[parent].kind == ItemKind::Module)
                && (it.visibility != Visibility::Private || it.kind == ItemKind::Macro)
        };
        let entrances: Vec<_> =
            named_items(outline).filter(is_entrance).map(|it| it.name).collect();
        let depends = |&user: &FileId| {
            let Some(summary) = self.files[user].summary() else { return false };
            let is_mentioned = |name: &Name| summary.mentions(*name);
            let names: Vec<_> = entrances.iter().copied().filter(is_mentioned).collect();
            let is_path =
                |it: &Ref| !matches!(it.op, Op::Method | Op::Field) && names.contains(&it.name);
            !names.is_empty()
                && self.referents(user, is_path, |all| {
                    all.filter(|it| it.is_item_of(module)).take(1).count()
                }) > 0
        };
        users.filter(|&user| user != module).filter(depends).collect()
    }

    /// How often `users` certainly name an item of `module`, its methods and fields included.
    pub fn count_sites(&self, module: FileId, users: &[FileId]) -> usize {
        let Some(summary) = self.files[module].summary() else { return 0 };
        let names: FxHashSet<_> = named_items(&summary.outline).map(|it| it.name).collect();
        let is_wanted = |it: &Ref| names.contains(&it.name);
        let count = |&user: &FileId| {
            self.referents(user, is_wanted, |all| all.filter(|it| it.is_item_of(module)).count())
        };
        users.iter().map(count).sum()
    }

    /// For each of `items`, how many other files certainly name it by a path. Each file is read once.
    pub fn count_users(&self, items: impl Iterator<Item = Declared>) -> FxHashMap<Declared, usize> {
        let mut counts: FxHashMap<_, _> = items.map(|it| (it, 0)).collect();
        let name = |it: &Declared| Some(self.files[it.file].summary()?.outline[it.item?].name);
        let names: FxHashSet<_> = counts.keys().filter_map(name).collect();
        let is_path =
            |it: &Ref| !matches!(it.op, Op::Method | Op::Field) && names.contains(&it.name);
        for (file, summary) in self.files.summaries().take_while(|_| !names.is_empty()) {
            if names.iter().any(|&it| summary.mentions(it)) {
                let named: FxHashSet<_> = self.referents(file, is_path, |all| all.collect());
                for item in named.into_iter().filter(|it| it.file != file) {
                    counts.entry(item).and_modify(|count| *count += 1);
                }
            }
        }
        counts
    }

    /// Whether the `mod` that declares a file has a `cfg`, apart from any on the modules above.
    pub fn has_own_cfg(&self, file: FileId) -> bool {
        let modules = self.resolver.modules;
        let declaration =
            modules.of_file(file).and_then(|it| it.parent).and_then(|(parent, at)| {
                let outline = &self.files[modules[parent].file].summary()?.outline;
                Some(&outline[outline.mod_items[at]])
            });
        declaration.is_some_and(|it| it.flags.contains(Flags::OWN_CFG))
    }

    /// The modules around an item that its users cannot enter. They stand in this many of those
    /// modules too, or with none, in another crate.
    pub fn closed_modules_above(
        &self,
        file: FileId,
        item: ItemId,
        shared_modules: Option<usize>,
    ) -> Vec<&str> {
        let modules = self.resolver.modules;
        let outline_of = |mount| Some(&self.files[modules[mount].file].summary()?.outline);
        let steps = std::iter::successors(modules.mount_of(file).zip(Some(item)), |&(mount, _)| {
            let (parent, at) = modules[mount].parent?;
            Some((parent, outline_of(parent)?.mod_items[at]))
        });
        let mut around = Vec::new();
        for (outline, item) in steps.filter_map(|(mount, it)| Some((outline_of(mount)?, it))) {
            let ancestors = outline.ancestors(Some(item)).map(|it| &outline[it]);
            for module in ancestors.filter(|it| it.kind == ItemKind::Module) {
                // It may be declared again under another `cfg`.
                let namesakes = outline.named(module.name).map(|it| &outline[it]);
                let same =
                    namesakes.filter(|it| (it.kind, it.parent) == (module.kind, module.parent));
                around.push((&*module.text, same.map(|it| it.visibility).max()));
            }
        }
        // A private module is open to all that its parent holds.
        let (skipped, needed) = match shared_modules {
            Some(shared) => (shared + 1, Visibility::Restricted),
            None => (0, Visibility::Public),
        };
        let inward = around.into_iter().rev().skip(skipped);
        inward.filter(|it| it.1 < Some(needed)).map(|it| it.0).collect()
    }

    /// What the file's own code means by `name`. For a method or a field, that is its type.
    pub fn meaning_in(&self, file: FileId, name: Name) -> Option<Declared> {
        self.files[file].summary().filter(|it| it.mentions(name))?;
        self.referents(file, |it| it.name == name, |all| all.next())
    }

    /// The only item of this name that other modules can use.
    pub fn sole_declaration(&self, name: Name) -> Option<Declared> {
        let named = self.resolver.named(name);
        let is_usable = |def: &&Def| {
            self.resolver.item(**def).is_some_and(|it| {
                it.kind.is_unit() && it.kind.is_named() && it.visibility != Visibility::Private
            })
        };
        let mut usable = named.iter().filter(is_usable);
        let def = *usable.next().filter(|_| usable.next().is_none())?;
        Some(self.declared(self.resolver.def(def.mount, def.item?)))
    }

    /// The type that an `impl` is for.
    pub fn subject_of(&self, file: FileId, block: ItemId) -> Option<Declared> {
        Some(self.declared(self.resolver.header(self.def(file, block)?).owner()?))
    }

    /// How many `impl` blocks there are of a trait.
    pub fn implementations(&self, file: FileId, item: ItemId) -> usize {
        self.def(file, item).map_or(0, |def| self.resolver.implementations(def).len())
    }

    /// The type of a field, or of what it borrows.
    pub fn type_of(&self, file: FileId, field: ItemId) -> Option<Declared> {
        Some(self.declared(self.resolver.type_of(self.def(file, field)?, &Type::Unknown).def()?))
    }

    /// Lends `consume` what the wanted references of a file's product code lead to.
    fn referents<T: Default>(
        &self,
        file: FileId,
        is_wanted: impl Fn(&Ref) -> bool,
        consume: impl FnOnce(&mut dyn Iterator<Item = Declared>) -> T,
    ) -> T {
        let modules = self.resolver.modules;
        let mount = modules.mount_of(file).filter(|&it| !modules[it].flags.contains(Flags::TEST));
        let Some((summary, mount)) = self.files[file].summary().zip(mount) else {
            return T::default();
        };
        let code = summary.code();
        let mut inference = Inference::new(&self.resolver, mount, &code);
        let referents = code.refs.iter().enumerate().filter_map(|(at, it)| {
            let counts = is_wanted(it)
                && it.op.is_named()
                && !matches!(it.op, Op::Arm | Op::NestedArm)
                && !summary.outline[it.item].flags.contains(Flags::TEST);
            let id = counts.then(|| RefId::new(at))?;
            match inference.meaning(id) {
                Meaning::Member(owner) => Some(owner),
                meaning if it.op != Op::Import || meaning.def().is_some() => meaning.def(),
                _ => inference.binding_in(id, Namespace::Value)?.res.def(),
            }
        });
        consume(&mut referents.map(|def| self.declared(def)))
    }

    fn def(&self, file: FileId, item: ItemId) -> Option<Def> {
        Some(Def { mount: self.resolver.modules.mount_of(file)?, item: Some(item) })
    }

    fn declared(&self, def: Def) -> Declared {
        Declared { file: self.resolver.modules[def.mount].file, item: def.item }
    }
}

impl Declared {
    fn is_item_of(self, file: FileId) -> bool {
        self.file == file && self.item.is_some()
    }
}

fn named_items(outline: &Outline) -> impl Iterator<Item = &Item> {
    let items = outline.ids().map(|id| &outline[id]);
    items.filter(|it| it.kind.is_named() && it.kind != ItemKind::Module)
}
