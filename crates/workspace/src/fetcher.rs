//! Fetches every remote at an interval, with the user's own `git`, on a thread of its own.

mod tracking;

use std::{
    io::{self, Seek},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashSet;
use rustix::process::{Pid, Signal, kill_process_group};

use self::tracking::{Created, REFLOG_ACTION, Tracking};
use crate::{Repository, repository::lock};

/// A fetch that takes longer is taken to hang.
const TIME_LIMIT: Duration = Duration::from_secs(10 * 60);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Git, its credential managers and SSH fail at once where they would have asked.
const NO_PROMPTS: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

/// Nothing changes but the remote's own remote-tracking branches, whatever is configured: a mirror's
/// refspec would overwrite local branches.
const FETCH: [&str; 8] = [
    "fetch",
    "--quiet",
    "--refmap=",
    "--no-tags",
    "--no-prune-tags",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--no-auto-gc",
];

/// Dropping it ends the fetching, and the fetch that is under way.
pub struct Fetcher {
    interval: Duration,
    failures: Arc<Mutex<Vec<String>>>,
    _alive: Sender<()>,
}

impl Fetcher {
    /// Fetches now, and then `interval` after each fetch has ended.
    pub fn start(repository: Repository, interval: Duration) -> Fetcher {
        let (alive, dropped) = mpsc::channel();
        let failures = Arc::<Mutex<Vec<String>>>::default();
        let latest = failures.clone();
        thread::spawn(move || {
            loop {
                let failed = fetch_all(&repository, &dropped);
                *lock(&latest) = failed;
                if !outlasts(&dropped, interval) {
                    return;
                }
            }
        });
        Fetcher { interval, failures, _alive: alive }
    }

    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// A message for each remote whose last fetch failed.
    pub fn failures(&self) -> Vec<String> {
        lock(&self.failures).clone()
    }
}

fn fetch_all(repository: &Repository, dropped: &Receiver<()>) -> Vec<String> {
    let failure = |remote: &String| {
        let cause =
            without_credentials(&format!("{:#}", fetch(repository, remote, dropped).err()?));
        let retry = keelson_records::shell_command("git fetch", &[remote], "");
        Some(format!("cannot fetch `{remote}`, so its branches may be old: {cause}; try `{retry}`"))
    };
    match repository.remotes() {
        Ok(remotes) => remotes.iter().filter_map(failure).collect(),
        Err(error) => vec![format!("cannot read git's remotes: {error:#}")],
    }
}

fn fetch(repository: &Repository, remote: &str, dropped: &Receiver<()>) -> Result<()> {
    let git = |arguments: &[&str]| run_git(repository, arguments, dropped);
    let Tracking { refspecs, prunes, created } = Tracking::of(repository, remote)?;
    // A ref that the user's own fetch made may be the last to hold its commits.
    if !prunes && !created.is_empty() {
        let listing = git(&["ls-remote", "--heads", "--", remote])?;
        let live: FxHashSet<_> = listing.lines().filter_map(|it| it.split('\t').nth(1)).collect();
        for Created { reference, source, commit } in &created {
            if !live.contains(source.as_str()) {
                git(&["update-ref", "-d", reference, commit])?;
            }
        }
    }
    let mut arguments = FETCH.to_vec();
    arguments.extend([if prunes { "--prune" } else { "--no-prune" }, "--", remote]);
    arguments.extend(refspecs.iter().map(String::as_str));
    git(&arguments).map(drop)
}

/// Returns what git printed.
fn run_git(repository: &Repository, arguments: &[&str], dropped: &Receiver<()>) -> Result<String> {
    // Not pipes, which a lingering SSH connection would hold open.
    let [mut output, mut log] = [tempfile::tempfile()?, tempfile::tempfile()?];
    let mut git = Command::new("git")
        .args(["-c", "credential.interactive=false", "-c", "core.logAllRefUpdates=true"])
        .args(arguments)
        .envs(NO_PROMPTS)
        .env("GIT_REFLOG_ACTION", REFLOG_ACTION)
        .current_dir(repository.home())
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(log.try_clone()?)
        .process_group(0)
        .spawn()
        .context("cannot run git")?;
    let started = Instant::now();
    while git.try_wait()?.is_none() {
        if !outlasts(dropped, POLL_INTERVAL) || started.elapsed() > TIME_LIMIT {
            // Git removes its lock files on this signal.
            kill_process_group(Pid::from_child(&git), Signal::TERM)?;
            git.wait()?;
            bail!("it did not end in {} minutes", TIME_LIMIT.as_secs() / 60);
        }
    }
    if git.wait()?.success() {
        output.rewind()?;
        return Ok(io::read_to_string(output)?);
    }
    log.rewind()?;
    bail!("{}", io::read_to_string(log)?.lines().next().unwrap_or("git gave no reason"))
}

/// Waits for `time`, and returns whether the [`Fetcher`] still exists.
fn outlasts(dropped: &Receiver<()>, time: Duration) -> bool {
    dropped.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
}

/// A URL's user can be a token.
fn without_credentials(message: &str) -> String {
    let clean = |word: &str| match word.split_once("://").zip(word.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
        None => word.to_owned(),
    };
    message.split(' ').map(clean).collect::<Vec<_>>().join(" ")
}
