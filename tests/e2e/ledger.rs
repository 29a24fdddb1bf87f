//! What a ledger does, whichever store holds it. Each case runs on SQLite and on PostgreSQL.

use std::{fs, path::Path, sync::Arc, thread, time::Duration};

use keelson_coord::{Group, LedgerState, StoredRow};
use keelson_ledger::{Ledger, Location, Origin};
use keelson_model::{Error, ErrorCode, RequestId, Timestamp};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::support::{Database, Repo, project_root};

macro_rules! on_both_stores {
    ($($case:ident,)+) => {
        mod sqlite {
            $(#[test]
            fn $case() {
                super::$case(&super::Store::new(None));
            })+
        }
        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL's programs"]
            fn $case() {
                super::$case(&super::Store::new(Some(super::Database::new())));
            })+
        }
    };
}

on_both_stores! {
    every_kind_of_row_comes_back_as_it_was_stored,
    a_refused_change_stores_nothing_and_holds_nobody_up,
    ten_writers_at_once_lose_nothing,
    readers_follow_any_sequence_of_writes,
    repositories_share_nothing,
    a_request_that_is_sent_again_acts_once,
    each_transaction_leaves_an_event,
}

struct Store {
    folder: TempDir,
    database: Option<Database>,
}

impl Store {
    fn new(database: Option<Database>) -> Store {
        Store { folder: tempdir().unwrap(), database }
    }

    /// As one more process in a repository would.
    fn open(&self, repository: &str) -> Ledger {
        let state = self.folder.path().join(repository);
        match &self.database {
            Some(it) => Database::ledger(&it.url(&format!("repository={repository}")), &state),
            None => in_file(&state),
        }
    }
}

pub(crate) fn in_file(state: &Path) -> Ledger {
    Ledger::open(Location::new(state, None)).unwrap()
}

/// The newest state, however loaded the machine is.
#[track_caller]
pub(crate) fn read(ledger: &Ledger) -> LedgerState {
    let is_late = |warning: &String| warning.contains("slow to answer");
    let mut readings = std::iter::repeat_with(|| ledger.read());
    let reading = readings.find(|it| !it.warning.as_ref().is_some_and(is_late)).unwrap();
    assert_eq!(reading.error, None);
    LedgerState::clone(&reading.state)
}

#[track_caller]
pub(crate) fn write(ledger: &Ledger, change: impl FnOnce(&mut LedgerState) + Send + 'static) {
    let change = |state: &mut LedgerState, _| {
        change(state);
        Ok(())
    };
    ledger.transact(Origin::housekeeping("test"), change).unwrap();
}

pub(crate) fn join(ledger: &Ledger, worker: &str) {
    let worker = worker.to_owned();
    write(ledger, move |state| state.rivals.put(&worker, Group("race".into())));
}

pub(crate) fn rivals(ledger: &Ledger) -> Vec<String> {
    read(ledger).rivals.iter().map(|(worker, _)| worker.to_owned()).collect()
}

/// Makes the ledger hold just the rows of `wanted`.
pub(crate) fn replace(ledger: &Ledger, wanted: LedgerState) {
    macro_rules! copy {
        ($state:ident: $($table:ident)+) => {$(
            $state.$table.retain(|_, _| false);
            wanted.$table.iter().for_each(|(key, row)| $state.$table.put(key, Clone::clone(row)));
        )+};
    }
    write(ledger, move |state| {
        copy!(state: claims freezes presences rivals notices sites breaks_used first_seen worktrees);
    });
}

/// Puts there a file that release 0.1.0 wrote, with leases of a century.
pub(crate) fn install(fixture: &str, state: &Path) {
    let fixture = project_root().join("tests/fixtures/ledger").join(fixture);
    fs::create_dir_all(state.join("ledger")).unwrap();
    fs::copy(fixture, state.join("ledger/ledger.sqlite")).unwrap();
}

pub(crate) fn released(state: &Path) -> Ledger {
    install("0.1.0.sqlite", state);
    in_file(state)
}

fn every_kind_of_row_comes_back_as_it_was_stored(store: &Store) {
    let mut expected = read(&released(&store.folder.path().join("released")));
    let odd = "'); DROP TABLE entries; -- \"é\\\t{,}";
    let json = Some(json!(format!("{odd}\0\r\n")).to_string());
    expected.load(&StoredRow { kind: "rivals".to_owned(), key: odd.to_owned(), json }).unwrap();

    assert_eq!(read(&store.open("one")), LedgerState::default());
    replace(&store.open("one"), expected.clone());
    assert_eq!(read(&store.open("one")), expected);
    replace(&store.open("one"), LedgerState::default());
    assert_eq!(read(&store.open("one")), LedgerState::default());
}

fn a_refused_change_stores_nothing_and_holds_nobody_up(store: &Store) {
    let ledger = store.open("one");
    join(&ledger, "a");
    let before = ledger.read().state;
    let refusal = ledger.transact(Origin::default(), |state, _| {
        state.rivals.remove("a");
        Err::<(), _>(Error::new(ErrorCode::ClaimHeld, "no"))
    });
    assert_eq!(refusal, Err(Error::new(ErrorCode::ClaimHeld, "no")));
    assert!(Arc::ptr_eq(&before, &ledger.read().state));

    join(&store.open("one"), "b");
    assert_eq!(rivals(&ledger), ["a", "b"]);
}

