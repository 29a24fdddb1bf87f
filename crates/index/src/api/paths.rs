//! Finds an item of one tree in another, by its path, and tells whether the two are alike.

use crate::{
    CrateId, Digest, Flags, ItemKind, Name,
    resolve::{Def, Res, Resolver},
    summary::Namespace,
};

/// The root in `here` of a crate of `there`.
pub(super) fn root_in(here: &Resolver<'_>, there: &Resolver<'_>, krate: CrateId) -> Option<Def> {
    let old = &there.graph.packages[krate.package];
    let (package, wanted) = (here.graph.named(&old.name)?, &old.targets[krate.target]);
    let target = here.graph.packages[package]
        .targets
        .iter()
        .position(|it| (it.kind, &it.name) == (wanted.kind, &wanted.name))?;
    here.root(CrateId { package, target })
}

/// What the path at which `here` declares an item leads to in `there`.
pub(super) fn at_same_path(here: &Resolver<'_>, def: Def, there: &Resolver<'_>) -> Option<Res> {
    let root = root_in(there, here, here.krate(def)?)?;
    let res = there.below(root, &canonical_names(here, def), namespace(here, def))?.res;
    res.def().is_none_or(|it| !there.has(it, Flags::TEST)).then_some(res)
}

/// The path at which an item is declared, as in `pager::io::Page`.
pub(super) fn canonical_path(resolver: &Resolver<'_>, def: Def) -> String {
    let krate =
        resolver.krate(def).map(|it| &*resolver.graph.packages[it.package].targets[it.target].name);
    let mut names: Vec<&str> = on_path(resolver, def).map(|it| &*it.text).chain(krate).collect();
    names.reverse();
    names.join("::")
}

pub(super) fn namespace(resolver: &Resolver<'_>, def: Def) -> Namespace {
    let fits = |&namespace: &Namespace| resolver.item(def).is_none_or(|it| it.is_in(namespace));
    Namespace::ALL.into_iter().find(fits).unwrap_or(Namespace::Type)
}

/// Nothing about it can differ, since its file declares the same.
pub(super) fn is_same_item(old: &Resolver<'_>, was: Def, new: &Resolver<'_>, is: Def) -> bool {
    was.item == is.item
        && old.outline(was.mount) == new.outline(is.mount)
        && old.path_of(was.mount) == new.path_of(is.mount)
}

/// All that a rename leaves of an item: its kind, its types as they are spelled, and its members' names.
pub(super) fn shape(resolver: &Resolver<'_>, def: Def) -> Digest {
    let Some(item) = resolver.item(def) else { return Digest::default() };
    let fragments = std::iter::once(&item.signature.shape).chain(&item.signature.offers);
    let own = fragments.fold(
        Digest::default().with(item.kind as u8).with(item.visibility as u8),
        |digest, it| {
            it.paths
                .iter()
                .filter_map(|path| path.last())
                .fold(digest.with(it.tokens), |digest, &name| digest.with(name))
        },
    );
    resolver
        .children(def)
        .filter(|(_, it)| it.kind.is_named())
        .fold(own, |digest, (_, it)| digest.with(it.name))
}

pub(super) fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn canonical_names(resolver: &Resolver<'_>, def: Def) -> Vec<Name> {
    let mut names: Vec<Name> = on_path(resolver, def).map(|it| it.name).collect();
    names.reverse();
    names
}

/// The item, then the modules around it. An exported macro belongs to the root.
pub(super) fn on_path<'a>(
    resolver: &Resolver<'a>,
    def: Def,
) -> impl Iterator<Item = &'a crate::Item> {
    let depth = if resolver.has(def, Flags::MACRO_EXPORT) { 1 } else { usize::MAX };
    let items = resolver.ancestors(def).take(depth).filter_map(|it| resolver.item(it));
    items.filter(|it| it.kind != ItemKind::MacroCall)
}
