//! A lens that fails is no approval, and one that names a wrong line can correct it.

use super::{left, summary, worker, workspace};

#[test]
fn a_lens_that_crashes_hangs_floods_or_never_finishes_has_failed() {
    let many = "i=0; while keelson review add src/lib.rs:1 --priority 3 $i; do i=$((i + 1)); done";
    let cases = [
        (
            "",
            // What comes through two pipes has no order.
            "keelson review done >&2; echo Broken >&2; exit 3",
            "(exit status: 3). It last said: Broken",
        ),
        ("", "keelson review done; kill -9 $$", "signal: 9"),
        ("timeout = '1s'", "sleep 1000", "it was stopped after 1s"),
        ("", "yes", "printed more than"),
        ("", many, "more than 100 findings"),
        ("", "echo It looks good", "without running `keelson review done`"),
    ];
    for (settings, script, reason) in cases {
        let repo = workspace(settings, &[("lens", "diff", script)]);
        worker(&repo).keelson("review").exits(2).says(reason).says("this is no approval");
        assert_eq!(repo.json("review stats")["lenses"]["lens"]["failures"], 1);
    }
}

#[test]
fn a_task_stays_with_its_worker_when_a_lens_fails() {
    let repo = workspace("", &[("lens", "diff", "test -e ~/repaired && keelson review done")]);
    repo.keelson("task add A").succeeds();
    let worker = worker(&repo);
    worker.keelson("task take").succeeds();
    worker.keelson("task done").fails().says("lens `lens` failed");
    worker.keelson("land").exits(1).says("keelson task done");
    repo.beside("home").write("repaired", "");
    worker.keelson("task done").succeeds().says("has landed");
}

#[test]
fn a_finding_on_lines_that_do_not_exist_is_refused_to_the_lens() {
    let script = "for place in src/lib.rs:13 src/lib.rs:0 src/absent.rs:1 ../x:1 src/lib.rs ./src/lib.rs:12:5; do
            keelson review add $place --priority 0 Wrong; echo \"status $?\"
        done > ~/replies 2>&1
        keelson review done";
    let repo = workspace("", &[("lens", "diff", script)]);
    let verdict = worker(&repo).keelson("--format json review").exits(1).json();
    assert_eq!(summary(&verdict), ["12 p0 [lens]"]);
    let replies = left(&repo, "replies");
    assert!(replies.contains("`src/lib.rs` has 12 lines"), "{replies}");
    assert_eq!(
        [replies.matches("correct it").count(), replies.matches("status 0").count()],
        [5, 1]
    );
    repo.keelson("review add src/lib.rs:1 --priority 0 x")
        .exits(2)
        .says("no review started this process");
}

#[test]
fn a_refused_finding_that_is_never_corrected_is_not_lost() {
    let repo = workspace(
        "",
        &[(
            "lens",
            "diff",
            "keelson review add src/lib.rs:99 --priority 0 Dangerous; keelson review done",
        )],
    );
    worker(&repo)
        .keelson("review")
        .says("did not correct a finding that was refused: src/lib.rs:99, priority 0: Dangerous");
}
