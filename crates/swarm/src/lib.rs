//! The work that acts on a swarm's behalf, in a process of its own and never in the server.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod agent;
mod control;
mod fenced;
mod git;
mod history;
pub mod land;
mod meter;
pub mod patch;
pub mod review;
pub mod run;
mod task_branches;
