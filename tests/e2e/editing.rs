//! One editor's session: positions, incremental sync, and diagnostics that follow the disk.

use serde_json::json;

use crate::support::{Repo, constants, varint_reader};

const LIB: &str = "src/lib.rs";

#[test]
fn positions_are_counted_in_the_negotiated_encoding() {
    let repo = Repo::new("//- src/lib.rs crate");
    let before = "/* é🦀 */ pub fn ";
    repo.write(LIB, varint_reader("decode_uvarint").replace("pub fn ", before));
    repo.write("src/frame.rs", varint_reader("read_varint"));
    for (offered, agreed, start) in [
        (json!(null), "utf-16", before.encode_utf16().count()),
        (json!(["utf-8", "utf-16"]), "utf-8", before.len()),
        (json!(["utf-32", "utf-16"]), "utf-32", before.chars().count()),
    ] {
        let mut editor =
            repo.lsp_with(json!({"capabilities": {"general": {"positionEncodings": offered}}}));
        let encoding = &editor.initialized["capabilities"]["positionEncoding"];
        assert_eq!(encoding.as_str().unwrap_or("utf-16"), agreed);
        editor.open(LIB);
        let start = start as u32;
        editor.edit(LIB, (0, start), (0, start + "decode".len() as u32), "get");
        let twin = editor.pull(LIB).remove(0);
        assert!(twin.message.contains("`get_uvarint`"), "{twin:?}");
        let range = ["start", "end"].map(|end| twin.json["range"][end]["character"].as_u64());
        assert_eq!(range, [start, start + 11].map(|it| Some(it.into())), "in {agreed}");
        editor.shutdown();
    }
}

#[test]
fn a_burst_of_keys_is_applied_in_order() {
    let repo = Repo::new("//- src/lib.rs crate");
    repo.write("src/frame.rs", varint_reader("read_varint"));
    let mut editor = repo.lsp();
    editor.open(LIB);
    for (line, text) in (0..).zip(varint_reader("decode_uvarint").lines()) {
        for (at, key) in (0..).zip(text.chars().map(String::from).chain(["\r\n".to_owned()])) {
            editor.edit(LIB, (line, at), (line, at), &key);
        }
    }
    let found = editor.pull(LIB);
    assert!(found.len() == 1 && found[0].message.contains("`decode_uvarint`"), "{found:#?}");
}

#[test]
fn an_editor_that_pulls_is_told_when_to_pull_again() {
    let repo = Repo::new("//- src/lib.rs crate");
    let mut editor = repo.lsp_with(json!({"capabilities": {
        "textDocument": {"diagnostic": {}},
        "workspace": {"diagnostics": {"refreshSupport": true}},
    }}));
    assert!(editor.initialized["capabilities"]["diagnosticProvider"].is_object());
    editor.open_with(LIB, &constants(20));
    assert_eq!(editor.pull(LIB), []);

    repo.write("keelson.toml", "[megafiles]\nmax-lines = 10\n");
    editor.received.clear();
    loop {
        editor.wait_until(|editor| {
            editor
                .received
                .iter()
                .find(|it| it["method"] == "workspace/diagnostic/refresh")
                .cloned()
        });
        editor.received.clear();
        if editor.pull(LIB).iter().any(|it| it.code == "megafile") {
            break;
        }
    }
    assert_eq!(editor.pushed(LIB), [], "it would show each diagnostic twice");
}

#[test]
fn diagnostics_follow_a_shell_and_git() {
    let repo = Repo::new("//- src/lib.rs crate");
    let mut editor = repo.lsp();
    assert_eq!(editor.pull(LIB), []);
    repo.git("switch --quiet -c long");
    repo.write(LIB, constants(2000));
    editor.wait_for_rule(LIB, "megafile");

    repo.git("mv src source");
    editor.wait_for_rule("source/lib.rs", "megafile");
    editor.wait_for(LIB, <[_]>::is_empty);

    repo.commit("Grow");
    repo.git("switch --quiet main");
    editor.wait_for("source/lib.rs", <[_]>::is_empty);
    repo.write(LIB, constants(2000));
    editor.wait_for_rule(LIB, "megafile");
}

#[test]
fn two_editors_in_one_checkout_each_see_their_own_text() {
    let repo = Repo::new("//- src/lib.rs crate");
    let (mut first, mut second) = (repo.lsp(), repo.lsp());
    first.open_with(LIB, &constants(2000));
    second.open(LIB);
    first.wait_for_rule(LIB, "megafile");
    assert_eq!(second.pull(LIB), []);
    first.close(LIB);
    first.wait_for(LIB, <[_]>::is_empty);
}

#[test]
fn a_file_that_was_never_saved_is_checked() {
    let repo = Repo::new("//- src/lib.rs crate");
    let mut editor = repo.lsp();
    editor.open_with("src/new.rs", &constants(2000));
    editor.wait_for_rule("src/new.rs", "megafile");
}
