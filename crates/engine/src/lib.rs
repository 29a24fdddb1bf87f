//! The one typed API behind every front end, and the only owner of mutable state.
//!
//! It reads the disk and git through the workspace crate, keeps the index current, and hands
//! snapshots to the analyzers. It knows nothing of LSP, sockets or terminals.

mod cache;
mod cargo;
mod clients;
mod editor;
mod engine;
mod fetching;
mod histories;
mod job;
mod mailbox;
mod main_loop;
mod notices;
mod presence;
mod requests;
mod retention;
mod review;
mod service;
mod session;
mod sharing;
mod snapshot;
mod split;
mod store;
mod turns;
mod typing;
mod verify;
mod watching;
mod world;

pub use keelson_ledger::LedgerUrl;
use keelson_model::{Error, request::Request};
pub use keelson_workspace::{Repository, read_inside};

pub use crate::{
    cargo::cargo,
    clients::{Buffer, ClientId, Published},
    editor::{Editor, Purpose},
    review::{Reviewed, review},
    service::{Options, Progress, Service, Ticket},
    session::canonical,
    sharing::move_ledger,
    split::Splitter,
    verify::{Verification, verify},
};

/// A way to reach an engine, in this process or in the server.
pub trait Requester {
    fn send<R: Request>(&mut self, request: R) -> Result<R::Reply, Error>;
}
