//! Each client's events get the replies that it documents, and no fault stands in an agent's way.

use serde_json::{Value, json};

use super::{Agent, PAGER, WAL, assert_has, context, shell, swarm};
use crate::support::{Checkout, Repo, Running};

/// `log` has a stale link, and the pager is frozen for it.
fn troubled() -> (Repo, Checkout, Checkout) {
    let (repo, storage, log) = swarm();
    storage.keelson("freeze pager/src/lib.rs --why 'reads and writes part ways'").succeeds();
    log.replace(WAL, "\"frames\"", "\"frame\"");
    (repo, storage, log)
}

/// Asserts that the reply is `shape`, where `TEXT` stands for any text that holds `wanted`.
#[track_caller]
fn assert_shape(reply: Value, shape: Value, wanted: &str) {
    fn masked(value: Value, wanted: &str) -> Value {
        match value {
            Value::String(text) if text.contains(wanted) => "TEXT".into(),
            Value::Object(all) => all.into_iter().map(|(k, it)| (k, masked(it, wanted))).collect(),
            other => other,
        }
    }
    assert_eq!(masked(reply, wanted), shape);
}

fn added(event: &str) -> Value {
    json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": "TEXT" } })
}

fn denied() -> Value {
    json!({ "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": "TEXT",
    } })
}

fn blocked() -> Value {
    json!({ "decision": "block", "reason": "TEXT" })
}

#[test]
fn claude_code() {
    let (_repo, _storage, log) = troubled();
    let agent = Agent::claude(&log, "one");
    assert_shape(agent.send("PreToolUse", agent.edit(PAGER)), denied(), "part ways");
    assert_eq!(agent.send("PreToolUse", agent.edit(WAL)), Value::Null);
    assert_eq!(agent.send("PreToolUse", shell()), Value::Null);
    assert_shape(agent.send("PostToolUse", agent.edit(WAL)), added("PostToolUse"), "stale-link");
    assert_eq!(agent.send("Stop", json!({ "stop_hook_active": true })), Value::Null);
    assert_shape(agent.send("Stop", json!({ "stop_hook_active": false })), blocked(), "stale-link");
    let start = agent.send("SessionStart", json!({ "source": "startup" }));
    assert_shape(start, added("SessionStart"), "You are `log`");

    let failure = Agent::claude(&log, "two").send("PostToolUseFailure", shell());
    assert_shape(failure, added("PostToolUseFailure"), "stale-link");
}

#[test]
fn codex() {
    let (_repo, _storage, log) = troubled();
    let agent = Agent::codex(&log.at("wal"));
    let patch = |body: &str| {
        let command = format!("*** Begin Patch\n{body}\n*** End Patch\n");
        json!({ "tool_name": "apply_patch", "tool_input": { "command": command }, "tool_use_id": "u" })
    };
    let own = "*** Update File: src/lib.rs\n@@\n-a\n+*** Update File: ../pager/src/lib.rs";
    assert_eq!(agent.send("PreToolUse", patch(own)), Value::Null);
    for header in ["Update File", "Delete File", "Move to"] {
        let both = patch(&format!("{own}\r\n*** {header}: ../pager/src/lib.rs\r"));
        assert_shape(agent.send("PreToolUse", both), denied(), "part ways");
    }
    assert_shape(agent.send("PostToolUse", patch(own)), added("PostToolUse"), "stale-link");
    let stop = json!({ "stop_hook_active": false, "last_assistant_message": null });
    assert_shape(agent.send("Stop", stop), blocked(), "stale-link");
    let start = agent.send("SessionStart", json!({ "source": "startup" }));
    assert_shape(start, added("SessionStart"), "You are `log`");
}

#[test]
fn cursor_hears_each_thing_once_although_it_also_runs_claude_codes_hooks() {
    let (_repo, _storage, log) = troubled();
    let agent = Agent::cursor(&log);
    let borrowed = Agent { client: "claude-code", ..agent.clone() };
    let write = |path| {
        let input = json!({ "file_path": log.path(path), "content": "" });
        json!({ "tool_name": "Write", "tool_input": input, "tool_use_id": "u", "cwd": "" })
    };
    let denied = json!({ "permission": "deny", "user_message": "TEXT", "agent_message": "TEXT" });
    assert_shape(agent.send("preToolUse", write(PAGER)), denied, "part ways");
    assert_eq!(agent.send("preToolUse", write(WAL)), json!({ "permission": "allow" }));

    let added = json!({ "additional_context": "TEXT" });
    assert_shape(borrowed.send("postToolUse", write(WAL)), added.clone(), "stale-link");
    assert_eq!(agent.send("postToolUse", write(WAL)), json!({}));

    let stop = |status| json!({ "status": status, "loop_count": 0 });
    assert_eq!(agent.send("stop", stop("aborted")), json!({}));
    let followup = json!({ "followup_message": "TEXT" });
    assert_shape(agent.send("stop", stop("completed")), followup, "stale-link");
    assert_eq!(borrowed.send("stop", stop("completed")), json!({}));

    let start = json!({ "session_id": "conversation", "is_background_agent": false });
    assert_shape(agent.send("sessionStart", start.clone()), added, "You are `log`");
    assert_eq!(borrowed.send("sessionStart", start), json!({}));
}

