//! Planners wake for what needs them, and people are asked.

use super::{add, outcomes, prompt, workspace};

#[test]
fn a_changed_specification_wakes_its_planner_with_the_difference_and_an_unchanged_one_does_not() {
    let repo = workspace("[run.prompts]\nplanner = 'planner.md'", "keelson task done");
    repo.write("planner.md", "OUR_INSTRUCTIONS");
    repo.commit("Instruct");
    repo.write("SPEC.md", "One\nTwo\n");
    repo.keelson("run SPEC.md").succeeds();
    repo.write("SPEC.md", "\u{feff}One\r\nTwo");
    repo.at("src").keelson("run ../SPEC.md").succeeds();
    assert_eq!(outcomes(&repo), ["done 1"]);

    repo.write("SPEC.md", "One\nThree\n");
    repo.keelson("run SPEC.md").succeeds();
    assert_eq!(outcomes(&repo), ["done 2"]);
    let second = prompt(&repo, 1, 2);
    assert!(
        second.starts_with("OUR_INSTRUCTIONS") && second.contains(" One\n-Two\n+Three\n"),
        "{second}"
    );
}

#[test]
fn a_planner_sees_its_tree_and_what_failed_and_is_not_woken_for_ever() {
    let script = "case $KEELSON_ROLE in planner) keelson task add \"Try $n\"; keelson task done ;; *) keelson task fail --why HOPELESS ;; esac";
    let repo = workspace("[run]\nwakings = 2", script);
    add(&repo, &["Goal --role planner"]);
    repo.keelson("run").exits(1).says("its planner has been started 2 times");
    assert!(
        prompt(&repo, 1, 2).contains("task 2 (\"Try 1\"), failed: HOPELESS"),
        "{}",
        prompt(&repo, 1, 2)
    );
}

#[test]
fn a_question_frees_its_job_and_the_next_run_has_the_answer_and_the_work() {
    let script = "case $KEELSON_TASK/$n in 1/1) echo half > a.txt; exec keelson ask 'How wide?' ;; 1/2) echo whole >> a.txt ;; esac; keelson task done";
    let repo = workspace("", script);
    add(&repo, &["A", "B"]);
    repo.keelson("run --jobs 1").exits(1).says("keelson questions");
    assert_eq!(outcomes(&repo), ["blocked 1", "done 1"]);
    repo.keelson("answer q1 VERY_WIDE").succeeds();
    repo.keelson("run").succeeds();
    assert!(prompt(&repo, 1, 2).contains("VERY_WIDE"));
    assert_eq!(repo.read("a.txt"), "half\nwhole\n");
}

#[test]
fn rivals_run_side_by_side_and_their_planner_picks_one() {
    let script = "case $KEELSON_TASK/$n in 1/1) keelson task add Way --scope src --rivals 2 ;; 1/2) keelson task pick 4 ;;
        3/*) echo > ~/gate; echo 3 > src/way.txt ;; 4/*) cat ~/gate; echo 4 > src/way.txt ;; esac
        [ $KEELSON_TASK = 1 ] || keelson usage add --model m --input 0 --output ${KEELSON_TASK}00000; keelson task done";
    let repo = workspace("", script);
    add(&repo, &["Goal --role planner"]);
    repo.keelson("run").succeeds().says("Landed: 1 task");
    assert_eq!(
        (repo.read("src/way.txt"), repo.git("show refs/keelson/tasks/3:src/way.txt")),
        ("4\n".to_owned(), "3".to_owned())
    );
    repo.keelson("task show 2").says("$3.00").says("Spent: $7.00");
}

#[test]
fn a_migrator_starts_from_the_break_and_lands_with_it() {
    let script = "case $KEELSON_ROLE in
        worker) sed -i 's/limit()/limit(_: u8)/' src/lib.rs; keelson break declare wider --why 'It varies' ;;
        migrator) grep -q u8 src/lib.rs; sed -i 's/limit()/limit(0)/' user/src/lib.rs ;; esac; keelson task done";
    let repo = workspace("", script);
    repo.write(
        "Cargo.toml",
        "[package]\nname = 'limits'\nversion = '0.1.0'\n[workspace]\nmembers = ['user']\n",
    );
    repo.write(
        "user/Cargo.toml",
        "[package]\nname = 'user'\nversion = '0.1.0'\n[dependencies]\nlimits.path = '..'\n",
    );
    repo.write("user/src/lib.rs", "pub fn twice() -> u32 {\n    2 * limits::limit()\n}\n");
    repo.commit("Use the limit");
    add(&repo, &["Widen"]);
    repo.keelson("run").succeeds();
    assert_eq!(outcomes(&repo), ["landed 1", "landed 1"]);
}

#[test]
fn a_planner_can_cancel_what_failed_and_a_specification_that_has_moved_on_is_named() {
    let script = "case $KEELSON_ROLE/$n in planner/1) keelson task add A ;; planner/2) keelson task cancel 2; echo More >> ../../repo/SPEC.md ;;
        *) exec keelson task fail --why Needless ;; esac; keelson task done";
    let repo = workspace("", script);
    repo.write("SPEC.md", "Build it\n");
    repo.keelson("run SPEC.md").succeeds().says("`SPEC.md` has changed since it was planned for");
    assert_eq!(outcomes(&repo), ["done 2", "cancelled 1"]);
}

#[test]
fn a_rival_that_would_not_land_is_not_picked_over_one_that_would() {
    let repo = workspace("", "echo $KEELSON_TASK > a.txt; keelson task done");
    repo.replace("keelson.toml", "gate = []", "gate = ['! grep 3 a.txt']");
    repo.commit("Add a gate");
    add(&repo, &["A --rivals 2"]);
    repo.keelson("run").exits(1).says("keelson task pick");
    repo.keelson("task pick 3").exits(1).says("would cancel task 2, which would");
    repo.keelson("task pick 2").succeeds();
    repo.keelson("run").succeeds();
}
