//! `hook CLIENT`: answers one event of a coding agent, on standard input and output.
//!
//! A hook stands in the way of every edit. So with nothing to say, or on any fault of its own, it
//! says nothing and exits 0: to these clients, status 2 means "block the agent". The reason
//! goes to a log.

pub(crate) mod log;
mod memory;
mod wire;

use std::{
    env, io,
    panic::{self, AssertUnwindSafe},
    path::Path,
    process::ExitCode,
};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use keelson_model::{
    request::{Brief, GuardEdit, News},
    stable_id,
};

use self::{
    log::{Entry, Outcome},
    memory::Memory,
    wire::{Event, EventKind},
};
pub(crate) use self::{memory::folder as memory_folder, wire::CURSOR_PASSES};
use crate::{
    args::{BRIEF_BUDGET, Client, Global},
    backend::{self, Backend},
    output, render,
};

pub(crate) fn run(client: Client, global: &Global) -> ExitCode {
    panic::set_hook(Box::new(|_| {}));
    let (mut entry, input) = (Entry::new(), io::read_to_string(io::stdin()).unwrap_or_default());
    if let Ok(outcome) =
        panic::catch_unwind(AssertUnwindSafe(|| respond(client, global, &input, &mut entry)))
    {
        entry.outcome = outcome.unwrap_or_else(|error| Outcome::Failed(format!("{error:#}")));
    }
    if !matches!(entry.outcome, Outcome::Answered) {
        _ = output::print(wire::silence(client, &input));
    }
    if let Err(error) = entry.append() {
        tracing::warn!("cannot log the hook's outcome: {error:#}");
    }
    ExitCode::SUCCESS
}

/// Whether a command line that cannot be parsed was meant as an agent's hook.
pub(crate) fn is_asked_for() -> bool {
    let words: Vec<_> = env::args_os().collect();
    let is_client =
        |word: &std::ffi::OsString| Client::value_variants().iter().any(|it| word == it.name());
    words.windows(2).any(|pair| pair[0] == "hook" && is_client(&pair[1]))
}

fn respond(client: Client, global: &Global, input: &str, entry: &mut Entry) -> Result<Outcome> {
    let silent = |reason: &str| Ok(Outcome::Silent(reason.to_owned()));
    let event = Event::parse(client, input)?;
    (entry.event, entry.directory) = (Some(event.name.clone()), event.directory.clone());
    let Some(kind) = &event.kind else { return silent("this event needs no answer") };

    // An agent may edit a file in another worktree than the one that it stands in.
    let beside_files = event.files.iter().filter_map(|it| it.ancestors().find(|it| it.is_dir()));
    let places = beside_files.chain(event.directory.as_deref());
    let mut found = Err(anyhow!("the event names no folder"));
    for place in places {
        found = backend_at(place, global);
        if matches!(found, Ok(Some(_))) {
            break;
        }
    }
    let Some(mut backend) = found? else {
        return silent("its folder is not in a git repository with a Cargo.toml or keelson.toml");
    };
    entry.directory = Some(backend.directory.clone());
    match answer(&mut backend, &event, kind)? {
        Some(text) => {
            output::print(&event.reply(kind, &text).to_string()).map(|()| Outcome::Answered)
        }
        None if matches!(kind, EventKind::BeforeEdit) => silent("no freeze stops the edit"),
        None => silent("there was nothing that the session had not been told"),
    }
}

fn answer(backend: &mut Backend, event: &Event, kind: &EventKind) -> Result<Option<String>> {
    match kind {
        EventKind::Start { source } => start(backend, event, source),
        EventKind::BeforeEdit => {
            let paths = event.files.iter().map(|it| it.to_string_lossy().into_owned()).collect();
            match backend.query(GuardEdit { paths }) {
                Err(refusal) if refusal.is_refusal() => {
                    Ok(Some(render::printable(&refusal.message)))
                }
                // It lets the edit pass, and says if the ledger could not be read.
                passed => match passed?.message {
                    problem if problem.is_empty() => Ok(None),
                    problem => Err(anyhow!(problem)),
                },
            }
        }
        EventKind::AfterTool => after_tool(backend, event),
        EventKind::Stop { is_subagent } => Memory::update(&event.session, |memory| {
            memory.just_started = None;
            // One that only read is not to answer for the change of the agent that sent it.
            if *is_subagent && !memory.has_edited {
                return Ok(None);
            }
            let mut errors =
                backend.query(News { heard: memory.stopped_for.clone(), errors: true })?;
            errors.problems.clear();
            memory.stopped_for.extend(errors.marks.iter().cloned());
            Ok(render::brief::unfinished(&errors))
        }),
    }
}

/// The session's lock is not held for a request that may be stuck, since the session's next hook may
/// be for another worktree.
fn after_tool(backend: &mut Backend, event: &Event) -> Result<Option<String>> {
    let heard = Memory::update(&event.session, |memory| Ok(memory.heard.clone()))?;
    let mut news = backend.query(News { heard: heard.clone(), errors: false })?;
    Memory::update(&event.session, |memory| {
        if memory.heard != heard {
            news = backend.query(News { heard: memory.heard.clone(), errors: false })?;
        }
        memory.heard.extend(news.marks.iter().cloned());
        news.problems.retain(|it| memory.heard.insert(stable_id([it.as_str()])));
        memory.has_edited |= !event.files.is_empty();
        memory.just_started = None;
        Ok(render::brief::news(&news))
    })
}

/// A start that follows a compaction is told everything again, since the agent has forgotten it.
fn start(backend: &mut Backend, event: &Event, source: &str) -> Result<Option<String>> {
    let briefing = backend.query(Brief {})?;
    // Two copies of the hook see one transcript. Without one, two compactions look the same.
    let transcript = event.transcript.as_ref().filter(|_| source == "compact");
    let length = transcript.and_then(|it| it.metadata().ok()).map(|it| it.len());
    let occasion =
        (source != "compact" || length.is_some()).then(|| format!("{source} {length:?}"));
    let is_repeat = Memory::update(&event.session, |memory| {
        memory.heard = briefing.open.marks.iter().cloned().collect();
        memory.heard.extend(briefing.open.problems.iter().map(|it| stable_id([it.as_str()])));
        Ok(std::mem::replace(&mut memory.just_started, occasion.clone()) == occasion
            && occasion.is_some())
    });
    _ = memory::forget_old_sessions();
    Ok((!is_repeat.unwrap_or(false)).then(|| render::brief::brief(&briefing, BRIEF_BUDGET)))
}

/// A plugin's hooks run in every project, and must start no server in those that are not ours.
fn backend_at(directory: &Path, global: &Global) -> Result<Option<Backend>> {
    let global = Global { directory: Some(directory.to_owned()), ..global.clone() };
    let backend = backend::is_in_project(directory).then(|| Backend::new(&global)).transpose()?;
    Ok(backend.filter(|it| it.repository.is_git()).map(Backend::impatient))
}
