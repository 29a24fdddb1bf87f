//! Durable writes through a server: the time of one claim, and claims a second from 100 clients.
//!
//! It uses only requests, so `KEELSON_TEST_BINARY` can name any release.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::json;

use crate::support::{Checkout, Database, Repo, Server, Wire};

const CLIENTS: usize = 100;
const WRITING: Duration = Duration::from_secs(10);
const SAMPLES: usize = 101;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    for workers in arguments {
        let repo = || Repo::new("//- src/lib.rs crate");
        measure("SQLite", &repo(), workers.parse()?);
        let database = Database::new();
        measure(
            "PostgreSQL",
            &repo().with_env("KEELSON_LEDGER_URL", database.url("")),
            workers.parse()?,
        );
    }
    Ok(())
}

fn measure(store: &str, repo: &Checkout, workers: usize) {
    let server = Server::start(repo, "");
    let mut clients: Vec<_> = (0..CLIENTS).map(|_| Wire::open(&server, repo)).collect();
    in_parallel(&mut clients, |client, wire| {
        (client..workers).step_by(CLIENTS).map(|worker| claim(wire, worker, 0)).count()
    });

    let time = |sample: usize| {
        let started = Instant::now();
        claim(&mut clients[0], 0, sample + 1);
        started.elapsed()
    };
    let median = *(0..SAMPLES).map(time).collect::<Vec<_>>().select_nth_unstable(SAMPLES / 2).1;

    let started = Instant::now();
    let writes = in_parallel(&mut clients, |client, wire| {
        let rounds = (1..).take_while(|_| started.elapsed() < WRITING);
        rounds.map(|round| claim(wire, client % workers, round * CLIENTS + client)).count()
    });
    let rate = writes as f64 / started.elapsed().as_secs_f64();
    println!(
        "{workers} workers, {store}: a claim {median:.2?}; {rate:.0} a second from {CLIENTS} clients"
    );
}

fn in_parallel(clients: &mut [Wire], work: impl Fn(usize, &mut Wire) -> usize + Sync) -> usize {
    thread::scope(|scope| {
        let work = &work;
        let spawn = |(client, wire)| scope.spawn(move || work(client, wire));
        let threads: Vec<_> = clients.iter_mut().enumerate().map(spawn).collect();
        threads.into_iter().map(|it| it.join().unwrap()).sum()
    })
}

/// Each `round` asks for another length, so that no write is skipped as the same.
fn claim(wire: &mut Wire, worker: usize, round: usize) {
    let worker = format!("worker-{worker:05}");
    let claim = json!({"worker": worker, "patterns": [format!("notes/{worker}.md")], "ttl_ms": 3_600_000 + round});
    wire.call("keelson/claim", claim).unwrap().unwrap();
}
