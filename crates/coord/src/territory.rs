//! The paths that a claim or an `[owners]` entry stands for.

use keelson_model::{Claim, CrateGraph, PathSet, RelPath};
use serde::{Deserialize, Serialize};

use crate::Glob;

/// What a crate's name, a path or a glob comes to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Territory {
    /// The crate's name, or the path or glob from the worktree's root.
    pub pattern: String,
    pub globs: Vec<String>,
    /// The folders of nested crates.
    pub except: Vec<String>,
}

/// A territory, ready to be compared.
pub struct Area {
    globs: Vec<Glob>,
    except: Vec<Glob>,
}

impl Territory {
    /// A package's folder, less the packages inside it. A package at the root has only its code:
    /// the rest of the repository is not its own.
    pub fn of_crate(graph: &CrateGraph, package: usize) -> Territory {
        const ROOT_PACKAGE: [&str; 6] =
            ["Cargo.toml", "build.rs", "src/**", "tests/**", "benches/**", "examples/**"];
        let package = &graph.packages[package];
        let below = |folder: &str| format!("{}**", PathSet::escape(folder));
        let folder = package.manifest.folder();
        let mut globs = vec![below(folder)];
        if folder.is_empty() {
            globs = ROOT_PACKAGE.map(str::to_owned).into();
            for root in package.targets.iter().map(|target| &target.root) {
                let glob = match root.split_once('/') {
                    Some((top, _)) => below(&format!("{top}/")),
                    None => PathSet::escape(root),
                };
                if !globs.contains(&glob) {
                    globs.push(glob);
                }
            }
        }
        let others = graph.packages.iter().map(|other| other.manifest.folder());
        let nested = others.filter(|other| other.len() > folder.len() && other.starts_with(folder));
        Territory { pattern: package.name.clone(), globs, except: nested.map(below).collect() }
    }

    /// A file or folder that exists, whatever characters its name holds.
    pub fn of_path(path: &RelPath, is_folder: bool) -> Territory {
        let glob = PathSet::escape(path) + if is_folder { "/**" } else { "" };
        let pattern = if path.is_empty() { ".".to_owned() } else { path.to_string() };
        Territory { pattern, globs: vec![glob], except: Vec::new() }
    }

    pub fn of_glob(glob: &str) -> Result<Territory, String> {
        let globs = vec![glob.to_owned()];
        PathSet::new(&globs, &[])?;
        Glob::parse(glob).ok_or_else(|| format!("`{glob}` has too many alternatives"))?;
        Ok(Territory { pattern: glob.to_owned(), globs, except: Vec::new() })
    }

    pub fn area(&self) -> Area {
        Area::new(&self.globs, &self.except)
    }
}

impl Area {
    pub fn of(claim: &Claim) -> Area {
        Area::new(&claim.globs, &claim.except)
    }

    /// Whether any path could be in both, even one that does not exist yet.
    pub fn overlaps(&self, other: &Area) -> bool {
        let is_excepted = |glob: &Glob, by: &Area| by.except.iter().any(|it| glob.is_within(it));
        let mut ours = self.globs.iter().filter(|glob| !is_excepted(glob, other));
        ours.any(|a| other.globs.iter().any(|b| a.overlaps(b) && !is_excepted(b, self)))
    }

    /// How deep the fixed folders of the closest glob that matches go, if one does.
    pub fn closeness(&self, path: &Glob) -> Option<usize> {
        let matching = self.globs.iter().filter(|glob| glob.overlaps(path));
        let depth = matching.map(Glob::fixed_depth).max();
        depth.filter(|_| !self.except.iter().any(|folder| path.is_within(folder)))
    }

    pub fn covers(&self, path: &str) -> bool {
        self.closeness(&Glob::path(path)).is_some()
    }

    /// Whether all of it lies in `other`, as far as their fixed folders show.
    pub(crate) fn is_within(&self, other: &Area) -> bool {
        let is_inside = |glob: &Glob| {
            other.globs.iter().any(|it| it.overlaps(glob) && glob.is_within(it))
                && !other.except.iter().any(|it| glob.is_within(it))
        };
        self.globs.iter().all(is_inside)
    }

    pub(crate) fn fixed_prefixes(&self) -> impl Iterator<Item = String> {
        self.globs.iter().map(Glob::fixed_prefix)
    }

    fn new(globs: &[String], except: &[String]) -> Area {
        // If `*.rs` could be a folder, it would overlap `**/*.md`.
        let widen = |glob: Glob| if glob.names_files() { glob } else { glob.and_below() };
        let parse = |patterns: &[String]| {
            patterns.iter().filter_map(|it| Glob::parse(it)).flatten().map(widen).collect()
        };
        Area { globs: parse(globs), except: parse(except) }
    }
}
