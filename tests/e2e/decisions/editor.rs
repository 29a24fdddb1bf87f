//! Links and decisions in an editor.

use serde_json::{Value, json};

use super::{PAGE_SIZE, TEXT, linked_repo, sealed};
use crate::support::Client;

const PAGER: &str = "pager/src/lib.rs";

fn ask(
    editor: &mut Client,
    method: &str,
    path: &str,
    (line, character): (u32, u32),
    extra: Value,
) -> Value {
    let mut parameters = editor.position(path, line, character);
    parameters.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
    editor.request(&format!("textDocument/{method}"), parameters)
}

/// Every `newText` in a reply, wherever the server's capabilities put it.
fn new_texts(reply: &Value) -> Vec<&str> {
    match reply {
        Value::Object(fields) if fields.contains_key("newText") => {
            Vec::from_iter(reply["newText"].as_str())
        }
        Value::Object(fields) => fields.values().flat_map(new_texts).collect(),
        Value::Array(items) => items.iter().flat_map(new_texts).collect(),
        _ => Vec::new(),
    }
}

fn fixes(editor: &mut Client, path: &str, line: u32) -> Value {
    let range = json!({ "start": { "line": line, "character": 0 }, "end": { "line": line + 1, "character": 0 } });
    ask(
        editor,
        "codeAction",
        path,
        (line, 0),
        json!({ "range": range, "context": { "diagnostics": [] } }),
    )
}

#[test]
fn a_link_leads_to_its_decision_and_back() {
    let repo = linked_repo();
    let mut editor = repo.lsp();
    let hover = ask(&mut editor, "hover", PAGER, (1, 14), Value::Null).to_string();
    assert!(hover.contains("Pages are 4 KiB.") && !hover.contains("digest="), "{hover}");
    let definition = &ask(&mut editor, "definition", "wal/src/lib.rs", (0, 30), Value::Null)[0];
    assert_eq!(
        (&definition["uri"], &definition["range"]["start"]["line"]),
        (&json!(editor.uri(PAGE_SIZE)), &json!(4))
    );
    let context = json!({ "context": { "includeDeclaration": false } });
    assert_eq!(
        ask(&mut editor, "references", PAGE_SIZE, (2, 0), context).as_array().unwrap().len(),
        2
    );
    assert_eq!(
        ask(&mut editor, "codeLens", PAGE_SIZE, (0, 0), Value::Null)[0]["command"]["title"],
        "2 links"
    );
}

#[test]
fn completion_gives_the_full_id_and_the_current_revision() {
    let repo = linked_repo();
    repo.write("docs/decisions/0007-locks.md", sealed(TEXT, Some("Finer locks")));
    let mut editor = repo.lsp();
    editor.open(PAGER);
    for (typed, expected) in [
        ("#[decision(\"", &["0007-locks\", rev = 2", "page-size\""][..]),
        ("#[decision(\"ADR-7", &["0007-locks\", rev = 2"]),
        ("decision_link!(\"page-size#", &["page-size#page-size\"", "page-size#overflow\""]),
        ("make_decision(\"", &[]),
    ] {
        editor.change(PAGER, &format!("{typed}\npub struct Page;\n"));
        assert_eq!(
            new_texts(&ask(&mut editor, "completion", PAGER, (0, typed.len() as u32), Value::Null)),
            expected
        );
    }
}

#[test]
fn rename_moves_the_document_its_links_and_its_citations() {
    let repo = linked_repo();
    repo.write(
        "docs/decisions/old.md",
        "---\nstatus: superseded by page-size\n---\nOn page-size.\n",
    );
    let capabilities = json!({ "workspace": { "workspaceEdit": { "documentChanges": true, "resourceOperations": ["create", "rename"] } } });
    let mut editor = repo.lsp_with(json!({ "capabilities": capabilities }));
    let edit = ask(&mut editor, "rename", PAGER, (1, 14), json!({ "newName": "pages" }));
    let mut texts = new_texts(&edit);
    texts.sort();
    assert_eq!(texts, ["\"pages\"", "\"pages#overflow\"", "pages"]);
    assert!(edit.to_string().contains(&editor.uri("docs/decisions/pages.md")), "{edit}");
}

