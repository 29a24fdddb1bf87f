//! While one worker's request is stuck, the others are answered. Each case holds the first until the
//! others have finished, so none looks at a clock.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
};

use serde_json::json;

use crate::support::{Checkout, Client, Repo};

const FILES: &str = "
    //- pager/src/lib.rs crate
    pub fn read() {}
    //- wal/src/lib.rs crate
";

/// Sends a request that must then stay unanswered, and returns its id once the server has it.
fn start(client: &mut Client, method: &str, parameters: serde_json::Value) -> i32 {
    let id = client.send(method, parameters);
    // The connection answers this itself, after it has handed the request over.
    let next = client.send("workspace/executeCommand", json!({"command": "none"}));
    client.reply(next).unwrap_err();
    id
}

/// Its hook, its query and its editor each see an edit that it makes now.
#[track_caller]
fn assert_is_served(worker: &Checkout) {
    worker
        .write("wal/src/lib.rs", "#[keelson_macros::decision(\"missing\")]\npub fn replay() {}\n");
    let mut editor = worker.lsp();
    editor.wait_for_rule("wal/src/lib.rs", "stale-link");
    let news = editor.request("keelson/news", json!({"heard": [], "errors": false}));
    assert_eq!(news["findings"][0]["rule"], "stale-link");
    assert_eq!(worker.served().check().of("stale-link").len(), 1);
}

#[test]
fn a_hung_cargo_holds_up_only_the_worktree_whose_manifest_it_reads() {
    let repo = Repo::new(FILES);
    let home = repo.beside("home");
    let (cargo, gate) = (home.path("cargo"), home.path("gate"));
    let script = format!(
        "#!/bin/sh\n[ -p '{0}' ] && cat '{0}'\nexec '{1}' \"$@\"\n",
        gate.display(),
        env!("CARGO")
    );
    fs::write(&cargo, script).unwrap();
    fs::set_permissions(&cargo, fs::Permissions::from_mode(0o755)).unwrap();
    let repo = repo.with_env("CARGO", cargo);
    let (slow, other) = (repo.worktree("slow"), repo.worktree("other"));
    let mut client = slow.lsp();
    assert_eq!(client.request("keelson/doctor", json!({}))["crates"], 2);

    home.run("mkfifo", "gate").succeeds();
    slow.append("pager/src/lib.rs", "pub fn write() {}\n");
    slow.apply("//- query/src/lib.rs crate");
    let stuck = start(&mut client, "keelson/doctor", json!({}));
    let mut planner = repo.lsp();
    let freeze = json!({"path": "pager/src/lib.rs", "why": "split"});
    let freezing = start(&mut planner, "keelson/freeze", freeze);
    assert_is_served(&other);
    other.served().keelson("claim wal").succeeds();
    for command in
        ["check", "status", "collisions", "impact", "similar read", "break list", "brief"]
    {
        other.served().keelson(command).says("Cargo is still reading the manifests of `slow`");
    }
    assert!(!client.has_reply(stuck) && !planner.has_reply(freezing));

    let writer = File::options().write(true).open(&gate).unwrap();
    fs::remove_file(gate).unwrap();
    drop(writer);
    assert_eq!(client.reply(stuck).unwrap()["crates"], 3);
    let frozen = planner.reply(freezing).unwrap()["message"].to_string();
    assert!(frozen.contains("may go on: `slow`"), "{frozen}");
    other.served().keelson("check").never_says("still reading");
}

#[test]
fn a_held_file_lock_holds_up_only_those_who_write() {
    let repo = Repo::new(FILES);
    let (mut client, other) = (repo.worktree("slow").lsp(), repo.worktree("other"));
    let lock = File::open(repo.path(".git")).unwrap();
    lock.lock().unwrap();

    let stuck = start(&mut client, "keelson/guide/add", json!({"text": "Pages are 4 KiB."}));
    assert_is_served(&other);
    other.served().keelson("claim wal").succeeds();
    assert!(!client.has_reply(stuck));
    lock.unlock().unwrap();
    client.reply(stuck).unwrap();
}

#[test]
fn a_locked_ledger_holds_up_only_those_who_write() {
    for lock in ["BEGIN IMMEDIATE", "BEGIN EXCLUSIVE"] {
        let repo = Repo::new(FILES);
        let (mut client, other) = (repo.worktree("slow").lsp(), repo.worktree("other"));
        repo.served().keelson("freeze pager/src/lib.rs --why split").succeeds();
        let holder =
            rusqlite::Connection::open(repo.path(".git/keelson/ledger/ledger.sqlite")).unwrap();
        holder.execute_batch(lock).unwrap();

        let stuck = start(&mut client, "keelson/claim", json!({"patterns": ["pager"]}));
        assert_is_served(&other.with_env("KEELSON_WORKER", "newcomer"));
        other.served().keelson("status").succeeds().says("pager/src/lib.rs");
        let mut agent = other.lsp();
        let edit = agent.send("keelson/guardEdit", json!({"paths": ["pager/src/lib.rs"]}));
        assert!(agent.reply(edit).unwrap_err().to_string().contains("no notice may come"));
        assert!(!client.has_reply(stuck));
        drop(holder);
        client.reply(stuck).unwrap();
    }
}

#[test]
fn a_huge_saved_file_holds_up_only_its_own_worktree() {
    let repo = Repo::new(FILES);
    let slow = repo.worktree("slow");
    let (mut client, mut other) = (slow.lsp(), repo.worktree("other").lsp());
    other.request("keelson/claim", json!({"patterns": ["wal"]}));

    slow.write("pager/src/lib.rs", crate::support::constants(100_000));
    let stuck = start(&mut client, "keelson/check", json!({}));
    let status = other.request("keelson/release", json!({"patterns": []}));
    assert_eq!(status["message"], "released `wal`");
    assert!(!client.has_reply(stuck));
    assert_eq!(client.reply(stuck).unwrap()["findings"][0]["rule"], "megafile");
}
