//! `keelson land`: what reaches the base, and what a branch that cannot land is told.

mod checks;
mod gates;
mod kills;
mod merges;
mod remotes;
mod units;

use serde_json::{Value, json};

use crate::support::{Checkout, Repo};

const LIBRARY: &str = "pub fn one() -> u8 {\n    1\n}\n";

/// One crate, and this under `[land]`.
fn repo(settings: &str) -> Repo {
    Repo::new(&format!("//- src/lib.rs crate\n{LIBRARY}//- keelson.toml\n[land]\n{settings}\n"))
}

/// A branch from `main` with one commit and no worktree.
fn branch(repo: &Checkout, name: &str, fixture: &str) {
    let worktree = repo.worktree(name);
    worktree.apply(fixture);
    worktree.commit(&format!("Work on {name}"));
    repo.remove_worktree(&worktree);
}

/// Each branch with its state, in the order printed.
#[track_caller]
fn land(repo: &Checkout, arguments: &str) -> Vec<String> {
    let run = repo.keelson(&format!("--format json land {arguments}"));
    assert!(matches!(run.code, Some(0 | 1)), "{run}");
    states(&run.json())
}

fn states(reply: &Value) -> Vec<String> {
    let describe = |it: &Value| format!("{} {}", it["branch"], it["state"]).replace('"', "");
    reply["landings"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_worker_lands_its_own_branch_and_landing_again_changes_nothing() {
    let repo = repo("gate = []");
    let worker = repo.worktree("parser");
    worker.write("parser.txt", "work");
    worker.commit("Parse");
    worker.write("draft.txt", "not committed");
    worker
        .keelson("land")
        .succeeds()
        .says("`parser` has landed on `main`")
        .says("`draft.txt` are left out");
    assert_eq!(repo.read("parser.txt"), "work");
    assert_eq!(repo.git("status --porcelain"), "");
    assert_eq!(repo.git("rev-parse main^2"), worker.git("rev-parse HEAD"));

    let tip = repo.git("rev-parse main");
    let again = worker.json("land");
    assert_eq!(again["landings"][0]["commit"], tip);
    assert_eq!(
        (states(&again), repo.git("rev-parse main")),
        (vec!["parser landed".to_owned()], tip)
    );
    assert_eq!(repo.git("for-each-ref --format=%(refname)"), "refs/heads/main\nrefs/heads/parser");
}

#[test]
fn each_strategy_makes_its_commits_and_knows_later_what_has_landed() {
    let subjects =
        [("merge", "Merge branch 'a'"), ("squash", "First"), ("rebase", "Second\nFirst")];
    for (strategy, expected) in subjects {
        let repo = repo(&format!("gate = []\nstrategy = '{strategy}'"));
        let worker = repo.worktree("a").with_env("GIT_AUTHOR_NAME", "Worker");
        for (text, message) in [("1", "First"), ("2", "Second")] {
            worker.write("a.txt", text);
            worker.commit(message);
        }
        repo.write("other.txt", "");
        repo.commit("Other");
        assert_eq!(land(&repo, "a"), ["a landed"]);
        assert_eq!(repo.git("log --first-parent --format=%s"), format!("{expected}\nOther\nStart"));
        assert_eq!(repo.git("log -1 --no-merges --format=%an -- a.txt"), "Worker");

        let tip = repo.git("rev-parse main");
        assert_eq!(
            (land(&repo, "a"), repo.git("rev-parse main")),
            (vec!["a landed".to_owned()], tip)
        );
        worker.write("a.txt", "3");
        worker.commit("Third");
        assert_eq!(
            (land(&repo, "a"), repo.read("a.txt")),
            (vec!["a landed".to_owned()], "3".to_owned())
        );
    }
}

#[test]
fn a_checked_out_base_keeps_its_edits_and_only_a_branch_in_their_way_waits() {
    let repo = repo("gate = []");
    branch(&repo, "edits", "//- src/lib.rs\npub fn two() {}");
    branch(&repo, "adds", "//- notes.txt\ntheirs");
    branch(&repo, "apart", "//- apart.txt\napart");
    repo.append("src/lib.rs", "// mine\n");
    repo.write("notes.txt", "mine");
    assert_eq!(land(&repo, "edits adds apart"), ["edits queued", "adds queued", "apart landed"]);
    repo.keelson("land edits").exits(1).says("uncommitted changes to `src/lib.rs`");
    assert_eq!(repo.git("status --porcelain"), " M src/lib.rs\n?? notes.txt");
    assert_eq!(
        (repo.read("src/lib.rs"), repo.read("notes.txt")),
        (format!("{LIBRARY}// mine\n"), "mine".to_owned())
    );

    repo.git("stash --quiet --include-untracked");
    assert_eq!(land(&repo, "edits adds"), ["edits landed", "adds landed"]);
}

#[test]
fn an_ignored_file_in_the_way_is_not_overwritten() {
    let repo = repo("gate = []");
    let worker = repo.worktree("a");
    worker.write("Cargo.lock", "theirs");
    worker.git("add --force Cargo.lock");
    worker.commit("Lock");
    repo.write("Cargo.lock", "mine");
    repo.keelson("land a").exits(1).says("that landing would overwrite").says("Cargo.lock");
    assert_eq!(
        (repo.read("Cargo.lock"), repo.git("log --format=%s")),
        ("mine".to_owned(), "Start".to_owned())
    );
}

#[test]
fn a_bad_name_queues_nothing_and_a_strange_one_stays_text() {
    let repo = repo("gate = ['true']");
    branch(&repo, "a", "//- a.txt\na");
    let unknown =
        repo.keelson("--format json land a nothing").exits(2).says("there is no branch `nothing`");
    assert_eq!(unknown.json()["error"]["code"], "no-such-branch");
    repo.keelson("land").exits(2).says("`main` is the base branch");
    assert_eq!(land(&repo, "--list"), [""; 0]);

    let name = "x;touch${IFS}pwned;$(touch${IFS}pwned)`id`";
    repo.git(&format!("branch --move a {name}"));
    assert_eq!(land(&repo, name), [format!("{name} landed")]);
    assert_eq!(repo.git("status --porcelain"), "");

    let root = repo.git("commit-tree -m Unrelated HEAD^{tree}");
    repo.git(&format!("branch stranger {root}"));
    repo.keelson("land stranger").exits(1).says("unrelated histories");
}

#[test]
fn a_dry_run_gates_the_branches_together_and_changes_nothing() {
    let repo = repo("gate = ['! { test -e a.txt && test -e b.txt; }']");
    branch(&repo, "a", "//- a.txt\na");
    branch(&repo, "b", "//- b.txt\nb");
    repo.keelson("land a --dry-run").succeeds().says("`a` would land");
    repo.keelson("land a b --dry-run")
        .exits(1)
        .says("`a` would land")
        .says("fails together with `a`");
    assert_eq!(
        (repo.git("log --format=%s"), land(&repo, "--list")),
        ("Start".to_owned(), Vec::new())
    );
}

#[test]
fn a_branch_waits_for_approval_of_its_very_commit_and_collisions_see_it_meanwhile() {
    let repo = repo("gate = []\napprove = true");
    branch(&repo, "a", "//- src/lib.rs\npub fn one() -> u8 {\n    2\n}");
    branch(&repo, "b", "//- src/lib.rs\npub fn one() -> u8 {\n    3\n}");
    let served = repo.served();
    served.findings("collisions").assert_none();
    repo.keelson("land a b").exits(1).says("keelson land --approve a");
    assert_eq!(served.findings("collisions").single().owners, ["a", "b"]);
    assert_eq!(repo.findings("collisions").single().owners, ["a", "b"]);

    repo.keelson("land --cancel b").succeeds();
    repo.keelson("land --cancel b").exits(1).says("`b` is not in the landing queue");
    assert_eq!(land(&repo, "--list"), ["a queued"]);
    assert_eq!(land(&repo, "--approve a"), ["a landed"]);
    repo.git("branch --force a b");
    assert_eq!(land(&repo, "a"), ["a queued"]);
}

#[test]
fn an_editor_queues_a_branch_and_a_process_in_the_background_lands_it() {
    let repo = repo("gate = ['true']");
    branch(&repo, "a", "//- a.txt\na");
    branch(&repo, "b", "//- b.txt\nb");
    let mut editor = repo.lsp();
    let rehearsed = editor.request("keelson/land", json!({ "branches": ["a"], "dry_run": true }));
    assert_eq!((&rehearsed["dry_run"], repo.path("a.txt").exists()), (&json!(true), false));

    assert_eq!(states(&editor.request("keelson/land", json!({ "branches": ["a"] }))), ["a queued"]);
    repo.keelson("land b --no-wait").succeeds().says("`b` is queued");
    let ended =
        editor.request("keelson/land/list", json!({ "branches": ["a", "b"], "wait": true }));
    assert_eq!(states(&ended), ["b landed", "a landed"]);
    assert_eq!(repo.git("ls-files *.txt"), "a.txt\nb.txt");
}

#[test]
fn what_a_copy_has_landed_never_lands_again() {
    for strategy in ["squash", "rebase"] {
        let repo = repo(&format!("gate = []\nstrategy = '{strategy}'"));
        let lower = repo.worktree("lower");
        lower.apply("//- first.txt\nfirst\n//- second.txt\nsecond");
        lower.commit("Add");
        let [upper, beside] =
            [("upper", "first.txt"), ("beside", "second.txt")].map(|(name, path)| {
                let worktree = lower.worktree(name);
                worktree.remove(path);
                worktree.commit(&format!(
                    "Delete\n\nKeelson-Landed: {} lower",
                    lower.git("rev-parse HEAD")
                ));
                worktree
            });
        for name in ["upper", "lower", "beside"] {
            assert_eq!(land(&repo, name), [format!("{name} landed")]);
        }
        assert_eq!(repo.git("ls-files *.txt"), "");
        assert_eq!(repo.git("log --format=%B").matches("Keelson-Landed").count(), 2);

        for (worktree, text) in [(&upper, "upper"), (&beside, "beside")] {
            worktree.write("both.txt", text);
            worktree.commit("Both");
        }
        repo.keelson("land upper beside").exits(1).says("git rebase --onto main ");
    }
}

#[test]
fn a_base_is_never_guessed_from_what_is_checked_out() {
    let repo = repo("gate = []");
    branch(&repo, "a", "//- a.txt\na");
    repo.git("branch --move trunk");
    repo.keelson("land a").exits(2).says("set `base` in keelson.toml");
}

#[test]
fn a_branch_below_an_approved_one_lands_with_it_and_the_base_can_retry_the_queue() {
    let repo = repo("gate = []\napprove = true");
    let lower = repo.worktree("lower");
    lower.commit("Lower");
    lower.worktree("upper").commit("Upper");
    repo.keelson("land lower").exits(1);
    assert_eq!(land(&repo, ""), ["lower queued"]);
    repo.keelson("land --approve upper").succeeds();
    assert_eq!(land(&repo, "--list lower"), ["lower landed"]);
}
