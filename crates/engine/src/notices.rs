//! Brings the ledger's notices into line with what the analyzers find.
//!
//! Where clones share the ledger, each sees another part of the swarm. So a notice has one keeper,
//! and the others leave it alone.

use std::time::{Duration, Instant};

use keelson_analyzers::{Outbox, Swarm};
use keelson_macros::decision;
use keelson_model::{LedgerState, Notice, NoticeRow, Presence, Timestamp, is_worktree_here};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{presence::ABANDONED_AFTER, retention};

/// An acknowledgement outlives its notice for a while, so that a rebase, which takes the cause away
/// for a moment, does not bring the notice back.
const REMEMBERED: Duration = Duration::from_hours(24 * 30);

/// A worker has left a clone once it has been at work only elsewhere for this long.
const MOVED_AFTER: Duration = Duration::from_hours(1);

/// What the analyzers want the ledger to hold.
pub(crate) struct Delivery {
    outbox: Outbox,
    /// The workers who have a worktree in this clone.
    residents: FxHashSet<String>,
    /// What was written to the files after this may be unknown here.
    looked_at: Instant,
}

/// Where each worker has been at work.
struct Whereabouts<'a>(FxHashMap<&'a str, Vec<&'a Presence>>);

impl Delivery {
    pub(crate) fn of(swarm: &Swarm<'_>, looked_at: Instant) -> Delivery {
        let worktrees = swarm.views.iter().filter(|view| view.root.is_some());
        let names = worktrees.flat_map(|view| view.workers.iter().chain(&view.branch));
        let residents = names.map(|&name| name.to_owned()).collect();
        Delivery { outbox: keelson_analyzers::tell(swarm), residents, looked_at }
    }

    /// Whether some notice must be judged again after the next look at the files.
    pub(crate) fn has_spared(&self, state: &LedgerState, now: Timestamp) -> bool {
        let holds = |id: &String| self.outbox.notices.iter().any(|(_, it)| it.id == *id);
        state.notices.iter().any(|(id, row)| self.is_too_new(row, now) && !holds(id))
    }

    /// Another process may have seen a cause for it that this one has not.
    fn is_too_new(&self, row: &NoticeRow, now: Timestamp) -> bool {
        row.is_open() && now.since(row.created_at) < self.looked_at.elapsed()
    }

    pub(crate) fn apply(&self, state: &mut LedgerState, now: Timestamp) {
        self.resolve(state, now);
        self.post(state, now);
        for freeze in &self.outbox.freezes {
            let stored = state.freezes.get_mut(freeze.path.as_str());
            if let Some(stored) = stored.filter(|it| it.frozen_at == freeze.frozen_at) {
                stored.waiting.extend(freeze.waiting.iter().cloned());
                stored.note_draft(freeze.drafts.first().cloned());
                let later = freeze.earlier_versions.iter().skip(stored.earlier_versions.len());
                stored.earlier_versions.extend(later.cloned().collect::<Vec<_>>());
                stored.is_lifted |= freeze.is_lifted;
            }
        }
        state.freezes.retain(|_, it| now.since(it.expires_at) < Duration::from_hours(24 * 7));
        for (key, mark) in &self.outbox.sites {
            state.sites.entry(key.clone()).or_insert(*mark);
        }
        for (key, at) in &self.outbox.first_seen {
            state.first_seen.entry(key.clone()).or_insert(*at);
        }
        retention::prune(state, &self.outbox, now);
    }

    /// Stores the notices that are new, and updates those that this clone keeps or should.
    #[decision("one-keeper")]
    fn post(&self, state: &mut LedgerState, now: Timestamp) {
        let whereabouts = Whereabouts::of(state.presences.values());
        for (worker, notice) in &self.outbox.notices {
            let new = || NoticeRow {
                worker: worker.clone(),
                notice: notice.clone(),
                created_at: now,
                acknowledged: false,
                keeper: String::new(),
                is_resolved: false,
            };
            let Some(row) = state.notices.get_mut(&notice.id) else {
                // A bystander knows both sides only as it last fetched them.
                let is_party = [worker, &notice.from].iter().any(|&it| self.residents.contains(it));
                state
                    .notices
                    .extend((is_party || !state.is_shared).then(|| (notice.id.clone(), new())));
                continue;
            };
            if row.is_resolved && whereabouts.here(worker).is_some() {
                *row = NoticeRow { acknowledged: row.acknowledged, ..new() };
            } else if whereabouts.has_come_from(worker, &row.keeper) {
                row.keeper.clear();
            }
            if row.keeper.is_empty() && row.is_open() {
                row.notice.clone_from(notice);
            }
        }
    }

    /// Ends the notices whose causes are gone, as far as this clone can know that.
    #[decision("one-keeper")]
    fn resolve(&self, state: &mut LedgerState, now: Timestamp) {
        let holding: FxHashSet<_> = self.outbox.notices.iter().map(|(_, it)| &it.id).collect();
        let whereabouts = Whereabouts::of(state.presences.values());
        state.notices.retain(|id, row| {
            if holding.contains(id) || self.is_too_new(row, now) {
                return true;
            }
            let is_home = state.is_shared && whereabouts.here(&row.worker).is_some();
            let is_ours = row.keeper.is_empty()
                || is_home
                    && whereabouts.at(&row.worker, &row.keeper).is_none()
                    && self.has_judged(row);
            if !is_ours {
                return now.since(row.created_at) < ABANDONED_AFTER
                    || state.presences.values().any(|it| it.checkout.starts_with(&row.keeper));
            }
            if is_home && row.is_open() {
                (row.is_resolved, row.created_at) = (true, now);
                row.keeper.clear();
                row.notice.message.clear();
                row.notice.locations.clear();
            }
            !row.is_open() && now.since(row.created_at) < REMEMBERED
        });
    }

    fn has_judged(&self, row: &NoticeRow) -> bool {
        let mut topics = self.outbox.judged.iter();
        topics.any(|(rule, topic)| Notice::id_of(*rule, topic, &row.worker) == row.notice.id)
    }
}

impl<'a> Whereabouts<'a> {
    fn of(presences: impl Iterator<Item = &'a Presence>) -> Whereabouts<'a> {
        let mut places = FxHashMap::<_, Vec<_>>::default();
        presences.for_each(|it| places.entry(it.worker.as_str()).or_default().push(it));
        Whereabouts(places)
    }

    fn here(&self, worker: &str) -> Option<&'a Presence> {
        self.0.get(worker)?.iter().copied().find(|it| is_worktree_here(&it.checkout))
    }

    fn at(&self, worker: &str, clone: &str) -> Option<&'a Presence> {
        self.0.get(worker)?.iter().copied().find(|it| it.checkout.starts_with(clone))
    }

    /// Whether the worker is at work here, and was never in `clone` or has left it. That cannot hold
    /// both ways at once, so two clones never take a notice from each other in turn.
    fn has_come_from(&self, worker: &str, clone: &str) -> bool {
        self.here(worker).is_some_and(|here| {
            self.at(worker, clone).is_none_or(|there| {
                there.last_seen < here.first_seen
                    || here.last_seen.since(there.last_seen) > MOVED_AFTER
            })
        })
    }
}
