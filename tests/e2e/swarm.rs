//! Workers in several worktrees hear what concerns them, and nothing else.

use serde_json::json;

use crate::support::{Checkout, Repo, varint_reader};

const PAGER: &str = "pager/src/lib.rs";
const WAL: &str = "wal/src/lib.rs";
const CALL: &str = "pub fn replay() -> u32 {\n    pager::read_page(7)\n}\n";

#[test]
fn an_unsaved_twin_comes_and_goes_in_the_other_editor() {
    let repo = database();
    let (storage, logging) = (repo.worktree("storage"), repo.worktree("logging"));
    storage.append(PAGER, &varint_reader("decode_uvarint"));
    let (mut first, mut second) = (storage.lsp(), logging.lsp());
    let pids = [&mut first, &mut second]
        .map(|editor| editor.request("keelson/status", json!({}))["server"]["pid"].as_u64());
    assert!(pids[0].is_some() && pids[0] == pids[1], "two servers: {pids:?}");

    first.open(PAGER);
    second.open(WAL);
    assert_eq!(first.pull(PAGER), []);
    second.edit(WAL, (1, 0), (1, 0), &varint_reader("read_varint"));
    let twin = first.wait_for_rule(PAGER, "split-brain");
    assert_eq!(twin.line, 3);
    assert!(twin.message.contains("read_varint") && twin.message.contains("logging"), "{twin:?}");
    assert_eq!(twin.json["relatedInformation"][0]["location"]["uri"], second.uri(WAL));
    assert_eq!(second.wait_for_rule(WAL, "split-brain").line, 1);
    // Commands judge saved files only.
    logging.served().check().assert_none();

    second.edit(WAL, (1, 0), (16, 0), "");
    first.wait_for(PAGER, <[_]>::is_empty);
    second.wait_for(WAL, <[_]>::is_empty);
    first.shutdown();
    second.shutdown();
}

#[test]
fn unsaved_text_goes_with_its_document_or_its_editor() {
    let repo = database();
    let (storage, logging) = (repo.worktree("storage"), repo.worktree("logging"));
    storage.append(PAGER, &varint_reader("decode_uvarint"));
    let (mut first, mut second) = (storage.lsp(), logging.lsp());
    second.open_with(WAL, &varint_reader("read_varint"));
    first.wait_for_rule(PAGER, "split-brain");
    second.close(WAL);
    first.wait_for(PAGER, <[_]>::is_empty);

    second.open_with(WAL, &varint_reader("read_varint"));
    first.wait_for_rule(PAGER, "split-brain");
    drop(second);
    first.wait_for(PAGER, <[_]>::is_empty);
}

#[test]
fn a_changed_signature_marks_the_others_uncommitted_call() {
    let repo = database();
    let (storage, logging) = (repo.worktree("storage"), repo.worktree("logging"));
    logging.append(WAL, CALL);
    let (mut first, mut second) = (storage.lsp(), logging.lsp());
    first.open(PAGER);
    second.open(WAL);
    assert_eq!(second.pull(WAL), []);

    first.change(PAGER, &storage.read(PAGER).replace("(id: u32)", "(id: u32, pin: bool)"));
    let call = second.wait_for_rule(WAL, "upstream-break");
    assert_eq!((call.line, call.severity), (2, 3));
    assert!(call.message.contains("read_page") && call.message.contains("storage"), "{call:?}");

    first.change(PAGER, &storage.read(PAGER));
    second.wait_for(WAL, <[_]>::is_empty);
}

#[test]
fn an_untouched_worktree_is_nobodys_twin() {
    let repo = database();
    repo.append(PAGER, &varint_reader("decode_uvarint"));
    repo.commit("Read varints");
    let (idle, busy) = (repo.worktree("idle"), repo.worktree("busy"));
    assert_quiet(&[&repo, &idle, &busy]);

    busy.replace(PAGER, &varint_reader("decode_uvarint"), "");
    busy.append(WAL, &varint_reader("decode_uvarint"));
    assert_quiet(&[&repo, &idle, &busy]);
}

#[test]
fn stacked_branches_report_nothing_about_each_other() {
    let repo = database();
    let lower = repo.worktree("lower");
    do_some_work(&lower);
    let upper = lower.worktree("upper");
    upper.append(WAL, &CALL.replace("(7)", "(7, true)"));
    assert_quiet(&[&repo, &lower, &upper]);

    upper.replace(PAGER, "is truncated", "ends early");
    upper.commit("Replay");
    lower.append(PAGER, "pub fn flush() {}\n");
    lower.commit("Flush");
    assert_quiet(&[&repo, &lower, &upper]);
}

#[test]
fn a_stack_stays_quiet_as_its_lower_branch_is_rewritten_and_lands() {
    let repo = database();
    let lower = repo.worktree("lower");
    do_some_work(&lower);
    let upper = lower.worktree("upper");
    upper.append(WAL, &CALL.replace("(7)", "(7, true)"));
    upper.commit("Replay");

    repo.write("README.md", "# Database\n");
    repo.commit("Describe");
    lower.rebase("main");
    assert_quiet(&[&repo, &lower, &upper]);
    repo.squash("lower");
    assert_quiet(&[&repo, &lower, &upper]);
    repo.remove_worktree(&lower);
    assert_quiet(&[&repo, &upper]);
}

