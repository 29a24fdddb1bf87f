//! A program below a supervisor, whose output is read line by line while it runs.

use std::{
    ffi::OsString,
    io::{BufRead, BufReader, Read, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, ChildStdin, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::{
    own_program::own_binary,
    supervisor::{Launch, SUPERVISE},
};

/// A longer line is divided.
const MAX_LINE_BYTES: u64 = 16 << 20;
/// A program that prints faster than it is read waits.
const BUFFERED_LINES: usize = 16;

/// Dropping it stops the program, as does the death of this process.
pub struct Supervised {
    supervisor: Child,
    input: Option<ChildStdin>,
    lines: Receiver<Line>,
}

pub enum Line {
    Stdout(String),
    Stderr(String),
}

pub enum Heard {
    Line(Line),
    Nothing,
    /// Nothing of the program is running any more.
    End(ExitStatus),
}

impl Supervised {
    /// It gets `variables`, and no others.
    pub fn start(
        launch: &Launch,
        folder: &Path,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Supervised> {
        let mut command = Command::new(own_binary()?);
        // In a group of its own, it outlasts a signal to this one's.
        command.arg(SUPERVISE).current_dir(folder).env_clear().envs(variables).process_group(0);
        let spawned =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut supervisor =
            spawned.with_context(|| format!("cannot start a process in {}", folder.display()))?;
        let (sender, lines) = mpsc::sync_channel(BUFFERED_LINES);
        forward(supervisor.stdout.take(), Line::Stdout, sender.clone());
        forward(supervisor.stderr.take(), Line::Stderr, sender);
        let mut supervised = Supervised { input: supervisor.stdin.take(), supervisor, lines };
        supervised.send(&serde_json::to_string(launch)?);
        Ok(supervised)
    }

    /// One line. A program that has ended is noticed by [`Supervised::listen`].
    pub fn send(&mut self, line: &str) {
        if let Some(Err(error)) =
            self.input.as_mut().map(|it| it.write_all(format!("{line}\n").as_bytes()))
        {
            tracing::debug!(%error, "cannot write to an agent");
        }
    }

    /// Asks the program to end, and soon forces it.
    pub fn stop(&mut self) {
        self.input = None;
    }

    pub fn listen(&mut self, timeout: Duration) -> Result<Heard> {
        let pid = Pid::from_child(&self.supervisor);
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        match self.lines.recv_timeout(timeout) {
            Ok(line) => return Ok(Heard::Line(line)),
            Err(RecvTimeoutError::Disconnected) => drop(waitid(WaitId::Pid(pid), options)),
            Err(RecvTimeoutError::Timeout) => {
                if waitid(WaitId::Pid(pid), options | WaitIdOptions::NOHANG)?.is_none() {
                    return Ok(Heard::Nothing);
                }
                // Something else holds its output open, and its last lines may be on their way.
                if let Ok(line) = self.lines.recv_timeout(timeout) {
                    return Ok(Heard::Line(line));
                }
            }
        }
        // In case the supervisor was killed. It has not been waited for, so the id is still its group's.
        _ = kill_process_group(pid, Signal::KILL);
        Ok(Heard::End(self.supervisor.wait()?))
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        self.stop();
        if let Err(error) = self.supervisor.wait() {
            tracing::debug!(%error, "cannot wait for a supervisor");
        }
    }
}

fn forward(
    stream: Option<impl Read + Send + 'static>,
    wrap: fn(String) -> Line,
    sender: SyncSender<Line>,
) {
    thread::spawn(move || {
        let (mut stream, mut bytes) = (BufReader::new(stream?), Vec::new());
        while stream.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).ok()? > 0 {
            sender.send(wrap(String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned())).ok()?;
            bytes.clear();
        }
        Some(())
    });
}
