//! The `keelson` binary: reads a command, sends it to the engine, and prints the reply.
//!
//! It analyses nothing. Whatever it can show, an editor can ask for with the same request.

mod agent_hook;
mod agents;
mod allocator;
mod args;
mod backend;
mod commands;
mod dashboard;
mod demo;
mod doctor;
mod explain;
mod git_hook;
mod html;
mod inbox;
mod input;
mod land;
mod ledger;
mod logging;
mod mcp;
mod merge_file;
mod output;
mod progress;
mod receipt;
mod render;
mod review;
mod run;
mod setup;
mod spending;
mod split;
mod tasks;
mod watch;

use std::process::ExitCode;

use crate::{
    args::{Args, Command},
    output::Output,
};

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|it| it == keelson_exec::SUPERVISE) {
        allocator::allow_huge_pages_in_children();
        return keelson_exec::supervise();
    }
    keelson_exec::own_umask();
    let Args { global, command } = match Args::from_command_line() {
        Ok(args) => args,
        Err(error) if error.use_stderr() && agent_hook::is_asked_for() => {
            _ = error.print();
            return ExitCode::FAILURE;
        }
        Err(error) => error.exit(),
    };
    if !matches!(command, Command::Serve { .. }) {
        allocator::tune_for_a_command();
    }
    let logging = logging::start(matches!(command, Command::Serve { .. } | Command::Lsp { .. }));
    if let Some(client) = command.hooked_client() {
        return agent_hook::run(client, &global);
    }
    let output = Output { format: global.format };
    let outcome = logging.and_then(|()| commands::run(command, &global, output));
    outcome.unwrap_or_else(|error| output.fail(error.into()))
}
