//! Locates a change's item in a tree, from nothing but the paths that the change gives.

use keelson_model::TargetKind;
use keelson_records::{ApiChange, ChangeKind, Reach};

use crate::{
    CrateId, Digest, Flags, ItemKind, Name, Visibility,
    api::describe_impl,
    resolve::{Def, RemovedId, RemovedName, RemovedNames, Res, Resolver},
    summary::Namespace,
};

pub(super) struct Target<'a> {
    pub(super) change: &'a ApiChange,
    pub(super) krate: Option<CrateId>,
    /// For each package, whether its code can meet the item.
    pub(super) downstream: Vec<bool>,
    pub(super) name: Name,
    /// The item, where the tree has it.
    pub(super) def: Option<Def>,
    /// The type, variant or trait, if the item is a method, a field or the like.
    pub(super) owner: Option<Def>,
    /// One for each removed path.
    pub(super) removed_names: Vec<RemovedId>,
    pub(super) is_applied: Option<bool>,
    /// What each `cfg` alternative of its re-export leads to.
    alternatives: Vec<Def>,
}

impl<'a> Target<'a> {
    pub(super) fn locate(
        resolver: &Resolver<'_>,
        change: &'a ApiChange,
        removed_names: &mut RemovedNames,
    ) -> Target<'a> {
        let library = change.path().split("::").next().unwrap_or_default();
        let named = resolver.crate_named(&change.package, library, &change.file);
        let renamed = named.is_none().then(|| renamed_library(resolver, change)).flatten();
        let krate = named.or(renamed);
        let package = krate.map(|it| it.package).or_else(|| resolver.graph.named(&change.package));
        let downstream = package.map(|it| resolver.graph.downstream(it));
        let mut target = Target {
            change,
            krate,
            downstream: downstream.unwrap_or_default(),
            name: Name::of(change.name()),
            def: None,
            owner: None,
            removed_names: Vec::new(),
            is_applied: None,
            alternatives: Vec::new(),
        };
        let mut follow_here = |path: &String| {
            let is_visible = target.follow(resolver, path, removed_names);
            let rest = path.strip_prefix(library).filter(|it| it.starts_with("::"));
            let Some((krate, rest)) = renamed.zip(rest) else { return is_visible };
            target.follow(resolver, &format!("{}{rest}", name_of(resolver, krate)), removed_names)
        };
        let visible = Vec::from_iter(change.paths.iter().map(&mut follow_here));
        target.is_applied = target.judge(resolver, visible.first() == Some(&true));
        target
    }

    /// Returns whether the path leads to the item, for the users that the change concerns.
    fn follow(
        &mut self,
        resolver: &Resolver<'_>,
        path: &str,
        removed_names: &mut RemovedNames,
    ) -> bool {
        let change = self.change;
        let names: Vec<Name> = path.split("::").map(Name::of).collect();
        let [first, middle @ .., name] = &names[..] else { return false };
        let is_removal = matches!(change.kind, ChangeKind::Removed { .. });
        let mut digest = Digest::default().with(*first);
        let library = path.split("::").next().unwrap_or_default();
        let package = resolver
            .graph
            .packages
            .iter()
            .find(|it| it.library().is_some_and(|it| it.name == library));
        let krate = resolver
            .crate_named(&change.package, library, &change.file)
            .or_else(|| resolver.crate_named(&package?.name, library, ""));
        let root = krate.and_then(|it| resolver.root(it));
        let mut scope = root.map_or_else(
            || removed_names.add_module(RemovedNames::CRATES, *first, digest),
            Res::Def,
        );
        let mut is_public = true;
        for &segment in middle {
            digest = digest.with(segment);
            scope = match resolver.segment(scope, segment, Namespace::Type) {
                Some(binding) => {
                    is_public &= binding.visibility == Visibility::Public;
                    resolver.type_named(binding.res).def().map_or(binding.res, Res::Def)
                }
                None if is_removal => removed_names.add_module(scope, segment, digest),
                None => return false,
            };
        }

        let holds_paths =
            |def: Def| resolver.kind(def) == ItemKind::Module || change.item == "variant";
        let found = match scope.def().filter(|&it| !holds_paths(it)) {
            Some(owner) => {
                self.owner = Some(owner);
                if is_removal {
                    removed_names.add_member(owner, *name);
                }
                let is_field = change.item == "field";
                let part = resolver
                    .child(owner, *name)
                    .filter(|&it| (resolver.kind(it) == ItemKind::Field) == is_field);
                let mut candidates: Vec<Def> = part.into_iter().collect();
                candidates
                    .extend(resolver.inherent(owner, *name).into_iter().filter(|_| !is_field));
                let is_named = |&it: &Def| {
                    resolver.item(it).is_some_and(|it| self.state_of(it.signature()).is_some())
                };
                let def = candidates.into_iter().min_by_key(|it| !is_named(it));
                def.and_then(|def| Some((Res::Def(def), resolver.item(def)?.visibility)))
            }
            None => {
                let namespaces = namespaces(&change.item);
                if let Some(module) = scope.def() {
                    let imports = resolver.imported(module, Some(*name), namespaces[0]);
                    self.alternatives.extend(imports.filter_map(|(_, it)| it.res.def()));
                }
                for &namespace in namespaces.iter().filter(|_| is_removal) {
                    let removed = RemovedName { kept_by: krate.filter(|_| change.after.is_some()) };
                    self.removed_names.push(removed_names.add(
                        (scope, *name, namespace),
                        digest.with(*name),
                        removed,
                    ));
                }
                namespaces
                    .iter()
                    .find_map(|&it| resolver.segment(scope, *name, it))
                    .map(|it| (it.res, it.visibility))
            }
        };
        self.def = self.def.or(found.and_then(|(res, _)| res.def()));
        let was_public = change.reach != Reach::OwnCrate && change.after.is_some();
        found.is_some_and(|(_, visibility)| {
            !was_public || visibility == Visibility::Public && (is_public || self.owner.is_some())
        })
    }

    /// Whether the tree has the change.
    fn judge(&self, resolver: &Resolver<'_>, is_visible: bool) -> Option<bool> {
        let signature = self.def.and_then(|def| resolver.item(def)).map(|it| it.signature());
        let part = |name: &str| resolver.child(self.def?, Name::of(name));
        // The change is to the item in its own file, where `cfg` chooses between several.
        let own = self.def.and_then(|def| resolver.in_alternative(def, &self.change.file));
        let signature =
            own.flatten().and_then(|def| resolver.item(def)).map(|it| it.signature()).or(signature);
        match &self.change.kind {
            ChangeKind::Removed { .. } => Some(
                !is_visible
                    || own == Some(None)
                    || signature.and_then(|it| self.state_of(it)) == Some(true),
            ),
            ChangeKind::Signature { .. } => {
                let others = self.alternatives.iter().filter_map(|&it| resolver.item(it));
                let signatures = others.map(|it| it.signature()).chain(signature);
                signatures.filter_map(|it| self.state_of(it)).max()
            }
            ChangeKind::NewVariant { name } | ChangeKind::NewField { name } => {
                self.def.map(|_| part(name).is_some())
            }
            ChangeKind::NewRequiredItem { name } => {
                self.def.map(|_| part(name).is_some_and(|it| !resolver.has(it, Flags::PROVIDED)))
            }
            ChangeKind::NonExhaustive => Some(resolver.has(self.def?, Flags::NON_EXHAUSTIVE)),
            ChangeKind::ImplRemoved { name } => {
                let def = self.def?;
                let item = resolver.item(def)?;
                let blocks = if item.kind == ItemKind::Trait {
                    resolver.implementations(def).to_vec()
                } else {
                    resolver.impls(def)
                };
                let is_derived = item.trait_labels.iter().any(|it| **it == **name);
                Some(
                    !is_derived
                        && !blocks
                            .into_iter()
                            .any(|it| describe_impl(resolver, it) == self.change.before),
                )
            }
            ChangeKind::FeatureRemoved { name } => {
                let package =
                    &resolver.graph.packages[resolver.graph.named(&self.change.package)?];
                Some(if self.change.item == ApiChange::DEFAULT_FEATURE {
                    !package.enabled_by(["default"]).contains(name.as_str())
                } else {
                    !package.features.contains_key(name)
                })
            }
        }
    }

    /// Whether a declaration is the new one or the old one, where its text tells.
    fn state_of(&self, signature: &str) -> Option<bool> {
        let (is_old, is_new) =
            (signature == self.change.before, Some(signature) == self.change.after.as_deref());
        (is_old != is_new).then_some(is_new)
    }
}

