//! The lens that needs no model.

use super::{LIBRARY, summary, worker, workspace};

#[test]
fn errors_weakened_checks_and_warnings_have_their_priorities() {
    let repo = workspace("", &[]);
    repo.append("keelson.toml", "[megafiles]\nmax-lines = 20\n");
    repo.commit("Keep files short");
    let worker = worker(&repo);
    worker.keelson("review").succeeds().says("no findings");
    worker.replace(LIBRARY, "page_size() > 512", "true");
    worker.append(LIBRARY, "\n\n\n#[decision(\"absent\")]\npub fn flush() {}\n");
    worker.write("src/untouched.rs", crate::support::constants(30));
    worker.commit("Weaken");
    let verdict = repo.keelson("--format json review worker").exits(1).json();
    assert_eq!(summary(&verdict), ["16 p0 [built-in]", "9 p1 [built-in]", "1 p2 [built-in]"]);
}

#[test]
fn a_weakened_test_needs_a_reason_and_a_moved_one_does_not() {
    let repo = workspace("", &[]);
    let worker = repo.worktree("worker");
    let text = worker.read(LIBRARY);
    let (code, test) = text.split_at(text.find("#[test]").unwrap());
    worker.write(LIBRARY, format!("{code}#[cfg(test)]\nmod tests;\n"));
    worker.write("src/tests.rs", format!("use super::*;\n\n{test}").replace('\n', "\r\n"));
    worker.commit("Move the test");
    worker.keelson("review").succeeds().says("no findings");

    worker.replace("src/tests.rs", "    assert!(page_size() > 512);\r\n", "");
    worker.commit("Check less");
    worker.keelson("review").exits(1).says("removes 1 assertion from `pages_are_even`");
    worker.keelson("land").exits(1).says("removes 1 assertion from `pages_are_even`");
    worker.keelson("review --why 'Small pages are allowed'").succeeds().says("priority 2");
    worker.keelson("land --why 'Small pages are allowed'").succeeds();
}

#[test]
fn it_works_on_a_detached_clone_as_ci_makes_one() {
    let repo = workspace("", &[]);
    let worker = worker(&repo);
    worker.append(LIBRARY, "pub fn flush() {\n    todo!()\n}\n");
    worker.commit("Stub");
    repo.git("clone --quiet . ../ci");
    let ci = repo.beside("ci");
    ci.git("switch --quiet --detach origin/worker");
    ci.git("branch --quiet -D main");
    ci.keelson("review --base main --format github").exits(1).says("leaves `todo!` in `flush`");
    ci.keelson("review absent --base main").exits(2).says("there is no branch or commit `absent`");
}

#[test]
fn tests_that_a_macro_writes_count_too() {
    let repo = workspace("", &[]);
    repo.apply("//- tests/all.rs\nmod cases;\n//- tests/cases/mod.rs\ncase!(first, 1);\ncase!(second, \"two\");");
    repo.commit("Add cases");
    let worker = repo.worktree("worker");
    worker.replace("tests/cases/mod.rs", "case!(first, 1);\n", "");
    worker.commit("Delete one");
    worker.keelson("review").exits(1).says("deletes the test `first`");
    worker.write("tests/all.rs", "#[cfg(any())]\nmod cases;\n");
    worker.commit("Leave all out");
    worker
        .keelson("review --base HEAD~1")
        .exits(1)
        .says("leaves this file of tests out of the build");
}

#[test]
fn a_test_that_needs_a_feature_can_still_be_ignored() {
    let repo = workspace("", &[]);
    repo.replace(LIBRARY, "#[test]", "#[cfg(feature = \"disk\")]\n#[test]");
    repo.commit("Need a feature");
    let worker = repo.worktree("worker");
    worker.replace(LIBRARY, "#[test]", "#[test]\n#[ignore]");
    worker.commit("Ignore");
    worker.keelson("review").exits(1).says("to the test `pages_are_even`");
}
