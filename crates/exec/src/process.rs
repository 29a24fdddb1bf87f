//! Runs a program and all that it starts, for no longer than a deadline.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Output, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use keelson_workspace::isolate;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::{Deadline, Lock};

/// How soon a cancellation is noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Git removes its lock files when it is asked to end.
const GRACE: Duration = Duration::from_secs(2);

/// Cargo sets these for a program that it runs, where they name that caller's package.
pub const CARGO_VARIABLES: [&str; 5] =
    ["CARGO_MAKEFLAGS", "CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH", "OUT_DIR", "KEELSON_WORKTREE"];

pub struct Process {
    command: Command,
    shows_stderr: bool,
    input: Option<Vec<u8>>,
    /// It is left to finish if this process is killed.
    is_finished_anyway: bool,
    /// Of each stream, only the end is kept.
    max_output: u64,
}

/// A process group that cannot outlive this value, or this process.
struct Group {
    /// Its leader, which kills the group once its standard input closes.
    watchdog: Child,
}

impl Process {
    pub fn new(program: impl AsRef<OsStr>, directory: &Path) -> Process {
        let mut command = Command::new(program);
        isolate(&mut command)
            .current_dir(directory)
            .stdin(Stdio::null())
            .env("GIT_TERMINAL_PROMPT", "0");
        for name in CARGO_VARIABLES {
            command.env_remove(name);
        }
        Process {
            command,
            shows_stderr: false,
            input: None,
            is_finished_anyway: false,
            max_output: u64::MAX,
        }
    }

    pub fn cargo(directory: &Path) -> Process {
        Process::new(cargo_program(), directory)
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Process {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Process {
        self.command.env(name, value);
        self
    }

    /// It gets these variables, and no others.
    pub fn only_env(
        mut self,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Process {
        self.command.env_clear().envs(variables);
        self
    }

    pub fn input(self, input: Vec<u8>) -> Process {
        Process { input: Some(input), ..self }
    }

    pub fn keeping_last(self, bytes: u64) -> Process {
        Process { max_output: bytes, ..self }
    }

    /// If this process is killed, the program still runs to its end, and holds `lock` until then.
    pub fn finishing_under(mut self, lock: &Lock) -> io::Result<Process> {
        self.command.stdin(lock.share()?);
        Ok(Process { is_finished_anyway: true, ..self })
    }

    /// Its standard error goes to ours, and is not in its output.
    pub fn showing_stderr(self) -> Process {
        Process { shows_stderr: true, ..self }
    }

    /// When this returns, nothing that the program started is still running.
    pub fn run(mut self, deadline: &Deadline) -> Result<Output> {
        let program = self.command.get_program().display().to_string();
        // Not pipes, which a process that it leaves behind would hold open.
        let [mut stdout, mut stderr] = [tempfile::tempfile()?, tempfile::tempfile()?];
        self.command.stdout(stdout.try_clone()?);
        if !self.shows_stderr {
            self.command.stderr(stderr.try_clone()?);
        }
        if let Some(input) = self.input.take() {
            let mut file = tempfile::tempfile()?;
            file.write_all(&input).and_then(|()| file.rewind())?;
            self.command.stdin(file);
        }
        let group = Group::new(!self.is_finished_anyway).context("cannot run `sh`")?;
        let spawned = self.command.process_group(group.id().as_raw_pid()).spawn();
        let mut child = spawned.with_context(|| format!("cannot run `{program}`"))?;
        let (pid, (sender, ended)) = (child.id(), mpsc::channel());
        thread::spawn(move || sender.send(child.wait()));
        let status = loop {
            let status = ended.recv_timeout(POLL_INTERVAL);
            if !matches!(status, Err(RecvTimeoutError::Timeout)) {
                break status??;
            }
            if let Err(error) = deadline.check(|| format!("`{}` (process {pid})", self.name())) {
                group.signal(Signal::TERM);
                drop(ended.recv_timeout(GRACE));
                return Err(error);
            }
        };
        drop(group);
        let [stdout, stderr] = [&mut stdout, &mut stderr].map(|it| end_of(it, self.max_output));
        Ok(Output { status, stdout: stdout?, stderr: stderr? })
    }

    /// The program and its subcommand.
    fn name(&self) -> String {
        let is_word = |it: &&OsStr| {
            it.as_encoded_bytes().iter().all(|&c| c.is_ascii_lowercase() || c == b'-')
        };
        let subcommand = self
            .command
            .get_args()
            .filter(is_word)
            .find(|it| !it.as_encoded_bytes().starts_with(b"-"));
        let program = Path::new(self.command.get_program()).file_name().unwrap_or_default();
        format!("{} {}", program.display(), subcommand.unwrap_or_default().display())
    }
}

/// The `cargo` on the path, since only rustup's obeys `rust-toolchain.toml` and `+toolchain`.
pub fn cargo_program() -> OsString {
    let folders = env::var_os("PATH").unwrap_or_default();
    let is_on_path = env::split_paths(&folders).any(|folder| folder.join("cargo").is_file());
    env::var_os("CARGO").filter(|_| !is_on_path).unwrap_or_else(|| "cargo".into())
}

impl Group {
    fn new(dies_with_us: bool) -> io::Result<Group> {
        let script = if dies_with_us { "trap '' TERM; read _; kill -KILL 0" } else { "read _" };
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).env_clear().process_group(0);
        let watchdog = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Group { watchdog: watchdog.spawn()? })
    }

    fn id(&self) -> Pid {
        Pid::from_child(&self.watchdog)
    }

    /// The watchdog has not been waited for, so the id is still this group's.
    fn signal(&self, signal: Signal) {
        if let Err(error) = kill_process_group(self.id(), signal) {
            tracing::debug!(%error, "cannot signal a process group");
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        if let Err(error) = self.watchdog.wait() {
            tracing::debug!(%error, "cannot wait for a process group's watchdog");
        }
    }
}

fn end_of(file: &mut File, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(max_bytes)))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering;

    use super::*;

    /// The script's background process holds a pipe open, so reading it ends only once that has died.
    #[test]
    fn a_deadline_ends_the_whole_tree() {
        let folder = tempfile::tempdir().unwrap();
        let shell = |script| Process::new("sh", folder.path()).args(["-c", script]);
        let deadline = Deadline::after(Duration::from_secs(60));
        shell("mkfifo pipe").run(&deadline).unwrap();
        let (pipe, cancellation) = (folder.path().join("pipe"), deadline.cancellation());
        let reader = thread::spawn(move || {
            let opened = File::open(pipe).unwrap();
            cancellation.store(true, Ordering::Relaxed);
            io::read_to_string(opened).unwrap()
        });
        let stubborn = shell("(trap '' TERM; exec sleep 600 > pipe) & wait");
        assert_eq!(stubborn.run(&deadline).unwrap_err().to_string(), "interrupted");
        assert_eq!(reader.join().unwrap(), "");

        let late = Process::new("sleep", folder.path())
            .args(["600"])
            .run(&Deadline::after(Duration::ZERO));
        assert!(late.unwrap_err().to_string().contains("while waiting for `sleep"));
    }
}
