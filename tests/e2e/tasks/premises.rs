//! A task's premises go stale, and two tasks turn out to be one.

use serde_json::json;

use super::{PAGER, WAL, revise, states, taking, task, workspace};
use crate::support::{Running, varint_reader};

#[test]
fn a_revised_decision_reaches_a_running_worker_and_blocks_an_open_task() {
    let repo = workspace();
    task(&repo, "add Plan --role planner");
    let planner = taking(&repo, "planner", "");
    for arguments in ["A --relies-on page-size", "B --relies-on page-size", "C"] {
        task(&planner, &format!("add {arguments}"));
    }
    task(&planner, "done");
    let (worker, architect) = (taking(&repo, "worker", "2"), repo.worktree("architect"));
    worker.append(WAL, "// Work.\n");
    revise(&architect);

    let event = json!({
        "hook_event_name": "PostToolUse", "session_id": "s", "cwd": worker.root(),
        "tool_name": "Edit", "tool_input": {"file_path": worker.path(WAL)},
    });
    let hook = || {
        Running::fed(&mut worker.keelson_command("hook claude-code"), &event.to_string()).finish()
    };
    assert_eq!(hook().says("Disks have grown").stdout.matches("stale-premise").count(), 1);
    assert_eq!(hook().stdout, "");
    worker
        .keelson("brief")
        .says("Changed since it was planned: decision `page-size` has gone from revision 1 to 2");
    assert_eq!(
        states(&repo),
        ["1 planner open", "2 worker running", "3 worker blocked", "4 worker open"]
    );
    planner.keelson("inbox").says("task 3 (\"B\") is blocked").says("Disks have grown");

    architect.git("stash --quiet");
    assert_eq!(states(&repo)[2], "3 worker open");
    worker.check().of("stale-premise").assert_none();
    architect.git("stash pop --quiet");
    architect.commit("Revise");
    architect.keelson("land").succeeds();
    assert_eq!(states(&repo)[2], "3 worker blocked");
    assert_eq!(task(&repo, "retry 3")["relies_on"][0]["rev"], 2);
    assert_eq!(states(&repo)[2], "3 worker open");

    assert!(worker.check().of("stale-premise").single().message.contains("branch `main`"));
    let notice = worker.json("inbox")["notices"][0]["id"].take();
    worker.keelson(&format!("inbox --ack {notice}")).succeeds();
    worker.check().of("stale-premise").assert_none();
}

#[test]
fn a_retired_or_deleted_decision_is_a_stale_premise_and_the_revisers_own_is_not() {
    let repo = workspace();
    task(&repo, "add Revise --relies-on page-size");
    let worker = taking(&repo, "worker", "");
    revise(&worker);
    worker.check().of("stale-premise").assert_none();
    worker.git("restore .");

    task(&repo, "add Later --relies-on page-size");
    repo.keelson("decision new extents").succeeds();
    repo.keelson("decision seal extents").succeeds();
    repo.keelson("decision supersede page-size --by extents").succeeds();
    assert!(
        task(&repo, "show 2")["reason"].as_str().unwrap().contains("is superseded by `extents")
    );
    repo.keelson("task add X --relies-on page-size").exits(1).says("no longer applies");
    repo.remove("docs/decisions/page-size.md");
    repo.commit("Delete it");
    worker.keelson("inbox").says("was deleted or renamed");
    assert_eq!(task(&repo, "retry 2")["relies_on"], json!([]));
}

#[test]
fn what_a_task_is_to_build_lands_by_another_hand() {
    let repo = workspace();
    for title in [
        "Add a varint reader",
        "Implement `read_varint` in the log",
        "Use `read_varint`",
        "Add a page cache",
        "Build the page cache",
    ] {
        task(&repo, &format!("add '{title}'"));
    }
    let (worker, other) = (taking(&repo, "worker", "1"), taking(&repo, "other", "4"));
    other.append(PAGER, &varint_reader("read_varint"));
    other.commit("Work");
    assert_eq!(states(&repo)[1], "2 worker open");
    task(&other, "done");

    assert!(
        worker
            .check()
            .of("stale-premise")
            .single()
            .message
            .contains("has gained `read_varint`, at pager/src/lib.rs:5")
    );
    assert_eq!(
        states(&repo)[1..],
        ["2 worker blocked", "3 worker open", "4 worker landed", "5 worker blocked"]
    );
    repo.keelson("inbox")
        .says("task 4 (\"Add a page cache\") has landed, and seems to be the same work");
    task(&repo, "retry 2");
    assert_eq!(states(&repo)[1], "2 worker open");
}

#[test]
fn two_running_tasks_that_build_the_same_thing_are_both_told() {
    let repo = workspace();
    for arguments in [
        "'Decode frames' --scope wal",
        "'Index pages' --scope pager",
        "'Add a bloom filter'",
        "'Write the bloom filters'",
    ] {
        task(&repo, &format!("add {arguments}"));
    }
    let [log, pages, third, fourth] =
        ["log", "pages", "third", "fourth"].map(|name| taking(&repo, name, ""));
    third.keelson("inbox").says("duplicate-task").says("go on, since yours is the older");
    fourth.keelson("inbox").says("their titles say so").says("--no-change");
    log.keelson("inbox").says("No notices");

    log.append(WAL, &varint_reader("frame_length"));
    pages.append(PAGER, &varint_reader("read_varint"));
    log.keelson("inbox").says("your `frame_length` is like their `read_varint`");
    pages.keelson("inbox").says("task 1 (\"Decode frames\") of worker `log`");
    task(&fourth, "done --no-change --why 'Task 3 has it'");
    third.keelson("inbox").says("No notices");
}
