//! The engine's half of `doctor`.

use keelson_model::{
    Error,
    request::{Examine, Health, Status},
};

use super::init;
use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy, Query},
};

impl Command for Examine {
    const POLICY: Policy = Policy::OBSERVE.tolerating_bad_config().for_anyone();

    fn run(self, command: &mut CommandContext<'_>) -> Result<Health, Error> {
        let ledger_error = try_writing(command).err().map(|it| it.message);
        let mut status = Status {}.answer(command)?;
        status.problems.retain(|it| ledger_error.as_ref() != Some(it));
        let lacks_variable = matches!(init::cargo_config(command), Ok(Some(_)));
        Ok(command.read(Text::Saved, |cx| {
            let summaries = || cx.view.files().summaries();
            Health {
                worker: cx.worker.to_owned(),
                base: status.base,
                files: summaries().count(),
                crates: cx.view.tree.graph().packages.len(),
                server: status.server.pid,
                config_error: cx.view.config_error.map(ToString::to_string),
                ledger_error,
                needs_init: lacks_variable && summaries().any(|(_, it)| !it.links.is_empty()),
                problems: status.problems,
            }
        }))
    }
}

/// A read-only store fails only once something differs, so a row is written and taken out again.
fn try_writing(command: &mut CommandContext<'_>) -> Result<(), Error> {
    const PROBE: &str = "doctor";
    command.transact(|state, now| {
        state.first_seen.put(PROBE, now);
        Ok(())
    })?;
    command.transact(|state, _| {
        state.first_seen.remove(PROBE);
        Ok(())
    })
}
