//! The matches that `duplicates` leaves out, and how to see them.

use super::{ESCAPE, database, symbols};
use crate::support::varint_reader;

#[test]
fn weak_matches_are_counted_and_listed_on_request_below_the_others() {
    let repo = database();
    repo.write("core/src/lib.rs", varint_reader("read_varint") + ESCAPE);
    repo.write("wal/src/lib.rs", varint_reader("take_number"));
    repo.write("wal/build.rs", ESCAPE.replace("escape_html", "quote"));
    repo.commit("Twins");

    let reported = repo.findings("duplicates").single();
    let text = repo.keelson("duplicates").succeeds().stdout;
    assert!(text.contains("Left out: 1 weak finding. Add `--include-weak`"), "{text}");
    let elsewhere = repo.keelson("duplicates --crate pager").succeeds().stdout;
    assert!(!elsewhere.contains("Left out"), "{elsewhere}");

    let all = repo.findings("duplicates --include-weak");
    assert_eq!((all.len(), &all[0].id), (2, &reported.id));
    assert_eq!(symbols(&all[1]), ["escape_html", "quote"]);

    let waiver = "// keelson: allow(split-brain): it cannot use the crate that it builds\n";
    repo.write("wal/build.rs", waiver.to_owned() + &repo.read("wal/build.rs"));
    assert_eq!(repo.findings("duplicates --include-weak").single().id, reported.id);
}

#[test]
fn a_copy_that_is_kept_for_one_version_of_a_format_is_weak() {
    let repo = database();
    repo.write("wal/src/v1/frame.rs", varint_reader("read_varint"));
    repo.write("wal/src/v2.rs", varint_reader("read_varint"));
    repo.write("wal/src/value.rs", ESCAPE);
    repo.write("wal/src/v.rs", ESCAPE);
    repo.commit("Twins");
    assert_eq!(symbols(&repo.findings("duplicates").single()), ["escape_html"; 2]);
    assert_eq!(repo.findings("duplicates --include-weak").len(), 2);
}
