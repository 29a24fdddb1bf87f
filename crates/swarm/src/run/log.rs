//! What a task's agents have said and done, as a person or a `transcript` lens reads it.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::{Context, Result};

use crate::agent::Event;

/// Of a tool's input or output, so many characters from each end.
const KEPT_CHARS: usize = 2_000;
const HEADING: &str = "=== Session ";

pub(super) struct Log(File);

impl Log {
    pub(super) fn begin(path: &Path, session: u32, agent: &str) -> Result<Log> {
        let open = || {
            fs::create_dir_all(path.parent().unwrap_or(path))?;
            // A ledger that was started afresh gives its ids out again.
            let mut file = File::options().create(true).append(true).mode(0o600).open(path)?;
            if session == 1 {
                file.set_len(0)?;
            }
            writeln!(file, "{HEADING}{session}, agent `{agent}`").map(|()| Log(file))
        };
        open().with_context(|| format!("cannot write {}", path.display()))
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
        self.0.write_all(lines.as_bytes()).context("cannot write an agent's log")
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
