//! Methods, fields and other members, found by name and then checked against the receiver.

use std::rc::Rc;

use super::{Def, Res, Resolver, Type, library, types::Context};
use crate::{
    Flags, Item, ItemKind, Name, Visibility,
    summary::{Namespace, Ty},
};

/// What an `impl` is for.
#[derive(Default)]
pub(crate) struct Header {
    pub(crate) subject: Type,
    pub(crate) implemented: Option<Type>,
    /// It is for every type that meets some bounds.
    pub(crate) is_blanket: bool,
}

pub(super) enum Lookup {
    Found(Member),
    /// It is not a member that the repository declares.
    Elsewhere,
    Unknown,
}

pub(super) struct Member {
    /// The type that has it, or the trait that declares it.
    pub(super) owner: Def,
    /// Nothing for a removed name that is really gone.
    pub(super) def: Option<Def>,
    /// The receiver, after any dereferencing.
    pub(super) receiver: Type,
}

const MAX_DEREFS: usize = 6;

impl Header {
    /// The type, or the trait of a `dyn Trait`, where the repository declares it.
    pub(crate) fn owner(&self) -> Option<Def> {
        match &self.subject {
            Type::Bounded(bounds) if !self.is_blanket => bounds.first()?.def(),
            subject => subject.def(),
        }
    }
}

