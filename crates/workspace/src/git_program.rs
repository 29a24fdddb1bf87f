//! Runs the user's own `git`, for the network and for what the library cannot read.

use std::{
    io::{self, Read, Seek, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::isolate;

/// The whole server waits for most of these runs.
const USUAL_LIMIT: Duration = Duration::from_secs(30);
const LONGEST_POLL: Duration = Duration::from_millis(50);

/// Git, its credential managers and SSH fail at once where they would have asked.
const NO_PROMPTS: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

pub(crate) struct GitProgram {
    pub(crate) command: Command,
    input: Vec<u8>,
}

impl GitProgram {
    pub(crate) fn new(directory: &Path, arguments: &[&str]) -> GitProgram {
        let mut command = Command::new("git");
        isolate(&mut command).args(["-c", "credential.interactive=false"]).args(arguments);
        command.envs(NO_PROMPTS).current_dir(directory).process_group(0);
        GitProgram { command, input: Vec::new() }
    }

    pub(crate) fn input(self, input: Vec<u8>) -> GitProgram {
        GitProgram { input, ..self }
    }

    /// Returns what git printed.
    pub(crate) fn run(self) -> Result<Vec<u8>> {
        self.run_while(USUAL_LIMIT, |time| {
            thread::sleep(time);
            true
        })
    }

    /// `wait` waits for the time given, and says whether the result is still wanted.
    pub(crate) fn run_while(
        mut self,
        limit: Duration,
        wait: impl Fn(Duration) -> bool,
    ) -> Result<Vec<u8>> {
        // Not pipes, which a lingering SSH connection would hold open.
        let [mut input, mut output, mut log] =
            [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
        input.write_all(&self.input).and_then(|()| input.rewind())?;
        self.command.stdin(input).stdout(output.try_clone()?).stderr(log.try_clone()?);
        let (mut git, started) = (self.command.spawn().context("cannot run git")?, Instant::now());
        while git.try_wait()?.is_none() {
            if !wait((started.elapsed() / 4).min(LONGEST_POLL)) || started.elapsed() > limit {
                // Git removes its lock files on this signal.
                kill_process_group(Pid::from_child(&git), Signal::TERM)?;
                git.wait()?;
                bail!("it did not end in {} seconds", limit.as_secs());
            }
        }
        if git.wait()?.success() {
            let mut bytes = Vec::new();
            output.rewind().and_then(|()| output.read_to_end(&mut bytes))?;
            return Ok(bytes);
        }
        log.rewind()?;
        let log = io::read_to_string(log)?;
        bail!("{}", without_credentials(log.lines().next().unwrap_or("git gave no reason")))
    }
}

/// A URL's user can be a token.
fn without_credentials(message: &str) -> String {
    let clean = |word: &str| match word.split_once("://").zip(word.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
        None => word.to_owned(),
    };
    message.split(' ').map(clean).collect::<Vec<_>>().join(" ")
}
