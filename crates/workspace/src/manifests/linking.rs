//! Links packages into one graph, by the paths of their dependencies.

use keelson_model::{CrateGraph, Dependency, RelPath};
use rustc_hash::FxHashMap;

use super::{
    lenient::Parsed,
    member::{Member, Requirement},
};

pub(super) fn link(mut members: Vec<Member>, manifests: &Parsed<'_>) -> CrateGraph {
    members.sort_by(|a, b| a.package.manifest.folder().cmp(b.package.manifest.folder()));
    let places: FxHashMap<_, _> = members.iter().map(|it| &it.package.manifest).zip(0..).collect();
    let dependency = |workspace: &RelPath, requirement: &Requirement| {
        let patched = || manifests.patch(workspace, &requirement.package);
        let package: usize = *places.get(&requirement.manifest.clone().or_else(patched)?)?;
        let library = members[package].package.library().map(|target| &target.name);
        let name = requirement.rename.as_ref().or(library).unwrap_or(&requirement.package);
        Some(Dependency {
            package,
            name: name.replace('-', "_"),
            is_dev: requirement.is_dev,
            features: requirement.features.clone(),
        })
    };
    let linked = |member: &Member| {
        let mut package = member.package.clone();
        let found = member.requirements.iter().filter_map(|it| dependency(&package.workspace, it));
        package.dependencies = merged(found.collect());
        package.targets.sort_by(|a, b| (a.kind, &a.root).cmp(&(b.kind, &b.root)));
        package
    };
    CrateGraph { packages: members.iter().map(linked).collect(), faults: Vec::new() }
}

/// A manifest can name one dependency in several tables.
fn merged(mut dependencies: Vec<Dependency>) -> Vec<Dependency> {
    dependencies.sort_by(|a, b| (a.package, &a.name).cmp(&(b.package, &b.name)));
    dependencies.dedup_by(|next, kept| {
        let is_same = (next.package, &next.name) == (kept.package, &kept.name);
        if is_same {
            kept.is_dev &= next.is_dev;
            kept.features.append(&mut next.features);
        }
        is_same
    });
    for dependency in &mut dependencies {
        dependency.features.sort();
        dependency.features.dedup();
    }
    dependencies
}
