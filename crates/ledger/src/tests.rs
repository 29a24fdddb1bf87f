//! The ledger against real files. What both stores must do is in `tests/e2e/ledger.rs`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use keelson_coord::Group;
use keelson_model::ErrorCode;
use rusqlite::Connection;
use tempfile::tempdir;

use super::*;

fn open(default_dir: &Path, configured: Option<&Path>) -> Ledger {
    Ledger::open(Location::new(default_dir, configured)).unwrap()
}

fn state(ledger: &Ledger) -> Result<Arc<LedgerState>, Error> {
    let reading = ledger.read();
    reading.error.map_or(Ok(reading.state), Err)
}

fn join(ledger: &Ledger, worker: &'static str) -> Result<(), Error> {
    ledger.transact(Origin::default(), |state, _| {
        state.rivals.put(worker, Group("race".into()));
        Ok(())
    })
}

fn file(state_dir: &Path) -> PathBuf {
    state_dir.join("ledger/ledger.sqlite")
}

#[test]
fn reading_creates_nothing() {
    let root = tempdir().unwrap();
    let ledger = open(&root.path().join("git"), Some(&root.path().join("state")));
    assert_eq!(*state(&ledger).unwrap(), LedgerState::default());
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
}

#[test]
fn rival_first_writers_agree_on_one_place() {
    let root = tempdir().unwrap();
    let add_one = |state: &mut LedgerState, _| {
        let count = state.first_seen.get("count").map_or(0, |it| it.0);
        state.first_seen.put("count", Timestamp(count + 1));
        Ok(())
    };
    std::thread::scope(|scope| {
        for writer in 0..10 {
            let (git, own) = (root.path().join("git"), root.path().join(writer.to_string()));
            scope.spawn(move || {
                let ledger = open(&git, (writer % 2 == 0).then_some(&own));
                (0..3).for_each(|_| ledger.transact(Origin::default(), add_one).unwrap());
            });
        }
    });
    let state = state(&open(&root.path().join("git"), None)).unwrap();
    assert_eq!(state.first_seen.get("count"), Some(&Timestamp(30)));
}

#[test]
fn the_ledger_in_use_wins() {
    let root = tempdir().unwrap();
    let [git, first, second] = ["git", "first", "second"].map(|name| root.path().join(name));
    join(&open(&git, Some(&first)), "a").unwrap();

    let late = open(&git, Some(&second));
    assert!(state(&late).unwrap().rivals.get("a").is_some());
    assert_eq!(
        late.location().accepts_folder(Some(&second)).unwrap_err().code,
        ErrorCode::WrongLedger
    );
    assert_eq!(
        (late.location().accepts_folder(Some(&first)), late.location().accepts_folder(None)),
        (Ok(()), Ok(()))
    );

    let other_repository = open(&root.path().join("other"), Some(&first));
    assert!(state(&other_repository).unwrap().rivals.is_empty());
}

#[test]
fn rows_of_a_later_release_are_kept() {
    let root = tempdir().unwrap();
    let ledger = open(root.path(), None);
    join(&ledger, "a").unwrap();
    let database = Connection::open(file(root.path())).unwrap();
    database.execute("INSERT INTO entries VALUES ('future', 'key', '{}')", []).unwrap();
    let clear = |state: &mut LedgerState, _| {
        state.rivals.remove("a");
        Ok(())
    };
    open(root.path(), None).transact(Origin::default(), clear).unwrap();
    let kinds = database.query_one("SELECT kind FROM entries", [], |row| row.get::<_, String>(0));
    assert_eq!(kinds.unwrap(), "future");

    database.pragma_update(None, "user_version", 3).unwrap();
    assert!(state(&ledger).unwrap_err().message.contains("upgrade"));
    assert!(join(&ledger, "b").unwrap_err().message.contains("upgrade"));
}

#[test]
fn a_damaged_ledger_is_reported_and_kept() {
    let root = tempdir().unwrap();
    let ledger = open(root.path(), None);
    join(&ledger, "a").unwrap();
    let rubbish = "not a database ".repeat(100);
    fs::write(file(root.path()), &rubbish).unwrap();
    assert!(state(&ledger).unwrap_err().message.contains("is damaged"));
    assert!(join(&ledger, "b").unwrap_err().message.contains("is damaged"));
    assert_eq!(fs::read_to_string(file(root.path())).unwrap(), rubbish);

    fs::remove_file(file(root.path())).unwrap();
    join(&ledger, "b").unwrap();
    assert_eq!(
        Vec::from_iter(state(&ledger).unwrap().rivals.iter().map(|(worker, _)| worker)),
        ["b"]
    );
}

#[test]
fn a_write_that_cannot_be_stored_names_the_path_to_allow() {
    let root = tempdir().unwrap();
    let blocked = root.path().canonicalize().unwrap().join("blocked");
    fs::write(&blocked, "").unwrap();
    let error = join(&open(&blocked, None), "a").unwrap_err();
    assert!(error.message.ends_with(&format!("allow writes to {}", blocked.display())), "{error}");
    join(&open(&blocked, Some(&root.path().join("state"))), "a").unwrap();
}

#[test]
fn a_ledger_that_is_out_of_sight_is_not_an_empty_one() {
    let root = tempdir().unwrap();
    let [git, folder, away] = ["git", "state", "away"].map(|name| root.path().join(name));
    join(&open(&git, Some(&folder)), "a").unwrap();
    fs::rename(&folder, &away).unwrap();
    let ledger = open(&git, None);
    assert_eq!(state(&ledger).unwrap_err().code, ErrorCode::LedgerUnavailable);
    assert_eq!(join(&ledger, "b").unwrap_err().code, ErrorCode::LedgerUnavailable);
    fs::rename(&away, &folder).unwrap();
    assert_eq!(state(&ledger).unwrap().rivals.len(), 1);
}

#[test]
fn a_locked_ledger_is_read_as_it_last_was_and_written_once_it_is_free() {
    let root = tempdir().unwrap();
    let ledger = open(root.path(), None);
    join(&ledger, "a").unwrap();
    let holder = Connection::open(file(root.path())).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();

    let reading = ledger.read();
    assert!(
        reading.error.is_none() && reading.warning.is_some() && reading.state.rivals.len() == 1
    );
    let leave = |state: &mut LedgerState, _| {
        state.rivals.remove("a");
        Ok(())
    };
    assert_eq!(ledger.submit(Origin::default(), leave).wait_unless_stalled(), None);
    holder.execute_batch("ROLLBACK").unwrap();
    join(&ledger, "b").unwrap();
    let reading = ledger.read();
    assert_eq!((reading.warning, reading.state.rivals.len()), (None, 1));
}

#[test]
fn a_transaction_that_panics_harms_no_other() {
    let root = tempdir().unwrap();
    let ledger = open(root.path(), None);
    let broken = ledger.submit::<()>(Origin::housekeeping("test"), |state, _| {
        state.rivals.put("lost", Group("race".into()));
        std::panic::resume_unwind(Box::new(()))
    });
    join(&ledger, "a").unwrap();
    assert!(broken.wait().unwrap_err().message.contains("stored nothing"));
    assert_eq!(state(&ledger).unwrap().rivals.len(), 1);
}
