//! A use counts only if the merged text still has it, unmigrated.

use keelson_model::Location;

use super::{CRATES, DECLARE, add_parameter, inbox, open_sites, owner};
use crate::support::{Checkout, Repo};

const PAGER: &str = "pager/src/lib.rs";
const MIDDLE: &str = "middle/src/lib.rs";
const LONG_CALLER: &str = "pub fn load() -> u32 {\n    let a = pager::read(1);\n    let b = 2;\n    let c = 3;\n    a + b + c\n}\n";

#[test]
fn editing_another_line_does_not_make_a_call_yours() {
    let repo = Repo::new(CRATES);
    repo.write(MIDDLE, LONG_CALLER);
    repo.commit("Lengthen");
    let (author, other) = (repo.worktree("author"), repo.worktree("other"));
    author.replace(PAGER, "fn read", "fn fetch");
    author.replace(MIDDLE, "read", "fetch");
    other.replace(MIDDLE, "c = 3", "c = 4");
    author.findings("check --changed").assert_none();
    other.findings("check --changed").assert_none();

    other.replace(MIDDLE, "c = 4", "c = pager::read(4)");
    let finding = author.check().of("unlicensed-break").single();
    assert!(
        finding.message.contains("renames `pager::read` to `pager::fetch`, which breaks 1 use")
    );
    assert_eq!(finding.locations[1].line, 4);
    assert_eq!(other.check().of("upstream-break").places(), ["upstream-break middle/src/lib.rs:4"]);
}

#[test]
fn a_new_call_breaks_though_its_writer_renames_the_library_or_its_package() {
    let rename_library = |other: &Checkout| {
        other.append("pager/Cargo.toml", "[lib]\nname = \"pages\"\n");
    };
    let rename_package = |other: &Checkout| {
        other.replace("pager/Cargo.toml", "\"pager\"", "\"pages\"");
        for user in ["middle/Cargo.toml", "top/Cargo.toml"] {
            other.replace(user, "pager =", "pages =");
        }
    };
    for rename in [rename_library, rename_package] {
        let repo = Repo::new(CRATES);
        let (author, other) = (repo.worktree("author"), repo.worktree("other"));
        rename(&other);
        other.replace("top/src/lib.rs", "pager::", "pages::");
        other.replace(MIDDLE, "pager::", "pages::");
        other.append(MIDDLE, "pub fn more() -> u32 {\n    pages::read(3)\n}\n");
        other.cargo("check --workspace").succeeds();
        other.check().of("unlicensed-break").assert_none();
        for change in ["fn fetch(page: u32", "fn read(page: u32, _cached: bool"] {
            author.git("checkout --quiet .");
            author.replace(PAGER, "fn read(page: u32", change);
            let places = other.check_both_ways().of("upstream-break").places();
            assert!(places.iter().any(|it| it.contains(MIDDLE)), "{change}: {places:?}");
            let finding = author.check().of("unlicensed-break").single();
            let is_new_call = |it: &Location| it.worker.is_some() && it.line == 5;
            assert!(finding.locations.iter().any(is_new_call), "{finding:?}");
        }
    }
}

#[test]
fn a_new_call_breaks_however_the_name_or_the_first_line_is_spelled() {
    for (header, declared, called) in [
        ("", "caf\u{e9}", "cafe\u{301}"),
        ("", "cafe\u{301}", "caf\u{e9}"),
        ("#!// No shebang\n[allow(unused)]\n", "open", "open"),
        ("#! /* No shebang */ [allow(unused)] ", "open", "open"),
    ] {
        let repo = Repo::new(CRATES);
        repo.write(PAGER, format!("{header}pub fn {declared}() {{}}\n{}", repo.read(PAGER)));
        repo.commit("Add a function");
        let (author, other) = (repo.worktree("author"), repo.worktree("other"));
        author.replace(PAGER, declared, "start");
        other.append(MIDDLE, &format!("pub fn more() {{\n    pager::{called}()\n}}\n"));
        let places = other.check().of("upstream-break").places();
        assert_eq!(places, ["upstream-break middle/src/lib.rs:5"], "{header}{declared}");
    }
}

#[test]
fn a_new_call_breaks_though_the_author_migrates_its_import() {
    let repo = Repo::new(CRATES);
    let (author, other) = (repo.worktree("author"), repo.worktree("other"));
    author.replace(PAGER, "fn read", "fn fetch");
    author.replace("top/src/lib.rs", "pager::read", "pager::fetch");
    other.append("top/src/lib.rs", "pub fn more() -> u32 {\n    read(3)\n}\n");
    assert_eq!(other.findings("check --changed").places(), ["upstream-break top/src/lib.rs:6"]);
    author.replace("top/src/lib.rs", "pager::fetch", "pager::fetch as read");
    other.findings("check --changed").assert_none();
}

