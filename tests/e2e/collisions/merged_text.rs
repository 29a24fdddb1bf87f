//! What git merges into code that does not compile, and what it stops at outside Rust files.

use super::{LIB, message, two_workers};
use crate::support::Repo;

const START: &str = r#"
    //- pager/src/lib.rs crate deps:util
    use std::fmt;

    pub struct Page {
        pub id: u32,
        pub size: u32,
        pub kind: u8,
    }

    pub enum Mode {
        Read,
        Write,
        Append,
    }

    pub fn sum(page: u32) -> u32 {
        let spare = 1;

        let first = page + 1;

        let second = first + 1;

        second
    }

    pub fn last() {}

    use std::prelude::v1::Clone as Twin;
    use std::fmt::Write as _;
    use util::*;

    #[cfg(test)]
    mod tests {
        fn helper() {}

        fn middle() {}

        fn end() {}
    }
    //- util/src/lib.rs crate
    pub fn id() {}
"#;

/// A name, each side's file, old text and new text, and what the second side is told.
type Case = (&'static str, [&'static str; 3], [&'static str; 3], &'static str);

const MANIFEST: &str = "pager/Cargo.toml";
const LAST: &str = "pub fn last() {}";

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("import", [LIB, "use std::fmt;", "use std::io::Write;\nuse std::fmt;"], [LIB, LAST, "use std::io::Write;\npub fn last() {}"], "`Write` is added by"),
    ("field", [LIB, "pub id: u32,", "pub id: u32,\n    pub dirty: bool,"], [LIB, "pub kind: u8,", "pub kind: u8,\n    pub dirty: u8,"], "`pager::Page::dirty` is added by"),
    ("variant", [LIB, "Read,", "Sync,\n    Read,"], [LIB, "Append,", "Append,\n    Sync,"], "`pager::Mode::Sync` is added by"),
    ("impl", [LIB, "pub struct", "#[derive(Default)]\npub struct"], [LIB, LAST, "impl Default for Page { fn default() -> Page { todo!() } }"], "`impl Default for Page` is added by"),
    ("key", [MANIFEST, "[package]", "[package]\npublish = false"], [MANIFEST, "2024\"", "2024\"\npublish = false"], "`publish` is added by"),
    ("lost import", [LIB, "use std::fmt;\n", ""], [LIB, LAST, "pub fn last() -> fmt::Result { Ok(()) }"], "`fmt` is used by your change, but its import is removed by"),
    ("lost derive", [LIB, "use std::prelude::v1::Clone as Twin;\n", ""], [LIB, "pub enum", "#[derive(Twin)]\npub enum"], "`Twin` is used by your change, but its import is removed by"),
    ("lost glob", [LIB, "use util::*;\n", ""], [LIB, LAST, "pub fn last() { id() }"], "`id` is used by your change, but its import is removed by"),
    ("captured variable", [LIB, "    let spare = 1;\n", ""], [LIB, "    second\n", "    println!(\"{{first}} {spare:?}\");\n    second\n"], "`spare` is used by your change"),
    ("lost writer", [LIB, "use std::fmt::Write as _;\n", ""], [LIB, LAST, "pub fn last(out: &mut String) { _ = write!(out, \"\"); }"], "`out` is used by your change, but its import"),
    ("import by path", [LIB, "use std::fmt;\n", ""], [LIB, LAST, "pub fn last(_: crate::fmt::Error) {}"], "`fmt` is used by your change"),
    ("standard import", [LIB, "use std::fmt;", "use std::fmt;\nuse std::io::Result;"], [LIB, LAST, "pub type Result = u8;"], "`pager::Result` is added by"),
    ("lost variable", [LIB, "    let spare = 1;\n", ""], [LIB, "first + 1", "first + spare"], "`spare` is used by your change, but its definition is removed by"),
    ("lost helper", [LIB, "    fn helper() {}\n", ""], [LIB, "fn end() {}", "fn end() { helper() }"], "`helper` is used by your change, but its definition is removed by"),
    ("lost dependency", [MANIFEST, "util = { path = '../util' }", ""], [LIB, LAST, "pub fn last() { util::id() }"], "`util` is used by your change, but the dependency is removed by"),
];

#[test]
fn a_clean_merge_that_cannot_compile_is_a_collision() {
    for &(name, first, second, expected) in CASES {
        let repo = Repo::new(START);
        let (one, other) = (repo.worktree("one"), repo.worktree("other"));
        for (side, [path, old, new]) in [(&one, first), (&other, second)] {
            side.replace(path, old, new);
        }
        let finding = other.check().of("collision").single();
        assert!(finding.message.starts_with(expected), "{name}: {}", finding.message);
        assert!(finding.notes[0].contains("will not compile"), "{name}: {:?}", finding.notes);
        one.check().of("collision").single();
        repo.findings("collisions").single();

        one.commit("One side");
        other.commit("The other");
        other.merge("one");
        other.cargo("check --all-targets").fails();
    }
}

#[test]
fn what_still_compiles_is_no_collision() {
    #[rustfmt::skip]
    let cases = [
        ([LIB, "page + 1", "page + 2"], [LIB, "first + 1", "first + 2"]),
        ([LIB, "use std::fmt;\n", ""], [LIB, LAST, "pub fn last() -> std::fmt::Result { Ok(()) }"]),
        ([LIB, "use std::fmt;\n", ""], [LIB, LAST, "pub fn last() { use std::fmt; _ = fmt::Error; }"]),
        ([LIB, "pub fn sum(", "pub fn total("], [LIB, "first + 1", "first + 2"]),
        ([LIB, "use std::fmt;", "#[cfg(unix)]\nfn os() {}"], [LIB, LAST, "#[cfg(windows)]\nfn os() {}"]),
    ];
    for (first, second) in cases {
        let repo = Repo::new(START);
        for (name, [path, old, new]) in [("one", first), ("other", second)] {
            repo.worktree(name).replace(path, old, new);
        }
        repo.findings("collisions").assert_none();
    }
}

