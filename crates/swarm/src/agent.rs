//! Starts an agent's program with a prompt. Each kind of client implements one trait.

mod command;

use std::{ffi::OsString, path::Path, process::ExitStatus};

use anyhow::Result;
use keelson_exec::Deadline;
use keelson_model::{AgentProfile, ClientKind};

/// One prompt for one agent.
pub(crate) struct Job<'a> {
    pub(crate) prompt: &'a str,
    pub(crate) folder: &'a Path,
    /// It gets these, and no others.
    pub(crate) variables: &'a [(OsString, OsString)],
    pub(crate) deadline: &'a Deadline,
}

pub(crate) struct Ending {
    pub(crate) status: ExitStatus,
    /// The end of what it printed.
    pub(crate) output: String,
}

pub(crate) trait Client: Sync {
    /// It fails if the program cannot start, or had to be stopped.
    fn run(&self, job: &Job<'_>) -> Result<Ending>;
}

pub(crate) fn client_for(profile: &AgentProfile) -> Result<Box<dyn Client>> {
    match profile.client {
        ClientKind::Command => Ok(Box::new(command::CommandClient::new(profile)?)),
    }
}
