//! Everything that Keelson does to a user's files.
//!
//! The workspace crate only reads. Every command that writes goes through a [`Writer`].

mod write;

pub use crate::write::{Change, Recovery, Transaction, Writer, own_umask};
