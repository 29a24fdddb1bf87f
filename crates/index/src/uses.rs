//! Which files lean on which, by what their names resolve to.

use rustc_hash::FxHashSet;

use crate::{
    FileId, Files, Flags, Item, ItemId, ItemKind, Name, Tree, Visibility,
    resolve::{Def, Inference, Meaning, Resolver, Type},
    summary::{Namespace, Op, Ref, RefId},
};

/// Questions about one tree's product code. Each is answered with what the earlier ones learned.
pub struct Uses<'db> {
    files: &'db Files,
    resolver: Resolver<'db>,
}

/// An item, or with none, the module that the file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Declared {
    pub file: FileId,
    pub item: Option<ItemId>,
}

impl<'db> Tree<'db> {
    pub fn uses(self) -> Uses<'db> {
        Uses { files: self.files(), resolver: Resolver::new(self.db, self.outlines()) }
    }
}

impl Uses<'_> {
    /// The other files that name an item of `module`, each with how often it certainly does.
    pub fn sites_of(&self, module: FileId) -> Vec<(FileId, usize)> {
        let Some(summary) = self.files[module].summary() else { return Vec::new() };
        let outline = &summary.outline;
        let is_named = |it: &&Item| it.kind.is_named() && it.kind != ItemKind::Module;
        let items = || outline.ids().map(|id| &outline[id]).filter(is_named);
        let names: FxHashSet<_> = items().map(|it| it.name).collect();
        // Whoever uses a member has nearly always named its type, and most files name none.
        let is_entrance = |it: &&Item| {
            it.parent.is_none_or(|parent| outline[parent].kind == ItemKind::Module)
                && (it.visibility != Visibility::Private || it.kind == ItemKind::Macro)
        };
        let entrances: Vec<_> = items().filter(is_entrance).map(|it| it.name).collect();

        let others = self.files.summaries().filter(|&(file, user)| {
            file != module && entrances.iter().any(|&name| user.code.mentions(name))
        });
        let count = |file| {
            let referents = self.referents(file, |it| names.contains(&it.name));
            referents.iter().filter(|it| it.file == module && it.item.is_some()).count()
        };
        others.map(|(file, _)| (file, count(file))).filter(|&(_, sites)| sites > 0).collect()
    }

    /// What the file's own code means by `name`. For a method or a field, that is its type.
    pub fn meaning_in(&self, file: FileId, name: Name) -> Option<Declared> {
        self.files[file].summary().filter(|it| it.code.mentions(name))?;
        self.referents(file, |it| it.name == name).first().copied()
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

    /// What the wanted references of a file's product code lead to.
    fn referents(&self, file: FileId, is_wanted: impl Fn(&Ref) -> bool) -> Vec<Declared> {
        let modules = self.resolver.modules;
        let mount = modules.mount_of(file).filter(|&it| !modules[it].flags.contains(Flags::TEST));
        let Some((summary, mount)) = self.files[file].summary().zip(mount) else {
            return Vec::new();
        };
        let counts = |it: &Ref| {
            it.op.is_named()
                && !matches!(it.op, Op::Arm | Op::NestedArm)
                && is_wanted(it)
                && !summary.outline[it.item].flags.contains(Flags::TEST)
        };
        let mut inference = Inference::new(&self.resolver, mount, &summary.code);
        let resolve = |(at, it): (usize, &Ref)| match inference.meaning(RefId::new(at)) {
            Meaning::Member(owner) => Some(owner),
            meaning if it.op != Op::Import || meaning.def().is_some() => meaning.def(),
            _ => inference.binding_in(RefId::new(at), Namespace::Value)?.res.def(),
        };
        let wanted = summary.code.refs.iter().enumerate().filter(|(_, it)| counts(it));
        wanted.filter_map(resolve).map(|def| self.declared(def)).collect()
    }

    fn def(&self, file: FileId, item: ItemId) -> Option<Def> {
        Some(Def { mount: self.resolver.modules.mount_of(file)?, item: Some(item) })
    }

    fn declared(&self, def: Def) -> Declared {
        Declared { file: self.resolver.modules[def.mount].file, item: def.item }
    }
}
