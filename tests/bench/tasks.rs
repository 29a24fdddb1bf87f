//! The time of `keelson task take`, from the start of its process to its exit, among many tasks.

mod history;
pub(crate) mod schedule;

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::support::{Checkout, Repo, Server};

const SAMPLES: usize = 41;
const TASKS_IN_A_PLAN: usize = 10_000;

/// A plan's name, and the Markdown for the task at a position, given their number.
type Shape = (&'static str, fn(usize, usize) -> String);

const SHAPES: [Shape; 3] = [
    ("each with its own scope", |at, _| {
        format!("- Add a codec for format{at}\n  scope: ./src/f{at}.rs\n")
    }),
    ("in chains of ten", |at, _| match at % 10 {
        0 => format!("- Step {at}\n"),
        _ => format!("- Step {at}\n  after: Step {}\n", at - 1),
    }),
    ("all but the last in a running task's scope", |at, count| {
        format!("- Step {at}\n  scope: ./{}\n", if at + 1 < count { "src" } else { "other" })
    }),
];

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let counts = arguments.iter().map(|it| it.parse()).collect::<Result<Vec<usize>, _>>()?;
    for (name, item) in SHAPES {
        let repos = Vec::from_iter(counts.iter().map(|&count| filled(count, item)));
        // They take turns, so that a slow moment falls on all alike.
        let mut times = vec![[Vec::new(), Vec::new()]; repos.len()];
        for (way, samples) in [SAMPLES, 3].into_iter().enumerate() {
            for _ in 0..samples {
                for ((_server, repo), times) in repos.iter().zip(&mut times) {
                    times[way].push(take(&if way == 0 { repo.served() } else { (*repo).clone() }));
                }
            }
        }
        println!("Tasks {name}:");
        for ((count, times), (server, _)) in counts.iter().zip(times).zip(&repos) {
            let [served, alone] = times.map(median);
            let memory = server.peak_memory();
            println!(
                "  {count}: {served:.1?}, and with `--no-server` {alone:.1?}; the server's peak is {memory} MiB"
            );
        }
    }
    Ok(())
}

fn filled(count: usize, item: fn(usize, usize) -> String) -> (Server, Repo) {
    let repo = Repo::new("//- src/lib.rs crate");
    let server = Server::start(&repo, "");
    for start in (0..count).step_by(TASKS_IN_A_PLAN) {
        let items = (start..count.min(start + TASKS_IN_A_PLAN)).map(|at| item(at, count));
        repo.beside("").write("plan.md", String::from_iter(items));
        repo.served().keelson("task import ../plan.md").succeeds();
    }
    repo.served().keelson("--as first task take --ttl 1day").succeeds();
    (server, repo)
}

/// The task is then given back, so that their number stays the same.
fn take(repo: &Checkout) -> Duration {
    let started = Instant::now();
    let id = repo.json("--as second task take")["task"]["id"].take();
    let elapsed = started.elapsed();
    repo.served().keelson("--as second task fail --why measured").succeeds();
    repo.served().keelson(&format!("task retry {id}")).succeeds();
    elapsed
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
