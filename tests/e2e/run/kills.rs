//! The runner, the server and agents are killed at random, and each task still lands once.

use std::{
    collections::BTreeSet,
    fs, thread,
    time::{Duration, Instant},
};

use fastrand::Rng;

use super::workspace;
use crate::support::{Checkout, DEADLINE};

/// Each line that it writes is also in `~/written`, once it has been written. Task 1 lasts until the
/// last kill, so that there is always an agent to kill.
const SCRIPT: &str = "echo $$ >> ~/agents; setsid sleep 1000 &
    echo \"$KEELSON_TASK $n\" >> $KEELSON_TASK.txt; echo \"$KEELSON_TASK $n\" >> ~/written
    while [ $KEELSON_TASK = 1 ] && [ ! -e ~/enough ]; do sleep 0.1; done
    sleep 0.$((KEELSON_TASK % 7)); keelson task done";

#[test]
fn a_few_tasks_each_land_once() {
    survive(10, 9);
}

#[test]
#[ignore = "long"]
fn soak_fifty_tasks_each_land_once_through_a_hundred_kills() {
    survive(50, 100);
}

fn survive(tasks: usize, kills: usize) {
    let repo = workspace("[run]\nattempts = 1000", SCRIPT);
    let item = |at: usize| {
        format!(
            "- Task {at}\n{}",
            if at.is_multiple_of(3) {
                format!("  after: Task {}\n", at - 1)
            } else {
                String::new()
            }
        )
    };
    repo.beside("").write("plan.md", String::from_iter((1..=tasks).map(item)));
    repo.keelson("task import ../plan.md").succeeds();
    let (mut random, mut runner, mut killed) =
        (Rng::with_seed(24), repo.spawn("run --jobs 3"), [0; 3]);
    let mut deadline = Instant::now() + DEADLINE;
    while killed.iter().sum::<usize>() < kills {
        // The pause only chooses the moment of the kill.
        thread::sleep(Duration::from_millis(random.u64(0..250)));
        assert!(!runner.has_ended(), "it ended after {killed:?} kills: {}", runner.finish());
        // In turns, or the runner would seldom live long enough to start an agent.
        let victim = killed.iter().sum::<usize>() % 3;
        let pid = match victim {
            0 => Some(runner.pid().to_string()),
            1 => repo.json("status")["server"]["pid"].as_u64().map(|it| it.to_string()),
            _ => {
                let started = fs::read_to_string(repo.beside("home").path("agents"));
                let started = started.unwrap_or_default();
                let mut alive = Vec::from_iter(processes_of_agents(&repo));
                alive.retain(|pid| started.lines().any(|it| it == pid));
                random.choice(alive)
            }
        };
        killed[victim] += usize::from(
            pid.is_some_and(|pid| repo.run("kill", &format!("-KILL {pid}")).code == Some(0)),
        );
        assert!(Instant::now() < deadline, "nothing to kill after {killed:?} kills");
        if victim == 0 {
            deadline = Instant::now() + DEADLINE;
            drop(runner);
            runner = repo.spawn("run --jobs 3");
        }
    }
    repo.beside("home").write("enough", "");
    runner.finish().succeeds();
    println!("kills of the runner, the server and agents: {killed:?}");

    assert_eq!(processes_of_agents(&repo), BTreeSet::new());
    let mut merges = Vec::from_iter(
        repo.git("log --first-parent --merges --format=%s").lines().map(str::to_owned),
    );
    let landings = merges.len();
    merges.sort();
    merges.dedup();
    assert_eq!((landings, merges.len()), (tasks, tasks));
    let landed = String::from_iter((1..=tasks).map(|id| repo.read(&format!("{id}.txt"))));
    let written = repo.beside("home").read("written");
    assert_eq!(
        Vec::from_iter(written.lines().filter(|line| !landed.lines().any(|it| it == *line))),
        [""; 0]
    );
    assert_eq!(repo.git("status --porcelain"), "");
}

/// Those that stand in one of this run's worktrees.
fn processes_of_agents(repo: &Checkout) -> BTreeSet<String> {
    let pool = repo.beside("repo.keelson");
    let is_inside = |it: &fs::DirEntry| {
        fs::read_link(it.path().join("cwd")).is_ok_and(|it| it.starts_with(pool.root()))
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(is_inside)
        .map(|it| it.file_name().to_string_lossy().into_owned())
        .collect()
}
