//! The shared server's life: how it starts, is replaced and ends.

use std::{
    collections::BTreeSet,
    fs,
    io::BufReader,
    time::{Duration, SystemTime},
};

use serde_json::json;

use crate::support::{Checkout, Repo, Run, Server};

const FIXTURE: &str = "//- pager/src/lib.rs crate\npub fn read() {}";

fn server_pid(checkout: &Checkout) -> Option<u64> {
    checkout.served().json("status")["server"]["pid"].as_u64()
}

fn newer_binary(checkout: &Checkout) -> String {
    let newer = checkout.beside("keelson").root().to_str().unwrap().to_owned();
    // Written by another process, so that no child of this one inherits it open for writing.
    Run::of(checkout.command("cp").args([crate::support::binary(), &newer])).succeeds();
    let later = SystemTime::now() + Duration::from_secs(3600);
    fs::File::open(&newer).unwrap().set_modified(later).unwrap();
    newer
}

#[test]
fn a_command_starts_one_server_for_all_worktrees_and_stop_ends_it() {
    let repo = Repo::new(FIXTURE);
    let other = repo.worktree("other").with_env("TMPDIR", repo.beside("home").root());
    repo.served().keelson("stop").succeeds().says("No server");
    repo.check();
    assert_eq!(server_pid(&repo), None);

    other.served().check();
    let pid = server_pid(&repo).unwrap();
    assert_eq!(server_pid(&other), Some(pid));
    repo.served().keelson("serve").exits(1).says(&pid.to_string());

    repo.remove_worktree(&other);
    repo.served().check();
    assert_eq!(repo.served().json("stop")["stopped"], pid);
    assert_eq!(server_pid(&repo), None);
}

#[test]
fn fifty_simultaneous_starts_give_one_server() {
    let repo = Repo::new(FIXTURE).served();
    let pids: BTreeSet<_> = std::thread::scope(|scope| {
        let connect = || repo.lsp().request("keelson/status", json!({}))["server"]["pid"].as_u64();
        let editors: Vec<_> = (0..50).map(|_| scope.spawn(connect)).collect();
        editors.into_iter().map(|it| it.join().unwrap().unwrap()).collect()
    });
    assert_eq!(pids, BTreeSet::from([server_pid(&repo).unwrap()]));
}

#[test]
fn the_server_ends_when_idle() {
    let repo = Repo::new(FIXTURE);
    let server = Server::start(&repo, "--idle-timeout 100ms");
    let socket = server.socket.clone();
    server.ends_because("idle");
    assert!(!socket.exists() && !socket.with_extension("lock").exists());
}

#[test]
fn the_server_ends_with_its_repository() {
    let repo = Repo::new(FIXTURE);
    let server = Server::start(&repo, "");
    fs::rename(repo.root(), repo.beside("trash").root()).unwrap();
    server.ends_because("repository was deleted");
}

#[test]
fn a_killed_server_is_succeeded() {
    let repo = Repo::new(FIXTURE);
    let server = Server::start(&repo, "");
    let (socket, old) = (server.socket.clone(), u64::from(server.pid()));
    drop(server);
    assert!(socket.exists());

    assert_eq!(server_pid(&repo), None);
    assert_eq!(repo.served().keelson("check").succeeds().stderr, "");
    assert_ne!(server_pid(&repo).unwrap(), old);
}

#[test]
fn a_newer_binary_replaces_the_server_and_an_older_one_does_not() {
    let repo = Repo::new(FIXTURE);
    let server = Server::start(&repo, "");
    repo.run(&newer_binary(&repo), "check").succeeds();
    server.ends_because("a client asked");
    let successor = server_pid(&repo).unwrap();
    repo.served().check();
    assert_eq!(server_pid(&repo), Some(successor));
}

#[test]
fn only_what_is_safe_to_repeat_outlives_the_server() {
    let repo = Repo::new(FIXTURE);
    let server = Server::start(&repo, "");
    let socket = server.socket.clone();
    let greeting = repo.lsp().initialized.clone();
    drop(server);

    // A stand-in that greets each client, takes its request, and hangs up.
    fs::remove_file(&socket).unwrap();
    let listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let stand_in = std::thread::spawn(move || {
        for mut stream in listener.incoming().take(3).map(Result::unwrap) {
            let mut input = BufReader::new(stream.try_clone().unwrap());
            let mut read = || lsp_server::Message::read(&mut input).unwrap().unwrap();
            let lsp_server::Message::Request(initialize) = read() else { panic!("no request") };
            let reply = lsp_server::Response::new_ok(initialize.id, &greeting);
            lsp_server::Message::from(reply).write(&mut stream).unwrap();
            let [_initialized, _request] = [read(), read()];
        }
    });
    repo.served().keelson("check").succeeds().says("No findings").says("without the shared server");
    repo.served().keelson("claim pager").succeeds().says("without the shared server");
    repo.served().keelson("decision new page-size").exits(2).says("may have carried");
    stand_in.join().unwrap();
    fs::remove_file(&socket).unwrap();
    assert_eq!(repo.json("status")["claims"][0]["pattern"], "pager");
    assert!(!repo.path("docs/decisions/page-size.md").exists());
}

