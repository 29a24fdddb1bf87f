//! What became of one item of a module, and of its fields, variants and methods.

use keelson_records::{ApiChange, ChangeKind, Reach};

use super::{
    Diff, Subject,
    exports::Route,
    module_exports::may_be_hidden,
    paths::{at_same_path, canonical_path, namespace, only, shape},
    signatures::unaliased,
};
use crate::{
    Flags, Item, ItemKind, Name, Visibility,
    resolve::{Def, Res, Resolver},
    summary::Namespace,
};

impl Diff<'_> {
    pub(super) fn item(&mut self, def: Def) {
        if self.old.kind(def) == ItemKind::Impl {
            return self.impl_block(def);
        }
        // Of `cfg` alternatives, each is compared with its like under the name of the first.
        let principal = at_same_path(self.old, def, self.old).and_then(Res::def).unwrap_or(def);
        if principal == def {
            self.lost_paths(def);
        }
        for (subject, now) in self.successors(def) {
            if self.new.in_alternative(now, self.old.path_of(def.mount)) == Some(None) {
                let is_doubtful = self.may_be_provided(def) || self.is_unreadable(def);
                self.report_removal(&subject, None, None, is_doubtful);
                continue;
            }
            let now = self.alternative(def, now);
            self.compare(&subject, now);
            self.uses_lost_to_alias(&subject);
            if self.counterparts.of(def) != Some(now) {
                self.old
                    .impls(def)
                    .into_iter()
                    .for_each(|block| self.impl_of(&subject, block, now));
            }
        }
    }

    /// What its paths lead to now. Usually they agree.
    pub(super) fn successors(&self, def: Def) -> Vec<(Subject, Def)> {
        let principal = at_same_path(self.old, def, self.old).and_then(Res::def).unwrap_or(def);
        let in_own_file = |(subject, now)| {
            let own = self.new.in_alternative(now, self.old.path_of(def.mount)).flatten();
            (Subject { def, ..subject }, own.unwrap_or(now))
        };
        self.successors_by_path(principal).into_iter().map(in_own_file).collect()
    }

    fn successors_by_path(&self, def: Def) -> Vec<(Subject, Def)> {
        let mut groups: Vec<(Subject, Def)> = Vec::new();
        let subject =
            |path, is_exported, reach| Subject { def, paths: vec![path], is_exported, reach };
        for export in self.exports.of(def) {
            let Some(now) = export.now.and_then(Res::def) else { continue };
            match groups.iter_mut().find(|(_, it)| *it == now) {
                Some((subject, _)) => subject.paths.push(export.path()),
                None => groups.push((subject(export.path(), true, Reach::Everywhere), now)),
            }
        }
        if let Some(now) = self.counterparts.of(def).filter(|_| groups.is_empty()) {
            // Other crates can hold a value of a public type that they cannot name.
            let is_type =
                matches!(self.old.kind(def), ItemKind::Struct | ItemKind::Enum | ItemKind::Trait);
            let is_public =
                self.old.item(def).is_some_and(|it| it.visibility == Visibility::Public);
            let reach = if is_type && is_public { Reach::Everywhere } else { Reach::OwnCrate };
            let export = self.exports.of(def).next().map(Route::path);
            let is_exported = export.is_some() && self.counterparts.exported_path(now).is_some();
            let reach = if is_exported { Reach::Everywhere } else { reach };
            groups.push((
                subject(
                    export.unwrap_or_else(|| canonical_path(self.old, def)),
                    is_exported,
                    reach,
                ),
                now,
            ));
        }
        for (_, now) in groups.iter_mut().filter(|_| self.old.kind(def) != ItemKind::Alias) {
            *now = unaliased(self.new, Res::Def(*now)).def().unwrap_or(*now);
        }
        groups
    }

    /// A type alias stands for its type, but not for a constructor, nor for an enum in a `use`.
    /// Such an alias is made to break nothing, so this counts only where there is such a use.
    fn uses_lost_to_alias(&mut self, subject: &Subject) {
        let (old, new) = (self.old, self.new);
        let Some(alias) =
            self.counterparts.of(subject.def).filter(|&it| new.kind(it) == ItemKind::Alias)
        else {
            return;
        };
        let has_value = new
            .parent(alias)
            .and_then(|module| new.below(module, &[new.name(alias)], Namespace::Value))
            .is_some();
        let item = match old.kind(subject.def) {
            ItemKind::Struct if !old.has(subject.def, Flags::RECORD) && !has_value => {
                ApiChange::CONSTRUCTOR
            }
            ItemKind::Enum => ApiChange::ENUM_IN_IMPORTS,
            _ => return,
        };
        let replacement = unaliased(new, Res::Def(alias))
            .def()
            .and_then(|it| self.counterparts.exported_path(it));
        if let Some(it) = self.report(
            &Subject { is_exported: false, ..subject.clone() },
            ChangeKind::Removed { replacement },
            Some(alias),
        ) {
            it.change.item = item.to_owned();
        }
    }

    fn report_removal(
        &mut self,
        subject: &Subject,
        replacement: Option<String>,
        now: Option<Def>,
        is_doubtful: bool,
    ) {
        if let Some(it) = self.report(subject, ChangeKind::Removed { replacement }, now) {
            it.is_doubtful = is_doubtful;
        }
    }

    /// The namesake of `now` that still serves, if there is one.
    fn alternative(&self, was: Def, now: Def) -> Def {
        let Some((parent, item)) = self.new.parent(now).zip(self.new.item(now)) else { return now };
        if !item.flags.contains(Flags::CONDITIONAL) || item.kind == ItemKind::Module {
            return now;
        }
        let namesakes = self
            .new
            .children(parent)
            .filter(|(_, it)| (it.kind, it.name) == (item.kind, item.name));
        let rank =
            |&it: &Def| (!self.still_serves(was, it), shape(self.old, was) != shape(self.new, it));
        namesakes.map(|(def, _)| def).min_by_key(rank).unwrap_or(now)
    }

    fn lost_paths(&mut self, def: Def) {
        let (old, new) = (self.old, self.new);
        let now = self.counterparts.of(def);
        if old.kind(def) == ItemKind::Variant && now.is_none() {
            return;
        }
        let lost = self.exports.of(def).filter(|it| it.now.is_none());
        let mut paths: Vec<String> = lost.map(Route::path).collect();
        let is_exported = !paths.is_empty();
        let visibility = |resolver: &Resolver<'_>, def| resolver.item(def).map(|it| it.visibility);
        let is_closed = old.kind(def) != ItemKind::Macro
            && visibility(old, def) > Some(Visibility::Private)
            && now.is_some_and(|now| visibility(new, now) == Some(Visibility::Private));
        if at_same_path(old, def, new).is_none() || is_closed {
            paths.extend(Some(canonical_path(old, def)).filter(|it| !paths.contains(it)));
        }
        if paths.is_empty() || self.is_unreadable(def) {
            return;
        }
        let still_resolves = |path: &String| {
            let mut names = path.split("::");
            let package = self.exports.package_of(path).map(|it| &old.graph.packages[it].name);
            let root = package.and_then(|it| new.root(new.crate_named(it, names.next()?, "")?));
            root.and_then(|root| {
                new.below(root, &names.map(Name::of).collect::<Vec<_>>(), namespace(old, def))
            })
            .is_some()
        };
        let reach = match is_exported {
            true if !is_closed && paths.iter().all(still_resolves) => Reach::OtherCrates,
            true => Reach::Everywhere,
            false => Reach::OwnCrate,
        };
        let replacement = now.filter(|_| !is_closed).and_then(|now| match is_exported {
            true => self.counterparts.exported_path(now),
            false => Some(canonical_path(new, now)),
        });
        let is_doubtful = now.is_none() && self.may_be_provided(def);
        self.report_removal(
            &Subject { def, paths, is_exported, reach },
            replacement,
            now,
            is_doubtful,
        );
    }

    /// Its file, or one that mounts it, cannot show whether it is still there.
    pub(super) fn is_unreadable(&self, def: Def) -> bool {
        let is_damaged = |it: Def| self.new.is_damaged(self.old.path_of(it.mount));
        let is_generated = || {
            let (scope, name) = (self.old.parent(def)?, self.old.item(def)?.name);
            let now = at_same_path(self.old, scope, self.new)?.def()?;
            may_be_hidden(self.old, self.new, scope, now, name).then_some(())
        };
        let own = self.old.declaration(def).map(|(mount, _)| Def::file(mount));
        own.is_some_and(is_damaged)
            || self.counterparts.of(def).is_none() && self.old.ancestors(def).any(is_damaged)
            || self.old.kind(def) != ItemKind::Impl && is_generated().is_some()
    }

    pub(super) fn compare(&mut self, subject: &Subject, now: Def) {
        let (Some(old), Some(new)) = (self.old.item(subject.def), self.new.item(now)) else {
            return;
        };
        let is_empty = |it: &Item| it.descendants == 0;
        let changes_form = is_empty(old)
            && is_empty(new)
            && !old.flags.contains(Flags::RECORD)
            && new.flags.contains(Flags::RECORD);
        if (old.flags | new.flags).contains(Flags::INFERRED) {
            return;
        }
        if old.kind != ItemKind::Module && (changes_form || !self.still_serves(subject.def, now)) {
            let arity = (old.kind == new.kind && old.arity != new.arity).then_some(new.arity);
            let serves_users = self.serves_users(subject.def, now);
            let is_internal = serves_users
                && (changes_form && old.flags.contains(Flags::NON_EXHAUSTIVE)
                    || self.is_sealed(subject.def));
            let subject = if is_internal { &subject.within_its_crate() } else { subject };
            let is_doubtful = self.may_still_serve(subject.def, now);
            if let Some(it) = self.report(subject, ChangeKind::Signature { arity }, Some(now)) {
                it.is_doubtful = is_doubtful;
                if serves_users && !changes_form {
                    it.change.item = ApiChange::IMPLEMENTATIONS.to_owned();
                }
            }
        } else if self.is_newly_behind_feature(subject.def, now) {
            self.report_removal(subject, None, None, true);
        }
        if old.kind == new.kind
            && matches!(
                old.kind,
                ItemKind::Struct | ItemKind::Enum | ItemKind::Variant | ItemKind::Trait
            )
        {
            self.parts(subject, (old, new), now);
            self.derives(subject, now);
        }
    }

    /// Fields, variants and the items of a trait.
    fn parts(&mut self, subject: &Subject, (old, new): (&Item, &Item), now: Def) {
        let is_part =
            |(_, it): &(Def, &Item)| it.kind.is_named() && !it.flags.contains(Flags::TEST);
        let before: Vec<Def> =
            self.old.children(subject.def).filter(is_part).map(|(def, _)| def).collect();
        let mut after: Vec<Def> =
            self.new.children(now).filter(is_part).map(|(def, _)| def).collect();
        after.sort_by_key(|&it| self.new.name(it));
        let mut heirs = Vec::new();
        for &part in &before {
            heirs.extend(self.member(subject, part, || &before, &after));
        }

        let is_public =
            |&it: &Def| self.old.item(it).is_some_and(|it| it.visibility == Visibility::Public);
        let was_open = !old.flags.contains(Flags::NON_EXHAUSTIVE) && before.iter().all(is_public);
        let builders = if was_open && !self.is_sealed(subject.def) {
            subject.clone()
        } else {
            subject.within_its_crate()
        };
        if was_open && subject.is_exported && new.flags.contains(Flags::NON_EXHAUSTIVE) {
            self.report(
                &Subject { reach: Reach::OtherCrates, ..subject.clone() },
                ChangeKind::NonExhaustive,
                Some(now),
            );
        }
        for (part, item) in
            self.new.children(now).filter(is_part).filter(|(it, _)| !heirs.contains(it))
        {
            let (name, known) = (item.text.to_string(), self.old.child(subject.def, item.name));
            let is_required = !item.flags.contains(Flags::PROVIDED)
                && known.is_none_or(|it| self.old.has(it, Flags::PROVIDED));
            let kind = match item.kind {
                ItemKind::Field if known.is_none() => ChangeKind::NewField { name },
                ItemKind::Variant if known.is_none() => ChangeKind::NewVariant { name },
                _ if old.kind == ItemKind::Trait && is_required => {
                    ChangeKind::NewRequiredItem { name }
                }
                _ => continue,
            };
            self.report(&builders, kind, Some(part));
        }
    }

    /// Most members are, and then need no paths spelled out.
    fn is_plainly_kept(&self, def: Def, now: Def) -> bool {
        let is_alike = |(old, new): (&Item, &Item)| {
            (old.visibility, old.flags) == (new.visibility, new.flags)
                && old.descendants + new.descendants == 0
        };
        self.old.item(def).zip(self.new.item(now)).is_some_and(is_alike)
            && self.still_serves(def, now)
            && !self.is_newly_behind_feature(def, now)
    }

    /// Compares a member with its namesake among `after`, which is sorted by name. Returns the one
    /// that it was renamed to. Only that takes `before`, all the members that the owner had.
    pub(super) fn member<'m>(
        &mut self,
        owner: &Subject,
        def: Def,
        before: impl FnOnce() -> &'m [Def],
        after: &[Def],
    ) -> Option<Def> {
        let (old, new) = (self.old, self.new);
        let item = old.item(def)?;
        let from = after.partition_point(|&it| new.name(it) < item.name);
        let namesakes = after[from..].iter().copied().take_while(|&it| new.name(it) == item.name);
        // A block for an alias does not spell the type's name, so `after` lacks its items.
        let elsewhere = || {
            let now =
                self.counterparts.of(owner.def).filter(|_| old.parent(def) != Some(owner.def))?;
            new.inherent(now, item.name).into_iter().find(|&it| !new.has(it, Flags::TEST))
        };
        let serving = || namesakes.clone().min_by_key(|&it| !self.still_serves(def, it));
        let now = only(namesakes.clone()).or_else(serving).or_else(elsewhere);
        if now.is_some_and(|now| self.is_plainly_kept(def, now)) {
            return None;
        }

        let is_public = item.visibility == Visibility::Public;
        let paths = owner.paths.iter().map(|path| format!("{path}::{}", item.text)).collect();
        let reach = if is_public { owner.reach } else { Reach::OwnCrate };
        let subject = Subject { def, paths, is_exported: owner.is_exported && is_public, reach };
        if let Some(now) = now {
            let reach = match new.item(now)?.visibility {
                visibility if visibility >= item.visibility => {
                    self.compare(&subject, now);
                    return None;
                }
                Visibility::Restricted => Reach::OtherCrates,
                _ => reach,
            };
            self.report(
                &Subject { reach, ..subject },
                ChangeKind::Removed { replacement: None },
                Some(now),
            );
            return None;
        }
        let holder = old.parent(def)?;
        let is_hidden = after
            .first()
            .and_then(|&it| new.parent(it))
            .is_some_and(|now| may_be_hidden(old, new, holder, now, item.name));
        if is_hidden || self.is_unreadable(holder) || self.has_moved_to_prelude(owner.def, item) {
            return None;
        }
        let (wanted, before) = (shape(old, def), before());
        let is_alone = |here: &Resolver<'_>, it: Def, there: &Resolver<'_>, others: &[Def]| {
            shape(here, it) == wanted
                && !others.iter().any(|&other| there.name(other) == here.name(it))
        };
        let is_only_one =
            only(before.iter().filter(|&&it| is_alone(old, it, new, after))).is_some();
        let heir =
            only(after.iter().copied().filter(|&it| is_only_one && is_alone(new, it, old, before)));
        let replacement =
            heir.and_then(|it| Some(format!("{}::{}", owner.paths.first()?, new.item(it)?.text)));
        // A method that a trait has taken over breaks only the callers that lack its import.
        let subject = Subject {
            is_exported: subject.is_exported && !self.has_moved_to_own_trait(owner.def, def),
            ..subject
        };
        let is_now_constant = || {
            self.counterparts
                .of(owner.def)
                .is_some_and(|it| !new.inherent(it, item.name).is_empty())
        };
        let is_doubtful = heir.is_none() && self.may_be_generated(owner.def)
            || item.kind == ItemKind::Variant && is_now_constant();
        self.report_removal(&subject, replacement, heir, is_doubtful);
        heir
    }
}
