//! Keelson's plain data: findings, rules, configuration, requests and the ledger's state.
//!
//! Every other crate speaks in these types. They do no I/O, and know nothing of Rust syntax, git
//! or LSP.

mod config;
mod crate_graph;
pub mod editor;
mod error;
mod finding;
mod history;
mod ledger;
mod path;
pub mod request;
mod rule;
mod text;

pub use crate::{
    config::{Config, ConfigError, ConfigKey},
    crate_graph::{CrateGraph, Dependency, Edition, Package, Target, TargetKind},
    error::{Error, ErrorCode, ErrorKind},
    finding::{Certainty, Edit, FileChange, Finding, Fix, Location, stable_id},
    history::{Depth, Landing, Touch},
    ledger::{
        Claim, ELSEWHERE, Freeze, LedgerState, Notice, NoticeRow, Presence, SiteMark, Timestamp,
        is_worktree_here,
    },
    path::{ContentId, PathSet, RelPath},
    rule::{Rule, Severity},
    text::{Encoding, Point, Span, WideChars, count, list, one_line},
};
