//! Finds the code that an API change concerns, in a tree that has the change or one that lacks it.

mod matching;
mod spellings;
mod suspects;
mod targets;
#[cfg(test)]
mod tests;

use std::{cell::LazyCell, hash::Hash};

use keelson_model::Certainty;
use keelson_records::{ApiChange, ChangeKind, Reach};
use xxhash_rust::xxh3::Xxh3Default;

pub use self::suspects::Suspects;
use self::{matching::Matcher, targets::Target};
use crate::{
    FileId, Files, Fit, ItemId, Name, Place, Site, Tree,
    resolve::{RemovedNames, Resolver},
    site::RecentSites,
};

/// A search of one tree for the sites of some changes.
pub struct SiteSearch<'tree> {
    files: &'tree Files,
    resolver: Resolver<'tree>,
    targets: Vec<Target<'tree>>,
    /// Each name that a site can be spelled with, and the target that it may belong to. Sorted.
    spellings: Vec<(Name, usize)>,
    /// A digest of the changes that remove names. Any of those bears on what the resolver answers.
    removals: u128,
    recent: &'tree RecentSites,
}

impl<'tree> Tree<'tree> {
    /// Whether the tree has a change. Nothing comes back where its item is in neither state.
    pub fn has(self, change: &ApiChange) -> Option<bool> {
        let resolver = self.resolver();
        Target::locate(&resolver, change, &mut RemovedNames::default()).is_applied
    }

    pub fn search_for(
        self,
        changes: impl IntoIterator<Item = &'tree ApiChange>,
    ) -> SiteSearch<'tree> {
        let resolver = self.resolver();
        let mut removed_names = RemovedNames::default();
        let targets: Vec<_> = changes
            .into_iter()
            .map(|it| Target::locate(&resolver, it, &mut removed_names))
            .collect();
        let spellings = spellings::of(&resolver, self.renames(), &targets);
        let removals = targets.iter().map(|it| it.change).filter(|it| it.is_removal());
        SiteSearch {
            removals: digest(Vec::from_iter(removals)),
            recent: self.recent_sites(),
            files: self.files(),
            resolver: resolver.with_removed_names(removed_names),
            targets,
            spellings,
        }
    }
}

impl SiteSearch<'_> {
    /// As [`Tree::has`].
    pub fn has(&self, change: usize) -> Option<bool> {
        self.targets[change].is_applied
    }

    /// Whether a file belongs to the crate that a change is in.
    pub fn is_at_home(&self, change: usize, file: FileId) -> bool {
        let krate = self.targets[change].krate;
        krate.is_some() && self.resolver.modules.of_file(file).is_some_and(|it| it.krate == krate)
    }

    /// The sites in one file, in source order.
    pub fn in_file(&self, file: FileId) -> Vec<Site> {
        self.in_part(file, None)
    }

    /// As [`SiteSearch::in_file`], but with `units_at_home`, the sites of a change to the file's
    /// own crate may be left out unless they stand in one of these units.
    pub fn in_part(&self, file: FileId, units_at_home: Option<&[ItemId]>) -> Vec<Site> {
        let (Some(summary), Some(mount)) =
            (self.files[file].summary(), self.resolver.modules.mount_of(file))
        else {
            return self.in_manifest(file);
        };
        let krate = self.resolver.modules[mount].krate;
        let can_reach = |target: &Target<'_>| match target.change.reach {
            Reach::OwnCrate => krate == target.krate,
            Reach::OtherCrates if krate == target.krate => summary.outline.has_doctests(),
            _ => {
                krate.is_some_and(|it| target.downstream.get(it.package).is_none_or(|&meets| meets))
            }
        };
        let is_met = |&(name, target): &(Name, usize)| {
            summary.mentions(name) && can_reach(&self.targets[target])
        };
        let (at_home, elsewhere): (Vec<_>, Vec<_>) =
            (self.spellings.iter().copied().filter(is_met))
                .partition(|&(_, target)| self.is_at_home(target, file));
        let (mut sites, code) = (Vec::new(), LazyCell::new(|| summary.code()));
        for (wanted, units) in [(at_home, units_at_home), (elsewhere, None)] {
            if !wanted.is_empty() && units.is_none_or(|units| !units.is_empty()) {
                sites.extend(self.remembered(file, &wanted, units, || {
                    let matcher = Matcher::new(&self.resolver, mount, summary, &code);
                    matcher.run(&self.targets, &wanted, units)
                }));
            }
        }
        sites.sort_by_key(|it| (it.place, it.change, it.certainty, it.fit));
        sites.dedup_by_key(|it| (it.place, it.change));
        sites
    }

    /// What `search` finds of the `wanted` targets in some `units` of a file.
    fn remembered(
        &self,
        file: FileId,
        wanted: &[(Name, usize)],
        units: Option<&[ItemId]>,
        search: impl FnOnce() -> Vec<Site>,
    ) -> Vec<Site> {
        // Another search numbers its changes otherwise, so a stored site has its place among these.
        let mut met = Vec::from_iter(wanted.iter().map(|&(_, target)| target));
        met.sort_unstable();
        met.dedup();
        let changes = Vec::from_iter(met.iter().map(|&it| self.targets[it].change));
        let store = |it: Site| Site { change: met.partition_point(|&at| at < it.change), ..it };
        let key = digest((file, self.files[file].id, units, changes, self.removals));
        let stored = self.recent.get_or(key, || Some(search().into_iter().map(store).collect()));
        let restore = |it: &Site| Site { change: met[it.change], ..it.clone() };
        stored.unwrap_or_default().iter().map(restore).collect()
    }

    /// A manifest that turns on a feature which is gone.
    fn in_manifest(&self, file: FileId) -> Vec<Site> {
        let graph = self.resolver.graph;
        let asks_for = |change: &ApiChange| {
            let ChangeKind::FeatureRemoved { name } = &change.kind else { return None };
            (change.item != ApiChange::DEFAULT_FEATURE).then_some(())?;
            let package = graph.packages.iter().find(|it| it.manifest == self.files[file].path)?;
            let upstream = graph.named(&change.package)?;
            package
                .dependencies
                .iter()
                .any(|it| it.package == upstream && it.features.contains(name))
                .then_some(name)?;
            Some(self.files[file].text().and_then(|text| quoted(text, name)).unwrap_or_default())
        };
        let site = |change, place| Site {
            change,
            file,
            unit: None,
            place,
            certainty: Certainty::Certain,
            fit: Fit::Old,
            is_in_doctest: false,
            fix: None,
        };
        self.targets
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some(site(at, asks_for(it.change)?)))
            .collect()
    }
}

fn digest(value: impl Hash) -> u128 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

/// Where a manifest names a feature, as `"name"` or `"dependency/name"`.
fn quoted(manifest: &str, name: &str) -> Option<Place> {
    (0..).zip(manifest.lines()).find_map(|(line, text)| {
        let column =
            ['"', '/'].iter().find_map(|before| text.find(&format!("{before}{name}\"")))?;
        Some(Place { line, column: column as u32 + 1, len: name.len() as u32 })
    })
}
