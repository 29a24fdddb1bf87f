//! Ledgers that release 0.1.0 wrote open whole, however their migration is interrupted.

use std::{
    fs,
    time::{Duration, Instant},
};

use keelson_model::stable_id;
use serde_json::{Value, json};

use crate::{
    ledger::install,
    support::{Checkout, Database, Repo, project_root},
};

/// The repository in which the fixtures were written.
struct Swarm {
    repo: Repo,
    log: Checkout,
    ann: Checkout,
}

impl Swarm {
    /// It has no ledger yet.
    fn new() -> Swarm {
        let repo = Repo::new(
            "
            //- pager/src/lib.rs crate
            pub mod io;
            pub fn read(page: u32) -> u32 { page }
            //- pager/src/io.rs
            pub fn flush() {}
            pub fn sync() {}
            //- wal/src/lib.rs crate deps:pager
            pub fn replay() -> u32 { pager::read(1) }
            //- query/src/lib.rs crate deps:pager
            pub fn plan() -> u32 { pager::read(2) }
            ",
        );
        let [storage, log, planner] = ["storage", "log", "planner"].map(|it| repo.worktree(it));
        storage.replace("pager/src/lib.rs", "page: u32", "page: u32, _cached: bool");
        storage.keelson("break declare cached-reads --why 'Reads can skip the cache'").succeeds();
        let swarm = Swarm { repo, log, ann: planner.with_env("KEELSON_WORKER", "ann") };
        swarm.remove_ledger();
        swarm
    }

    fn remove_ledger(&self) {
        fs::remove_dir_all(self.repo.path(".git/keelson/ledger")).unwrap();
    }

    #[track_caller]
    fn assert_whole(&self) {
        let column = |rows: &Value, name: &str| {
            json!(Vec::from_iter(rows.as_array().unwrap().iter().map(|row| &row[name])))
        };
        let status = self.log.json("status");
        assert_eq!(column(&status["claims"], "pattern"), json!(["query", "wal"]));
        assert_eq!(column(&status["claims"], "worker"), json!(["ann", "log"]));
        assert_eq!(column(&status["freezes"], "why"), json!(["It is too long"]));
        assert!(status["workers"].to_string().contains(r#""group":"race""#), "{status}");
        assert_eq!(column(&self.log.json("inbox")["notices"], "id"), json!(["8b4729b5"]));
        assert_eq!(self.ann.json("inbox")["notices"], json!([]), "it was acknowledged");
    }
}

#[test]
fn a_file_is_whole_wherever_its_migration_is_killed() {
    let swarm = Swarm::new();
    let folder = swarm.repo.path(".git/keelson/ledger");
    let has_begun =
        || ["journal", "wal"].iter().any(|it| folder.join(format!("ledger.sqlite-{it}")).exists());
    for micros in [0, 100, 300, 600, 1_000, 2_000, 4_000, 8_000] {
        install("0.1.0-swarm.sqlite", &swarm.repo.path(".git/keelson"));
        let mut writer = swarm.log.spawn("compete race");
        while !has_begun() && !writer.has_ended() {}
        let kill_at = Instant::now() + Duration::from_micros(micros);
        while Instant::now() < kill_at {}
        drop(writer);

        swarm.assert_whole();
        swarm.log.keelson("inbox --ack 8b4729b5").succeeds().says("No notices");
        swarm.remove_ledger();
    }
}

mod postgres {
    use super::*;

    #[test]
    #[ignore = "needs PostgreSQL's programs"]
    fn a_database_is_whole_wherever_its_migration_is_killed() {
        let (swarm, database) = (Swarm::new(), Database::new());
        let on_database =
            |it: &Checkout| it.with_env("KEELSON_LEDGER_URL", database.url("repository=released"));
        let swarm = Swarm { log: on_database(&swarm.log), ann: on_database(&swarm.ann), ..swarm };

        // A clone's id follows from its seed and its path, which is not where the fixture was written.
        let (folder, seed) = (swarm.repo.path(".git/keelson/ledger"), "542133c1210e7a24");
        swarm.repo.write(".git/keelson/ledger/clone", seed);
        let id =
            ["high", "low"].map(|half| stable_id([half, seed, folder.to_str().unwrap()])).concat();
        let dump = fs::read_to_string(project_root().join("tests/fixtures/ledger/0.1.0-swarm.sql"))
            .unwrap();
        database.sql(&dump.replace("2929abd0fef9d9ba", &id));

        swarm.assert_whole();
        swarm.log.keelson("claim pager").exits(2).says("keelson ledger migrate");
        database.sql(
        "CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS
         $$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); RETURN NULL; END $$",
    );
        for table in ["keelson_entries", "keelson_ledgers"] {
            for when in ["IMMEDIATE", "DEFERRED"] {
                database.sql(&format!(
                    "CREATE CONSTRAINT TRIGGER die AFTER INSERT OR UPDATE ON {table}
                 DEFERRABLE INITIALLY {when} FOR EACH ROW EXECUTE FUNCTION die()"
                ));
                swarm.log.keelson("ledger migrate").exits(2);
                database.sql(&format!("DROP TRIGGER die ON {table}"));
                assert_eq!(database.sql("SELECT version FROM keelson_ledgers"), "1");
                swarm.assert_whole();
            }
        }

        swarm.log.keelson("ledger migrate").succeeds().says("Migrated");
        swarm.assert_whole();
        swarm.log.keelson("ledger migrate").succeeds().says("needs no migration");
        swarm.log.keelson("claim pager").succeeds();
        swarm.repo.remove_worktree(&swarm.ann);
        swarm.log.keelson("claim query").succeeds();
    }
}
