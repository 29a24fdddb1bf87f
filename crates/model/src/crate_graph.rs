//! A repository's packages, as Cargo reports them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::RelPath;

/// Every package of every workspace in one tree, in order of folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CrateGraph {
    pub packages: Vec<Package>,
    /// The root manifests that Cargo rejects, each with its reason. Their packages are guessed.
    #[serde(default)]
    pub faults: Vec<(RelPath, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub manifest: RelPath,
    /// The manifest of its workspace.
    pub workspace: RelPath,
    pub edition: Edition,
    pub targets: Vec<Target>,
    /// Only those on packages of this graph.
    pub dependencies: Vec<Dependency>,
    /// Each with what it lists.
    pub features: BTreeMap<String, Vec<String>>,
    /// Its library can export nothing but macros.
    #[serde(default)]
    pub is_proc_macro: bool,
    /// Cargo itself has said that it is a member of that workspace.
    #[serde(default)]
    pub is_confirmed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    /// As code spells it, with `_` for `-`.
    pub name: String,
    pub kind: TargetKind,
    pub root: RelPath,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TargetKind {
    Lib,
    Bin,
    Build,
    /// A test, a benchmark or an example.
    Test,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dependency {
    /// An index into the graph's packages.
    pub package: usize,
    /// As code spells it, after any rename.
    pub name: String,
    pub is_dev: bool,
    /// The features that this package can turn on in it, `default` included.
    pub features: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Edition {
    E2015,
    E2018,
    /// Reads most code of any edition, so it serves files outside every package.
    #[default]
    E2021,
    E2024,
}

impl CrateGraph {
    /// The innermost package whose folder holds `path`.
    pub fn package_of(&self, path: &str) -> Option<usize> {
        let folders = self.packages.iter().map(|package| package.manifest.folder()).enumerate();
        let holding = folders.filter(|(_, folder)| path.starts_with(folder));
        holding.max_by_key(|(_, folder)| folder.len()).map(|(index, _)| index)
    }

    /// Cargo takes `-` and `_` as one.
    pub fn named(&self, name: &str) -> Option<usize> {
        let same = |a: u8, b: u8| a == b || b"-_".contains(&a) && b"-_".contains(&b);
        self.packages.iter().position(|package| {
            package.name.len() == name.len()
                && package.name.bytes().zip(name.bytes()).all(|(a, b)| same(a, b))
        })
    }

    /// For each package, whether `from` is built on it, at any distance. `from` itself counts.
    pub fn reach(&self, from: usize) -> Vec<bool> {
        let mut reached = vec![false; self.packages.len()];
        let mut queue = vec![from];
        while let Some(package) = queue.pop() {
            if !std::mem::replace(&mut reached[package], true) {
                let dependencies = self.packages[package].dependencies.iter();
                queue.extend(dependencies.filter(|it| !it.is_dev).map(|it| it.package));
            }
        }
        reached
    }

    /// For each package, whether any of its code, tests included, can meet items of `upstream`.
    pub fn downstream(&self, upstream: usize) -> Vec<bool> {
        let mut built_on = vec![false; self.packages.len()];
        let mut meets = built_on.clone();
        let mut queue = vec![upstream];
        while let Some(reached) = queue.pop() {
            meets[reached] = true;
            if std::mem::replace(&mut built_on[reached], true) {
                continue;
            }
            for (index, package) in self.packages.iter().enumerate() {
                for dependency in package.dependencies.iter().filter(|it| it.package == reached) {
                    meets[index] = true;
                    queue.extend((!dependency.is_dev).then_some(index));
                }
            }
        }
        meets
    }

    /// Sorts packages so that each follows all that it is built on.
    pub fn height(&self, package: usize) -> usize {
        self.reach(package).into_iter().filter(|&reached| reached).count()
    }
}

impl Package {
    /// `asked`, and all the features that those turn on in turn.
    pub fn enabled_by<'a>(&'a self, asked: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
        let (mut enabled, mut queue) = (BTreeSet::new(), Vec::from_iter(asked));
        while let Some(feature) = queue.pop() {
            if let Some(listed) = self.features.get(feature).filter(|_| enabled.insert(feature)) {
                queue.extend(listed.iter().filter_map(|it| it.split('/').next()));
            }
        }
        enabled
    }

    pub fn library(&self) -> Option<&Target> {
        self.targets.iter().find(|target| target.kind == TargetKind::Lib)
    }
}
