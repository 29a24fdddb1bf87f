//! `task done` checks the work, and lands it.

use serde_json::json;

use super::{PAGER, WAL, id_of, refusal, states, taking, task, workspace};

#[test]
fn work_lands_only_once_it_is_committed_and_passes_its_checks() {
    let repo = workspace();
    task(
        &repo,
        "add A --scope pager --accept 'grep flush pager/src/lib.rs' --accept 'test -z \"$API_KEY\"'",
    );
    task(&repo, "add B --after 1");
    let worker = taking(&repo, "worker", "").with_env("API_KEY", "secret");
    worker
        .keelson("task done --no-change --why x")
        .exits(1)
        .says("`grep flush pager/src/lib.rs` failed");
    worker.append(PAGER, "pub fn sync() {}\n");
    worker.keelson("task done").exits(1).says("uncommitted changes to `pager/src/lib.rs`");
    worker.commit("Sync");
    worker.keelson("task done").exits(1).says("`grep flush pager/src/lib.rs` failed");

    worker.append(PAGER, "#[decision(\"absent\")]\npub fn flush() {}\n");
    worker.commit("Flush");
    worker.keelson("task done").exits(1).says("error[stale-link]");
    worker.replace(PAGER, "#[decision(\"absent\")]\n", "");
    worker.commit("Unlink");
    worker.keelson("task done --no-change --why x").exits(1).says("did need a change");
    repo.keelson("task done --as worker").exits(1).says("run this there");
    worker.write("pager/data.bin", "new");
    assert_eq!(refusal(&worker, "task done"), "not-accepted");
    worker.remove("pager/data.bin");
    assert_eq!(states(&repo), ["1 worker running", "2 worker open"]);

    worker.keelson("task done --note 'See flush'").succeeds().says("has landed on `main`");
    assert!(repo.read(PAGER).contains("flush"));
    assert_eq!(repo.json("status")["claims"], json!([]));
    assert_eq!(id_of(&worker, "take"), "2");
    worker.keelson("task done").succeeds().says("had nothing to land");
}

#[test]
fn work_that_fails_the_gate_goes_back_to_its_worker_with_the_reason() {
    let repo = workspace();
    repo.write("keelson.toml", "[land]\ngate = ['! grep BAD wal/src/lib.rs']\n");
    repo.commit("Add a gate");
    task(&repo, "add A --scope wal");
    let worker = taking(&repo, "worker", "");
    worker.append(WAL, "// BAD\n");
    worker.commit("Work");
    worker.keelson("task done").exits(1).says("is yours again").says("| // BAD");
    worker.keelson("inbox").says("did not land").never_says("not-landed");
    assert_eq!(repo.json("owners wal")["source"], "claim");

    worker.replace(WAL, "BAD", "Good");
    worker.commit("Fix");
    assert_eq!(task(&worker, "done")["state"], "landed");
    worker.keelson("inbox").says("No notices");
}

#[test]
fn a_task_follows_its_branch_through_approval_and_out_of_the_queue() {
    let repo = workspace();
    repo.append("keelson.toml", "approve = true\n");
    repo.commit("Ask for approval");
    let worker = repo.worktree("worker");
    let hand_in = |name: &str| {
        let id = id_of(&repo, &format!("add {name}"));
        worker.keelson(&format!("task take {id}")).succeeds();
        worker.write(name, name);
        worker.commit(name);
        worker.keelson("task done").succeeds().says("waits for a person");
    };
    hand_in("a");
    hand_in("b");
    repo.keelson("land --approve worker").succeeds();
    assert_eq!(states(&repo), ["1 worker landed", "2 worker landed"]);

    hand_in("c");
    repo.keelson("land --cancel worker").succeeds();
    assert_eq!(task(&worker, "show")["state"], "running");
    worker.keelson("task done").succeeds();
    task(&repo, "cancel 3");
    repo.keelson("land --list").says("The queue is empty");
}

#[test]
fn a_lease_outlasts_a_long_check() {
    let repo = workspace().served();
    task(&repo, "add A --accept 'sleep 6'");
    let worker = repo.worktree("worker");
    worker.write("a.txt", "a");
    worker.commit("Work");
    task(&worker, "take --ttl 5s");
    assert_eq!(task(&worker, "done")["state"], "landed");
}

#[test]
fn an_editor_hands_in_with_a_request() {
    let repo = workspace().served();
    task(&repo, "add A --accept 'test -e a.txt'");
    let worker = repo.worktree("worker");
    let mut editor = worker.lsp();
    assert_eq!(editor.request("keelson/task/take", json!({}))["task"]["id"], "1");
    let refused = editor.send("keelson/task/done", json!({}));
    assert_eq!(editor.reply(refused).unwrap_err()["data"]["code"], "not-accepted");
    worker.write("a.txt", "a");
    worker.commit("Work");
    assert_eq!(
        editor.request("keelson/task/done", json!({"note": "--x"}))["task"]["state"],
        "landing"
    );
    editor.request("keelson/land/list", json!({"branches": ["worker"], "wait": true}));
    assert_eq!(states(&repo), ["1 worker landed"]);
}

#[test]
fn a_task_that_came_back_does_not_end_with_another_tasks_work() {
    let repo = workspace();
    repo.write("keelson.toml", "[land]\ngate = ['! test -e bad.txt']\n");
    repo.commit("Add a gate");
    task(&repo, "add A");
    let worker = taking(&repo, "worker", "");
    worker.write("bad.txt", "bad");
    worker.commit("Work");
    worker.keelson("task done").exits(1);
    worker.keelson("inbox").says("fix that on branch `worker`");

    worker.git("switch --quiet -c other main");
    worker.keelson("task done 1").exits(1).says("of branch `worker`, and your `HEAD` lacks it");
    worker.write("other.txt", "other");
    worker.commit("Other work");
    worker.keelson("task done 1").exits(1).says("git switch worker");
    assert_eq!(task(&worker, "done 1 --why 'I began again'")["state"], "landed");
}

#[test]
fn the_work_of_a_failed_task_does_not_land_with_the_next() {
    let repo = workspace();
    task(&repo, "add A");
    task(&repo, "add B");
    let worker = taking(&repo, "worker", "1");
    worker.write("a.txt", "half");
    worker.commit("Half of A");
    task(&worker, "fail --why 'Too hard'");
    task(&worker, "take 2");
    worker.write("b.txt", "b");
    worker.commit("B");
    let refused = worker.keelson("task done").exits(1).says("also changes `a.txt` for task 1");
    let rebase = refused.stderr.split("`git ").nth(1).and_then(|it| it.split('`').next());
    worker.git(rebase.unwrap());
    assert_eq!(task(&worker, "done")["state"], "landed");
    assert_eq!(repo.git("ls-files '*.txt'"), "b.txt");
}

#[test]
fn a_worker_who_has_left_its_commits_behind_is_not_done() {
    let repo = workspace();
    task(&repo, "add A");
    let worker = taking(&repo, "worker", "");
    worker.write("a.txt", "a");
    worker.commit("Work");
    worker.git("switch --quiet -c elsewhere main");
    worker.keelson("task done").exits(1).says("which changes `a.txt`");
    assert_eq!(task(&worker, "done --no-change --why 'It was needless'")["state"], "no-change");
}
