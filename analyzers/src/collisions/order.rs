//! The order in which workers had best land.

use keelson_model::{Finding, request::MergePosition};

use crate::View;

pub(super) fn standing(view: &View<'_>, collisions: &[Finding]) -> MergePosition {
    let locations = collisions.iter().flat_map(|finding| &finding.locations);
    let mut collides_with: Vec<_> = locations.filter_map(|it| it.worker.clone()).collect();
    collides_with.sort();
    collides_with.dedup();
    let behind = view.base.map_or(0, |base| base.commits_ahead);
    MergePosition { worker: view.name().to_owned(), behind, collides_with }
}

/// A branch follows the one that it is stacked on. Those that can land now come before those that
/// must merge the base first, and whoever collides with many goes last: it then resolves once what
/// each of the others would have had to.
pub(super) fn merge_order(mut standings: Vec<(&View<'_>, MergePosition)>) -> Vec<MergePosition> {
    standings.sort_by_cached_key(|(view, standing)| {
        let stacked_on = view.shared_commits.iter().filter(|it| it.is_inherited).count();
        let must_merge = view.base.is_some_and(|base| {
            standing.collides_with.iter().any(|it| it == base.checkout.as_str())
        });
        (
            stacked_on,
            must_merge,
            standing.collides_with.len(),
            standing.behind,
            standing.worker.clone(),
        )
    });
    let mut order: Vec<_> = standings.into_iter().map(|(_, standing)| standing).collect();
    order.dedup_by(|a, b| a.worker == b.worker);
    order
}
