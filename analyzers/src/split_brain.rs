//! One idea built twice.
//!
//! [`crate::TwinIndex`] files every version of every item once, for all views, and remembers which pairs
//! are alike. A check only picks out the pairs that its own view, or two workers' changes, hold.

mod across;
mod advice;
mod clusters;
mod compare;
mod editor;
mod evidence;
mod groups;
mod member;
mod parallels;
mod placement;
mod report;
mod rollup;
mod similar;
mod subsystems;
mod usefulness;
mod weak;

use keelson_index::{FileId, ItemId};
use keelson_model::{
    Finding, Location, Rule,
    editor::{Cursor, Hover},
    request::Grouping,
};
use rustc_hash::FxHashSet;

use self::across::Twin;
use self::member::Member;
pub(crate) use self::similar::Search;
pub use self::{compare::compare, similar::similar};
use crate::twins::{catalog::Catalog, score::LIKELY};
use crate::{Context, Outbox, Scope, Swarm, View, analyzer::Analyzer};

/// Every match in the context's scope.
#[derive(Default)]
pub struct Listing {
    pub reported: Vec<Finding>,
    /// Too slight or too doubtful to report.
    pub weak: Vec<Finding>,
}

pub fn list(cx: &Context<'_>, with_tests: bool) -> Listing {
    let Some(catalog) = catalog_for(cx, with_tests) else { return Listing::default() };
    let mut groups = groups::find(cx, catalog, cx.scoped_files());
    groups.extend(weak::pairs(cx, catalog, &groups));
    let (families, groups) = parallels::set_apart(groups);
    let (shown, weak): (Vec<_>, Vec<_>) = groups.iter().partition(|it| report::is_shown(cx, it));
    let reported = report::findings(cx, catalog, &shown).into_iter();
    Listing {
        reported: reported.chain(families.iter().map(|it| it.finding(cx, catalog))).collect(),
        weak: report::weak_findings(cx, catalog, &weak),
    }
}

/// The modules or crates that build the same things, finished and with the most alike first.
pub fn by_container(cx: &Context<'_>, by: Grouping, with_tests: bool) -> Vec<Finding> {
    let Some(catalog) = catalog_for(cx, with_tests) else { return Vec::new() };
    let groups = twins(cx, catalog, cx.scoped_files());
    let mut findings = subsystems::findings(cx, catalog, &groups, by);
    let of_twins = rollup::findings(cx, &groups, by);
    let is_new = |it: &Finding| findings.iter().all(|known| known.id != it.id);
    findings.extend(Vec::from_iter(of_twins.into_iter().filter(is_new)));
    let mut findings = cx.finish(findings);
    findings.sort_by_key(|it| std::cmp::Reverse(it.weight));
    findings
}

/// The twins between two other workers, each as its later writer is told of it.
pub fn between_others(cx: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let others = cx.swarm.live_views().filter(|it| it.checkout != cx.view.checkout);
    for view in others.filter(|it| !it.change().files.is_empty()) {
        let theirs = Context::of(cx.swarm, view, Scope::Working(&[]));
        let Some(catalog) = catalog_for(&theirs, false) else { continue };
        let is_news = |group: &&groups::Group<'_>| {
            let is_in_third =
                |it: &Member<'_>| cx.swarm.view_of(it.view.name()).is_some() && !it.is_in(view);
            group.members.iter().any(is_in_third)
                && group.members.iter().all(|it| !it.is_in(cx.view))
                && report::is_latest(&theirs, group)
        };
        let groups = twins(&theirs, catalog, theirs.scoped_files());
        let found =
            report::findings(&theirs, catalog, &Vec::from_iter(groups.iter().filter(is_news)));
        findings.extend(found.into_iter().map(|it| view.told_to_a_third(it)));
    }
    findings
}

/// The view's own members of each confident group that has one in `files`.
pub(crate) fn confident_groups(cx: &Context<'_>, files: &[FileId]) -> Vec<Vec<(FileId, ItemId)>> {
    let Some(catalog) = catalog_for(cx, false) else { return Vec::new() };
    let groups = twins(cx, catalog, files).into_iter();
    let own = |group: groups::Group<'_>| {
        group.members.iter().filter(|it| it.is_in(cx.view)).map(|it| (it.file_id, it.id)).collect()
    };
    groups.filter(|group| group.usefulness.is_confident()).map(own).collect()
}

/// The groups that are neither doubtful nor meant.
fn twins<'a>(
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    files: &[FileId],
) -> Vec<groups::Group<'a>> {
    let mut groups = groups::find(cx, catalog, files);
    groups.retain(|it| it.certainty == groups::Certainty::Twins);
    parallels::set_apart(groups).1
}

pub(crate) struct SplitBrain;

impl Analyzer for SplitBrain {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        let Some(catalog) = catalog_for(cx, false) else { return };
        let (families, groups) = parallels::set_apart(groups::find(cx, catalog, cx.scoped_files()));
        groups::use_waivers(cx, catalog);
        let shown: Vec<_> = groups.iter().filter(|it| report::is_shown(cx, it)).collect();
        findings.extend(report::findings(cx, catalog, &shown));
        findings.extend(
            families.iter().filter(|it| it.is_growing(cx)).map(|it| it.finding(cx, catalog)),
        );
    }

    fn tell(&self, swarm: &Swarm<'_>, outbox: &mut Outbox) {
        for view in
            swarm.live_views().filter(|it| it.root.is_some() && !it.change().files.is_empty())
        {
            let cx = Context::of(swarm, view, Scope::Working(&[]));
            let twins = catalog_for(&cx, false).map(|catalog| across::twins(&cx, catalog, 1));
            for Twin { ours, .. } in twins.into_iter().flatten() {
                let (written_at, _) = ours.seniority(swarm);
                outbox.first_seen.extend(ours.sightings().map(|key| (key, written_at)));
            }
        }
    }

    fn hover(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Option<Hover> {
        editor::hover(cx, file, cursor)
    }

    fn definitions(&self, cx: &Context<'_>, file: FileId, cursor: Cursor) -> Vec<Location> {
        editor::definitions(cx, file, cursor)
    }
}

/// For each other worktree that has written what this one has, the likeliest such pair.
pub(crate) fn written_twice<'a>(cx: &'a Context<'a>) -> Vec<(&'a View<'a>, [Location; 2])> {
    let twins = catalog_for(cx, false).map(|catalog| across::twins(cx, catalog, usize::MAX));
    let (mut pairs, mut paired) = (Vec::new(), FxHashSet::default());
    for Twin { ours, theirs, score } in twins.into_iter().flatten() {
        if score >= LIKELY && paired.insert(theirs.view.checkout) {
            let [here, there] = [ours, theirs].map(|it| View::locate_item(it.file, it.id));
            pairs.push((theirs.view, [here, theirs.view.seen_from_outside(there)]));
        }
    }
    pairs
}

/// Nothing where the rule is off.
fn catalog_for<'a>(cx: &Context<'a>, with_tests: bool) -> Option<&'a Catalog> {
    let config = cx.view.config;
    config
        .is_on(Rule::SplitBrain)
        .then(|| cx.swarm.twins.catalog(with_tests || config.split_brain.tests))
}