#[test]
fn an_editor_that_cannot_move_files_is_told_why_it_cannot_rename() {
    let repo = linked_repo();
    let capabilities = json!({
        "workspace": { "workspaceEdit": { "documentChanges": true } },
        "textDocument": { "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } } },
    });
    let mut editor = repo.lsp_with(json!({ "capabilities": capabilities }));
    let mut parameters = editor.position(PAGER, 1, 14);
    parameters["newName"] = json!("pages");
    let id = editor.send("textDocument/rename", parameters);
    let error = editor.reply(id).unwrap_err().to_string();
    assert!(error.contains("cannot move files") && error.contains("pages.md"), "{error}");
}

#[test]
fn only_a_decision_is_offered_for_renaming() {
    let repo = linked_repo();
    let mut editor = repo.lsp();
    let mut name_at =
        |path, at| ask(&mut editor, "prepareRename", path, at, Value::Null)["placeholder"].clone();
    assert_eq!(name_at("wal/src/lib.rs", (0, 40)), "page-size");
    assert_eq!(name_at(PAGE_SIZE, (0, 4)), "page-size");
    assert_eq!(name_at(PAGER, (2, 12)), Value::Null);
}

#[test]
fn quick_fixes_seal_revise_ack_and_correct() {
    let repo = linked_repo();
    let mut editor = repo.lsp();
    let first = repo.read(PAGE_SIZE);
    let edited = first.replace("4 KiB", "8 KiB");
    editor.open(PAGER);
    editor.open_with(PAGE_SIZE, TEXT);
    assert_eq!(format!("{TEXT}{}", new_texts(&fixes(&mut editor, PAGER, 1)).concat()), first);

    editor.change(PAGE_SIZE, &edited);
    let offered = fixes(&mut editor, PAGE_SIZE, 0);
    let [editorial, revision] = new_texts(&offered)[..] else { panic!("{offered}") };
    editor.change(PAGE_SIZE, &format!("{edited}{editorial}"));
    assert!(editor.pull(PAGER).is_empty());
    editor.change(PAGE_SIZE, &format!("{edited}{revision}"));
    assert_eq!(new_texts(&fixes(&mut editor, PAGER, 1)), ["\"page-size\", rev = 2"]);

    editor.change(PAGER, "#[decision(\"page-szie\")]\npub struct Page;\n");
    assert_eq!(new_texts(&fixes(&mut editor, PAGER, 0)), ["\"page-size\", rev = 2"]);
}

#[test]
fn an_edit_is_for_the_buffer_and_names_its_version() {
    let repo = linked_repo();
    repo.replace(PAGER, "\"page-size\"", "\"page-size\", /* Checked. */ rev = 1");
    repo.keelson("decision revise page-size --why Larger").succeeds();
    let capabilities = json!({
        "workspace": { "workspaceEdit": { "documentChanges": true } },
        "textDocument": { "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } } },
    });
    let mut editor = repo.lsp_with(json!({ "capabilities": capabilities }));
    editor.open(PAGER);
    editor.wait_for_rule(PAGER, "stale-link");
    // The editor does not reload the file.
    repo.write(PAGER, format!("// One more line.\n{}", repo.read(PAGER)));
    repo.served().check();

    let offered = fixes(&mut editor, PAGER, 1);
    let change = &offered[0]["edit"]["documentChanges"][0];
    assert!(change["textDocument"]["version"].is_number(), "{offered}");
    let number = &change["edits"][1];
    assert_eq!(number["range"]["start"], json!({ "line": 1, "character": 45 }), "{offered}");
    assert_eq!(number["newText"], "2");
    assert_eq!(repo.served().check().of("stale-link").places()[0], format!("stale-link {PAGER}:3"));
}
