//! Which task a worker gets, and for how long.

use serde_json::json;

use super::{WAL, id_of, refusal, states, taking, task, workspace};

#[test]
fn taking_claims_the_scope_and_passes_over_what_overlaps() {
    let repo = workspace();
    for arguments in
        ["A --scope pager", "B --scope 'pager/src/**'", "C --scope wal", "D --after 1", "E"]
    {
        task(&repo, &format!("add {arguments}"));
    }
    let [first, second, third] = ["first", "second", "third"].map(|name| repo.worktree(name));
    let taken = task(&first, "take");
    assert_eq!(
        json!([
            taken["id"],
            taken["state"],
            taken["worker"],
            taken["branch"],
            taken["attempts"],
            taken["scope"]
        ]),
        json!(["1", "running", "first", "first", 1, ["pager"]])
    );
    assert_eq!(repo.json("owners pager")["owners"], json!(["first"]));
    assert_eq!(refusal(&first, "task take"), "task-state");

    // Its worker strays outside its scope.
    first.append(WAL, "// A note.\n");
    assert_eq!(id_of(&second, "take"), "5");
    third.keelson("task take").exits(1).says("its scope overlaps that of task 1");
    third.keelson("task take 3").exits(1).says("`wal/src/lib.rs` is in its scope");
    third.keelson("task take 4").exits(1).says("it waits for `1`");
    third.keelson("task take 9").exits(2).says("there is no task 9");

    first.git("restore .");
    assert_eq!(task(&first, "done --no-change --why 'It is there'")["state"], "no-change");
    let ready = repo.json("task list --ready")["tasks"].take();
    assert_eq!(
        Vec::from_iter(ready.as_array().unwrap().iter().map(|it| &it["id"])),
        ["2", "3", "4"]
    );
    repo.keelson("claim wal").succeeds();
    third.keelson("task take 3").exits(1).says("which `main` has claimed");
}

#[test]
fn a_lapsed_lease_reopens_the_task_and_its_old_holder_is_refused() {
    let repo = workspace();
    task(&repo, "add A --scope pager");
    let slow = taking(&repo, "slow", "--ttl 1ms");
    assert_eq!(states(&repo), ["1 worker open"]);
    slow.keelson("task done").exits(1).says("ran out").says("keelson task take 1");
    slow.keelson("inbox").succeeds().says("your lease on task 1").never_says("lease-expired");

    let quick = repo.worktree("quick");
    quick.keelson("task take").succeeds().says("`slow` began it on branch `slow`");
    for write in ["done 1", "done --no-change --why x", "fail --why x", "hand --to main"] {
        assert_eq!(refusal(&slow, &format!("task {write}")), "not-holder");
    }
    assert_eq!(refusal(&slow, "task cancel 1"), "not-allowed");
    assert_eq!(task(&quick, "done --no-change --why x")["attempts"], 2);
}

#[test]
fn a_task_follows_its_worker_to_a_new_branch_and_reopens_with_its_worktree_gone() {
    let repo = workspace();
    task(&repo, "add A --scope pager");
    let worker = taking(&repo, "worker", "");
    worker.git("switch --quiet --create task-1");
    let shown = task(&worker, "show");
    assert_eq!(json!([shown["worker"], shown["branch"]]), json!(["task-1", "task-1"]));
    assert_eq!(repo.json("owners pager")["owners"], json!(["task-1"]));
    repo.remove_worktree(&worker);
    assert_eq!(states(&repo), ["1 worker open"]);
}

#[test]
fn waiting_ends_with_a_task_or_when_none_can_come() {
    let repo = workspace().served();
    task(&repo, "add A");
    task(&repo, "add B --after 1");
    let (first, second) = (taking(&repo, "first", ""), repo.worktree("second"));
    let waiting = second.spawn("task take --wait");
    task(&first, "done --no-change --why x");
    waiting.finish().succeeds().says("Task 2: B");
    let waiting = first.spawn("task take --wait");
    task(&second, "fail --why x");
    waiting.finish().exits(1).says("none is under way");
}

#[test]
fn the_brief_and_the_editor_show_the_task_its_place_and_its_premises() {
    let repo = workspace().served();
    task(&repo, "add Storage --role planner");
    let long = format!("Read the format first.\n{}", "Then go on. ".repeat(1_000));
    task(&repo, &format!("add 'Cache pages' --parent 1 --relies-on page-size --brief '{long}'"));
    let worker = repo.worktree("worker");
    worker.keelson("brief").succeeds().says("run `keelson task take`");
    let mut editor = worker.lsp();
    editor.open(WAL);
    task(&worker, "take 2");
    task(&repo, "tell 2 Keep it small");

    let event = json!({"hook_event_name": "SessionStart", "source": "compact", "session_id": "s", "cwd": worker.root()});
    let hook = crate::support::Running::fed(
        &mut worker.keelson_command("hook claude-code"),
        &event.to_string(),
    );
    for brief in [worker.keelson("brief"), hook.finish()] {
        assert!(brief.stdout.len() < 8_200, "{brief}");
        let brief = brief
            .says("Task 2: Cache pages")
            .says("Part of: task 1")
            .says("`page-size`, revision 1");
        brief.says("| Read the format first.").says("| Keep it small").says("keelson task done");
    }
    let lenses =
        editor.request("textDocument/codeLens", json!({"textDocument": {"uri": editor.uri(WAL)}}));
    assert_eq!(lenses[0]["command"]["title"], "Task 2: Cache pages");
    editor.wait_until(|it| {
        it.received.iter().any(|it| it.to_string().contains("you hold task 2")).then_some(())
    });
    assert_eq!(repo.json("status")["workers"][1]["task"]["title"], "Cache pages");
}

#[test]
fn declaring_a_module_in_another_tasks_scope_is_no_intrusion() {
    let repo = workspace();
    task(&repo, "add A --scope wal/src/lib.rs");
    let (_holder, other) = (taking(&repo, "holder", ""), repo.worktree("other"));
    other.write("wal/src/frame.rs", "pub struct Frame;\n");
    other.replace(
        super::WAL,
        "pub fn replay",
        "mod frame;\npub use frame::Frame;\n\npub fn replay",
    );
    other.check().of("out-of-scope").assert_none();
    other.append(super::WAL, "pub fn flush() {}\n");
    other.check().of("out-of-scope").single();
}
