//! A server that fetches by itself.

use std::{fs, os::unix::fs::PermissionsExt, time::Instant};

use super::{add_parameter, call_read, grow_pages, push, two_clones, workers};
use crate::support::{Checkout, DEADLINE};

const SETTINGS: &str = "branches = ['*']\nfetch-every = '1s'\n";

/// Each question waits for the server's loop.
fn ask_until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < DEADLINE, "the server never came round");
    }
}

/// Git reaches `origin` through this script, in place of SSH.
fn connect_through(checkout: &Checkout, script: &str) {
    let path = checkout.beside("connect").root().to_owned();
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    checkout.git(&format!("config core.sshCommand '{}'", path.display()));
    checkout.git("config ssh.variant simple");
    checkout.git("remote set-url origin ssh://remote.invalid/repository");
}

#[test]
fn pushed_branches_come_and_go_by_themselves() {
    let (repo, cloud) = two_clones(SETTINGS);
    // Neither of these may make a fetch delete what is local.
    repo.git("config remote.origin.fetch +refs/heads/*:refs/heads/*");
    repo.git("config fetch.pruneTags true");
    repo.git("branch unpushed");
    repo.git("tag local");
    let wal = repo.worktree("wal").served();
    call_read(&wal);
    let waiting = wal.spawn("inbox --wait");
    push(&cloud, "cache", |it| {
        add_parameter(it);
        it.keelson("break declare cached --why 'Reads may skip the cache'").succeeds();
    });
    waiting.finish().succeeds().says("Reads may skip the cache");
    cloud.git("push --quiet origin :cache");
    ask_until(|| workers(&wal) == ["main", "wal"]);
    repo.git("rev-parse unpushed local");
}

#[test]
fn a_fetch_deletes_only_the_refs_that_it_made() {
    let (repo, cloud) = two_clones(SETTINGS);
    for branch in ["mine", "pages"] {
        push(&cloud, branch, grow_pages);
    }
    cloud.git("push --quiet origin HEAD:refs/pull/7/head");
    repo.git("config --add remote.origin.fetch +refs/pull/*/head:refs/remotes/origin/pr/*");
    repo.git("config --add remote.origin.fetch ^refs/heads/pages");
    repo.git("fetch --quiet");
    let refs =
        || repo.git("for-each-ref --format=%(refname:lstrip=3) refs/remotes").replace('\n', " ");
    repo.served().check();
    push(&cloud, "later", grow_pages);
    ask_until(|| refs() == "later main mine pr/7");
    cloud.git("push --quiet origin :mine :later");
    ask_until(|| refs() == "main mine pr/7");
    repo.git("config fetch.prune true");
    ask_until(|| refs() == "main pr/7");
}

#[test]
fn a_failed_fetch_shows_in_status_without_its_credentials() {
    let (repo, _cloud) = two_clones(SETTINGS);
    let complaint = "denied at https://secret@host with prompts=$GIT_TERMINAL_PROMPT";
    connect_through(&repo, &format!("echo \"{complaint}\" >&2; exit 1"));
    let served = repo.served();
    served.check();
    ask_until(|| served.keelson("status").output().contains("cannot fetch `origin`"));
    served.keelson("status").says("denied at https://host with prompts=0").never_says("secret");
}

#[test]
fn a_fetch_that_hangs_delays_no_answer() {
    let (repo, _cloud) = two_clones(SETTINGS);
    let gate = repo.beside("gate");
    repo.run("mkfifo", "../gate").succeeds();
    connect_through(&repo, &format!("exec cat '{}'", gate.root().display()));
    let served = repo.served();
    served.check();
    // It opens once the fetch is reading, and the fetch hangs until it is closed.
    let _gate = fs::File::options().write(true).open(gate.root()).unwrap();
    grow_pages(&repo);
    assert_eq!(served.json("status")["workers"][0]["changed_files"], 1);
}

#[test]
fn only_a_server_fetches_and_never_without_pause() {
    let (repo, cloud) = two_clones(SETTINGS);
    push(&cloud, "pushed", grow_pages);
    repo.check();
    assert_eq!(workers(&repo), ["main"]);
    repo.write("keelson.toml", "fetch-every = '0s'");
    repo.keelson("check").exits(2).says("must be at least");
}
