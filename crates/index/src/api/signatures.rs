//! Compares declarations by what their paths lead to, so that respelling a type changes nothing.

use super::Diff;
use crate::{
    Flags, ItemKind, Name,
    resolve::{Def, Res, Resolver},
    summary::{Fragment, Namespace, Ty},
};

impl Diff<'_> {
    /// Whether all code that suits the declaration `was` suits `is`.
    pub(super) fn still_serves(&self, was: Def, is: Def) -> bool {
        self.serves_users(was, is) && self.serves_implementations(was, is)
    }

    pub(super) fn serves_users(&self, was: Def, is: Def) -> bool {
        let (Some(old), Some(new)) = (self.old.item(was), self.new.item(is)) else { return true };
        let gains = |flag| !old.flags.contains(flag) && new.flags.contains(flag);
        let (old_demands, new_demands) = (demands(self.old, was), demands(self.new, is));
        let suits = if old.kind == ItemKind::Trait {
            // Whoever uses a trait relies on its supertraits, if it can name them.
            let is_nameable = |(_, it): &&(Def, &Fragment)| !self.names_hidden_trait(was, it);
            self.all_remain(
                &Vec::from_iter(old_demands.iter().filter(is_nameable).copied()),
                &new_demands,
            ) && self.none_added(
                &old_demands,
                &Vec::from_iter(new_demands.iter().copied().filter(|(_, it)| !is_supertrait(it))),
            )
        } else {
            // A caller that lacks a target feature needs an `unsafe` block.
            !gains(Flags::UNSAFE)
                && (!gains(Flags::TARGET_FEATURE) || old.flags.contains(Flags::UNSAFE))
                && self.none_added(&old_demands, &new_demands)
        };
        suits
            && (old.kind == new.kind || (old.kind, new.kind) == (ItemKind::Static, ItemKind::Const))
            && (old.kind == ItemKind::Impl || old.generics.len() <= new.generics.len())
            && (new.flags.contains(Flags::CONST) || !old.flags.contains(Flags::CONST))
            && !gains(Flags::PACKED)
            && !gains(Flags::UNION)
            // A union is built from one field, and a struct from all.
            && (!old.flags.contains(Flags::UNION) || new.flags.contains(Flags::UNION) || new.descendants <= 1)
            && self.is_same_fragment((was, &old.signature.shape), (is, &new.signature.shape))
            && self.all_remain(&offers(self.old, was), &offers(self.new, is))
    }

    /// Whoever implements a trait relies on every part of it and of its items.
    fn serves_implementations(&self, was: Def, is: Def) -> bool {
        let (old_demands, new_demands) = (demands(self.old, was), demands(self.new, is));
        trait_of(self.old, was).is_none()
            || self.old.has(was, Flags::UNSAFE) == self.new.has(is, Flags::UNSAFE)
                && self.none_added(&old_demands, &new_demands)
                && (self.old.kind(was) == ItemKind::Trait
                    || self.all_remain(&old_demands, &new_demands))
                && self.none_added(&offers(self.old, was), &offers(self.new, is))
    }

    /// Whether `def` is or belongs to a trait with a supertrait that other crates cannot name, so that
    /// none of them implements it.
    pub(super) fn is_sealed(&self, def: Def) -> bool {
        trait_of(self.old, def).is_some_and(|owner| {
            demands(self.old, owner).iter().any(|(_, it)| self.names_hidden_trait(owner, it))
        })
    }

    fn names_hidden_trait(&self, at: Def, bound: &Fragment) -> bool {
        let named = bound
            .paths
            .get(1)
            .filter(|_| is_supertrait(bound))
            .and_then(|path| target(self.old, at, path)?.def());
        named.is_some_and(|it| {
            let is_blanket = |&block: &Def| self.old.header(block).is_blanket;
            self.old.krate(it) == self.old.krate(at)
                && !self.exports.has(it)
                && !self.old.implementations(it).iter().any(is_blanket)
        })
    }

    fn all_remain(&self, old: &[(Def, &Fragment)], new: &[(Def, &Fragment)]) -> bool {
        old.iter().all(|&a| new.iter().any(|&b| self.is_same_fragment(a, b)))
    }

    fn none_added(&self, old: &[(Def, &Fragment)], new: &[(Def, &Fragment)]) -> bool {
        new.iter().all(|&b| old.iter().any(|&a| self.is_same_fragment(a, b)))
    }

    pub(super) fn is_same_fragment(
        &self,
        (was, old): (Def, &Fragment),
        (is, new): (Def, &Fragment),
    ) -> bool {
        let is_same_path =
            |a: &[Name], b: &[Name]| match (target(self.old, was, a), target(self.new, is, b)) {
                (Some(a), Some(b)) => {
                    self.is_same(a, b)
                        || self.is_same(unaliased(self.old, a), unaliased(self.new, b))
                }
                _ => a.last() == b.last(),
            };
        old.tokens == new.tokens
            && old.paths.iter().zip(&new.paths).all(|(a, b)| is_same_path(a, b))
    }

    pub(super) fn is_same(&self, old: Res, new: Res) -> bool {
        match (old, new) {
            (Res::Def(old), Res::Def(new)) => {
                let now = self.counterparts.of(old).map(Res::Def);
                now.is_some_and(|it| {
                    it == Res::Def(new) || unaliased(self.new, it) == Res::Def(new)
                })
            }
            (Res::Foreign { name: a, origin: from }, Res::Foreign { name: b, origin: to }) => {
                a == b && (from == to || from.is_none() || to.is_none())
            }
            // A name that no scope declares may come from a macro, or from a glob of another's crate.
            (Res::Def(def), Res::Foreign { name, origin: None }) => {
                self.old.item(def).is_some_and(|it| it.name == name)
            }
            (Res::Foreign { name, origin: None }, Res::Def(def)) => {
                self.new.item(def).is_some_and(|it| it.name == name)
            }
            _ => false,
        }
    }
}

