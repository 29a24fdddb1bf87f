//! An agent hears each thing once, in few words, and hears again when it has something else to do.

use serde_json::{Value, json};

use super::{Agent, PAGER, WAL, assert_has, context, declare_break, shell, swarm};
use crate::support::varint_reader;

#[test]
fn a_finding_is_told_once_to_each_session() {
    let (repo, storage, log) = swarm();
    storage.append(PAGER, &varint_reader("read_varint"));
    storage.commit("Read varints");
    repo.merge("storage");
    log.merge("main");
    let (first, second) = (Agent::claude(&log.served(), "one"), Agent::claude(&log, "two"));
    assert_eq!(first.news(), "");

    log.append(WAL, &varint_reader("frame_length"));
    assert_has(&first.news(), &["split-brain", "wal/src/lib.rs:3", "pager/src/lib.rs:2"]);
    assert_eq!(first.news(), "");
    log.write(WAL, format!("// Lines move.\n{}", log.read(WAL)));
    assert_eq!(first.news(), "");
    assert_has(&second.news(), &["split-brain"]);
}

#[test]
fn a_break_is_told_when_it_is_declared_and_again_when_it_falls_due() {
    let (_repo, storage, log) = swarm();
    log.keelson("claim wal").succeeds();
    let agent = Agent::claude(&log, "one");
    declare_break(&storage);
    let pending = agent.news();
    assert_has(&pending, &["wal/src/lib.rs:2", "leave this code for now"]);
    assert_eq!(pending.matches("Reads take a page").count(), 1, "{pending}");
    assert_eq!(agent.news(), "");

    storage.commit("Read a page");
    log.merge("storage");
    assert_has(&agent.news(), &["Reads take a page", "update this code now"]);
    assert_eq!(agent.news(), "");
}

#[test]
fn one_who_was_stopped_hears_when_the_split_has_landed() {
    let (repo, storage, log) = swarm();
    storage.keelson("freeze pager/src/lib.rs --why big").succeeds();
    let agent = Agent::claude(&log, "one");
    assert_ne!(agent.send("PreToolUse", agent.edit(PAGER)), Value::Null);
    storage.write(PAGER, "mod reads;\npub use reads::read;\n");
    storage.write("pager/src/reads.rs", "pub fn read() {}\n");
    storage.commit("Split");
    storage.keelson("check").succeeds();
    repo.merge("storage");
    assert_has(&agent.news(), &["notice", "from worker `storage`", "pager/src/reads.rs"]);
    assert_eq!(agent.news(), "");
}

#[test]
fn what_the_brief_said_is_no_news_and_a_compaction_brings_it_back() {
    let (_repo, _storage, log) = swarm();
    log.replace(WAL, "\"frames\"", "\"frame\"");
    let agent = Agent::claude(&log, "one");
    for source in ["startup", "compact", "compact"] {
        let brief = context(&agent.send("SessionStart", json!({ "source": source })));
        assert_has(&brief, &["stale-link"]);
        assert_eq!(agent.news(), "");
    }
}

#[test]
fn each_error_keeps_an_agent_from_stopping_once() {
    let (_repo, storage, log) = swarm();
    let agent = Agent::claude(&log, "one");
    let stop = || agent.send("Stop", json!({ "stop_hook_active": false }));
    storage.keelson("claim wal").succeeds();
    log.append(WAL, "pub fn only_a_warning() {}\n");
    assert_eq!(stop(), Value::Null);
    log.append(WAL, "#[decision(\"nowhere\")]\npub fn an_error() {}\n");
    assert_has(&agent.news(), &["nowhere", "out-of-scope"]);
    assert_has(stop()["reason"].as_str().unwrap(), &["nowhere"]);
    assert_eq!(stop(), Value::Null);
}

