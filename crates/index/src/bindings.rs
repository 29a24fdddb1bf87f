//! Which uses of a name lean on an import, a variable or another crate, and so break when a merge
//! takes that away.

use crate::{
    FileChange, FileId, Files, ItemId, ItemKind, Name, Place, Summary, Tree,
    name::is_one_of,
    resolve::{Def, Inference, Meaning, Res, Resolver, Type, methods_needing_import},
    summary::{Namespace, Op, Ref, RefId},
};

/// A name at the start of a path, or a method call, with what gives it its meaning.
#[derive(Debug, Clone, Copy)]
pub struct NameUse {
    pub name: Name,
    pub place: Place,
    pub item: ItemId,
    pub binder: Binder,
    /// More of a path follows it, or it is imported.
    pub may_be_crate: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binder {
    /// An import, an item or a generic parameter.
    Scope,
    /// A glob of another crate may declare it, or the prelude has it.
    Unknown,
    /// It can only be the name of a crate.
    Nothing,
}

/// An import that a change takes out of a file.
#[derive(Debug, Clone)]
pub struct LostImport {
    /// Its name in the file, and where it comes from. They differ after `as`.
    pub name: Name,
    pub original: Name,
    /// The methods that can be called only while it is imported, if it is a trait.
    pub methods: Vec<Name>,
}

impl Tree<'_> {
    /// `self` is the tree before the change.
    pub fn lost_imports(self, change: &FileChange, after: &Files) -> Vec<LostImport> {
        let outlines = change.before.zip(change.after).and_then(|(old, new)| {
            Some((&self.files()[old].summary()?.outline, &after[new].summary()?.outline))
        });
        let Some((old, new)) = outlines.filter(|(old, new)| old != new && !new.is_damaged) else {
            return Vec::new();
        };
        let scope = |outline: &crate::Outline, item: ItemId| {
            outline[item].parent.map(|it| outline[it].name)
        };
        let lost = old.imports.iter().filter(|import| {
            !new.imports_of(import.name).any(|(_, it)| {
                it.path.last() == import.path.last()
                    && scope(new, it.item) == scope(old, import.item)
            })
        });
        let (resolver, mount) =
            (self.resolver(), change.before.and_then(|it| self.modules().mount_of(it)));
        let describe = |import: &crate::summary::Import| {
            let at = Def { mount: mount?, item: Some(import.item) };
            let target = resolver.path(at, &import.path, Namespace::Type).map(|it| it.res);
            let original = *import.path.last()?;
            let methods = match target {
                Some(Res::Def(def)) if resolver.kind(def) == ItemKind::Trait => {
                    resolver.children(def).map(|(_, it)| it.name).collect()
                }
                Some(Res::Foreign { .. }) => methods_needing_import(original),
                _ => Vec::new(),
            };
            Some(LostImport { name: import.name?, original, methods })
        };
        lost.filter_map(describe).collect()
    }

    /// Whether a change takes a glob out of a file. `self` is the tree before it.
    pub fn loses_glob(self, change: &FileChange, after: &Files) -> bool {
        let outlines = change.before.zip(change.after).and_then(|(old, new)| {
            Some((&self.files()[old].summary()?.outline, &after[new].summary()?.outline))
        });
        outlines.is_some_and(|(old, new)| {
            !new.is_damaged
                && old
                    .imports_of(None)
                    .any(|(_, glob)| new.imports_of(None).all(|(_, it)| it.path != glob.path))
        })
    }

    /// The names with which paths start on the lines that a change wrote.
    pub fn names_written(self, change: &FileChange) -> Vec<Name> {
        let Some(code) = change.after.and_then(|it| self.files()[it].summary()).map(|it| it.code())
        else {
            return Vec::new();
        };
        let starts = code
            .refs
            .iter()
            .filter(|it| it.input.is_none() && it.op.is_named() && change.has_written(it.line));
        starts.map(|it| it.name).collect()
    }

    /// The file of its parent module, if a file takes names from there.
    pub fn parent_in_use(self, file: FileId) -> Option<FileId> {
        self.files()[file].summary().filter(|it| it.mentions(Name::SUPER))?;
        self.parent_of(file)
    }

    pub fn parent_of(self, file: FileId) -> Option<FileId> {
        let modules = self.modules();
        Some(modules[modules.of_file(file)?.parent?.0].file)
    }

    /// The paths in a file that start with one of `names`.
    pub fn uses_of(self, file: FileId, names: &[Name]) -> Vec<NameUse> {
        self.each_use(file, names, |resolver, inference, at, id, refs| {
            let it = &refs[id.index()];
            let is_start = it.input.is_none_or(|input| {
                matches!(refs[input.index()].name, Name::SUPER | Name::SELF | Name::CRATE)
                    && refs[input.index()].op != Op::Typed
            });
            let namespaces: &[_] = match it.op {
                _ if !is_start => return None,
                Op::Segment(Namespace::Macro) => &[Namespace::Macro],
                Op::Segment(Namespace::Value) | Op::Call => &[Namespace::Value],
                Op::Segment(_) | Op::ClosedLiteral | Op::OpenLiteral => &[Namespace::Type],
                Op::Import => &Namespace::ALL,
                _ => return None,
            };
            let is_bound = |&namespace: &Namespace| match inference.binding_in(id, namespace) {
                Some(binding) => {
                    binding.is_imported || binding.res.def().is_some_and(|it| !resolver.is_root(it))
                }
                None => it.input.is_none(),
            };
            Some(if namespaces.iter().any(is_bound) {
                Binder::Scope
            } else if is_built_in(it) || resolver.may_hide_names(at) {
                Binder::Unknown
            } else {
                Binder::Nothing
            })
        })
    }

