//! Reads a worker's inbox, for the command and for the tool.

use anyhow::Result;
use keelson_engine::Requester;
use keelson_model::{
    Timestamp,
    request::{Inbox, Notices},
};

use crate::backend::Backend;

/// Acknowledging and waiting go apart, so that the wait can outlive the server.
pub(crate) fn read(
    backend: &mut Backend,
    wait: bool,
    until: Option<Timestamp>,
    ack: Vec<String>,
) -> Result<Notices> {
    backend.watch = wait;
    if !ack.is_empty() {
        let left = backend.send(Inbox { ack, wait: false, until: None })?;
        if !wait {
            return Ok(left);
        }
    }
    Ok(backend.query(Inbox { ack: Vec::new(), wait, until })?)
}
