//! Files that are too long.

use crate::support::{Repo, constants};

#[test]
fn files_over_the_limit_are_listed_longest_first() {
    let repo = Repo::new("//- src/lib.rs crate");
    for (name, lines) in [("at", 1500), ("over", 1501), ("way_over", 3000)] {
        repo.write(&format!("src/{name}.rs"), constants(lines));
    }
    let findings = repo.findings("megafiles");
    let paths: Vec<_> = findings.iter().map(|it| it.locations[0].path.to_string()).collect();
    assert_eq!(paths, ["src/way_over.rs", "src/over.rs"]);
    repo.keelson("check").succeeds().says("3000 lines");
    repo.keelson("check --deny warnings").exits(1);
}

#[test]
fn an_old_megafile_concerns_only_the_worker_who_adds_much_to_it() {
    let repo = Repo::new("//- src/lib.rs crate");
    repo.write("src/lib.rs", constants(2000));
    repo.commit("Grow");
    let id = repo.check().single().id;
    let (growing, shrinking) = (repo.worktree("growing"), repo.worktree("shrinking"));
    growing.append("src/lib.rs", "pub struct More;\n");
    growing.findings("check --changed").of("megafile").assert_none();
    growing.write("src/lib.rs", constants(2050));
    shrinking.write("src/lib.rs", constants(1900));
    let finding = growing.findings("check --changed").of("megafile").single();
    assert_eq!(finding.id, id);
    assert!(finding.full_message().contains("shrinking"), "{finding:#?}");
    shrinking.findings("check --changed").of("megafile").assert_none();
    repo.findings("check --changed").assert_none();
}

#[test]
fn the_line_that_takes_a_file_over_the_limit_is_warned() {
    let repo = Repo::new(&format!("//- src/lib.rs crate\n{}", constants(1500)));
    repo.append("src/lib.rs", "pub struct More;\n");
    repo.findings("check --changed").of("megafile").single();
}

#[test]
fn a_waiver_needs_a_reason_and_something_to_waive() {
    let repo = Repo::new("//- src/lib.rs crate");
    let waived = |waiver: &str, lines| {
        repo.write("src/lib.rs", format!("// keelson: {waiver}\n\n{}", constants(lines)));
        repo.check().places()
    };
    assert_eq!(waived("allow(megafile): one table", 2000), [""; 0]);
    assert_eq!(waived("allow(megafile): one table", 20), ["bad-waiver src/lib.rs:1"]);
    assert!(waived("allow(megafile)", 2000).contains(&"bad-waiver src/lib.rs:1".to_owned()));
}

#[test]
fn a_licence_may_stand_above_the_word_that_a_file_is_generated() {
    let repo = Repo::new("//- src/lib.rs crate\n");
    let header =
        "// Licensed to all.\n".repeat(9) + "\n// The code below was generated: do not edit.\n";
    repo.write("src/tables.rs", header + &constants(2_000));
    repo.check().assert_none();
}
