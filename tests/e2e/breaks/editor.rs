//! What the author and an owner see in their editors.

use serde_json::{Value, json};

use super::{CRATES, add_parameter, owner};
use crate::support::{Checkout, Client, Repo};

fn actions(editor: &mut Client, path: &str, line: u64) -> Vec<Value> {
    let range =
        json!({"start": {"line": line, "character": 0}, "end": {"line": line + 1, "character": 0}});
    let parameters = json!({"textDocument": {"uri": editor.uri(path)}, "range": range, "context": {"diagnostics": []}});
    editor.request("textDocument/codeAction", parameters).as_array().cloned().unwrap_or_default()
}

/// The text edits anywhere in a code action.
fn edits(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(fields) if fields.contains_key("newText") => vec![value],
        Value::Object(fields) => fields.values().flat_map(edits).collect(),
        Value::Array(items) => items.iter().flat_map(edits).collect(),
        _ => Vec::new(),
    }
}

/// Applies every quick fix in a file, each of which stays on one line.
fn fix_all(worker: &Checkout, editor: &mut Client, path: &str) {
    let mut lines: Vec<String> = worker.read(path).lines().map(|it| format!("{it}\n")).collect();
    let actions = Value::Array(
        (0..lines.len() as u64).flat_map(|line| actions(editor, path, line)).collect(),
    );
    let at =
        |edit: &Value, end: &str, unit: &str| edit["range"][end][unit].as_u64().unwrap() as usize;
    let mut edits = edits(&actions);
    edits.sort_by_key(|it| (at(it, "start", "line"), at(it, "start", "character")));
    edits.dedup();
    for edit in edits.into_iter().rev() {
        let columns = at(edit, "start", "character")..at(edit, "end", "character");
        lines[at(edit, "start", "line")].replace_range(columns, edit["newText"].as_str().unwrap());
    }
    worker.write(path, lines.concat());
}

#[test]
fn an_unsaved_change_shows_in_both_editors() {
    let repo = Repo::new(CRATES);
    let (cora, mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    let (mut author, mut user) = (cora.lsp(), mia.lsp());
    user.open("middle/src/lib.rs");
    author.open_with(
        "pager/src/lib.rs",
        &cora.read("pager/src/lib.rs").replace("page: u32", "page: u32, _: bool"),
    );
    let seen = user.wait_for_rule("middle/src/lib.rs", "upstream-break");
    assert_eq!((seen.severity, seen.line), (3, 1));
    author.wait_for_rule("pager/src/lib.rs", "unlicensed-break");
    let lenses = author.request(
        "textDocument/codeLens",
        json!({"textDocument": {"uri": author.uri("pager/src/lib.rs")}}),
    );
    assert_eq!(lenses[0]["command"]["title"], "API change: 3 uses, owned by mia");
}

#[test]
fn an_editor_that_cannot_create_files_gets_the_record_as_a_plain_edit() {
    let repo = Repo::new(CRATES);
    let (cora, _mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    add_parameter(&cora);
    let capabilities = json!({
        "workspace": { "workspaceEdit": { "documentChanges": true } },
        "textDocument": { "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } } },
    });
    let mut editor = cora.lsp_with(json!({ "capabilities": capabilities }));
    let edit = &actions(&mut editor, "pager/src/lib.rs", 0)[0]["edit"];
    assert!(edit["changes"].to_string().contains("/.keelson/breaks/"), "{edit}");
    assert_eq!(edit["documentChanges"], Value::Null);
}

#[test]
fn the_declaring_action_writes_a_record_that_wants_its_reason() {
    let repo = Repo::new(CRATES);
    let (cora, _mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "middle"));
    add_parameter(&cora);
    let mut editor = cora.lsp();
    editor.open("pager/src/lib.rs");
    let action = &actions(&mut editor, "pager/src/lib.rs", 0)[0];
    let record = ".keelson/breaks/pager-read.toml";
    assert!(action["edit"].to_string().contains(record), "{action}");
    cora.write(record, edits(action)[0]["newText"].as_str().unwrap());
    cora.keelson("check").exits(1).says("fill in `why`");
    cora.replace(record, "why = \"\"", "why = \"Reads can skip the cache\"");
    cora.keelson("check").succeeds();
}

#[test]
fn renames_and_moves_get_quick_fixes_once_they_are_due() {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn read(_: u32) {}
        pub struct Lock;
        pub struct Page { pub size: u8 }
        impl Page { pub fn len(&self) {} }
        //- user/src/lib.rs crate deps:pager
        use pager::{Lock, Page, read};
        pub fn load(size: u8, _: Lock, _: pager::Lock) {
            read(1);
            Page { size }.len();
        }
        ",
    );
    let (cora, mia) = (owner(&repo, "cora", "pager"), owner(&repo, "mia", "user"));
    for (old, new) in [
        ("read", "fetch"),
        ("pub struct Lock;", "pub mod sync { pub struct Lock; }"),
        ("size", "bytes"),
        ("len", "count"),
    ] {
        cora.replace("pager/src/lib.rs", old, new);
    }
    cora.keelson("break declare tidy --why 'Clearer names'").succeeds();
    cora.commit("Tidy");
    let mut editor = mia.lsp();
    assert_eq!(editor.wait_for_rule("user/src/lib.rs", "upstream-break").severity, 2);
    assert_eq!(actions(&mut editor, "user/src/lib.rs", 0), [] as [Value; 0]);

    mia.merge("cora");
    mia.cargo("check").fails();
    fix_all(&mia, &mut editor, "user/src/lib.rs");
    mia.cargo("check").succeeds();
    mia.check().assert_none();
}
