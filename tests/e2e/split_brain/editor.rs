//! A twin in an editor: the diagnostic, the hover, the jump and the waiver.

use serde_json::json;

use super::{database, drifted_reader};
use crate::support::{uri, varint_reader};

#[test]
fn an_unsaved_twin_of_another_workers_code_can_be_seen_visited_and_waived() {
    const PATH: &str = "wal/src/lib.rs";
    let repo = database();
    let [storage, log] = ["storage", "log"].map(|name| repo.worktree(name));
    storage.write("pager/src/lib.rs", varint_reader("read_varint"));
    let (mut editor, text) = (log.lsp(), drifted_reader("frame_length"));
    editor.open(PATH);
    editor.change(PATH, &text);
    let diagnostic = editor.wait_for_rule(PATH, "split-brain");
    assert_eq!((diagnostic.severity, diagnostic.line), (2, 0));

    let name = editor.position(PATH, 0, 9);
    let hover = editor.request("textDocument/hover", name.clone());
    let hover = hover["contents"]["value"].as_str().unwrap();
    let is_difference =
        |row: &str| ["shift > 56", " | ", "shift >= 64"].iter().all(|it| row.contains(it));
    assert!(hover.lines().any(is_difference), "{hover}");
    let targets = editor.request("textDocument/definition", name);
    assert_eq!(targets[0]["uri"], uri(&storage.path("pager/src/lib.rs")));

    let parameters = json!({
        "textDocument": {"uri": editor.uri(PATH)},
        "range": diagnostic.json["range"],
        "context": {"diagnostics": [diagnostic.json]},
    });
    let actions = editor.request("textDocument/codeAction", parameters);
    let waiver = actions[0]["edit"]["changes"][editor.uri(PATH)][0]["newText"].as_str().unwrap();
    editor.change(PATH, &format!("{waiver}{text}"));
    assert_eq!(editor.pull(PATH), []);
}

#[test]
fn the_hover_shows_a_difference_at_the_end_of_a_long_line_in_a_long_function() {
    let function = |last: &str| {
        let steps = (0..60).map(|at| format!("    total = mix(total, page[{at}]);\n"));
        let end = format!("finish(total, page.len(), page.first(), page.last(), {last})");
        format!(
            "pub fn checksum(page: &[u8]) -> u32 {{\n{}    {end}\n}}\n",
            steps.collect::<String>()
        )
    };
    let repo = database();
    repo.write("pager/src/lib.rs", function("1111"));
    repo.write("wal/src/lib.rs", function("2222"));
    let mut editor = repo.lsp();
    let name = editor.position("wal/src/lib.rs", 0, 9);
    let hover = editor.request("textDocument/hover", name)["contents"]["value"].to_string();
    assert!(hover.contains("2222)") && hover.contains("1111)"), "{hover}");
}
