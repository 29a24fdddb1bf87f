//! Merges that Cargo rejects: a key twice in one table, or a dependency that one side removes and
//! the other starts to use.

use keelson_index::{
    Binder, FileChange, FileId, FileMerge, Flags, Merge, Name, NameUse, Place, Source, Tree,
};
use keelson_model::TargetKind;
use toml::de::{DeTable, DeValue};

use super::clash::{self, Clash, Kind, Outcome, Removed};

/// Each side's TOML file is valid, and their merge is not.
pub(super) fn invalid_merge(merge: &Merge<'_>, file: &FileMerge<'_>) -> Option<Clash> {
    let is_toml = file.path.ends_with(".toml") || file.path.file_name() == "Cargo.lock";
    let has = |source| file.regions.iter().any(|it| it.source == source);
    if !is_toml
        || file.conflict.is_some()
        || !(has(Source::Ours) && has(Source::Theirs) || has(Source::Union))
    {
        return None;
    }
    let read = |version: &Option<_>| merge.merger.read_text(version.as_ref()?);
    let merged = read(&file.result)?;
    let key = merged.get(DeTable::parse(&merged).err()?.span()?)?;
    let locate = |edit: &keelson_index::FileEdit| {
        let text = read(&edit.after).filter(|it| DeTable::parse(it).is_ok())?;
        let hunks = merge.merger.hunks(file.ancestor.as_ref(), edit.after.as_ref())?;
        let written = || hunks.iter().flat_map(|it| it.after.clone());
        let has_key =
            |&line: &u32| text.lines().nth(line as usize).is_some_and(|it| it.contains(key));
        let line = written().find(has_key).or_else(|| written().next()).unwrap_or_default();
        Some(clash::locate(merge.merger, edit, line..line + 1))
    };
    Some(Clash {
        kind: Kind::AddedTwice,
        subject: key.to_owned(),
        ours: locate(file.ours)?,
        theirs: locate(file.theirs)?,
        original: None,
        outcome: Outcome::CannotCompile,
    })
}

pub(super) fn lost_dependencies(merge: &Merge<'_>) -> Vec<Clash> {
    let tree = merge.ours.tree;
    let mut clashes = Vec::new();
    for ours in &merge.ours.change().files {
        let Some((file, package)) = ours.after.zip(tree.graph().package_of(&ours.path)) else {
            continue;
        };
        let package = &tree.graph().packages[package];
        let is_manifest = ours.path == package.manifest;
        let source = if is_manifest { &package.workspace } else { &package.manifest };
        let Some(theirs) = merge.theirs.change().file(source).filter(|it| it.after.is_some())
        else {
            continue;
        };
        let places = if is_manifest {
            lost_from_workspace(merge, ours, theirs)
        } else {
            lost_from_package(merge, ours, file, theirs)
        };
        let found = places.into_iter().flatten();
        clashes.extend(
            found.map(|place| clash::needing(merge, file, place, Removed::Dependency, theirs)),
        );
    }
    clashes
}

/// Whether a path starts with the name of a dependency, and so needs no import.
pub(super) fn names_crate(tree: Tree<'_>, file: FileId, it: &NameUse) -> bool {
    let manifest =
        tree.graph().package_of(file.path()).map(|at| &tree.graph().packages[at].manifest);
    let dependencies = || manifest.and_then(|path| dependencies(tree, path)).unwrap_or_default();
    it.may_be_crate && dependencies().iter().any(|dependency| dependency.name() == it.name)
}

