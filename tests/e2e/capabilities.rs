//! An LSP client gets only what it has declared, and an answer to every request.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Client, Repo, constants};

const LINKS: &str = "/* one\rtwo */\n#[decision(\"page-sise\" /* kept */)]\npub fn a() {}\n#[decision(\"page-size\")]\npub fn b() {}\n";

fn linked() -> Repo {
    let repo = Repo::new("//- src/lib.rs crate\n//- docs/decisions/page-size.md\n# Page size");
    repo.write("src/lib.rs", LINKS);
    repo.keelson("decision seal page-size").succeeds();
    repo
}

fn actions(editor: &mut Client) -> Value {
    let place = editor.position("src/lib.rs", 2, 14);
    let range = json!({"start": place["position"], "end": place["position"]});
    let parameters = json!({"textDocument": place["textDocument"], "range": range, "context": {"diagnostics": []}});
    editor.request("textDocument/codeAction", parameters)
}

#[test]
fn a_client_that_declares_nothing_gets_the_plainest_forms() {
    let repo = linked();
    let mut editor = repo.lsp_with(json!({"capabilities": {}}));
    let mut link = editor.position("src/lib.rs", 4, 14);
    assert_eq!(editor.request("textDocument/hover", link.clone())["contents"]["kind"], "plaintext");
    assert_eq!(actions(&mut editor), json!([]));
    link["newName"] = "page-bytes".into();
    let id = editor.send("textDocument/rename", link);
    assert!(editor.reply(id).unwrap_err().to_string().contains("cannot move files"));
    let id = editor.send("$/ping", json!({}));
    assert_eq!(editor.reply(id).unwrap_err()["code"], -32601);
}

#[test]
fn a_fix_is_a_command_where_literals_are_not_declared_and_counts_lines_as_lsp_does() {
    let repo = linked();
    let mut editor = repo.lsp_with(json!({"capabilities": {"workspace": {"applyEdit": true}}}));
    let command = actions(&mut editor)[0].take();
    editor.send("workspace/executeCommand", command);
    let applied = editor.wait_until(|it| {
        it.received.iter().find(|it| it["method"] == "workspace/applyEdit").cloned()
    });
    let range = json!({"start": {"line": 2, "character": 11}, "end": {"line": 2, "character": 22}});
    assert_eq!(
        applied["params"]["edit"]["changes"][editor.uri("src/lib.rs")],
        json!([{"range": range, "newText": "\"page-size\""}])
    );
}

#[test]
fn unsaved_text_outlasts_its_worktrees_absence() {
    let repo = Repo::new("//- src/lib.rs crate\n");
    let (worker, away) = (repo.worktree("worker"), repo.beside("away"));
    let mut editor = worker.lsp();
    editor.open_with("src/lib.rs", &constants(2_000));
    editor.wait_for_rule("src/lib.rs", "megafile");
    fs::rename(worker.root(), away.root()).unwrap();
    repo.served().keelson("check").says("`worker` cannot be found");
    fs::rename(away.root(), worker.root()).unwrap();
    worker.served().findings("megafiles").single();
}

#[test]
fn no_connection_can_record_a_verification() {
    let repo = Repo::new("//- src/lib.rs crate\n");
    let mut editor = repo.lsp();
    let id = editor.send("keelson/break/recordVerify", json!({"accepted": ["a"], "rejected": []}));
    assert_eq!(editor.reply(id).unwrap_err()["code"], -32601);
}
