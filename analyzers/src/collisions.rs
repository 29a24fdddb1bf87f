//! Two changes that cannot both land as they are, found by merging them before either is committed.

pub mod brief;
mod clash;
mod conflicts;
mod duplicates;
mod fate;
mod manifests;
mod missing;
mod order;
mod pair;
mod same_logic;

use keelson_model::{Finding, Location, request::MergePosition};
use rustc_hash::FxHashSet;

use crate::{Context, Scope, View, analyzer::Analyzer};

pub(crate) struct Collisions;

impl Analyzer for Collisions {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        if cx.swarm.merger().is_unlanded(cx.view.work()) {
            findings.extend(find(cx, None));
        }
    }
}

/// Every worker's collisions, each once and as the asking worker sees it, and the merge order.
pub fn among_all(cx: &Context<'_>) -> (Vec<Finding>, Vec<MergePosition>) {
    let others = cx.swarm.live_views().filter(|view| view.checkout != cx.view.checkout);
    let has_work = |view: &&View<'_>| cx.swarm.merger().is_unlanded(view.work());
    let (mut findings, mut candidates, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
    for view in std::iter::once(cx.view).chain(others).filter(has_work) {
        let theirs = Context::of(cx.swarm, view, Scope::All);
        let party = |it: &Location| it.worker.clone().unwrap_or_else(|| view.name().to_owned());
        let is_own = view.checkout == cx.view.checkout;
        let mut found = find(&theirs, (!is_own).then(|| view.name()));
        for finding in &mut found {
            finding.owners = finding.locations.iter().map(party).collect();
            finding.owners.sort();
            finding.owners.dedup();
        }
        // A waiver silences a warning, and changes nothing about the merge.
        if !view.is_on_base() {
            candidates.push(order::Candidate::new(&theirs, view, &found));
        }
        for finding in theirs.finish(found) {
            let mut places: Vec<_> =
                finding.locations.iter().map(|it| (party(it), it.path.clone(), it.line)).collect();
            places.sort();
            if seen.insert(places) {
                findings.push(if is_own { finding } else { view.told_to_a_third(finding) });
            }
        }
    }
    findings.sort_by(Finding::by_importance);
    (findings, order::merge_order(candidates))
}

/// With `named`, the messages are for a third worker, and name the view's own side too.
fn find(cx: &Context<'_>, named: Option<&str>) -> Vec<Finding> {
    let mut clashes = Vec::new();
    for peer in cx.peers_among(cx.swarm.live_views_meeting(cx.view)) {
        clashes.extend(pair::clashes(cx, peer.view).into_iter().map(|clash| (clash, peer.view)));
    }
    clashes.sort_by(|(a, _), (b, _)| a.identity().cmp(&b.identity()));
    clashes.dedup_by(|(a, one), (b, other)| {
        a.identity() == b.identity() && one.checkout == other.checkout
    });
    let by_place = clashes.chunk_by(|(a, _), (b, _)| a.identity() == b.identity());
    by_place.map(|group| clash::finding(cx.view, group, named)).collect()
}
