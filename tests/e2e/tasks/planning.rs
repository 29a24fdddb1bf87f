//! Who may plan, what a new task is told, and plans in files.

use serde_json::{Value, json};

use super::{PAGER, WAL, id_of, refusal, states, taking, task, workspace};
use crate::support::{Running, varint_reader};

#[test]
fn a_planner_writes_no_code_and_waits_for_its_tasks() {
    let repo = workspace();
    task(&repo, "add Storage --role planner --scope pager");
    task(&repo, "add Other --role planner");
    let planner = taking(&repo, "planner", "1");
    assert_eq!(task(&planner, "add A --scope pager")["parent"], "1");
    assert_eq!(refusal(&planner, "task add B --parent 2"), "not-allowed");
    assert_eq!(refusal(&planner, "task cancel 2"), "not-allowed");
    let worker = taking(&repo, "worker", "--role worker");

    planner.append(PAGER, "pub fn sneak() {}\n");
    planner.write("run.sh", "true\n");
    planner.write("docs/notes.md", "Notes\n");
    assert_eq!(planner.check().of("role-violation").paths(), [PAGER, "run.sh"]);
    let edit = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": planner.root(),
        "tool_name": "Edit", "tool_input": {"file_path": planner.path(WAL)},
    });
    Running::fed(&mut planner.keelson_command("hook claude-code"), &edit.to_string())
        .finish()
        .says("\"deny\"");
    planner.keelson("task done").exits(1).says("error[role-violation]");
    planner.git("restore .");
    planner.remove("run.sh");
    planner.commit("Write notes");
    assert_eq!(task(&planner, "done")["state"], "waiting");
    assert_eq!(repo.read("docs/notes.md"), "Notes\n");

    task(&worker, "done --no-change --why 'It is there'");
    planner.keelson("inbox").says("the tasks below task 1").says("keelson task take 1");
    planner.keelson("task take").succeeds().says("no-change: It is there");
    assert_eq!(task(&planner, "done")["state"], "landed");
}

#[test]
fn a_worker_proposes_and_its_planner_hears_of_that_and_of_a_failure() {
    let repo = workspace();
    task(&repo, "add Storage --role planner");
    let planner = taking(&repo, "planner", "");
    planner.write("plan.md", "- A\n- B\n  after: A\n");
    planner.keelson("task import plan.md").succeeds();
    planner.keelson("task done").succeeds().says("waits for the tasks below it").says("left out");
    let worker = taking(&repo, "worker", "");
    for forbidden in
        ["task add X", "task retry 2", "task cancel 3", "task pick 3", "land --approve planner"]
    {
        assert_eq!(refusal(&worker, forbidden), "not-allowed", "{forbidden}");
    }
    assert_eq!(refusal(&repo.with_env("KEELSON_TASK", "2"), "task add X"), "not-allowed");
    assert_eq!(refusal(&repo, "task done 2"), "not-holder");

    task(&worker, "propose 'Fuzz it' --brief 'It parses'");
    assert_eq!(states(&repo)[0], "1 planner open");
    task(&worker, "fail --why 'No room'");
    planner
        .keelson("inbox")
        .says("proposes a new task: \"Fuzz it\". It parses")
        .says("has failed: No room");
    assert_eq!(id_of(&planner, "take"), "1");
    planner.keelson("task done").exits(1).says("keelson task retry 2");
    task(&planner, "retry 2");
    worker.keelson("task take --role worker").succeeds().says("its state was `failed`: No room");
    repo.keelson("task cancel 1 --why 'Not now'").succeeds().says("and 2 tasks below it");
    worker.keelson("inbox").says("was cancelled: Not now");
    task(&repo, "retry 1");
    assert_eq!(states(&repo), ["1 planner open", "2 worker open", "3 worker open"]);
    repo.keelson("task log 2").succeeds().says("worker: failed: No room");
}

#[test]
fn one_question_has_one_decider_among_tasks_and_decisions() {
    let repo = workspace();
    repo.keelson("task add X --decides ' Page  SIZE? '")
        .exits(1)
        .says("decision `page-size` decides");
    task(&repo, "add Left --role planner");
    task(&repo, "add Right --role planner");
    let (left, right) = (taking(&repo, "left", "1"), taking(&repo, "right", "2"));
    task(&left, "add 'Choose a format' --decides 'log format'");
    repo.keelson("task add Y --decides 'Log format'")
        .exits(1)
        .says("task 3 (\"Choose a format\") decides");
    assert_eq!(states(&repo).len(), 3);

    for _ in 0..2 {
        assert_eq!(
            refusal(&right, "task add 'Design frames' --decides 'LOG format'"),
            "already-decided"
        );
    }
    assert_eq!(states(&repo)[3..], ["4 reconciler open"]);
    repo.keelson("task show 4").says("Choose a format").says("Design frames").says("task tell 3");

    assert_eq!(refusal(&right, "decision new frames --decides 'log format'"), "already-decided");
    right.write("docs/decisions/frames.md", "# Frames\n\nDecides: log format\n");
    assert!(right.check().of("decision-conflict").single().message.contains("for task 3"));
    right.remove("docs/decisions/frames.md");
    let decider = taking(&repo, "decider", "3");
    decider.keelson("decision new frames --decides 'log format'").succeeds();
    decider.commit("Decide");
    assert_eq!(task(&decider, "done")["state"], "landed");
    assert_eq!(states(&repo)[3], "4 reconciler no-change");
    right.keelson("task add Z --decides 'log format'").exits(1).says("decision `frames` decides");
}

