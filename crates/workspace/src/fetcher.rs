//! Fetches every remote at an interval, with the user's own `git`, on a thread of its own.

mod tracking;

use std::{
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use anyhow::Result;
use keelson_model::lock;
use rustc_hash::FxHashSet;

use self::tracking::{Created, REFLOG_ACTION, Tracking};
use crate::{Repository, git_program::GitProgram};

/// A fetch that takes longer is taken to hang.
const TIME_LIMIT: Duration = Duration::from_secs(10 * 60);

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
        let cause = format!("{:#}", fetch(repository, remote, dropped).err()?);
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
    let arguments = [&["-c", "core.logAllRefUpdates=true"], arguments].concat();
    let mut git = GitProgram::new(repository.home(), &arguments);
    git.command.env("GIT_REFLOG_ACTION", REFLOG_ACTION);
    Ok(String::from_utf8(git.run_while(TIME_LIMIT, |time| outlasts(dropped, time))?)?)
}

/// Waits for `time`, and returns whether the [`Fetcher`] still exists.
fn outlasts(dropped: &Receiver<()>, time: Duration) -> bool {
    dropped.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
}
