//! Four simulated workers do a repository's latest commits, in order or as Keelson offers them.
//!
//! The worktrees, the edits and the commands are real. Only the clock is simulated.

use std::{cmp::Reverse, collections::BTreeMap, path::Path};

use anyhow::{Context, Result};

use super::history::{self, Change};
use crate::support::{Checkout, Repo};

const TASKS: usize = 200;
const WORKERS: usize = 4;

/// What a planner is taken to know of where a task will edit.
type Guess = (&'static str, fn(&Checkout, &Change) -> Vec<String>);

const GUESSES: [Guess; 4] = [
    ("every file", |_, change| {
        change.files.iter().take(100).map(|it| format!("./{}", it.0)).collect()
    }),
    ("the file with most changed lines", |_, change| {
        vec![format!("./{}", largest(change, str::to_owned))]
    }),
    ("the folder with most changed lines", |_, change| {
        vec![format!("./{}/*.rs", largest(change, folder_of))]
    }),
    ("the crate with most changed lines", |repo, change| {
        vec![largest(change, |path| crate_of(repo, path))]
    }),
];

/// Who decides what a free worker does next.
trait Dispatcher {
    fn take(&mut self, worker: usize) -> Option<usize>;
    fn edit(&mut self, _worker: usize, _change: &Change) {}
    fn finish(&mut self, _worker: usize) {}
}

struct InOrder(std::ops::Range<usize>);

struct Offered {
    worktrees: Vec<Checkout>,
}

#[derive(Clone, Copy)]
struct Job {
    task: usize,
    started: usize,
    has_edited: bool,
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let source = Path::new(arguments.first().context("name a repository")?).canonicalize()?;
    let repo = Repo::without_git("");
    repo.git(&format!("clone --quiet --shared --no-checkout '{}' .", source.display()));
    repo.git("sparse-checkout set --no-cone '*.rs' '*.toml' Cargo.lock");
    repo.git("checkout --quiet -B main");
    repo.git("remote remove origin");
    let changes = history::latest(&repo, TASKS);
    let worktrees =
        Vec::from_iter((0..WORKERS).map(|it| repo.worktree(&format!("worker{it}")).served()));

    println!(
        "| Tasks are taken | Conflicts | Workers' time spent waiting | All done after |\n|---|---|---|---|"
    );
    simulate("In order", &changes, InOrder(0..changes.len()));
    for (name, guess) in GUESSES {
        let task = |change: &Change| {
            let (title, scope) =
                (serde_json::json!(change.title), serde_json::json!(guess(&repo, change)));
            format!("[[task]]\ntitle = {title}\nscope = {scope}\n")
        };
        repo.beside("").write("plan.toml", String::from_iter(changes.iter().map(task)));
        repo.served().keelson("task import ../plan.toml").succeeds();
        simulate(
            &format!("As offered, with {name} as the scope"),
            &changes,
            Offered { worktrees: worktrees.clone() },
        );
        repo.keelson("stop").succeeds();
        std::fs::remove_dir_all(repo.path(".git/keelson/ledger"))?;
    }
    Ok(())
}

/// A task takes five minutes, and one more for each ten lines, up to an hour. Its edits appear half
/// way through. It conflicts if a task that touches the same lines has landed since it began.
fn simulate(name: &str, changes: &[Change], mut dispatcher: impl Dispatcher) {
    let minutes =
        |task: usize| (5 + changes[task].files.iter().map(|it| it.1).sum::<usize>() / 10).min(60);
    let next_event =
        |job: &Job| job.started + minutes(job.task) / if job.has_edited { 1 } else { 2 };
    let (mut jobs, mut landed) = ([None::<Job>; WORKERS], Vec::<(usize, usize)>::new());
    let (mut now, mut taken, mut conflicts, mut waited, mut has_freed) = (0, 0, 0, 0, true);
    loop {
        for (worker, job) in
            jobs.iter_mut().enumerate().filter(|(_, job)| has_freed && job.is_none())
        {
            *job =
                dispatcher.take(worker).map(|task| Job { task, started: now, has_edited: false });
            taken += usize::from(job.is_some());
        }
        let running = jobs.iter().enumerate().filter_map(|(worker, job)| Some((worker, (*job)?)));
        let Some((worker, job)) = running.min_by_key(|(_, job)| next_event(job)) else { break };
        if taken < changes.len() {
            waited += (next_event(&job) - now) * jobs.iter().filter(|job| job.is_none()).count();
        }
        (now, has_freed) = (next_event(&job), job.has_edited);
        if job.has_edited {
            let meets = |other: usize| {
                changes[job.task].touches.contains(&other)
                    || changes[other].touches.contains(&job.task)
            };
            conflicts +=
                usize::from(landed.iter().any(|&(other, at)| at > job.started && meets(other)));
            landed.push((job.task, now));
            dispatcher.finish(worker);
            jobs[worker] = None;
        } else {
            dispatcher.edit(worker, &changes[job.task]);
            jobs[worker] = Some(Job { has_edited: true, ..job });
        }
    }
    assert_eq!(landed.len(), changes.len());
    println!(
        "| {name} | {conflicts} | {waited} min ({}%) | {now} min |",
        100 * waited / (WORKERS * now)
    );
}

impl Dispatcher for InOrder {
    fn take(&mut self, _: usize) -> Option<usize> {
        self.0.next()
    }
}

impl Dispatcher for Offered {
    fn take(&mut self, worker: usize) -> Option<usize> {
        let reply = self.worktrees[worker]
            .keelson("--format json task take --role worker --ttl 1day")
            .json();
        let id = reply["task"]["id"].as_str();
        assert!(id.is_some() || reply["error"]["code"] == "no-task", "{reply}");
        Some(id?.parse::<usize>().unwrap() - 1)
    }

    fn edit(&mut self, worker: usize, change: &Change) {
        let worktree = &self.worktrees[worker];
        change.files.iter().for_each(|(path, _)| worktree.append(path, "// An edit.\n"));
        // As its hook would, so that the server has seen the edit.
        worktree.keelson("task show").succeeds();
    }

    fn finish(&mut self, worker: usize) {
        self.worktrees[worker].git("restore .");
        self.worktrees[worker].keelson("task done --no-change --why simulated").succeeds();
    }
}

/// The group of its files that has most changed lines.
fn largest(change: &Change, group_of: impl Fn(&str) -> String) -> String {
    let mut lines = BTreeMap::<_, usize>::new();
    for (path, count) in &change.files {
        *lines.entry(group_of(path)).or_default() += count;
    }
    lines.into_iter().min_by_key(|&(_, lines)| Reverse(lines)).unwrap().0
}

fn folder_of(path: &str) -> String {
    path.rsplit_once('/').map_or(".", |it| it.0).to_owned()
}

/// Its folder, or for the package at the root the folder of the root that holds the file.
fn crate_of(repo: &Checkout, path: &str) -> String {
    let folders = Path::new(path).ancestors().skip(1).filter_map(Path::to_str);
    let folder =
        folders.filter(|it| !it.is_empty()).find(|it| repo.path(it).join("Cargo.toml").exists());
    format!("./{}", folder.unwrap_or_else(|| path.split('/').next().unwrap()))
}
