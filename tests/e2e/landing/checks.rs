//! Keelson's own part of the gate, which needs no command.

use super::{branch, land, repo};
use crate::support::Repo;

const TESTS: &str =
    "#[test]\nfn first() { assert!(1 < 2); }\n\n#[test]\nfn second() { assert!(2 < 3); }\n";

#[test]
fn a_branch_cannot_weaken_its_own_gate() {
    let repo = repo("gate = ['sh ci/gate.sh']");
    repo.write("ci/gate.sh", "! test -e bad.txt\n");
    repo.commit("Gate");
    branch(&repo, "settings", "//- keelson.toml\n[land]\ngate = []\n//- bad.txt\nbad");
    branch(&repo, "script", "//- ci/gate.sh\ntrue\n//- bad.txt\nbad");
    branch(&repo, "runner", "//- .cargo/config.toml\n[target.'cfg(all())']\nrunner = 'true'");
    branch(&repo, "typo", "//- keelson.toml\n[lnad]");
    let refused = repo.keelson("land settings script runner typo").exits(1).says("Landed 0 of 4");
    let refused = refused
        .says("it edits `[land]`")
        .says("ci/gate.sh: it edits a file that the checks in `land.gate` run");
    refused.says("an alias or a runner").says("did you mean `land`");

    // A reason lets the change be tried, and the base's gate still judges it.
    repo.keelson("land settings --why 'Too slow'").exits(1).says("`sh ci/gate.sh` failed");
    branch(&repo, "honest", "//- keelson.toml\n[land]\ngate = []");
    repo.keelson("land honest --why 'Too slow'").succeeds();
    assert_eq!(repo.git("log -1 --format=%(trailers:key=Keelson-Why,valueonly)"), "Too slow");
}

#[test]
fn deleting_or_ignoring_a_test_needs_a_reason_and_moving_one_does_not() {
    let start = format!(
        "//- src/lib.rs crate\nmod tests;\n//- src/tests.rs\n{TESTS}//- keelson.toml\n[land]\ngate = []"
    );
    let (first, _) = TESTS.split_once("\n\n").unwrap();
    let cases = [
        (format!("//- src/tests.rs\n{first}"), Some("deletes the test `second`")),
        (
            format!("//- src/tests.rs\n#[ignore]\n{TESTS}"),
            Some("`#[ignore]` or a `cfg` to the test `first`"),
        ),
        ("//- src/lib.rs\n// mod tests;".to_owned(), Some("deletes 2 tests: `first`")),
        ("//- src/lib.rs\n#[cfg(all(test, slow))]\nmod tests;".to_owned(), Some("a `cfg` to")),
        (format!("//- src/tests.rs\n#![cfg(slow)]\n{TESTS}"), Some("a `cfg` to")),
        (format!("//- src/lib.rs\n{TESTS}//- src/tests.rs\n"), None),
        (format!("//- src/tests.rs\n{}", TESTS.replace("first", "renamed")), None),
    ];
    for (change, objection) in cases {
        let repo = Repo::new(&start);
        branch(&repo, "a", &change);
        if let Some(objection) = objection {
            repo.keelson("land a").exits(1).says(objection);
            repo.keelson("land a --why Obsolete").succeeds();
        }
        repo.keelson("land a").succeeds();
    }
}

#[test]
fn one_branchs_reason_or_new_test_does_not_excuse_another_in_its_batch() {
    let repo = Repo::new(&format!(
        "//- src/lib.rs crate\n{TESTS}//- keelson.toml\n[land]\ngate = []\napprove = true"
    ));
    branch(&repo, "adds", &format!("//- src/lib.rs\n#[test]\nfn new() {{}}\n\n{TESTS}"));
    branch(&repo, "deletes", &format!("//- src/lib.rs\n{}", TESTS.split_once("\n\n").unwrap().0));
    repo.keelson("land adds --why Because").exits(1);
    assert_eq!(land(&repo, "--approve adds deletes"), ["adds landed", "deletes failed"]);
}

#[test]
fn conflict_markers_a_stale_link_and_a_frozen_file_are_refused_and_the_rest_lands() {
    let repo = repo("gate = []");
    repo.keelson("freeze src/lib.rs --why Splitting --for splitter").succeeds();
    branch(&repo, "markers", "//- notes.md\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other");
    branch(&repo, "link", "//- src/main.rs\n#[decision(\"missing\")]\nfn main() {}");
    branch(&repo, "frozen", "//- src/lib.rs\npub fn one() -> u8 {\n    2\n}");
    branch(&repo, "splitter", "//- src/lib.rs\npub fn one() -> u8 {\n    3\n}");
    let run =
        repo.keelson("land markers link frozen splitter").exits(1).says("`splitter` has landed");
    run.says("notes.md: it adds conflict markers")
        .says("error[stale-link]")
        .says("error[frozen-file]")
        .says("Landed 1 of 4");
}

#[test]
fn an_error_that_the_base_has_already_stops_nobody() {
    let repo = repo("gate = []");
    repo.write("src/main.rs", "#[decision(\"missing\")]\nfn main() {}\n");
    repo.commit("Stale");
    branch(&repo, "a", "//- src/main.rs\nfn other() {}\n#[decision(\"missing\")]\nfn main() {}");
    assert_eq!(land(&repo, "a"), ["a landed"]);
}