/// Sees through aliases that only give a type another name.
pub(super) fn unaliased(resolver: &Resolver<'_>, res: Res) -> Res {
    let step = |res: &Res| {
        let def = res.def()?;
        let alias = resolver.item(def).filter(|it| {
            it.kind == ItemKind::Alias
                && !it.signature().contains(['&', '*'])
                && !it.signature().contains("'static")
        })?;
        let Ty::Path(path, arguments) = &alias.ty else { return None };
        let forwards =
            arguments.iter().map(Ty::name).eq(alias.generics.iter().map(|it| Some(it.name)));
        forwards.then(|| target(resolver, def, path))?
    };
    std::iter::successors(Some(res), step).take(8).last().unwrap_or(res)
}

fn is_supertrait(bound: &Fragment) -> bool {
    bound.paths.first().is_some_and(|path| **path == [Name::SELF_TYPE])
}

/// The trait that `def` is, or is an item of.
pub(super) fn trait_of(resolver: &Resolver<'_>, def: Def) -> Option<Def> {
    resolver.ancestors(def).take(2).find(|&it| resolver.kind(it) == ItemKind::Trait)
}

fn offers<'a>(resolver: &Resolver<'a>, def: Def) -> Vec<(Def, &'a Fragment)> {
    resolver.item(def).into_iter().flat_map(|it| &it.signature.offers).map(|it| (def, it)).collect()
}

/// An item's bounds, and those of the `impl` that holds it.
fn demands<'a>(resolver: &Resolver<'a>, def: Def) -> Vec<(Def, &'a Fragment)> {
    let block = resolver.parent(def).filter(|&it| resolver.kind(it) == ItemKind::Impl);
    let of = |def| {
        resolver
            .item(def)
            .into_iter()
            .flat_map(move |it| it.signature.demands.iter().map(move |it| (def, it)))
    };
    std::iter::once(def).chain(block).flat_map(of).collect()
}

pub(super) fn target(resolver: &Resolver<'_>, at: Def, path: &[Name]) -> Option<Res> {
    match path {
        [Name::SELF_TYPE] => resolver.ancestors(at).find_map(|it| match resolver.kind(it) {
            ItemKind::Impl => resolver.header(it).subject.def().map(Res::Def),
            ItemKind::Struct | ItemKind::Enum => Some(Res::Def(it)),
            _ => None,
        }),
        [Name::SELF_TYPE, ..] => None,
        _ => resolver.path(at, path, Namespace::Type).map(|it| it.res),
    }
}
