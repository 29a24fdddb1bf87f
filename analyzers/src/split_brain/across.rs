//! Twins between what this worker and another have each brought into being, and who was first.

use keelson_macros::decision;
use keelson_model::{CheckoutId, Rule, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{member::Member, placement};
use crate::twins::catalog::Catalog;
use crate::twins::score::MATCH;
use crate::{Context, Swarm, waivers};

pub(super) struct Twin<'a> {
    pub(super) ours: Member<'a>,
    pub(super) theirs: Member<'a>,
    pub(super) score: f32,
}

/// In the same order on every run.
#[decision("compare-changes")]
pub(super) fn twins<'a>(cx: &'a Context<'a>, catalog: &'a Catalog) -> Vec<Twin<'a>> {
    // By the path of the other item, so that most of a peer's files are passed over at once.
    let mut suspects = FxHashMap::<&str, Vec<_>>::default();
    let change = cx.view.change();
    let written = change
        .files
        .iter()
        .filter_map(|it| it.after)
        .flat_map(|file| Member::all_in(catalog, cx.view, file));
    for ours in written.filter(|it| change.written(&it.file.path, it.id).is_some()) {
        for &(entry, most) in catalog.twins(ours.entry) {
            suspects.entry(&catalog[entry].path).or_default().push((ours, entry, most));
        }
    }
    if suspects.is_empty() {
        return Vec::new();
    }
    let (mut twins, mut seen_versions, mut seen_items) =
        (Vec::new(), FxHashSet::default(), FxHashSet::default());
    let base = cx.base_if(|base| {
        suspects.values().flatten().any(|&(ours, entry, _)| {
            Member::find(catalog, base, entry).is_some()
                && Member::find(catalog, cx.view, entry).is_none()
                && !ours.is_known_to(base.tree)
        })
    });
    let workers = cx.workers_among(cx.swarm.live_views_changing(suspects.keys().copied()));
    for peer in base.into_iter().chain(workers) {
        for &(ours, entry, most) in
            peer.theirs.files.iter().filter_map(|it| suspects.get(it.path.as_str())).flatten()
        {
            let Some(theirs) = Member::find(catalog, peer.view, entry) else { continue };
            let Some(score) = placement::score(ours, theirs, most, catalog) else { continue };
            let is_twin = score >= MATCH
                && ours.is_new(peer.ours, peer.our_start)
                && theirs.is_new(peer.theirs, peer.their_start)
                && !ours.is_known_to(peer.view.tree)
                && Member::find(catalog, cx.view, entry).is_none()
                && waivers::covering(theirs.summary, Some(theirs.id), Rule::SplitBrain).is_none();
            // Several trees can show one version, and several editors one item.
            let item = (peer.view.checkout, theirs.file.path.as_str(), theirs.detail().key);
            if is_twin
                && seen_versions.insert((ours.entry, entry))
                && seen_items.insert((ours.entry, item))
            {
                twins.push(Twin { ours, theirs, score });
            }
        }
    }
    twins.sort_by(|a, b| {
        let places = |it: &Twin<'a>| (it.ours.place(), it.theirs.place(), it.theirs.view.checkout);
        b.score.total_cmp(&a.score).then_with(|| places(a).cmp(&places(b)))
    });
    twins
}

impl<'a> Member<'a> {
    /// When it was written, with its checkout to settle a tie. What has landed comes before all.
    pub(super) fn seniority(&self, swarm: &Swarm<'_>) -> (Timestamp, &'a CheckoutId) {
        let seen = self.sightings().into_iter().filter_map(|key| swarm.ledger.first_seen.get(&key));
        let written_at =
            seen.min().copied().unwrap_or_else(|| self.view.written_at(&self.file.path));
        (written_at, self.view.checkout)
    }

    /// The keys under which the ledger keeps that time: one outlasts an edit to it, and the other
    /// a rename or a move.
    pub(super) fn sightings(self) -> [String; 2] {
        let (checkout, path) = (self.view.checkout, &self.file.path);
        [
            format!("{checkout}:{path}:{:x}", self.detail().key.0),
            format!("{checkout}::{:x}", self.print().shape.0),
        ]
    }
}
