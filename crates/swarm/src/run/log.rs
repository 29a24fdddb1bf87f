//! What a task's agents have said and done, as a person or a `transcript` lens reads it.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
};

use anyhow::{Context, Result};
use keelson_model::TaskId;

use super::{heartbeat::Heartbeat, shared::Shared};
use crate::agent::Event;

/// Of a tool's input or output, so many characters from each end.
const KEPT_CHARS: usize = 2_000;
const HEADING: &str = "=== Session ";

pub(super) struct Log<'a> {
    file: File,
    /// Takes a copy of each line to other machines.
    copy: Option<(&'a Heartbeat, TaskId)>,
    has_run_command: bool,
}

impl<'a> Log<'a> {
    pub(super) fn begin(
        shared: &'a Shared,
        id: TaskId,
        session: u32,
        agent: &str,
    ) -> Result<Log<'a>> {
        let path = shared.log_of(id);
        let open = || {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            // A ledger that was started afresh gives its ids out again.
            let file = File::options().create(true).append(true).mode(0o600).open(&path)?;
            if session == 1 {
                file.set_len(0)?;
            }
            std::io::Result::Ok(file)
        };
        let file = open().with_context(|| format!("cannot write {}", path.display()))?;
        let copy = shared.ledger.latest().state.is_shared.then_some((&shared.heartbeat, id));
        let machine =
            copy.map(|_| format!(", on {}", keelson_exec::host_name())).unwrap_or_default();
        let mut log = Log { file, copy, has_run_command: false };
        log.append(&format!("{HEADING}{session}, agent `{agent}`{machine}\n"), None)?;
        Ok(log)
    }

    /// Every line has a margin, so that none can pass for another kind.
    pub(super) fn write(&mut self, event: &Event) -> Result<()> {
        let (margin, text) = match event {
            Event::Said(text) => ("  ", text.clone()),
            Event::Ran(text) => ("$ ", shortened(text)),
            Event::Saw(text) => ("| ", shortened(text)),
            Event::Fault(fault) => ("! ", fault.message.clone()),
            Event::Alive | Event::Used(_) => return Ok(()),
        };
        let lines = String::from_iter(text.lines().map(|line| format!("{margin}{line}\n")));
        let is_command = matches!(event, Event::Ran(_));
        self.has_run_command |= is_command;
        let action = lines.lines().next().filter(|_| is_command || !self.has_run_command);
        self.append(&lines, action.map(str::trim))
    }

    fn append(&mut self, lines: &str, action: Option<&str>) -> Result<()> {
        self.copy.iter().for_each(|&(heartbeat, id)| heartbeat.add_to_log(id, lines, action));
        self.file.write_all(lines.as_bytes()).context("cannot write an agent's log")
    }
}

/// The part that follows a review.
pub(super) fn last_session(log: &str) -> &str {
    &log[log.rfind(&format!("\n{HEADING}")).map_or(0, |at| at + 1)..]
}

fn shortened(text: &str) -> String {
    let (start, end) = (
        text.floor_char_boundary(KEPT_CHARS),
        text.floor_char_boundary(text.len().saturating_sub(KEPT_CHARS)),
    );
    if start >= end {
        text.to_owned()
    } else {
        format!("{}\n[{} bytes left out]\n{}", &text[..start], end - start, &text[end..])
    }
}
