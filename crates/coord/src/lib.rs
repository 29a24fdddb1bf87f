//! The rules of coordination: claims, freezes, tasks, the landing queue, who works where, and notices.
//!
//! Each rule is a function from the ledger's state and the time to the next state. None does I/O or
//! reads a clock, and each touches only the rows that concern it, unless its comment says otherwise.
//! A rule that fails may leave the state half changed: the ledger then discards that copy.
//!
//! This crate is internal to Keelson. Its API can change in any release.

pub mod claims;
pub mod freezes;
mod glob;
mod landing_notices;
pub mod landings;
pub mod leases;
pub mod merging;
pub mod messages;
pub mod notices;
mod outbox;
pub mod plan;
pub mod presence;
pub mod queues;
mod retention;
pub mod reviews;
pub mod runners;
pub mod spending;
mod state;
mod table;
mod task_row;
pub mod tasks;
mod territory;
#[cfg(test)]
mod tests;
pub mod worktrees;

pub use crate::{
    glob::Glob,
    landing_notices::landing_notices,
    outbox::{NoticeDraft, Outbox},
    state::{Counter, Group, LedgerState, QueueLengths, Runner, StoredRow, WorktreeRow},
    table::{Row, Table},
    task_row::{Cause, Spec, Supervision, TaskRow},
    territory::{Area, Territory},
};
