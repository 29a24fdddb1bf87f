//! Where the watcher fails, the disk is scanned again, and no answer is stale.

use std::{fs, io::Write};

use serde_json::json;

use crate::support::{Checkout, Repo, Server, varint_reader};

const FIXTURE: &str = "//- pager/src/lib.rs crate\npub fn read() {}";
const OURS: &str = "pager/src/ours.rs";
const THEIRS: &str = "pager/src/new/theirs.rs";

#[test]
#[cfg(target_os = "linux")]
fn events_that_overflow_the_kernels_queue_are_made_up_for() {
    let repo = Repo::new(FIXTURE);
    let other = repo.worktree("other");
    repo.write(OURS, varint_reader("decode_uvarint"));
    let mut noise = ["a.txt", "b.txt"].map(|it| fs::File::create(repo.path(it)).unwrap());
    let server = Server::start(&repo, "");
    let mut editor = repo.lsp();
    assert_eq!(editor.pull(OURS), []);

    server.signal("STOP");
    let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    // The kernel merges an event only with an equal one just before it.
    (0..queue.trim().parse::<usize>().unwrap() + 1000)
        .for_each(|at| noise[at % 2].write_all(b".").unwrap());
    other.write(THEIRS, varint_reader("read_varint"));
    server.signal("CONT");
    editor.wait_for_rule(OURS, "split-brain");

    // The folder that appeared unseen is watched from now on.
    other.remove(THEIRS);
    editor.wait_for(OURS, <[_]>::is_empty);
}

#[test]
fn a_server_with_no_watcher_scans_instead() {
    let repo = Repo::new(FIXTURE);
    // The watcher needs a temporary file.
    let _server = Server::start(&repo.with_env("TMPDIR", repo.beside("missing").root()), "");
    assert_follows_the_disk(&repo);
}

#[test]
#[ignore = "needs Linux's user namespaces"]
fn soak_a_server_past_the_watch_limit_scans_instead() {
    for limit in [1, 4, 12] {
        let repo = Repo::new(FIXTURE);
        let prelude = format!("echo {limit} >/proc/sys/user/max_inotify_watches");
        let _server = Server::isolated_after(&repo, &prelude);
        assert_follows_the_disk(&repo);
    }
}

fn assert_follows_the_disk(repo: &Checkout) {
    repo.write(OURS, varint_reader("decode_uvarint"));
    let mut editor = repo.lsp();
    assert_eq!(editor.pull(OURS), []);

    let other = repo.worktree("other");
    other.write(THEIRS, varint_reader("read_varint"));
    editor.wait_for_rule(OURS, "split-brain");
    repo.served().keelson("status").succeeds().says("cannot be watched");

    // A request does not wait for the next scan.
    other.remove(THEIRS);
    assert_eq!(editor.pull(OURS), []);
}

#[test]
fn a_branch_that_is_moved_from_outside_its_worktree_is_followed() {
    let repo = Repo::new(FIXTURE);
    repo.worktree("other");
    repo.write(OURS, varint_reader("decode_uvarint"));
    repo.commit("Read varints");
    let mut editor = repo.lsp();
    let changed = |status: serde_json::Value| {
        let mut workers = status["workers"].as_array().unwrap().iter();
        workers.find(|it| it["name"] == "other").unwrap()["changed_files"].as_u64().unwrap()
    };
    assert_eq!(changed(editor.request("keelson/status", json!({}))), 0);

    // Nothing is written in the worktree or its git folder, and yet it now lacks a file.
    repo.git("update-ref refs/heads/other main");
    assert_eq!(changed(editor.request("keelson/status", json!({}))), 1);
}

#[test]
fn changes_that_write_nothing_in_a_worktree_are_followed() {
    let repo = Repo::new(FIXTURE);
    let other = repo.worktree("other");
    repo.write(OURS, varint_reader("decode_uvarint"));
    other.write(THEIRS, varint_reader("read_varint"));
    let mut editor = repo.lsp();
    let mut sees_twin = || !editor.pull(OURS).is_empty();
    assert!(sees_twin());

    repo.write(".git/info/exclude", "theirs.rs\n");
    assert!(!sees_twin());
    other.git(&format!("add --force {THEIRS}"));
    assert!(sees_twin());

    let away = repo.beside("away");
    fs::rename(other.root(), away.root()).unwrap();
    assert!(!sees_twin());
    fs::rename(away.root(), other.root()).unwrap();
    repo.served().keelson("check").says("read_varint");
}

#[test]
fn a_folder_that_stops_being_a_repository_is_read() {
    let repo = Repo::new("//- src/lib.rs crate\n");
    let other = repo.worktree("other");
    repo.write("src/first.rs", crate::support::varint_reader("decode_uvarint"));
    other.git("init --quiet tool");
    other.write("tool/second.rs", crate::support::varint_reader("read_varint"));
    repo.served().check().assert_none();
    std::fs::remove_dir_all(other.path("tool/.git")).unwrap();
    repo.served().check().of("split-brain").single();
}
