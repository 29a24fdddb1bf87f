//! A task as the ledger stores it, and the indexes that keep each rule from visiting every task.

use std::{cmp::Reverse, path::PathBuf, time::Duration};

use keelson_model::{
    CheckoutId, CloneId, LogEntry, Question, RelPath, Task, TaskId, TaskState, Timestamp, WorkerId,
    request::DeclareDone, stable_hash,
};
use keelson_records::question_key;
use serde::{Deserialize, Serialize};

use crate::{Area, Row, Territory, table::IndexKey};

const MAX_LOG_ENTRIES: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskRow {
    pub task: Task,
    /// One for each pattern of its scope.
    pub territories: Vec<Territory>,
    /// What it is to build, as the words of an item's name. It lists only what the base lacked.
    pub subjects: Vec<String>,
    /// How many tasks wait for it, directly or through others.
    pub unblocks: u32,
    /// Everyone who has held it, the latest last.
    pub takers: Vec<WorkerId>,
    /// Where its last holder works.
    pub checkout: CheckoutId,
    /// Its holder is named after the checkout's branch, so it passes to the next branch there.
    pub follows_branch: bool,
    pub ttl_ms: u64,
    pub taken_at: Timestamp,
    /// Its holder's `HEAD` then.
    pub start_commit: Option<String>,
    /// The reason that its holder gave for weakening a check.
    pub why: Option<String>,
    /// It only holds its children together, and ends with them unless one needs a planner.
    pub is_group: bool,
    /// A worker has proposed a task below it, and no planner has taken it since.
    pub has_proposal: bool,
    /// How many reviews in a row have blocked it.
    pub blocked_reviews: u32,
    /// The question by which a person decides whether it lands despite its review.
    pub appeal: Option<String>,
    /// It is the rival that is to land.
    pub is_picked: bool,
    /// Its own change has landed, though it may still wait for its children.
    pub has_landed: bool,
    /// It is blocked because a premise went stale, which its `reason` describes.
    pub is_stale: bool,
    /// Another task has built the same thing.
    pub built_by: Option<TaskId>,
    pub cause: Option<Cause>,
    /// The other clone that added it, and that alone judges whether its cause has gone.
    #[serde(rename = "keeper", skip_serializing_if = "Option::is_none")]
    pub owning_clone: Option<CloneId>,
    /// A planning agent added it, so no person has read its `accept` commands.
    pub is_from_agent: bool,
    pub supervision: Supervision,
    pub log: Vec<LogEntry>,
}

/// What `keelson run` keeps on a task, so that the next run can carry on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Supervision {
    /// The run that started its last worker. None if that is someone else.
    pub run: Option<String>,
    /// How often an agent has been started for it, whatever came of that.
    pub sessions: u32,
    /// Attempts that have failed since it was added or retried.
    pub failures: u32,
    /// Times that its planner has ended its turn, since then or since its specification changed.
    pub wakings: u32,
    /// Its agent has said `done`, and its work has yet to be checked.
    pub declared: Option<DeclareDone>,
    /// Its work has passed those checks, so if it is running then it has come back from landing.
    pub has_passed: bool,
    /// The plan files that its planner has imported, which are no part of its work.
    pub imported: Vec<String>,
    pub agent_log: Option<PathBuf>,
    /// The commits that runners have pushed for it, or were about to, oldest first.
    pub pushed: Vec<String>,
}

/// A specification, and the task of its planner.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub task: TaskId,
    pub text: String,
    /// The text that the planner last planned for, if that differs.
    pub planned: Option<String>,
}

/// The problem for which Keelson made a task.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cause {
    /// Equal for one problem, whenever and wherever it is seen.
    pub key: String,
    /// The files in which it lies.
    pub paths: Vec<RelPath>,
    /// The task with which it ends.
    pub task: Option<TaskId>,
    /// For a conflict: the commit that did not land.
    pub commit: Option<String>,
    /// For a declared break: the branch from which the work starts.
    pub branch: Option<String>,
    pub is_gone: bool,
}

impl TaskRow {
    /// Keys sort as the ids do.
    pub(crate) fn key(id: TaskId) -> String {
        format!("{:010}", id.0)
    }

    pub fn holder(&self) -> Option<&WorkerId> {
        self.task.worker.as_ref().filter(|_| self.task.state == TaskState::Running)
    }

