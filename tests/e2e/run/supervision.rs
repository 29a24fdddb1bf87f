//! Attempts, stalls, rate limits, signals, and the processes that agents leave.

use super::{add, await_agent, outcomes, prompt, workspace};
use crate::support::Running;

/// It leaves a process in a session of its own, which ignores SIGTERM and holds `~/pipe` open.
const STUBBORN: &str = "[ -e work.txt ] && exec keelson task done
    echo work > work.txt; setsid sh -c 'trap \"\" TERM; exec sleep 1000 > ~/pipe' & wait";

#[test]
fn an_agent_that_never_says_done_uses_the_tasks_attempts_across_runs() {
    let repo = workspace(
        "[run]\nstall = '2s'",
        "echo $n >> tries.txt; case $n in 1) echo All finished ;; 2) sleep 1000 ;; 3) exit 77 ;; *) exit 3 ;; esac",
    );
    add(&repo, &["A", "B --after 1"]);
    repo.keelson("run").exits(2);
    assert_eq!(outcomes(&repo), ["open 2", "open 0"]);
    repo.keelson("run").exits(1).says("it has used its 3 attempts").says("exit status: 3");
    assert_eq!(outcomes(&repo), ["failed 3", "open 0"]);
    let last = prompt(&repo, 1, 4);
    assert!(
        last.contains("It last said: All finished") && last.contains("printed nothing for 2s"),
        "{last}"
    );
    assert_eq!(repo.git("show keelson-task-1:tries.txt"), "1\n2\n3\n4");
}

#[test]
fn a_rate_limit_pauses_one_provider_and_costs_no_attempt() {
    let other = "[agents.other]\nclient = 'command'\ncommand = ['keelson', 'task', 'done']\nlauncher = ['env']\n[roles]\nworker = 'script'\nplanner = 'other'";
    let repo = workspace(
        &format!("{other}\n[run]\nattempts = 1"),
        "[ $n = 1 ] && exit 75; keelson task done",
    );
    add(&repo, &["A", "B --role planner"]);
    let run = repo
        .keelson("run")
        .succeeds()
        .says("agent `script` has reached a rate limit, and rests for 5s");
    assert_eq!(outcomes(&repo), ["done 1"; 2]);
    assert!(run.stderr.find("(\"B\") is done") < run.stderr.find("(\"A\") is done"), "{run}");
}

#[test]
fn after_any_signal_nothing_of_an_agent_is_left_and_the_next_run_has_its_work() {
    for signal in ["INT", "KILL"] {
        let repo = workspace("", STUBBORN);
        add(&repo, &["A"]);
        let mut bystander = Running::start(repo.command("sleep").arg("1000"));
        let runner = repo.spawn("run");
        let await_end = await_agent(&repo);
        repo.keelson("run").exits(2).says("another run is at work");
        repo.run("kill", &format!("-{signal} {}", runner.pid())).succeeds();
        await_end();
        if signal == "INT" {
            runner.finish().exits(1).says("all work is saved");
            // Its work does not depend on its worktree.
            std::fs::remove_dir_all(repo.beside("repo.keelson").root()).unwrap();
        }
        repo.keelson("run").succeeds();
        assert_eq!(
            (outcomes(&repo), repo.read("work.txt")),
            (vec!["landed 1".to_owned()], "work\n".to_owned())
        );
        assert!(!bystander.has_ended());
    }
}

#[test]
fn a_cancelled_task_loses_its_agent_and_keeps_its_work() {
    let repo = workspace("", STUBBORN);
    add(&repo, &["A"]);
    let runner = repo.spawn("run");
    let await_end = await_agent(&repo);
    repo.keelson("task cancel 1").succeeds();
    await_end();
    runner.finish().exits(1).says("was cancelled");
    assert_eq!(repo.git("show keelson-task-1:work.txt"), "work");
}

#[test]
fn work_is_saved_wherever_the_agent_has_left_it_and_the_server_that_it_started_lives_on() {
    let script = "case $KEELSON_TASK in
        1) git switch --quiet --detach; echo > a.txt; git add a.txt; git commit --quiet -m Detached; touch $(git rev-parse --git-path index.lock) ;;
        2) keelson stop; (sleep 1000 > ~/gate &) ; exec 3< ~/gate ;; esac
        echo > $KEELSON_TASK.txt; keelson task done; keelson --format json status > ~/status";
    let repo = workspace("", script);
    add(&repo, &["A", "B --after 1"]);
    repo.keelson("run").succeeds();
    assert_eq!(repo.git("ls-files '*.txt'"), "1.txt\n2.txt\na.txt");
    let seen: serde_json::Value =
        serde_json::from_str(&repo.beside("home").read("status")).unwrap();
    assert_eq!(repo.json("status")["server"]["pid"], seen["server"]["pid"]);
}

#[test]
fn a_repository_that_an_agent_has_cloned_is_set_aside() {
    let script = "[ $KEELSON_TASK = 1 ] && git clone --quiet . reference && git init --quiet empty; echo > $KEELSON_TASK.txt; keelson task done";
    let repo = workspace("", script);
    add(&repo, &["A", "B"]);
    repo.keelson("run --jobs 1").succeeds();
    assert_eq!(repo.git("diff --name-only main~2 main"), "1.txt\n2.txt");
    repo.run("sh", "-c 'ls ../repo.keelson/set-aside/*/reference'").succeeds().says("Cargo.toml");
}

#[test]
fn work_that_an_agent_has_put_elsewhere_is_not_taken_for_none() {
    let script = "case $KEELSON_TASK/$n in 1/1) echo > a.txt; git stash --quiet -u ;; 1/2) git stash pop ;;
        2/1) git switch --quiet -c side; echo > b.txt; git add .; git commit --quiet -m Side; git switch --quiet $KEELSON_WORKER ;;
        2/2) git merge side ;; esac; keelson task done";
    let repo = workspace("", script);
    add(&repo, &["A", "B", "C"]);
    repo.keelson("run --jobs 1").succeeds().says("1 task ended with nothing to land");
    assert_eq!(outcomes(&repo), ["landed 2", "landed 2", "done 1"]);
}