#[test]
fn a_flood_fits_in_1500_characters_and_says_where_the_rest_is() {
    let (_repo, _storage, log) = swarm();
    for number in 0..60 {
        log.append(WAL, &format!("#[decision(\"gone-{number}\")]\npub fn f{number}() {{}}\n"));
    }
    let agent = Agent::claude(&log, "one");
    let run = agent.begin("PostToolUseFailure", shell()).finish();
    assert!((1000..=1500).contains(&run.stdout.chars().count()), "{run}");
    run.says("gone-0").says("more: run `keelson check --changed`");
    assert_eq!(agent.news(), "");
}

#[test]
fn hooks_that_run_at_once_speak_once() {
    let (_repo, _storage, log) = swarm();
    log.replace(WAL, "\"frames\"", "\"frame\"");
    let agent = Agent::claude(&log, "one");
    let hooks: Vec<_> = (0..4).map(|_| agent.begin("PostToolUse", shell())).collect();
    let spoken = hooks.into_iter().map(|it| it.finish().succeeds().stdout);
    assert_eq!(spoken.filter(|it| !it.is_empty()).count(), 1);
}

#[test]
fn a_client_that_shows_only_errors_gets_its_own_warnings_as_errors() {
    let (repo, _storage, _log) = swarm();
    repo.append(PAGER, &varint_reader("read_varint"));
    repo.write("shell/src/lib.rs", crate::support::constants(1600));
    repo.commit("Grow");
    repo.append(WAL, &varint_reader("frame_length"));
    repo.keelson("setup opencode").succeeds();
    let config: Value = serde_json::from_str(&repo.read("opencode.json")).unwrap();
    let options = &config["lsp"]["keelson"]["initialization"];

    let mut client = repo.lsp_with(json!({ "initializationOptions": options }));
    client.open(WAL);
    let twin = client.wait_for_rule(WAL, "split-brain");
    assert_eq!(twin.severity, 1);
    assert_has(&twin.message, &["see pager/src/lib.rs:2"]);
    client.open("shell/src/lib.rs");
    assert_eq!(client.wait_for_rule("shell/src/lib.rs", "megafile").severity, 2);

    assert_eq!(repo.lsp().wait_for_rule(WAL, "split-brain").severity, 2);
    repo.served().keelson("check").succeeds();
}

#[test]
fn a_worker_hears_when_it_can_merge_a_break_and_cannot_stop_quietly_once_it_has() {
    let repo = crate::support::Repo::new(
        "//- low/src/lib.rs crate\npub fn read() {}\n//- app/src/lib.rs crate deps:low\npub fn run() { low::read() }\n",
    );
    let (caller, storage) = (repo.worktree("caller"), repo.worktree("storage"));
    caller.keelson("claim app").succeeds();
    storage.replace("low/src/lib.rs", "read()", "read(_page: u32)");
    storage.keelson("break declare pages --why 'Reads take a page'").succeeds();
    let agent = Agent::claude(&caller, "one");
    let stop = || agent.send("Stop", json!({ "stop_hook_active": false }));
    assert_has(&agent.news(), &["once the change is committed"]);
    storage.commit("Break");
    assert_has(&agent.news(), &["git merge storage` now"]);
    assert!(stop().is_null());
    caller.merge("storage");
    assert_eq!(stop()["decision"], "block");
}

#[test]
fn a_decision_is_shown_once_to_an_agent_that_edits_its_code() {
    let (repo, storage, _log) = swarm();
    repo.write("docs/decisions/buffers.md", "# Buffers\n\n## Decision\n\nA buffer has 64 KiB.\n");
    repo.keelson("decision seal buffers").succeeds();
    repo.append(PAGER, "#[decision(\"buffers\")]\nconst READ: u32 = 64;\n");
    repo.append(PAGER, "#[decision(\"buffers\")]\nconst WRITE: u32 = 64;\n");
    repo.commit("Decide");
    storage.merge("main");
    let agent = Agent::claude(&storage, "one");
    storage.replace(PAGER, "READ: u32 = 64", "READ: u32 = 8");
    assert_has(&agent.news(), &["`READ`", "A buffer has 64 KiB."]);
    storage.replace(PAGER, "WRITE: u32 = 64", "WRITE: u32 = 8");
    assert_eq!(agent.news(), "");
}