    /// The lone names in a function that nothing gives a meaning, as a variable whose `let` is gone.
    pub fn unbound_variables(self, file: FileId, function: ItemId) -> Vec<NameUse> {
        let Some(code) = self.files()[file].summary().map(|it| it.code()) else {
            return Vec::new();
        };
        let is_variable = |it: &&Ref| {
            it.item == function && it.input.is_none() && it.op == Op::Segment(Namespace::Value)
        };
        let names = Vec::from_iter(code.refs.iter().filter(is_variable).map(|it| it.name));
        let mut uses = self.uses_of(file, &names);
        uses.retain(|it| it.item == function && it.binder != Binder::Scope && !it.may_be_crate);
        uses
    }

    /// Whether the name at `place` leads to an item of the repository.
    pub fn resolves(self, file: FileId, place: Place) -> bool {
        let summary = self.files()[file].summary();
        let Some((summary, mount)) = summary.zip(self.modules().mount_of(file)) else {
            return false;
        };
        let (resolver, code) = (self.resolver(), summary.code());
        let mut inference = Inference::new(&resolver, mount, &code);
        let named =
            code.refs.iter().enumerate().filter(|(_, it)| it.place() == place && it.op.is_named());
        named.map(|(index, it)| (RefId::new(index), it)).any(|(id, it)| {
            match inference.meaning(id) {
                _ if it.op == Op::Import => Namespace::ALL.into_iter().any(|namespace| {
                    inference.binding_in(id, namespace).is_some_and(|it| it.res.def().is_some())
                }),
                Meaning::Member(owner) => {
                    it.op != Op::Member || resolver.child(owner, it.name).is_some()
                }
                meaning => meaning.def().is_some(),
            }
        })
    }

    /// The calls in a file that need the trait of a lost import to be in scope.
    pub fn calls_needing(self, file: FileId, import: &LostImport) -> Vec<NameUse> {
        self.each_use(file, &import.methods, |resolver, inference, at, id, refs| {
            let it = &refs[id.index()];
            let receiver =
                inference.type_of(it.input.filter(|_| matches!(it.op, Op::Method | Op::Call))?);
            let is_inherent = match inference.meaning(id) {
                Meaning::Member(owner) => resolver.kind(owner) != ItemKind::Trait,
                _ => matches!(receiver, Type::Foreign(name, _) if is_one_of!(name, "Formatter")),
            };
            let is_imported =
                resolver.blocks(at).any(|scope| resolver.imports_name(scope, import.original));
            match receiver {
                Type::Own(def, _) if resolver.kind(def) == ItemKind::Trait => None,
                Type::Own(..) | Type::Foreign(..) if !is_inherent => Some(match () {
                    _ if is_imported || resolver.sees_name(at, import.original) => Binder::Scope,
                    _ if resolver.may_hide_names(at) => Binder::Unknown,
                    _ => Binder::Nothing,
                }),
                _ => None,
            }
        })
    }

    fn each_use(
        self,
        file: FileId,
        names: &[Name],
        binder: impl Fn(&Resolver<'_>, &mut Inference<'_>, Def, RefId, &[Ref]) -> Option<Binder>,
    ) -> Vec<NameUse> {
        let is_mentioned =
            |summary: &&std::sync::Arc<Summary>| names.iter().any(|&it| summary.mentions(it));
        let summary = self.files()[file].summary().filter(is_mentioned);
        let Some((summary, mount)) = summary.zip(self.modules().mount_of(file)) else {
            return Vec::new();
        };
        let (resolver, code) = (self.resolver(), summary.code());
        let mut inference = Inference::new(&resolver, mount, &code);
        let mut uses = Vec::new();
        for (index, it) in code.refs.iter().enumerate().filter(|(_, it)| names.contains(&it.name)) {
            let (id, at) = (RefId::new(index), Def { mount, item: Some(it.item) });
            let Some(binder) = binder(&resolver, &mut inference, at, id, &code.refs) else {
                continue;
            };
            let is_qualifier = |next: &Ref| next.input == Some(id) && next.op != Op::Member;
            let may_be_crate = it.op == Op::Import
                || it.op == Op::Segment(Namespace::Type)
                    && code.refs.get(index + 1).is_some_and(is_qualifier);
            uses.push(NameUse {
                name: it.name,
                place: it.place(),
                item: it.item,
                binder,
                may_be_crate,
            });
        }
        uses
    }
}

/// The standard library has modules and macros of the same names, so `use std::env` says nothing
/// about `env!`.
fn is_built_in(it: &Ref) -> bool {
    let is_macro = is_one_of!(
        it.name,
        "assert"
            | "assert_eq"
            | "assert_ne"
            | "env"
            | "eprintln"
            | "format"
            | "panic"
            | "println"
            | "test"
            | "vec"
            | "write"
    );
    let is_in_prelude = is_one_of!(
        it.name,
        "Box"
            | "Default"
            | "Eq"
            | "From"
            | "FromIterator"
            | "Future"
            | "Into"
            | "Iterator"
            | "Option"
            | "Ord"
            | "PartialEq"
            | "PartialOrd"
            | "String"
            | "ToOwned"
            | "ToString"
            | "TryFrom"
            | "TryInto"
            | "Vec"
            | "Ok"
            | "Err"
            | "Some"
            | "None"
            | "drop"
            | "size_of"
            | "size_of_val"
            | "align_of"
            | "char"
            | "f32"
            | "f64"
            | "i32"
            | "i64"
            | "str"
            | "u8"
            | "u16"
            | "u32"
            | "u64"
            | "usize"
    );
    is_in_prelude || it.op == Op::Segment(Namespace::Macro) && is_macro
}
