//! Decisions and the links to them: in one view, and across workers before their branches meet.

mod blocked;
mod catalogue;
pub mod commands;
mod conflicts;
mod deciders;
mod dropped;
mod editor;
mod for_tasks;
mod governing;
mod linked_edits;
mod links;
mod notices;
mod pending;
mod renames;
mod rewrite;
mod site;

use keelson_index::FileId;
use keelson_model::{
    Error, Finding, Location,
    editor::{CodeLens, Completion, Cursor, Hover, Renamable, Rename},
};
use keelson_records::LinkStatus;

pub use self::{blocked::waits, for_tasks::KnownDecisions};
use self::{catalogue::Catalogue, site::Site};
pub(crate) use self::{
    for_tasks::{certain_conflicts, conflicts_with_others},
    governing::governing,
};
use crate::{
    Context, Outbox, Swarm, View,
    analyzer::Analyzer,
    obstacle::{Obstacle, Unmigrated},
};

pub(crate) struct Decisions;

/// The links that this view is writing, and that `author`'s change will make stale.
pub(crate) fn outdated_by(cx: &Context<'_>, author: &View<'_>) -> Vec<Finding> {
    let catalogue = Catalogue::of(cx.view.tree);
    let mut pending = pending::find(cx, &catalogue);
    pending.retain(|it| {
        it.peer.view.checkout == author.checkout && it.site.is_new(cx) && !it.is_tolerated
    });
    pending.iter().map(|it| it.describe(cx)).collect()
}

/// The links that the view's own revision, retirement or rename of a decision has left behind.
pub(crate) fn outdated_links(cx: &Context<'_>) -> Vec<Unmigrated> {
    let catalogue = Catalogue::of(cx.view.tree);
    let is_outdated = |site: &&Site<'_>| {
        catalogue::has_changed_decision(cx.view, &site.link.id)
            && matches!(renames::verdict(cx, &catalogue, site), LinkStatus::Stale(it) if it.needs_ack())
    };
    let describe = |site: &Site<'_>| Unmigrated {
        location: site.location(),
        text: format!("links to an earlier version of decision `{}`", site.link.id),
        owners: cx.swarm.owners_of(cx.view, &site.file.path).owners,
    };
    catalogue.sites.iter().filter(is_outdated).map(describe).collect()
}

/// The links that fail the view's build, and those of its own that another worker's change will fail.
pub(crate) fn obstacles(cx: &Context<'_>) -> Vec<Obstacle> {
    let catalogue = Catalogue::of(cx.view.tree);
    let stale = catalogue
        .sites
        .iter()
        .filter(|site| matches!(catalogue.verdict(site), LinkStatus::Stale(_)));
    let stale = stale.map(|site| Obstacle {
        after: None,
        text: format!("has a stale link to decision `{}`", site.link.id),
    });
    let pending = pending::find(cx, &catalogue)
        .into_iter()
        .filter(|it| it.site.is_new(cx) && !it.is_tolerated)
        .map(|it| {
            let (id, name) = (&it.site.link.id, it.peer.view.name());
            let text = format!(
                "must update its link to decision `{id}` after merging `{}`",
                it.peer.view.branch_or_name()
            );
            Obstacle { after: (!it.peer.is_base).then(|| name.to_owned()), text }
        });
    // Links that the base has gained go stale too, once they meet this view's revision.
    let gained = cx.view.landed_since().into_iter().flat_map(|base| {
        let changed = base.change().files.iter().filter_map(|it| it.after);
        let sites = changed.flat_map(|file| Site::all_in(&base.files()[file]));
        let is_outdated = |site: &Site<'_>| {
            !site.stands_in(cx.view.fork.files())
                && catalogue::has_changed_decision(cx.view, &site.link.id)
                && matches!(catalogue.verdict(site), LinkStatus::Stale(_))
        };
        let describe = |site: Site<'_>| {
            format!(
                "must merge `{}`, which has gained a link to decision `{}`",
                base.branch_or_name(),
                site.link.id
            )
        };
        Vec::from_iter(sites.filter(is_outdated).map(describe))
    });
    stale.chain(pending).chain(gained.map(|text| Obstacle { after: None, text })).collect()
}

impl Analyzer for Decisions {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        let catalogue = Catalogue::of(cx.view.tree);
        let pending = pending::find(cx, &catalogue);
        let pending: Vec<_> = pending.iter().filter_map(|it| it.finding(cx)).collect();
        links::check(cx, &catalogue, &pending, findings);
        findings.extend(pending);
        findings.extend(blocked::findings(cx, &catalogue));
        findings.extend(dropped::find(cx, &catalogue).iter().map(|it| it.finding(cx)));
        findings.extend(linked_edits::findings(cx, &catalogue));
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
