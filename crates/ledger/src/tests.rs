//! The ledger against real files. What both stores must do is in `tests/e2e/ledger.rs`.

use keelson_model::ErrorCode;
use rusqlite::Connection;
use tempfile::tempdir;

use super::*;

fn join(ledger: &mut Ledger, worker: &str) -> Result<(), Error> {
    ledger.update(|state, _| {
        state.rivals.insert(worker.to_owned(), "race".to_owned());
        Ok(())
    })
}

fn file(state_dir: &Path) -> PathBuf {
    state_dir.join("ledger/ledger.sqlite")
}

#[test]
fn reading_creates_nothing() {
    let root = tempdir().unwrap();
    let mut ledger = Ledger::open(&root.path().join("git"), Some(&root.path().join("state")));
    assert_eq!(*ledger.state().unwrap(), LedgerState::default());
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
}

#[test]
fn rival_first_writers_agree_on_one_place() {
    let root = tempdir().unwrap();
    let add_one = |state: &mut LedgerState, _| {
        state.first_seen.entry("count".to_owned()).or_default().0 += 1;
        Ok(())
    };
    std::thread::scope(|scope| {
        for writer in 0..10 {
            let (git, own) = (root.path().join("git"), root.path().join(writer.to_string()));
            scope.spawn(move || {
                let mut ledger = Ledger::open(&git, (writer % 2 == 0).then_some(&own));
                (0..3).for_each(|_| ledger.update(add_one).unwrap());
            });
        }
    });
    let state = Ledger::open(&root.path().join("git"), None).state().unwrap();
    assert_eq!(state.first_seen["count"], Timestamp(30));
}

#[test]
fn the_ledger_in_use_wins() {
    let root = tempdir().unwrap();
    let [git, first, second] = ["git", "first", "second"].map(|name| root.path().join(name));
    join(&mut Ledger::open(&git, Some(&first)), "a").unwrap();

    let mut late = Ledger::open(&git, Some(&second));
    assert!(late.state().unwrap().rivals.contains_key("a"));
    assert_eq!(late.accepts(Some(&second)).unwrap_err().code, ErrorCode::WrongLedger);
    assert_eq!((late.accepts(Some(&first)), late.accepts(None)), (Ok(()), Ok(())));

    let mut other_repository = Ledger::open(&root.path().join("other"), Some(&first));
    assert!(other_repository.state().unwrap().rivals.is_empty());
}

#[test]
fn rows_of_a_later_release_are_kept() {
    let root = tempdir().unwrap();
    let mut ledger = Ledger::open(root.path(), None);
    join(&mut ledger, "a").unwrap();
    let database = Connection::open(file(root.path())).unwrap();
    database.execute("INSERT INTO entries VALUES ('future', 'key', '{}')", []).unwrap();
    let clear = |state: &mut LedgerState, _| {
        *state = LedgerState::default();
        Ok(())
    };
    Ledger::open(root.path(), None).update(clear).unwrap();
    let kinds = database.query_one("SELECT kind FROM entries", [], |row| row.get::<_, String>(0));
    assert_eq!(kinds.unwrap(), "future");

    database.pragma_update(None, "user_version", 2).unwrap();
    assert!(ledger.state().unwrap_err().message.contains("upgrade"));
    assert!(join(&mut ledger, "b").unwrap_err().message.contains("upgrade"));
}

#[test]
fn a_damaged_ledger_is_reported_and_kept() {
    let root = tempdir().unwrap();
    let mut ledger = Ledger::open(root.path(), None);
    join(&mut ledger, "a").unwrap();
    let rubbish = "not a database ".repeat(100);
    fs::write(file(root.path()), &rubbish).unwrap();
    assert!(ledger.state().unwrap_err().message.contains("is damaged"));
    assert!(join(&mut ledger, "b").unwrap_err().message.contains("is damaged"));
    assert_eq!(fs::read_to_string(file(root.path())).unwrap(), rubbish);

    fs::remove_file(file(root.path())).unwrap();
    join(&mut ledger, "b").unwrap();
    assert_eq!(Vec::from_iter(ledger.state().unwrap().rivals.keys()), ["b"]);
}

#[test]
fn a_write_that_cannot_be_stored_names_the_path_to_allow() {
    let root = tempdir().unwrap();
    let blocked = root.path().canonicalize().unwrap().join("blocked");
    fs::write(&blocked, "").unwrap();
    let error = join(&mut Ledger::open(&blocked, None), "a").unwrap_err();
    assert!(error.message.ends_with(&format!("allow writes to {}", blocked.display())), "{error}");
    join(&mut Ledger::open(&blocked, Some(&root.path().join("state"))), "a").unwrap();
}
