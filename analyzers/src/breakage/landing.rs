//! The uses that would be broken on the base if a merge landed. The view is that merge.

use keelson_index::Fit;

use super::{
    Break,
    records::Stage,
    uses::{self, Use},
};
use crate::{Context, obstacle::Unmigrated};

/// By the breaks that the merge declares.
pub(crate) fn left_by_declared<'a>(cx: &'a Context<'a>) -> Vec<Unmigrated> {
    let is_new = |declared: &Break<'_>| cx.has_changed(&declared.file.path);
    let left = |declared: Break<'a>| due(cx, &declared, &uses::all_files(cx.view.tree), |_| true);
    records(cx).filter(is_new).flat_map(left).collect()
}

/// By the merge's own lines, which use the old form of a break that has landed.
pub(crate) fn written_for_landed<'a>(cx: &'a Context<'a>) -> Vec<Unmigrated> {
    let changed = uses::changed_files(cx.view.change());
    let is_landed = |declared: &Break<'_>| !cx.has_changed(&declared.file.path);
    let written =
        |declared: Break<'a>| due(cx, &declared, &changed, |it| it.is_written_in(cx.view.work()));
    records(cx).filter(is_landed).flat_map(written).collect()
}

/// Only those whose syntax shows that they cannot compile.
pub(crate) fn left_by_undeclared<'a>(cx: &'a Context<'a>) -> Vec<Unmigrated> {
    let (view, declared) = (cx.view, Vec::from_iter(records(cx)));
    let differences = view.tree.breaks_since(view.fork).iter().filter(|it| !it.is_doubtful);
    let changes = differences.map(|it| &it.change);
    let changes =
        Vec::from_iter(changes.filter(|&change| !declared.iter().any(|it| it.licenses(change))));
    let found = uses::find(view.tree, &changes, &uses::all_files(view.tree));
    let broken = found.iter().filter(|it| it.is_certain() && it.site.fit == Fit::Old);
    broken
        .map(|it| describe(cx, it, format!("still uses the old API of `{}`", it.change.path())))
        .collect()
}

fn records<'a>(cx: &'a Context<'a>) -> impl Iterator<Item = Break<'a>> {
    let all = cx.view.files().breaks();
    all.map(|(id, file, record)| Break { id, file, record, holder: cx.view, landed: None })
}

fn due<'a>(
    cx: &'a Context<'a>,
    declared: &Break<'a>,
    files: &[keelson_index::FileId],
    is_wanted: impl Fn(&Use<'a>) -> bool,
) -> Vec<Unmigrated> {
    let (swarm, view) = (cx.swarm, cx.view);
    let mut doubtful = view.tree.breaks_since(view.fork).iter().filter(|it| it.is_doubtful);
    let doubtful = Vec::from_iter(doubtful.by_ref().map(|it| &it.change));
    let mut sites = declared.sites(swarm, view, files);
    // The author has compiled the crate that changes.
    sites.retain(|it| {
        it.is_certain()
            && (!it.is_at_home || it.site.fit == Fit::Old)
            && !doubtful.iter().any(|change| change.is_same(it.change))
            && is_wanted(it)
            && declared.stage(swarm, view, it) == Some(Stage::Due)
    });
    let text = |it: &Use<'_>| {
        format!("still uses the old API of `{}` (break `{}`)", it.change.path(), declared.id)
    };
    sites.iter().map(|it| describe(cx, it, text(it))).collect()
}

fn describe(cx: &Context<'_>, it: &Use<'_>, text: String) -> Unmigrated {
    Unmigrated {
        location: it.location(),
        text,
        owners: cx.swarm.owners_of(cx.view, &it.file.path).owners,
    }
}
