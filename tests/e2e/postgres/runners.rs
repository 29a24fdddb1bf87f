//! Runners in several clones, which share one run. `machines::nomad` has the failures.

use super::{Fleet, URL, until};
use crate::support::Checkout;

/// Two clones on `main`, whose agent is `script`. Each has `MACHINE` set to its name.
fn machines(fleet: &Fleet, land: &str, script: &str) -> [Checkout; 2] {
    let (origin, home) = (&fleet.origin, fleet.origin.beside("home"));
    home.write("agent.sh", format!("set -e; cat >/dev/null; echo On $MACHINE\n{script}"));
    home.run("mkfifo", "gate").succeeds();
    origin.write(
        "keelson.toml",
        format!(
            "[agents.script]\nclient = 'command'\ncommand = ['sh', '-c', 'exec sh ~/agent.sh']\n\
             [prices.m]\ninput = 1\noutput = 1\n[land]\ngate = []\n{land}"
        ),
    );
    origin.commit("Name the agent");
    origin.git("push --quiet ../remote.git main");
    ["a", "b"].map(|name| {
        origin.git(&format!("clone --quiet --no-local ../remote.git ../{name}"));
        origin.beside(name).served().with_env(URL, fleet.database.url("")).with_env("MACHINE", name)
    })
}

