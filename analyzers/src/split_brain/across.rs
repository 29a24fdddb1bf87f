//! Twins between what this worker and another have each brought into being, and who was first.

use std::collections::BTreeMap;

use keelson_macros::decision;
use keelson_model::{CheckoutId, Rule, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{member::Member, placement};
use crate::twins::catalog::Catalog;
use crate::twins::score::MATCH;
use crate::{Context, Peer, Swarm, View, waivers};

pub(super) struct Twin<'a> {
    pub(super) ours: Member<'a>,
    pub(super) theirs: Member<'a>,
    pub(super) score: f32,
}

/// In the same order on every run. It gives at most `per_crowd` for each [`Catalog::crowd`].
#[decision("compare-changes", rev = 2)]
pub(super) fn twins<'a>(
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    per_crowd: usize,
) -> Vec<Twin<'a>> {
    let change = cx.view.change();
    let files = change.files.iter().filter_map(|it| it.after);
    let members = files.flat_map(|file| Member::all_in(catalog, cx.view, file));
    let written =
        Vec::from_iter(members.filter(|it| change.written(&it.file.path, it.id).is_some()));
    let mut crowds = BTreeMap::<_, Vec<_>>::new();
    for &ours in written.iter().filter(|it| catalog.crowd(it.entry).is_some()) {
        crowds.entry(catalog.crowd_key(ours.entry)).or_default().push(ours);
    }
    let mut twins = in_pairs(cx, catalog, &written);
    twins.extend(crowds.values().flat_map(|ours| in_crowd(cx, catalog, ours, per_crowd)));
    // Several trees can show one version, and several editors one item.
    let (mut versions, mut items) = (FxHashSet::default(), FxHashSet::default());
    twins.retain(|&Twin { ours, theirs, .. }| {
        let item = (theirs.view.checkout, theirs.file.path.as_str(), theirs.detail().key);
        versions.insert((ours.entry, theirs.entry)) && items.insert((ours.entry, item))
    });
    twins.sort_by(|a, b| {
        let places = |it: &Twin<'a>| (it.ours.place(), it.theirs.place(), it.theirs.view.checkout);
        b.score.total_cmp(&a.score).then_with(|| places(a).cmp(&places(b)))
    });
    twins
}

fn in_pairs<'a>(
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    written: &[Member<'a>],
) -> Vec<Twin<'a>> {
    // By the path of the other item, so that most of a peer's files are passed over at once.
    let mut suspects = FxHashMap::<&str, Vec<_>>::default();
    for &ours in written {
        for &(entry, most) in catalog.twins(ours.entry) {
            suspects.entry(&catalog[entry].path).or_default().push((ours, entry, most));
        }
    }
    if suspects.is_empty() {
        return Vec::new();
    }
    let base = cx.base_if(|base| {
        suspects.values().flatten().any(|&(ours, entry, _)| {
            Member::find(catalog, base, entry).is_some()
                && Member::find(catalog, cx.view, entry).is_none()
                && !ours.is_known_to(base.tree)
        })
    });
    let workers = cx.workers_among(cx.swarm.live_views_changing(suspects.keys().copied()));
    let mut twins = Vec::new();
    for peer in base.into_iter().chain(workers) {
        let pairs = peer.theirs.files.iter().filter_map(|it| suspects.get(it.path.as_str()));
        twins.extend(pairs.flatten().filter_map(|&(ours, entry, most)| {
            let theirs = Member::find(catalog, peer.view, entry)?;
            let is_news = is_ours_alone(ours, &peer)
                && is_theirs_alone(theirs, &peer)
                && Member::find(catalog, cx.view, entry).is_none();
            is_news.then(|| Twin::of(ours, theirs, most, catalog))?
        }));
    }
    twins
}

/// The copies in a crowd are too many to pair, so one of `ours` stands for all of them.
fn in_crowd<'a>(
    cx: &'a Context<'a>,
    catalog: &'a Catalog,
    ours: &[Member<'a>],
    limit: usize,
) -> Vec<Twin<'a>> {
    let (key, crowd) = (catalog.crowd_key(ours[0].entry), catalog.crowd(ours[0].entry));
    let paths = FxHashSet::from_iter(crowd.into_iter().flatten().map(|&it| &*catalog[it].path));
    let copies_in = |view: &'a View<'a>, file| {
        Member::all_in(catalog, view, file).filter(move |it| catalog.crowd_key(it.entry) == key)
    };
    let workers = cx.workers_among(cx.swarm.live_views_changing(paths.iter().copied()));
    let mut twins = Vec::new();
    for peer in cx.base_if(|_| true).into_iter().chain(workers) {
        let Some(&ours) = ours.iter().find(|&&it| is_ours_alone(it, &peer)) else { continue };
        for changed in peer.theirs.files.iter().filter(|it| paths.contains(it.path.as_str())) {
            let here = cx.view.files().find(&changed.path).into_iter();
            let here = here.flat_map(|file| copies_in(cx.view, file)).map(|it| it.entry);
            let here = FxHashSet::from_iter(here);
            let theirs = changed.after.into_iter().flat_map(|file| copies_in(peer.view, file));
            let theirs =
                theirs.filter(|&it| !here.contains(&it.entry) && is_theirs_alone(it, &peer));
            let found = theirs.filter_map(|theirs| {
                Twin::of(ours, theirs, catalog.compare(ours.entry, theirs.entry).score()?, catalog)
            });
            twins.extend(found.take(limit - twins.len()));
        }
        if twins.len() == limit {
            break;
        }
    }
    twins
}

fn is_ours_alone(ours: Member<'_>, peer: &Peer<'_>) -> bool {
    ours.is_new(peer.ours, peer.our_start) && !ours.is_known_to(peer.view.tree)
}

fn is_theirs_alone(theirs: Member<'_>, peer: &Peer<'_>) -> bool {
    theirs.is_new(peer.theirs, peer.their_start)
        && waivers::covering(theirs.summary, Some(theirs.id), Rule::SplitBrain).is_none()
}

impl<'a> Twin<'a> {
    fn of(ours: Member<'a>, theirs: Member<'a>, most: f32, catalog: &Catalog) -> Option<Twin<'a>> {
        let score = placement::score(ours, theirs, most, catalog).filter(|&it| it >= MATCH)?;
        Some(Twin { ours, theirs, score })
    }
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
