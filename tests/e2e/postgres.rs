//! Clones that share a ledger in PostgreSQL. Each test starts a database of its own, so these run
//! only when asked: `.ci/postgres` does.

mod outages;
mod owning_clones;
mod runners;
mod settings;
mod store;
mod swarm;
mod tasks;
mod tls;

use std::time::Instant;

use keelson_model::Notice;

use crate::support::{Checkout, DEADLINE, Database, Repo};

const URL: &str = "KEELSON_LEDGER_URL";

const PROJECT: &str = "
    //- keelson.toml
    branches = [\"*\"]
    //- pager/src/lib.rs crate
    pub mod io;
    pub fn read(page: u32) -> u32 {
        page
    }
    //- pager/src/io.rs
    pub fn flush() {}
    pub fn sync() {}
    //- wal/src/lib.rs crate deps:pager
    pub fn replay() -> u32 {
        pager::read(1)
    }
    //- query/src/lib.rs crate
    pub fn plan() {}
";

const DECLARE: &str = "break declare cached-reads --why 'Reads can skip the cache'";

/// A bare remote and a database. The servers stop before the database does.
struct Fleet {
    origin: Repo,
    database: Database,
}

impl Fleet {
    fn new() -> Fleet {
        let origin = Repo::new(PROJECT);
        origin.git("clone --quiet --bare . ../remote.git");
        Fleet { origin, database: Database::new() }
    }

    /// A clone on a new branch of that name, as another machine would have it.
    fn machine(&self, name: &str) -> Checkout {
        self.origin.git(&format!("clone --quiet ../remote.git ../{name}"));
        let clone = self.origin.beside(name).with_env(URL, self.database.url(""));
        clone.git(&format!("switch --quiet --create {name}"));
        clone
    }

    /// How many commits the ledger has had, from some start.
    fn generation(&self) -> String {
        self.database.sql("SELECT generation FROM keelson_ledgers")
    }

    /// Fails if the clones go on correcting each other.
    #[track_caller]
    fn assert_at_rest(&self, clones: &[&Checkout]) {
        let round = || clones.iter().for_each(|clone| _ = clone.json("status"));
        round();
        let generation = self.generation();
        round();
        assert_eq!(self.generation(), generation);
    }
}

fn push(clone: &Checkout) {
    clone.commit("Work");
    clone.git("push --quiet origin HEAD");
}

fn break_read(author: &Checkout) {
    author.replace("pager/src/lib.rs", "page: u32", "page: u32, _cached: bool");
    author.keelson(DECLARE).succeeds();
}

#[track_caller]
fn inbox(worker: &Checkout) -> Vec<Notice> {
    serde_json::from_value(worker.json("inbox")["notices"].take()).unwrap()
}

fn places(notice: &Notice) -> Vec<String> {
    notice.locations.iter().map(ToString::to_string).collect()
}

/// Each as `worker pattern`.
#[track_caller]
fn claims(clone: &Checkout) -> Vec<String> {
    let claims: Vec<keelson_model::Claim> =
        serde_json::from_value(clone.json("status")["claims"].take()).unwrap();
    claims.iter().map(|it| format!("{} {}", it.worker, it.pattern)).collect()
}

/// Asks until the answer is yes, where another process gives no sign of when that will be.
#[track_caller]
fn until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < DEADLINE, "it never came to hold");
    }
}
