//! Decisions and the links to them: in one view, and across workers before their branches meet.

mod catalogue;
pub mod commands;
mod conflicts;
mod editor;
mod governing;
mod links;
mod notices;
mod pending;
mod rewrite;
mod site;

use keelson_index::FileId;
use keelson_model::{
    Error, Finding, Location,
    editor::{CodeLens, Completion, Cursor, Hover, Renamable, Rename},
};

use self::catalogue::Catalogue;
pub(crate) use self::governing::governing;
use crate::{Context, Outbox, Swarm, View, analyzer::Analyzer};

pub(crate) struct Decisions;

/// The links that this view is writing, and that `author`'s change will make stale.
pub(crate) fn outdated_by(cx: &Context<'_>, author: &View<'_>) -> Vec<Finding> {
    let catalogue = Catalogue::of(cx.view.tree);
    let mut pending = pending::find(cx, &catalogue);
    pending.retain(|it| it.peer.view.checkout == author.checkout && it.site.is_new(cx));
    pending.iter().map(pending::Pending::describe).collect()
}

impl Analyzer for Decisions {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        let catalogue = Catalogue::of(cx.view.tree);
        links::check(cx, &catalogue, findings);
        findings.extend(pending::find(cx, &catalogue).iter().filter_map(|it| it.finding(cx)));
        findings.extend(conflicts::in_view(cx, &catalogue));
        findings.extend(conflicts::across_workers(cx));
    }

    fn tell(&self, swarm: &Swarm<'_>, outbox: &mut Outbox) {
        notices::tell(swarm, outbox);
    }

    fn hover(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Option<Hover> {
        editor::Open::new(cx, file).hover(cursor)
    }

    fn completions(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Vec<Completion> {
        editor::Open::new(cx, file).completions(cursor).unwrap_or_default()
    }

    fn definitions(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Vec<Location> {
        editor::Open::new(cx, file).definition(cursor).into_iter().collect()
    }

    fn references(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Vec<Location> {
        editor::Open::new(cx, file).references(cursor).unwrap_or_default()
    }

    fn renamable(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Option<Renamable> {
        editor::Open::new(cx, file).renamable(cursor)
    }

    fn rename(
        &self,
        cx: &Context<'_>,
        file: FileId,
        cursor: Cursor,
        new: &str,
    ) -> Option<Result<Rename, Error>> {
        editor::Open::new(cx, file).rename(cursor, new)
    }

    fn lenses(&self, cx: &Context<'_>, file: FileId) -> Vec<CodeLens> {
        editor::Open::new(cx, file).lens().into_iter().collect()
    }
}
