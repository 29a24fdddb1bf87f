//! Keelson's access to git, Cargo and the disk.
//!
//! It says which checkouts exist, which files each holds and what packages they form. It knows
//! nothing of Rust syntax or findings, needs no network, and changes nothing in a checkout except
//! through [`write_atomically`].

mod files;
mod listing;
mod manifests;
mod repository;
mod scanner;
mod watcher;

pub use crate::{
    files::{ReadError, content_id, write_atomically},
    listing::{Exclusions, Listing, is_listed},
    manifests::Manifests,
    repository::{Base, Checkout, CommitId, Landings, Repository},
    scanner::Scanner,
    watcher::{DiskEvent, Watcher},
};
