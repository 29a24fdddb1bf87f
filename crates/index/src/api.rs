//! The API diff: every way in which one tree stops serving code that an earlier one served.

mod baseline;
mod counterparts;
mod doubts;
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
    Clues, Flags, Item, ItemId, ItemKind, MountId, Name, Outline, Visibility,
    resolve::{Def, Res, Resolver},
    summary::{Import, Namespace},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub change: ApiChange,
    /// Other crates can name the item. If not, it matters only where it is known to be used.
    pub is_exported: bool,
    /// Only the compiler could tell whether it breaks anything, as where a macro may provide what
    /// seems gone.
    pub is_doubtful: bool,
    /// The item in the earlier tree's `change.file`. A feature has none.
    pub before: Option<ItemId>,
    /// What is left of it in the later tree.
    pub after: Option<(RelPath, ItemId)>,
    pub clues: Clues,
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
    for &mount in &changed {
        diff.unnamed_reexports(mount);
    }
    diff.features();
    drop_moves_with_their_module(&mut diff.found);
    // `cfg` alternatives and files that are mounted twice say the same thing again.
    let mut seen = FxHashSet::default();
    diff.found.retain(|it| {
        seen.insert((it.change.paths.clone(), it.change.item.clone(), it.change.kind.clone()))
    });
    for Difference { change, before, clues, .. } in &mut diff.found {
        if let Some((mount, item)) = old.mount_at(&change.file).zip(*before) {
            *clues = Clues::with_item(change, &old, old.def(mount, item));
        }
    }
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

impl Subject {
    fn within_its_crate(&self) -> Subject {
        Subject { is_exported: false, reach: Reach::OwnCrate, ..self.clone() }
    }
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
        let own = self.old.krate(subject.def).map(|it| it.package);
        let mut paths = subject.paths.clone();
        paths.sort_by_key(|path| self.exports.package_of(path).is_some_and(|it| Some(it) != own));
        let package = self.exports.package_of(paths.first()?).or(own)?;
        let after = new.and_then(|def| self.new.declaration(def));
        let change = ApiChange {
            package: self.old.graph.packages[package].name.clone(),
            paths,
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
            is_doubtful: false,
            before: Some(id),
            after,
            clues: Clues::None,
        });
        self.found.last_mut()
    }

    fn foreign_reexports(&mut self) {
        for (path, import) in self.exports.lost_foreign() {
            let is_doubtful = self.may_be_provided(*import);
            let subject = Subject {
                def: *import,
                paths: vec![path.clone()],
                is_exported: true,
                reach: Reach::Everywhere,
            };
            if let Some(it) = self.report(&subject, ChangeKind::Removed { replacement: None }, None)
            {
                (it.change.before, it.is_doubtful) = (format!("pub use {path}"), is_doubtful);
            }
        }
    }

    /// `pub use Trait as _` gives the trait's methods to whoever imports the module with a glob.
    fn unnamed_reexports(&mut self, mount: MountId) {
        let (old, new) = (self.old, self.new);
        let is_public =
            |outline: &Outline, it: &Import| outline[it.item].visibility == Visibility::Public;
        let outline = old.outline(mount);
        for (_, import) in
            outline.imports_of(Some(Name::UNNAMED)).filter(|(_, it)| is_public(outline, it))
        {
            let def = Def { mount, item: Some(import.item) };
            let Some(now) = paths::at_same_path(old, old.module(def), new).and_then(Res::def)
            else {
                continue;
            };
            let Some(&name) = import.path.last() else { continue };
            let is_kept = new.imports_name(now, name)
                || new
                    .below(now, &[name], Namespace::Type)
                    .is_some_and(|it| it.visibility == Visibility::Public);
            if is_kept || new.outline(now.mount).is_damaged {
                continue;
            }
            let path = format!("{}::{}", paths::canonical_path(old, old.module(def)), import.text);
            let subject = Subject {
                def,
                paths: vec![path.clone()],
                is_exported: true,
                reach: Reach::OtherCrates,
            };
            if let Some(it) = self.report(&subject, ChangeKind::Removed { replacement: None }, None)
            {
                it.change.before = format!("pub use {path} as _");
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
            let [by_default, by_default_now] = [package, now].map(|it| it.enabled_by(["default"]));
            for feature in package.features.keys().filter(|it| *it != "default") {
                let (item, before) = if !now.features.contains_key(feature) {
                    ("feature", format!("[features] {feature}"))
                } else if by_default.contains(&**feature) && !by_default_now.contains(&**feature) {
                    (ApiChange::DEFAULT_FEATURE, format!("[features] default = [\"{feature}\"]"))
                } else {
                    continue;
                };
                let change = ApiChange {
                    package: package.name.clone(),
                    paths: vec![format!("{}::{feature}", package.name)],
                    item: item.to_owned(),
                    kind: ChangeKind::FeatureRemoved { name: feature.clone() },
                    reach: Reach::OtherCrates,
                    arguments: None,
                    file: package.manifest.to_string(),
                    before,
                    after: None,
                };
                self.found.push(Difference {
                    change,
                    is_exported: true,
                    is_doubtful: false,
                    before: None,
                    after: None,
                    clues: Clues::None,
                });
            }
        }
    }
}

/// The uses of a module's old name are all that its rename breaks.
fn drop_moves_with_their_module(found: &mut Vec<Difference>) {
    let replacement = |it: &Difference| match &it.change.kind {
        ChangeKind::Removed { replacement } => replacement.clone(),
        _ => None,
    };
    let modules = found.iter().filter(|it| it.change.item == ItemKind::Module.noun());
    let moves: Vec<_> =
        modules.filter_map(|it| Some((it.change.paths.clone(), replacement(it)?))).collect();
    found.retain(|it| {
        let Some(new) = replacement(it) else { return true };
        let is_carried = |path: &String| {
            moves.iter().any(|(from, to)| {
                let mut rests = from.iter().filter_map(|module| path.strip_prefix(module));
                rests.any(|rest| rest.starts_with("::") && new == format!("{to}{rest}"))
            })
        };
        !it.change.paths.iter().all(is_carried)
    });
}

fn noun(item: &Item) -> &'static str {
    match item.kind {
        ItemKind::Function if item.flags.contains(Flags::HAS_SELF) => "method",
        ItemKind::Function if item.flags.contains(Flags::PROC_MACRO) => "macro",
        kind => kind.noun(),
    }
}
