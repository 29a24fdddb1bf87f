//! What each kind of client must tell: how its program is started, and what its output means.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::Result;
use keelson_engine::prices::Spend;
use keelson_exec::{Line, Secrets};
use keelson_model::{AgentProfile, Usage};
use serde_json::Value;

use super::fault::Fault;

/// One prompt for one agent.
pub(crate) struct Job<'a> {
    pub(crate) prompt: &'a str,
    pub(crate) folder: &'a Path,
    /// It gets these, and no others.
    pub(crate) variables: &'a [(OsString, OsString)],
    /// More folders that it must read.
    pub(crate) readable: &'a [PathBuf],
    /// Those that the commands which it runs must write.
    pub(crate) writable: &'a [PathBuf],
    /// It works in a worktree, and so gets Keelson's hooks and MCP tools. A lens does not.
    pub(crate) is_in_worktree: bool,
    /// Stays locked for as long as anything of it runs.
    pub(crate) lock: Option<&'a Path>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Event {
    /// It printed something, whatever that was.
    Alive,
    Said(String),
    /// A command, or another tool with its input.
    Ran(String),
    /// What that gave, or a message of its program.
    Saw(String),
    Used(Spend),
    Fault(Fault),
}

/// The prompt is never an argument, which a launcher such as `ssh` would give to a shell.
#[derive(Default)]
pub(super) struct Start {
    pub(super) arguments: Vec<String>,
    pub(super) variables: Vec<(&'static str, OsString)>,
    /// With none, it is sent [`Events::replies`].
    pub(super) input: Option<String>,
}

#[derive(Default)]
pub(super) struct Events {
    heard: Vec<Event>,
    /// Lines for its standard input.
    pub(super) replies: Vec<String>,
    /// Its program has nothing more to do, and would not end by itself.
    pub(super) is_finished: bool,
    /// By model, all that has been reported.
    totals: BTreeMap<String, Usage>,
}

pub(super) trait Client {
    fn start(&mut self, profile: &AgentProfile, job: &Job<'_>) -> Result<Start>;

    /// One line of JSON on its standard output.
    fn read_event(&mut self, event: &Value, events: &mut Events);

    /// Any other line.
    fn read_text(&mut self, text: &str, events: &mut Events) {
        events.push(Event::Said(text.to_owned()));
    }

    fn read(&mut self, line: &Line, events: &mut Events) {
        match line {
            Line::Stdout(text) if let Ok(event @ Value::Object(_)) = serde_json::from_str(text) => {
                self.read_event(&event, events)
            }
            Line::Stdout(text) | Line::Stderr(text) => self.read_text(text, events),
        }
    }

    /// While it prints nothing.
    fn poll(&mut self, _: &mut Events) {}

    /// With its program's exit status.
    fn finish(&mut self, _: Option<i32>, _: &mut Events) {}

    fn has_reported_all(&self) -> bool;
}

impl Start {
    pub(super) fn reading(prompt: &str) -> Start {
        Start { input: Some(prompt.to_owned()), ..Start::default() }
    }

    pub(super) fn add(&mut self, words: impl IntoIterator<Item = impl ToString>) {
        self.arguments.extend(words.into_iter().map(|it| it.to_string()));
    }

    /// The option once for each value.
    pub(super) fn repeat(&mut self, option: &str, values: impl IntoIterator<Item = impl ToString>) {
        values.into_iter().for_each(|value| self.add([format!("{option}={}", value.to_string())]));
    }
}

impl Events {
    pub(super) fn push(&mut self, event: Event) {
        self.heard.push(event);
    }

    /// For tokens that have not been reported before.
    pub(super) fn add_usage(&mut self, spend: Spend) {
        if spend.usage.total() > 0 {
            *self.totals.entry(spend.model.clone()).or_default() += spend.usage;
            self.push(Event::Used(spend));
        }
    }

    /// For a model's total so far, of which some may have been reported.
    pub(super) fn raise_usage(&mut self, total: Spend) {
        let usage = total.usage.since(self.totals.get(&total.model).copied().unwrap_or_default());
        self.add_usage(Spend { usage, ..total });
    }

    pub(super) fn take(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.heard)
    }
}

impl Event {
    /// A tool's call, by its command if it has one.
    pub(super) fn call(tool: &Value, input: &Value) -> Event {
        Event::Ran(
            input["command"]
                .as_str()
                .map_or_else(|| format!("{} {input}", text(tool)), str::to_owned),
        )
    }

    pub(super) fn without(self, secrets: &Secrets) -> Event {
        match self {
            Event::Said(text) => Event::Said(secrets.hide(&text)),
            Event::Ran(text) => Event::Ran(secrets.hide(&text)),
            Event::Saw(text) => Event::Saw(secrets.hide(&text)),
            Event::Fault(fault) => {
                Event::Fault(Fault { message: secrets.hide(&fault.message), ..fault })
            }
            Event::Alive | Event::Used(_) => self,
        }
    }
}

/// A string, or the texts in a list of content blocks.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => Vec::from_iter(blocks.iter().map(text)).join("\n"),
        Value::Object(block) => ["text", "content", "message"]
            .iter()
            .find_map(|&key| block.get(key))
            .map(text)
            .unwrap_or_default(),
        _ => String::new(),
    }
}

/// From the places of the four counts, in the order of [`Usage`]'s fields. A missing one is zero.
pub(super) fn usage([input, output, cache_read, cache_write]: [&Value; 4]) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    Usage {
        input: count(input),
        output: count(output),
        cache_read: count(cache_read),
        cache_write: count(cache_write),
    }
}

/// For a client whose count of input includes the cache.
pub(super) fn without_cache(usage: Usage) -> Usage {
    Usage {
        input: usage.input.saturating_sub(usage.cache_read.saturating_add(usage.cache_write)),
        ..usage
    }
}
