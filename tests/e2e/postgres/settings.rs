//! Which ledger a clone uses, how it moves, and where the password goes.

use std::{fs, net::TcpListener};

use super::{Fleet, URL, break_read, claims, inbox};
use crate::{
    ledger::{in_file, read, released},
    support::{Database, PASSWORD, Repo, files_below},
};

#[test]
fn a_url_that_cannot_be_read_stops_the_command_without_being_shown() {
    let repo = Repo::new(super::PROJECT).with_env(URL, "postgresql://ann:top@secret@127.0.0.1/db");
    repo.keelson("claim wal").exits(2).says("%40").never_says("secret");
    assert!(!repo.path(".git/keelson/ledger").exists());
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_client_set_to_another_ledger_is_refused() {
    let fleet = Fleet::new();
    let clone = fleet.machine("storage");
    let (unset, other) =
        (clone.with_env(URL, ""), clone.with_env(URL, fleet.database.url("repository=x")));
    unset.served().keelson("check").succeeds();
    clone.served().keelson("claim pager").exits(1).says("the server was started without it");
    clone.served().keelson("stop").succeeds();

    clone.served().keelson("claim pager").succeeds();
    for client in [other.served(), other] {
        client.keelson("claim wal").exits(1).says("names another ledger");
        client.keelson("inbox").exits(1).says("names another ledger");
    }
    unset.keelson("claim wal").exits(1).says("started without KEELSON_LEDGER_URL");
    unset.keelson("status").says("problem: this repository's ledger is postgresql://");
    unset.served().keelson("claim query").succeeds();
    assert_eq!(claims(&fleet.machine("log")), ["storage pager", "storage query"]);
    assert!(!clone.path(".git/keelson/ledger/ledger.sqlite").exists());
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn repositories_are_told_apart_by_first_commit_or_by_name() {
    let fleet = Fleet::new();
    let storage = fleet.machine("storage");
    storage.keelson("claim wal").succeeds();
    let unrelated = Repo::new("//- wal/src/lib.rs crate\n").with_env(URL, fleet.database.url(""));
    unrelated.keelson("claim wal").succeeds();

    super::push(&storage);
    let remote = fleet.origin.beside("remote.git");
    let remote = remote.root().display();
    fleet.origin.git(&format!("clone --quiet --depth 1 -b storage 'file://{remote}' ../shallow"));
    let shallow = fleet.origin.beside("shallow").with_env("KEELSON_WORKER", "cloud");
    let at = |parameters| shallow.with_env(URL, fleet.database.url(parameters));
    at("").keelson("claim wal").exits(2).says("add `repository=NAME`");
    let status = storage.json("status");
    let (_, name) = status["ledger"].as_str().unwrap().split_once('?').unwrap();
    at(name).keelson("claim wal").exits(1).says("`storage` has claimed `wal`");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn one_command_moves_a_ledger() {
    let fleet = Fleet::new();
    let [shared, other] = ["storage", "other"].map(|it| fleet.machine(it));
    let local = shared.with_env(URL, "");
    let log = local.worktree("log");
    log.served().keelson("claim wal").succeeds();
    break_read(&local);
    let told = inbox(&log);
    shared.keelson("claim pager").exits(1).says("run `keelson ledger move`");
    local.keelson("ledger move").exits(2).says("set KEELSON_LEDGER_URL");

    other.keelson("claim 'wal/src/**'").succeeds();
    shared.keelson("ledger move").exits(1).says("nothing was moved").says("`other` has claimed");
    assert_eq!(claims(&local), ["log wal"]);
    other.keelson("release").succeeds();
    shared.keelson("ledger move").succeeds().says("1 claim").says("Stopped the server");
    assert_eq!(claims(&other), ["log wal"]);
    assert_eq!(inbox(&other.with_env("KEELSON_WORKER", "log")), told);
    local.keelson("claim pager").exits(1).says("started without KEELSON_LEDGER_URL");

    shared.remove_worktree(&log);
    shared.keelson("ledger move").succeeds().says("no file to move");
    assert_eq!(claims(&shared), [""; 0]);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_released_ledger_moves_whole() {
    let (database, state) = (Database::new(), tempfile::tempdir().unwrap());
    let before = read(&released(state.path()));
    let shared = || Database::ledger(&database.url(""), state.path());
    keelson_ledger::move_to_database(Database::location(&database.url(""), state.path())).unwrap();
    assert_eq!(read(&shared()), before);
    assert!(in_file(state.path()).read().error.is_some());
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn the_password_is_written_nowhere() {
    let fleet = Fleet::new();
    let clone = fleet.machine("storage");
    let wrong = fleet.database.url("").replace(PASSWORD, &format!("{PASSWORD}-not"));
    let refusal = clone.with_env(URL, wrong).keelson("claim pager");
    refusal.exits(2).says("password authentication failed").never_says(PASSWORD);
    let apart = fleet.database.url("").replace(&format!(":{PASSWORD}"), "");
    clone.with_env(URL, apart).with_env("PGPASSWORD", PASSWORD).keelson("claim wal").succeeds();

    let served = clone.served();
    let mut server = served.spawn("serve");
    super::until(|| !served.json("status")["server"]["pid"].is_null());
    let commands =
        ["init", "claim pager", "status", "--format json status", "report --html r.html"];
    commands.iter().for_each(|it| _ = served.keelson(it).succeeds().never_says(PASSWORD));
    assert!(!fleet.database.sql("TABLE keelson_entries").contains(PASSWORD));
    fleet.database.crash();
    served.keelson("claim query").exits(2).never_says(PASSWORD);
    assert!(!server.has_ended());
    served.keelson("stop").succeeds();
    server.finish().says("serves").never_says(PASSWORD);

    served.keelson("check").succeeds();
    let started = served.json("status")["server"]["pid"].to_string();
    let arguments = served.run("ps", &format!("-ww -o args= -p {started}"));
    arguments.says("serve --detached").never_says(PASSWORD);
    let folders = [clone.beside(""), clone.at(".git")];
    for file in folders.iter().flat_map(|it| files_below(it.root())) {
        let bytes = fs::read(&file).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(PASSWORD), "{}", file.display());
    }
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_url_means_what_it_means_to_libpq() {
    let fleet = Fleet::new();
    // It accepts connections and never speaks, as a frozen primary does.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, silent) = (fleet.database.port(), silent.local_addr().unwrap().port());
    let places = [
        format!("127.0.0.1:{silent}/postgres?port={port}"),
        format!("/postgres?hostaddr=127.0.0.1&port={port}"),
        format!("127.0.0.1:{port}/postgres?target_session_attrs=primary"),
        format!("127.0.0.1:{silent},127.0.0.1:{port}/postgres?connect_timeout=4"),
    ];
    for (at, place) in places.iter().enumerate() {
        let url = format!("postgresql://keelson:{PASSWORD}@{place}");
        let clone = fleet.machine(&format!("w{at}")).with_env(URL, url);
        clone.keelson(&format!("claim notes/{at}.md")).succeeds();
    }
    assert_eq!(claims(&fleet.machine("reader")).len(), places.len());
}
