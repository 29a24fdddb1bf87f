//! Work that only seems to have reached the base still collides.

use super::{LIB, message, two_workers};
use crate::support::{Checkout, Repo};

const NOTES: &str = "notes.txt";

/// Lands a branch, takes that back, and then edits another place of the same file.
fn land_and_revert(repo: &Repo, branch: &str, [path, old, new]: [&str; 3]) {
    repo.squash(branch);
    repo.git("revert --no-edit HEAD");
    repo.replace(path, old, new);
    repo.commit("Edit elsewhere");
}

fn with_notes() -> (Repo, Checkout) {
    let repo = Repo::new(&format!("//- {NOTES}\none\ntwo\nthree\nfour\nfive\nsix\n"));
    let one = repo.worktree("one");
    (repo, one)
}

#[test]
fn an_item_that_the_base_adds_at_another_place_is_added_twice() {
    let (repo, one, _other) = two_workers();
    one.append(LIB, "pub fn flush() {}\n");
    repo.replace(LIB, "pub fn read", "pub fn flush() {}\npub fn read");
    repo.commit("Add flush");
    assert_eq!(
        message(&one),
        "`pager::flush` is added by your change, and also added by branch `main`"
    );
}

#[test]
fn work_that_the_base_has_reverted_is_work_again() {
    let cases = [
        ("4096", "8192", ("4096", "1024")),
        (
            "pub fn write",
            "pub fn flush() {}\n\npub fn write",
            ("pub fn read", "pub fn flush() {}\npub fn read"),
        ),
        ("pub fn write(page: u32) -> u32 {\n    page + 1\n}\n", "", ("page + 1", "page + 2")),
    ];
    for (old, new, (their_old, their_new)) in cases {
        let (repo, one, other) = two_workers();
        one.replace(LIB, old, new);
        one.commit("Work");
        land_and_revert(&repo, "one", [LIB, "sync() {}", "sync() { todo!() }"]);
        other.merge("main");
        other.replace(LIB, their_old, their_new);
        assert!(message(&other).contains("worker `one`"), "{new}");
    }
}

#[test]
fn a_reverted_api_change_is_told_to_its_users() {
    let (repo, one, other) = two_workers();
    one.replace(LIB, "write(page: u32", "write(page: u32, _sync: bool");
    one.commit("Add a parameter");
    land_and_revert(&repo, "one", [LIB, "4096", "8192"]);
    other.merge("main");
    other.append(LIB, "pub fn save() -> u32 {\n    write(1)\n}\n");
    assert!(other.check().of("upstream-break").single().message.contains("worker `one`"));
}

#[test]
fn a_text_file_has_landed_until_the_base_takes_its_edit_back() {
    let (repo, one) = with_notes();
    one.replace(NOTES, "one", "1");
    one.commit("Use a digit");
    land_and_revert(&repo, "one", [NOTES, "six", "6"]);
    let other = repo.worktree("other");
    other.replace(NOTES, "one", "I");
    assert!(message(&other).contains("worker `one`"));

    repo.replace(NOTES, "one", "1");
    repo.commit("Land it again");
    assert!(repo.findings("collisions").iter().all(|it| !it.owners.contains(&"one".into())));
}

#[test]
fn deleting_a_file_that_the_base_has_restored_and_edited_collides() {
    let (repo, one) = with_notes();
    one.remove(NOTES);
    one.commit("Delete the notes");
    land_and_revert(&repo, "one", [NOTES, "six", "6"]);
    assert!(message(&one).contains("branch `main`"));
}

#[test]
fn landed_work_stays_landed_when_the_base_renames_moves_edits_or_undoes_a_part() {
    let edits = [
        vec![("8192", "4096")],
        vec![("pub fn flush() {}\n", "")],
        vec![("fn flush", "fn flush_all")],
        vec![("flush() {}", "flush() { sync() }")],
        vec![("pub fn flush() {}\n", ""), ("pub fn read", "pub fn flush() {}\npub fn read")],
    ];
    for edits in edits {
        let (repo, one, _other) = two_workers();
        one.append(LIB, "pub fn flush() {}\n");
        one.replace(LIB, "4096", "8192");
        one.commit("Add flush, and grow pages");
        repo.squash("one");
        edits.iter().for_each(|(old, new)| repo.replace(LIB, old, new));
        repo.commit("Go on");
        one.check().assert_none();
    }
}

#[test]
fn a_landed_item_that_the_base_has_moved_is_added_twice_once_there_is_more_to_land() {
    let (repo, one, _other) = two_workers();
    one.append(LIB, "pub fn flush() {}\n");
    one.commit("Add flush");
    repo.squash("one");
    one.write(NOTES, "More.\n");
    one.check().assert_none();
    repo.replace(LIB, "pub fn flush() {}\n", "");
    repo.replace(LIB, "pub fn read", "pub fn flush() {}\npub fn read");
    repo.commit("Move flush");
    assert_eq!(
        message(&one),
        "`pager::flush` is added by your change, and also added by branch `main`"
    );
}