#[test]
fn removing_a_catch_all_makes_a_match_yours() {
    let repo = Repo::new(CRATES);
    repo.append(PAGER, "pub enum Mode { A }\n");
    repo.append(MIDDLE, "pub fn f(it: pager::Mode) {\n    match it {\n        pager::Mode::A => {}\n        _ => {}\n    }\n}\n");
    repo.commit("Match");
    let (author, other) = (repo.worktree("author"), repo.worktree("other"));
    author.replace(PAGER, "{ A }", "{ A, B }");
    other.replace(MIDDLE, "        _ => {}\n", "");
    author.check().of("unlicensed-break").single();
}

#[test]
fn an_edit_to_a_body_does_not_clear_its_old_signature() {
    let repo = Repo::new(CRATES);
    repo.append(PAGER, "pub trait Sink {\n    fn got(&self, at: u64) -> bool;\n}\n");
    repo.append(MIDDLE, "pub struct Log;\nimpl pager::Sink for Log {\n    fn got(&self, at: u64) -> bool {\n        true\n    }\n}\n");
    repo.commit("Add a sink");
    let (author, mia) = (repo.worktree("author"), owner(&repo, "mia", "middle"));
    author.replace(PAGER, "at: u64", "at: Option<u64>");
    author.keelson(DECLARE).succeeds();
    author.commit("Break");
    mia.merge("author");
    mia.replace(MIDDLE, "true", "false");
    assert_eq!(open_sites(&author), ["middle by mia, due"]);
    mia.replace(MIDDLE, "at: u64", "at: Option<u64>");
    author.keelson("break close cached-reads").succeeds();
}

#[test]
fn a_possible_site_is_shown_only_when_asked_for() {
    let repo = Repo::new(CRATES);
    repo.append(PAGER, "pub struct Page;\nimpl Page {\n    pub fn flush(&self) {}\n}\n");
    repo.commit("Add pages");
    let (author, mia) = (repo.worktree("author"), owner(&repo, "mia", "middle"));
    author.replace(PAGER, "flush(&self)", "flush(&self, _: u8)");
    mia.append(MIDDLE, "pub fn f() {\n    let _ = |it| elsewhere::get(it).flush();\n}\n");
    author.keelson("impact").says("1 possible use");
    mia.findings("check --changed").assert_none();
    author.keelson(DECLARE).succeeds().says("no other active worker's code uses");
    mia.findings("check --changed").assert_none();
    assert!(inbox(&mia).is_empty());
}

#[test]
fn a_dismissed_notice_returns_once_the_change_can_be_merged() {
    let repo = Repo::new(CRATES);
    let (author, mia) = (repo.worktree("author"), owner(&repo, "mia", "middle"));
    add_parameter(&author);
    author.keelson(DECLARE).succeeds();
    mia.keelson("inbox").says("once the change is committed");
    let id = mia.json("inbox")["notices"][0]["id"].take();
    mia.keelson(&format!("inbox --ack {id}")).succeeds();
    author.git("add .keelson");
    author.git("commit --quiet --message 'Only the record'");
    assert!(inbox(&mia).is_empty());
    author.commit("The change");
    mia.keelson("inbox").says("run `git merge author` now");
}

#[test]
fn an_idle_workers_uses_are_named() {
    let repo = Repo::new(CRATES);
    let (author, away) = (repo.worktree("author"), repo.worktree("away"));
    away.append(MIDDLE, "pub fn again() -> u32 {\n    pager::read(2)\n}\n");
    away.write("keelson.toml", "[workers]\nidle-after = '1ms'\n");
    add_parameter(&author);
    author.check().of("unlicensed-break").assert_none();
    author.keelson("impact").says("this worker is idle");
    author.keelson(DECLARE).succeeds().says("`away`, now idle");
}

