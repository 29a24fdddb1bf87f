//! Paths: what a name means in a module or a block, through imports, globs and other crates.

use keelson_model::{Edition, TargetKind};
use smallvec::SmallVec;

use super::{Binding, Def, RemovedNames, Res, Resolver};
use crate::{
    CrateId, Flags, ItemKind, MountId, Name, Visibility,
    name::is_one_of,
    summary::{Import, Namespace},
};

#[derive(Clone, Copy)]
pub(super) enum Progress {
    Started,
    Done(Option<Binding>),
}

/// The scopes that one lookup has searched, since globs can form a circle.
type Seen = SmallVec<[Def; 8]>;

impl Resolver<'_> {
    /// A path as it is written in the item `at`.
    pub(crate) fn path(&self, at: Def, path: &[Name], namespace: Namespace) -> Option<Binding> {
        let (&first, rest) = path.split_first()?;
        let first = self.first_segment(
            at,
            first,
            if rest.is_empty() { namespace } else { Namespace::Type },
        )?;
        self.descend(first, rest, namespace)
    }

    /// A path from a module down, whatever is private on the way.
    pub(crate) fn below(
        &self,
        module: Def,
        path: &[Name],
        namespace: Namespace,
    ) -> Option<Binding> {
        self.descend(Binding::public(Res::Def(module)), path, namespace)
    }

    /// What no scope declares is taken to come from the prelude or another crate.
    pub(super) fn first_segment(
        &self,
        at: Def,
        name: Name,
        namespace: Namespace,
    ) -> Option<Binding> {
        match name {
            Name::ROOT if self.is_2015(at) => {
                return self.first_segment(at, Name::CRATE, namespace);
            }
            Name::ROOT => return Some(Binding::public(Res::Crates(at.mount))),
            Name::CRATE => return Some(Binding::public(Res::Def(self.root(self.krate(at)?)?))),
            Name::SELF => return Some(Binding::public(Res::Def(self.module(at)))),
            Name::SUPER => return self.segment(Res::Def(self.module(at)), name, namespace),
            _ => {}
        }
        let found = self.blocks(at).find_map(|scope| self.lookup(Res::Def(scope), name, namespace));
        // A foreign import is assumed to be in every namespace, so it must not hide a crate.
        let known = found.filter(|it| !matches!(it.res, Res::Foreign { .. }));
        let outer = || match namespace {
            Namespace::Type => self.external_crate(at, name),
            Namespace::Macro => self.textual_macro(at, name),
            Namespace::Value => None,
        };
        known.or_else(outer).or(found).or(Some(Binding::public(Res::foreign(name))))
    }

    /// One step along a path.
    pub(crate) fn segment(&self, scope: Res, name: Name, namespace: Namespace) -> Option<Binding> {
        match scope {
            Res::Def(def) if name == Name::SUPER => {
                Some(Binding::public(Res::Def(self.module(self.outer(def)?))))
            }
            Res::Crates(from) => self
                .external_crate(Def::file(from), name)
                .or(Some(Binding::public(Res::foreign(name)))),
            Res::Foreign { name: outer, origin } => {
                let origin =
                    origin.or(Some(outer)).filter(|&it| !is_one_of!(it, "std" | "core" | "alloc"));
                Some(Binding::public(Res::Foreign { name, origin }))
            }
            _ => self.lookup(scope, name, namespace),
        }
    }

    /// The scopes whose names code in `at` can use, innermost first. A body with no items is none.
    pub(crate) fn blocks(&self, at: Def) -> impl Iterator<Item = Def> {
        let outer = |&def: &Def| {
            self.parent(def).filter(|_| self.kind(def) != ItemKind::Module && !self.is_doctest(def))
        };
        std::iter::successors(Some(at), outer).filter(|&def| {
            use ItemKind::*;
            match self.kind(def) {
                Function | Const | Static => self.item(def).is_some_and(|it| it.descendants > 0),
                kind => matches!(kind, Module | MacroCall),
            }
        })
    }

    /// It is a whole doctest, which is a crate of its own.
    fn is_doctest(&self, def: Def) -> bool {
        def.item.is_some()
            && self
                .item(def)
                .is_some_and(|it| it.parent.is_none() && it.flags.contains(Flags::DOCTEST))
    }

    /// The imports of a scope that bind `name`, or its globs, each with what it leads to.
    pub(crate) fn imported(
        &self,
        scope: Def,
        name: Option<Name>,
        namespace: Namespace,
    ) -> impl Iterator<Item = (&Import, Binding)> {
        let outline = self.outline(scope.mount);
        let imports =
            outline.imports_of(name).filter(move |(_, it)| outline[it.item].parent == scope.item);
        imports.filter_map(move |(at, import)| {
            Some((import, self.import(scope.mount, at, namespace)?))
        })
    }

    /// Whether a glob of another crate can declare names that code in `at` sees.
    pub(crate) fn may_hide_names(&self, at: Def) -> bool {
        let mut scopes: Vec<Def> = self.blocks(at).collect();
        let mut next = 0;
        while let Some(&scope) = scopes.get(next) {
            for (_, source) in self.imported(scope, None, Namespace::Type) {
                let Some(source) = source.res.def() else { return true };
                scopes.extend(Some(source).filter(|it| !scopes.contains(it)));
            }
            next += 1;
        }
        false
    }

    /// Whether a scope around `at` binds a type or trait of this name.
    pub(crate) fn sees_name(&self, at: Def, name: Name) -> bool {
        self.blocks(at).any(|scope| self.lookup(Res::Def(scope), name, Namespace::Type).is_some())
    }

    /// Whether `scope` imports something that is called `original` where it comes from.
    pub(crate) fn imports_name(&self, scope: Def, original: Name) -> bool {
        let outline = self.outline(scope.mount);
        let mut imports = outline.imports.iter().filter(|it| outline[it.item].parent == scope.item);
        imports.any(|it| it.name.is_some() && it.path.last() == Some(&original))
    }

    fn descend(&self, from: Binding, path: &[Name], namespace: Namespace) -> Option<Binding> {
        path.iter().enumerate().try_fold(from, |scope, (at, &name)| {
            self.segment(
                scope.res,
                name,
                if at + 1 == path.len() { namespace } else { Namespace::Type },
            )
        })
    }

    fn lookup(&self, scope: Res, name: Name, namespace: Namespace) -> Option<Binding> {
        let key = (scope, name, namespace);
        if let Some(known) = self.bindings.get(&key) {
            return known;
        }
        let cycles = self.cycles.get();
        let found = self.search(scope, name, namespace, &mut Seen::new());
        // An answer that skipped an unfinished import may change once that is finished.
        if self.cycles.get() == cycles {
            self.bindings.set(key, found);
        }
        found
    }

    fn search(
        &self,
        scope: Res,
        name: Name,
        namespace: Namespace,
        seen: &mut Seen,
    ) -> Option<Binding> {
        let found = scope.def().filter(|def| !seen.contains(def)).and_then(|def| {
            seen.push(def);
            let declared = self.declared(def, name, namespace);
            declared.or_else(|| {
                self.deeper(|| {
                    let included = self
                        .included_in(def)
                        .find_map(|file| self.search(Res::Def(file), name, namespace, seen));
                    included.or_else(|| self.globbed(def, name, namespace, seen))
                })
            })
        });
        self.removed_names.overlay((scope, name, namespace), found)
    }

    /// An item or a named import. Of `cfg` alternatives, the first that is not for tests counts.
    fn declared(&self, scope: Def, name: Name, namespace: Namespace) -> Option<Binding> {
        let outline = self.outline(scope.mount);
        let is_root = scope.item.is_none() && self.modules[scope.mount].path.is_empty();
        let items = outline
            .named(name)
            .filter(|&id| outline[id].parent == scope.item && outline[id].is_in(namespace));
        let items = items.map(|id| {
            // `#[macro_export]` publishes a macro at the root, wherever it stands.
            let visibility = if namespace == Namespace::Macro && !is_root {
                Visibility::Private
            } else {
                outline[id].visibility
            };
            (id, Binding::new(Res::Def(self.def(scope.mount, id)), visibility))
        });
        let best = |candidates: &mut dyn Iterator<Item = (_, Binding)>| {
            let rank = |&(id, it): &(crate::ItemId, Binding)| {
                (
                    outline[id].flags.contains(Flags::TEST),
                    it.res.def().is_none(),
                    std::cmp::Reverse(it.visibility),
                )
            };
            candidates.min_by_key(rank).map(|(_, binding)| binding)
        };
        let imports = self.imported(scope, Some(name), namespace).filter_map(|(import, target)| {
            Some((
                import.item,
                Binding { is_imported: true, ..self.through(scope, import, target)? },
            ))
        });
        best(&mut items.chain(imports)).or_else(|| {
            let exported = (is_root && namespace == Namespace::Macro)
                .then(|| self.macro_in(self.krate(scope), name));
            exported.flatten().filter(|it| it.visibility == Visibility::Public)
        })
    }

    fn globbed(
        &self,
        scope: Def,
        name: Name,
        namespace: Namespace,
        seen: &mut Seen,
    ) -> Option<Binding> {
        let globs =
            self.imported(scope, None, Namespace::Type).filter(|(it, _)| !it.is_extern_crate);
        let mut best: Option<Binding> = None;
        for (glob, source) in globs {
            let Some(found) = self.search(source.res, name, namespace, seen) else { continue };
            let is_visible = source.res.def().is_none_or(|source| match found.visibility {
                Visibility::Public => true,
                Visibility::Restricted => self.krate(source) == self.krate(scope),
                Visibility::Private => self.ancestors(scope).any(|it| it == source),
            });
            let Some(passed) = self.through(scope, glob, found).filter(|_| is_visible) else {
                continue;
            };
            let passed = Binding { visibility: passed.visibility.min(found.visibility), ..passed };
            if passed.visibility == Visibility::Public {
                return Some(passed);
            }
            best = best.filter(|it| it.visibility >= passed.visibility).or(Some(passed));
        }
        best
    }

    /// A binding as an import in `scope` passes it on.
    fn through(&self, scope: Def, import: &Import, target: Binding) -> Option<Binding> {
        let visibility = self.outline(scope.mount)[import.item].visibility;
        let target = match visibility {
            Visibility::Private => target,
            _ => self.removed_names.reexported(target, self.krate(scope))?,
        };
        Some(Binding { visibility, ..target })
    }

    fn import(&self, mount: MountId, position: usize, namespace: Namespace) -> Option<Binding> {
        let key = (mount, position, namespace);
        match self.imports.get(&key) {
            Some(Progress::Done(target)) => return target,
            Some(Progress::Started) => {
                self.cycles.set(self.cycles.get() + 1);
                return None;
            }
            None => self.imports.set(key, Progress::Started),
        }
        let import = &self.outline(mount).imports[position];
        let at = Def { mount, item: Some(import.item) };
        let target = self.deeper(|| match *import.path {
            [_] if import.is_extern_crate && namespace != Namespace::Type => None,
            [Name::SELF] if import.is_extern_crate => {
                self.first_segment(at, Name::CRATE, namespace)
            }
            [name] if import.is_extern_crate => {
                self.dependency(at, name).or(Some(Binding::public(Res::foreign(name))))
            }
            [first, ref rest @ ..] => {
                let first = self.first_imported(
                    at,
                    first,
                    if rest.is_empty() { namespace } else { Namespace::Type },
                )?;
                self.descend(first, rest, namespace)
            }
            [] => None,
        });
        self.imports.set(key, Progress::Done(target));
        target
    }

    /// The first segment of a `use`, which in edition 2015 starts at the crate's root.
    pub(super) fn first_imported(
        &self,
        at: Def,
        name: Name,
        namespace: Namespace,
    ) -> Option<Binding> {
        let is_keyword = matches!(name, Name::ROOT | Name::CRATE | Name::SELF | Name::SUPER);
        match self.krate(at).and_then(|krate| self.root(krate)) {
            Some(root) if self.is_2015(at) && !is_keyword => {
                self.first_segment(root, name, namespace)
            }
            _ => self.first_segment(at, name, namespace),
        }
    }

    fn external_crate(&self, at: Def, name: Name) -> Option<Binding> {
        let renamed = || {
            let root = self.root(self.krate(at)?)?;
            let outline = self.outline(root.mount);
            let (position, _) =
                outline.imports_of(Some(name)).find(|(_, it)| it.is_extern_crate)?;
            self.import(root.mount, position, Namespace::Type)
        };
        self.dependency(at, name).or_else(renamed)
    }

    fn dependency(&self, at: Def, name: Name) -> Option<Binding> {
        let krate = self.krate(at)?;
        let package = &self.graph.packages[krate.package];
        let is_own = || {
            (package.targets[krate.target].kind != TargetKind::Lib || self.has(at, Flags::DOCTEST))
                && package.library().is_some_and(|it| Name::of(&it.name) == name)
        };
        let dependency = package.dependencies.iter().find(|it| Name::of(&it.name) == name);
        let root = dependency.map(|it| it.package).or(is_own().then_some(krate.package)).and_then(
            |package| {
                let target = self.graph.packages[package]
                    .targets
                    .iter()
                    .position(|it| it.kind == TargetKind::Lib)?;
                self.root(CrateId { package, target })
            },
        );
        let found = root.map(|root| Binding::public(Res::Def(root)));
        found.or_else(|| {
            self.removed_names.overlay((RemovedNames::CRATES, name, Namespace::Type), None)
        })
    }

    /// A macro that no path names: one of this crate, or of a `#[macro_use] extern crate`.
    fn textual_macro(&self, at: Def, name: Name) -> Option<Binding> {
        let root = self.root(self.krate(at)?)?;
        let mut used =
            self.imported(root, None, Namespace::Type).filter(|(it, _)| it.is_extern_crate);
        let own = self
            .removed_names
            .overlay((Res::Def(root), name, Namespace::Macro), self.macro_in(self.krate(at), name));
        own.or_else(|| used.find_map(|(_, krate)| self.lookup(krate.res, name, Namespace::Macro)))
    }

    fn macro_in(&self, krate: Option<CrateId>, name: Name) -> Option<Binding> {
        let macros = self.macros().filter(|&(def, it)| {
            (it.name, it.kind) == (name, ItemKind::Macro)
                && !it.flags.contains(Flags::STUB)
                && self.krate(def) == krate
        });
        let (def, _) = macros.min_by_key(|(_, it)| !it.flags.contains(Flags::MACRO_EXPORT))?;
        Some(Binding::new(Res::Def(def), self.item(def)?.visibility))
    }

    /// What holds a module. A file that no `mod` names yet stands where its path says.
    fn outer(&self, module: Def) -> Option<Def> {
        self.parent(module).or_else(|| {
            let mut path: Vec<Name> =
                self.modules[module.mount].path.split("::").map(Name::of).collect();
            path.pop();
            self.below(self.root(self.krate(module)?)?, &path, Namespace::Type)?.res.def()
        })
    }

    fn is_2015(&self, at: Def) -> bool {
        self.krate(at).is_some_and(|it| self.graph.packages[it.package].edition == Edition::E2015)
    }
}
