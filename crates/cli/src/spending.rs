//! `keelson usage add` and `keelson cost`.

use std::{process::ExitCode, thread, time::Duration};

use anyhow::Result;
use keelson_engine::Requester;
use keelson_model::{
    Error, ErrorCode, Usage,
    request::{AddUsage, Cost, CostGrouping, Done},
};
use keelson_swarm::review::mailbox::{self, Report};

use crate::{
    args::{CostBy, Global, UsageCommand},
    backend::Backend,
    output::Output,
    render,
};

/// Far longer than a run takes to stop an agent.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) fn add_usage(
    command: UsageCommand,
    global: &Global,
    printer: Output,
) -> Result<ExitCode> {
    let UsageCommand::Add { model, input, output, cache_read, cache_write } = command;
    let usage = Usage { input, output, cache_read, cache_write };
    if crate::review::is_in_lens() {
        return printer
            .reply(Done::saying(mailbox::send(&Report::Usage { model, usage })?), render::done);
    }
    let reply = Backend::new(global)?.send(AddUsage { model, usage })?;
    if reply.is_over_budget {
        // An agent that got its answer would call its model once more.
        thread::sleep(STOP_TIMEOUT);
        return Err(Error::new(
            ErrorCode::NotAllowed,
            "that is recorded, and the budget is spent: stop now",
        )
        .into());
    }
    printer.reply(reply, |it| match it.usd {
        Some(usd) => format!("Recorded, at {usd}."),
        None => {
            "Recorded. The model has no price: add it under `[prices]` in keelson.toml.".to_owned()
        }
    })
}

pub(crate) fn cost(by: CostBy, mut backend: Backend, output: Output) -> Result<ExitCode> {
    let by = match by {
        CostBy::Role => CostGrouping::Role,
        CostBy::Model => CostGrouping::Model,
        CostBy::Task => CostGrouping::Task,
    };
    backend.start_no_server();
    output.reply(backend.query(Cost { by })?, render::spending::bill)
}