fn await_task(clone: &Checkout, id: u32, state: &str) {
    until(|| clone.json(&format!("task show {id}"))["task"]["state"] == state);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn work_passes_between_machines_through_a_conflict_with_one_bill_and_every_log() {
    let script = r#"keelson usage add --model m --input 1000000 --output 0
        case $KEELSON_ROLE/$KEELSON_TASK in
        worker/1) echo a > same.txt; cat ~/gate ;;
        worker/2) echo b > same.txt ;;
        worker/3) cp same.txt seen.txt ;;
        resolver/*) echo both > same.txt ;;
        esac; keelson task done"#;
    let fleet = Fleet::new();
    let [a, b] = machines(&fleet, "push = true", script);
    for task in ["A", "B", "C --after 1 --after 2"] {
        a.keelson(&format!("task add {task}")).succeeds();
    }
    let first = a.spawn("run --jobs 1 --budget 9");
    await_task(&b, 1, "running");
    let second = b.spawn("run --jobs 1");
    await_task(&b, 2, "landed");
    until(|| b.keelson("task log 1").output().contains("On a"));
    fleet.origin.beside("home").write("gate", "");

    first.finish().succeeds().says("Landed: 4 tasks").says("Cost: $4.00");
    second.finish().succeeds().says("shares its budget").says("this run has $9.00");
    a.keelson("task log 2").says("On b");
    let remote = fleet.origin.beside("remote.git");
    assert_eq!(remote.git("show main:seen.txt"), "both");
    assert_eq!(remote.git("for-each-ref --format=%(refname)"), "refs/heads/main");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn unfinished_work_goes_on_elsewhere_unless_it_holds_a_secret() {
    let script = r#"echo $MACHINE >> $KEELSON_TASK.txt; [ $MACHINE = a ] || exec keelson task done
        [ $KEELSON_TASK = 1 ] || echo $API_KEY > key.txt; touch ~/$KEELSON_TASK; sleep 1000"#;
    let fleet = Fleet::new();
    let [a, b] = machines(&fleet, "push = true", script);
    ["A", "B"].into_iter().for_each(|it| drop(a.keelson(&format!("task add {it}")).succeeds()));
    let first = a.with_env("API_KEY", "sk-0123456789abcdef").spawn("run");
    until(|| ["1", "2"].iter().all(|it| fleet.origin.beside("home").path(it).exists()));
    // The agent has the same name on both machines.
    b.with_env("KEELSON_TASK", "1")
        .keelson("--as keelson-task-1 task fail --why x")
        .fails()
        .says("another machine");
    a.run("kill", &format!("-INT {}", first.pid())).succeeds();
    first.finish();

    b.keelson("run").succeeds();
    let remote = fleet.origin.beside("remote.git");
    assert_eq!(["1", "2"].map(|it| remote.git(&format!("show main:{it}.txt"))), ["a\nb", "b"]);
    assert!(!remote.git("log --all --patch").contains("sk-0123"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_second_runner_is_refused_unless_landings_are_pushed() {
    let fleet = Fleet::new();
    let [a, b] = machines(&fleet, "", "cat ~/gate; keelson task done");
    a.keelson("task add A").succeeds();
    let first = a.spawn("run");
    await_task(&b, 1, "running");
    b.keelson("run").exits(2).says("set `push = true`");
    fleet.origin.beside("home").write("gate", "");
    first.finish().succeeds();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_others_push_to_a_tasks_branch_is_neither_lost_nor_taken_for_its_work() {
    let script = "echo $MACHINE >> work.txt; [ $MACHINE = a ] || exec keelson task done
        touch ~/started; sleep 1000";
    let fleet = Fleet::new();
    let [a, b] = machines(&fleet, "push = true", script);
    a.keelson("task add A").succeeds();
    let first = a.spawn("run");
    until(|| fleet.origin.beside("home").path("started").exists());
    a.run("kill", &format!("-INT {}", first.pid())).succeeds();
    first.finish();
    // As the runners of another ledger would, for their own task 1.
    fleet.origin.write("other.txt", "other");
    fleet.origin.commit("Other work");
    fleet.origin.git("push --quiet --force ../remote.git HEAD:refs/heads/keelson-task-1");

    let (other, remote) = (fleet.origin.git("rev-parse HEAD"), fleet.origin.beside("remote.git"));
    let kept = format!("keelson-task-1-{other:.12}");
    b.keelson("run").succeeds().says(&kept);
    assert_eq!(remote.git(&format!("rev-parse {kept}")), other);
    assert!(remote.git("show main:work.txt").ends_with('b'));
    assert!(!remote.git("ls-tree --name-only main").contains("other.txt"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_runner_cannot_join_with_another_text_of_the_specification() {
    let fleet = Fleet::new();
    let [a, b] = machines(&fleet, "push = true", "cat ~/gate; keelson task done");
    a.write("SPEC.md", "Build a pager.");
    b.write("SPEC.md", "Build a log.");
    let first = a.spawn("run SPEC.md");
    until(|| b.keelson("task list").output().contains("running"));
    b.keelson("run SPEC.md").exits(2).says("another text of SPEC.md");
    fleet.origin.beside("home").write("gate", "");
    first.finish().succeeds();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_an_agent_reports_while_the_database_is_away_arrives_once() {
    let script = "cat ~/gate; echo a > a.txt
        keelson usage add --model m --input 1000000 --output 0 2> ~/said; keelson task done";
    let fleet = Fleet::new();
    let ([a, b], home) = (machines(&fleet, "push = true", script), fleet.origin.beside("home"));
    home.write("said", "");
    a.keelson("task add A").succeeds();
    let run = a.spawn("run");
    until(|| b.keelson("task log 1").output().contains("On a"));
    fleet.database.crash();
    home.write("gate", "");
    until(|| home.read("said").contains("trying again"));
    fleet.database.start();

    run.finish().succeeds().says("Landed: 1 task").says("Cost: $1.00");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_agents_log_is_stored_before_its_work_goes_on() {
    let fleet = Fleet::new();
    let [a, b] = machines(&fleet, "push = true", "echo a > a.txt; keelson task done; echo Bye");
    let home = fleet.origin.beside("home");
    a.keelson("task add A --accept 'touch ~/checking; cat ~/gate'").succeeds();
    let run = a.spawn("run");
    until(|| home.path("checking").exists());
    a.run("kill", &format!("-KILL {}", run.pid())).succeeds();
    run.finish();

    b.keelson("task log 1").says("On a").says("Bye");
}
