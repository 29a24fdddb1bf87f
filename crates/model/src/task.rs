//! Tasks and questions, as the ledger stores them and as commands print them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, RelPath, Timestamp, Usd, WorkerId, one_line};

/// Tasks are numbered from 1, in the order in which they were added.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub role: Role,
    pub state: TaskState,
    pub parent: Option<TaskId>,
    pub after: Vec<TaskId>,
    /// Crates' names, paths and globs.
    pub scope: Vec<String>,
    /// Who holds it, or else who held it last.
    pub worker: Option<WorkerId>,
    pub branch: Option<String>,
    /// How often it has been taken.
    pub attempts: u32,
    pub brief: String,
    /// Those that it or a task above it comes after, and that have yet to succeed.
    pub waits_for: Vec<TaskId>,
    /// Shell commands that must pass.
    pub accept: Vec<String>,
    pub relies_on: Vec<Premise>,
    pub decides: Vec<String>,
    /// How many attempts at it are its children.
    pub rivals: u32,
    /// It is one of several attempts at its parent, of which one is picked.
    pub is_rival: bool,
    /// What `keelson run` may spend on it and on the tasks below it.
    pub budget_usd: Option<Usd>,
    /// Why it is in its state, where that is not plain.
    pub reason: Option<String>,
    /// What was last handed in.
    pub result: Option<TaskResult>,
    /// Null for one that Keelson made.
    pub added_by: Option<WorkerId>,
    /// When it came into its state.
    pub since: Timestamp,
    /// When its lease ends, unless its worker is active before then.
    pub expires_at: Option<Timestamp>,
}

/// A decision, at the revision for which a task was planned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Premise {
    pub decision: String,
    pub path: RelPath,
    pub rev: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskResult {
    pub commit: String,
    pub base: String,
    /// Where it had left the base.
    pub fork: String,
    pub files: usize,
    pub lines_added: usize,
    pub lines_removed: usize,
    /// How many findings its review had.
    pub findings: usize,
    /// For a rival: why it would not have landed when it was handed in.
    pub obstacle: Option<String>,
}

/// Something that happened to a task, or was said about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEntry {
    pub at: Timestamp,
    /// Null for Keelson.
    pub by: Option<WorkerId>,
    pub text: String,
    /// Whoever works on the task must read it.
    pub is_note: bool,
}

/// A question for a person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub id: String,
    pub text: String,
    pub options: Vec<String>,
    pub task: Option<TaskId>,
    pub asked_by: WorkerId,
    pub asked_at: Timestamp,
    pub answer: Option<String>,
    pub answered_by: Option<WorkerId>,
}

macro_rules! named {
    ($name:ident { $($(#[$meta:meta])* $variant:ident = $text:literal,)+ }) => {
        #[derive(
            Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize,
        )]
        pub enum $name {
            $($(#[$meta])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text,)+ }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

named!(Role {
    Planner = "planner",
    #[default]
    Worker = "worker",
    Reviewer = "reviewer",
    Resolver = "resolver",
    Reconciler = "reconciler",
    Splitter = "splitter",
    Migrator = "migrator",
});

named!(TaskState {
    #[default]
    Open = "open",
    Running = "running",
    /// For the tasks under it.
    Waiting = "waiting",
    Blocked = "blocked",
    Review = "review",
    Landing = "landing",
    Landed = "landed",
    NoChange = "no-change",
    Done = "done",
    Failed = "failed",
    Cancelled = "cancelled",
});

impl Task {
    pub fn is_ready(&self) -> bool {
        self.state == TaskState::Open && self.waits_for.is_empty()
    }

    /// As in: task 3 ("Decode varints").
    pub fn label(&self) -> String {
        format!("task {} (\"{}\")", self.id, self.title)
    }
}

impl TaskState {
    pub fn has_succeeded(self) -> bool {
        matches!(self, TaskState::Landed | TaskState::NoChange | TaskState::Done)
    }

    pub fn has_ended(self) -> bool {
        self.has_succeeded() || matches!(self, TaskState::Failed | TaskState::Cancelled)
    }

    /// Its work is on a worker's branch, and has yet to land.
    pub fn is_under_way(self) -> bool {
        matches!(self, TaskState::Running | TaskState::Review | TaskState::Landing)
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(name: &str) -> Result<Role, Error> {
        let found = Role::ALL.iter().find(|role| role.name().eq_ignore_ascii_case(name.trim()));
        found.copied().ok_or_else(|| {
            let all = Vec::from_iter(Role::ALL.iter().map(|role| role.name())).join(", ");
            Error::failed(format!("there is no role `{}`: use one of {all}", one_line(name)))
        })
    }
}

impl FromStr for TaskId {
    type Err = Error;

    fn from_str(text: &str) -> Result<TaskId, Error> {
        text.trim().trim_start_matches('#').parse().map(TaskId).map_err(|_| {
            Error::failed(format!(
                "`{}` is not a task's id, which is a number: `keelson task list` shows them",
                one_line(text)
            ))
        })
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for TaskId {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for TaskId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<TaskId, D::Error> {
        String::deserialize(input)?.parse().map_err(de::Error::custom)
    }
}