#[test]
fn a_migration_on_the_base_closes_a_landed_break_before_it_is_committed() {
    let repo =
        Repo::new("//- src/lib.rs crate\nfn norm() {}\n\npub fn gap() {}\n\npub fn end() {}\n");
    repo.git("clone --quiet --bare . ../origin.git");
    repo.git("remote add --fetch origin ../origin.git");
    repo.git("branch --set-upstream-to origin/main");
    let (author, other) = (repo.worktree("author"), repo.worktree("other"));
    other.append("src/lib.rs", "pub fn added() { norm() }\n");
    other.commit("Call it");
    author.replace("src/lib.rs", "norm", "fold");
    author.keelson("break declare fold --why 'A better name'").succeeds();
    author.commit("Rename");
    repo.merge("author");
    repo.merge("other");
    repo.keelson("break close fold").exits(1);
    repo.replace("src/lib.rs", "norm", "fold");
    repo.keelson("break close fold").succeeds();
}

#[test]
fn a_call_that_nobody_wrote_or_owns_is_left_to_the_author() {
    let repo = Repo::new(CRATES);
    repo.write(MIDDLE, LONG_CALLER);
    repo.write("top/src/lib.rs", "");
    repo.commit("Lengthen");
    let (author, other) = (repo.worktree("author"), repo.worktree("other"));
    add_parameter(&author);
    other.replace(MIDDLE, "c = 3", "c = 4");
    author.findings("check --changed").assert_none();
    author.keelson(DECLARE).succeeds();
    assert_eq!(open_sites(&author), ["middle by author, due"]);
    other.replace(MIDDLE, "read(1)", "read(2)");
    assert_eq!(open_sites(&author), ["middle by other, pending"]);
}

#[test]
fn renaming_a_file_does_not_make_its_migrated_calls_yours() {
    let repo = Repo::new(CRATES);
    repo.write("middle/src/main.rs", format!("{LONG_CALLER}fn main() {{}}\n"));
    repo.commit("Add a program");
    let (author, other) = (repo.worktree("author"), repo.worktree("other"));
    add_parameter(&author);
    author.replace("middle/src/main.rs", "(1)", "(1, true)");
    other.write("middle/src/bin/tool.rs", other.read("middle/src/main.rs"));
    other.remove("middle/src/main.rs");
    author.findings("check --changed").assert_none();
}

#[test]
fn declaring_again_reopens_what_was_migrated_to_the_earlier_form() {
    let repo = Repo::new(CRATES);
    repo.write("top/src/lib.rs", "");
    repo.commit("Simplify");
    let (author, mia) = (repo.worktree("author"), owner(&repo, "mia", "middle"));
    add_parameter(&author);
    author.keelson(DECLARE).succeeds();
    author.commit("Break");
    mia.merge("author");
    mia.replace(MIDDLE, "(1)", "(1, true)");
    mia.commit("Migrate");
    author.replace(PAGER, "bool", "&str");
    author.keelson(DECLARE).succeeds().says("told `mia`");
    author.commit("Break again");
    mia.merge("author");
    assert_eq!(open_sites(&author), ["middle by mia, due"]);
    mia.replace(MIDDLE, "true", "\"\"");
    author.keelson("break close cached-reads").succeeds();
}

#[test]
fn a_possible_site_that_the_compiler_rejects_keeps_the_break_open() {
    let repo = Repo::new(CRATES);
    repo.append(
        PAGER,
        "#[derive(Default)]\npub struct Page;\nimpl Page {\n    pub fn flush(&self) {}\n}\n",
    );
    repo.append(MIDDLE, "pub fn f() {\n    std::convert::identity(pager::Page).flush();\n}\n");
    repo.commit("Add pages");
    let author = repo.worktree("author");
    author.replace(PAGER, "flush(&self)", "flush(&self, _: u8)");
    author.keelson(DECLARE).succeeds();
    author.keelson("break verify cached-reads").exits(1);
    author.keelson("break close cached-reads").exits(1).says("middle/src/lib.rs:5");
}

#[test]
fn a_call_that_lands_after_the_author_forked_is_the_authors_to_update() {
    let repo = Repo::new(CRATES);
    repo.write(MIDDLE, "");
    repo.write("top/src/lib.rs", "");
    repo.commit("Remove the callers");
    let (author, other) = (repo.worktree("author"), repo.worktree("other"));
    add_parameter(&author);
    author.keelson(DECLARE).succeeds();
    author.commit("Break");
    other.write(MIDDLE, LONG_CALLER);
    other.commit("Call it");
    repo.merge("other");

    assert_eq!(open_sites(&author), ["middle by author, pending"]);
    author.keelson("inbox").says("run `git merge main`, then update it");
    author.keelson("break close cached-reads").exits(1).says("middle/src/lib.rs:2");
    author.merge("main");
    author.replace(MIDDLE, "(1)", "(1, true)");
    author.keelson("break close cached-reads").succeeds();
}
