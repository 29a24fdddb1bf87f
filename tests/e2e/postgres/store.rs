//! What only the PostgreSQL store does: its clock, its announcements, its roles and its history.

use std::{
    sync::mpsc,
    time::{Duration, SystemTime},
};

use keelson_coord::LedgerState;
use keelson_ledger::{Ledger, Origin};
use keelson_model::Timestamp;
use tempfile::{TempDir, tempdir};

use super::{Fleet, URL, claims};
use crate::{
    ledger::{join, read, released, replace, rivals, write},
    support::{DEADLINE, Database},
};

/// The ledger as each of two clones has it.
fn two_clones(database: &Database) -> ([Ledger; 2], TempDir) {
    let folder = tempdir().unwrap();
    (["a", "b"].map(|it| Database::ledger(&database.url(""), &folder.path().join(it))), folder)
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn leases_run_on_the_databases_clock() {
    let fleet = Fleet::new();
    let set_clock = |lead: &str| {
        fleet.database.sql(&format!(
            "CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz
             AS $$ SELECT pg_catalog.clock_timestamp() + interval '{lead}' $$ LANGUAGE sql"
        ))
    };
    let url = fleet.database.url("options=-csearch_path%3Dpublic,pg_catalog");
    let [first, second] = ["first", "second"].map(|it| fleet.machine(it).with_env(URL, &url));

    // By this machine's clock the lease would be over before it began.
    set_clock("-2 days");
    let expiry = first.json("claim wal --ttl 1h")["claims"][0]["expires_at"].as_u64().unwrap();
    assert!(Timestamp(expiry).after(Duration::from_hours(24)) < SystemTime::now().into());
    second.keelson("claim wal").exits(1).says("`first` has claimed");
    assert_eq!(claims(&second), ["first wal"]);
    set_clock("-1 day");
    second.keelson("claim wal").succeeds();

    // And here every edit would seem to be older than the freeze.
    set_clock("1 day");
    first.keelson("freeze pager/src/io.rs --why 'too long'").succeeds();
    second.append("pager/src/io.rs", "pub fn close() {}\n");
    second.keelson("check").exits(1).says("too long");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_commit_is_announced_to_listeners() {
    let database = Database::new();
    let ([writer, listener], _folder) = two_clones(&database);
    let (wake, woken) = mpsc::channel();
    listener.listen(move || _ = wake.send(()));
    read(&listener);
    woken.recv_timeout(DEADLINE).unwrap();
    // Heartbeats alone would need several deadlines for these.
    let started = std::time::Instant::now();
    for worker in (0..30).map(|at| at.to_string()) {
        join(&writer, &worker);
        while listener.latest().state.rivals.get(&worker).is_none() {
            woken.recv_timeout(DEADLINE.saturating_sub(started.elapsed())).unwrap();
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn only_what_changed_is_read_until_a_connection_is_lost() {
    let database = Database::new();
    let ([writer, reader], _folder) = two_clones(&database);
    join(&writer, "old");
    assert_eq!(rivals(&reader), ["old"]);
    // As restoring a backup would, this changes a row and not its generation.
    database.sql("SET synchronous_commit = on; UPDATE keelson_entries SET key = 'restored' WHERE kind = 'rivals'");
    join(&writer, "new");
    assert_eq!(rivals(&reader), ["new", "old"]);
    database.crash();
    database.start();
    assert_eq!(rivals(&reader), ["new", "restored"]);

    database.sql("DELETE FROM keelson_ledgers");
    join(&writer, "afresh");
    assert_eq!(rivals(&reader), ["afresh"]);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn deleted_rows_are_swept_and_a_reader_that_missed_them_starts_again() {
    let database = Database::new();
    let ([writer, reader], _folder) = two_clones(&database);
    join(&writer, "gone");
    assert_eq!(rivals(&reader), ["gone"]);
    write(&writer, |state| state.rivals.remove("gone"));
    // The next commit is one of those that sweep.
    database.sql("UPDATE keelson_ledgers SET generation = generation / 1000 * 1000 + 2999");
    join(&writer, "kept");
    assert_eq!(database.sql("SELECT key FROM keelson_entries WHERE kind = 'rivals'"), "kept");
    assert_eq!(rivals(&reader), ["kept"]);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn another_clone_sees_no_worktree_as_its_own() {
    let database = Database::new();
    let ([here, there], folder) = two_clones(&database);
    let rows = read(&released(&folder.path().join("released")));
    replace(&here, rows.clone());
    let seen = read(&there);
    let checkouts = (seen.claims.values().map(|it| it.checkout.as_str()))
        .chain(
            seen.freezes
                .values()
                .flat_map(|it| it.exempt.keys().chain([&it.checkout]))
                .map(|it| it.as_str()),
        )
        .chain(seen.presences.iter().flat_map(|(key, it)| [key, it.checkout.as_str()]))
        .chain(seen.notices.values().filter_map(|it| Some(it.owning_clone.as_ref()?.as_str())));
    assert_eq!(checkouts.filter(|it| it.starts_with('~')).count(), 8, "{seen:#?}");
    assert!(seen.first_seen.is_empty() && seen.worktrees.is_empty());

    write(&there, move |state| {
        seen.claims.iter().for_each(|(key, _)| state.claims.update(key, |it| it.ttl_ms = 1));
    });
    let checkouts =
        |state: LedgerState| Vec::from_iter(state.claims.values().map(|it| it.checkout.clone()));
    assert_eq!(checkouts(read(&here)), checkouts(rows));
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn what_a_later_release_wrote_is_kept() {
    let database = Database::new();
    let ([ledger, other], _folder) = two_clones(&database);
    assert_eq!(rivals(&ledger), [""; 0]);
    assert_eq!(
        database.sql("SELECT to_regclass('keelson_entries')"),
        "",
        "reading creates nothing"
    );
    join(&ledger, "a");
    database.sql("INSERT INTO keelson_entries VALUES ('default', 'future', 'key', '{}', 1)");
    replace(&other, LedgerState::default());
    assert_eq!(
        database
            .sql("SELECT kind FROM keelson_entries WHERE body IS NOT NULL AND kind <> 'events'"),
        "future"
    );

    database.sql("UPDATE keelson_ledgers SET version = 3");
    assert!(ledger.read().error.unwrap().message.contains("upgrade"));
    assert!(
        other.transact(Origin::default(), |_, _| Ok(())).unwrap_err().message.contains("upgrade")
    );
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn roles_can_do_what_they_are_granted() {
    let fleet = Fleet::new();
    fleet.machine("owner").keelson("claim wal").succeeds();
    let role = |name: &str, rights: &str| {
        let password = crate::support::PASSWORD;
        fleet.database.sql(&format!(
            "CREATE ROLE {name} LOGIN PASSWORD '{password}';
             GRANT {rights} ON keelson_ledgers, keelson_entries TO {name}"
        ));
        let url = fleet.database.url("").replace("keelson:", &format!("{name}:"));
        fleet.machine(name).with_env(URL, url)
    };
    role("worker", "SELECT, INSERT, UPDATE, DELETE").keelson("claim pager").succeeds();
    let observer = role("observer", "SELECT");
    observer.keelson("claim query").exits(2).says("permission denied");
    observer.keelson("check").succeeds();
    assert_eq!(claims(&observer), ["owner wal", "worker pager"]);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_schema_that_the_role_may_not_use_is_not_an_empty_ledger() {
    let fleet = Fleet::new();
    let url = fleet.database.url("options=-csearch_path%3Dswarm");
    fleet.database.sql("CREATE SCHEMA swarm");
    fleet.machine("owner").with_env(URL, &url).keelson("claim wal").succeeds();
    fleet.database.sql(&format!(
        "CREATE ROLE worker LOGIN PASSWORD '{}'; GRANT ALL ON ALL TABLES IN SCHEMA swarm TO worker",
        crate::support::PASSWORD
    ));
    let worker = fleet.machine("worker").with_env(URL, url.replace("keelson:", "worker:"));
    worker.keelson("owners wal").exits(2).says("USAGE");
    fleet.database.sql("GRANT USAGE ON SCHEMA swarm TO worker");
    worker.keelson("owners wal").succeeds().says("owner");
}
