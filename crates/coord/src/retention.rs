//! Removes the rows that are of no more use. It visits every row.
//!
//! A row outlives its cause, which a rebase or a stash may have taken away only for a while.

use std::time::Duration;

use keelson_model::{Claim, Timestamp};
use rustc_hash::FxHashSet;

use crate::{
    LedgerState, Outbox, leases, messages, presence, reviews,
    table::{IndexKey, keys},
    worktrees::Worktrees,
};

/// A clone that is thrown away says nothing, so what it leaves is dropped after this long.
pub(crate) const ABANDONED_AFTER: Duration = Duration::from_hours(30 * 24);
const EXPIRED_LEASES_KEPT: Duration = Duration::from_hours(7 * 24);
const SIGHTINGS_KEPT: Duration = Duration::from_hours(7 * 24);
const SITES_KEPT: Duration = Duration::from_hours(30 * 24);
/// A break's use is written down no more often than this.
const RESOLUTION: Duration = Duration::from_hours(24);

pub(crate) fn prune(state: &mut LedgerState, outbox: &Outbox, all: &Worktrees, now: Timestamp) {
    let is_over = |(_, claim): &(&str, &Claim)| {
        !claim.is_live(now)
            && (now.since(claim.expires_at) >= EXPIRED_LEASES_KEPT
                || was_told_of_expiry(state, claim))
    };
    for key in keys(state.claims.iter().filter(is_over)) {
        state.claims.remove(&key);
    }
    reviews::prune(state, now);
    state.notices.retain(|_, row| !messages::is_over(row, now));
    state.freezes.retain(|_, freeze| now.since(freeze.expires_at) < EXPIRED_LEASES_KEPT);
    state.presences.retain(|_, presence| match all.get(&presence.checkout) {
        Some(worktree) => !presence::has_switched(presence, worktree),
        None => now.since(presence.last_seen) < ABANDONED_AFTER,
    });

    let sighted: FxHashSet<_> = outbox.first_seen.iter().map(|(key, _)| key.as_str()).collect();
    state.first_seen.retain(|key, at| sighted.contains(key) || now.since(*at) < SIGHTINGS_KEPT);

    // Another clone may know of a break that this one has not fetched. So any clone can put the
    // removal off, and only time brings it about.
    let LedgerState { sites, breaks_used, .. } = state;
    for id in sites.iter().map(|(key, _)| break_of(key)).collect::<FxHashSet<_>>() {
        let is_in_use = || outbox.breaks_in_use.iter().any(|it| it == id);
        if breaks_used.get(id).is_none_or(|&used| now.since(used) >= RESOLUTION && is_in_use()) {
            breaks_used.put(id, now);
        }
    }
    breaks_used.retain(|_, used| now.since(*used) < SITES_KEPT);
    sites.retain(|key, _| breaks_used.get(break_of(key)).is_some());
}

fn was_told_of_expiry(state: &LedgerState, claim: &Claim) -> bool {
    let topic = Some(leases::claim_topic(claim));
    let mut notices = state.notices.find(IndexKey::Worker(claim.worker.clone()));
    notices.any(|(_, row)| row.acknowledged && row.topic == topic)
}

fn break_of(site: &str) -> &str {
    site.split('/').next().unwrap_or(site)
}
