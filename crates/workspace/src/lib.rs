//! Keelson's access to git, Cargo and the disk.
//!
//! It says which checkouts exist, which files each holds and what packages they form. It knows
//! nothing of Rust syntax or findings, and changes nothing in a checkout. It reaches the network only
//! through a [`Fetcher`], and for the objects that a partial clone lacks.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod cache;
mod environment;
mod fetcher;
mod files;
mod git_program;
mod listing;
mod manifests;
mod repository;
mod scanner;
mod temporary;
mod watcher;

pub use crate::{
    cache::Cache,
    environment::{GIT_VARIABLES, LEDGER_CREDENTIALS, isolate, ledger_credentials},
    fetcher::Fetcher,
    files::{ReadError, read_inside, resolve_inside, synthetic_id},
    listing::{Exclusions, Listing, is_listed},
    manifests::{Graph, Manifests},
    repository::{
        Advance, Base, BaseVersions, BranchTip, Checkout, CommitId, Landings, ObjectReader,
        Repository, StaleGit, TreeEntry, UnseenWorktrees,
    },
    scanner::{Scanner, is_ignored, read_version},
    watcher::{DiskEvent, Watcher},
};
