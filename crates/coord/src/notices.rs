//! Brings the stored notices into line with those that the analyzers derive.
//!
//! Where clones share the ledger, each sees another part of the swarm. So one clone owns each
//! notice, and the others leave it alone.

use std::{sync::Arc, time::Duration};

use keelson_macros::decision;
use keelson_model::{
    CloneId, Error, ErrorCode, Notice, NoticeId, NoticeRow, Presence, Rule, Timestamp, WorkerId,
    stable_hash, stable_id,
};
use rustc_hash::FxHashSet;

use crate::{
    LedgerState, NoticeDraft, Outbox, freezes,
    retention::{self, ABANDONED_AFTER},
    table::{IndexKey, keys},
    worktrees::Worktrees,
};

/// An acknowledgement outlives its notice for a while, so that a rebase, which takes the cause away
/// for a moment, does not bring the notice back.
const ACKNOWLEDGEMENTS_KEPT: Duration = Duration::from_hours(24 * 30);
/// A worker has left a clone once it has been at work only elsewhere for this long.
const MOVED_AFTER: Duration = Duration::from_hours(1);

/// What one look at the saved files says that the ledger should hold.
pub struct Derived {
    pub outbox: Outbox,
    pub worktrees: Arc<Worktrees>,
    /// The workers who have a worktree in this clone.
    pub local_workers: FxHashSet<WorkerId>,
    /// Edits to frozen files, where other clones share the ledger.
    pub frozen_edits: Vec<freezes::Edit>,
    /// When the files were read, by the ledger's clock. Nothing if some worktree has yet to be read.
    pub read_at: Option<Timestamp>,
}

pub fn acknowledge(state: &mut LedgerState, worker: &WorkerId, id: &str) -> Result<(), Error> {
    if state.notices.get(id).is_none_or(|row| row.worker != *worker) {
        let message = format!(
            "`{worker}` has no notice `{id}`; it may have resolved itself: run `keelson inbox`"
        );
        return Err(Error::new(ErrorCode::NoSuchNotice, message));
    }
    state.notices.update(id, |row| row.acknowledged = true);
    Ok(())
}

/// Whether `worker` has dismissed its notice on this topic.
pub fn is_dismissed(state: &LedgerState, worker: &str, rule: Rule, topic: &str) -> bool {
    let mut own = state.notices.find(IndexKey::Worker(worker.into()));
    own.any(|(_, row)| row.acknowledged && is_about(row, rule, topic))
}

impl Derived {
    /// It visits every row. Returns whether some notice is newer than the look at the files, and so
    /// must be judged again after the next.
    pub fn apply(&self, state: &mut LedgerState, now: Timestamp) -> bool {
        let drafts = self.outbox.notices.iter();
        let current: FxHashSet<_> = drafts.filter_map(|it| self.post(state, it, now)).collect();
        let mut needs_recheck = false;
        let is_underived = |it: &Notice| !it.rule.is_event() && !current.contains(&it.id);
        for id in keys(state.notices.iter().filter(|(_, row)| is_underived(&row.notice))) {
            needs_recheck |= self.resolve(state, &id, now);
        }

        for freeze in &self.outbox.freezes {
            freezes::note_progress(state, freeze);
        }
        for edit in &self.frozen_edits {
            freezes::exempt_if_earlier(state, edit, now);
        }
        for (key, mark) in &self.outbox.sites {
            state.sites.put_if_absent(key, *mark);
        }
        for (key, at) in &self.outbox.first_seen {
            state.first_seen.put_if_absent(key, *at);
        }
        needs_recheck |= self.outbox.tasks.apply(state, self.read_at, now);
        retention::prune(state, &self.outbox, &self.worktrees, now);
        needs_recheck
    }

    /// Stores a notice that is new, or updates one that this clone owns or should. Returns its id.
    #[decision("owning-clone")]
    fn post(
        &self,
        state: &mut LedgerState,
        draft: &NoticeDraft,
        now: Timestamp,
    ) -> Option<NoticeId> {
        let NoticeDraft { worker, topic, .. } = draft;
        let checkout = self.worktrees.named(worker).cloned();
        let Some(mut row) = self.row_of(state, draft).cloned() else {
            // A third clone knows both sides only as it last fetched them.
            let is_party =
                [worker.as_str(), &draft.from].iter().any(|&it| self.local_workers.contains(it));
            if state.is_shared && !is_party {
                return None;
            }
            let id = unused_id(state, draft);
            let row = NoticeRow {
                worker: worker.clone(),
                notice: notice(draft, id.clone()),
                created_at: now,
                acknowledged: false,
                topic: Some(topic.clone()),
                checkout,
                owning_clone: None,
                is_resolved: false,
                is_waiting: draft.is_waiting,
            };
            state.notices.put(id.as_str(), row);
            return Some(id);
        };

        let id = row.notice.id.clone();
        if row.is_resolved && presence_here(state, worker).is_some() {
            (row.is_resolved, row.created_at, row.owning_clone) = (false, now, None);
        }
        row.owning_clone.take_if(|clone| has_come_from(state, worker, clone));
        if row.owning_clone.is_none() {
            (row.worker, row.topic) = (worker.clone(), Some(topic.clone()));
            row.checkout = checkout.or(row.checkout);
            if std::mem::replace(&mut row.is_waiting, draft.is_waiting) && !draft.is_waiting {
                (row.acknowledged, row.created_at) = (false, now);
            }
            if row.is_open() {
                row.notice = notice(draft, id.clone());
            }
        }
        state.notices.put(id.as_str(), row);
        Some(id)
    }