#[test]
fn a_freeze_stops_only_those_whom_it_binds_and_traps_nobody() {
    let (repo, storage, log) = troubled();
    let is_denied = |standing: &Checkout, edited: &Checkout| {
        let edit = Agent::claude(edited, "one").edit(PAGER);
        !Agent::claude(standing, "one").send("PreToolUse", edit).is_null()
    };
    assert!(!is_denied(&storage, &storage));
    assert!(is_denied(&storage, &log), "the file's worktree counts, not the agent's");
    assert_eq!(repo.json("status")["freezes"][0]["waiting"], json!(["log"]));

    log.append(PAGER, "pub fn written_by_a_shell() {}\n");
    assert_has(&Agent::claude(&log, "one").news(), &["error[frozen-file]"]);
    assert!(!is_denied(&log, &log), "it must be able to undo that");
}

#[test]
fn a_due_link_can_be_moved_in_a_frozen_file() {
    let (_repo, storage, log) = swarm();
    storage.keelson("freeze wal/src/lib.rs --why big").succeeds();
    let agent = Agent::claude(&log, "one");
    assert_shape(agent.send("PreToolUse", agent.edit(WAL)), denied(), "big");
    log.replace("docs/decisions/frames.md", "checksum", "length");
    log.keelson("decision revise frames --why Lengths").succeeds();
    assert_eq!(agent.send("PreToolUse", agent.edit(WAL)), Value::Null);
}

#[test]
fn a_subagent_is_briefed_and_answers_for_errors_only_once_it_has_edited() {
    let (_repo, _storage, log) = troubled();
    let parent = Agent::claude(&log, "one");
    parent.send("SessionStart", json!({ "source": "startup" }));
    let child = parent.with(json!({ "agent_id": "child", "agent_type": "general-purpose" }));
    assert_shape(child.send("SubagentStart", json!({})), added("SubagentStart"), "You are `log`");
    let stop = || child.send("SubagentStop", json!({ "stop_hook_active": false }));
    assert_eq!(stop(), Value::Null);
    child.send("PostToolUse", child.edit(WAL));
    assert_shape(stop(), blocked(), "stale-link");
}

#[test]
fn a_fault_is_silent_and_never_exits_2() {
    let (repo, _storage, log) = troubled();
    let agent = Agent::claude(&log, "one");
    let gone = agent.with(json!({ "cwd": log.path("gone") })).input("PostToolUse", shell());
    let unknown = agent.input("Notification", json!({}));
    for input in ["", "{", "[]", "{\"hook_event_name\": 7}", &gone, &unknown] {
        let run = Running::fed(&mut log.keelson_command("hook codex --format sarif"), input);
        assert_eq!(run.finish().succeeds().output(), "", "for {input}");
    }
    log.keelson("hook claude-code --unknown").exits(1);

    repo.write(".git/keelson/ledger/ledger.sqlite", "not a database, and long enough to show it");
    assert_eq!(agent.send("SessionStart", json!({ "source": "startup" })), Value::Null);
    assert_eq!(agent.send("PreToolUse", agent.edit(PAGER)), Value::Null);
}

#[test]
fn a_mistake_in_the_configuration_is_news() {
    let (_repo, _storage, log) = swarm();
    log.write("keelson.toml", "exlude = []");
    assert_has(&Agent::claude(&log, "one").news(), &["keelson.toml:1", "`exclude`"]);
}

#[test]
fn a_project_without_rust_gets_no_server() {
    let repo = Repo::new("//- main.py");
    let agent = Agent::claude(&repo.served(), "one");
    let start = || agent.send("SessionStart", json!({ "source": "startup" }));
    assert_eq!(start(), Value::Null);
    assert_eq!(repo.served().json("status")["server"]["pid"], Value::Null);
    repo.write("keelson.toml", "");
    assert_has(&context(&start()), &["You are `main`"]);
}

#[test]
fn doctor_says_why_the_last_hook_was_silent() {
    let (repo, storage, log) = swarm();
    let agent = Agent::claude(&log, "one");
    assert_eq!(agent.send("PreToolUse", agent.edit(PAGER)), Value::Null);
    log.keelson("doctor").says("PreToolUse").says("said nothing: no freeze stops the edit");
    storage.keelson("doctor").never_says("last hook");

    repo.write(".git/keelson/ledger/ledger.sqlite", "not a database, and long enough to show it");
    assert_eq!(agent.send("PreToolUse", agent.edit(PAGER)), Value::Null);
    log.keelson("doctor").says("failed, and said nothing: claims and freezes may be missed");
}

#[test]
fn an_indented_patch_header_does_not_pass_a_freeze() {
    let (_repo, _storage, log) = troubled();
    let patch = format!("*** Begin Patch\n  *** Update File: {PAGER}\n*** End Patch");
    let call = json!({ "tool_name": "apply_patch", "tool_input": { "command": patch } });
    assert_eq!(
        Agent::codex(&log).send("PreToolUse", call)["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
}

#[test]
fn each_compaction_is_briefed_once() {
    let (_repo, _storage, log) = troubled();
    let agent =
        Agent::claude(&log, "one").with(json!({ "transcript_path": log.path("../transcript") }));
    let is_briefed = || !agent.send("SessionStart", json!({ "source": "compact" })).is_null();
    assert_eq!([is_briefed(), is_briefed()], [true, true]);
    for transcript in ["One summary", "Another summary"] {
        log.write("../transcript", transcript);
        assert_eq!([is_briefed(), is_briefed()], [true, false]);
    }
}

#[test]
fn a_session_hears_once_of_what_cannot_be_read() {
    let (_repo, storage, log) = super::swarm();
    storage.write(PAGER, b"\xff");
    let agent = Agent::claude(&log, "one");
    assert!(agent.news().contains("cannot read `pager/src/lib.rs` of worker `storage`"));
    assert_eq!(agent.news(), "");
}
