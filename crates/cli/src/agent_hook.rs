//! `hook CLIENT`: answers one event of a coding agent, on standard input and output.
//!
//! A hook stands in the way of every edit. So with nothing to say, or on any fault of its own, it
//! prints nothing and exits 0: to these clients, status 2 means "block the agent".

mod memory;
mod wire;

use std::{env, io, panic, path::Path, process::ExitCode};

use anyhow::Result;
use clap::ValueEnum;
use keelson_model::{
    Error,
    request::{Brief, GuardEdit, News},
};

pub(crate) use self::memory::folder as memory_folder;
use self::{
    memory::Memory,
    wire::{Event, Moment},
};
use crate::{
    args::{BRIEF_BUDGET, Client, Global},
    backend::{self, Backend},
    output, render,
};

pub(crate) fn run(client: Client, global: &Global) -> ExitCode {
    panic::set_hook(Box::new(|_| {}));
    _ = panic::catch_unwind(|| -> Result<()> {
        let event = Event::parse(client, &io::read_to_string(io::stdin())?)?;
        let text = answer(&event, global)?;
        text.map_or(Ok(()), |text| output::print(&event.reply(&text).to_string()))
    });
    ExitCode::SUCCESS
}

/// Whether a command line that cannot be parsed was meant as an agent's hook.
pub(crate) fn is_asked_for() -> bool {
    let words: Vec<_> = env::args_os().collect();
    let is_client =
        |word: &std::ffi::OsString| Client::value_variants().iter().any(|it| word == it.name());
    words.windows(2).any(|pair| pair[0] == "hook" && is_client(&pair[1]))
}

fn answer(event: &Event, global: &Global) -> Result<Option<String>> {
    // An agent may edit a file in another worktree than the one that it stands in.
    let beside_files = event.files.iter().filter_map(|it| it.ancestors().find(|it| it.is_dir()));
    let mut places = beside_files.chain(event.directory.as_deref());
    let Some(mut backend) = places.find_map(|it| backend_at(it, global)) else { return Ok(None) };
    match &event.moment {
        Moment::Start { source } => start(&mut backend, event, source),
        Moment::BeforeEdit => {
            let paths = event.files.iter().map(|it| it.to_string_lossy().into_owned()).collect();
            let refusal = backend.query(GuardEdit { paths }).err();
            let refusal = refusal.filter(Error::is_refusal);
            Ok(refusal.map(|it| render::printable(&it.message)))
        }
        Moment::AfterTool => Memory::update(&event.session, |memory| {
            let tidings = backend.query(News { heard: memory.heard.clone(), errors: false })?;
            memory.heard.extend(tidings.marks.iter().cloned());
            memory.has_edited |= !event.files.is_empty();
            memory.just_started = None;
            Ok(render::brief::news(&tidings))
        }),
        Moment::Stop { is_subagent } => Memory::update(&event.session, |memory| {
            memory.just_started = None;
            // One that only read is not to answer for the change of the agent that sent it.
            if *is_subagent && !memory.has_edited {
                return Ok(None);
            }
            let errors = backend.query(News { heard: memory.stopped_for.clone(), errors: true })?;
            memory.stopped_for.extend(errors.marks.iter().cloned());
            Ok(render::brief::unfinished(&errors))
        }),
    }
}

/// A start that follows a compaction is told everything again, since the agent has forgotten it.
fn start(backend: &mut Backend, event: &Event, source: &str) -> Result<Option<String>> {
    let briefing = backend.query(Brief {})?;
    let is_repeat = Memory::update(&event.session, |memory| {
        memory.heard = briefing.open.marks.iter().cloned().collect();
        Ok(memory.just_started.replace(source.to_owned()).as_deref() == Some(source))
    });
    _ = memory::forget_old_sessions();
    Ok((!is_repeat.unwrap_or(false)).then(|| render::brief::brief(&briefing, BRIEF_BUDGET)))
}

/// A plugin's hooks run in every project, and must start no server in those that are not ours.
fn backend_at(directory: &Path, global: &Global) -> Option<Backend> {
    let global = Global { directory: Some(directory.to_owned()), ..global.clone() };
    let backend = backend::is_in_project(directory).then(|| Backend::new(&global))?;
    backend.ok().filter(|it| it.repository.is_git())
}
