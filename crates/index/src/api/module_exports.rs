//! The names that one module exports, and where each leads in the later tree.

use super::paths::{at_same_path, is_same_item};
use crate::{
    Flags, ItemKind, Name, Visibility,
    resolve::{Def, Res, Resolver},
    summary::Namespace,
};

/// Its paths start at the module.
#[derive(Default)]
pub(super) struct ModuleExports {
    pub(super) items: Vec<(Def, Export)>,
    /// The crate's own modules among them, each with what it is now.
    pub(super) modules: Vec<(Def, Option<Def>, String)>,
    /// The items that a name no longer leads to just as they were.
    pub(super) disturbed: Vec<Def>,
    /// Names of other people's items that are gone, each with its `use`.
    pub(super) lost_foreign: Vec<(String, Def)>,
}

pub(super) struct Export {
    pub(super) path: String,
    pub(super) now: Option<Res>,
}

impl ModuleExports {
    /// Of a module of `old` below `root`, which has become `now` in `new`.
    pub(super) fn between(
        old: &Resolver<'_>,
        new: &Resolver<'_>,
        root: Def,
        module: Def,
        now: Option<Def>,
    ) -> ModuleExports {
        let mut exports = ModuleExports::default();
        let sources = public_names(old, module);
        for sources in sources.chunk_by(|a, b| a.0 == b.0) {
            let (text, declared) = sources[0];
            let (name, mut previous) = (Name::of(text), None);
            // A lookup that finds nothing is the slowest, since it searches every glob.
            let may_be_in = |&namespace: &Namespace| {
                let mut items = sources.iter().filter_map(|&(_, def)| old.item(def));
                items.any(|it| !it.kind.is_named() || it.is_in(namespace))
            };
            for namespace in Namespace::ALL.into_iter().filter(may_be_in) {
                let Some(was) = public(old, module, name, namespace) else { continue };
                if previous.replace(was) == Some(was) {
                    continue;
                }
                // What is foreign is taken to be in every namespace, so any one will do.
                let namespaces =
                    if was.def().is_some() { &[namespace][..] } else { &Namespace::ALL };
                let is = now
                    .and_then(|now| namespaces.iter().find_map(|&it| public(new, now, name, it)));
                if is.is_none() && now.is_some_and(|now| may_be_hidden(old, new, module, now, name))
                {
                    continue;
                }
                let Res::Def(def) = was else {
                    exports.lost_foreign.extend(is.is_none().then(|| (text.to_owned(), declared)));
                    continue;
                };
                let is_own_module =
                    old.kind(def) == ItemKind::Module && old.krate(def) == old.krate(root);
                if is_own_module && is.is_none_or(|it| it.def().is_some()) {
                    exports.modules.push((def, is.and_then(Res::def), text.to_owned()));
                }
                if !is.and_then(Res::def).is_some_and(|now| is_same_item(old, def, new, now)) {
                    exports.disturbed.push(def);
                }
                for other in alternatives(old, module, name, namespace).filter(|&it| it != def) {
                    let kept = at_same_path(old, other, new).filter(|&it| {
                        now.is_some_and(|now| {
                            alternatives(new, now, name, namespace).any(|def| Res::Def(def) == it)
                        })
                    });
                    let now = kept.or(is.filter(|_| at_same_path(old, other, new).is_some()));
                    exports.items.push((other, Export { path: text.to_owned(), now }));
                }
                exports.items.push((def, Export { path: text.to_owned(), now: is }));
            }
        }
        exports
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

/// The names that a module may export, once for each item or `use` that brings one in. Sorted.
fn public_names<'a>(resolver: &Resolver<'a>, module: Def) -> Vec<(&'a str, Def)> {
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
                .filter(|it| it.name.is_some_and(|name| name != Name::UNNAMED))
                .map(|it| (&*it.text, at(it.item))),
        );
        for (glob, target) in resolver.imported(source, None, Namespace::Type) {
            sources.extend(
                target.res.def().filter(|it| is_public(glob.item) && !sources.contains(it)),
            );
        }
        sources.extend(resolver.included_in(source));
        next += 1;
    }
    // `#[macro_export]` puts a macro in its crate's root, from which a glob passes it on.
    for root in sources.into_iter().filter(|&it| resolver.is_root(it)) {
        let exported = resolver.macros().filter(|&(def, it)| {
            it.flags.contains(Flags::MACRO_EXPORT) && resolver.krate(def) == resolver.krate(root)
        });
        names.extend(exported.map(|(def, it)| (&*it.text, def)));
    }
    names.sort_unstable();
    names
}
