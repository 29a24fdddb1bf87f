//! A freeze stops other workers' edits to a file, and traps nobody.

use std::{env, path::Path};

use crate::support::{Checkout, Repo};

const FILE: &str = "pager/src/io.rs";
const WRITE: &str = "pub fn write(page: u32) -> u32 {\n    page + 1\n}\n";

fn project() -> Repo {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub mod io;
        //- pager/src/io.rs
        #[decision(\"pages\")]
        pub fn read(page: u32) -> u32 {
            page * 4096
        }

        //- docs/decisions/pages.md
        # Pages
        ",
    );
    repo.append(FILE, WRITE);
    repo.keelson("decision seal pages").succeeds();
    repo.commit("Write pages");
    repo
}

/// A splitter who has frozen the file, and another worker whose git can find `keelson`.
fn frozen(repo: &Repo) -> (Checkout, Checkout) {
    let binaries = Path::new(crate::support::binary()).parent().unwrap().to_owned();
    let inherited = env::var_os("PATH").unwrap();
    let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&inherited)));
    let (splitter, other) = (repo.worktree("splitter"), repo.worktree("other"));
    splitter.keelson("freeze pager/src/io.rs --why 'reads and writes part ways'").succeeds();
    (splitter, other.with_env("PATH", path.unwrap()))
}

#[test]
fn only_the_splitter_may_change_a_frozen_file() {
    let repo = project();
    let (splitter, other) = frozen(&repo);
    splitter.replace(FILE, "4096", "8192");
    splitter.keelson("check").succeeds();
    other.keelson("check").succeeds();
    other.replace(FILE, "page + 1", "page + 2");
    other
        .keelson("check")
        .exits(1)
        .says("`splitter` may edit it until it is split (reason: reads and writes part ways");
    other.keelson("freeze pager/src/io.rs --why mine").exits(1).says("`splitter`");
}

#[test]
fn the_hook_refuses_what_is_staged_and_keeps_the_hook_that_was_there() {
    let repo = project();
    let (_splitter, other) = frozen(&repo);
    let original = "#!/bin/sh\necho the old hook ran\nexit 0\n";
    let hook = repo.path("hooks of ours/pre-commit");
    repo.write("hooks of ours/pre-commit", original);
    repo.run("chmod", "+x 'hooks of ours/pre-commit'").succeeds();
    repo.git(&format!("config core.hooksPath '{}'", hook.parent().unwrap().display()));
    other.keelson("hook install").succeeds();
    other.keelson("hook install").says("already");

    other.replace(FILE, "page + 1", "page + 2");
    other.run("git", "commit -am Edit").fails().says("`splitter`").says("part ways");
    other.write("pager/src/other.rs", "pub fn other() {}\n");
    other.git("add pager/src/other.rs");
    other.run("git", "commit -m Other").succeeds().says("the old hook ran");

    other.keelson("hook install --undo").succeeds();
    assert_eq!(repo.read("hooks of ours/pre-commit"), original);
}

#[test]
fn edits_under_way_are_listed_and_exempt_and_can_be_merged() {
    let repo = project();
    let (early, late) = (repo.worktree("early"), repo.worktree("late"));
    early.replace(FILE, "page + 1", "page + 2");
    repo.keelson("freeze pager/src/io.rs --why big --for splitter").says("may go on: `early`");
    early.keelson("check").succeeds();
    early.commit("Skip a page");
    late.write("pager/src/late.rs", "pub fn late() {}\n");
    late.commit("Add a module");
    late.merge("early");
    late.check().of("frozen-file").assert_none();
    late.replace(FILE, "4096", "8192");
    late.check().of("frozen-file").single();
}

#[test]
fn a_revert_an_ack_and_a_migration_pass() {
    let repo = project();
    repo.apply("//- pager/src/size.rs\npub fn size() -> u32 { 1 }\n");
    repo.append("pager/src/lib.rs", "pub mod size;\n");
    repo.replace(FILE, "4096", "crate::size::size()");
    repo.commit("Ask for the size");
    let (_splitter, other) = frozen(&repo);
    let passes = || {
        other.check().of("frozen-file").assert_none();
        other.git("add -A");
        other.keelson("hook pre-commit").succeeds();
        other.git("reset --hard");
    };

    other.git("checkout HEAD~1 -- pager/src/io.rs");
    passes();

    other.append("docs/decisions/pages.md", "They are large.\n");
    other.keelson("decision revise pages --why larger").succeeds();
    other.keelson("decision ack pages pager/src/io.rs").succeeds();
    assert!(other.read(FILE).contains("rev = 2"));
    passes();

    other.replace("pager/src/size.rs", "size()", "size(_level: u8)");
    other.keelson("break declare levels --why 'sizes differ by level'").succeeds();
    other.replace(FILE, "size()", "size(0)");
    passes();
}

