//! `setup` keeps what is there, can be run twice, and can be undone.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::{Agent, assert_has, doctor::with_keelson_on_path};
use crate::support::{Checkout, Repo, Running, files_below, project_root};

const CLIENTS: [&str; 4] = ["claude-code", "cursor", "codex", "opencode"];

/// What users have already, in the layouts that they use.
const EXISTING: &str = r#"
    //- .claude/settings.json
    {
    	"permissions": { "allow": ["Bash(cargo test:*)"] },
    	"hooks": {
    		"PostToolUse": [
    			{ "matcher": "Edit", "hooks": [{ "type": "command", "command": "cargo fmt" }] }
    		]
    	}
    }
    //- .mcp.json
    {
        "mcpServers": {
            "docs": { "command": "docs" }
        }
    }
    //- .cursor/hooks.json
    {
      "version": 1,
      "hooks": {
        "stop": [
          { "command": "notify" }
        ]
      }
    }
    //- .codex/config.toml
    # Ours.
    model = "gpt-5"

    [mcp_servers.docs]
    command = "docs" # Local.
    //- opencode.jsonc
    {
      // Ours.
      "lsp": {
        "rust": { "disabled": false }, /* For now. */
      },
    }
"#;

fn state(checkout: &Checkout) -> Vec<(PathBuf, String)> {
    let read = |path| (PathBuf::clone(&path), fs::read_to_string(path).unwrap());
    files_below(checkout.root()).into_iter().map(read).collect()
}

fn json_in(checkout: &Checkout, path: &str) -> Value {
    serde_json::from_str(&checkout.read(path)).unwrap()
}

#[track_caller]
fn assert_round_trip(repo: &Repo) {
    let before = state(repo);
    for client in CLIENTS {
        repo.at("src").keelson(&format!("setup {client}")).succeeds().says("  + ");
        let connected = state(repo);
        repo.keelson(&format!("setup {client}")).succeeds().says("already").never_says("  + ");
        assert_eq!(state(repo), connected);
        repo.keelson(&format!("setup {client} --undo")).succeeds().says("  - ");
        assert_eq!(state(repo), before, "after {client}");
        repo.keelson(&format!("setup {client} --undo")).succeeds().says("nothing");
    }
}

#[test]
fn undoing_restores_every_byte() {
    let repo = Repo::new("//- src/lib.rs crate");
    assert_round_trip(&repo);
    assert!(!repo.path(".claude").exists());
    repo.apply(EXISTING);
    assert_round_trip(&repo);
    for (path, text) in state(&repo).into_iter().filter(|it| !it.0.ends_with("Cargo.toml")) {
        fs::write(path, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    }
    assert_round_trip(&repo);
}

#[test]
fn what_was_there_stays_beside_what_is_added() {
    let repo = Repo::new("//- src/lib.rs crate");
    repo.apply(EXISTING);
    for client in CLIENTS {
        repo.keelson(&format!("setup {client}")).succeeds();
    }
    let after_edits = &json_in(&repo, ".claude/settings.json")["hooks"]["PostToolUse"];
    assert_eq!(after_edits[0]["hooks"][0]["command"], "cargo fmt");
    assert_eq!(after_edits[1]["matcher"], "Edit|Write|Bash");
    assert_eq!(
        json_in(&repo, ".mcp.json")["mcpServers"],
        json!({ "docs": { "command": "docs" }, "keelson": { "command": "keelson", "args": ["mcp"] } })
    );
    assert_has(&repo.read(".codex/config.toml"), &["# Local.", "[mcp_servers.keelson]\ncommand"]);
    assert_has(&repo.read("opencode.jsonc"), &["// Ours.", "/* For now. */", "\"keelson\""]);
    assert!(!repo.path("opencode.json").exists());
}

#[test]
fn an_entry_that_its_user_changed_is_neither_replaced_nor_removed() {
    let repo = Repo::new("//- src/lib.rs crate");
    repo.keelson("setup codex").succeeds();
    repo.replace(".codex/config.toml", "\"keelson\"", "\"/opt/keelson\"");
    repo.replace(".codex/hooks.json", "30", "90");
    repo.keelson("setup codex").says("kept your own mcp_servers.keelson").never_says("  + ");
    repo.keelson("setup codex --undo").says("kept your own hooks.SessionStart");
    assert_has(&repo.read(".codex/config.toml"), &["/opt/keelson"]);
    assert_eq!(json_in(&repo, ".codex/hooks.json")["hooks"].as_object().unwrap().len(), 1);
}

#[test]
fn a_file_that_cannot_be_read_changes_nothing() {
    let repo = Repo::new("//- src/lib.rs crate");
    for (text, cause) in [
        ("{\n  \"mcpServers\": {", "line 2"),
        ("[]", "no object"),
        ("{ \"mcpServers\": [] }", "`mcpServers` must be an object"),
    ] {
        repo.write(".mcp.json", text);
        let before = state(&repo);
        repo.keelson("setup claude-code").exits(2).says(".mcp.json").says(cause);
        assert_eq!(state(&repo), before);
    }
}

#[test]
fn the_written_command_runs_the_hook_and_passes_where_keelson_is_missing() {
    let repo = Repo::new("//- src/lib.rs crate");
    repo.served().keelson("setup claude-code").succeeds();
    let settings = json_in(&repo, ".claude/settings.json");
    let line = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    let input = Agent::claude(&repo, "one").input("SessionStart", json!({ "source": "startup" }));
    let run = |checkout: Checkout| {
        Running::fed(checkout.command("/bin/sh").args(["-c", line]), &input).finish().succeeds()
    };
    run(with_keelson_on_path(&repo)).says("You are `main`");
    assert_eq!(run(repo.with_env("PATH", "/nowhere")).stdout, "");
}

#[test]
fn the_plugin_holds_what_setup_writes() {
    let repo = Repo::new("//- src/lib.rs crate");
    repo.keelson("setup claude-code").succeeds();
    let plugin = project_root().join("editors/claude-code");
    for (written, shipped) in
        [(".claude/settings.json", "hooks/hooks.json"), (".mcp.json", ".mcp.json")]
    {
        expect_test::expect_file![plugin.join(shipped)].assert_eq(&repo.read(written));
    }
}

#[test]
fn opencodes_switch_for_language_servers_is_kept() {
    let (repo, ..) = super::swarm();
    for (switch, has_server) in [(true, true), (false, false)] {
        let before = format!("{{\"lsp\": {switch}}}\n");
        repo.write("opencode.json", &before);
        repo.keelson("setup opencode").succeeds();
        assert_eq!(repo.read("opencode.json").contains("errors_only"), has_server);
        repo.keelson("setup opencode --undo").succeeds();
        assert_eq!((repo.read("opencode.json"), repo.path(".opencode").exists()), (before, false));
    }
}

#[test]
fn codex_passes_on_the_settings_of_tls() {
    let (repo, ..) = super::swarm();
    repo.keelson("setup codex").succeeds();
    repo.replace(".codex/config.toml", "\"PGSSLMODE\", ", "");
    repo.keelson("doctor").says("no `PGSSL*` variable");
}