fn count_up(state: &mut LedgerState) -> u64 {
    let count = state.first_seen.get("count").map_or(0, |it| it.0) + 1;
    state.first_seen.put("count", Timestamp(count));
    count
}

fn ten_writers_at_once_lose_nothing(store: &Store) {
    thread::scope(|scope| {
        // Two threads share each connection, and so each commit.
        for ledger in
            [(); 5].map(|()| store.open("one")).iter().flat_map(|it| [it.clone(), it.clone()])
        {
            scope.spawn(move || (0..5).for_each(|_| write(&ledger, |state| _ = count_up(state))));
        }
    });
    assert_eq!(read(&store.open("one")).first_seen.get("count"), Some(&Timestamp(50)));
}

fn readers_follow_any_sequence_of_writes(store: &Store) {
    let (mut random, mut expected) = (fastrand::Rng::with_seed(9), LedgerState::default());
    let ledgers = [(); 3].map(|()| store.open("one"));
    for step in 0..60 {
        let edits = [(); 3].map(|()| (random.u8(..8).to_string(), random.bool()));
        let change = move |state: &mut LedgerState| {
            for (key, is_kept) in &edits {
                state.rivals.remove(key);
                if *is_kept {
                    state.rivals.put(key, Group(step.to_string().into()));
                }
            }
        };
        change(&mut expected);
        write(&ledgers[random.usize(..3)], change);
        assert_eq!(read(&ledgers[random.usize(..3)]), expected, "at step {step}");
    }
}

fn repositories_share_nothing(store: &Store) {
    join(&store.open("one"), "a");
    join(&store.open("two"), "b");
    write(&store.open("two"), |state| state.rivals.retain(|_, _| false));
    assert_eq!(rivals(&store.open("one")), ["a"]);
    assert_eq!(rivals(&store.open("two")), [""; 0]);
}

fn origin(worker: &str, request: &str) -> Origin {
    let request = Some(RequestId::parse(request).unwrap());
    Origin { action: "count".to_owned(), worker: Some(worker.into()), request }
}

fn a_request_that_is_sent_again_acts_once(store: &Store) {
    let submit = |ledger: &Ledger, origin| ledger.submit(origin, |state, _| Ok(count_up(state)));
    let ledger = store.open("one");
    let together = [(); 3].map(|()| submit(&ledger, origin("ann", "first")));
    assert_eq!(together.map(|it| it.wait().unwrap()), [1, 1, 1]);

    let other = store.open("one");
    let counts = [origin("ann", "second"), origin("ann", "first"), origin("bob", "first")]
        .map(|origin| submit(&other, origin).wait().unwrap());
    assert_eq!(counts, [2, 1, 3]);
}

fn each_transaction_leaves_an_event(store: &Store) {
    let ledger = store.open("one");
    join(&ledger, "a");
    let start = ledger.read().generation;
    ledger.transact(origin("ann", "first"), |state, _| Ok(count_up(state))).unwrap();
    join(&ledger, "a");
    write(&ledger, |state| state.rivals.remove("a"));

    let events = store.open("one").events_since(start).unwrap();
    let events = events.iter().map(|it| json!([it.origin.action, it.origin.worker, it.rows]));
    let expected =
        json!([["count", "ann", [["first_seen", "count"]]], ["test", null, [["rivals", "a"]]]]);
    assert_eq!(json!(Vec::from_iter(events)), expected);
}

#[test]
fn a_request_that_a_client_sends_again_gets_its_first_answer() {
    let repo = Repo::new("//- pager/src/lib.rs crate\n");
    let mut client = repo.lsp();
    let claim = json!({"patterns": ["pager"], "request_id": "one"});
    let granted = client.request("keelson/claim", claim.clone());
    repo.keelson("release").succeeds().says("released `pager`");
    assert_eq!(client.request("keelson/claim", claim), granted);
    assert_eq!(repo.json("status")["claims"], json!([]));
}

#[test]
fn a_released_ledger_opens_whole() {
    let repo = Repo::new("//- pager/src/lib.rs crate\n//- wal/src/lib.rs crate\n");
    let [_storage, log] = ["storage", "log"].map(|name| repo.worktree(name));
    let ledger = released(&repo.path(".git/keelson"));

    let mut state = read(&ledger);
    let LedgerState { claims, freezes, presences, rivals, notices, sites, first_seen, .. } = &state;
    let sizes = [claims.len(), freezes.len(), presences.len(), rivals.len(), notices.len()];
    assert_eq!((sizes, sites.len(), first_seen.len()), ([2, 1, 1, 1, 2], 2, 2));
    assert_eq!(state.inbox("log").len(), 1);
    assert!(state.inbox("log")[0].message.contains("Reads can skip the cache"));
    assert_eq!(state.inbox("ann"), [], "it was acknowledged");
    assert!(state.live_claims(ledger.latest().now.after(Duration::from_hours(24))).count() == 2);

    join(&ledger, "new");
    state.rivals.put("new", Group("race".into()));
    assert_eq!(read(&in_file(&repo.path(".git/keelson"))), state);

    repo.keelson("--as other claim wal").exits(1).says("`log` has claimed `wal`");
    log.keelson("freeze pager/src/lib.rs --why mine")
        .exits(1)
        .says("only worker `storage` may edit it");
}
