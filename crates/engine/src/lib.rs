//! The one typed API behind every front end.
//!
//! The analysis host follows the disk and git, and publishes immutable snapshots. The router runs
//! each request on a thread of its own: a query reads a snapshot, and a command also gets the ledger's
//! transactions. Nothing here knows of LSP, sockets or terminals.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod analysis;
mod blind_spots;
mod cache;
mod cargo;
mod check_base;
mod client;
mod command;
mod editor;
mod engine;
mod handler;
mod handlers;
mod histories;
mod host;
pub mod landing;
mod ledger_setup;
mod ledger_view;
mod merge_inputs;
mod options;
mod panics;
mod paths;
pub mod prices;
mod publisher;
mod query;
mod reconciler;
mod router;
mod scheduler;
mod service;
mod snapshot;
mod split;
mod store;
mod threads;
mod verify;
mod world;

pub use keelson_ledger::{LedgerUrl, is_outage};
use keelson_model::{Error, request::Request};
pub use keelson_workspace::{Repository, read_inside};

pub use crate::{
    cargo::cargo,
    check_base::{BaseCheck, check_base},
    client::{Buffer, ClientId, Published},
    editor::{Editor, Purpose},
    ledger_setup::{migrate_ledger, move_ledger},
    options::{Options, Progress},
    paths::canonical,
    router::Ticket,
    service::Service,
    split::Splitter,
    verify::{Verification, verify},
};

/// A way to reach an engine, in this process or in the server.
pub trait Requester {
    fn send<R: Request>(&mut self, request: R) -> Result<R::Reply, Error>;
}
