//! One editor's side of LSP: sync, encodings, spellings, pulls, progress and cancellation.

use serde_json::{Value, json};

use crate::support::{Client, Repo, uri};

const FIXTURE: &str = "
    //- docs/decisions/page-size.md
    # Page size

    Pages are 4 KiB.
    //- pager/src/lib.rs crate
    pub fn read() {}
";
const LIB: &str = "pager/src/lib.rs";
const STALE: &str = "#[keelson_macros::decision(\"missing\")]\npub fn read() {}\n";

fn pushes<'a>(editor: &'a Client, uri: &str) -> Vec<&'a Value> {
    let all = editor.received.iter().filter(|it| it["method"] == "textDocument/publishDiagnostics");
    all.map(|it| &it["params"]).filter(|it| it["uri"] == uri).collect()
}

fn await_push(editor: &mut Client, path: &str, version: i64) -> Value {
    let uri = editor.uri(path);
    editor.wait_until(|it| {
        let push = pushes(it, &uri).into_iter().find(|push| push["version"] == version);
        push.map(|push| push["diagnostics"].clone())
    })
}

#[test]
fn every_open_and_change_is_answered_even_with_nothing() {
    let repo = Repo::new(FIXTURE);
    let mut editor = repo.lsp();
    for path in [LIB, "notes.txt", "../home/outside.rs"] {
        editor.open_with(path, "pub fn read() {}\n");
        assert_eq!(await_push(&mut editor, path, 1), json!([]));
        editor.change(path, "pub fn read() {}\n\n");
        assert_eq!(await_push(&mut editor, path, 2), json!([]));
    }
    editor.shutdown();
}

#[test]
fn keystrokes_arrive_in_order_and_closing_returns_to_the_disk() {
    let repo = Repo::new(FIXTURE);
    let mut editor = repo.lsp();
    editor.open(LIB);
    let typed = format!("/* {} */ #[keelson_macros::decision(\"abcdefghij\")] ", "x".repeat(200));
    for (column, key) in (0..).zip(typed.chars()) {
        editor.edit(LIB, (0, column), (0, column), &key.to_string());
    }
    editor.edit(LIB, (99, 5), (120, 0), "// past the end\n");
    editor.wait_for(LIB, |all| all.iter().any(|it| it.message.contains("`abcdefghij`")));
    repo.served().keelson("check").succeeds();

    editor.close(LIB);
    editor.wait_for(LIB, |all| all.is_empty());
}

#[test]
fn columns_follow_the_negotiated_encoding() {
    let repo = Repo::new(FIXTURE);
    let column = |encoding: &str| {
        let general = json!({"positionEncodings": ["unknown", encoding]});
        let mut editor = repo.lsp_with(json!({"capabilities": {"general": general}}));
        assert_eq!(editor.initialized["capabilities"]["positionEncoding"], encoding);
        editor.open_with(LIB, &format!("/*🦀*/{STALE}"));
        editor.pull(LIB)[0].json["range"]["start"]["character"].as_u64().unwrap()
    };
    let characters = column("utf-32");
    assert_eq!([column("utf-16"), column("utf-8")], [characters + 1, characters + 3]);
}

#[test]
fn a_client_hears_back_in_its_own_spelling() {
    let repo = Repo::new(FIXTURE);
    repo.write("pager/src/other.rs", STALE);
    let link = repo.beside("mon dépôt");
    std::os::unix::fs::symlink(repo.root(), link.root()).unwrap();
    let mut editor = link.lsp();
    editor.wait_for_rule("pager/src/other.rs", "stale-link");

    editor.open(LIB);
    let raw = format!("file://{}", link.path(LIB).display());
    let document = json!({"uri": raw, "languageId": "rust", "version": 1, "text": STALE});
    editor.notify("textDocument/didOpen", json!({"textDocument": document}));
    let pulled = editor.request("textDocument/diagnostic", json!({"textDocument": {"uri": raw}}));
    assert_eq!(pulled["items"][0]["code"], "stale-link");
}

#[test]
fn another_scheme_is_not_the_file() {
    let repo = Repo::new(FIXTURE);
    let mut editor = repo.lsp();
    let old_version = editor.uri(LIB).replace("file:", "git:");
    let document = json!({"uri": old_version, "languageId": "rust", "version": 1, "text": STALE});
    editor.notify("textDocument/didOpen", json!({"textDocument": document}));
    assert_eq!(editor.request("keelson/check", Value::Null)["findings"], json!([]));
}

