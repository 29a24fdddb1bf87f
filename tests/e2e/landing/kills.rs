//! A kill at any moment leaves the base at a gated commit, and two landers share one queue.

use std::{fs, os::unix::fs::PermissionsExt, thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use super::{branch, land, repo};
use crate::support::Checkout;

const LOGGING_GATE: &str = "env = ['LOG']\ngate = ['git rev-parse HEAD >> $LOG']";

fn branches(repo: &Checkout, names: impl Iterator<Item = usize>) -> String {
    let names = Vec::from_iter(names.map(|it| format!("b{it}")));
    names.iter().for_each(|name| branch(repo, name, &format!("//- files/{name}.txt\n{name}")));
    names.join(" ")
}

#[track_caller]
fn assert_only_gated_moves(repo: &Checkout) {
    let moves = repo.git("reflog --format=%H main");
    let gated = fs::read_to_string(repo.beside("log").root()).unwrap_or_default();
    for commit in moves.lines().rev().skip(1) {
        assert!(gated.contains(commit), "{commit} was never gated");
    }
}

/// `KEELSON_TEST_KILLS` asks for more.
#[test]
fn through_kills_at_random_moments_every_branch_lands_once() {
    let kills = std::env::var("KEELSON_TEST_KILLS").map_or(12, |it| it.parse().unwrap());
    let repo = repo(LOGGING_GATE);
    let (repo, mut rng) =
        (repo.served().with_env("LOG", repo.beside("log").root()), fastrand::Rng::with_seed(3));
    let (mut all, mut longest) = (String::new(), 200);
    for kill in 0..kills {
        let names = branches(&repo, kill * 2..kill * 2 + 2);
        all = format!("{all} {names}");
        repo.check();
        let server =
            repo.json("status")["server"]["pid"].as_i64().and_then(|it| Pid::from_raw(it as i32));
        let mut lander = repo.spawn(&format!("land {names}"));
        // The moments spread over however long a landing takes on this machine.
        thread::sleep(Duration::from_millis(rng.u64(..longest)));
        longest =
            if lander.has_ended() { longest * 3 / 4 } else { longest * 21 / 20 }.clamp(20, 5_000);
        drop(lander);
        kill_process(server.unwrap(), Signal::KILL).unwrap();
        assert_only_gated_moves(&repo);
    }
    repo.keelson(&format!("land {all}")).succeeds();
    assert_only_gated_moves(&repo);
    assert_eq!(repo.git("rev-list --count --merges main"), (kills * 2).to_string());
    assert_eq!(fs::read_dir(repo.path("files")).unwrap().count(), kills * 2);
    assert_eq!(
        (repo.git("status --porcelain"), repo.git("fsck --no-dangling")),
        Default::default()
    );
}

#[test]
fn an_update_of_the_checkout_that_git_was_killed_in_is_completed() {
    // A filter runs between the files that git writes, and the hook while it holds the ref's lock.
    let kill_once = "test -e ../killed || { touch ../killed; kill -KILL $PPID; }";
    for is_in_hook in [false, true] {
        let repo = repo("gate = []");
        repo.apply("//- mine.txt\nmine\n//- a.txt\nold\n//- gone.txt\ngone");
        repo.commit("Files");
        let worker = repo.worktree("a");
        worker.apply("//- a.txt\nnew\n//- b.txt\nnew\n//- z.txt\nnew");
        worker.remove("gone.txt");
        worker.commit("Work");
        repo.write("mine.txt", "edited");
        if is_in_hook {
            let hook = ".git/hooks/reference-transaction";
            repo.write(
                hook,
                format!("#!/bin/sh\ngrep -q refs/heads/main || exit 0\n{kill_once}\n"),
            );
            fs::set_permissions(repo.path(hook), fs::Permissions::from_mode(0o755)).unwrap();
        } else {
            repo.write(".git/info/attributes", "z.txt filter=kill\n");
            repo.git(&format!("config filter.kill.smudge '{kill_once}; cat'"));
        }
        repo.keelson("land a").exits(2).says("run `keelson land` again to complete it");
        assert!(repo.beside("killed").root().exists());
        assert_eq!(land(&repo, "a"), ["a landed"]);
        assert_eq!(
            (repo.git("status --porcelain"), repo.read("mine.txt")),
            (" M mine.txt".to_owned(), "edited".to_owned())
        );
    }
}

#[test]
fn two_landers_at_once_share_one_queue() {
    let repo = repo(LOGGING_GATE);
    let repo = repo.with_env("LOG", repo.beside("log").root());
    let names =
        [0..8, 4..12].map(|range| Vec::from_iter(range.map(|it| format!("b{it}"))).join(" "));
    branches(&repo, 0..12);
    for lander in names.map(|names| repo.spawn(&format!("land {names}"))) {
        lander.finish().succeeds().says("Landed 8 of 8");
    }
    assert_only_gated_moves(&repo);
    assert_eq!(repo.git("rev-list --count --merges main"), "12");
}
