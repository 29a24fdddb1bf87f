//! What the ledger holds. Rows are stored as JSON, so a new field needs a default.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use crate::{Finding, Location, RelPath, Rule};

/// Starts the checkout of a row that another clone wrote, which is `~CLONE/CHECKOUT`. Git allows
/// it in no worktree's id.
pub const ELSEWHERE: char = '~';

/// Whether a checkout is one of this clone's worktrees. Those of branches and bases hold a `:`.
pub fn is_worktree_here(checkout: &str) -> bool {
    !checkout.starts_with(ELSEWHERE) && !checkout.contains(':')
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LedgerState {
    /// Other clones may write it too, and know of work that this one has not fetched.
    pub is_shared: bool,
    /// By worker and pattern.
    pub claims: BTreeMap<String, Claim>,
    /// By path.
    pub freezes: BTreeMap<String, Freeze>,
    /// By checkout and worker.
    pub presences: BTreeMap<String, Presence>,
    /// From a worker to its `compete` group.
    pub rivals: BTreeMap<String, String>,
    /// By id.
    pub notices: BTreeMap<String, NoticeRow>,
    /// By break and version of an item.
    pub sites: BTreeMap<String, SiteMark>,
    /// When a break's sites last mattered, by its id.
    pub breaks_used: BTreeMap<String, Timestamp>,
    /// When an item with a twin in another worktree was written, by checkout and item.
    pub first_seen: BTreeMap<String, Timestamp>,
}

/// Milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub u64);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub worker: String,
    /// A crate's name, or a glob.
    pub pattern: String,
    /// The paths that it covers, and those of them that belong to nested crates.
    pub globs: Vec<String>,
    pub except: Vec<String>,
    pub checkout: String,
    pub ttl_ms: u64,
    pub expires_at: Timestamp,
    /// Its worker is named after the checkout's branch, so it passes to the next branch there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_branch: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Freeze {
    pub path: RelPath,
    pub why: String,
    pub splitter: String,
    pub frozen_by: String,
    /// The freeze goes with this worktree.
    pub checkout: String,
    pub frozen_at: Timestamp,
    pub expires_at: Timestamp,
    /// The checkouts that were already changing the file, each with its worker.
    pub exempt: BTreeMap<String, String>,
    /// The workers whom it has stopped.
    pub waiting: BTreeSet<String>,
    /// The file's items when it was frozen.
    pub items: Vec<String>,
    /// Its contents on the base then and before, newest first, and then those that landed unsplit.
    pub earlier_versions: Vec<String>,
    /// The base's tip then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_commit: Option<String>,
    /// Its latest contents in the splitter's change.
    pub drafts: Vec<String>,
    /// The split has landed. The row stays, to tell those who waited.
    pub is_lifted: bool,
    /// As in [`Claim`], of its splitter.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_branch: bool,
}

/// A worker's last request from a checkout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence {
    pub worker: String,
    pub checkout: String,
    /// The name that the worktree went by: its branch, unless it was detached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub id: String,
    pub rule: Rule,
    pub from: String,
    pub message: String,
    pub locations: Vec<Location>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoticeRow {
    pub worker: String,
    pub notice: Notice,
    pub created_at: Timestamp,
    pub acknowledged: bool,
    /// The other clone that answers for it, as `~CLONE/`. It is empty if this one does.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub keeper: String,
    /// Its cause is gone. The row stays, so that a clone that has not seen that cannot repeat it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_resolved: bool,
}

/// What is known of one version of an item that uses a broken one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SiteMark {
    /// It was seen in a view that lacked the break, so it was written for the old API.
    Unmigrated,
    /// The compiler accepted it together with the break.
    Verified,
}

impl LedgerState {
    pub fn live_claims(&self, now: Timestamp) -> impl Iterator<Item = &Claim> {
        self.claims.values().filter(move |claim| claim.expires_at > now)
    }

    pub fn live_freezes(&self, now: Timestamp) -> impl Iterator<Item = &Freeze> {
        self.freezes.values().filter(move |freeze| freeze.is_live(now))
    }

    pub fn are_rivals(&self, a: &str, b: &str) -> bool {
        a != b && self.rivals.get(a).is_some_and(|group| self.rivals.get(b) == Some(group))
    }

    /// A worker's open notices, oldest first.
    pub fn inbox(&self, worker: &str) -> Vec<Notice> {
        let is_open = |row: &&NoticeRow| row.worker == worker && row.is_open();
        let mut rows: Vec<_> = self.notices.values().filter(is_open).collect();
        rows.sort_by_key(|row| row.created_at);
        rows.into_iter().map(|row| row.notice.clone()).collect()
    }
}

impl Claim {
    /// Its row's key. No name holds a tab.
    pub fn key(worker: &str, pattern: &str) -> String {
        format!("{worker}\t{pattern}")
    }
}

impl SiteMark {
    /// The key that marks an edited site in which the compiler still found an error. It is a row of
    /// its own, since an earlier release that shares the ledger could not read a third kind of mark.
    pub fn reopening_key(site: &str) -> String {
        format!("{site}/reopened")
    }
}

impl Freeze {
    pub fn is_live(&self, now: Timestamp) -> bool {
        !self.is_lifted && self.expires_at > now
    }

    /// Ends it before its time. The row stays, to tell those who waited.
    pub fn end(&mut self) {
        self.expires_at = self.frozen_at;
    }

    pub fn is_held_by(&self, worker: &str) -> bool {
        worker == self.splitter || worker == self.frozen_by
    }

    pub fn note_draft(&mut self, draft: Option<String>) {
        const KEPT: usize = 50;
        if let Some(draft) = draft.filter(|it| !self.drafts.contains(it)) {
            self.drafts.insert(0, draft);
            self.drafts.truncate(KEPT);
        }
    }
}

impl NoticeRow {
    pub fn is_open(&self) -> bool {
        !self.acknowledged && !self.is_resolved
    }
}

impl Notice {
    pub fn id_of(rule: Rule, topic: &str, worker: &str) -> String {
        crate::stable_id([rule.name(), topic, worker])
    }

    /// The notice that tells `worker` of `finding`. `topic` decides when two notices are one.
    pub fn of(finding: Finding, topic: &str, from: &str, worker: &str) -> Notice {
        let stored = |it: Location| Location {
            span: Default::default(),
            is_marked: false,
            root: None,
            content: None,
            ..it
        };
        Notice {
            id: Notice::id_of(finding.rule, topic, worker),
            rule: finding.rule,
            from: from.to_owned(),
            message: finding.full_message(),
            locations: finding.locations.into_iter().map(stored).collect(),
        }
    }
}

impl Timestamp {
    pub fn after(self, duration: Duration) -> Timestamp {
        Timestamp(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(u64::MAX)))
    }

    /// Zero if `earlier` is not.
    pub fn since(self, earlier: Timestamp) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// How far off it is, to the second, as in "29m 58s".
    pub fn distance_from(self, now: Timestamp) -> String {
        let seconds = self.0.abs_diff(now.0).div_ceil(1000);
        humantime::format_duration(Duration::from_secs(seconds)).to_string()
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Timestamp {
        Timestamp(0).after(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }
}