#[test]
fn an_editor_moves_to_a_newer_server_with_its_unsaved_text() {
    let repo = Repo::new(FIXTURE);
    let server = Server::start(&repo, "");
    let mut editor = repo.lsp();
    editor.open_with("pager/src/lib.rs", "#[keelson_macros::decision(\"gone\")]\nfn read() {}\n");
    editor.wait_for_rule("pager/src/lib.rs", "stale-link");

    repo.run(&newer_binary(&repo), "check").succeeds();
    server.ends_because("a client asked");
    editor.wait_for("pager/src/lib.rs", |all| all.is_empty());
    editor.wait_for_rule("pager/src/lib.rs", "stale-link");
    let pid = editor.request("keelson/status", json!({}))["server"]["pid"].as_u64();
    assert_eq!(pid, server_pid(&repo));
}

#[test]
fn a_server_removes_what_killed_processes_left_long_ago_and_leaves_nothing_itself() {
    let repo = Repo::new(FIXTURE);
    let tmp = repo.beside("tmp");
    let long_ago = SystemTime::now() - Duration::from_hours(48);
    for name in ["keelson-cargo-0ld0ld", "keelson-watch-0ld0ld", "keelson-cargo-notes-of-mine"] {
        tmp.write(&format!("{name}/Cargo.toml"), "");
        fs::File::open(tmp.path(name)).unwrap().set_modified(long_ago).unwrap();
    }
    tmp.write("keelson-cargo-1nUse1/Cargo.toml", "");

    let server = Server::start(&repo, "");
    repo.served().check();
    drop(server);
    let left = fs::read_dir(tmp.root()).unwrap().map(|it| it.unwrap().file_name());
    let kept = ["keelson-cargo-1nUse1", "keelson-cargo-notes-of-mine"];
    assert_eq!(left.collect::<BTreeSet<_>>(), kept.map(Into::into).into());
}

#[test]
fn an_editor_keeps_its_unsaved_text_when_the_server_dies() {
    const LIB: &str = "pager/src/lib.rs";
    let link = |id: &str| format!("#[keelson_macros::decision(\"{id}\")]\npub fn read() {{}}\n");
    let repo = Repo::new(FIXTURE);
    repo.write("pager/src/saved.rs", link("saved"));
    let server = Server::start(&repo, "");
    let mut editor = repo.lsp();
    editor.open_with(LIB, &link("é-before"));
    editor.edit(LIB, (0, 30), (0, 36), "after");
    editor.wait_for_rule("pager/src/saved.rs", "stale-link");
    let waiting = editor.send("keelson/inbox", json!({"wait": true}));
    editor.request("keelson/status", json!({}));

    drop(server);
    assert_eq!(editor.reply(waiting).unwrap_err()["code"], -32803);
    editor.wait_for(LIB, |all| all.is_empty());
    editor.wait_for(LIB, |all| all.iter().any(|it| it.message.contains("`é-after`")));
    editor.wait_for_rule("pager/src/saved.rs", "stale-link");
    editor.edit(LIB, (0, 28), (0, 30), "");
    assert!(editor.pull(LIB)[0].message.contains("`after`"));
    editor.shutdown();
}

#[test]
fn an_editor_leaves_a_stopped_server_alone_until_it_has_work() {
    let repo = Repo::new(FIXTURE).served();
    let mut editor = repo.lsp();
    editor.open_with("pager/src/lib.rs", "#[keelson_macros::decision(\"gone\")]\nfn read() {}\n");
    editor.wait_for_rule("pager/src/lib.rs", "stale-link");

    repo.keelson("stop").succeeds();
    editor.wait_for("pager/src/lib.rs", |all| all.is_empty());
    assert_eq!(server_pid(&repo), None);
    assert_eq!(editor.pull("pager/src/lib.rs")[0].code, "stale-link");

    repo.keelson("stop").succeeds();
    editor.shutdown();
    assert_eq!(server_pid(&repo), None);
}