    /// A run has started its worker.
    pub fn is_supervised(&self) -> bool {
        self.supervision.run.is_some()
    }

    /// A runner in another clone took it last. Its agents have the same name on every machine.
    pub fn is_run_elsewhere(&self) -> bool {
        self.is_supervised() && self.checkout.is_in_another_clone()
    }

    pub fn areas(&self) -> Vec<Area> {
        self.territories.iter().map(Territory::area).collect()
    }

    pub fn is_rival_of(&self, other: &TaskRow) -> bool {
        self.task.is_rival && other.task.is_rival && self.task.parent == other.task.parent
    }

    pub fn handed_in_commit(&self) -> Option<&str> {
        self.task.result.as_ref().map(|result| result.commit.as_str())
    }

    pub(crate) fn ttl(&self) -> Duration {
        Duration::from_millis(self.ttl_ms)
    }

    pub(crate) fn enter(&mut self, state: TaskState, reason: Option<String>, now: Timestamp) {
        (self.task.state, self.task.reason, self.task.since) = (state, reason, now);
        self.task.expires_at = (state == TaskState::Running).then(|| now.after(self.ttl()));
        self.is_stale = false;
    }

    pub(crate) fn record(&mut self, by: Option<&WorkerId>, text: String, at: Timestamp) {
        self.append(LogEntry { at, by: by.cloned(), text, is_note: false });
    }

    /// For whoever works on it, now or later.
    pub(crate) fn note(&mut self, by: Option<&WorkerId>, text: String, at: Timestamp) {
        self.append(LogEntry { at, by: by.cloned(), text, is_note: true });
    }

    fn append(&mut self, entry: LogEntry) {
        if self.log.len() == MAX_LOG_ENTRIES {
            self.log.remove(self.log.iter().position(|it| !it.is_note).unwrap_or(0));
        }
        self.log.push(entry);
    }
}

impl Row for TaskRow {
    fn index(&self) -> Vec<IndexKey> {
        let task = &self.task;
        let mut index = Vec::from_iter(task.parent.map(IndexKey::Parent));
        index.extend(self.handed_in_commit().map(|commit| IndexKey::Commit(commit.into())));
        index.extend(self.cause.as_ref().map(|Cause { key, is_gone, .. }| {
            if *is_gone {
                IndexKey::FormerCause(key[..].into())
            } else {
                IndexKey::Cause(key[..].into())
            }
        }));
        if task.state.has_ended() {
            return index;
        }
        index.extend(task.parent.map(IndexKey::UnfinishedUnder));
        index.extend(task.waits_for.iter().copied().map(IndexKey::Task));
        index.extend(self.takers.iter().cloned().map(IndexKey::Worker));
        index.extend(task.expires_at.map(IndexKey::ExpiresAt));
        index.extend(task.decides.iter().map(|it| IndexKey::Question(question_key(it).into())));
        if !self.takers.is_empty() {
            index.push(IndexKey::Checkout(self.checkout.clone()));
        }
        if task.state.is_under_way() || task.state == TaskState::Blocked {
            index.push(IndexKey::State(task.state));
        }
        if task.state == TaskState::Open {
            let premises = task.relies_on.iter();
            index.extend(premises.map(|it| IndexKey::Premise(it.path.as_str().into(), it.rev)));
        }
        index.extend(self.subjects.iter().map(|it| IndexKey::Subject(it[..].into())));
        index.extend(self.built_by.map(|_| IndexKey::Built));
        if task.is_ready() {
            let scope = stable_hash(task.scope.iter().map(String::as_str));
            let rank = Reverse(self.unblocks);
            index.push(IndexKey::Ready { rank, id: task.id, role: task.role, scope });
        }
        index
    }

    fn only_renews(&self, earlier: &TaskRow) -> bool {
        let mut unrenewed = self.clone();
        unrenewed.task.expires_at = earlier.task.expires_at;
        self.task.expires_at > earlier.task.expires_at && unrenewed == *earlier
    }
}

impl Row for Question {
    fn index(&self) -> Vec<IndexKey> {
        if self.answer.is_some() {
            return Vec::new();
        }
        let question = IndexKey::Question(question_key(&self.text).into());
        [question].into_iter().chain(self.task.map(IndexKey::Task)).collect()
    }
}
