//! Both sides declare one name, field, variant, import or implementation.

use keelson_index::{Declaration, DeclarationKind, ItemKind, Merge, Tree, Work};
use keelson_model::Location;

use super::clash::{Clash, Kind, Outcome};
use crate::View;

/// Where git conflicts on two such additions, this takes the place of that clash.
pub(super) fn add(merge: &Merge<'_>, is_with_base: bool, clashes: &mut Vec<Clash>) {
    let Work { start, tree } = merge.ours;
    let ours = match is_with_base {
        true => tree.declared_with_landed(start),
        false => tree.declared_since(start).into(),
    };
    if ours.is_empty() {
        return;
    }
    let theirs = merge.theirs.tree.declared_since(merge.theirs.start);
    let mut pairs: Vec<_> =
        ours.iter().filter_map(|it| Some((it, rivals(theirs, it).next()?))).collect();
    pairs.sort_by_key(|(ours, _)| (ours.file, ours.item, ours.place));
    pairs.dedup_by_key(|(ours, _)| (ours.file, ours.place));

    let mut reported: Vec<String> = Vec::new();
    for (ours, theirs) in pairs {
        let (subject, location) = (subject(merge, ours), locate(merge.ours.tree, ours));
        // Where a type collides, its members do as a matter of course.
        if reported
            .iter()
            .any(|it| subject.strip_prefix(it).is_some_and(|rest| rest.starts_with("::")))
        {
            continue;
        }
        let is_here = |it: &Clash| {
            it.outcome == Outcome::Conflict
                && it.ours.path == location.path
                && (it.ours.line..=it.ours.end_line).contains(&location.line)
        };
        let outcome = if rivals(merge.declared(), ours).count() > 1 {
            Outcome::CannotCompile
        } else if clashes.iter().any(is_here)
            && is_new(merge.ours, ours)
            && differs(merge, ours, theirs)
        {
            clashes.retain(|it| !is_here(it) || it.kind == Kind::AddedTwice);
            Outcome::Conflict
        } else {
            continue;
        };
        reported.push(subject.clone());
        let theirs = locate(merge.theirs.tree, theirs);
        clashes.push(Clash {
            kind: Kind::AddedTwice,
            subject,
            ours: location,
            theirs,
            original: None,
            outcome,
        });
    }
}

/// Those of `all`, which is sorted by address, that cannot stand beside `declaration`.
fn rivals<'a>(
    all: &'a [Declaration],
    declaration: &Declaration,
) -> impl Iterator<Item = &'a Declaration> {
    let rest = &all[all.partition_point(|it| it.address < declaration.address)..];
    rest.iter()
        .take_while(|it| it.address == declaration.address)
        .filter(|it| it.excludes(declaration))
}

fn is_new(work: Work<'_>, declaration: &Declaration) -> bool {
    let Some(summary) = work.tree.files()[declaration.file].summary() else { return false };
    let name = summary.outline.qualified_name(declaration.item);
    let before = work.start.files().get(declaration.file.path()).and_then(|it| it.summary());
    declaration.kind == DeclarationKind::Item
        && before.is_none_or(|it| it.outline.ids().all(|id| it.outline.qualified_name(id) != name))
}

fn differs(merge: &Merge<'_>, ours: &Declaration, theirs: &Declaration) -> bool {
    let digest = |tree: Tree<'_>, it: &Declaration| {
        Some(tree.files()[it.file].summary()?.detail(it.item).digest)
    };
    digest(merge.ours.tree, ours) != digest(merge.theirs.tree, theirs)
}

fn locate(tree: Tree<'_>, declaration: &Declaration) -> Location {
    let file = &tree.files()[declaration.file];
    match declaration.kind {
        DeclarationKind::Import => View::locate(file, declaration.place).marked(),
        _ => View::locate_item(file, declaration.item).marked(),
    }
}

/// As in `pager::io::Page::read` or `impl Default for Page`.
fn subject(merge: &Merge<'_>, declaration: &Declaration) -> String {
    let tree = merge.ours.tree;
    let file = &tree.files()[declaration.file];
    let Some(summary) = file.summary() else { return String::new() };
    let item = &summary.outline[declaration.item];
    let implementation =
        |nth| item.trait_label(nth).map(|it| format!("impl {it} for {}", item.text));
    let described = match declaration.kind {
        DeclarationKind::Import => merge.merger.spelling(file, declaration.place),
        DeclarationKind::Derive(nth) => implementation(nth),
        DeclarationKind::Item => implementation(0).filter(|_| item.kind == ItemKind::Impl),
    };
    described.unwrap_or_else(|| {
        let mount = tree.modules().of_file(declaration.file);
        let krate = mount
            .and_then(|it| it.krate)
            .map(|it| &tree.graph().packages[it.package].targets[it.target]);
        let name = summary.outline.qualified_name(declaration.item);
        let parts = [krate.map_or("crate", |it| &it.name), mount.map_or("", |it| &it.path), &name];
        Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("::")
    })
}
