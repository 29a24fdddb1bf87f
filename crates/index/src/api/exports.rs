//! Every path by which other crates could name an item, and where each leads in the later tree.

use std::collections::VecDeque;

use keelson_model::TargetKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::counterparts::{at_same_path, is_same_item, root_in};
use crate::{
    CrateId, Flags, ItemKind, MountId, Name, Visibility,
    resolve::{Def, Res, Resolver},
    summary::Namespace,
};

#[derive(Default)]
pub(super) struct Exports {
    /// Shortest first.
    paths: FxHashMap<Def, Vec<Export>>,
    /// The items that some path no longer leads to just as they were.
    disturbed: Vec<Def>,
    /// Paths to other people's items that are gone, each with its `use`.
    lost_foreign: Vec<(String, Def)>,
    /// The packages that were walked, by the name of their library.
    packages: Vec<(String, usize)>,
}

pub(super) struct Export {
    pub(super) path: String,
    pub(super) now: Option<Res>,
}

impl Exports {
    /// Of the libraries that hold one of the `changed` files of `old`.
    pub(super) fn between(old: &Resolver<'_>, new: &Resolver<'_>, changed: &[MountId]) -> Exports {
        let mut crates: Vec<CrateId> =
            changed.iter().filter_map(|&it| old.modules[it].krate).collect();
        crates.sort_unstable();
        crates.dedup();
        let mut exports = Exports::default();
        for krate in crates {
            let target = &old.graph.packages[krate.package].targets[krate.target];
            if let Some(root) = old.root(krate).filter(|_| target.kind == TargetKind::Lib) {
                exports.packages.push((target.name.clone(), krate.package));
                exports.walk(old, new, root, root_in(new, old, krate), &target.name);
            }
        }
        exports
    }

    pub(super) fn of(&self, def: Def) -> &[Export] {
        self.paths.get(&def).map_or(&[], Vec::as_slice)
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
        root: Def,
        new_root: Option<Def>,
        name: &str,
    ) {
        let mut queue = VecDeque::from([(root, new_root, name.to_owned())]);
        let mut walked = FxHashSet::from_iter([(root, new_root)]);
        while let Some((module, now, prefix)) = queue.pop_front() {
            for (text, declared) in public_names(old, module, module == root) {
                let name = Name::of(text);
                let mut previous = None;
                for namespace in Namespace::ALL {
                    let Some(was) = public(old, module, name, namespace) else { continue };
                    if previous.replace(was) == Some(was) {
                        continue;
                    }
                    // What is foreign is taken to be in every namespace, so any one will do.
                    let namespaces =
                        if was.def().is_some() { &[namespace][..] } else { &Namespace::ALL };
                    let is = now.and_then(|now| {
                        namespaces.iter().find_map(|&it| public(new, now, name, it))
                    });
                    if is.is_none()
                        && now.is_some_and(|now| may_be_hidden(old, new, module, now, name))
                    {
                        continue;
                    }
                    let path = format!("{prefix}::{text}");
                    let Res::Def(def) = was else {
                        self.lost_foreign.extend(is.is_none().then_some((path, declared)));
                        continue;
                    };
                    let is_own_module =
                        old.kind(def) == ItemKind::Module && old.krate(def) == old.krate(root);
                    let is_known = is.is_none_or(|it| it.def().is_some());
                    if is_own_module && is_known && walked.insert((def, is.and_then(Res::def))) {
                        queue.push_back((def, is.and_then(Res::def), path.clone()));
                    }
                    if !is.and_then(Res::def).is_some_and(|now| is_same_item(old, def, new, now)) {
                        self.disturbed.push(def);
                    }
                    for other in alternatives(old, module, name, namespace).filter(|&it| it != def)
                    {
                        let kept = at_same_path(old, other, new).filter(|&it| {
                            now.is_some_and(|now| {
                                alternatives(new, now, name, namespace)
                                    .any(|def| Res::Def(def) == it)
                            })
                        });
                        let now = kept.or(is.filter(|_| at_same_path(old, other, new).is_some()));
                        self.paths
                            .entry(other)
                            .or_default()
                            .push(Export { path: path.clone(), now });
                    }
                    self.paths.entry(def).or_default().push(Export { path, now: is });
                }
            }
        }
    }
}

/// A name that seems gone from a module may be in text that does not parse, or come from a macro.
pub(super) fn may_be_hidden(
    old: &Resolver<'_>,
    new: &Resolver<'_>,
    was: Def,
    is: Def,
    name: Name,
) -> bool {
    let is_given_to_macro = |resolver: &Resolver<'_>, scope: Def| {
        let mut calls = resolver.children(scope).filter(|(_, it)| it.kind == ItemKind::MacroCall);
        calls.any(|(_, it)| it.signature.shape.paths.iter().any(|names| names.contains(&name)))
    };
    new.outline(is.mount).is_damaged || is_given_to_macro(new, is) && !is_given_to_macro(old, was)
}

fn public(resolver: &Resolver<'_>, module: Def, name: Name, namespace: Namespace) -> Option<Res> {
    let binding = resolver.segment(Res::Def(module), name, namespace)?;
    let is_test = binding.res.def().is_some_and(|def| resolver.has(def, Flags::TEST));
    (binding.visibility == Visibility::Public && !is_test).then_some(binding.res)
}

/// What each `cfg` alternative of a re-export leads to.
fn alternatives(
    resolver: &Resolver<'_>,
    module: Def,
    name: Name,
    namespace: Namespace,
) -> impl Iterator<Item = Def> {
    let outline = resolver.outline(module.mount);
    let imports = resolver.imported(module, Some(name), namespace);
    imports
        .filter(|(it, _)| outline[it.item].visibility == Visibility::Public)
        .filter_map(|(_, it)| it.res.def())
}

/// The names that a module may export, each with the item that brings it in.
fn public_names<'a>(resolver: &Resolver<'a>, module: Def, is_root: bool) -> Vec<(&'a str, Def)> {
    let mut names = Vec::new();
    let mut sources = vec![module];
    let mut next = 0;
    while let Some(&source) = sources.get(next) {
        let outline = resolver.outline(source.mount);
        let is_public = |id| {
            outline[id].visibility == Visibility::Public && !outline[id].flags.contains(Flags::TEST)
        };
        let at = |id| Def { item: Some(id), ..source };
        let items = outline
            .children(source.item)
            .filter(|&id| is_public(id) && outline[id].kind.is_named());
        names.extend(items.map(|id| (&*outline[id].text, at(id))));
        let imports = outline
            .imports
            .iter()
            .filter(|it| outline[it.item].parent == source.item && is_public(it.item));
        names.extend(
            imports
                .filter(|it| it.name.is_some() && &*it.text != "_")
                .map(|it| (&*it.text, at(it.item))),
        );
        for (glob, target) in resolver.imported(source, None, Namespace::Type) {
            sources.extend(
                target.res.def().filter(|it| is_public(glob.item) && !sources.contains(it)),
            );
        }
        next += 1;
    }
    let mounts =
        resolver.modules.mounts().filter(|(_, it)| is_root && it.krate == resolver.krate(module));
    for (mount, _) in mounts {
        let outline = resolver.outline(mount);
        let macros = outline.ids().filter(|&id| outline[id].flags.contains(Flags::MACRO_EXPORT));
        names.extend(macros.map(|id| (&*outline[id].text, Def { mount, item: Some(id) })));
    }
    names.sort_unstable();
    names.dedup_by_key(|(text, _)| *text);
    names
}
