//! Standard output, standard error and the exit status.

use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Context, Result};
use keelson_model::{Error, ErrorCode, request::Reply};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    args::Format,
    render::{self, printable, printable_line, with_problems},
};

/// Raised only if a field is renamed or removed.
const SCHEMA: u32 = 1;

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) format: Format,
}

impl Output {
    /// Prints a reply as JSON, or as the plain text that `human` makes of it.
    pub(crate) fn reply<T: Serialize>(
        self,
        reply: T,
        human: impl FnOnce(&T) -> String,
    ) -> Result<ExitCode> {
        match self.format {
            Format::Json => print_json(&reply)?,
            _ => print(&printable(&human(&reply)))?,
        }
        Ok(ExitCode::SUCCESS)
    }

    /// As [`Output::reply`], with what the reply may have missed.
    pub(crate) fn answer<T: Reply>(
        self,
        mut reply: T,
        human: impl FnOnce(&T) -> String,
    ) -> Result<ExitCode> {
        let problems = reply.problems().cloned().unwrap_or_default();
        self.reply(reply, |it| with_problems(&human(it), &problems))
    }

    pub(crate) fn fail(self, error: Error) -> ExitCode {
        // Later lines are indented, so that no name in the message can start one.
        _ = writeln!(io::stderr(), "error: {}", printable(&error.message).replace('\n', "\n  "));
        if error.code != ErrorCode::Failed {
            _ = writeln!(io::stderr(), "{}", render::explain_hint(error.code.name()));
        }
        if self.format == Format::Json {
            _ = print_json(&error_json(&error));
        }
        ExitCode::from(if error.is_refusal() { 1 } else { 2 })
    }
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    schema: u32,
    #[serde(flatten)]
    reply: &'a T,
}

pub(crate) fn error_json(Error { code, message }: &Error) -> Value {
    json!({ "error": { "kind": code.kind(), "code": code, "message": message } })
}

/// For a stream of replies.
pub(crate) fn json_line(reply: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(&Versioned { schema: SCHEMA, reply })?)
}

pub(crate) fn print_json(reply: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(&Versioned { schema: SCHEMA, reply })?)
}

/// Prints whole lines, in colour only where that is wanted. A reader that has left, as `head`
/// does, is no failure and leaves the exit status as it would have been.
pub(crate) fn print(text: &str) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let line_end = if text.ends_with('\n') { "" } else { "\n" };
    let mut stdout = anstream::stdout().lock();
    match write!(stdout, "{text}{line_end}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub(crate) fn note(message: impl Display) {
    _ = writeln!(io::stderr(), "note: {}", printable_line(&message.to_string()));
}
