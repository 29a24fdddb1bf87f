//! Keelson's language server, the daemon that hosts it, and the two ways to reach that daemon:
//! [`Client`] for commands and [`relay`] for editors.
//!
//! This is the only crate that knows LSP. It analyses nothing: tokio carries messages to and from
//! the engine, and `to_proto` converts the answers.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod abilities;
mod address;
mod backlog;
mod client;
mod connection;
mod daemon;
mod frame;
mod from_proto;
mod host;
mod launch;
mod lines;
mod lock;
mod log;
mod paths;
mod protocol;
mod relay;
mod session;
mod shared;
mod to_proto;

pub use crate::{
    address::private_folder,
    client::{Client, Failure},
    daemon::{ServeOptions, serve},
    launch::{connect, connect_or_start, stop},
    relay::{RelayOptions, relay},
};
