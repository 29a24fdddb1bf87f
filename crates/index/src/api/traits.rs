//! What became of a type's `impl` blocks and derives.

use std::cell::LazyCell;

use keelson_records::ChangeKind;

use super::{Diff, Subject};
use crate::{
    Flags, Item, ItemKind,
    name::is_standard_derive,
    resolve::{Def, Resolver, Type, methods_of_standard_trait, needs_no_import},
    summary::Ty,
};

impl Diff<'_> {
    pub(super) fn impl_block(&mut self, block: Def) {
        let header = self.old.header(block);
        // An implementation for another's type belongs to its trait.
        let Some(owner) = header.owner().or_else(|| header.implemented.as_ref()?.def()) else {
            return;
        };
        for (subject, now) in self.successors(owner) {
            self.impl_of(&subject, block, now);
        }
    }

    /// Looks for all that `block` gave `owner` in what `owner` is `now`.
    pub(super) fn impl_of(&mut self, owner: &Subject, block: Def, now: Def) {
        if self.old.has(block, Flags::TEST) {
            return;
        }
        if self.old.header(block).implemented.is_some() {
            return self.trait_impl(owner, block, now);
        }
        let old = self.old;
        let (before, after) = (|| inherent_items(old, owner.def), inherent_items(self.new, now));
        let before = LazyCell::new(before);
        for (def, _) in self
            .old
            .children(block)
            .filter(|(_, it)| it.kind.is_named() && !it.flags.contains(Flags::TEST))
        {
            self.member(owner, def, || &before, &after);
        }
    }

    pub(super) fn derives(&mut self, subject: &Subject, now: Def) {
        let Some(item) = self.old.item(subject.def).filter(|it| it.kind != ItemKind::Trait) else {
            return;
        };
        for (derived, label) in item.traits.iter().zip(&item.trait_labels) {
            let by_hand = |&block: &Def| {
                self.new
                    .item(block)
                    .is_some_and(|it| it.traits.first().and_then(Ty::name) == derived.name())
            };
            if !derives(self.new, now, derived)
                && !self.new.impls(now).iter().any(by_hand)
                && !self.is_unreadable(subject.def)
            {
                self.lost_impl(
                    subject,
                    label,
                    format!("#[derive({label})] {}", item.signature()),
                    None,
                );
            }
        }
    }

    /// Whether a trait that needs no import now gives `owner` a method that it had by itself.
    pub(super) fn has_moved_to_prelude(&self, owner: Def, method: &Item) -> bool {
        let Some(now) = self.counterparts.of(owner).filter(|_| method.kind == ItemKind::Function)
        else {
            return false;
        };
        let is_like = |(_, it): (Def, &Item)| it.name == method.name && it.arity == method.arity;
        let provides = |label: &str, block: Option<Def>| {
            let name = label
                .split('<')
                .next()
                .and_then(|path| path.rsplit("::").next())
                .unwrap_or_default();
            let written = block.filter(|&it| self.new.child(it, method.name).is_some());
            needs_no_import(name, &method.text)
                && match written {
                    Some(block) => self.new.children(block).any(is_like),
                    None => methods_of_standard_trait(name).contains(&&*method.text),
                }
        };
        let is_standard =
            |&block: &Def| matches!(self.new.header(block).implemented, Some(Type::Foreign(..)));
        let mut derived = self.new.item(now).into_iter().flat_map(|it| &it.trait_labels);
        let mut blocks = self.new.impls(now).into_iter().filter(is_standard);
        derived.any(|label| provides(label, None))
            || blocks.any(|block| {
                self.new
                    .item(block)
                    .and_then(|it| it.trait_label(0))
                    .is_some_and(|it| provides(it, Some(block)))
            })
    }

    /// Whether an exported trait of the repository now gives `owner` the like of `method`.
    pub(super) fn has_moved_to_own_trait(&self, owner: Def, method: Def) -> bool {
        let Some(now) = self.counterparts.of(owner) else { return false };
        let provides = |block: Def| {
            let implemented = self.new.header(block).implemented.as_ref().and_then(Type::def)?;
            let name = self.old.name(method);
            let heir = self.new.child(block, name).or_else(|| self.new.child(implemented, name))?;
            self.counterparts.exported_path(implemented).filter(|_| self.serves_users(method, heir))
        };
        self.new.impls(now).into_iter().any(|block| provides(block).is_some())
    }

    fn trait_impl(&mut self, owner: &Subject, block: Def, now: Def) {
        let (old, new) = (self.old, self.new);
        let Some(item) = old.item(block) else { return };
        let (Some(written), Some(label)) = (item.traits.first(), item.trait_labels.first()) else {
            return;
        };
        let implemented = old.header(block).implemented.as_ref().and_then(Type::def);
        let new_trait = implemented.and_then(|it| self.counterparts.of(it));
        // A trait that is gone is reported by itself, and `Drop` cannot be called.
        if implemented.is_some() && new_trait.is_none() || &**label == "Drop" {
            return;
        }
        let mut blocks = if implemented == Some(owner.def) {
            new.implementations(now).to_vec()
        } else {
            new.impls(now)
        };
        let same_file = new.mount_at(old.path_of(block.mount)).map(Def::file);
        blocks.extend(
            same_file
                .into_iter()
                .flat_map(|it| new.children(it))
                .filter(|(_, it)| it.kind == ItemKind::Impl)
                .map(|(def, _)| def),
        );
        let is_same_impl = |&it: &Def| {
            new.item(it).is_some_and(|other| {
                !other.flags.contains(Flags::TEST)
                    && self.is_same_fragment(
                        (block, &item.signature.shape),
                        (it, &other.signature.shape),
                    )
            })
        };
        let serves = |&it: &Def| {
            let aliases = || old.children(block).filter(|(_, it)| it.kind == ItemKind::Alias);
            self.still_serves(block, it)
                && aliases().all(|(alias, item)| {
                    new.child(it, item.name).is_none_or(|now| self.still_serves(alias, now))
                })
        };
        let same: Vec<Def> = blocks.iter().copied().filter(is_same_impl).collect();
        // Any other generic block of the trait may cover it: only the compiler could tell.
        let is_generalised = || {
            let all = new_trait.map(|it| new.implementations(it)).unwrap_or_default();
            let is_wider = |&it: &Def| {
                new.item(it).is_some_and(|it| {
                    it.traits.first().and_then(Ty::name) == written.name()
                        && it.generics.len() > item.generics.len()
                })
            };
            let is_new = |&it: &Def| {
                old.mount_at(new.path_of(it.mount)).is_none_or(|mount| {
                    let outline = old.outline(mount);
                    new.item(it).is_some_and(|it| {
                        outline.named(it.name).all(|id| outline[id].signature() != it.signature())
                    })
                })
            };
            blocks.iter().chain(&*all).any(|it| is_wider(it) && is_new(it))
        };
        let may_be_derived =
            derives(new, now, written) || is_derived_by_a_new_macro(old, owner.def, new, now);
        if same.iter().any(serves)
            || same.is_empty() && (may_be_derived || is_generalised() || self.is_unreadable(block))
        {
            return;
        }
        let is_exported = owner.is_exported
            && implemented
                .is_none_or(|it| self.exports.has(it) || old.krate(it) != old.krate(block));
        let name = if implemented == Some(owner.def) {
            format!("{label} for {}", item.text)
        } else {
            label.to_string()
        };
        let after = same.first().map(|&it| describe(new, it));
        self.lost_impl(
            &Subject { is_exported, ..owner.clone() },
            &name,
            describe(old, block),
            after,
        );
    }

    fn lost_impl(&mut self, subject: &Subject, name: &str, before: String, after: Option<String>) {
        let now = self.counterparts.of(subject.def);
        let is_doubtful = after.is_none() && self.may_be_generated(subject.def);
        if let Some(it) =
            self.report(subject, ChangeKind::ImplRemoved { name: name.to_owned() }, now)
        {
            (it.change.before, it.change.after, it.is_doubtful) = (before, after, is_doubtful);
        }
    }
}

