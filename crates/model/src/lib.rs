//! Keelson's plain data: findings, rules, configuration, requests and the ledger's rows.
//!
//! Every other crate speaks in these types. They do no I/O, and know nothing of Rust syntax, git
//! or LSP.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod cancellation;
mod config;
mod crate_graph;
pub mod editor;
mod error;
mod expense;
mod explanation;
mod finding;
mod git;
mod history;
mod ids;
mod ledger;
mod path;
mod queue;
mod recent;
pub mod request;
mod review;
mod rule;
mod spending;
mod task;
mod text;
mod threads;
mod time;

pub use crate::{
    cancellation::{Cancellation, Cancelled},
    config::{
        AgentProfile, ClientKind, Config, ConfigError, ConfigKey, Guide, LandConfig, LensConfig,
        MAX_PRIORITY, Permissions, Price, ReviewConfig, RunConfig, Sight, Strategy,
    },
    crate_graph::{CrateGraph, Dependency, Edition, Package, Target, TargetKind},
    error::{Error, ErrorCode, ErrorKind},
    expense::{Expense, PriceSource},
    explanation::Explanation,
    finding::{Certainty, Edit, FileChange, Finding, Fix, Location, stable_hash, stable_id},
    git::{Blob, FileMode, GitState, MergeStyle, PathChange},
    history::{Depth, Landing, Touch},
    ids::{CheckoutId, CloneId, NoticeId, RequestId, WorkerId, describe_worker, describe_workers},
    ledger::{Claim, Freeze, Notice, NoticeRow, Presence, SiteMark},
    path::{ContentId, PathSet, RelPath},
    queue::{LandingState, QueueEntry},
    recent::Recent,
    review::{BUILT_IN, LensRun, LensState, LensTally, Remark, Review},
    rule::{Rule, Severity},
    spending::{Budget, Charge, Usage, Usd},
    task::{LogEntry, Premise, Question, Role, Task, TaskId, TaskResult, TaskState},
    text::{Encoding, Point, Span, WideChars, count, list, one_line},
    threads::{lock, side_by_side},
    time::Timestamp,
};
