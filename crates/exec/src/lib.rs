//! Everything that Keelson does, where the workspace crate only reads.
//!
//! A [`Writer`] changes users' files, a [`Process`] runs a program, and a [`Scratch`] worktree holds
//! a merge. An agent is [`Supervised`]. Every other wait here has a [`Deadline`].
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod deadline;
mod lock;
mod own_program;
mod private;
mod process;
mod scratch;
mod secrets;
mod supervised;
mod supervisor;
mod write;

pub use crate::{
    deadline::Deadline,
    lock::{Lock, holder_of},
    own_program::{host_name, keelson_in, own_binary, state_dir},
    process::{CARGO_VARIABLES, Process, cargo_program},
    scratch::{Conflict, Merged, Part, Scratch},
    secrets::Secrets,
    supervised::{Heard, Line, Supervised},
    supervisor::{CANNOT_START, Launch, SUPERVISE, supervise},
    write::{Change, Recovery, Transaction, Writer, own_umask},
};
