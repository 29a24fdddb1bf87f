//! What the commands for agents send, and how their replies are printed.

use std::process::ExitCode;

use anyhow::Result;
use keelson_engine::Requester;
use keelson_model::request::{AddNote, Brief, ListNotes};

use crate::{
    args::{AgentCommand, Format, Global, GuideCommand},
    backend::Backend,
    doctor,
    input::words_or_input,
    mcp,
    output::{self, Output},
    render, setup,
};

pub(crate) fn run(command: AgentCommand, global: &Global, output: Output) -> Result<ExitCode> {
    let backend = || Backend::new(global);
    match command {
        AgentCommand::Setup { client, undo } => {
            output.reply(setup::run(&backend()?, client, undo)?, render::done)
        }
        AgentCommand::Doctor { strict } => {
            let diagnosis = doctor::examine(backend()?);
            let status = ExitCode::from(u8::from(strict && diagnosis.has_problem()));
            output.reply(diagnosis, doctor::describe).map(|_| status)
        }
        AgentCommand::Brief { budget } => {
            let briefing = backend()?.query(Brief {})?;
            match output.format {
                Format::Json => output::print_json(&briefing)?,
                _ => output::print(&render::brief::brief(&briefing, budget))?,
            }
            Ok(ExitCode::SUCCESS)
        }
        AgentCommand::Guide(GuideCommand::Add { text }) => {
            output.reply(backend()?.send(AddNote { text: words_or_input(&text)? })?, render::done)
        }
        AgentCommand::Guide(GuideCommand::List) => {
            output.reply(backend()?.query(ListNotes {})?, render::brief::guide)
        }
        AgentCommand::Mcp => mcp::serve(global.clone()).map(|()| ExitCode::SUCCESS),
    }
}
