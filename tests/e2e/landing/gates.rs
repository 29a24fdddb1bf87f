//! The team's commands: where they run, what they see, and who is blamed when they fail.

use super::{branch, land, repo};
use crate::support::{Checkout, Repo};

/// With `$LOG` for a file outside the repository.
fn gated_by(command: &str) -> (Repo, Checkout) {
    let repo = repo(&format!("env = ['LOG']\ngate = ['{command}']"));
    let with_log = repo.with_env("LOG", repo.beside("log").root());
    (repo, with_log)
}

fn log(repo: &Checkout) -> Vec<String> {
    std::fs::read_to_string(repo.beside("log").root()).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn of_two_branches_that_pass_alone_and_fail_together_one_lands() {
    let repo = repo("");
    branch(&repo, "value", "//- src/lib.rs\npub fn one() -> u8 {\n    2\n}");
    branch(&repo, "docs", "//- README.md\nDocs");
    branch(
        &repo,
        "test",
        "//- tests/one.rs\n#[test]\nfn is_one() { assert_eq!(fixture::one(), 1); }",
    );
    branch(&repo, "later", "//- later.txt\nlater");
    assert_eq!(
        land(&repo, "value docs test later"),
        ["value landed", "docs landed", "test failed", "later landed"]
    );
    let inbox =
        repo.keelson("--as test inbox").says("not-landed").says("fails together with `value`");
    inbox.says("`cargo test --workspace` failed").says("is_one ... FAILED");
    repo.keelson("inbox").says("`test` did not land");

    repo.git("branch --force test main");
    assert_eq!(land(&repo, "test"), ["test landed"]);
    repo.keelson("--as test inbox").never_says("not-landed");
}

#[test]
fn a_long_queue_is_gated_in_batches_and_the_base_moves_only_to_gated_commits() {
    let (_repo, repo) = gated_by(
        "test -z \"$(git status --porcelain)\" && touch litter && git rev-parse HEAD >> $LOG",
    );
    let names = Vec::from_iter((0..18).map(|it| format!("b{it}")));
    names.iter().for_each(|name| branch(&repo, name, &format!("//- {name}.txt\n{name}")));
    repo.keelson(&format!("land {}", names.join(" "))).succeeds().says("Landed 18 of 18");
    let moves = repo.git("reflog --format=%H main");
    assert_eq!(log(&repo), Vec::from_iter(moves.lines().rev().skip(1)));
    assert_eq!(log(&repo).len(), 3);
}

#[test]
fn a_gate_gets_no_secret() {
    let (_repo, mut repo) = gated_by("env >> $LOG");
    let secrets = [
        "ANTHROPIC_API_KEY",
        "GH_TOKEN",
        "SSH_AUTH_SOCK",
        "PGPASSWORD",
        "CARGO_REGISTRY_TOKEN",
        "CARGO_REGISTRIES_OWN_TOKEN",
    ];
    for name in secrets {
        repo = repo.with_env(name, "hunter2");
    }
    let repo = repo
        .with_env("CARGO_HTTP_PROXY", "http://me:hunter2@localhost")
        .with_env("CARGO_BUILD_JOBS", "1");
    branch(&repo, "a", "//- a.txt\na");
    repo.keelson("land a").succeeds();
    let seen = log(&repo);
    assert_eq!(seen.iter().find(|it| it.contains("hunter2")), None);
    assert!(seen.contains(&"CARGO_BUILD_JOBS=1".to_owned()), "{seen:?}");
}

#[test]
fn a_flaky_gate_blames_nobody() {
    let (_repo, repo) = gated_by("echo run >> $LOG; test $(wc -l < $LOG) -ne 1");
    branch(&repo, "a", "//- a.txt\na");
    repo.keelson("land a").succeeds().says("flaky");
    assert_eq!(log(&repo).len(), 2);
}

#[test]
fn a_broken_base_blames_nobody_and_a_fix_behind_others_lands() {
    let repo = repo("gate = ['test -e fixed.txt']");
    branch(&repo, "a", "//- a.txt\na");
    branch(&repo, "fix", "//- fixed.txt\nfixed");
    repo.keelson("land a").exits(1).says("`main` fails the checks even without this branch");
    assert_eq!(land(&repo, "--list"), ["a queued"]);
    assert_eq!(land(&repo, "fix"), ["fix landed"]);
    assert_eq!(land(&repo, "a"), ["a landed"]);
}

#[test]
fn a_hidden_gate_tells_only_that_it_failed() {
    let repo = repo("gate = []\nhidden-gate = ['echo answer is 42; ! test -e a.txt']");
    branch(&repo, "a", "//- a.txt\na");
    repo.keelson("land a")
        .exits(1)
        .says("a hidden check (`land.hidden-gate`) failed")
        .never_says("answer");
    repo.keelson("--as a inbox")
        .says("a hidden check (`land.hidden-gate`) failed")
        .never_says("answer");
    repo.keelson("--format json land --list").never_says("answer");
}

#[test]
fn a_gate_that_hangs_is_stopped_and_the_queue_goes_on() {
    let repo = repo("timeout = '3s'\ngate = ['! test -e a.txt || sleep 600']");
    branch(&repo, "a", "//- a.txt\na");
    branch(&repo, "b", "//- b.txt\nb");
    repo.keelson("land a").exits(1).says("timed out after 3s");
    assert_eq!(land(&repo, "b"), ["b landed"]);
}

#[test]
fn a_full_disk_stops_the_queue_and_blames_nobody() {
    let repo = repo("gate = ['echo error: No space left on device; false']");
    branch(&repo, "a", "//- a.txt\na");
    repo.keelson("land a").exits(2).says("the disk is full");
    assert_eq!(land(&repo, "--list"), ["a queued"]);
}

#[test]
fn a_commit_made_on_the_base_during_the_gate_is_kept_and_gated() {
    let (_repo, repo) = gated_by(
        "test -e $LOG || git -C $(dirname $LOG)/repo commit -qm Meanwhile --allow-empty; git log --format=%s >> $LOG",
    );
    branch(&repo, "a", "//- a.txt\na");
    repo.keelson("land a").succeeds().says("has moved");
    assert_eq!(repo.git("log --first-parent --format=%s"), "Merge branch 'a'\nMeanwhile\nStart");
    assert!(log(&repo).contains(&"Meanwhile".to_owned()));
}

#[test]
fn a_workspace_in_a_subfolder_is_gated_there() {
    let manifest =
        "//- ws/Cargo.toml\n[package]\nname = 'ws'\nedition = '2024'\n//- ws/src/lib.rs\n";
    let repo = Repo::new(manifest);
    branch(&repo, "good", "//- ws/src/lib.rs\npub fn good() {}");
    branch(&repo, "bad", "//- ws/tests/bad.rs\nfn bad() -> u8 {}");
    assert_eq!(land(&repo, "good bad"), ["good landed", "bad failed"]);

    repo.apply(
        "//- ws/keelson.toml\n[land]\ngate = ['sh ci.sh']\n//- ws/ci.sh\n! test -e tests/bad.rs",
    );
    repo.commit("Gate");
    branch(&repo, "script", "//- ws/ci.sh\ntrue");
    branch(&repo, "notes", "//- notes.txt\nnotes");
    assert_eq!(land(&repo, "bad script notes"), ["bad failed", "script failed", "notes landed"]);
}
