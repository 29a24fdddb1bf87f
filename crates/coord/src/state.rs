//! All that the ledger holds, and how each kind of row is found.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use keelson_model::{
    Charge, CheckoutId, Claim, Expense, Freeze, LandingState, LensTally, Notice, NoticeRow,
    Presence, Question, QueueEntry, Review, SiteMark, TaskId, Timestamp, Usd, WorkerId,
    request::{Action, RunStatus},
};
use serde::{Deserialize, Serialize};

use crate::{Area, Glob, Row, Spec, Table, TaskRow, table::IndexKey};

/// A row as a database holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredRow {
    pub kind: String,
    pub key: String,
    /// Nothing for a row that is removed.
    pub json: Option<String>,
}

/// The workers of one group try one task in rival ways.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group(pub Arc<str>);

/// The last number that was given out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter(pub(crate) u32);

/// The lengths of the three queues, at most once a minute, oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueLengths(pub(crate) Vec<(Timestamp, [usize; 3])>);

/// What a task and all below it have spent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SubtreeCost {
    pub spent: Charge,
    /// What had been spent when a person last granted its budget again.
    pub(crate) forgiven: Usd,
}

/// One process of `keelson run`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Runner {
    pub run: String,
    /// Its host name.
    pub machine: String,
    /// Any worktree of its clone.
    pub checkout: CheckoutId,
    pub lease_ms: u64,
    pub expires_at: Timestamp,
    /// It holds the landing lease.
    pub is_lander: bool,
    /// Its tasks, each with what its agent did last.
    pub agents: BTreeMap<TaskId, Option<Action>>,
}

/// Which of the worktrees that have had one name the other rows belong to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorktreeRow {
    /// When git added it. Schema 1 did not store that.
    pub added_at: Option<Timestamp>,
    /// The name that its worker last had by default.
    pub name: Option<WorkerId>,
}

