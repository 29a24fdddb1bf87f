//! Our new lines use an import, a variable, a test's helper or a dependency that the other side
//! removes. Other removed items are API changes, and are reported as those.

use keelson_index::{
    Binder, FileChange, FileId, FileMerge, Flags, ItemKind, Merge, Name, NameUse, Tree, Work,
};

use super::{
    clash::{self, Clash, Removed},
    manifests,
};

/// A cheap first test of whether `ours` can need something that `theirs` removes.
pub(super) fn is_possible(ours: Work<'_>, theirs: Work<'_>) -> bool {
    let writes = ours.change().files.iter().flat_map(|it| &it.hunks).any(|it| !it.after.is_empty());
    writes && theirs.change().files.iter().flat_map(|it| &it.hunks).any(|it| !it.before.is_empty())
}

pub(super) fn find(merge: &Merge<'_>) -> Vec<Clash> {
    let mut clashes = manifests::lost_dependencies(merge);
    for ours in &merge.ours.change().files {
        let Some(file) = ours.after else { continue };
        let is_changed = |it: &FileId| merge.theirs.change().file(it.path()).is_some();
        let parent = merge.ours.tree.parent_of(file).filter(is_changed);
        let parent = parent.and_then(|_| merge.ours.tree.parent_in_use(file));
        for theirs in [Some(file), parent]
            .into_iter()
            .flatten()
            .filter_map(|it| merge.theirs.change().file(it.path()))
        {
            clashes.extend(lost_names(merge, ours, file, theirs));
        }
    }
    for file in merge.files.iter().filter(|it| it.conflict.is_none() && !it.regions.is_empty()) {
        clashes.extend(lost_variables(merge, file).into_iter().flatten());
    }
    clashes
}

/// `theirs` is their change to our `file`, or to its parent module.
fn lost_names(
    merge: &Merge<'_>,
    ours: &FileChange,
    file: FileId,
    theirs: &FileChange,
) -> Vec<Clash> {
    let mut clashes = Vec::new();
    let mut check = |removed, uses: &dyn Fn(Tree<'_>, FileId) -> Vec<NameUse>| {
        let mut written = uses(merge.ours.tree, file);
        written.retain(|it| it.binder == Binder::Scope && ours.has_written(it.place.line));
        let is_broken = |it: &&NameUse| {
            is_unbound_in_merge(merge, file, it, uses)
                && !manifests::names_crate(merge.ours.tree, file, it)
        };
        clashes.extend(
            written
                .iter()
                .find(is_broken)
                .map(|it| clash::needing(merge, file, it.place, removed, theirs)),
        );
    };
    let their_breaks = || merge.theirs.tree.breaks_since(merge.theirs.start).iter();
    for import in merge.theirs.start.lost_imports(theirs, merge.theirs.tree.files()) {
        let is_gone = |it: &keelson_index::Difference| {
            it.change.is_removal() && Name::of(it.change.name()) == import.original
        };
        let has_use = |tree: Tree<'_>, file| {
            [tree.uses_of(file, &[import.name]), tree.calls_needing(file, &import)].concat()
        };
        if has_use(merge.ours.tree, file).is_empty() || their_breaks().any(is_gone) {
            continue;
        }
        check(Removed::Import, &has_use);
    }
    if merge.theirs.start.loses_glob(theirs, merge.theirs.tree.files()) {
        let mut names = merge.ours.tree.names_written(ours);
        names.retain(|&name| !their_breaks().any(|it| Name::of(it.change.name()) == name));
        check(Removed::Import, &|tree, file| tree.uses_of(file, &names));
    }
    let Some(before) = theirs.before else { return clashes };
    let Some(summary) = merge.theirs.start.files()[before].summary() else { return clashes };
    let is_test_file = merge
        .theirs
        .start
        .modules()
        .of_file(before)
        .is_some_and(|it| it.flags.contains(Flags::TEST));
    let is_sound = theirs
        .after
        .and_then(|it| merge.theirs.tree.files()[it].summary())
        .is_some_and(|it| !it.outline.is_damaged);
    for item in theirs.removed.iter().map(|&it| &summary.outline[it]).filter(|_| is_sound) {
        if item.kind.is_named() && (is_test_file || item.flags.contains(Flags::TEST)) {
            check(Removed::Definition, &|tree, file| tree.uses_of(file, &[item.name]));
        }
    }
    clashes
}

fn is_unbound_in_merge(
    merge: &Merge<'_>,
    file: FileId,
    it: &NameUse,
    uses: &dyn Fn(Tree<'_>, FileId) -> Vec<NameUse>,
) -> bool {
    let Some((path, lines, true)) = merge.follow(file.path(), it.place.line..it.place.line + 1)
    else {
        return false;
    };
    let merged =
        merge.tree().files().find(&path).map(|file| uses(merge.tree(), file)).unwrap_or_default();
    merged.iter().any(|other| {
        (other.place.line, other.place.column) == (lines.start, it.place.column)
            && other.binder == Binder::Nothing
    })
}

/// In the functions that both sides edit.
fn lost_variables(merge: &Merge<'_>, file: &FileMerge<'_>) -> Option<Vec<Clash>> {
    let (ours, theirs) = (
        merge.ours.change().file(&file.ours.written.path)?,
        merge.theirs.change().file(&file.theirs.written.path)?,
    );
    let (our_file, their_file) = (ours.after?, theirs.after?);
    let (our_summary, their_summary) = (
        merge.ours.tree.files()[our_file].summary()?,
        merge.theirs.tree.files()[their_file].summary()?,
    );
    if our_summary.outline.is_damaged || their_summary.outline.is_damaged {
        return None;
    }
    let in_function = |written: &keelson_index::Written| {
        let (function, detail) = (written.after, our_summary.detail(written.after));
        let their_detail = theirs
            .written
            .iter()
            .map(|it| their_summary.detail(it.after))
            .find(|it| it.key == detail.key)?;
        if our_summary.outline[function].kind != ItemKind::Function
            || detail.digest == their_detail.digest
        {
            return None;
        }
        let merged_file = merge.tree().files().find(&file.path)?;
        let merged_function =
            merge.tree().files()[merged_file].summary()?.unit_with_key(detail.key)?;
        let already = merge.ours.tree.unbound_variables(our_file, function);
        merge.tree().unbound_variables(merged_file, merged_function).into_iter().find_map(
            |mut it| {
                it.place.line =
                    merge.our_line(file, it.place.line).filter(|&line| ours.has_written(line))?;
                let is_variable = already.iter().all(|other| other.name != it.name)
                    && merge.ours.tree.uses_of(our_file, &[it.name]).is_empty();
                is_variable
                    .then(|| clash::needing(merge, our_file, it.place, Removed::Definition, theirs))
            },
        )
    };
    Some(ours.written.iter().filter_map(in_function).collect())
}
