//! How large a ledger is, and how fast it is written and read, in each store.
//!
//! Each worker has a claim, a presence and a notice with three sites. A write grants one claim. The
//! clients are threads that share a connection, as a server's requests do, or that have one each.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use keelson_coord::{
    LedgerState, Territory,
    claims::{self, Claimant},
};
use keelson_ledger::{Ledger, Origin};
use keelson_model::{
    Certainty, CheckoutId, Error, Location, Notice, NoticeId, NoticeRow, Presence, Rule, Timestamp,
    WorkerId, stable_hash,
};

use crate::support::Database;

const WRITING: Duration = Duration::from_secs(3);
const SAMPLES: usize = 101;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let database = Database::new();
    for workers in arguments {
        let (count, folder) = (workers.parse()?, tempfile::tempdir()?);
        let url = database.url(&format!("repository={workers}"));
        let file = || keelson_ledger::Location::new(&folder.path().join("file"), None);
        println!("{workers} workers");
        measure("SQLite", count, &|| Ledger::open(file()).unwrap())?;
        measure("PostgreSQL", count, &|| Database::ledger(&url, &folder.path().join("shared")))?;
        database.sql("VACUUM FULL keelson_entries");
        let sizes = database.sql(
            "SELECT string_agg(kind || ' ' || bytes, ', ') || ' bytes a row'
             FROM (SELECT kind, avg(pg_column_size(e))::int bytes FROM keelson_entries e GROUP BY 1) t",
        );
        println!("  {sizes}");
        database.sql("DELETE FROM keelson_ledgers");
    }
    Ok(())
}

fn measure(store: &str, workers: usize, open: &dyn Fn() -> Ledger) -> Result<()> {
    let writer = open();
    writer.transact(Origin::default(), move |state, now| {
        (0..workers).try_for_each(|at| add_worker(state, &name(at), now))
    })?;

    let (reader, started) = (open(), Instant::now());
    reader.read().error.map_or(Ok(()), Err)?;
    let first = started.elapsed();
    let (mut writes, mut reads) = (Vec::new(), Vec::new());
    for sample in 0..SAMPLES {
        let started = Instant::now();
        claim_again(&writer, sample % workers, sample)?;
        writes.push(started.elapsed());
        let started = Instant::now();
        reader.read();
        reads.push(started.elapsed());
    }
    let [write, read] = [writes, reads].map(|mut times| *times.select_nth_unstable(SAMPLES / 2).1);
    println!(
        "  {store}: first read {first:.1?}, a write {write:.2?}, a read after it {read:.2?}; writes a \
         second: {:.0} from 1 client, {:.0} from 100 on one connection, {:.0} from 8 connections",
        write_rate(vec![writer.clone()], workers)?,
        write_rate(vec![writer; 100], workers)?,
        write_rate((0..8).map(|_| open()).collect(), workers)?
    );
    Ok(())
}

fn write_rate(clients: Vec<Ledger>, workers: usize) -> Result<f64> {
    clients.iter().try_for_each(|it| it.read().error.map_or(Ok(()), Err))?;
    let started = Instant::now();
    let keep_writing = |client: usize, ledger: Ledger| -> Result<u32> {
        let mut writes = 0;
        while started.elapsed() < WRITING {
            claim_again(&ledger, client % workers, writes as usize * 100 + client)?;
            writes += 1;
        }
        Ok(writes)
    };
    let writes = thread::scope(|scope| {
        let spawn = |(client, ledger)| scope.spawn(move || keep_writing(client, ledger));
        let threads: Vec<_> = clients.into_iter().enumerate().map(spawn).collect();
        threads.into_iter().map(|it| it.join().unwrap()).sum::<Result<u32>>()
    })?;
    Ok(f64::from(writes) / started.elapsed().as_secs_f64())
}

fn name(worker: usize) -> String {
    format!("worker-{worker:05}")
}

/// Each `round` asks for another length, so that no write is skipped as the same.
fn claim_again(ledger: &Ledger, worker: usize, round: usize) -> Result<(), Error> {
    ledger.transact(Origin::default(), move |state, now| {
        claim(state, &name(worker), round as u64, now)
    })
}

fn claim(state: &mut LedgerState, name: &str, extra_ms: u64, now: Timestamp) -> Result<(), Error> {
    let claimant = Claimant {
        worker: name.into(),
        checkout: CheckoutId::worktree(name),
        follows_branch: true,
    };
    let territory = Territory::of_path(&format!("crates/{name}").into(), true);
    claims::grant(state, &claimant, vec![territory], 1_800_000 + extra_ms, now).map(drop)
}

fn add_worker(state: &mut LedgerState, name: &str, now: Timestamp) -> Result<(), Error> {
    let (worker, checkout) = (WorkerId::from(name), CheckoutId::worktree(name));
    let branch = Some(worker.clone());
    let presence = Presence {
        worker: worker.clone(),
        checkout: checkout.clone(),
        branch,
        first_seen: now,
        last_seen: now,
    };
    state.presences.put(&format!("{name}/{name}"), presence);

    let site = Location {
        symbol: Some("read".to_owned()),
        certainty: Some(Certainty::Certain),
        ..Location::new(format!("crates/{name}/src/lib.rs").into(), Default::default())
    };
    let id = NoticeId::from_hash(stable_hash([name]));
    let notice = Notice {
        id: id.clone(),
        rule: Rule::UpstreamBreak,
        from: "storage".to_owned(),
        message: "worker `storage` changes `pager::read` in break `cached-reads`: Reads can skip \
                  the cache\npending: run `git merge storage`, then migrate it"
            .to_owned(),
        locations: vec![site; 3],
    };
    let row = NoticeRow {
        worker,
        notice,
        created_at: now,
        acknowledged: false,
        topic: Some("cached-reads".to_owned()),
        checkout: Some(checkout),
        owning_clone: None,
        is_resolved: false,
        is_waiting: false,
    };
    state.notices.put(id.as_str(), row);
    claim(state, name, 0, now)
}
