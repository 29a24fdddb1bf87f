//! Asking before writing.

use super::{ESCAPE, UVARINT, database};
use crate::support::varint_reader;

#[test]
fn words_signatures_and_snippets_search_the_base_and_every_change() {
    let repo = database();
    repo.write("core/src/lib.rs", ESCAPE);
    repo.commit("Escape HTML");
    repo.worktree("storage").write("pager/src/lib.rs", UVARINT);
    let asker = repo.worktree("asker");
    let best = |text: &str| {
        let run = crate::support::Run::of(asker.keelson_command("--format json similar").arg(text));
        let best = &run.succeeds().json()["matches"][0];
        format!("{} {}", best["symbol"], best["worker"])
    };
    assert_eq!(best("quote ampersands for HTML"), r#""escape_html" null"#);
    assert_eq!(best("fn(&str) -> String"), r#""escape_html" null"#);
    assert_eq!(best("read a varint from a buffer"), r#""decode_uvarint" "storage""#);
    assert_eq!(
        best("fn next(input: &[u8]) -> Option<(u64, usize)>"),
        r#""decode_uvarint" "storage""#
    );
    assert_eq!(best(&varint_reader("take")), r#""decode_uvarint" "storage""#);
    assert_eq!(best("0x7f"), r#""decode_uvarint" "storage""#);
    let draft = varint_reader("take") + &ESCAPE.replace("escape_html", "quote");
    assert_eq!(best(&draft), r#""escape_html" null"#);
    assert_eq!(best("schedule garbage collection"), "null null");
    assert_eq!(best(&"{(".repeat(20_000)), "null null");
    asker.keelson("similar ' '").exits(2);
}

#[test]
fn prose_is_matched_by_comments_compounds_and_the_kind_of_answer() {
    let repo = database();
    let code = "
        fn page_flags(page: &Page) -> u8 { page.header.flags & DIRTY }
        fn needs_write(page: &Page) -> bool { page.header.flags & DIRTY != 0 }
        fn frame_size(table: &Table, id: u32) -> Option<u32> { table.frames.len(id) }
        fn lookup_frame(table: &Table, id: u32) -> Option<u32> { table.frames.at(id) }
        fn wait(attempt: u32) -> u32 { attempt * 2 }
        fn pause(attempt: u32) -> u32 {
            // Avoids a thundering herd.
            attempt * 3
        }
    ";
    repo.write("core/src/lib.rs", code);
    let best = |text: &str| repo.json(&format!("similar '{text}'"))["matches"][0]["symbol"].take();
    assert_eq!(best("get the dirty flags of a page"), "page_flags");
    assert_eq!(best("tell whether the flags of a page are dirty"), "needs_write");
    assert_eq!(best("wait if it is dirty"), "wait");
    assert_eq!(best("look up a frame in the table"), "lookup_frame");
    assert_eq!(best("space out attempts against a thundering herd"), "pause");
}
