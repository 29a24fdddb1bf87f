//! `keelson review`, which runs its lenses in this process, and the commands of a lens's agent.

use std::{env, process::ExitCode};

use anyhow::Result;
use keelson_model::{
    Error, ErrorCode,
    request::{CountCatches, Done, ReviewBranch},
};
use keelson_swarm::review::mailbox::{self, Report};

use crate::{
    args::{Command, Format, Global, ReviewArgs, ReviewCommand},
    backend::Backend,
    input::words_or_input,
    output::{self, Output},
    render,
};

pub(crate) fn run(args: ReviewArgs, global: &Global, output: Output) -> Result<ExitCode> {
    let ReviewArgs { command, branch, base, transcript, why, all } = args;
    let report = match command {
        None => {
            return review(&ReviewBranch { branch, base, transcript, why, all }, global, output);
        }
        Some(ReviewCommand::Stats) => {
            let mut backend = Backend::new(global)?;
            backend.start_no_server();
            return output.reply(backend.query(CountCatches {})?, render::review::catches);
        }
        Some(ReviewCommand::Add { place, priority, text }) => Report::Finding {
            place,
            directory: env::current_dir()?,
            priority,
            text: words_or_input(&text)?,
        },
        Some(ReviewCommand::Done) => Report::Done,
    };
    output.reply(Done::saying(mailbox::send(&report)?), render::done)
}

pub(crate) fn is_in_lens() -> bool {
    env::var_os("KEELSON_LENS").is_some_and(|it| !it.is_empty())
}

/// A lens may report, and search the code in its own folder.
pub(crate) fn require_allowed(command: &Command) -> Result<(), Error> {
    let is_allowed = matches!(
        command,
        Command::Review(ReviewArgs {
            command: Some(ReviewCommand::Add { .. } | ReviewCommand::Done),
            ..
        }) | Command::Usage(_)
            | Command::Similar { .. }
            | Command::Compare { .. }
            | Command::Duplicates { .. }
            | Command::Explain { .. }
    );
    if is_allowed || !is_in_lens() {
        return Ok(());
    }
    let message = "a review lens judges only by what it was given. It can run `keelson review add`, \
                   `review done`, `usage add`, `similar`, `compare`, `duplicates` and `explain`";
    Err(Error::new(ErrorCode::NotAllowed, message))
}

fn review(request: &ReviewBranch, global: &Global, output: Output) -> Result<ExitCode> {
    let verdict =
        Backend::new(global)?.landing(&|step| output::note(step))?.reviewer().review(request)?;
    // A program that reads findings must not take a lens's silence for its approval.
    let gaps = render::review::gaps(&verdict);
    match output.format {
        Format::Human => output::print(&render::review::verdict(&verdict))?,
        Format::Json => output::print_json(&verdict)?,
        Format::Sarif => {
            output::print(&format!("{:#}", render::sarif::log(&verdict.findings, &gaps)))?
        }
        Format::Github => output::print(&render::github::annotations(&verdict.findings, &gaps))?,
    }
    gaps.iter().filter(|_| output.format != Format::Human).for_each(output::note);
    Ok(ExitCode::from(if verdict.failures().next().is_some() {
        2
    } else {
        u8::from(verdict.blocks)
    }))
}
