//! Twins that are meant are one finding and no warning, until they drift.

use keelson_model::Severity;

use super::{ESCAPE, database, twins};
use crate::support::{Repo, varint_reader};

fn both_functions() -> String {
    varint_reader("read_varint") + ESCAPE
}

/// A crate with the modules `one` and `two`.
fn repo_with(root: &str, one: &str, two: &str) -> Repo {
    let repo = database();
    repo.write("wal/src/lib.rs", root);
    repo.write("wal/src/one.rs", one);
    repo.write("wal/src/two.rs", two);
    repo.commit("Both versions");
    repo
}

#[track_caller]
fn assert_one_family_until_it_drifts(repo: &Repo, message: &str) {
    let family = repo.findings("duplicates").single();
    assert_eq!((family.severity, family.locations.len()), (Severity::Info, 4));
    assert!(family.message.contains(message), "{}", family.message);
    twins(repo).assert_none();

    repo.write("wal/src/two.rs", repo.read("wal/src/two.rs").replace(">= 64", "> 64"));
    repo.commit("Fix one of them");
    let drifted = twins(repo).single();
    assert_eq!(drifted.severity, Severity::Warning);
    assert!(drifted.full_message().contains("their logic differs"), "{}", drifted.full_message());
}

#[test]
fn async_and_blocking() {
    let asynchronous = both_functions().replace("pub fn", "pub async fn");
    let repo = repo_with("mod one;\nmod two;\n", &both_functions(), &asynchronous);
    assert_one_family_until_it_drifts(&repo, "an async and a blocking version of 2 items");
}

#[test]
fn one_for_each_platform() {
    let root = "#[cfg(unix)]\nmod one;\n#[cfg(windows)]\nmod two;\n";
    let repo = repo_with(root, &both_functions(), &both_functions());
    assert_one_family_until_it_drifts(&repo, "one version for each `cfg` of 2 items");
}

#[test]
fn one_for_each_back_end() {
    let methods = (varint_reader("read_varint") + ESCAPE).replace("pub fn", "fn");
    let methods = methods.replace("other =>", "'>' => escaped.push_str(\"&gt;\"),\nother =>");
    let back_end =
        |name| format!("pub struct {name};\nimpl crate::Codec for {name} {{\n{methods}}}\n");
    let repo =
        repo_with("mod one;\nmod two;\npub trait Codec {}\n", &back_end("Disk"), &back_end("Net"));
    assert_one_family_until_it_drifts(&repo, "implementations of `Codec`");
}

#[test]
fn copies_below_one_gated_module_are_no_family() {
    let repo = database();
    repo.write("wal/src/lib.rs", "#[cfg(unix)]\nmod sys;\n");
    repo.write("wal/src/sys.rs", "mod one;\nmod two;\n");
    repo.write("wal/src/sys/one.rs", varint_reader("read_varint"));
    repo.write("wal/src/sys/two.rs", varint_reader("read_varint"));
    repo.commit("Two copies");
    assert!(twins(&repo).single().message.contains("duplicates"));
}

#[test]
fn a_worker_who_adds_to_a_family_hears_of_it_once() {
    let repo = repo_with("mod one;\nmod two;\n", &both_functions(), "");
    let worker = repo.worktree("worker");
    worker.write("wal/src/two.rs", both_functions().replace("pub fn", "pub async fn"));
    assert_eq!(worker.findings("check --changed").single().severity, Severity::Info);
}

#[test]
fn an_added_call_or_swapped_constants_hide_no_drift() {
    let reader = varint_reader("read_varint");
    let logged = reader.replace(">= 64", "> 64").replacen("{\n", "{\n    trace();\n", 1);
    let swapped = reader.replace("0x7f", "MASK").replace("0x80", "0x7f").replace("MASK", "0x80");
    for drifted in [logged, swapped] {
        let repo =
            repo_with("#[cfg(unix)]\nmod one;\n#[cfg(windows)]\nmod two;\n", &reader, &drifted);
        assert_eq!(twins(&repo).single().severity, Severity::Warning, "{drifted}");
    }
}
