//! Tasks that several clones share.

use super::{Fleet, URL};
use crate::{support::Repo, tasks::races::race};

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn each_of_a_few_tasks_is_finished_once() {
    race_on_a_database(48);
}

#[test]
#[ignore = "long"]
fn soak_each_of_a_thousand_tasks_is_finished_once() {
    race_on_a_database(1_000);
}

fn race_on_a_database(count: usize) {
    let fleet = Fleet::new();
    race(&Repo::new("//- src/lib.rs crate").with_env(URL, fleet.database.url("")), count);
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_task_is_planned_on_one_machine_and_taken_on_another() {
    let fleet = Fleet::new();
    let [person, first, second] = ["person", "first", "second"].map(|name| fleet.machine(name));
    for title in ["A", "B"] {
        person.keelson(&format!("task add {title} --scope pager")).succeeds();
    }
    first.keelson("task take").succeeds();
    second.keelson("task take").exits(1).says("overlaps that of task 1");
    second.keelson("tell first Hello").succeeds();
    first.keelson("ask Which").succeeds();
    person.keelson("answer q1 This").succeeds();
    second.keelson("check").succeeds();
    first.keelson("inbox").says("Hello").says("is: This");
}

#[test]
#[ignore = "needs PostgreSQL's programs"]
fn a_task_that_one_machine_made_is_not_ended_by_another_that_cannot_see_its_cause() {
    let fleet = Fleet::new();
    let [author, other] = ["author", "other"].map(|name| fleet.machine(name));
    author.replace("pager/src/lib.rs", "page: u32", "page: u32, _cached: bool");
    author.keelson(super::DECLARE).succeeds();
    for clone in [&other, &author, &other] {
        assert_eq!(clone.json("task list")["tasks"][0]["state"], "open");
    }
    author.git("stash --quiet --include-untracked");
    assert_eq!(author.json("task list")["tasks"][0]["state"], "no-change");
}
