//! `keelson supervise`: the small process above each agent, which leaves nothing of it running.
//!
//! A process group is not enough, since agents start their commands in sessions of their own. On Linux
//! every orphan among those becomes this process's child. It ends them all once the agent has ended, or
//! once its own standard input closes, which the system does however its starter dies. That holds
//! through `ssh` too, so a second one runs behind a launcher.

use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, Write},
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{Child, ChildStdin, Command, ExitCode, ExitStatus, Stdio},
    sync::mpsc::{self, Sender},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rustix::{
    io::Errno,
    process::{Pid, Signal, WaitOptions, getpid, kill_current_process_group, kill_process, wait},
};
use serde::{Deserialize, Serialize};
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM},
    iterator::Signals,
};

/// The argument that makes the binary a supervisor.
pub const SUPERVISE: &str = "supervise";
/// As a shell's, for a program that it cannot find.
pub const CANNOT_START: u8 = 127;
const GRACE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The first line of its standard input, so that no other user can read it in a list of processes.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    pub words: Vec<String>,
    /// Such as `ssh HOST`. It starts a second supervisor, which starts the program.
    pub launcher: Vec<String>,
    /// Those of the supervisor's variables that go through the launcher, besides Keelson's own.
    pub passed: Vec<String>,
    /// The end of the supervisor's input does not stop it.
    pub is_unattended: bool,
    /// For the second supervisor, where the first one ran, and its variables.
    pub origin: Option<(PathBuf, Vec<(String, String)>)>,
    /// All of the program's standard input. With none, it gets the rest of the supervisor's.
    pub input: Option<String>,
    /// A file on which it has a shared lock for as long as anything of the program runs.
    pub lock: Option<PathBuf>,
}

/// Its status is the program's, or 128 and the signal that ended that.
pub fn supervise() -> ExitCode {
    ExitCode::from(run().unwrap_or_else(|error| {
        _ = writeln!(io::stderr(), "{error:#}");
        CANNOT_START
    }))
}

fn run() -> Result<u8> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let launch: Launch = serde_json::from_str(&line).context("only Keelson runs this command")?;
    let (is_behind_launcher, is_unattended) = (!launch.launcher.is_empty(), launch.is_unattended);
    let lock = launch.lock.as_ref().map(File::open).transpose()?;
    lock.iter().try_for_each(File::lock_shared)?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])?;

    let (mut child, opening, is_whole) = start(launch)?;
    let (agent, stdin, handle) = (Pid::from_child(&child), child.stdin.take(), signals.handle());
    thread::spawn(move || {
        let input = feed(stdin, opening, is_whole);
        // The input stays open, since its end would stop a second supervisor.
        if is_unattended {
            loop {
                thread::park();
            }
        }
        drop(input);
        if is_behind_launcher {
            // Ending the launcher would not wait for what is behind it.
            thread::sleep(2 * GRACE);
        }
        handle.close();
    });

    let mut status = None;
    for signal in &mut signals {
        reap(agent, &mut status);
        if signal != SIGCHLD || status.is_some() {
            break;
        }
    }
    end_descendants(agent, &mut status);
    Ok(match status {
        Some(status) => status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1) as u8,
        None => 1,
    })
}

/// Returns the child, the start of its input, and whether that is all of it.
fn start(mut launch: Launch) -> Result<(Child, String, bool)> {
    let (launcher, origin) = (std::mem::take(&mut launch.launcher), launch.origin.take());
    let (words, opening) = match launcher.is_empty() {
        true => (launch.words, launch.input),
        false => {
            let is_passed =
                |name: &String| name.starts_with("KEELSON_") || launch.passed.contains(name);
            let variables = env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
            let origin =
                Some((env::current_dir()?, variables.filter(|it| is_passed(&it.0)).collect()));
            let inner =
                Launch { words: launch.words, input: launch.input, origin, ..Launch::default() };
            // `ssh` gives its words to a shell, and other launchers do not. These two mean the same to both.
            let words = launcher.iter().cloned().chain(["keelson", SUPERVISE].map(str::to_owned));
            (words.collect(), Some(serde_json::to_string(&inner)? + "\n"))
        }
    };
    let (program, arguments) = words.split_first().context("there is no program to run")?;
    let mut command = Command::new(program);
    if let Some((folder, variables)) = origin {
        ensure!(
            folder.is_dir(),
            "cannot run `{program}`: there is no folder {} behind the launcher. Mount it there, at that path",
            folder.display()
        );
        command.envs(variables).env("PWD", &folder).current_dir(folder);
    }
    let spawned = command.args(arguments).stdin(Stdio::piped()).spawn();
    let child = spawned.with_context(|| format!("cannot run `{program}`"))?;
    let is_whole = opening.is_some() && launcher.is_empty();
    Ok((child, opening.unwrap_or_default(), is_whole))
}

/// Returns once this process's own input has closed, even if the program reads nothing. The
/// program's closes when the result is dropped, unless `opening` is the whole of it.
fn feed(stdin: Option<ChildStdin>, opening: String, is_whole: bool) -> Option<Sender<String>> {
    let (sender, texts) = mpsc::channel::<String>();
    thread::spawn(move || {
        let mut stdin = stdin?;
        texts.iter().try_for_each(|text| stdin.write_all(text.as_bytes())).ok()
    });
    drop(sender.send(opening));
    let sender = (!is_whole).then_some(sender);
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        drop(sender.as_ref().map(|it| it.send(line + "\n")));
    }
    sender
}

/// Only children are signalled, whose ids cannot pass to another process until they are waited for.
/// The death of each makes children of the next generation.
fn end_descendants(agent: Pid, status: &mut Option<ExitStatus>) {
    let (started, mut asked) = (Instant::now(), Vec::new());
    while reap(agent, status) {
        let Some(children) = children() else { break };
        if children.is_empty() {
            return;
        }
        for child in children {
            if started.elapsed() > GRACE {
                _ = kill_process(child, Signal::KILL);
            } else if !asked.contains(&child) {
                _ = kill_process(child, Signal::TERM);
                asked.push(child);
            }
        }
        thread::sleep(POLL_INTERVAL);
    }
    // Where the system lists no processes, the group is all that can be reached.
    if status.is_none() {
        _ = kill_current_process_group(Signal::TERM);
        thread::sleep(GRACE);
        _ = kill_current_process_group(Signal::KILL);
    }
}

/// Returns whether any child is left.
fn reap(agent: Pid, status: &mut Option<ExitStatus>) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, ended))) if pid == agent => {
                *status = Some(ExitStatus::from_raw(ended.as_raw()))
            }
            Ok(Some(_)) | Err(Errno::INTR) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Without the shared server, which works for everyone even if this agent's command started it.
fn children() -> Option<Vec<Pid>> {
    let (own, binary) = (getpid().as_raw_pid().to_string(), fs::read_link("/proc/self/exe").ok()?);
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let is_child =
            String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)? == own;
        let is_server = || {
            fs::read_link(entry.path().join("exe")).is_ok_and(|it| it == binary)
                && fs::read(entry.path().join("cmdline"))
                    .is_ok_and(|it| it.ends_with(b"\0serve\0--detached\0"))
        };
        (is_child && !is_server()).then_some(pid)
    };
    Some(fs::read_dir("/proc").ok()?.flatten().filter_map(child).collect())
}
