//! One idea built twice.
//!
//! [`TwinIndex`] files every version of every item once, for all views, and remembers which pairs
//! are alike. A check only picks out the pairs that its own view, or two workers' changes, hold.

mod across;
mod catalog;
mod clusters;
mod comparison;
mod editor;
mod entry;
mod evidence;
mod groups;
mod index;
mod member;
mod names;
mod report;
mod rollup;
mod score;
mod similar;
mod standing;
mod tally;
mod weights;
mod worth;

use keelson_index::{FileId, ItemId};
use keelson_model::{
    Finding, Location, Rule,
    editor::{Cursor, Hover},
    request::Grouping,
};

use self::catalog::Catalog;
pub use self::{index::TwinIndex, similar::similar};
use crate::{Context, Outbox, Scope, Swarm, analyzer::Analyzer};

/// The groups of twins in the context's scope, or their sums by module or crate.
pub fn find(cx: &Context<'_>, by: Option<Grouping>, with_tests: bool) -> Vec<Finding> {
    let Some(catalog) = catalog_for(cx, with_tests) else { return Vec::new() };
    let groups = groups::find(cx, catalog, cx.scoped_files());
    match by {
        Some(by) => rollup::findings(cx, &groups, by),
        None => {
            let shown = groups.iter().filter(|it| report::is_shown(cx, it));
            shown.map(|it| report::finding(cx, catalog, it)).collect()
        }
    }
}

/// The view's own members of each confident group that has one in `files`.
pub(crate) fn confident_groups(cx: &Context<'_>, files: &[FileId]) -> Vec<Vec<(FileId, ItemId)>> {
    let Some(catalog) = catalog_for(cx, false) else { return Vec::new() };
    let groups = groups::find(cx, catalog, files).into_iter();
    let own = |group: groups::Group<'_>| {
        group.members.iter().filter(|it| it.is_in(cx.view)).map(|it| (it.file_id, it.id)).collect()
    };
    groups.filter(|group| group.worth.is_confident()).map(own).collect()
}

pub(crate) struct SplitBrain;

impl Analyzer for SplitBrain {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        findings.extend(find(cx, None, false));
    }

    fn tell(&self, swarm: &Swarm<'_>, outbox: &mut Outbox) {
        for view in
            swarm.live_views().filter(|it| it.root.is_some() && !it.change().files.is_empty())
        {
            let cx = swarm.context(view, Scope::Working(&[]));
            let twins = catalog_for(&cx, false).map(|catalog| across::twins(&cx, catalog));
            outbox.first_seen.extend(twins.into_iter().flatten().map(|twin| twin.ours.sighting()));
        }
    }

    fn hover(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Option<Hover> {
        editor::hover(cx, file, cursor)
    }

    fn definitions(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Vec<Location> {
        editor::definitions(cx, file, cursor)
    }
}

/// Nothing where the rule is off.
fn catalog_for<'a>(cx: &Context<'a>, with_tests: bool) -> Option<&'a Catalog> {
    let config = cx.view.config;
    config
        .is_on(Rule::SplitBrain)
        .then(|| cx.swarm.twins.catalog(with_tests || config.split_brain.tests))
}