/// Each table is stored under its field's name.
macro_rules! state {
    ($($(#[doc = $doc:literal])+ $kind:ident: $row:ty,)+) => {
        /// A copy costs nothing, and shares its rows with the original.
        #[derive(Debug, Clone, Default)]
        pub struct LedgerState {
            /// Other clones may write it too, and know of work that this one has not fetched.
            pub is_shared: bool,
            $($(#[doc = $doc])+ pub $kind: Table<$row>,)+
            first_revision: u64,
        }

        impl LedgerState {
            /// Takes in a stored row. One of a kind that only a newer release knows is passed over.
            pub fn load(&mut self, row: &StoredRow) -> serde_json::Result<()> {
                match row.kind.as_str() {
                    $(stringify!($kind) => self.$kind.load(&row.key, row.json.as_deref()),)+
                    _ => Ok(()),
                }
            }

            /// The rows that were written since this was last called.
            pub fn take_changes(&mut self) -> Vec<StoredRow> {
                let mut rows = Vec::new();
                $(for (key, json) in self.$kind.take_changes() {
                    rows.push(StoredRow { kind: stringify!($kind).to_owned(), key, json });
                })+
                rows
            }

            pub fn has_changes(&self) -> bool {
                $(self.$kind.has_changes())||+
            }

            /// It grows with each change that can alter a finding. Renewing a lease is not one.
            pub fn revision(&self) -> u64 {
                self.first_revision $(+ self.$kind.revision())+
            }
        }

        impl PartialEq for LedgerState {
            fn eq(&self, other: &LedgerState) -> bool {
                $(self.$kind == other.$kind)&&+
            }
        }
    };
}

state! {
    /// By worker and pattern. An expired one stays, until its worker has been told.
    claims: Claim,
    /// By path.
    freezes: Freeze,
    /// By base and branch. One that has ended stays for a while.
    landings: QueueEntry,
    /// By id.
    tasks: TaskRow,
    /// By number. One that is answered stays.
    questions: Question,
    /// By branch.
    reviews: Review,
    /// By name.
    lenses: LensTally,
    /// By task, role and model.
    expenses: Expense,
    /// By task.
    subtree_costs: SubtreeCost,
    /// By id.
    runs: RunStatus,
    /// By id.
    runners: Runner,
    /// By path.
    specs: Spec,
    /// It has one row.
    queue_lengths: QueueLengths,
    /// By what it counts.
    counters: Counter,
    /// By checkout and worker.
    presences: Presence,
    /// By worker.
    rivals: Group,
    /// By id.
    notices: NoticeRow,
    /// By break and version of an item.
    sites: SiteMark,
    /// When a break's sites last mattered, by its id.
    breaks_used: Timestamp,
    /// When an item with a twin in another worktree was written, by checkout and item.
    first_seen: Timestamp,
    /// This clone's, by checkout.
    worktrees: WorktreeRow,
}

impl LedgerState {
    /// With no rows, and a later revision than this one's.
    pub fn emptied(&self) -> LedgerState {
        let first_revision = self.revision() + 1;
        LedgerState { is_shared: self.is_shared, first_revision, ..LedgerState::default() }
    }

    /// It grows with each change that can free a task.
    pub fn tasks_revision(&self) -> u64 {
        self.first_revision + self.tasks.revision() + self.claims.revision()
    }

    /// It visits every claim.
    pub fn live_claims(&self, now: Timestamp) -> impl Iterator<Item = &Claim> {
        self.claims.values().filter(move |claim| claim.is_live(now))
    }

    /// By pattern.
    pub fn claims_of(
        &self,
        worker: &str,
        now: Timestamp,
    ) -> impl Iterator<Item = &Claim> + use<'_> {
        let claims = self.claims.find(IndexKey::Worker(worker.into()));
        claims.map(|(_, claim)| claim).filter(move |claim| claim.is_live(now))
    }

    /// The live claims that cover a path: several only for rivals, or one worker's own.
    pub fn claims_on(&self, path: &str, now: Timestamp) -> Vec<&Claim> {
        let glob = Glob::path(path);
        let mut claims = self.claims_near([glob.fixed_prefix()]);
        claims.retain(|(_, it)| it.is_live(now) && Area::of(it).closeness(&glob).is_some());
        let lenders = Vec::from_iter(claims.iter().filter_map(|(_, it)| it.lent_by.as_ref()));
        let claims = claims.into_iter().map(|(_, claim)| claim);
        claims.filter(|claim| !lenders.contains(&&claim.worker)).collect()
    }

    /// By key, the claims with a glob that starts above or below one of `prefixes`.
    pub(crate) fn claims_near(
        &self,
        prefixes: impl IntoIterator<Item = String>,
    ) -> Vec<(&str, &Claim)> {
        let mut claims = Vec::new();
        for prefix in prefixes {
            let ends = std::iter::once(0).chain(prefix.match_indices('/').map(|(at, _)| at + 1));
            for above in ends.filter(|&end| end < prefix.len()).map(|end| &prefix[..end]) {
                claims.extend(self.claims.find(IndexKey::Prefix(above.into())));
            }
            let rest = self.claims.find_from(IndexKey::Prefix(prefix.as_str().into()));
            let below = rest.take_while(
                |(entry, ..)| matches!(entry, IndexKey::Prefix(it) if it.starts_with(&prefix)),
            );
            claims.extend(below.map(|(_, key, claim)| (key, claim)));
        }
        claims.sort_unstable_by_key(|&(key, _)| key);
        claims.dedup_by_key(|(key, _)| *key);
        claims
    }

    pub fn live_freezes(&self, now: Timestamp) -> impl Iterator<Item = &Freeze> {
        self.freezes.values().filter(move |freeze| freeze.is_live(now))
    }

    pub fn live_freeze(&self, path: &str, now: Timestamp) -> Option<&Freeze> {
        self.freezes.get(path).filter(|freeze| freeze.is_live(now))
    }

    pub fn presences_of(&self, worker: &str) -> impl Iterator<Item = &Presence> + use<'_> {
        self.presences.find(IndexKey::Worker(worker.into())).map(|(_, presence)| presence)
    }

    pub fn presences_in(&self, checkout: &CheckoutId) -> impl Iterator<Item = &Presence> + use<'_> {
        self.presences.find(IndexKey::Checkout(checkout.clone())).map(|(_, presence)| presence)
    }

    pub fn are_rivals(&self, a: &str, b: &str) -> bool {
        a != b && self.rivals.get(a).is_some_and(|group| self.rivals.get(b) == Some(group))
    }

    /// A worker's open notices, oldest first.
    pub fn inbox(&self, worker: &str) -> Vec<Notice> {
        let mut rows: Vec<_> = self.open_notices(worker).collect();
        rows.sort_by_key(|row| row.created_at);
        rows.into_iter().map(|row| row.notice.clone()).collect()
    }

    pub fn open_notices(&self, worker: &str) -> impl Iterator<Item = &NoticeRow> + use<'_> {
        let rows = self.notices.find(IndexKey::Worker(worker.into()));
        rows.map(|(_, row)| row).filter(|row| row.is_open())
    }
}

