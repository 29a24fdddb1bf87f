//! Has the ledger note when each twin was written, before a later edit to its file hides that.

use keelson_model::CheckoutId;

use super::{across, catalog_for};
use crate::{Context, Outbox, Scope, Swarm};

/// With `edited`, it looks only for the twins of what those worktrees hold. The others keep their notes.
pub(crate) fn note(swarm: &Swarm<'_>, edited: Option<&[CheckoutId]>, outbox: &mut Outbox) {
    for view in swarm.live_views().filter(|it| it.root.is_some() && !it.change().files.is_empty()) {
        if edited.is_some_and(|it| !it.contains(view.checkout)) {
            let prefix = format!("{}:", view.checkout);
            let noted = swarm.ledger.first_seen.starting_with(&prefix);
            outbox.first_seen.extend(noted.map(|(key, &at)| (key.to_owned(), at)));
            continue;
        }
        let cx = Context::of(swarm, view, Scope::Working(&[]));
        let twins = catalog_for(&cx, false).map(|catalog| across::twins(&cx, catalog, 1));
        let members = twins.into_iter().flatten().flat_map(|it| [it.ours, it.theirs]);
        for member in members.filter(|it| it.view.root.is_some()) {
            let (written_at, _) = member.seniority(swarm);
            outbox.first_seen.extend(member.sightings().map(|key| (key, written_at)));
        }
    }
}