impl Resolver<'_> {
    pub(crate) fn header(&self, block: Def) -> Rc<Header> {
        self.headers.get_or(block, || {
            let Some(item) = self.item(block) else { return Rc::default() };
            let lower = |ty| self.deeper(|| self.lower(ty, Context::inside(block)));
            let is_blanket = matches!(&item.ty, Ty::Path(path, _) if item.generics.iter().any(|it| path[..] == [it.name]));
            Rc::new(Header { subject: lower(&item.ty), implemented: item.traits.first().map(lower), is_blanket })
        })
    }

    /// The `impl` blocks that spell a type's name.
    pub(crate) fn impls(&self, ty: Def) -> Vec<Def> {
        let named = self.item(ty).map(|item| self.named(item.name)).unwrap_or_default();
        let is_for =
            |&it: &Def| self.kind(it) == ItemKind::Impl && self.header(it).owner() == Some(ty);
        named.iter().copied().filter(is_for).collect()
    }

    /// The items of this name in the inherent `impl` blocks of `owner`.
    pub(crate) fn inherent(&self, owner: Def, name: Name) -> Vec<Def> {
        let found = self
            .implemented(name)
            .filter(|(_, it)| it.implemented.is_none() && it.owner() == Some(owner));
        found.map(|(def, _)| def).collect()
    }

    /// `receiver.name(..)`, in the item `at`.
    pub(super) fn method(&self, at: Def, receiver: &Type, name: Name) -> Lookup {
        self.autoderef(receiver, |ty| {
            self.associated(at, ty, name, |it| it.flags.contains(Flags::HAS_SELF))
        })
    }

    /// `receiver.name`, in the item `at`.
    pub(super) fn field(&self, at: Def, receiver: &Type, name: Name) -> Lookup {
        self.autoderef(receiver, |ty| {
            let owner = match ty {
                Type::Own(owner, _) => *owner,
                Type::Unknown | Type::Tuple(_) => return Lookup::Unknown,
                _ => return Lookup::Elsewhere,
            };
            let def = self.child(owner, name).filter(|&it| self.is_usable(it, at));
            match def.is_some() || self.removed_names.owners(name).contains(&owner) {
                true => Lookup::Found(Member { owner, def, receiver: ty.clone() }),
                false => Lookup::Elsewhere,
            }
        })
    }

    /// `Type::name`, in the item `at`.
    pub(super) fn associated(
        &self,
        at: Def,
        ty: &Type,
        name: Name,
        fits: impl Fn(&Item) -> bool,
    ) -> Lookup {
        let fits = |def: Def| self.item(def).is_some_and(&fits);
        let found = |owner, def| Lookup::Found(Member { owner, def, receiver: ty.clone() });
        let owners = match ty {
            Type::Unknown | Type::Tuple(_) => return Lookup::Unknown,
            Type::Own(def, _) if self.kind(*def) != ItemKind::Trait => vec![*def],
            Type::Own(..) => self.with_supertraits(std::slice::from_ref(ty)),
            Type::Bounded(bounds) => self.with_supertraits(bounds),
            Type::Foreign(..) => Vec::new(),
        };
        let removed_names = self.removed_names.owners(name);
        let mut removed_from = None;
        for owner in owners {
            let declared = self.child(owner, name).filter(|_| self.kind(owner) == ItemKind::Trait);
            let mut candidates = declared.into_iter().chain(self.inherent(owner, name));
            let def = candidates.find(|&it| fits(it) && self.is_usable(it, at));
            if def.is_some() {
                return found(owner, def);
            }
            // A supertrait, or a trait in scope, may have taken the method over.
            removed_from = removed_from.or(removed_names.contains(&owner).then_some(owner));
        }

        let declaring = self.named(name);
        let declaring = declaring.iter().filter(|&&it| fits(it)).filter_map(|&it| self.parent(it));
        let traits = declaring
            .chain(removed_names.iter().copied())
            .filter(|&it| self.kind(it) == ItemKind::Trait);
        let (in_scope, others): (Vec<_>, Vec<_>) = traits.partition(|&it| self.is_in_scope(at, it));
        for &owner in &in_scope {
            if let Some(block) = self.impl_of(owner, ty) {
                return found(owner, self.child(block, name).or_else(|| self.child(owner, name)));
            }
        }
        if let Some(owner) = removed_from {
            return found(owner, None);
        }
        let of_foreign_trait = self.implemented(name).find(|(def, header)| {
            matches!(header.implemented, Some(Type::Foreign(..)))
                && header.subject.is_like(ty)
                && fits(*def)
        });
        match (of_foreign_trait, ty) {
            (Some((def, _)), Type::Own(owner, _)) => found(*owner, Some(def)),
            // A macro may implement it, a foreign type may dereference, and a bound may stand elsewhere.
            _ if !in_scope.is_empty() => Lookup::Unknown,
            (_, Type::Bounded(_)) if !others.is_empty() => Lookup::Unknown,
            _ => Lookup::Elsewhere,
        }
    }

    /// `<ty as _>::name`.
    pub(super) fn associated_type(&self, ty: &Type, name: Name) -> Type {
        let mut aliases = self
            .implemented(name)
            .filter(|(def, it)| self.kind(*def) == ItemKind::Alias && it.subject.is_like(ty));
        match (aliases.next(), aliases.next()) {
            (Some((alias, _)), None) => self.type_of(alias, ty),
            _ => Type::Unknown,
        }
    }

    /// What `*value` is, if `ty` can be dereferenced.
    pub(super) fn dereferenced(&self, ty: &Type) -> Option<Type> {
        const TARGET: Name = Name::known("Target");
        match ty {
            Type::Own(..) => {
                let is_deref = |it: &Header| matches!(it.implemented, Some(Type::Foreign(name, _)) if name == Name::known("Deref"));
                let (alias, _) = self
                    .implemented(TARGET)
                    .find(|(_, it)| is_deref(it) && it.subject.is_like(ty))?;
                Some(self.type_of(alias, ty))
            }
            Type::Bounded(bounds) => bounds
                .iter()
                .find_map(|it| library::pointee(it).filter(|ty| !matches!(ty, Type::Unknown))),
            _ => library::pointee(ty),
        }
    }

    /// `ty` itself, then what it dereferences to.
    pub(super) fn derefs(&self, ty: &Type) -> impl Iterator<Item = Type> {
        std::iter::successors(Some(ty.clone()), |it| self.dereferenced(it)).take(MAX_DEREFS)
    }

    fn autoderef(&self, ty: &Type, lookup: impl Fn(&Type) -> Lookup) -> Lookup {
        let mut verdict = Lookup::Elsewhere;
        for ty in self.derefs(ty) {
            match lookup(&ty) {
                Lookup::Found(member) if member.def.is_some() => return Lookup::Found(member),
                // What a type has lost, the type that it dereferences to may have.
                _ if matches!(verdict, Lookup::Found(_)) => {}
                other @ (Lookup::Found(_) | Lookup::Unknown) => verdict = other,
                Lookup::Elsewhere => {}
            }
        }
        verdict
    }

    /// The items of this name in any `impl`.
    fn implemented(&self, name: Name) -> impl Iterator<Item = (Def, Rc<Header>)> {
        let named = self.named(name);
        (0..named.len()).filter_map(move |at| {
            let block = self.parent(named[at]).filter(|&it| self.kind(it) == ItemKind::Impl)?;
            Some((named[at], self.header(block)))
        })
    }

    /// The block that implements a trait for `ty`, or for every type.
    fn impl_of(&self, implemented: Def, ty: &Type) -> Option<Def> {
        let blocks = self.implementations(implemented);
        let is_met =
            |bounds: &[Type]| {
                bounds.iter().filter_map(Type::def).all(|bound| {
            matches!(ty, Type::Bounded(given) if self.with_supertraits(given).contains(&bound))
                || self.implementations(bound).iter().any(|&it| self.header(it).subject.is_like(ty))
        })
            };
        let covers = |header: &Header| matches!(&header.subject, Type::Bounded(bounds) if header.is_blanket && is_met(bounds));
        let exact = blocks.iter().find(|&&it| self.header(it).subject.is_like(ty));
        exact.or_else(|| blocks.iter().find(|&&it| covers(&self.header(it)))).copied()
    }

    /// The `impl` blocks that spell a trait's name.
    pub(crate) fn implementations(&self, implemented: Def) -> Rc<[Def]> {
        self.implementations.get_or(implemented, || {
            let Some(name) = self.item(implemented).map(|it| it.name) else { return Rc::default() };
            let blocks = self.mounts_naming(name).flat_map(|mount| {
                self.outline(mount)
                    .implementing(name)
                    .map(move |item| Def { mount, item: Some(item) })
            });
            blocks
                .filter(|&it| {
                    self.header(it).implemented.as_ref().and_then(Type::def) == Some(implemented)
                })
                .collect()
        })
    }

    fn with_supertraits(&self, bounds: &[Type]) -> Vec<Def> {
        let mut traits: Vec<Def> = bounds.iter().filter_map(Type::def).collect();
        let mut next = 0;
        while let Some(&def) = traits.get(next) {
            for written in self.item(def).iter().flat_map(|it| &it.traits) {
                let supertrait = self.lower(written, Context::using(def, &[])).def();
                traits.extend(supertrait.filter(|it| !traits.contains(it)));
            }
            next += 1;
        }
        traits
    }

    /// A trait's methods can be called where it is imported or being implemented.
    fn is_in_scope(&self, at: Def, wanted: Def) -> bool {
        let name = self.item(wanted).map(|it| it.name).unwrap_or_default();
        let is_implemented = |it: Def| {
            self.kind(it) == ItemKind::Impl
                && self.header(it).implemented.as_ref().and_then(Type::def) == Some(wanted)
        };
        self.first_segment(at, name, Namespace::Type).is_some_and(|it| it.res == Res::Def(wanted))
            || self.ancestors(at).any(is_implemented)
            || self
                .blocks(at)
                .any(|scope| self.imports_renamed(scope, wanted, name, &mut Vec::new()))
    }

    /// As `use Trait as _` does, in `scope` or behind its globs.
    fn imports_renamed(&self, scope: Def, wanted: Def, name: Name, seen: &mut Vec<Def>) -> bool {
        if seen.contains(&scope) {
            return false;
        }
        seen.push(scope);
        let renames = self
            .outline(scope.mount)
            .imports
            .iter()
            .filter(|it| it.name.is_some() && it.path.last() == Some(&name));
        let mut renamed = renames.flat_map(|it| self.imported(scope, it.name, Namespace::Type));
        let mut sources =
            self.imported(scope, None, Namespace::Type).filter_map(|(_, it)| it.res.def());
        renamed.any(|(_, it)| it.res == Res::Def(wanted))
            || self
                .deeper(|| sources.any(|source| self.imports_renamed(source, wanted, name, seen)))
    }

    fn is_usable(&self, member: Def, at: Def) -> bool {
        self.item(member).is_some_and(|it| it.visibility == Visibility::Public)
            || self.krate(member) == self.krate(at)
    }
}