/// No worker's name holds a tab.
pub(crate) fn claim_key(worker: &WorkerId, pattern: &str) -> String {
    format!("{worker}\t{pattern}")
}

impl Row for Claim {
    fn index(&self) -> Vec<IndexKey> {
        let mut index = vec![
            IndexKey::Worker(self.worker.clone()),
            IndexKey::Checkout(self.checkout.clone()),
            IndexKey::RenewedAt(Timestamp(self.expires_at.0.saturating_sub(self.ttl_ms))),
        ];
        index.extend(self.follows_branch.then(|| IndexKey::BranchOf(self.checkout.clone())));
        index.extend(Area::of(self).fixed_prefixes().map(|it| IndexKey::Prefix(it.into())));
        index
    }

    fn only_renews(&self, earlier: &Claim) -> bool {
        // One that is claimed again after it has expired has been renewed by more than its length.
        let extension = self.expires_at.0.checked_sub(earlier.expires_at.0);
        extension.is_some_and(|it| it < self.ttl_ms)
            && *self == Claim { expires_at: self.expires_at, ..earlier.clone() }
    }
}

impl Row for Presence {
    fn index(&self) -> Vec<IndexKey> {
        vec![IndexKey::Worker(self.worker.clone()), IndexKey::Checkout(self.checkout.clone())]
    }

    fn only_renews(&self, earlier: &Presence) -> bool {
        // After a longer pause, the worker may have counted as idle.
        const SHORT_PAUSE: Duration = Duration::from_mins(2);
        self.last_seen.since(earlier.last_seen) < SHORT_PAUSE
            && *self == Presence { last_seen: self.last_seen, ..earlier.clone() }
    }
}

impl Row for NoticeRow {
    fn index(&self) -> Vec<IndexKey> {
        let branch = self.checkout.clone().map(IndexKey::BranchOf);
        [IndexKey::Worker(self.worker.clone())].into_iter().chain(branch).collect()
    }
}

impl Row for Group {
    fn index(&self) -> Vec<IndexKey> {
        vec![IndexKey::Group(self.0.clone())]
    }
}

impl Row for QueueEntry {
    fn index(&self) -> Vec<IndexKey> {
        let position = (self.state == LandingState::Queued).then_some(self.position);
        let commits = [&self.tip].into_iter().chain(&self.includes);
        commits
            .map(|it| IndexKey::Commit(it[..].into()))
            .chain(position.map(IndexKey::Position))
            .collect()
    }
}

/// No finding depends on these.
macro_rules! alters_no_finding {
    ($($row:ty),+) => {$(
        impl Row for $row {
            fn only_renews(&self, _: &Self) -> bool {
                true
            }
        }
    )+};
}

alters_no_finding!(Expense, QueueLengths, Runner, RunStatus, SubtreeCost);

impl Row for Counter {}
impl Row for Freeze {}
impl Row for LensTally {}
impl Row for Review {}
impl Row for SiteMark {}
impl Row for Timestamp {}
impl Row for WorktreeRow {}
impl Row for Spec {}
