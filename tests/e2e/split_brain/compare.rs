//! `compare`, which says how a pair was judged.

use keelson_model::request::{Likeness, Pairs};

use super::{ESCAPE, database, drifted_reader};
use crate::support::varint_reader;

#[test]
fn a_score_is_the_sum_of_its_measures_and_the_closest_item_comes_first() {
    let repo = database();
    repo.write("core/src/lib.rs", varint_reader("read_varint"));
    repo.write("pager/src/lib.rs", drifted_reader("frame_length") + ESCAPE);
    repo.write("wal/src/lib.rs", varint_reader("read_varint"));
    let reply = repo.at("core").json("compare src/lib.rs:5:9");
    let Pairs { pairs, .. } = serde_json::from_value(reply).unwrap();
    let paths: Vec<_> = pairs.iter().map(|it| it.locations[1].path.as_str()).collect();
    assert_eq!(paths, ["wal/src/lib.rs", "pager/src/lib.rs"]);
    for pair in pairs {
        let sum: f32 = pair.measures.iter().map(|it| it.value * it.score_weight).sum();
        assert!((sum - pair.score).abs() < 0.01 && pair.verdict == Likeness::Twins, "{pair:?}");
    }
    repo.keelson("compare core/src/lib.rs:1 wal/src/lib.rs:1")
        .succeeds()
        .says("their bodies have the same tokens");
    repo.keelson("compare core/src/lib.rs:1 pager/src/lib.rs:20").succeeds().says("no match");
}

#[test]
fn a_place_that_holds_nothing_to_compare_is_refused_with_the_cause() {
    let repo = database();
    repo.write("core/src/lib.rs", format!("#[cfg(test)]\n{}", varint_reader("read_varint")));
    repo.keelson("compare core/src/lib.rs").fails().says("names no line");
    repo.keelson("compare Cargo.toml:1").fails().says("not a Rust file that Keelson reads");
    repo.keelson("compare core/src/lib.rs:3").fails().says("`--tests`");
    repo.keelson("compare --tests core/src/lib.rs:3").succeeds().says("No other item");
}
