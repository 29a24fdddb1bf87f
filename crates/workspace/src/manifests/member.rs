//! Packages whose dependencies are still paths.

use keelson_model::{CrateGraph, Dependency, Edition, Package, RelPath};
use serde::{Deserialize, Serialize};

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