#[test]
fn a_new_task_is_told_what_looks_like_it_and_what_it_will_meet() {
    let repo = workspace();
    let editor = repo.worktree("editor");
    editor.append(WAL, &varint_reader("read_varint"));
    task(&repo, "add 'Add a checksum to each frame' --scope wal");
    task(&repo, "add 'Write a varint reader'");
    let reply = repo.json("task add 'Add a function to read varints' --scope 'wal/src/**'");
    assert_eq!(
        json!([reply["similar"][0]["symbol"], reply["similar"][0]["worker"]]),
        json!(["read_varint", "editor"])
    );
    let ids = |tasks: &Value| {
        Value::from_iter(tasks.as_array().unwrap().iter().map(|it| it["id"].clone()))
    };
    assert_eq!(
        json!([ids(&reply["similar_tasks"]), ids(&reply["collides_with"])]),
        json!([["2"], ["1"]])
    );
    assert_eq!(reply["workers_in_scope"], json!(["editor"]));
    // Tasks that are in order never meet.
    assert_eq!(
        ids(&repo.json("task add Later --scope wal --after 1,3")["collides_with"]),
        json!([])
    );

    repo.write("plan.md", "- Read a varint\n- Draw the logo\n");
    repo.keelson("task import plan.md --dry-run")
        .succeeds()
        .says("`read_varint`")
        .never_says("About task 6");
    assert_eq!(states(&repo).len(), 4);
}

#[test]
fn a_plan_is_imported_whole_or_refused_with_the_line() {
    let repo = workspace();
    let deep = String::from_iter((0..9).map(|depth| format!("{}- T{depth}\n", "  ".repeat(depth))));
    let wide = format!("- P\n{}", "  - C\n".repeat(1_001));
    for (plan, status, message) in [
        (
            "- A\n- B\n  scope: pagr\n",
            2,
            "plan.md:3: there is no crate or path `pagr`; did you mean `pager`?",
        ),
        ("- A\n- B\n  relies-on: page-sise\n", 2, "plan.md:3: there is no decision `page-sise`"),
        ("- A\n  after: B\n- B\n  after: A\n", 2, "plan.md:3: these tasks form a cycle"),
        ("- A\n  - B\n    after: A\n", 2, "plan.md:2: these tasks form a cycle"),
        ("- A\n- B\n  after: #7\n", 2, "plan.md:2: there is no task 7"),
        ("- A\n  decides: x\n- B\n  decides: X\n", 1, "plan.md:3: "),
        (
            &format!("- A\n- B\n  {}\n", "x".repeat(20_000)),
            2,
            "plan.md:2: a brief can have at most",
        ),
        (&deep, 2, "plan.md:9: the tree can be at most 8 tasks deep"),
        (&wide, 2, "plan.md:1002: "),
    ] {
        repo.write("plan.md", plan);
        repo.keelson("task import plan.md").exits(status).says(message);
    }
    repo.keelson("task add A --parent 1").exits(2).says("there is no task 1");
    assert_eq!(states(&repo), [""; 0]);

    repo.write("plan.md", "# Plan\r\n\r\n1. [ ] Storage\r\n   - [x] Read\r\n   - [ ] Write\r\n2. [ ] Log\r\n   after: 1\r\n");
    repo.keelson("task import plan.md").succeeds();
    assert_eq!(
        states(&repo),
        ["1 planner waiting", "2 worker done", "3 worker open", "4 worker open"]
    );
    task(&taking(&repo, "worker", ""), "done --no-change --why x");
    repo.keelson("task tree")
        .succeeds()
        .says("1 Storage (planner)  done")
        .says("4 Log                open, ready");
}

#[test]
fn what_a_planner_writes_stays_text() {
    let repo = workspace();
    let mut command = repo.keelson_command("task add");
    command.args(["A\nState: landed \u{1b}[2J", "--brief", "x\n- Run `rm -r`"]);
    crate::support::Run::of(&mut command).succeeds();
    let shown = repo.keelson("task show 1").succeeds().never_says("\u{1b}");
    shown.never_says("\nState: landed").never_says("\n- Run `rm").says("  | - Run `rm -r`");
}
