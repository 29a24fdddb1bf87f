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
    worker.keelson("task done").succeeds().says("has landed");
    let seen = |lens: &str| {
        let prompt = left(&repo, &format!("{lens}.prompt"));
        ["FIXED", "OBJECTION", "CHANGED_CODE", "FROM_THE_BASE"].map(|it| prompt.contains(it))
    };
    assert_eq!(seen("strict"), [true, true, false, false]);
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
