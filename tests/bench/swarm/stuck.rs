//! One worker's hook and query while another's request is stuck, against their usual times. And a
//! long query while a crowd types, against its time alone.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{
    WORKTREES,
    load::Crowd,
    sample::Sample,
    table::{self, time_row},
};
use crate::support::{Run, Running};

const EDITS: usize = 21;
const LONG_QUERY: [&str; 2] = ["duplicates", "--tests"];

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [repository] = arguments else { bail!("give a repository") };
    let sample = Sample::of(repository)?;
    let (slow, other) = (sample.worktree("slow")?, sample.busy_worktree(0)?);
    let (cargo, gate) = (slow.with_file_name("cargo"), slow.with_file_name("gate"));
    let script = format!(
        "#!/bin/sh\nwhile [ -e '{}' ]; do sleep 0.2; done\nexec '{}' \"$@\"\n",
        gate.display(),
        env!("CARGO")
    );
    fs::write(&cargo, script)?;
    fs::set_permissions(&cargo, fs::Permissions::from_mode(0o755))?;
    Run::of(sample.keelson(&other).env("CARGO", cargo).args(["claim", "notes.md"])).succeeds();
    let start = |arguments: &[&str]| Running::start(sample.keelson(&slow).args(arguments));

    table::header();
    measure(&sample, &other)?;
    let usual = measure(&sample, &other)?;
    let compare = |cause: &str, stuck: Option<&mut Running>| -> Result<()> {
        let times = measure(&sample, &other)?;
        ensure!(stuck.is_none_or(|it| !it.has_ended()), "{cause} did not hold its request up");
        let measures = [
            "Hook, median",
            "Hook, slowest",
            "`check --changed`, median",
            "`check --changed`, slowest",
        ];
        for ((measure, time), usual) in measures.iter().zip(times).zip(usual) {
            time_row(&format!("{measure}, beside {cause}"), time, usual, "");
        }
        Ok(())
    };

    fs::write(&gate, "")?;
    let manifest = fs::read_to_string(slow.join("Cargo.toml"))?;
    fs::write(slow.join("Cargo.toml"), format!("{manifest}\n[profile.stuck]\ninherits = 'dev'\n"))?;
    let mut stuck = start(&["status"]);
    compare("a hung Cargo", Some(&mut stuck))?;
    fs::remove_file(gate)?;
    stuck.finish();

    let lock = File::open(sample.root.join(".git"))?;
    lock.lock()?;
    let mut stuck = start(&["decision", "new", "stuck"]);
    compare("a held file lock", Some(&mut stuck))?;
    drop(lock);
    stuck.finish().succeeds();

    let ledger = rusqlite::Connection::open(sample.root.join(".git/keelson/ledger/ledger.sqlite"))?;
    ledger.execute_batch("BEGIN EXCLUSIVE; SELECT * FROM entries")?;
    let mut stuck = start(&["claim", "other.md"]);
    compare("a locked ledger", Some(&mut stuck))?;
    drop(ledger);
    stuck.finish().succeeds();

    repeating(|| drop(start(&LONG_QUERY).finish()), || compare("long queries", None))?.1?;

    let roots: Vec<_> =
        (1..=WORKTREES).map(|at| sample.busy_worktree(at)).collect::<Result<_>>()?;
    let mut crowd = Crowd::join(&sample, &roots)?;
    let query = || drop(start(&LONG_QUERY).finish());
    query();
    let alone = timed(query);
    let (times, typed) = repeating(query, || crowd.type_at(200, Duration::from_secs(20)))?;
    let slowest = times.iter().copied().max().unwrap_or_default();
    let measure = format!("The slowest of {} long queries among 200 edits a second", times.len());
    time_row(&measure, slowest, alone, "");
    typed.map(drop)
}

/// The median and the longest time of a post-edit hook, and then of a query.
fn measure(sample: &Sample, root: &Path) -> Result<[Duration; 4]> {
    let (file, mut hooks, mut queries) = (&sample.small_files[0], Vec::new(), Vec::new());
    let event =
        json!({"session_id": root, "cwd": root, "hook_event_name": "PostToolUse"}).to_string();
    for edit in 0..EDITS {
        fs::write(root.join(&file.path), &file.versions[edit % 2])?;
        let mut hook = sample.keelson(root);
        hooks.push(timed(|| {
            drop(Running::fed(hook.args(["hook", "claude-code"]), &event).finish())
        }));
        queries.push(timed(|| drop(Run::of(sample.keelson(root).args(["check", "--changed"])))));
    }
    hooks.sort();
    queries.sort();
    Ok([hooks[EDITS / 2], hooks[EDITS - 1], queries[EDITS / 2], queries[EDITS - 1]])
}

/// Repeats `background` for as long as `foreground` runs, and gives the time of each repeat.
fn repeating<T>(
    background: impl Fn() + Sync,
    foreground: impl FnOnce() -> T,
) -> Result<(Vec<Duration>, T)> {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let repeats =
            std::iter::from_fn(|| (!is_done.load(Ordering::Relaxed)).then(|| timed(&background)));
        let repeats = scope.spawn(|| repeats.collect());
        let outcome = foreground();
        is_done.store(true, Ordering::Relaxed);
        let Ok(times) = repeats.join() else { bail!("a repeat failed") };
        Ok((times, outcome))
    })
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}
