//! Packages whose dependencies are still paths, and their linking into one graph.

use keelson_model::{CrateGraph, Dependency, Edition, Package, RelPath};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::lenient::Parsed;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Member {
    /// With no dependencies yet.
    pub(super) package: Package,
    pub(super) requirements: Vec<Requirement>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Requirement {
    pub(super) package: String,
    pub(super) rename: Option<String>,
    /// Set for a path dependency.
    pub(super) manifest: Option<RelPath>,
    pub(super) is_dev: bool,
    pub(super) features: Vec<String>,
}

impl Member {
    /// The package that `graph` has at `manifest`.
    pub(super) fn of(graph: &CrateGraph, manifest: &RelPath) -> Option<Member> {
        let package = graph.packages.iter().find(|package| package.manifest == *manifest)?;
        let requirement = |dependency: &Dependency| Requirement {
            package: graph.packages[dependency.package].name.clone(),
            rename: Some(dependency.name.clone()),
            manifest: Some(graph.packages[dependency.package].manifest.clone()),
            is_dev: dependency.is_dev,
            features: dependency.features.clone(),
        };
        Some(Member {
            requirements: package.dependencies.iter().map(requirement).collect(),
            package: Package { dependencies: Vec::new(), ..package.clone() },
        })
    }

    /// Adds what the values of a `[features]` table turn on in dependencies, as `pager?/mmap` does.
    pub(super) fn forwarding<'a>(mut self, values: impl Iterator<Item = &'a str>) -> Member {
        for (key, feature) in values.filter_map(|value| value.split_once('/')) {
            for requirement in &mut self.requirements {
                if requirement.rename.as_ref().unwrap_or(&requirement.package)
                    == key.trim_end_matches('?')
                {
                    requirement.features.push(feature.to_owned());
                }
            }
        }
        self
    }
}

pub(super) fn edition(year: &str) -> Edition {
    match year {
        "2015" => Edition::E2015,
        "2018" => Edition::E2018,
        "2021" => Edition::E2021,
        _ => Edition::E2024,
    }
}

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
    CrateGraph { packages: members.iter().map(linked).collect() }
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