fn lost_from_package(
    merge: &Merge<'_>,
    ours: &FileChange,
    file: FileId,
    theirs: &FileChange,
) -> Option<Vec<Place>> {
    let (tree, path) = (merge.ours.tree, &theirs.path);
    let summary = tree.files()[file].summary()?;
    let kept = dependencies(merge.theirs.tree, path)?;
    let mut lost = dependencies(merge.theirs.start, path)?;
    lost.retain(|it| it.table != Table::Workspace && !kept.contains(it));
    let mut uses = tree.uses_of(file, &Vec::from_iter(lost.iter().map(Dependency::name)));
    uses.retain(|it| {
        it.may_be_crate && it.binder != Binder::Scope && ours.has_written(it.place.line)
    });
    if uses.is_empty() {
        return None;
    }
    let (merged, mount) = (dependencies(merge.tree(), path)?, tree.modules().of_file(file)?);
    let is_build_script = mount.krate.is_some_and(|it| {
        tree.graph().packages[it.package].targets[it.target].kind == TargetKind::Build
    });
    uses.retain(|it| {
        let is_test = (mount.flags | summary.outline[it.item].flags).contains(Flags::TEST);
        let serves = |dependency: &Dependency| match dependency.table {
            Table::Normal => !is_build_script,
            Table::Dev => is_test,
            Table::Build => is_build_script,
            Table::Workspace => false,
        };
        !merged.iter().any(|dependency| dependency.name() == it.name && serves(dependency))
    });
    Some(uses.iter().map(|it| it.place).collect())
}

/// Our new `workspace = true` entries that the merged workspace no longer lists.
fn lost_from_workspace(
    merge: &Merge<'_>,
    ours: &FileChange,
    theirs: &FileChange,
) -> Option<Vec<Place>> {
    let mut inherited = dependencies(merge.ours.tree, &ours.path)?;
    let lists = |tree, key: &str| {
        dependencies(tree, &theirs.path)
            .map(|all| all.iter().any(|it| it.table == Table::Workspace && it.key == key))
    };
    inherited.retain(|it| {
        it.is_inherited
            && ours.has_written(it.place.line)
            && lists(merge.theirs.start, &it.key) == Some(true)
            && lists(merge.theirs.tree, &it.key) == Some(false)
            && lists(merge.tree(), &it.key) == Some(false)
    });
    Some(inherited.iter().map(|it| it.place).collect())
}

struct Dependency {
    key: String,
    table: Table,
    is_inherited: bool,
    place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Table {
    Normal,
    Dev,
    Build,
    Workspace,
}

impl Dependency {
    fn name(&self) -> Name {
        Name::of(&self.key.replace('-', "_"))
    }
}

impl PartialEq for Dependency {
    fn eq(&self, other: &Dependency) -> bool {
        (&self.key, self.table) == (&other.key, other.table)
    }
}

/// Nothing for a manifest that does not parse.
fn dependencies(tree: Tree<'_>, manifest: &str) -> Option<Vec<Dependency>> {
    let text = tree.files().get(manifest)?.text()?;
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let mut tables = vec![(
        Table::Workspace,
        child(&root, "workspace").and_then(|it| child(it, "dependencies")),
    )];
    let targets = child(&root, "target").and_then(DeValue::as_table).into_iter().flatten();
    for scope in targets.map(|(_, scope)| scope.get_ref()).chain([&root]) {
        let names = [
            (Table::Normal, "dependencies"),
            (Table::Dev, "dev-dependencies"),
            (Table::Build, "build-dependencies"),
        ];
        tables.extend(names.map(|(table, name)| (table, child(scope, name))));
    }
    let mut found = Vec::new();
    for (table, entries) in tables {
        for (key, entry) in entries.and_then(DeValue::as_table).into_iter().flatten() {
            let (above, span) = (&text[..key.span().start], key.span());
            let column = span.start - above.rfind('\n').map_or(0, |at| at + 1);
            found.push(Dependency {
                key: key.get_ref().to_string(),
                table,
                is_inherited: child(entry.get_ref(), "workspace").is_some(),
                place: Place {
                    line: above.matches('\n').count() as u32,
                    column: column as u32,
                    len: span.len() as u32,
                },
            });
        }
    }
    Some(found)
}

fn child<'a, 'text>(value: &'a DeValue<'text>, key: &str) -> Option<&'a DeValue<'text>> {
    Some(value.get(key)?.get_ref())
}
