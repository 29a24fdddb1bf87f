//! The field guide merges cleanly, holds nothing twice, and keeps to its budget.

use super::swarm;
use crate::support::Running;

const NOTE: &str = "guide add 'Run the pager tests with --features mmap, or they hang'";

#[test]
fn two_workers_notes_merge() {
    let (repo, storage, log) = swarm();
    storage.keelson(NOTE).succeeds().says("Wrote .keelson/guide/run-the-pager-tests-");
    let note = "\u{feff}Run the pager tests last:\r\nthey leave huge files behind\r\n";
    Running::fed(&mut log.served().keelson_command("guide add -"), note).finish().succeeds();
    for (worker, branch) in [(&storage, "storage"), (&log, "log")] {
        worker.commit("Note");
        repo.merge(branch);
    }
    let list = repo.keelson("guide list").says("2 notes, with 3 of 50 lines");
    list.says("  | Run the pager tests last:\n  | they leave").never_says("worker");
    repo.check().assert_none();
}

#[test]
fn a_near_repeat_is_refused_even_of_another_workers_uncommitted_note() {
    let (_repo, storage, log) = swarm();
    storage.keelson(NOTE).succeeds();
    let repeat = "guide add 'The pager test hangs without the mmap feature'";
    storage.keelson(repeat).exits(1).says("or they hang").says("edit that file");
    log.keelson(repeat).exits(1).says("Worker `storage` has added it already");
    log.keelson("guide add 'The pager owns all file handles'").succeeds();
    log.keelson("guide add ' ... '").exits(2).says("the note is empty");
    log.keelson(&format!("guide add {}", "long ".repeat(300))).exits(1).says("at most 10 lines");
}

#[test]
fn a_full_guide_says_what_could_go() {
    let (repo, storage, _log) = swarm();
    repo.apply(
        "
        //- keelson.toml
        guide.max-lines = 4
        //- .keelson/guide/long.md
        Frames in wal/src/lib.rs end in a checksum.

        It covers the header too.
        //- .keelson/guide/stale.md
        Look in `pager/src/cache.rs` first.
        ",
    );
    storage.keelson("guide add 'Snapshots are immutable'").succeeds();
    repo.keelson(NOTE).exits(1).says("4 of its 4 lines, 1 of them in other workers' changes").says(
        "`.keelson/guide/stale.md` could go: it names `pager/src/cache.rs`, which does not exist\n  \
         `.keelson/guide/long.md` could go: it takes 2 lines",
    );
    repo.remove(".keelson/guide/stale.md");
    repo.keelson(NOTE).succeeds();
}

#[test]
fn a_guide_over_its_budget_is_the_error_of_whoever_grows_it() {
    let (repo, _storage, log) = swarm();
    repo.write(".keelson/guide/wide.md", "word ".repeat(20 * 50));
    repo.check_both_ways().assert_none();
    repo.write(".keelson/guide/one-more.md", "One more.\n");
    repo.served().keelson("check --changed").exits(1).says("51 lines, over the limit of 50");
    repo.commit("Overfill");
    log.merge("main");
    log.keelson("check").exits(1).says("guide-over-budget");
    log.findings("check --changed").assert_none();
}
