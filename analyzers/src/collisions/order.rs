//! The order in which workers had best land.

use keelson_model::{Finding, request::MergePosition};

use crate::{Context, View, breakage, decisions};

pub(super) struct Candidate<'a> {
    view: &'a View<'a>,
    position: MergePosition,
}

impl<'a> Candidate<'a> {
    /// `cx` is that of `view`.
    pub(super) fn new(
        cx: &Context<'_>,
        view: &'a View<'a>,
        collisions: &[Finding],
    ) -> Candidate<'a> {
        let locations = collisions.iter().flat_map(|finding| &finding.locations);
        let is_below = |other: &&View<'_>| {
            other.checkout != view.checkout
                && !other.is_on_base()
                && other.head_commit.is_some_and(|head| view.stacked_on.iter().any(|it| it == head))
        };
        let below = cx.swarm.live_views().filter(is_below).map(|other| other.name().to_owned());
        let obstacles =
            Vec::from_iter(breakage::obstacles(cx).into_iter().chain(decisions::obstacles(cx)));
        let position = MergePosition {
            worker: view.name().to_owned(),
            behind: view.base.map_or(0, |base| base.commits_ahead),
            collides_with: distinct(locations.filter_map(|it| it.worker.clone())),
            after: distinct(below.chain(obstacles.iter().filter_map(|it| it.after.clone()))),
            obstacles: distinct(obstacles.into_iter().map(|it| it.text)),
        };
        Candidate { view, position }
    }

    /// Those that can land now come before those that must merge the base first, and whoever collides
    /// with many goes last: it then resolves once what each of the others would have had to.
    fn rank(&self) -> impl Ord + use<> {
        let MergePosition { worker, behind, collides_with, obstacles, .. } = &self.position;
        let must_merge = self
            .view
            .base
            .is_some_and(|base| collides_with.iter().any(|it| it == base.checkout.as_str()));
        (must_merge, collides_with.len(), !obstacles.is_empty(), *behind, worker.clone())
    }
}

/// Each worker follows those that it has to land after, unless they wait for each other.
pub(super) fn merge_order(mut candidates: Vec<Candidate<'_>>) -> Vec<MergePosition> {
    candidates.sort_by_cached_key(Candidate::rank);
    let mut waiting: Vec<_> = candidates.into_iter().map(|it| it.position).collect();
    let mut unplaced: rustc_hash::FxHashSet<_> =
        waiting.iter().map(|it| it.worker.clone()).collect();
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |it: &MergePosition| it.after.iter().all(|other| !unplaced.contains(other));
        let next = waiting.remove(waiting.iter().position(is_ready).unwrap_or_default());
        // A worktree with several editors has several views.
        if unplaced.remove(&next.worker) {
            order.push(next);
        }
    }
    order
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(names))
}