/// A block's header and its associated types.
pub(crate) fn describe(resolver: &Resolver<'_>, block: Def) -> String {
    let aliases =
        resolver.children(block).filter(|(_, it)| it.kind == ItemKind::Alias).map(|(_, it)| it);
    resolver
        .item(block)
        .into_iter()
        .chain(aliases)
        .map(|it| it.signature())
        .collect::<Vec<_>>()
        .join("; ")
}

/// Sorted by name.
fn inherent_items(resolver: &Resolver<'_>, owner: Def) -> Vec<Def> {
    let blocks =
        resolver.impls(owner).into_iter().filter(|&it| resolver.header(it).implemented.is_none());
    let items = blocks.flat_map(|block| resolver.children(block));
    let mut items: Vec<Def> = items
        .filter(|(_, it)| it.kind.is_named() && !it.flags.contains(Flags::TEST))
        .map(|(def, _)| def)
        .collect();
    items.sort_by_key(|&it| resolver.name(it));
    items
}

fn derives(resolver: &Resolver<'_>, def: Def, wanted: &Ty) -> bool {
    resolver.item(def).is_some_and(|it| {
        it.kind != ItemKind::Trait && it.traits.iter().any(|it| it.name() == wanted.name())
    })
}

/// A derive from outside the standard library can implement any trait, as `Error` does `Display`.
fn is_derived_by_a_new_macro(old: &Resolver<'_>, was: Def, new: &Resolver<'_>, is: Def) -> bool {
    let derived =
        new.item(is).filter(|it| it.kind != ItemKind::Trait).map_or(&[][..], |it| &it.traits);
    derived.iter().any(|it| !it.name().is_some_and(is_standard_derive) && !derives(old, was, it))
}
