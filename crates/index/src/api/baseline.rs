//! What an earlier tree's libraries export, and which files each module's names rest on.
//!
//! It is worked out once for all the trees that are compared with that one. Each of them then pays
//! only for the modules that its own change can touch.

use std::sync::OnceLock;

use keelson_model::CrateGraph;
use rustc_hash::FxHashMap;

use super::module_exports::{Export, ModuleExports};
use crate::{
    CrateId, Flags, Item, ItemKind, MountId, Name,
    resolve::{Def, Resolver},
};

/// By package, each made when it is first asked for.
pub(crate) struct Baselines(Box<[OnceLock<Baseline>]>);

#[derive(Default)]
pub(super) struct Baseline {
    modules: FxHashMap<Def, Module>,
    /// Sorted by item, each with the module that exports it.
    exports: Vec<(Def, (Def, Export))>,
}

struct Module {
    rests_on: Box<[MountId]>,
    modules: Box<[(Def, String)]>,
}

/// For each file of the earlier tree, its like in the later, if no lookup can tell the two apart.
#[derive(Default)]
pub(super) struct Unchanged(Vec<Option<MountId>>);

impl Baselines {
    pub(crate) fn new(graph: &CrateGraph) -> Baselines {
        Baselines(graph.packages.iter().map(|_| OnceLock::new()).collect())
    }

    /// `root` is that of the package's library.
    pub(super) fn of(&self, resolver: &Resolver<'_>, package: usize, root: Def) -> &Baseline {
        self.0[package].get_or_init(|| Baseline::of(resolver, root))
    }
}

impl Baseline {
    pub(super) fn exports_of(&self, def: Def) -> impl Iterator<Item = &(Def, Export)> {
        let rest = &self.exports[self.exports.partition_point(|(it, _)| *it < def)..];
        rest.iter().take_while(move |(it, _)| *it == def).map(|(_, export)| export)
    }

    /// The modules that one exports, if every name in `now` must mean what it did in `module`.
    pub(super) fn modules_in(
        &self,
        module: Def,
        now: Option<Def>,
        unchanged: &Unchanged,
    ) -> Option<&[(Def, String)]> {
        let Module { rests_on, modules } = self.modules.get(&module)?;
        let is_untouched = Some(unchanged.def(module)?) == now
            && rests_on.iter().all(|&it| unchanged.mount(it).is_some());
        is_untouched.then_some(modules)
    }

    fn of(resolver: &Resolver<'_>, root: Def) -> Baseline {
        let (mut baseline, mut queue) = (Baseline::default(), vec![root]);
        while let Some(module) = queue.pop() {
            if baseline.modules.contains_key(&module) {
                continue;
            }
            let (found, mut reads) =
                resolver.traced(|it| ModuleExports::between(it, it, root, module, Some(module)));
            for (def, export) in found.items {
                reads.insert(def.mount);
                reads.extend(export.now.and_then(|it| Some(it.def()?.mount)));
                baseline.exports.push((def, (module, export)));
            }
            queue.extend(found.modules.iter().map(|&(it, ..)| it));
            let modules = found.modules.into_iter().map(|(it, _, name)| (it, name)).collect();
            baseline
                .modules
                .insert(module, Module { rests_on: reads.into_iter().collect(), modules });
        }
        baseline.exports.sort_by_key(|&(def, _)| def);
        baseline
    }
}

impl Unchanged {
    pub(super) fn between(old: &Resolver<'_>, new: &Resolver<'_>) -> Unchanged {
        let is_same_layout = std::ptr::eq(old.modules, new.modules);
        let has_same_crates = is_same_layout || old.graph == new.graph && roots(old).eq(roots(new));
        if !has_same_crates || !macros(old).eq(macros(new)) {
            return Unchanged::default();
        }
        let like = |(mount, _)| {
            let other = if is_same_layout { mount } else { in_same_place(old, mount, new)? };
            old.has_same_outline(mount, new, other).then_some(other)
        };
        Unchanged(old.modules.mounts().map(like).collect())
    }

    pub(super) fn def(&self, def: Def) -> Option<Def> {
        Some(Def { mount: self.mount(def.mount)?, ..def })
    }

    fn mount(&self, mount: MountId) -> Option<MountId> {
        *self.0.get(mount.index())?
    }
}

/// The same file in `new`, if it has the same place, parent and children there.
fn in_same_place(old: &Resolver<'_>, mount: MountId, new: &Resolver<'_>) -> Option<MountId> {
    let other = new.mount_at(old.path_of(mount))?;
    let (was, is) = (&old.modules[mount], &new.modules[other]);
    let is_same_file = |(&a, &b): (&MountId, &MountId)| old.path_of(a) == new.path_of(b);
    let has_same_children = |decl| {
        let (before, after) =
            (old.modules.children(mount, decl), new.modules.children(other, decl));
        before.len() == after.len() && before.iter().zip(after).all(is_same_file)
    };
    let is_same = old.modules.mount_of(was.file) == Some(mount)
        && (was.krate, &was.path, was.flags) == (is.krate, &is.path, is.flags)
        && was.parent.map(|(it, _)| old.path_of(it)) == is.parent.map(|(it, _)| new.path_of(it))
        && (0..old.outline(mount).mod_items.len()).all(has_same_children);
    is_same.then_some(other)
}

fn roots(resolver: &Resolver<'_>) -> impl Iterator<Item = bool> {
    let packages = resolver.graph.packages.iter().enumerate();
    let crates = packages.flat_map(|(package, it)| {
        (0..it.targets.len()).map(move |target| CrateId { package, target })
    });
    crates.map(|krate| resolver.root(krate).is_some())
}

/// All that decides which macro a name finds.
fn macros<'a>(resolver: &'a Resolver<'a>) -> impl Iterator<Item = MacroKey<'a>> {
    resolver.macros().map(|(def, &Item { name, kind, flags, .. })| {
        (resolver.path_of(def.mount).as_str(), resolver.krate(def), name, kind, flags)
    })
}

type MacroKey<'a> = (&'a str, Option<CrateId>, Name, ItemKind, Flags);
