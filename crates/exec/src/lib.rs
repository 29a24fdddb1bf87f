//! Everything that Keelson does, where the workspace crate only reads.
//!
//! A [`Writer`] changes users' files, a [`Process`] runs a program, and a [`Scratch`] worktree holds
//! a merge. Every wait here has a [`Deadline`].
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod deadline;
mod lock;
mod own_program;
mod private;
mod process;
mod scratch;
mod write;

pub use crate::{
    deadline::Deadline,
    lock::{Lock, holder_of},
    own_program::{keelson_in, state_dir},
    process::{Process, cargo_program},
    scratch::{Conflict, Merged, Part, Scratch},
    write::{Change, Recovery, Transaction, Writer, own_umask},
};
