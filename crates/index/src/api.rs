//! The API diff: every way in which one tree stops serving code that an earlier one served.

mod baseline;
mod counterparts;
mod exports;
mod items;
mod module_exports;
mod paths;
mod signatures;
#[cfg(test)]
mod tests;
mod traits;

use keelson_model::RelPath;
use keelson_records::{ApiChange, ChangeKind, Reach};
use rustc_hash::FxHashSet;

pub(crate) use self::{baseline::Baselines, traits::describe as describe_impl};
use self::{counterparts::Counterparts, exports::Exports};
use crate::{
    Flags, Item, ItemId, ItemKind,
    resolve::{Def, Resolver},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub change: ApiChange,
    /// Other crates can name the item. If not, it matters only where it is known to be used.
    pub is_exported: bool,
    /// The item in the earlier tree's `change.file`. A feature has none.
    pub before: Option<ItemId>,
    /// What is left of it in the later tree.
    pub after: Option<(RelPath, ItemId)>,
}

pub(crate) fn compare<'a>(
    old: Resolver<'a>,
    new: Resolver<'a>,
    baselines: Option<&Baselines>,
) -> Vec<Difference> {
    let changed = counterparts::changed_files(&old, &new);
    let exports = Exports::between(&old, &new, &changed, baselines);
    let counterparts = Counterparts::new(&old, &new, &exports);
    let mut diff = Diff {
        old: &old,
        new: &new,
        exports: &exports,
        counterparts: &counterparts,
        found: Vec::new(),
    };
    let edited = changed.iter().flat_map(|&mount| counterparts::module_items(&old, mount));
    let mut candidates: Vec<Def> = edited.chain(exports.disturbed()).collect();
    candidates.sort_unstable();
    candidates.dedup();
    candidates.into_iter().for_each(|def| diff.item(def));
    diff.foreign_reexports();
    diff.features();
    // `cfg` alternatives and files that are mounted twice say the same thing again.
    let mut seen = FxHashSet::default();
    diff.found.retain(|it| {
        seen.insert((it.change.paths.clone(), it.change.item.clone(), it.change.kind.clone()))
    });
    diff.found
}

struct Diff<'a> {
    old: &'a Resolver<'a>,
    new: &'a Resolver<'a>,
    exports: &'a Exports<'a>,
    counterparts: &'a Counterparts<'a>,
    found: Vec<Difference>,
}

/// An item of the earlier tree, as its users know it.
#[derive(Clone)]
struct Subject {
    def: Def,
    paths: Vec<String>,
    is_exported: bool,
    reach: Reach,
}

impl Diff<'_> {
    /// `new` is what the later tree has to show for it.
    fn report(
        &mut self,
        subject: &Subject,
        kind: ChangeKind,
        new: Option<Def>,
    ) -> Option<&mut Difference> {
        let (mount, id) = self.old.declaration(subject.def)?;
        let item = &self.old.outline(mount)[id];
        // A re-export belongs to the crate that it stands in, which its path names.
        let home = self.exports.package_of(subject.paths.first()?);
        let package = home.or(self.old.krate(subject.def).map(|it| it.package))?;
        let after = new.and_then(|def| self.new.declaration(def));
        let change = ApiChange {
            package: self.old.graph.packages[package].name.clone(),
            paths: subject.paths.clone(),
            item: noun(item).to_owned(),
            kind,
            reach: subject.reach,
            arguments: item.flags.contains(Flags::HAS_SELF).then_some(item.arity),
            file: self.old.path_of(mount).to_string(),
            before: item.signature().to_owned(),
            after: after.map(|(mount, id)| self.new.outline(mount)[id].signature().to_owned()),
        };
        let after = after.map(|(mount, id)| (self.new.path_of(mount).clone(), id));
        self.found.push(Difference {
            change,
            is_exported: subject.is_exported,
            before: Some(id),
            after,
        });
        self.found.last_mut()
    }

    fn foreign_reexports(&mut self) {
        for (path, import) in self.exports.lost_foreign() {
            let subject = Subject {
                def: *import,
                paths: vec![path.clone()],
                is_exported: true,
                reach: Reach::Everywhere,
            };
            if let Some(it) = self.report(&subject, ChangeKind::Removed { replacement: None }, None)
            {
                it.change.before = format!("pub use {path}");
            }
        }
    }

    fn features(&mut self) {
        for package in
            self.old.graph.packages.iter().filter(|_| !std::ptr::eq(self.old.graph, self.new.graph))
        {
            let Some(now) =
                self.new.graph.named(&package.name).map(|at| &self.new.graph.packages[at])
            else {
                continue;
            };
            for feature in
                package.features.iter().filter(|it| *it != "default" && !now.features.contains(it))
            {
                let change = ApiChange {
                    package: package.name.clone(),
                    paths: vec![format!("{}::{feature}", package.name)],
                    item: "feature".to_owned(),
                    kind: ChangeKind::FeatureRemoved { name: feature.clone() },
                    reach: Reach::OtherCrates,
                    arguments: None,
                    file: package.manifest.to_string(),
                    before: format!("[features] {feature}"),
                    after: None,
                };
                self.found.push(Difference {
                    change,
                    is_exported: true,
                    before: None,
                    after: None,
                });
            }
        }
    }
}

fn noun(item: &Item) -> &'static str {
    match item.kind {
        ItemKind::Function if item.flags.contains(Flags::HAS_SELF) => "method",
        ItemKind::Function if item.flags.contains(Flags::PROC_MACRO) => "macro",
        kind => kind.noun(),
    }
}
