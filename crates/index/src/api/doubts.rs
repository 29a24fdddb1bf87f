//! Whether a change that syntax shows may be harmless, for a reason that syntax cannot show.

use super::{
    Diff,
    paths::at_same_path,
    signatures::{target, trait_of},
};
use crate::{
    Flags, ItemKind, Name, Visibility,
    resolve::{Def, Res, Resolver, is_standard_module},
    summary::Namespace,
};

impl Diff<'_> {
    /// For an item of a module: that module has gained a macro call, or a glob of another crate.
    pub(super) fn may_be_provided(&self, def: Def) -> bool {
        let Some(was) = self.old.parent(def).map(|it| self.old.module(it)) else { return false };
        let Some(now) = at_same_path(self.old, was, self.new).and_then(Res::def) else {
            return false;
        };
        let foreign_globs = |resolver: &Resolver<'_>, module| {
            let globs = resolver.imported(module, None, Namespace::Type);
            let outline = resolver.outline(module.mount);
            globs
                .filter(|(glob, it)| {
                    it.res.def().is_none() && outline[glob.item].visibility > Visibility::Private
                })
                .count()
        };
        // One that was there before can only provide a name that was foreign too.
        let earlier_globs =
            if self.old.kind(def) == ItemKind::Use { 0 } else { foreign_globs(self.old, was) };
        self.old.has(def, Flags::INFERRED)
            || foreign_globs(self.new, now) > earlier_globs
            || calls(self.new, now).count() > calls(self.old, was).count()
    }

    /// The signature differs, but its old uses may well compile: a type has become generic or stopped
    /// being so, comes from another foreign crate, or is matched by a macro's rules.
    pub(super) fn may_still_serve(&self, was: Def, is: Def) -> bool {
        let (Some(old), Some(new)) = (self.old.item(was), self.new.item(is)) else { return false };
        let (before, after) = (&old.signature, &new.signature);
        let is_like =
            old.kind == new.kind && old.flags == new.flags && trait_of(self.old, was).is_none();
        let pairs = || before.types.iter().zip(&after.types);
        let is_same_shape = self.is_same_fragment((was, &before.shape), (is, &after.shape));
        let has_other_generics = before.types.len() == after.types.len()
            && pairs().all(|(&a, &b)| a == b || a == 0 || b == 0)
            && pairs().any(|(&a, &b)| a == 0 || b == 0)
            && (!is_same_shape || after.demands.len() <= before.demands.len());
        let may_be_same =
            |a: &[Name], b: &[Name]| match (target(self.old, was, a), target(self.new, is, b)) {
                (
                    Some(Res::Foreign { name: a, origin: from }),
                    Some(Res::Foreign { name: b, origin: to }),
                ) => {
                    a == b
                        && (from == to
                            || ![from, to].into_iter().all(|it| it.is_some_and(is_standard_module)))
                }
                (Some(a), Some(b)) => self.is_same(a, b),
                _ => a == b,
            };
        let has_other_crates = !is_same_shape
            && before.shape.tokens == after.shape.tokens
            && before.shape.paths.iter().zip(&after.shape.paths).all(|(a, b)| may_be_same(a, b));
        let has_other_rules =
            old.kind == ItemKind::Macro && after.offers.len() >= before.offers.len();
        // Only a pattern needs a constant.
        let is_now_static =
            (old.kind, new.kind) == (ItemKind::Const, ItemKind::Static) && is_same_shape;
        is_now_static || is_like && (has_other_generics || has_other_crates || has_other_rules)
    }

    /// It has come to need a feature that is off by default. Some other package may turn that on.
    pub(super) fn is_newly_behind_feature(&self, was: Def, is: Def) -> bool {
        let Some((item, krate)) = self.new.item(is).zip(self.new.krate(is)) else { return false };
        let is_default = |feature: Name| {
            self.new.graph.packages[krate.package]
                .enabled_by(["default"])
                .iter()
                .any(|it| Name::of(it) == feature)
        };
        item.signature
            .features
            .iter()
            .any(|&it| !self.old.needs_feature(was, it) && !is_default(it))
    }

    /// For a member or an implementation: its type has gained an attribute macro, or is given to a macro.
    pub(super) fn may_be_generated(&self, owner: Def) -> bool {
        let Some(now) = self.counterparts.of(owner) else { return false };
        let calls_naming = |resolver: &Resolver<'_>, def: Def| {
            let name = resolver.name(def);
            calls(resolver, resolver.module(def)).filter(|words| words.contains(&name)).count()
        };
        self.new.has(now, Flags::ATTRIBUTE_MACRO) && !self.old.has(owner, Flags::ATTRIBUTE_MACRO)
            || calls_naming(self.new, now) > calls_naming(self.old, owner)
    }
}

/// The words of each macro call that stands in a module and is not read as items.
fn calls<'a>(resolver: &Resolver<'a>, module: Def) -> impl Iterator<Item = &'a [Name]> {
    let calls = resolver.children(module).filter(|(_, it)| it.kind == ItemKind::MacroCall);
    calls.filter_map(|(_, it)| Some(&**it.signature.shape.paths.first()?))
}
