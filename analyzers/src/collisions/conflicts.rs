//! What git will stop at, with the innermost item there.

use std::ops::Range;

use keelson_index::{Conflict, FileEdit, FileMerge, ItemId, Merge, Region, Source, Summary};
use keelson_model::Location;

use super::{
    clash::{self, Clash, Kind, Outcome},
    fate::{self, Fate},
};
use crate::View;

pub(super) fn find(merge: &Merge<'_>, file: &FileMerge<'_>) -> Vec<Clash> {
    let in_regions = |outcome: Outcome| {
        let regions = file.regions.iter().filter(|it| it.source == Source::Conflict);
        regions.map(|region| in_region(merge, file, region, outcome.clone())).collect()
    };
    let whole = |kind, outcome| vec![whole_file(merge, file, kind, outcome)];
    match &file.conflict {
        None => Vec::new(),
        Some(Conflict::Lines) => in_regions(Outcome::Conflict),
        Some(Conflict::Driver(name)) => in_regions(Outcome::Unknown(format!(
            "this file uses the merge driver `{name}`, which Keelson does not run"
        ))),
        Some(Conflict::Deleted) => deleted(merge, file),
        Some(Conflict::WholeFile) => whole(Kind::BothEdit, Outcome::Conflict),
        Some(Conflict::RenamedDifferently) => whole(Kind::BothMove, Outcome::Conflict),
        Some(Conflict::FileAndFolder | Conflict::FolderRenamed) => {
            whole(Kind::Folder, Outcome::Conflict)
        }
        Some(Conflict::Unreadable) => {
            let reason = "a version of the file is too large to read, or missing from this clone";
            whole(Kind::BothEdit, Outcome::Unknown(reason.to_owned()))
        }
    }
}

fn whole_file(merge: &Merge<'_>, file: &FileMerge<'_>, kind: Kind, outcome: Outcome) -> Clash {
    let [ours, theirs] =
        [file.ours, file.theirs].map(|edit| clash::locate(merge.merger, edit, 0..0));
    Clash { kind, subject: String::new(), ours, theirs, original: original(file, 0..0), outcome }
}

/// One side deletes the file. Where it has moved the items, as a split does, that says more.
fn deleted(merge: &Merge<'_>, file: &FileMerge<'_>) -> Vec<Clash> {
    let is_ours_kept = file.ours.after.is_some();
    let kept = if is_ours_kept { file.ours } else { file.theirs };
    let hunks = merge.merger.hunks(file.ancestor.as_ref(), kept.after.as_ref()).unwrap_or_default();
    let in_hunk = |hunk: &keelson_index::Hunk| {
        let (edited, deleted) = (hunk.after.clone(), hunk.before.clone());
        let (ours, theirs) = if is_ours_kept { (edited, deleted) } else { (deleted, edited) };
        let region =
            Region { ancestor: hunk.before.clone(), ours, theirs, source: Source::Conflict };
        in_region(merge, file, &region, Outcome::Conflict)
    };
    let mut moved: Vec<_> = hunks.iter().map(in_hunk).collect();
    moved.retain(|it| matches!(it.kind, Kind::TheyMove | Kind::WeMove));
    if moved.is_empty() {
        let kind = if is_ours_kept { Kind::TheyRemove } else { Kind::WeRemove };
        moved.push(whole_file(merge, file, kind, Outcome::Conflict));
    }
    moved
}

fn in_region(merge: &Merge<'_>, file: &FileMerge<'_>, region: &Region, outcome: Outcome) -> Clash {
    let mut clash = Clash {
        kind: Kind::Lines,
        subject: String::new(),
        ours: clash::locate(merge.merger, file.ours, region.ours.clone()),
        theirs: clash::locate(merge.merger, file.theirs, region.theirs.clone()),
        original: original(file, region.ancestor.clone()),
        outcome,
    };
    let Some(ancestor) = merge.ancestor_of(file) else { return clash };
    let Some(summary) = ancestor.summary() else { return clash };
    let Some(item) = innermost_item(merge, file, summary, region) else { return clash };

    let outline = &summary.outline;
    let unit = outline.ancestors(Some(item)).find(|&it| outline[it].kind.is_unit()).unwrap_or(item);
    let fates = [merge.ours, merge.theirs]
        .map(|work| fate::of(work, &ancestor.path, summary.detail(unit).key));
    // A diff can place a new item inside a neighbour that starts with the same lines.
    if region.ancestor.is_empty() && fates.iter().all(Option::is_none) {
        return clash;
    }
    let [our_fate, their_fate] = fates.map(|it| it.unwrap_or(Fate::Edited));
    clash.kind = match (&our_fate, &their_fate) {
        (Fate::Removed, Fate::Removed | Fate::Moved(_)) | (Fate::Moved(_), Fate::Removed) => {
            return clash;
        }
        (Fate::Removed, _) => Kind::WeRemove,
        (_, Fate::Removed) => Kind::TheyRemove,
        (Fate::Edited, Fate::Edited) => Kind::BothEdit,
        (Fate::Edited, Fate::Moved(_)) => Kind::TheyMove,
        (Fate::Moved(_), Fate::Edited) => Kind::WeMove,
        (Fate::Moved(_), Fate::Moved(_)) => Kind::BothMove,
    };
    let named = if clash.kind == Kind::BothEdit { item } else { unit };
    clash.subject = outline.qualified_name(named);
    for (location, fate) in [(&mut clash.ours, our_fate), (&mut clash.theirs, their_fate)] {
        location.symbol = Some(outline[named].text.to_string());
        if let Fate::Moved(to) = fate {
            *location = *to;
        }
    }
    clash
}

/// A side that deletes a function takes a blank line along, so the side with less there decides.
fn innermost_item(
    merge: &Merge<'_>,
    file: &FileMerge<'_>,
    summary: &Summary,
    region: &Region,
) -> Option<ItemId> {
    let touched = |edit: &FileEdit| {
        let hunks = merge.merger.hunks(file.ancestor.as_ref(), edit.after.as_ref())?;
        let mut lines = hunks.iter().map(|it| &it.before);
        let is_within =
            |it: &&Range<u32>| it.start <= region.ancestor.end && region.ancestor.start <= it.end;
        lines.find(is_within).cloned()
    };
    let lines = [file.ours, file.theirs]
        .into_iter()
        .filter_map(touched)
        .min_by_key(|it| (it.len(), it.start))?;
    let item = summary.items_around(lines).next()?;
    let kind = summary.outline[item].kind;
    (kind.is_named() && kind != keelson_index::ItemKind::Module).then_some(item)
}

fn original(file: &FileMerge<'_>, lines: Range<u32>) -> Option<Location> {
    file.ancestor.as_ref().map(|it| View::locate_lines(&it.path, it.blob.id, lines))
}