#[test]
fn a_cherry_picked_commit_is_not_its_own_twin() {
    let repo = database();
    let (author, borrower) = (repo.worktree("author"), repo.worktree("borrower"));
    do_some_work(&author);
    borrower.append(WAL, &CALL.replace("(7)", "(7, true)"));
    borrower.commit("Replay");
    borrower.git("cherry-pick main..author");
    assert_quiet(&[&repo, &author, &borrower]);
}

#[test]
fn a_merge_or_rebase_that_stopped_at_a_conflict_adds_no_other_finding() {
    let repo = database();
    let worker = repo.worktree("worker");
    worker.replace(WAL, "Log;", "Log(u8);");
    worker.commit("Count");
    repo.replace(WAL, "Log;", "Log; // Empty.");
    do_some_work(&repo);
    let caller = repo.worktree("caller");
    caller.append(WAL, &CALL.replace("(7)", "(7, true)"));
    for operation in ["merge", "rebase"] {
        worker.run("git", &format!("{operation} main")).fails().says("CONFLICT");
        for checkout in [&repo, &worker, &caller] {
            // The conflict itself is a collision.
            let findings = checkout.check_both_ways();
            assert!(findings.iter().all(|it| it.rule.name() == "collision"), "{findings:#?}");
        }
        let impact = worker.findings("impact");
        assert!(
            impact.iter().all(|it| !it.message.contains("read_page")),
            "{operation}: {impact:#?}"
        );
        worker.git(&format!("{operation} --abort"));
    }
}

#[test]
fn squash_merged_work_is_not_its_own_twin() {
    let repo = database();
    let (done, old) = (repo.worktree("done"), repo.worktree("old"));
    do_some_work(&done);
    repo.squash("done");
    let next = repo.worktree("next");
    next.append(WAL, &CALL.replace("(7)", "(7, true)"));
    assert_quiet(&[&repo, &done, &old, &next]);
    done.findings("impact").assert_none();

    repo.replace(PAGER, "is truncated", "ends early");
    repo.commit("Reword");
    assert_quiet(&[&repo, &done, &old, &next]);
}

#[test]
fn worktrees_are_followed_as_they_come_and_go() {
    let repo = database();
    let storage = repo.worktree("storage");
    storage.append(PAGER, &varint_reader("decode_uvarint"));
    let mut editor = storage.lsp();
    assert_eq!(editor.pull(PAGER), []);

    let late = repo.worktree("late");
    late.write("wal/src/new/folder/frame.rs", varint_reader("read_varint"));
    assert!(editor.wait_for_rule(PAGER, "split-brain").message.contains("late"));
    assert_eq!(late.served().check().paths(), ["wal/src/new/folder/frame.rs"]);

    repo.remove_worktree(&late);
    editor.wait_for(PAGER, <[_]>::is_empty);
    let status = storage.served().json("status");
    assert!(status["workers"].as_array().unwrap().iter().all(|it| it["name"] != "late"));
}

#[test]
fn what_lands_on_the_base_counts_as_a_workers_change() {
    let repo = database();
    let logging = repo.worktree("logging");
    logging.append(WAL, CALL);
    let mut editor = logging.lsp();
    assert_eq!(editor.pull(WAL), []);

    let storage = repo.worktree("storage");
    do_some_work(&storage);
    repo.merge("storage");
    repo.remove_worktree(&storage);
    editor.wait_for(WAL, |found| found.iter().any(|it| it.message.contains("main")));
    let finding = logging.check_both_ways().of("upstream-break").single();
    assert!(finding.locations.iter().any(|it| it.worker.as_deref() == Some("base:main")));

    logging.rebase("main");
    logging.replace(WAL, "(7)", "(7, true)");
    editor.wait_for(WAL, <[_]>::is_empty);
}

#[test]
fn a_change_is_the_same_committed_or_not_until_it_lands() {
    let repo = database();
    let worker = repo.worktree("worker").served();
    worker.append(PAGER, &varint_reader("decode_uvarint"));
    worker.append(WAL, &varint_reader("read_varint"));
    let uncommitted = worker.findings("check --changed").single();
    worker.commit("Read varints twice");
    assert_eq!(worker.findings("check --changed").single().id, uncommitted.id);

    repo.merge("worker");
    worker.findings("check --changed").assert_none();
    assert_eq!(worker.check().single().id, uncommitted.id);
}

fn database() -> Repo {
    Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn read_page(id: u32) -> u32 {
            id
        }
        //- wal/src/lib.rs crate deps:pager
        pub struct Log;
        ",
    )
}

/// Commits a function that could be taken for a twin, and a change that could be taken for a break.
fn do_some_work(worker: &Checkout) {
    worker.append(PAGER, &varint_reader("decode_uvarint"));
    worker.commit("Read varints");
    worker.replace(PAGER, "(id: u32)", "(id: u32, pin: bool)");
    worker.commit("Pin pages");
}

#[track_caller]
fn assert_quiet(workers: &[&Checkout]) {
    for worker in workers {
        assert_eq!(*worker.check(), [], "in {}", worker.root().display());
        // The server may know an older state of the other worktrees until they have asked.
        worker.served().check();
    }
    for worker in workers {
        assert_eq!(*worker.served().check(), [], "served in {}", worker.root().display());
    }
}
