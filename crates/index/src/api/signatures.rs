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
        let (Some(old), Some(new)) = (self.old.item(was), self.new.item(is)) else { return true };
        let same = |a: (Def, &Fragment), b: (Def, &Fragment)| self.is_same_fragment(a, b);
        let (old_demands, new_demands) = (demands(self.old, was), demands(self.new, is));
        let loses = |flag| old.flags.contains(flag) && !new.flags.contains(flag);
        let gains = |flag| !old.flags.contains(flag) && new.flags.contains(flag);
        // Whoever implements a trait's item relies on all of it, and whoever uses a trait on its supertraits.
        let is_contract = old.kind == ItemKind::Trait
            || self.old.parent(was).is_some_and(|it| self.old.kind(it) == ItemKind::Trait);
        let is_relaxed = || {
            loses(Flags::UNSAFE)
                || !old_demands.iter().all(|&a| new_demands.iter().any(|&b| same(a, b)))
        };
        old.kind == new.kind
            && (old.kind == ItemKind::Impl || old.generics.len() <= new.generics.len())
            && !loses(Flags::CONST)
            && !gains(Flags::UNSAFE)
            && same((was, &old.signature.shape), (is, &new.signature.shape))
            && new_demands.iter().all(|&b| old_demands.iter().any(|&a| same(a, b)))
            && old
                .signature
                .offers
                .iter()
                .all(|a| new.signature.offers.iter().any(|b| same((was, a), (is, b))))
            && !(is_contract && is_relaxed())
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
        let alias = resolver
            .item(def)
            .filter(|it| it.kind == ItemKind::Alias && !it.signature().contains(['&', '*']))?;
        let Ty::Path(path, arguments) = &alias.ty else { return None };
        let forwards =
            arguments.iter().map(Ty::name).eq(alias.generics.iter().map(|it| Some(it.name)));
        forwards.then(|| target(resolver, def, path))?
    };
    std::iter::successors(Some(res), step).take(8).last().unwrap_or(res)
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

fn target(resolver: &Resolver<'_>, at: Def, path: &[Name]) -> Option<Res> {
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
