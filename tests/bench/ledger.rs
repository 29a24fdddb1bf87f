//! How large a ledger is, and how fast it is written and read, in each store.
//!
//! Each worker has a claim, a presence and a notice with three sites. A write renews one claim.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use keelson_ledger::Ledger;
use keelson_model::{
    Certainty, Claim, LedgerState, Location, Notice, NoticeRow, Presence, Rule, Timestamp,
};

use crate::support::Database;

const WRITING: Duration = Duration::from_secs(3);

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let database = Database::new();
    for workers in arguments {
        let (count, folder) = (workers.parse()?, tempfile::tempdir()?);
        let url = database.url(&format!("repository={workers}"));
        println!("{workers} workers");
        measure("SQLite", count, &|| Ledger::open(&folder.path().join("file"), None))?;
        measure("PostgreSQL", count, &|| Database::ledger(&url, &folder.path().join("shared")))?;
        database.sql("VACUUM FULL keelson_entries");
        let sizes = database.sql(
            "SELECT string_agg(kind || ' ' || bytes, ', ') || ' bytes a row; '
                 || pg_size_pretty(pg_total_relation_size('keelson_entries')) || ' with indexes'
             FROM (SELECT kind, avg(pg_column_size(e))::int bytes FROM keelson_entries e GROUP BY 1) t",
        );
        println!("  {sizes}");
        database.sql("DELETE FROM keelson_ledgers");
    }
    Ok(())
}

fn measure(store: &str, workers: usize, open: &dyn Fn() -> Ledger) -> Result<()> {
    let mut writer = open();
    writer.update(|state, now| {
        (0..workers).for_each(|at| add_worker(state, &format!("worker-{at:05}"), now));
        Ok(())
    })?;
    let (mut reader, started) = (open(), Instant::now());
    reader.state()?;
    let first = started.elapsed();
    let mut later = Vec::new();
    for _ in 0..11 {
        renew(&mut writer)?;
        let started = Instant::now();
        reader.doubt();
        reader.state()?;
        later.push(started.elapsed());
    }
    later.sort();
    println!(
        "  {store}: first read {first:.1?}, read after a write {:.1?}, {:.0} writes a second from \
         1 writer and {:.0} from 8",
        later[later.len() / 2],
        write_rate(1, open)?,
        write_rate(8, open)?
    );
    Ok(())
}

fn write_rate(writers: usize, open: &dyn Fn() -> Ledger) -> Result<f64> {
    let mut ledgers: Vec<_> = (0..writers).map(|_| open()).collect();
    ledgers.iter_mut().try_for_each(|it| it.state().map(drop))?;
    let started = Instant::now();
    let keep_writing = |mut ledger: Ledger| -> Result<u32> {
        let mut writes = 0;
        while started.elapsed() < WRITING {
            renew(&mut ledger)?;
            writes += 1;
        }
        Ok(writes)
    };
    let writes = thread::scope(|scope| {
        let spawn = |ledger| scope.spawn(move || keep_writing(ledger));
        let threads: Vec<_> = ledgers.into_iter().map(spawn).collect();
        threads.into_iter().map(|it| it.join().unwrap()).sum::<Result<u32>>()
    })?;
    Ok(f64::from(writes) / started.elapsed().as_secs_f64())
}

fn renew(ledger: &mut Ledger) -> Result<()> {
    Ok(ledger.update(|state, _| {
        state.claims.values_mut().take(1).for_each(|claim| claim.expires_at.0 += 1);
        Ok(())
    })?)
}

fn add_worker(state: &mut LedgerState, name: &str, now: Timestamp) {
    let (worker, checkout) = (name.to_owned(), name.to_owned());
    let claim = Claim {
        worker: worker.clone(),
        pattern: format!("crates/{name}"),
        globs: vec![format!("crates/{name}/**")],
        except: Vec::new(),
        checkout: checkout.clone(),
        ttl_ms: 1_800_000,
        expires_at: now,
        follows_branch: true,
    };
    state.claims.insert(format!("{name}\t{}", claim.pattern), claim);
    let branch = Some(worker.clone());
    let presence =
        Presence { worker: worker.clone(), checkout, branch, first_seen: now, last_seen: now };
    state.presences.insert(format!("{name}/{name}"), presence);
    let site = Location {
        symbol: Some("read".to_owned()),
        certainty: Some(Certainty::Certain),
        ..Location::new(format!("crates/{name}/src/lib.rs").into(), Default::default())
    };
    let notice = Notice {
        id: Notice::id_of(Rule::UpstreamBreak, "cached-reads", name),
        rule: Rule::UpstreamBreak,
        from: "storage".to_owned(),
        message: "worker `storage` changes `pager::read` in break `cached-reads`: Reads can skip \
                  the cache\npending: run `git merge storage`, then migrate it"
            .to_owned(),
        locations: vec![site; 3],
    };
    let (acknowledged, keeper, is_resolved) = Default::default();
    let row = NoticeRow { worker, notice, created_at: now, acknowledged, keeper, is_resolved };
    state.notices.insert(row.notice.id.clone(), row);
}
