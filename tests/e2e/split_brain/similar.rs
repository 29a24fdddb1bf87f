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
    assert_eq!(best("schedule garbage collection"), "null null");
    assert_eq!(best(&"{(".repeat(20_000)), "null null");
    asker.keelson("similar ' '").exits(2);
}