    /// The draft's own row, or else the one that its worker had before its branch was renamed.
    fn row_of<'a>(&self, state: &'a LedgerState, draft: &NoticeDraft) -> Option<&'a NoticeRow> {
        let is_match = |row: &&NoticeRow| is_about(row, draft.rule, &draft.topic);
        let rows = |key| state.notices.find(key).map(|(_, row)| row);
        let usual =
            state.notices.get(id_of(draft, 0).as_str()).filter(|it| it.worker == draft.worker);
        let before_rename = || {
            let checkout = self.worktrees.named(&draft.worker)?;
            let is_former_name = |row: &&NoticeRow| self.worktrees.named(&row.worker).is_none();
            rows(IndexKey::BranchOf(checkout.clone())).filter(is_former_name).find(is_match)
        };
        let own = || rows(IndexKey::Worker(draft.worker.clone())).find(is_match);
        usual.filter(is_match).or_else(own).or_else(before_rename)
    }

    /// Ends a notice whose cause is gone, as far as this clone can know that. Returns whether it was
    /// kept only because another process may have seen a cause that this one has not.
    #[decision("owning-clone")]
    fn resolve(&self, state: &mut LedgerState, id: &str, now: Timestamp) -> bool {
        let Some(mut row) = state.notices.get(id).cloned() else { return false };
        let Some(read_at) = self.read_at else { return false };
        if row.is_open() && (read_at..=now).contains(&row.created_at) {
            return true;
        }
        let is_home = state.is_shared && presence_here(state, &row.worker).is_some();
        let was_judged =
            || self.outbox.judged.iter().any(|(rule, topic)| is_about(&row, *rule, topic));
        // Its cause ends when the removal lands, which is no reason for the reader to miss it.
        let is_recent = now.since(row.created_at) < ABANDONED_AFTER;
        if row.notice.rule == Rule::DroppedLink && row.is_open() && is_recent && !was_judged() {
            return false;
        }
        let may_take_over = |clone: &CloneId| {
            is_home && presence_in(state, &row.worker, clone).is_none() && was_judged()
        };
        let is_kept = match row.owning_clone.as_ref().filter(|clone| !may_take_over(clone)) {
            Some(owner) => {
                now.since(row.created_at) < ABANDONED_AFTER
                    || state.presences.values().any(|it| it.checkout.is_in(owner))
            }
            None => {
                if is_home && row.is_open() {
                    (row.is_resolved, row.created_at, row.owning_clone) = (true, now, None);
                    row.notice.message.clear();
                    row.notice.locations.clear();
                }
                !row.is_open() && now.since(row.created_at) < ACKNOWLEDGEMENTS_KEPT
            }
        };
        if is_kept {
            state.notices.put(id, row);
        } else {
            state.notices.remove(id);
        }
        false
    }
}

fn notice(draft: &NoticeDraft, id: NoticeId) -> Notice {
    let NoticeDraft { rule, from, message, locations, .. } = draft;
    Notice {
        id,
        rule: *rule,
        from: from.clone(),
        message: message.clone(),
        locations: locations.clone(),
    }
}

/// Schema 1 stored only a hash of the topic, as the id. The first match gives such a row its topic.
fn is_about(row: &NoticeRow, rule: Rule, topic: &str) -> bool {
    row.notice.rule == rule
        && match &row.topic {
            Some(stored) => stored == topic,
            None => row.notice.id.as_str() == stable_id([rule.name(), topic, &row.worker]),
        }
}

/// A row keeps its id when its worker is renamed, so the old name's next worker needs another.
fn unused_id(state: &LedgerState, draft: &NoticeDraft) -> NoticeId {
    let mut ids = (0..).map(|attempt| id_of(draft, attempt));
    ids.find(|id| state.notices.get(id.as_str()).is_none()).expect("there are more ids than rows")
}

fn id_of(NoticeDraft { rule, topic, worker, .. }: &NoticeDraft, attempt: u64) -> NoticeId {
    NoticeId::from_hash(stable_hash([rule.name(), topic, worker]).wrapping_add(attempt))
}

fn presence_here<'a>(state: &'a LedgerState, worker: &str) -> Option<&'a Presence> {
    state.presences_of(worker).find(|it| it.checkout.is_worktree_here())
}

fn presence_in<'a>(state: &'a LedgerState, worker: &str, clone: &CloneId) -> Option<&'a Presence> {
    state.presences_of(worker).find(|it| it.checkout.is_in(clone))
}

/// Whether the worker is at work here, and was never in `clone` or has left it. That cannot hold
/// both ways at once, so two clones never take a notice from each other in turn.
fn has_come_from(state: &LedgerState, worker: &str, clone: &CloneId) -> bool {
    presence_here(state, worker).is_some_and(|here| {
        presence_in(state, worker, clone).is_none_or(|there| {
            there.last_seen < here.first_seen || here.last_seen.since(there.last_seen) > MOVED_AFTER
        })
    })
}
