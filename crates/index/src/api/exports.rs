//! Every path by which other crates could name an item, and where each leads in the later tree.

use std::collections::VecDeque;

use keelson_model::TargetKind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{
    baseline::{Baseline, Baselines, Unchanged},
    module_exports::{Export, ModuleExports},
    paths::root_in,
};
use crate::{
    CrateId, MountId,
    resolve::{Def, Res, Resolver},
};

/// More files touch so many modules that a baseline costs more than it saves.
const MAX_CHANGED_FOR_BASELINE: usize = 64;

#[derive(Default)]
pub(super) struct Exports<'a> {
    /// The path of each module that was walked, shortest first.
    prefixes: Vec<String>,
    /// What the modules that the change can touch export, each by its position in `prefixes`.
    touched: FxHashMap<Def, SmallVec<[(usize, Export); 1]>>,
    /// The position of each other module. What it exports is in one of the `baselines`.
    untouched: FxHashMap<Def, usize>,
    baselines: Vec<&'a Baseline>,
    unchanged: Unchanged,
    /// The items that some path no longer leads to just as they were.
    disturbed: Vec<Def>,
    /// Paths to other people's items that are gone, each with its `use`.
    lost_foreign: Vec<(String, Def)>,
    /// The packages that were walked, by the name of their library.
    packages: Vec<(String, usize)>,
}

/// One path to an item of the earlier tree.
pub(super) struct Route<'a> {
    prefix: &'a str,
    name: &'a str,
    /// Where it leads in the later tree.
    pub(super) now: Option<Res>,
}

impl Route<'_> {
    pub(super) fn path(self) -> String {
        [self.prefix, self.name].join("::")
    }
}

impl<'a> Exports<'a> {
    /// Of the libraries that hold one of the `changed` files of `old`. With the baselines of `old`
    /// the result is the same, and only the modules that the change can touch are looked into.
    pub(super) fn between(
        old: &Resolver<'_>,
        new: &Resolver<'_>,
        changed: &[MountId],
        baselines: Option<&'a Baselines>,
    ) -> Exports<'a> {
        let mut crates: Vec<CrateId> =
            changed.iter().filter_map(|&it| old.modules[it].krate).collect();
        crates.sort_unstable();
        crates.dedup();
        let baselines = baselines.filter(|_| changed.len() <= MAX_CHANGED_FOR_BASELINE);
        let unchanged = baselines.map(|_| Unchanged::between(old, new)).unwrap_or_default();
        let mut exports = Exports { unchanged, ..Exports::default() };
        for krate in crates {
            let target = &old.graph.packages[krate.package].targets[krate.target];
            if let Some(root) = old.root(krate).filter(|_| target.kind == TargetKind::Lib) {
                let baseline = baselines.map(|it| it.of(old, krate.package, root));
                exports.baselines.extend(baseline);
                exports.packages.push((target.name.clone(), krate.package));
                exports.walk(old, new, (root, root_in(new, old, krate)), &target.name, baseline);
            }
        }
        exports
    }

    /// Shortest first.
    pub(super) fn of(&self, def: Def) -> impl Iterator<Item = Route<'_>> {
        let touched = self.touched.get(&def).into_iter().flatten();
        let touched = touched.map(|(at, it)| (*at, &it.path, it.now));
        let untouched = self.baselines.iter().flat_map(|it| it.exports_of(def));
        let untouched = untouched.filter_map(|(module, it)| {
            let now = it.now.and_then(Res::def).and_then(|it| self.unchanged.def(it));
            Some((*self.untouched.get(module)?, &it.path, now.map(Res::Def).or(it.now)))
        });
        let mut exports: SmallVec<[_; 4]> = touched.chain(untouched).collect();
        exports.sort_by_key(|&(at, ..)| at);
        exports.into_iter().map(|(at, name, now)| Route { prefix: &self.prefixes[at], name, now })
    }

    pub(super) fn has(&self, def: Def) -> bool {
        self.of(def).next().is_some()
    }

    pub(super) fn disturbed(&self) -> impl Iterator<Item = Def> {
        self.disturbed.iter().copied()
    }

    pub(super) fn lost_foreign(&self) -> &[(String, Def)] {
        &self.lost_foreign
    }

    pub(super) fn package_of(&self, path: &str) -> Option<usize> {
        let library = path.split("::").next()?;
        self.packages.iter().find(|(name, _)| name == library).map(|&(_, package)| package)
    }

    /// Walks both trees in step. A module that several paths lead to is walked under the shortest.
    fn walk(
        &mut self,
        old: &Resolver<'_>,
        new: &Resolver<'_>,
        (root, new_root): (Def, Option<Def>),
        name: &str,
        baseline: Option<&Baseline>,
    ) {
        let mut queue = VecDeque::from([(root, new_root, name.to_owned())]);
        let mut walked = FxHashSet::from_iter([(root, new_root)]);
        while let Some((module, now, prefix)) = queue.pop_front() {
            let at = self.prefixes.len();
            let mut enter = |module, now, name: &str| {
                if walked.insert((module, now)) {
                    queue.push_back((module, now, format!("{prefix}::{name}")));
                }
            };
            match baseline.and_then(|it| it.modules_in(module, now, &self.unchanged)) {
                Some(modules) => {
                    modules.iter().for_each(|(it, name)| enter(*it, self.unchanged.def(*it), name));
                    self.untouched.insert(module, at);
                }
                None => {
                    let found = ModuleExports::between(old, new, root, module, now);
                    found.modules.iter().for_each(|(it, now, name)| enter(*it, *now, name));
                    for (def, export) in found.items {
                        self.touched.entry(def).or_default().push((at, export));
                    }
                    self.disturbed.extend(found.disturbed);
                    let lost = found.lost_foreign.into_iter();
                    self.lost_foreign
                        .extend(lost.map(|(name, it)| (format!("{prefix}::{name}"), it)));
                }
            }
            self.prefixes.push(prefix);
        }
    }
}
