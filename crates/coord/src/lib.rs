//! The rules of coordination: claims, freezes, the landing queue, who works where, and which notices are stored.
//!
//! Each rule is a function from the ledger's state and the time to the next state. None does I/O or
//! reads a clock, and each touches only the rows that concern it, unless its comment says otherwise.
//! A rule that fails may leave the state half changed: the ledger then discards that copy.
//!
//! This crate is internal to Keelson. Its API can change in any release.

pub mod claims;
pub mod freezes;
mod glob;
pub mod landings;
pub mod leases;
pub mod merging;
pub mod notices;
mod outbox;
pub mod presence;
mod retention;
mod state;
mod table;
mod territory;
#[cfg(test)]
mod tests;
pub mod worktrees;

pub use crate::{
    glob::Glob,
    outbox::{NoticeDraft, Outbox},
    state::{Group, LedgerState, StoredRow, WorktreeRow},
    table::{Row, Table},
    territory::{Area, Territory},
};
