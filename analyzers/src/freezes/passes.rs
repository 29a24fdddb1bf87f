//! The changes that a freeze lets through, so that it traps nobody.

use keelson_index::{File, FileChange, Files, ItemId, ItemKind, Name, Summary};
use keelson_model::Freeze;

use crate::{Context, View};

pub(super) fn any(
    cx: &Context<'_>,
    freeze: &Freeze,
    change: &FileChange,
    before: &Files,
    after: &Files,
) -> bool {
    let Some(file) = change.after.map(|id| &*after[id]) else {
        // Only a merge of someone who may delete the file can pass.
        return entitled(cx, freeze).any(|view| view.files().get(&freeze.path).is_none());
    };
    if is_revert(cx, freeze, file) {
        return true;
    }
    let (Some(old), Some(new)) =
        (change.before.and_then(|id| before[id].summary()), file.summary())
    else {
        return false;
    };
    if is_ack(change, old, new) {
        return true;
    }
    let merged: Vec<_> =
        entitled(cx, freeze).filter_map(|it| it.files().get(&freeze.path)?.summary()).collect();
    let broken = broken_names(cx);
    let uses_break = |summary: &Summary, unit: ItemId| {
        broken.iter().any(|&name| summary.unit_mentions(unit, name))
    };
    let is_written_fairly = |written: &keelson_index::Written| {
        let detail = new.detail(written.after);
        let is_merged = |it: &Summary| {
            it.unit_with_key(detail.key).is_some_and(|unit| it.detail(unit).digest == detail.digest)
        };
        merged.iter().any(|it| is_merged(it))
            || written
                .before
                .is_some_and(|(from, unit)| Some(from) == change.before && uses_break(old, unit))
            || new.outline[written.after].kind == ItemKind::Use && !broken.is_empty()
    };
    let is_removed_fairly = |&unit: &ItemId| {
        merged.iter().any(|it| it.unit_with_key(old.detail(unit).key).is_none())
            || old.outline[unit].kind == ItemKind::Use && !broken.is_empty()
    };
    let touches_code = !change.written.is_empty() || !change.removed.is_empty();
    touches_code
        && change.written.iter().all(is_written_fairly)
        && change.removed.iter().all(is_removed_fairly)
}

/// The file goes back to what it was at this worker's fork, or lately on the base, or is the base's.
pub(super) fn is_revert(cx: &Context<'_>, freeze: &Freeze, file: &File) -> bool {
    let trees = cx.view.base.map(|base| base.tree).into_iter().chain([cx.view.fork]);
    trees.filter_map(|tree| tree.files().get(&file.path)).any(|it| it.id == file.id)
        || freeze.earlier_versions.contains(&file.id.to_string())
}

/// Only the lines of existing links have changed.
fn is_ack(change: &FileChange, old: &Summary, new: &Summary) -> bool {
    let is_link = |summary: &Summary, line: u32| {
        summary.links.iter().any(|it| (it.id.line..=it.last.line).contains(&line))
    };
    change.written.iter().all(|written| written.before.is_some())
        && change.hunks.iter().all(|hunk| {
            !hunk.before.is_empty()
                && hunk.before.clone().all(|line| is_link(old, line))
                && hunk.after.clone().all(|line| is_link(new, line))
        })
}

/// The other views whose work on the file is allowed, and may have been merged into this one.
fn entitled<'a>(cx: &'a Context<'_>, freeze: &'a Freeze) -> impl Iterator<Item = &'a View<'a>> {
    cx.swarm.views.iter().filter(move |view| {
        let is_allowed =
            view.workers.contains(&&*freeze.splitter) || super::is_exempt(view, freeze);
        is_allowed
            && view.checkout != cx.view.checkout
            && view.change().file(&freeze.path).is_some()
    })
}

/// The items that the view's open breaks change: code that names one may have to be migrated.
fn broken_names(cx: &Context<'_>) -> Vec<Name> {
    let open = cx.view.files().breaks().filter(|(_, _, record)| !record.closed);
    open.flat_map(|(_, _, record)| &record.changes).map(|change| Name::of(change.name())).collect()
}
