//! Starts an agent's program with a prompt, and tells what it does. Each kind of client implements
//! one trait.

mod acp;
mod claude_code;
mod client;
mod codex;
mod command;
mod fault;
mod gemini;
mod opencode;
mod permissions;
pub(crate) mod programs;

use std::{
    ops::ControlFlow,
    os::unix::process::ExitStatusExt,
    process::ExitStatus,
    time::{Duration, Instant},
};

use anyhow::Result;
use keelson_exec::{CANNOT_START, Heard, Launch, Line, Secrets, Supervised};
use keelson_model::{AgentProfile, ClientKind};

use self::client::{Client, Events};
pub(crate) use self::{
    client::{Event, Job},
    fault::{Fault, FaultKind},
};

/// How often the watcher is asked while the agent prints nothing.
const TICK: Duration = Duration::from_millis(20);
const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// A client retries by itself, and may never give up.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Ending {
    /// What its program did wrong, as in "its program failed (exit status: 3)".
    pub(crate) failure: Option<String>,
    /// What kept it from its model, if that was so at the end.
    pub(crate) fault: Option<Fault>,
    pub(crate) last_words: String,
    /// It may have used more tokens than it has reported.
    pub(crate) is_usage_incomplete: bool,
}

/// `watch` hears of each event, and with none is asked whether to go on. No event has a secret.
pub(crate) fn run(
    profile: &AgentProfile,
    job: &Job<'_>,
    watch: &mut dyn FnMut(Option<&Event>) -> ControlFlow<()>,
) -> Result<Ending> {
    let mut client = client_for(profile, job);
    let start = client.start(profile, job)?;
    let own = start.variables.iter().map(|(name, _)| name.to_string());
    let launch = Launch {
        words: [programs::command_of(profile), start.arguments, profile.args.clone()].concat(),
        launcher: profile.launcher.clone(),
        passed: own.chain([programs::TARGET_VARIABLE.to_owned()]).collect(),
        input: start.input,
        lock: job.lock.map(Into::into),
        ..Launch::default()
    };
    let variables = job
        .variables
        .iter()
        .cloned()
        .chain(start.variables.into_iter().map(|(name, value)| (name.into(), value)));
    let mut process = Supervised::start(
        &launch,
        job.folder,
        variables.chain([("PWD".into(), job.folder.into())]),
    )?;

    let (secrets, mut events) = (Secrets::of_this_process(), Events::default());
    let mut ending = Ending {
        failure: None,
        fault: None,
        last_words: String::new(),
        is_usage_incomplete: false,
    };
    let (mut printed, mut is_stopped, mut faulty_since) = (0, false, None);
    loop {
        let heard = process.listen(TICK)?;
        match &heard {
            Heard::Line(line @ (Line::Stdout(text) | Line::Stderr(text))) => {
                // An empty line takes time too.
                printed += text.len() + 64;
                if printed <= MAX_OUTPUT_BYTES {
                    events.push(Event::Alive);
                    client.read(line, &mut events);
                } else {
                    ending.failure = Some(format!(
                        "it printed more than {} MiB, and was stopped",
                        MAX_OUTPUT_BYTES >> 20
                    ));
                }
            }
            Heard::Nothing => client.poll(&mut events),
            Heard::End(status) => client.finish(status.code(), &mut events),
        }
        events.replies.drain(..).for_each(|line| process.send(&line));
        let mut must_stop = ending.failure.is_some() || events.is_finished;
        for event in events.take() {
            let event = event.without(&secrets);
            match &event {
                Event::Said(text)
                    if !text.trim().is_empty() && !text.contains("`keelson explain ") =>
                {
                    ending.last_words = text.clone()
                }
                Event::Fault(fault) => ending.fault = Some(fault.clone()),
                Event::Ran(_) => (ending.fault, faulty_since) = (None, None),
                _ => {}
            }
            must_stop |= watch(Some(&event)).is_break();
        }
        if let Heard::End(status) = heard {
            ending.is_usage_incomplete = !client.has_reported_all() && ending.fault.is_none();
            return Ok(if is_stopped { ending } else { ending.with(status) });
        }
        must_stop |= ending.fault.as_ref().is_some_and(|fault| match fault.kind {
            FaultKind::RateLimit { .. } => {
                faulty_since.get_or_insert_with(Instant::now).elapsed() > RATE_LIMIT_PATIENCE
            }
            _ => fault.is_fatal(),
        });
        if watch(None).is_break() || must_stop {
            is_stopped = true;
            process.stop();
        }
    }
}

fn client_for(profile: &AgentProfile, job: &Job<'_>) -> Box<dyn Client> {
    match profile.client {
        ClientKind::ClaudeCode => Box::new(claude_code::ClaudeCode::default()),
        ClientKind::Codex => Box::new(codex::Codex::default()),
        ClientKind::Gemini => Box::new(gemini::Gemini::default()),
        ClientKind::Opencode => Box::new(opencode::OpenCode::default()),
        ClientKind::Acp => Box::new(acp::Acp::new(profile, job)),
        ClientKind::Command => Box::new(command::Command::default()),
    }
}

impl Ending {
    fn with(mut self, status: ExitStatus) -> Ending {
        if status.code() == Some(CANNOT_START.into()) && self.last_words.starts_with("cannot run `")
        {
            self.fault = Some(Fault { kind: FaultKind::Missing, message: self.last_words.clone() });
        }
        let signal =
            status.code().and_then(|code| code.checked_sub(128)).filter(|it| (1..16).contains(it));
        let status = signal.map_or(status, ExitStatus::from_raw);
        if !status.success() {
            self.failure.get_or_insert(format!("its program failed ({status})"));
        }
        self
    }

    /// A sentence to follow one that says how it ended.
    pub(crate) fn quotation(&self) -> String {
        let words = self.fault.as_ref().map_or(&self.last_words, |fault| &fault.message);
        if words.is_empty() { String::new() } else { format!(". It last said: {words:.1000}") }
    }
}