#[test]
fn a_conflict_resolution_passes_the_hook() {
    let repo = project();
    let theirs = repo.worktree("theirs");
    theirs.replace(FILE, "4096", "1024");
    theirs.commit("Shrink");
    let (_splitter, other) = frozen(&repo);
    other.replace(FILE, "4096", "8192");
    other.commit("Grow");
    other.keelson("hook install").succeeds();
    other.run("git", "merge theirs").fails();
    other.write(FILE, WRITE);
    other.run("git", "commit -am Resolve").succeeds();
}

#[test]
fn a_freeze_yields_to_force_to_time_and_to_its_worktree_going() {
    let repo = project();
    let (splitter, other) = frozen(&repo);
    other.replace(FILE, "page + 1", "page + 2");
    other.keelson("thaw pager/src/io.rs").exits(1).says("--force");
    other.keelson("thaw pager/src/io.rs --force").succeeds();
    other.check().of("frozen-file").assert_none();

    let count = || repo.json("status")["freezes"].as_array().unwrap().len();
    splitter.keelson("freeze pager/src/io.rs --why brief --ttl 0s").succeeds();
    assert_eq!(count(), 0);
    splitter.keelson("freeze pager/src/io.rs --why again").succeeds();
    assert_eq!(count(), 1);
    repo.remove_worktree(&splitter);
    assert_eq!(count(), 0);
}

#[test]
fn the_split_landing_lifts_it_and_says_where_items_went() {
    let repo = project();
    let (splitter, other) = frozen(&repo);
    other.replace(FILE, "page + 1", "page + 2");
    other.check().of("frozen-file").single();

    splitter.replace(FILE, WRITE, "mod writing;\npub use writing::write;\n");
    splitter.write("pager/src/io/writing.rs", WRITE);
    splitter.commit("Split writing off");
    other.check().of("frozen-file").single();
    repo.squash("splitter");

    other.check().of("frozen-file").assert_none();
    other.keelson("inbox").says("`write` went to `pager/src/io/writing.rs`");
    other.git("reset --hard main");
    other.keelson("inbox").says("No notices");
}

#[test]
fn whoever_waits_hears_of_a_freeze_that_ends_with_no_split() {
    let endings: [fn(&Repo, &Checkout); 3] = [
        |_, splitter| _ = splitter.keelson("thaw pager/src/io.rs").succeeds(),
        |_, splitter| _ = splitter.keelson("freeze pager/src/io.rs --why x --ttl 0s").succeeds(),
        |repo, splitter| repo.remove_worktree(splitter),
    ];
    for end in endings {
        let repo = project();
        let (splitter, other) = frozen(&repo);
        other.replace(FILE, "page + 1", "page + 2");
        other.check().of("frozen-file").single();
        end(&repo, &splitter);
        other.keelson("inbox --wait").says("no longer frozen, and `splitter` has not split it");
        other.commit("Skip a page");
        repo.merge("other");
        other.keelson("inbox").says("No notices");
    }
}

#[test]
fn whoever_merged_an_exempt_edit_still_hears_of_the_end() {
    let repo = project();
    let early = repo.worktree("early");
    early.replace(FILE, "4096", "512");
    let (splitter, other) = frozen(&repo);
    other.replace(FILE, "page + 1", "page + 2");
    other.check().of("frozen-file").single();
    other.git("checkout --quiet .");
    early.commit("Shrink pages");
    repo.merge("early");
    other.merge("main");
    splitter.keelson("thaw pager/src/io.rs").succeeds();
    other.keelson("inbox").says("no longer frozen");
}

#[test]
fn extending_a_freeze_keeps_its_splitter_and_a_stranger_is_pointed_out() {
    let repo = project();
    repo.keelson("freeze pager/src/io.rs --why x --for ''").exits(2);
    repo.keelson("freeze pager/src/io.rs --why x --for spliter").says("no worker `spliter` yet");
    repo.keelson("freeze pager/src/io.rs --why x").says("Only worker `spliter`");
}

#[test]
fn other_line_ends_are_an_edit_to_a_frozen_file() {
    let repo = Repo::new("//- src/lib.rs crate\npub fn read() {}\n");
    let (splitter, other) = (repo.worktree("splitter"), repo.worktree("other"));
    splitter.keelson("freeze src/lib.rs --why 'Too long'").succeeds();
    other.write("src/lib.rs", "pub fn read() {}\r\n");
    other.check().of("frozen-file").single();
    other.git("add src/lib.rs");
    other.keelson("hook pre-commit").exits(1).says("Too long");

    // Git converts them here, so nothing would be committed.
    other.git("reset --quiet");
    other.git("config core.autocrlf true");
    other.check().of("frozen-file").assert_none();
}