/// The change's library, where this tree has it under another name which the change did not give it.
fn renamed_library(resolver: &Resolver<'_>, change: &ApiChange) -> Option<CrateId> {
    let graph = resolver.graph;
    let holder = resolver.mount_at(&change.file).and_then(|it| resolver.modules[it].krate);
    let package = graph.named(&change.package).or(holder.map(|it| it.package))?;
    let target =
        graph.packages[package].targets.iter().position(|it| it.kind == TargetKind::Lib)?;
    let library = CrateId { package, target };
    let is_the_change = matches!(&change.kind, ChangeKind::Removed { replacement: Some(path) }
        if path.split("::").next() == Some(name_of(resolver, library)));
    let was_in_library = change.reach != Reach::OwnCrate || holder == Some(library);
    (was_in_library && !is_the_change).then_some(library)
}

fn name_of<'a>(resolver: &Resolver<'a>, krate: CrateId) -> &'a str {
    &resolver.graph.packages[krate.package].targets[krate.target].name
}

pub(super) fn namespaces(noun: &str) -> &'static [Namespace] {
    match noun {
        "function" | "constant" | "static" | ApiChange::CONSTRUCTOR => &[Namespace::Value],
        "struct" | "variant" => &[Namespace::Type, Namespace::Value],
        "macro" => &[Namespace::Macro],
        "import" => &Namespace::ALL,
        _ => &[Namespace::Type],
    }
}
