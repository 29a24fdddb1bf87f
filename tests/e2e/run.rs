//! `keelson run`, with scripted agents.

mod budgets;
mod kills;
mod mistakes;
mod planning;
mod protocol;
mod real;
mod supervision;

use std::{fs::File, io, sync::mpsc, thread};

use serde_json::Value;

use crate::support::{Checkout, DEADLINE, Repo};

/// Every role is one script, which runs once its prompt is in `$prompt`. Each prompt is also in the home
/// folder, as `prompt-TASK-N`.
pub(crate) fn workspace(settings: &str, script: &str) -> Checkout {
    let repo = Repo::new("//- src/lib.rs crate\npub fn limit() -> u32 {\n    1\n}\n").served();
    let home = repo.beside("home");
    let opening = "set -e\nprompt=$(cat)\nn=1; while [ -e ~/prompt-$KEELSON_TASK-$n ]; do n=$((n + 1)); done\n\
                   printf '%s\\n' \"$prompt\" > ~/prompt-$KEELSON_TASK-$n";
    home.write("agent.sh", format!("{opening}\n{script}\n"));
    let agent = format!(
        "[agents.script]\nclient = 'command'\ncommand = ['sh', '{}']",
        home.path("agent.sh").display()
    );
    repo.write(
        "keelson.toml",
        format!("{agent}\n{settings}\n[land]\ngate = []\n[prices.m]\ninput = 1\noutput = 10\n"),
    );
    repo.commit("Name the agent");
    home.run("mkfifo", "pipe gate").succeeds();
    repo
}

fn add(repo: &Checkout, tasks: &[&str]) {
    tasks.iter().for_each(|it| drop(repo.keelson(&format!("task add {it}")).succeeds()));
}

fn prompt(repo: &Checkout, task: u32, session: u32) -> String {
    repo.beside("home").read(&format!("prompt-{task}-{session}"))
}

/// Each task's state and attempts, as in `landed 1`.
fn outcomes(repo: &Checkout) -> Vec<String> {
    let describe = |it: &Value| format!("{} {}", it["state"].as_str().unwrap(), it["attempts"]);
    repo.json("task list")["tasks"].as_array().unwrap().iter().map(describe).collect()
}

/// Returns once an agent has opened `~/pipe`. What it returns ends once no process has that open.
pub(crate) fn await_agent(repo: &Checkout) -> impl FnOnce() -> String + use<> {
    let (path, (sender, steps)) = (repo.beside("home").path("pipe"), mpsc::channel());
    thread::spawn(move || {
        let pipe = File::open(path).unwrap();
        _ = sender.send(String::new());
        _ = sender.send(io::read_to_string(pipe).unwrap());
    });
    steps.recv_timeout(DEADLINE).expect("no agent has started");
    move || steps.recv_timeout(DEADLINE).expect("a process of the agent is still running")
}

