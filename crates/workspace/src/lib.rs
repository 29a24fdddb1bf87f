//! Keelson's access to git, Cargo and the disk.
//!
//! It says which checkouts exist, which files each holds and what packages they form. It knows
//! nothing of Rust syntax or findings, reaches no network except through a [`Fetcher`], and changes
//! nothing in a checkout.

mod cache;
mod fetcher;
mod files;
mod listing;
mod manifests;
mod repository;
mod scanner;
mod temporary;
mod watcher;

pub use crate::{
    cache::Cache,
    fetcher::Fetcher,
    files::{ReadError, content_id, read_inside, resolve_inside},
    listing::{Exclusions, Listing, is_listed},
    manifests::{Graph, Manifests},
    repository::{
        Base, BranchTip, Checkout, CommitId, Landings, ObjectReader, Repository, StaleGit,
        TreeEntry,
    },
    scanner::{Scanner, is_ignored, read_version},
    watcher::{DiskEvent, Watcher},
};
