//! Keelson's analyzers: the index and a snapshot of the swarm go in, and findings come out.
//!
//! They do no I/O and read no clock. The engine hands them trees, the ledger's state and the time,
//! so one state always gives one answer.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod all;
mod analyzer;
pub mod breakage;
pub mod briefing;
pub mod collisions;
mod context;
pub mod decisions;
mod declared_owners;
pub mod downstream_effects;
pub mod edit_guard;
mod files;
mod finish;
pub mod freezes;
pub mod guide;
pub mod history;
pub mod landing;
pub mod megafiles;
mod obstacle;
pub mod ossified;
mod out_of_scope;
mod ownership;
pub mod review;
pub mod split;
pub mod split_brain;
pub mod survey;
mod swarm;
pub mod tasks;
mod twins;
mod view;
mod waivers;
pub mod weakening;

use keelson_coord::Outbox;

pub use crate::{
    all::{prepare, tell},
    context::{Context, Peer, Scope},
    swarm::{Objects, Swarm, SwarmCache},
    twins::index::{TwinCache, TwinIndex},
    view::{Base, SharedCommit, View},
};