#[test]
fn a_specification_becomes_a_tree_whose_tasks_all_end_rightly_and_whose_bill_adds_up() {
    let script = r#"
        keelson usage add --model m --input 100001 --output 1000 --cache-read 7
        case $KEELSON_ROLE/$KEELSON_TASK_TITLE/$n in
        planner/*/1)
            printf '%s\n' '- Raise' '  RAISE_BRIEF' '- Lower' '  LOWER_BRIEF' '- Needless' '- Dependent' '  after: Raise, Lower' \
                '  accept: test -e dependent.txt' > plan.md
            keelson task import plan.md ;;
        worker/Raise/*) sed -i 's/1$/9/' src/lib.rs; echo > ~/gate ;;
        worker/Lower/*) sed -i 's/1$/0/' src/lib.rs; cat ~/gate ;;
        worker/Needless/*) keelson guide add 'Limits are small'; exec keelson task done --no-change --why 'It is there' ;;
        worker/Dependent/*) grep -q '0 + 9' src/lib.rs; echo > dependent.txt ;;
        resolver/*) grep -q '^|||||||' src/lib.rs; printf 'pub fn limit() -> u32 {\n    0 + 9\n}\n' > src/lib.rs ;;
        esac
        keelson task done"#;
    let repo = workspace("", script);
    repo.write("SPEC.md", "THE_SPECIFICATION");
    let run = repo
        .keelson("--format json run SPEC.md")
        .succeeds()
        .says("this run has $20.00, 4 jobs, 3 attempts");
    assert_eq!(
        outcomes(&repo),
        ["done 2", "landed 1", "landed 1", "no-change 1", "landed 1", "landed 1"]
    );
    assert!(
        prompt(&repo, 1, 1).contains("THE_SPECIFICATION")
            && prompt(&repo, 2, 1).contains("`SPEC.md`")
    );
    assert!(["RAISE_BRIEF", "LOWER_BRIEF"].iter().all(|it| prompt(&repo, 6, 1).contains(it)));
    assert!(prompt(&repo, 5, 1).contains("Limits are small"));
    assert_eq!(repo.git("ls-files '*.md' '*.txt' ':!.keelson'"), "dependent.txt");
    assert_eq!(
        (
            repo.git("branch --format=%(refname:short)"),
            repo.git("ls-files .keelson").lines().count()
        ),
        ("main".to_owned(), 1)
    );

    // Seven sessions, of $0.110008 each.
    let summary = run.json();
    let figures =
        ["landed", "no_change", "conflicts", "tokens", "total_usd", "usd_per_landed_task"]
            .map(|it| summary[it].to_string());
    assert_eq!(figures, ["4", "1", "1", "707056", "0.770056", "0.192514"]);
    for (by, expected) in [
        ("role", "planner 0.220016, resolver 0.110008, worker 0.440032"),
        ("model", "m 0.770056"),
        ("task", "1 0.220016, 2 0.110008, 3 0.110008, 4 0.110008, 5 0.110008, 6 0.110008"),
    ] {
        let bill = repo.json(&format!("cost --by {by}"));
        let groups = bill["groups"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", it["name"].as_str().unwrap(), it["usd"]));
        assert_eq!(
            (Vec::from_iter(groups).join(", "), &bill["total_usd"]),
            (expected.to_owned(), &summary["total_usd"])
        );
    }
}

#[test]
fn a_refusal_a_review_and_a_gate_each_send_work_back_with_the_reason() {
    let script =
        "case $n in 1) echo 'pub fn flush() { todo!() }' >> src/lib.rs ;; 2) echo BAD > a.txt ;;
        3) sed -i 's/todo!()//' src/lib.rs ;; 4) echo > a.txt ;; esac; keelson task done";
    let repo = workspace("", script);
    repo.replace("keelson.toml", "gate = []", "gate = ['! grep BAD a.txt']");
    repo.write("a.txt", "");
    repo.commit("Add a gate");
    add(&repo, &["A --accept 'test -s a.txt'"]);
    repo.keelson("run").succeeds().says("Landed: 1 task");
    assert_eq!(outcomes(&repo), ["landed 4"]);
    for (session, reason) in [(2, "`test -s a.txt` failed"), (3, "leaves `todo!`"), (4, "| BAD")] {
        assert!(prompt(&repo, 1, session).contains(reason), "{}", prompt(&repo, 1, session));
    }
}

#[test]
fn text_stays_text_and_secrets_reach_neither_the_log_nor_the_ledger() {
    let script = r#"printf %s "$KEELSON_TASK_TITLE" > title.txt; echo "key $MODEL_API_KEY"; keelson task done --note "with $MODEL_API_KEY""#;
    let repo = workspace("", script).with_env("MODEL_API_KEY", "sk-very-secret");
    let title = "$(touch ~/injected) `touch ~/injected`; \"; --help";
    add(&repo, &[&format!("'{title}'")]);
    repo.keelson("run").succeeds().never_says("sk-very");
    assert_eq!(
        (repo.read("title.txt"), repo.git("log -1 --format=%s main^2")),
        (title.to_owned(), title.to_owned())
    );
    assert!(!repo.beside("home").path("injected").exists());
    repo.keelson("task log 1").says("key [secret]").says("with [secret]");
    repo.run("grep", "-r sk-very-secret .git").exits(1);
}

#[test]
fn each_worktree_builds_apart_and_is_used_again_and_lenses_read_the_log() {
    let script = "case $KEELSON_ROLE in
        reviewer) case $prompt in *THE_LOG*) keelson usage add --model m --input 5 --output 0; keelson review done ;; esac ;;
        *) echo THE_LOG; echo $PWD $CARGO_TARGET_DIR > $KEELSON_TASK.txt; keelson task done ;; esac";
    let repo = workspace("[review.lenses.process]\nsees = 'transcript'", script)
        .with_env("CARGO_TARGET_DIR", "/shared");
    add(&repo, &["A", "B"]);
    repo.keelson("run --jobs 1").succeeds();
    let place = repo.beside("repo.keelson").path("agent-1").display().to_string();
    assert_eq!(
        [repo.read("1.txt"), repo.read("2.txt")],
        [(); 2].map(|()| format!("{place} {place}.target\n"))
    );
    repo.keelson("cost").says("reviewer  10");
}

#[test]
fn a_command_that_an_agent_wrote_is_checked_behind_its_launcher() {
    let script = r#"case $KEELSON_ROLE/$n in planner/1) keelson task add A --accept 'test "$BEHIND" = "it'\''s"' ;; worker/*) echo > a.txt ;; esac
        keelson task done"#;
    let repo = workspace("launcher = ['env', \"BEHIND=it's\"]", script);
    add(&repo, &["Plan --role planner", "B --accept 'test -z \"$BEHIND\"'"]);
    repo.keelson("run").succeeds();
}

#[test]
fn a_launcher_that_fails_is_one_error_before_any_attempt() {
    let repo = workspace("launcher = ['sh', '-c', 'echo no route to host; exit 255']", "");
    add(&repo, &["A"]);
    repo.keelson("run").exits(2).says("its launcher `sh` fails: no route to host");
    assert_eq!(outcomes(&repo), ["open 0"]);
}

#[test]
fn a_secret_lands_neither_in_a_file_nor_in_the_history_nor_in_a_tip() {
    let script = r#"case $n in 1) keelson guide add "Use $API_KEY for tests"; echo "$API_KEY" > key.txt ;; 2) echo none > key.txt; touch "$API_KEY.txt" ;; *) rm "$API_KEY.txt" ;; esac; keelson task done"#;
    let repo = workspace("", script).with_env("API_KEY", "sk-0123456789abcdef");
    add(&repo, &["A"]);
    repo.keelson("run")
        .succeeds()
        .says("`key.txt` would publish the value of a secret variable")
        .says("`[secret].txt` would publish");
    let history = repo.git("log --patch main");
    assert!(
        history.contains("Use [secret] for tests") && !history.contains("0123456789"),
        "{history}"
    );
}

#[test]
fn a_conflicting_task_lands_with_its_resolver_when_a_person_approves_that() {
    let script = "case $KEELSON_ROLE in worker) echo $KEELSON_TASK ;; *) echo both ;; esac > a.txt; keelson task done";
    let repo = workspace("", script);
    repo.replace("keelson.toml", "gate = []", "gate = []\napprove = true\nstrategy = 'squash'");
    repo.commit("Squash");
    add(&repo, &["A", "B"]);
    let first = repo.keelson("run").exits(1).says("keelson land --list");
    assert!(outcomes(&repo).iter().all(|it| it.ends_with(" 1")), "{first}");
    repo.keelson("land --approve keelson-task-1 keelson-task-2").exits(1);
    repo.keelson("run").exits(1);
    repo.keelson("land --approve keelson-task-3").succeeds();
    repo.keelson("run").succeeds();
    assert_eq!(
        (outcomes(&repo), repo.read("a.txt")),
        (vec!["landed 1".to_owned(); 3], "both\n".to_owned())
    );
}
