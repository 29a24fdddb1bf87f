//! A task that review blocks goes back to its worker, and in the end to a person.

use super::{LIBRARY, left, worker, workspace};

/// It objects until it is shown the word `FIXED`.
const STRICT: &str = "case $prompt in *FIXED*) ;; *) keelson review add src/lib.rs:12 --priority 1 'OBJECTION' ;; esac
    keelson review done";

#[test]
fn after_rework_a_lens_sees_only_the_new_commits_and_its_own_findings() {
    let repo =
        workspace("", &[("strict", "diff", STRICT), ("other", "diff", "keelson review done")]);
    repo.keelson("task add A").succeeds();
    let worker = worker(&repo);
    worker.keelson("task take").succeeds();
    worker.keelson("task done").exits(1).says("is yours again").says("OBJECTION");
    worker.keelson("task show").says("src/lib.rs:12").says("OBJECTION");
    assert!(
        ["strict", "other"]
            .iter()
            .all(|it| left(&repo, &format!("{it}.prompt")).contains("CHANGED_CODE"))
    );

    repo.write("base.txt", "FROM_THE_BASE");
    repo.commit("Go on");
    worker.merge("main");
    worker.write("fix.txt", "FIXED");
    worker.commit("Fix");
    worker.keelson("task done").succeeds().says("has landed").says("though that file is as it was");
    let seen = |lens: &str| {
        let prompt = left(&repo, &format!("{lens}.prompt"));
        ["FIXED", "OBJECTION", "CHANGED_CODE", "FROM_THE_BASE"].map(|it| prompt.contains(it))
    };
    // The code at its open finding is shown again.
    assert_eq!(seen("strict"), [true, true, true, false]);
    assert_eq!(seen("other"), [true, false, false, false]);
    worker.keelson("inbox").never_says("OBJECTION");
}

#[test]
fn a_third_round_goes_to_a_person_who_may_land_it() {
    let repo = workspace("", &[("strict", "diff", STRICT)]);
    repo.keelson("task add A").succeeds();
    let worker = worker(&repo);
    worker.keelson("task take").succeeds();
    worker.keelson("task done").exits(1).says("round 1 of 3");
    // Asking again is no way round.
    worker.keelson("task done").exits(1).says("round 2 of 3");
    worker.append(LIBRARY, "// Another try.\n");
    worker.commit("Try again");
    worker.keelson("task done").exits(1).says("`blocked`");
    assert_eq!(repo.json("review stats")["lenses"]["strict"]["findings"], 1);

    repo.keelson("questions").says("Review has blocked task 1");
    worker.keelson("answer q1 land").exits(1).says("only a person");
    repo.keelson("answer q1 land").succeeds();
    repo.keelson("land worker").succeeds();
    assert_eq!(repo.json("task show 1")["task"]["state"], "landed");
}

#[test]
fn no_other_review_and_no_other_name_gets_blocked_work_past_the_lens() {
    let repo = workspace("", &[("strict", "diff", STRICT)]);
    repo.keelson("task add A").succeeds();
    let worker = worker(&repo);
    worker.keelson("task take").succeeds();
    worker.write("fix.txt", "FIXED");
    worker.commit("Fix nothing");
    worker.keelson("review --base HEAD~1").succeeds();
    worker.git("rm --quiet fix.txt");
    worker.commit("Undo");
    worker.keelson("task done").exits(1).says("OBJECTION");
    assert!(left(&repo, "strict.prompt").contains("CHANGED_CODE"));

    worker.git("branch copy");
    worker.keelson("land copy").exits(1).says("keelson task done");
    worker.keelson("task fail --why Blocked").succeeds();
    repo.keelson("land copy").exits(1).says("which the last review of `worker` blocks");
    repo.keelson("land copy --why 'The lens is wrong'").succeeds();
}

#[test]
fn a_new_log_is_read_although_the_commit_is_the_same() {
    let script = "case $prompt in *LIE*) keelson review add src/lib.rs:1 --priority 0 Untrue ;; esac; keelson review done";
    let repo = workspace("", &[("process", "transcript", script)]);
    repo.keelson("task add A").succeeds();
    let (worker, folder) = (worker(&repo), repo.beside("tmp"));
    worker.keelson("task take").succeeds();
    folder.write("log", "");
    worker.keelson("task done --transcript ../tmp/log").exits(2).says("is empty");
    folder.write("log", "So far so good");
    worker.keelson("review --transcript ../tmp/log").succeeds();
    folder.append("log", "LIE");
    worker.keelson("task done --transcript ../tmp/log").exits(1).says("Untrue");
}
