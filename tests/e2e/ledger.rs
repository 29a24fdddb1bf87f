//! What a ledger does, whichever store holds it. Each case runs on SQLite and on PostgreSQL.

use std::{fs, path::Path, sync::Arc, thread, time::Duration};

use keelson_ledger::Ledger;
use keelson_model::{Error, ErrorCode, LedgerState, Timestamp};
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
            None => Ledger::open(&state, None),
        }
    }
}

/// The newest state, without the mark of which store holds it.
pub(crate) fn read(ledger: &mut Ledger) -> LedgerState {
    ledger.doubt();
    LedgerState { is_shared: false, ..LedgerState::clone(&ledger.state().unwrap()) }
}

pub(crate) fn write(ledger: &mut Ledger, change: impl FnOnce(&mut LedgerState)) {
    let change = |state: &mut LedgerState, _| {
        change(state);
        Ok(())
    };
    ledger.update(change).unwrap();
}

pub(crate) fn join(ledger: &mut Ledger, worker: &str) {
    write(ledger, |state| _ = state.rivals.insert(worker.to_owned(), "race".to_owned()));
}

/// Puts there a file that release 0.1.0 wrote, with leases of a century, and opens it.
pub(crate) fn released(state: &Path) -> Ledger {
    let fixture = project_root().join("tests/fixtures/ledger/0.1.0.sqlite");
    fs::create_dir_all(state.join("ledger")).unwrap();
    fs::copy(fixture, state.join("ledger/ledger.sqlite")).unwrap();
    Ledger::open(state, None)
}

fn every_kind_of_row_comes_back_as_it_was_stored(store: &Store) {
    let mut expected = read(&mut released(&store.folder.path().join("released")));
    let odd = "'); DROP TABLE entries; -- \"é\\\t{,}";
    expected.rivals.insert(odd.to_owned(), format!("{odd}\0\r\n"));
    assert_eq!(read(&mut store.open("one")), LedgerState::default());
    write(&mut store.open("one"), |state| state.clone_from(&expected));
    assert_eq!(read(&mut store.open("one")), expected);
    write(&mut store.open("one"), |state| *state = LedgerState::default());
    assert_eq!(read(&mut store.open("one")), LedgerState::default());
}

fn a_refused_change_stores_nothing_and_holds_nobody_up(store: &Store) {
    let mut ledger = store.open("one");
    join(&mut ledger, "a");
    let before = ledger.state().unwrap();
    let refusal = ledger.update(|state, _| {
        state.rivals.clear();
        Err::<(), _>(Error::new(ErrorCode::ClaimHeld, "no"))
    });
    assert_eq!(refusal, Err(Error::new(ErrorCode::ClaimHeld, "no")));
    ledger.doubt();
    assert!(Arc::ptr_eq(&before, &ledger.state().unwrap()));
    join(&mut store.open("one"), "b");
    assert_eq!(Vec::from_iter(read(&mut ledger).rivals.into_keys()), ["a", "b"]);
}

fn ten_writers_at_once_lose_nothing(store: &Store) {
    let add_one =
        |state: &mut LedgerState| state.first_seen.entry("count".into()).or_default().0 += 1;
    thread::scope(|scope| {
        for mut ledger in [(); 10].map(|()| store.open("one")) {
            scope.spawn(move || (0..5).for_each(|_| write(&mut ledger, add_one)));
        }
    });
    assert_eq!(read(&mut store.open("one")).first_seen["count"], Timestamp(50));
}

fn readers_follow_any_sequence_of_writes(store: &Store) {
    let (mut random, mut expected) = (fastrand::Rng::with_seed(9), LedgerState::default());
    let mut ledgers = [(); 3].map(|()| store.open("one"));
    for step in 0..60 {
        let mut edit = |_| (random.u8(..8).to_string(), random.bool());
        let edits = [(); 3].map(&mut edit);
        let change = |state: &mut LedgerState| {
            for (key, is_kept) in &edits {
                state.rivals.remove(key);
                state.rivals.extend(is_kept.then(|| (key.clone(), step.to_string())));
            }
        };
        change(&mut expected);
        write(&mut ledgers[random.usize(..3)], change);
        assert_eq!(read(&mut ledgers[random.usize(..3)]), expected, "at step {step}");
    }
}

fn repositories_share_nothing(store: &Store) {
    join(&mut store.open("one"), "a");
    join(&mut store.open("two"), "b");
    write(&mut store.open("two"), |state| state.rivals.clear());
    assert_eq!(Vec::from_iter(read(&mut store.open("one")).rivals.into_keys()), ["a"]);
    assert!(read(&mut store.open("two")).rivals.is_empty());
}

#[test]
fn a_released_ledger_opens_whole() {
    let repo = Repo::new("//- pager/src/lib.rs crate\n//- wal/src/lib.rs crate\n");
    let [_storage, log] = ["storage", "log"].map(|name| repo.worktree(name));
    let mut ledger = released(&repo.path(".git/keelson"));
    let mut state = read(&mut ledger);
    let LedgerState { claims, freezes, presences, rivals, notices, sites, first_seen, .. } = &state;
    let sizes = [claims.len(), freezes.len(), presences.len(), rivals.len(), notices.len()];
    assert_eq!((sizes, sites.len(), first_seen.len()), ([2, 1, 1, 1, 2], 2, 2));
    assert_eq!(state.inbox("log").len(), 1);
    assert!(state.inbox("log")[0].message.contains("Reads can skip the cache"));
    assert_eq!(state.inbox("ann"), [], "it was acknowledged");
    assert!(state.live_claims(ledger.now().after(Duration::from_hours(24))).count() == 2);

    join(&mut ledger, "new");
    state.rivals.insert("new".to_owned(), "race".to_owned());
    assert_eq!(read(&mut Ledger::open(&repo.path(".git/keelson"), None)), state);
    repo.keelson("--as other claim wal").exits(1).says("`log` holds `wal`");
    log.keelson("freeze pager/src/lib.rs --why mine").exits(1).says("`storage` splits it");
}