#[test]
fn a_client_that_pulls_is_told_when_and_gets_no_second_copy() {
    let repo = Repo::new(FIXTURE);
    let mut editor = repo.lsp_with(json!({"capabilities": {
        "textDocument": {"diagnostic": {}},
        "workspace": {"diagnostics": {"refreshSupport": true}},
    }}));
    editor.open_with(LIB, STALE);
    editor.wait_until(|it| {
        it.received.iter().any(|it| it["method"] == "workspace/diagnostic/refresh").then_some(())
    });
    assert_eq!(editor.pull(LIB)[0].code, "stale-link");
    assert_eq!(pushes(&editor, &editor.uri(LIB)), Vec::<&Value>::new());
}

#[test]
fn a_waiting_request_holds_up_nothing_and_can_be_cancelled() {
    let repo = Repo::new(FIXTURE);
    let mut editor = repo.lsp();
    let waits: Vec<_> =
        (0..8).map(|_| editor.send("keelson/inbox", json!({"wait": true}))).collect();
    editor.request("keelson/status", json!({}));
    for id in waits {
        editor.notify("$/cancelRequest", json!({"id": id}));
        assert_eq!(editor.reply(id).unwrap_err()["code"], -32800);
    }
    editor.shutdown();
}

#[test]
fn the_relay_takes_its_repository_and_worker_from_the_editor() {
    let repo = Repo::new(FIXTURE);
    repo.served().check();
    let asked = json!({"rootUri": uri(repo.root()), "initializationOptions": {"worker": "asked"}});
    let home = repo.beside("home");
    for (from, worker) in [(home.clone(), "asked"), (home.with_env("KEELSON_WORKER", "set"), "set")]
    {
        let reply = from.lsp_with(asked.clone()).request("keelson/check", json!({}));
        assert_eq!([&reply["worker"], &reply["files"]], [&json!(worker), &json!(1)]);
    }
    let mut rootless = repo.lsp_with(json!({"rootUri": null}));
    assert_eq!(rootless.request("keelson/check", json!({}))["worker"], "main");
}

#[test]
fn a_large_batch_is_reported_as_progress() {
    let repo = Repo::new(FIXTURE);
    let mut editor = repo.lsp_with(json!({"capabilities": {"window": {"workDoneProgress": true}}}));
    editor.request("keelson/status", json!({}));
    let staging = repo.beside("staging");
    for file in 0..300 {
        let items = (0..40).map(|n| format!("pub const C{file}_{n}: u32 = {n};\n"));
        staging.write(&format!("m{file}.rs"), items.collect::<String>());
    }
    std::fs::rename(staging.root(), repo.path("pager/src/many")).unwrap();

    let kinds = |editor: &Client| -> Vec<Value> {
        let reports = editor.received.iter().filter(|it| it["method"] == "$/progress");
        reports.map(|it| it["params"]["value"]["kind"].clone()).collect()
    };
    editor.wait_until(|it| kinds(it).contains(&json!("end")).then_some(()));
    assert_eq!(kinds(&editor)[0], "begin");
}

#[test]
fn a_fix_is_a_code_action_and_a_link_has_a_definition() {
    let repo = Repo::new(FIXTURE);
    let mut editor = repo.lsp();
    editor.open_with(LIB, &STALE.replace("missing", "page-sise"));
    let range = editor.wait_for_rule(LIB, "stale-link").json["range"].clone();
    let document = json!({"uri": editor.uri(LIB)});
    let asked = json!({"textDocument": document, "range": range, "context": {"diagnostics": []}});
    let actions = editor.request("textDocument/codeAction", asked);
    let edit = &actions[0]["edit"]["changes"][editor.uri(LIB)][0];
    let at = |end: &str| (0, edit["range"][end]["character"].as_u64().unwrap() as u32);
    editor.edit(LIB, at("start"), at("end"), edit["newText"].as_str().unwrap());

    let found = editor.request("textDocument/definition", editor.position(LIB, 0, 31));
    assert_eq!(found[0]["uri"], editor.uri("docs/decisions/page-size.md"));
}
