//! `ledger move` and `ledger migrate`. They run in this process, since only this one may have the database's URL.

use anyhow::Result;
use keelson_engine::{LedgerUrl, Options};
use keelson_model::request::Done;

use crate::{args::LedgerCommand, backend::Backend};

pub(crate) fn run(command: LedgerCommand, backend: &Backend) -> Result<Done> {
    let (state_dir, ledger) = (keelson_exec::state_dir()?, LedgerUrl::from_env()?);
    let options = Options { state_dir, ledger, ..Options::default() };
    if let LedgerCommand::Migrate = command {
        return Ok(keelson_engine::migrate_ledger(&backend.repository, &options)?);
    }
    let mut done = keelson_engine::move_ledger(&backend.repository, &options)?;
    if keelson_lsp::stop(&backend.repository)?.is_some() {
        done.message.push_str("\nStopped the server, so that the next one starts with the URL.");
    }
    Ok(done)
}
