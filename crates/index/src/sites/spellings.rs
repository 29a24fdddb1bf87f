//! The names that a change's sites can be spelled with, so that most files are never looked into.

use keelson_records::{ApiChange, ChangeKind};

use super::targets::Target;
use crate::{
    ItemKind, Name,
    resolve::{Def, Resolver},
};

pub(super) fn of(
    resolver: &Resolver<'_>,
    renames: &[(Name, Name)],
    targets: &[Target<'_>],
) -> Vec<(Name, usize)> {
    let mut spellings = Vec::new();
    for (position, target) in targets.iter().enumerate() {
        let names = with_aliases(direct(resolver, target), renames);
        spellings.extend(names.into_iter().map(|name| (name, position)));
    }
    spellings.sort_unstable();
    spellings.dedup();
    spellings
}

pub(super) fn with_aliases(mut names: Vec<Name>, renames: &[(Name, Name)]) -> Vec<Name> {
    let mut next = 0;
    while let Some(&name) = names.get(next) {
        let from = renames.partition_point(|&(it, _)| it < name);
        for &(_, alias) in renames[from..].iter().take_while(|&&(it, _)| it == name) {
            names.extend(Some(alias).filter(|it| !names.contains(it)));
        }
        next += 1;
    }
    names
}

fn direct(resolver: &Resolver<'_>, target: &Target<'_>) -> Vec<Name> {
    let ApiChange { paths, kind, item, .. } = target.change;
    let name_of = |def| resolver.item(def).map(|it| it.name);
    let mut names: Vec<Name> =
        paths.iter().filter_map(|it| it.rsplit("::").next()).map(Name::of).collect();
    names.extend(target.def.and_then(name_of));
    match kind {
        ChangeKind::NewVariant { .. } | ChangeKind::NonExhaustive | ChangeKind::NewField { .. } => {
            let parts = target.def.into_iter().flat_map(|def| resolver.children(def));
            names.extend(
                parts.filter(|(_, it)| it.kind == ItemKind::Variant).map(|(_, it)| it.name),
            );
            // A `match` is found by its arms, which name variants.
            let is_built = !matches!(kind, ChangeKind::NewVariant { .. });
            names.extend(is_built.then_some(Name::SELF_TYPE));
        }
        ChangeKind::ImplRemoved { name } => names.extend(resolver.members_of_impl(name)),
        ChangeKind::FeatureRemoved { name } => {
            let package = resolver.graph.named(&target.change.package);
            let mounts = resolver
                .modules
                .mounts()
                .filter(|(_, it)| it.krate.map(|it| it.package) == package);
            for (mount, _) in mounts.filter(|_| item == ApiChange::DEFAULT_FEATURE) {
                let defs = resolver.outline(mount).ids().map(|id| Def { mount, item: Some(id) });
                names.extend(
                    defs.filter(|&it| resolver.needs_feature(it, Name::of(name)))
                        .filter_map(name_of),
                );
            }
        }
        // A tuple's fields are used by building it, and a trait's items by implementing it.
        _ if item == "field"
            || target.owner.is_some_and(|it| resolver.kind(it) == ItemKind::Trait) =>
        {
            names.extend(target.owner.and_then(name_of));
            names.extend((item == "field").then_some(Name::SELF_TYPE));
        }
        _ => {}
    }
    names
}