#[test]
fn a_conflict_names_the_innermost_item() {
    let repo = Repo::new(START);
    let (one, other) = (repo.worktree("one"), repo.worktree("other"));
    one.replace(LIB, "size: u32", "size: u64");
    other.replace(LIB, "size: u32", "size: usize");
    assert_eq!(message(&one), "`Page::size` is edited by your change and also by worker `other`");
}

#[test]
fn a_new_impl_block_moves_no_method() {
    let blocks = "pub struct Cat;\nimpl Cat {}\n\npub fn gap() {}\n\nimpl Cat {\n    fn age() -> u8 {\n        1\n    }\n}\n";
    let repo = Repo::new(&format!("//- {LIB} crate\n{blocks}"));
    let (one, other) = (repo.worktree("one"), repo.worktree("other"));
    one.write(LIB, blocks.replace("pub fn gap", "impl Cat {}\npub fn gap").replace('1', "2"));
    other.replace(LIB, "1", "3");
    assert_eq!(message(&other), "`Cat::age` is edited by your change and also by worker `one`");
}

#[test]
fn git_conflicts_in_any_file_are_told() {
    let cases = [
        ("README.md", "Title\n", "Title\none\n", "Title\ntwo\n"),
        ("logo.png", "\0a\nb\nc\n", "\0A\nb\nc\n", "\0a\nb\nC\n"),
        ("notes.txt", "a\nb\nc\n", "a\r\nb\r\nc\r\n", "a\nb\nC\n"),
        ("pager/src/end.rs", "fn a() {}\n", "fn a() {}\r\n", "fn b() {}\n"),
    ];
    for (path, start, first, second) in cases {
        let repo = Repo::new(START);
        repo.write(path, start);
        repo.commit("Add it");
        let (one, other) = (repo.worktree("one"), repo.worktree("other"));
        one.write(path, first);
        other.write(path, second);
        assert_eq!(one.check_both_ways().of("collision").paths(), [path]);
        repo.keelson("collisions").says("git will report a conflict").never_says("merges cleanly");
        one.commit("One side");
        other.commit("The other");
        assert_eq!(repo.findings("collisions").paths(), [path]);
        one.run("git", "merge other").fails().says("CONFLICT");
    }
}

#[test]
fn the_merge_attribute_decides_as_it_does_for_git() {
    for (attribute, collisions) in [("merge=union", 0), ("merge=text", 1), ("-merge", 1)] {
        let (repo, one, other) = two_workers();
        repo.write(".gitattributes", format!("*.rs {attribute}\n"));
        repo.commit("Choose a merge");
        for (side, line) in [(&one, "pub const A: u8 = 1;\n"), (&other, "pub const B: u8 = 2;\n")] {
            side.merge("main");
            side.append(LIB, line);
            side.commit("Append");
        }
        assert_eq!(repo.findings("collisions").len(), collisions, "{attribute}");
        one.run("git", "merge --no-edit other").exits(collisions as i32);
    }
}

#[test]
fn an_edit_follows_its_file_through_a_rename() {
    let (repo, one, other) = two_workers();
    one.git(&format!("mv {LIB} pager/src/pages.rs"));
    one.write(
        "pager/Cargo.toml",
        one.read("pager/Cargo.toml") + "[lib]\npath = \"src/pages.rs\"\n",
    );
    other.replace(LIB, "4096", "8192");
    repo.findings("collisions").assert_none();
    one.replace("pager/src/pages.rs", "4096", "1024");
    assert_eq!(one.check().of("collision").paths(), ["pager/src/pages.rs"]);
}

#[test]
fn a_squashed_branch_conflicts_with_the_base_only_if_it_has_more_to_land() {
    let (repo, one, _other) = two_workers();
    one.replace(LIB, "4096", "8192");
    one.commit("Grow pages");
    repo.squash("one");
    repo.replace(LIB, "8192", "1024");
    repo.commit("Shrink them");
    repo.findings("collisions").assert_none();
    one.write("notes.md", "More.\n");
    assert_eq!(message(&one), "`read` is edited by your change and also by branch `main`");
    one.run("git", "merge main").fails().says("CONFLICT");
}

#[test]
fn a_file_that_the_base_renames_between_two_forks_is_still_one_file() {
    let repo = Repo::new("//- old.txt\none\ntwo\nthree\n");
    let early = repo.worktree("early");
    repo.git("mv old.txt new.txt");
    repo.commit("Rename");
    let late = repo.worktree("late");
    early.replace("old.txt", "two", "2");
    late.replace("new.txt", "two", "II");
    assert_eq!(late.check().of("collision").paths(), ["new.txt"]);
    assert_eq!(early.check().of("collision").paths(), ["old.txt"]);
}

#[test]
fn two_changes_to_one_functions_parameters_collide() {
    let repo = Repo::new(&format!(
        "//- {LIB} crate\npub fn read(\n    page: u32,\n    size: u32,\n) {{}}\n"
    ));
    let (one, other) = (repo.worktree("one"), repo.worktree("other"));
    one.replace(LIB, "    page", "    flag: bool,\n    page");
    other.replace(LIB, ") {", "    mode: u8,\n) {");
    assert_eq!(message(&one), "`read` is edited by your change and also by worker `other`");
}
