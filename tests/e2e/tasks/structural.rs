//! The tasks that Keelson makes, each once, and ends when their cause goes.

use serde_json::json;

use super::{PAGER, WAL, revise, states, taking, task, workspace};
use crate::support::{Checkout, Repo, constants};

/// Task 1 has landed, and the work for task 2 conflicts with it.
fn conflict() -> (Repo, Checkout) {
    let repo = workspace();
    task(&repo, "add Double --brief 'Pages must be larger'");
    task(&repo, "add Halve --brief 'Pages must be smaller' --accept 'grep 2048 pager/src/lib.rs'");
    task(&repo, "add Next --after 2");
    let workers = [("first", "1", "8192"), ("second", "2", "2048")].map(|(name, id, size)| {
        let worker = taking(&repo, name, id);
        worker.replace(PAGER, "4096", size);
        worker.commit("Resize");
        worker
    });
    task(&workers[0], "done");
    workers[1].keelson("task done").succeeds().says("lands with its resolver, task 4");
    assert_eq!(states(&repo)[1..], ["2 worker landing", "3 worker open", "4 resolver open"]);
    let [_, second] = workers;
    (repo, second)
}

fn resolve(worker: &Checkout, commit: &str) {
    worker.run("git", &format!("merge {commit}")).fails();
    worker.write(
        PAGER,
        "#[decision(\"page-size\")]\npub fn page_size() -> u32 {\n    8192 - 2048\n}\n",
    );
    worker.commit("Resolve");
}

#[test]
fn a_conflict_becomes_a_resolvers_task_and_then_lands() {
    let (repo, second) = conflict();
    let commit = second.git("rev-parse HEAD");
    second.keelson("land").exits(1);
    // Its worker goes on to other work on the same branch.
    task(&repo, "add Other");
    second.git("reset --quiet --hard main");
    task(&second, "take 5");
    second.write("other.txt", "other");
    second.commit("Other");
    task(&second, "done");
    assert_eq!(
        states(&repo)[1..],
        ["2 worker landing", "3 worker open", "4 resolver open", "5 worker landed"]
    );

    let resolver = repo.worktree("resolver");
    let brief = resolver.keelson("task take").succeeds().says(&commit).says("decision `page-size`");
    brief
        .says("Pages must be larger")
        .says("Pages must be smaller")
        .says("4096")
        .says("8192")
        .says("Must pass: grep 2048");
    resolver.keelson("task done").exits(1).says("lacks the commit");
    resolve(&resolver, &commit);
    assert_eq!(task(&resolver, "done")["state"], "landed");
    assert_eq!(states(&repo)[1..4], ["2 worker landed", "3 worker open", "4 resolver landed"]);
    assert!(repo.read(PAGER).contains("8192 - 2048"));
}

#[test]
fn a_resolver_is_needless_once_the_worker_has_merged_and_gives_the_task_back_if_it_fails() {
    let (repo, second) = conflict();
    resolve(&second, "main");
    assert_eq!(task(&second, "done")["state"], "landed");
    assert_eq!(states(&repo)[3..], ["4 resolver no-change"]);

    let (repo, second) = conflict();
    task(&taking(&repo, "resolver", "4"), "fail --why 'They cannot both hold'");
    assert_eq!(states(&repo)[1..], ["2 worker running", "3 worker open", "4 resolver failed"]);
    second.keelson("inbox").says("They cannot both hold").says("keelson task done 2");
}

#[test]
fn a_branch_with_no_task_gets_a_resolver_too() {
    let repo = workspace();
    for (name, size) in [("first", "8192"), ("second", "2048"), ("third", "512")] {
        let worker = repo.worktree(name);
        worker.replace(PAGER, "4096", size);
        worker.commit("Resize");
    }
    repo.keelson("land first second third").exits(1);
    assert_eq!(states(&repo), ["1 resolver open", "2 resolver open"]);
    repo.keelson("land --cancel third").succeeds();
    let resolver = taking(&repo, "resolver", "");
    resolve(&resolver, "second");
    task(&resolver, "done");
    assert_eq!(states(&repo), ["1 resolver landed", "2 resolver no-change"]);
    assert_eq!(repo.json("land --list second")["landings"][0]["state"], "landed");
}

#[test]
fn rival_revisions_get_one_reconciler() {
    let repo = workspace();
    let (left, right) = (repo.worktree("left"), repo.worktree("right"));
    revise(&left);
    right.replace("docs/decisions/page-size.md", "4 KiB", "2 KiB");
    right.keelson("decision revise page-size --why 'Flash is small'").succeeds();
    assert_eq!(states(&repo), ["1 reconciler open"]);
    repo.keelson("task show 1")
        .says("worker `left`")
        .says("Disks have grown")
        .says("Flash is small");

    right.git("stash --quiet");
    assert_eq!(states(&repo), ["1 reconciler no-change"]);
    right.git("stash pop --quiet");
    assert_eq!(states(&repo), ["1 reconciler open"]);
    task(&repo, "cancel 1");
    assert_eq!(states(&repo), ["1 reconciler cancelled"]);
}

#[test]
fn a_contested_megafile_gets_a_splitter_under_a_freeze() {
    let repo = workspace();
    repo.append(WAL, &constants(1_600));
    repo.commit("Grow");
    let (left, right) = (repo.worktree("left"), repo.worktree("right"));
    left.append(WAL, "pub fn left() {}\n");
    assert_eq!(states(&repo), [""; 0]);
    right.append(WAL, "pub fn right() {}\n");
    assert_eq!(states(&repo), ["1 splitter open"]);

    let splitter = repo.worktree("splitter");
    splitter
        .keelson("task take")
        .succeeds()
        .says("`left` and `right`")
        .says("keelson split wal/src/lib.rs --plan");
    assert_eq!(repo.json("status")["freezes"][0]["splitter"], "splitter");
    let heir = repo.worktree("heir");
    task(&splitter, "hand --to heir");
    assert_eq!(repo.json("status")["freezes"][0]["splitter"], "heir");
    assert_eq!(states(&repo), ["1 splitter running"]);
    task(&heir, "fail --why x");
    assert_eq!(repo.json("status")["freezes"], json!([]));
    assert_eq!(states(&repo), ["1 splitter failed"]);
    task(&repo, "retry 1");
    right.git("restore .");
    assert_eq!(states(&repo), ["1 splitter no-change"]);
}

#[test]
fn a_breaks_ownerless_uses_get_a_migrator_and_land_with_it() {
    let repo = workspace();
    task(&repo, "add Resize --scope pager");
    let author = taking(&repo, "author", "");
    author.replace(PAGER, "page_size()", "page_size(_disk: u8)");
    author.keelson("break declare disks --why 'Disks differ' --migrate 'Pass 0'").succeeds();
    author.commit("Take a disk");
    author.keelson("task done").succeeds().says("has yet to land");
    assert_eq!(states(&repo), ["1 worker landing", "2 migrator open"]);
    repo.keelson("claim wal").succeeds();
    assert_eq!(states(&repo)[1..], ["2 migrator no-change"]);
    repo.keelson("release").succeeds();

    let migrator = repo.worktree("migrator");
    migrator
        .keelson("task take")
        .succeeds()
        .says("Pass 0")
        .says("wal/src/lib.rs:2")
        .says("git merge author");
    migrator.merge("author");
    assert_eq!(states(&repo)[1..], ["2 migrator running"]);
    migrator.replace(WAL, "page_size()", "page_size(0)");
    migrator.commit("Migrate");
    task(&migrator, "done");
    assert_eq!(states(&repo), ["1 worker landed", "2 migrator landed"]);
}
