//! Twelve workers race for tasks, half of them with no server, while they and the server are killed.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Checkout, Repo, Run};

const WORKERS: u64 = 12;

#[derive(Default)]
struct Tally {
    /// For each task, the workers who were told that they had finished it.
    finishers: Mutex<BTreeMap<String, Vec<String>>>,
    kills: AtomicUsize,
    server_kills: AtomicUsize,
    lapsed: AtomicUsize,
}

#[test]
fn each_of_a_few_tasks_is_finished_once() {
    race(&Repo::new("//- src/lib.rs crate"), 48);
}

#[test]
#[ignore = "long"]
fn soak_each_of_a_thousand_tasks_is_finished_once() {
    race(&Repo::new("//- src/lib.rs crate"), 1_000);
}

pub(crate) fn race(repo: &Checkout, count: usize) {
    let item = |at: usize| format!("- Task {at}\n  scope: ./notes/{}.md\n", at % 40);
    repo.beside("").write("plan.md", String::from_iter((0..count).map(item)));
    repo.keelson("task import ../plan.md").succeeds();
    let tally = &Tally::default();
    thread::scope(|scope| {
        for number in 0..WORKERS {
            let checkout = if number % 2 == 0 { repo.served() } else { repo.clone() };
            let name = format!("w{number}");
            scope.spawn(move || {
                work(
                    &checkout.with_env("KEELSON_WORKER", &name),
                    &name,
                    Rng::with_seed(number),
                    tally,
                )
            });
        }
    });

    let (finishers, mut editor) = (tally.finishers.lock().unwrap(), repo.served().lsp());
    let tasks = repo.json("task list")["tasks"].take();
    assert_eq!(tasks.as_array().unwrap().len(), count);
    for task in tasks.as_array().unwrap() {
        let log = editor.request("keelson/task/show", json!({"id": task["id"]}))["log"].take();
        let is_end = |it: &&Value| it["text"].as_str().unwrap().starts_with("no-change");
        let ends = Vec::from_iter(log.as_array().unwrap().iter().filter(is_end));
        assert!(task["state"] == "no-change" && ends.len() == 1, "{task} {log}");
        // A worker that was killed may not have heard.
        let told = finishers.get(task["id"].as_str().unwrap());
        assert!(told.is_none_or(|it| json!(it) == json!([ends[0]["by"]])), "{told:?} {log}");
    }
    let [kills, server_kills, lapsed] =
        [&tally.kills, &tally.server_kills, &tally.lapsed].map(|it| it.load(Ordering::Relaxed));
    println!(
        "{count} tasks: {kills} commands and {server_kills} servers killed, {lapsed} lapsed holders refused"
    );
    assert!(kills > 0 && lapsed > 0);
}

fn work(checkout: &Checkout, name: &str, mut rng: Rng, tally: &Tally) {
    let mut usual = Duration::from_millis(50);
    // A kill comes at any point of the time that a command usually takes.
    let mut run = |arguments: &str, rng: &mut Rng| -> Option<Run> {
        let (started, running) =
            (Instant::now(), checkout.spawn(&format!("--format json task {arguments}")));
        if rng.u8(..8) == 0 {
            thread::sleep(usual.mul_f32(rng.f32()));
            tally.kills.fetch_add(1, Ordering::Relaxed);
            return None;
        }
        let run = running.finish();
        usual = started.elapsed();
        assert!(matches!(run.code, Some(0 | 1)), "{run}");
        Some(run)
    };
    loop {
        if rng.u8(..60) == 0
            && let Some(pid) = checkout.served().json("status")["server"]["pid"].as_u64()
        {
            checkout.run("kill", &format!("-KILL {pid}"));
            tally.server_kills.fetch_add(1, Ordering::Relaxed);
        }
        let lapses = rng.u8(..5) == 0;
        let Some(taken) = run(if lapses { "take --ttl 1ms" } else { "take" }, &mut rng) else {
            continue;
        };
        let reply = taken.json();
        match (reply["task"]["id"].as_str(), reply["error"]["code"].as_str()) {
            (Some(id), _) if lapses => {
                let late = checkout
                    .keelson(&format!("--format json task done {id} --no-change --why late"));
                assert_eq!(late.exits(1).json()["error"]["code"], "not-holder");
                tally.lapsed.fetch_add(1, Ordering::Relaxed);
                continue;
            }
            // Whoever holds a task will look again once it has finished that.
            (_, Some("no-task")) => return,
            // Or it holds one whose `take` or `done` was killed.
            (_, code) => assert!(code.is_none_or(|it| it == "task-state"), "{taken}"),
        }
        if let Some(done) =
            run("done --no-change --why raced", &mut rng).filter(|it| it.code == Some(0))
        {
            let id = done.json()["task"]["id"].as_str().unwrap().to_owned();
            tally.finishers.lock().unwrap().entry(id).or_default().push(name.to_owned());
        }
    }
}
