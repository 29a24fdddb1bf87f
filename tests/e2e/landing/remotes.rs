//! Pushed branches, a base that is pushed, and a remote that moves or refuses.

use std::{fs, os::unix::fs::PermissionsExt};

use super::{branch, land, repo};
use crate::support::{Checkout, Repo};

/// The repository, its bare remote, and another clone of that.
fn with_remote(settings: &str) -> (Repo, Checkout, Checkout) {
    let repo = repo(settings);
    repo.git("clone --quiet --bare . ../remote.git");
    repo.git("remote add origin ../remote.git");
    repo.git("fetch --quiet");
    repo.git("clone --quiet ../remote.git ../other");
    let (remote, other) = (repo.beside("remote.git"), repo.beside("other"));
    (repo, remote, other)
}

fn script(folder: &Checkout, path: &str, body: &str) {
    folder.write(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(folder.path(path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_pushed_branch_lands_and_nothing_is_pushed_unless_asked() {
    let (repo, remote, other) = with_remote("gate = []");
    branch(&other, "far", "//- far.txt\nfar");
    other.git("push --quiet origin far");
    assert_eq!(land(&repo, "far"), ["far landed"]);
    assert_eq!(land(&repo, "origin/far"), ["origin/far landed"]);
    assert_eq!(
        (repo.read("far.txt"), remote.git("log --format=%s main")),
        ("far\n".to_owned(), "Start".to_owned())
    );
}

#[test]
fn a_remote_that_moves_during_the_gate_starts_the_landing_again() {
    let gate = "test -e other.txt || git -C \"$OTHER\" push --quiet";
    let (repo, remote, other) =
        with_remote(&format!("push = true\nenv = ['OTHER']\ngate = ['{gate}']"));
    other.write("other.txt", "other");
    other.commit("Other");
    branch(&repo, "a", "//- a.txt\na");
    repo.with_env("OTHER", other.root()).keelson("land a").succeeds().says("has moved");
    assert_eq!(remote.git("log --first-parent --format=%s main"), "Merge branch 'a'\nOther\nStart");
    assert_eq!(repo.git("rev-parse main"), remote.git("rev-parse main"));
    assert_eq!(repo.git("ls-files *.txt"), "a.txt\nother.txt");
}

#[test]
fn a_rejected_push_moves_nothing_and_keeps_the_branch_queued() {
    let (repo, remote, _) = with_remote("push = true\ngate = []");
    script(&remote, "hooks/pre-receive", "echo closed for the night; exit 1");
    branch(&repo, "a", "//- a.txt\na");
    repo.keelson("land a").exits(1).says("`origin` rejected the push").says("closed for the night");
    assert_eq!(
        (repo.git("log --format=%s"), land(&repo, "--list")),
        ("Start".to_owned(), vec!["a queued".to_owned()])
    );
    remote.remove("hooks/pre-receive");
    assert_eq!(land(&repo, "a"), ["a landed"]);
}

#[test]
fn a_protected_base_gets_a_pull_request() {
    let (repo, remote, _) = with_remote("push = true\ngate = []");
    script(
        &remote,
        "hooks/update",
        "test $1 != refs/heads/main || { echo 'GH006: Protected branch update failed'; exit 1; }",
    );
    let tools = repo.beside("tools");
    script(
        &tools,
        "gh",
        "printf '%s\\n' \"$@\" > \"$0.arguments\"; echo https://example.com/pull/7",
    );
    branch(&repo, "a", "//- a.txt\na");
    let path = format!("{}:{}", tools.root().display(), std::env::var("PATH").unwrap());
    let reply = repo
        .with_env("PATH", path)
        .keelson("--format json land a")
        .exits(1)
        .says("https://example.com/pull/7")
        .json();
    assert_eq!(reply["landings"][0]["state"], "pull-request");
    assert!(
        tools
            .read("gh.arguments")
            .starts_with("pr\ncreate\n--base\nmain\n--head\na\n--title\nWork on a\n")
    );
    assert_eq!(remote.git("rev-parse a"), repo.git("rev-parse a"));
    assert_eq!(repo.git("log --format=%s"), "Start");
}

#[test]
fn a_branch_that_was_merged_by_hand_has_landed_only_once_it_is_gated_and_pushed() {
    let (repo, remote, _) = with_remote("push = true\ngate = ['! test -e bad.txt']");
    for (name, state) in [("good", "landed"), ("bad", "queued")] {
        branch(&repo, name, &format!("//- {name}.txt\n{name}"));
        repo.merge(name);
        assert_eq!(land(&repo, name), [format!("{name} {state}")]);
        assert_eq!(remote.git("rev-parse main"), repo.git("rev-parse good"));
    }
}
