//! Changes that cannot both land, between workers and against the base.

mod against_git;
mod landed;
mod merged_text;
mod order;

use crate::support::{Checkout, Repo};

const PAGER: &str = "
    //- pager/src/lib.rs crate
    pub fn read(page: u32) -> u32 {
        let offset = page * 4096;
        let header = 16;
        let trailer = 8;
        offset + header + trailer
    }

    pub fn write(page: u32) -> u32 {
        page + 1
    }

    pub fn sync() {}
";
const LIB: &str = "pager/src/lib.rs";

fn two_workers() -> (Repo, Checkout, Checkout) {
    let repo = Repo::new(PAGER);
    let (one, other) = (repo.worktree("one"), repo.worktree("other"));
    (repo, one, other)
}

fn message(checkout: &Checkout) -> String {
    checkout.check().of("collision").single().message
}

#[test]
fn edits_to_different_items_do_not_collide() {
    let (repo, one, other) = two_workers();
    one.replace(LIB, "4096", "8192");
    other.replace(LIB, "page + 1", "page + 2");
    repo.findings("collisions").assert_none();
}

#[test]
fn one_item_edited_twice_collides_even_where_git_would_merge_it() {
    let (repo, one, other) = two_workers();
    one.replace(LIB, "4096", "8192");
    other.replace(LIB, "trailer = 8", "trailer = 4");
    assert_eq!(message(&one), "`read` is edited by your change and also by worker `other`");
    one.keelson("check").says("without a conflict");
    repo.check().of("collision").assert_none();
    let seen_by_a_third = repo.findings("collisions").single();
    assert_eq!(seen_by_a_third.owners, ["one", "other"]);
    assert_eq!(
        seen_by_a_third.message,
        "`read` is edited by worker `one` and also by worker `other`"
    );
}

#[test]
fn the_same_edit_on_both_sides_is_no_collision() {
    let (_repo, one, other) = two_workers();
    one.replace(LIB, "4096", "8192");
    other.replace(LIB, "4096", "8192");
    other.replace(LIB, "page + 1", "page + 2");
    one.check().of("collision").assert_none();
}

#[test]
fn an_edit_collides_with_a_deletion_and_with_a_move() {
    let (_repo, one, other) = two_workers();
    let write = "pub fn write(page: u32) -> u32 {\n    page + 1\n}\n";
    one.replace(LIB, "page + 1", "page + 2");
    other.replace(LIB, write, "");
    assert_eq!(message(&one), "`write` is edited by your change, but deleted by worker `other`");
    other.write("pager/src/disk.rs", write);
    assert_eq!(
        message(&one),
        "`write` is edited by your change, but moved or renamed by worker `other`"
    );
    assert_eq!(
        message(&other),
        "`write` is moved or renamed by your change, but edited by worker `one`"
    );
}

#[test]
fn lines_added_in_one_place_conflict_as_git_then_says() {
    let (_repo, one, other) = two_workers();
    one.append(LIB, "pub const A: u8 = 1;\n");
    other.append(LIB, "pub const B: u8 = 2;\n");
    assert!(message(&one).contains("and also by worker `other`"));
    one.keelson("collisions --brief one other").says("pub fn sync() {}\npub const B");
    one.commit("Add A");
    other.commit("Add B");
    one.run("git", "merge other").fails().says("CONFLICT");
}

#[test]
fn workers_who_forked_at_different_commits_are_compared_on_the_same_lines() {
    let repo = Repo::new(PAGER);
    let early = repo.worktree("early");
    repo.replace(LIB, "pub fn read", "// One.\n// Two.\n// Three.\npub fn read");
    repo.commit("Explain reading");
    let late = repo.worktree("late");
    early.append(LIB, "pub const A: u8 = 1;\n");
    late.replace(LIB, "page + 1", "page + 2");
    early.check().of("collision").assert_none();
    late.append(LIB, "pub const B: u8 = 2;\n");
    assert!(message(&early).contains("`late`"));
}

#[test]
fn the_merge_order_puts_whoever_must_merge_the_base_last() {
    let (repo, one, other) = two_workers();
    one.replace(LIB, "4096", "8192");
    other.replace(LIB, "page + 1", "page + 2");
    repo.replace(LIB, "4096", "1024");
    repo.commit("Shrink pages");
    assert_eq!(message(&one), "`read` is edited by your change and also by branch `main`");
    let expected = serde_json::json!([
        {"worker": "other", "behind": 1, "collides_with": []},
        {"worker": "one", "behind": 1, "collides_with": ["base:main"]},
    ]);
    assert_eq!(repo.json("collisions")["merge_order"], expected);
}

#[test]
fn rivals_do_not_collide() {
    let (repo, one, other) = two_workers();
    one.replace(LIB, "4096", "8192");
    other.replace(LIB, "4096", "1024");
    one.keelson("compete paging").succeeds();
    other.keelson("compete paging").succeeds();
    repo.findings("collisions").assert_none();
}

#[test]
fn a_brief_holds_the_base_both_sides_their_commits_and_decisions() {
    let repo = Repo::new(PAGER);
    repo.write("docs/decisions/page-size.md", "# Pages are small\n");
    repo.replace(LIB, "pub fn read", "#[decision(\"page-size\")]\npub fn read");
    repo.commit("Link the page size");
    let (one, other) = (repo.worktree("one"), repo.worktree("other"));
    one.replace(LIB, "4096", "8192");
    one.commit("Grow pages, ``` and all");
    other.replace(LIB, "4096", "1024");
    let brief = repo.keelson("collisions --brief one other").succeeds();
    let brief = brief.says("page * 4096").says("page * 8192").says("page * 1024");
    brief.says("````\nGrow pages, ``` and all\n````").says("revision 1: Pages are small");
    repo.keelson("collisions --brief one nobody").exits(2).says("`nobody`");
}

#[test]
fn equal_additions_collide_where_git_would_keep_both() {
    for item in ["pub fn flush() {}\n", "mod disk;\n"] {
        let (_repo, one, other) = two_workers();
        one.append(LIB, item);
        other.append(LIB, item);
        other.replace(LIB, "4096", "8192");
        one.check().of("collision").assert_none();
        other.replace(LIB, item, "");
        other.replace(LIB, "pub fn write", &format!("{item}pub fn write"));
        assert!(message(&one).contains("also added by worker `other`"));
        one.commit("Add it");
        other.commit("Add it too");
        one.merge("other");
        assert_eq!(one.read(LIB).matches(item).count(), 2);
    }
}
