//! One brief, tried in several ways.

use super::{PAGER, refusal, states, taking, task, workspace};
use crate::support::varint_reader;

#[test]
fn rivals_run_side_by_side_and_only_the_one_that_is_picked_lands() {
    let repo = workspace();
    repo.write("keelson.toml", "[land]\ngate = ['! grep slow pager/src/lib.rs']\n");
    repo.commit("Add a gate");
    task(&repo, "add 'Read integers' --scope pager --rivals 3");
    task(&repo, "add Next --after 1");
    let workers = ["slow", "quick", "lazy"].map(|name| (name, taking(&repo, name, "")));
    for (name, worker) in &workers[..2] {
        worker.append(PAGER, &varint_reader(&format!("read_{name}")));
        worker.commit("Work");
    }
    let [(_, slow), (_, quick), (_, lazy)] = &workers;
    slow.findings("check --changed").assert_none();
    assert_eq!(refusal(&repo, "task pick 2"), "task-state");
    for worker in [slow, quick] {
        assert_eq!(task(worker, "done")["state"], "review");
    }
    repo.keelson("inbox").says("No notices");
    task(lazy, "fail --why 'Too hard'");
    repo.keelson("inbox").says("the rivals for task 1").says("keelson task pick ID");
    repo.keelson("task show 1")
        .says("1 file, +")
        .says("`! grep slow pager/src/lib.rs` failed")
        .says("passed");
    assert!(!repo.read(PAGER).contains("read_"));

    assert_eq!(refusal(quick, "task pick 3"), "not-allowed");
    // Its worker has gone on, and what was handed in lands.
    quick.git("reset --quiet --hard main");
    task(&repo, "pick 3");
    repo.served()
        .lsp()
        .request("keelson/land/list", serde_json::json!({"branches": ["quick"], "wait": true}));
    assert_eq!(
        states(&repo),
        [
            "1 worker landed",
            "2 worker cancelled",
            "3 worker landed",
            "4 worker failed",
            "5 worker open"
        ]
    );
    assert!(repo.read(PAGER).contains("read_quick") && !repo.read(PAGER).contains("read_slow"));
    assert_eq!(repo.git("rev-parse refs/keelson/tasks/2"), slow.git("rev-parse HEAD"));
    slow.keelson("inbox").says("its rival, task 3, was picked");
    slow.keelson("task take").succeeds().says("git switch -c task-5 main");
}
