//! No clone undoes what belongs to another, whatever each has fetched.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use super::{Fleet, break_read, claims, inbox, places, push};
use crate::support::varint_reader;

const FILE: &str = "pager/src/io.rs";

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_notice_is_told_once_and_ended_by_its_owner() {
    let fleet = Fleet::new();
    let [storage, log, bystander] = ["storage", "log", "bystander"].map(|it| fleet.machine(it));
    let all = [&storage, &log, &bystander];
    log.keelson("claim wal").succeeds();
    break_read(&storage);
    push(&storage);
    let told = inbox(&log);
    assert_eq!(told.len(), 1);
    fleet.assert_at_rest(&all);
    bystander.keelson("--as log inbox").says("Reads can skip the cache");
    assert_eq!(inbox(&log), told, "clones that have not fetched leave it");

    // Only this clone can see that the site is migrated.
    bystander.git("fetch --quiet");
    log.git("fetch --quiet");
    assert_eq!(inbox(&log).len(), 1);
    log.merge("origin/storage");
    log.replace("wal/src/lib.rs", "read(1)", "read(1, true)");
    assert_eq!(inbox(&log), []);
    fleet.assert_at_rest(&all);
    assert_eq!(inbox(&log), []);

    log.git("restore wal/src/lib.rs");
    assert_eq!(places(&inbox(&log)[0]), ["wal/src/lib.rs:2"]);
    log.keelson(&format!("inbox --ack {}", told[0].id)).succeeds();
    fleet.assert_at_rest(&all);
    assert_eq!(inbox(&log), []);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_notice_about_code_that_is_gone_ends_once_its_cause_is_fetched() {
    let fleet = Fleet::new();
    let [storage, log] = ["storage", "log"].map(|it| fleet.machine(it));
    log.keelson("claim wal").succeeds();
    log.replace("wal/src/lib.rs", "pager::read(1)", "1");
    break_read(&storage);
    push(&storage);
    assert_eq!(inbox(&log).len(), 1);
    log.git("fetch --quiet");
    assert_eq!(inbox(&log), []);
    fleet.assert_at_rest(&[&storage, &log]);
    assert_eq!(inbox(&log), []);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn breaking_an_owner_who_has_pushed_nothing_needs_a_licence() {
    let fleet = Fleet::new();
    let [storage, log] = ["storage", "log"].map(|it| fleet.machine(it));
    storage.replace("pager/src/lib.rs", "page: u32", "page: u32, _cached: bool");
    storage.keelson("check").succeeds();
    log.keelson("claim wal").succeeds();
    assert_eq!(storage.check().of("unlicensed-break").single().owners, ["log"]);
    storage.keelson(super::DECLARE).succeeds().says("told `log`");
    storage.keelson("check").succeeds();
    log.keelson("inbox").says("once branch `storage` is pushed");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_worker_takes_its_notices_to_a_new_clone() {
    let fleet = Fleet::new();
    let storage = fleet.machine("storage");
    break_read(&storage);
    push(&storage);
    let [old, new] = ["old", "new"].map(|it| fleet.machine(it).with_env("KEELSON_WORKER", "log"));
    old.keelson("claim wal").succeeds();
    let told = inbox(&old);
    assert_eq!(told.len(), 1);

    new.keelson("check").succeeds();
    assert_eq!(inbox(&new), told);
    fleet.assert_at_rest(&[&storage, &old, &new]);
    new.merge("origin/storage");
    new.replace("wal/src/lib.rs", "read(1)", "read(1, true)");
    assert_eq!(inbox(&new), []);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn only_its_own_clone_releases_a_worktree() {
    let fleet = Fleet::new();
    let [first, second] = ["first", "second"].map(|it| fleet.machine(it));
    let worktree = first.worktree("task");
    worktree.keelson("claim wal").succeeds();
    worktree.keelson(&format!("freeze {FILE} --why 'too long'")).succeeds();
    // Git calls the first worktree of each clone `main`.
    first.keelson("claim pager").succeeds();
    second.append("pager/src/lib.rs", "pub fn more() {}\n");
    assert_eq!(second.check().of("out-of-scope").single().owners, ["first"]);
    assert_eq!(claims(&second), ["first pager", "task wal"]);
    second.keelson("release wal").exits(1);

    first.remove_worktree(&worktree);
    second.keelson("status").says("task").says(FILE);
    assert_eq!(claims(&first), ["first pager"]);
    second.keelson("status").never_says("task").never_says(FILE);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_freeze_spares_earlier_edits_and_is_lifted_only_by_its_split() {
    let fleet = Fleet::new();
    let [splitter, stale] = ["splitter", "stale"].map(|it| fleet.machine(it));
    // The file is newer than all that `stale` has fetched, so its base looks like a finished split.
    let new = "pager/src/cache.rs";
    splitter.write(new, "pub fn get() {}\npub fn put() {}\n");
    splitter.commit("Add a cache");
    splitter.git("push --quiet origin HEAD:main");
    let [early, late] = ["early", "late"].map(|it| fleet.machine(it));
    early.append(new, "pub fn evict() {}\n");
    let file = File::options().write(true).open(early.path(new)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();

    splitter.keelson(&format!("freeze {new} --why 'gets and puts part ways'")).succeeds();
    fleet.assert_at_rest(&[&stale, &splitter]);
    late.append(new, "pub fn clear() {}\n");
    late.keelson("check").exits(1).says("gets and puts part ways");
    early.keelson("check").succeeds();

    splitter.write(new, "pub fn get() {}\n");
    splitter.write("pager/src/put.rs", "pub fn put() {}\n");
    splitter.commit("Split the cache");
    splitter.git("push --quiet origin HEAD:main");
    // The splitter's machine may be gone for good by now.
    early.git("fetch --quiet");
    early.keelson("inbox").says("no longer frozen").says("`put` went to");
    late.keelson("inbox").says("no longer frozen").says("run `git fetch`");
    late.git("fetch --quiet");
    late.keelson("inbox").says("`put` went to").never_says("git fetch");
    fleet.assert_at_rest(&[&stale, &early, &late]);
    assert_eq!(stale.json("status")["freezes"], serde_json::json!([]));
    assert_eq!(inbox(&late).len(), 1);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_pushed_branch_goes_by_the_name_of_its_worker() {
    let fleet = Fleet::new();
    let named = |clone, worker| fleet.machine(clone).with_env("KEELSON_WORKER", worker);
    let (ann, bo) = (named("first-try", "ann"), named("second-try", "bo"));
    for (rival, function) in [(&ann, "read_varint"), (&bo, "parse_varint")] {
        rival.append("query/src/lib.rs", &varint_reader(function));
        rival.keelson("check").succeeds();
        push(rival);
    }
    ann.git("fetch --quiet");
    let twin = ann.check().of("split-brain").single();
    assert_eq!(twin.locations[1].worker.as_deref(), Some("bo"));
    [&ann, &bo].into_iter().for_each(|rival| _ = rival.keelson("compete varints").succeeds());
    ann.check().assert_none();
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_worker_named_after_its_branch_leaves_with_it() {
    let fleet = Fleet::new();
    let clone = fleet.machine("before");
    clone.keelson("check").succeeds();
    clone.git("switch --quiet --create after");
    let status = clone.json("status");
    let names = status["workers"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(names), ["after"]);
}
