//! After any edits and git operations, a long-lived server says what a fresh process does.

use std::{env, fs};

use fastrand::Rng;

use crate::support::{Checkout, Repo, constants, varint_reader};

const STEPS: usize = 25;
const FILES: [&str; 4] = ["pager/src/a.rs", "pager/src/b.rs", "wal/src/c.rs", "wal/src/new/d.rs"];

/// For a longer search, set `ROUNDS`.
#[test]
fn the_server_agrees_with_a_fresh_process() {
    let rounds = env::var("ROUNDS").map_or(1, |it| it.parse().unwrap());
    (0..rounds).for_each(play);
}

fn play(seed: u64) {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub mod a;
        pub fn open() {}
        //- pager/src/a.rs
        //- wal/src/lib.rs crate deps:pager
        mod c;
        //- wal/src/c.rs
        //- keelson.toml
        megafiles.max-lines = 20
        ",
    );
    let workers = [repo.worktree("first"), repo.worktree("second")];
    let (mut rng, mut history, mut compared) = (Rng::with_seed(seed), Vec::new(), 0);
    for _ in 0..STEPS {
        let at = rng.usize(..workers.len());
        history.push((at, act(&repo, &workers[at], &mut rng)));
        // A request makes the server read the caller's worktree, without its watcher's delay.
        repo.served().check();
        workers[at].served().check();
        let asker = rng.choice(&workers).unwrap();
        let query = *rng.choice(&["check", "check", "check --changed", "impact"]).unwrap();
        let fresh = asker.findings(query);
        assert_eq!(asker.served().findings(query), fresh, "`{query}`, seed {seed}: {history:?}");
        compared += fresh.len();
    }
    assert!(compared > 0, "seed {seed} compared nothing");
}

/// Does one thing at random, and says what.
fn act(main: &Checkout, worker: &Checkout, rng: &mut Rng) -> &'static str {
    let file = *rng.choice(&FILES).unwrap();
    let toggle = |path: &str, one: &str, other: &str| match worker.read(path).contains(one) {
        true => worker.replace(path, one, other),
        false => worker.replace(path, other, one),
    };
    let name = rng.u8(..4);
    let actions: &[(&str, &dyn Fn())] = &[
        ("twin", &|| worker.write(file, varint_reader(&format!("read_{name}")))),
        ("twin", &|| worker.write(file, varint_reader("decode"))),
        ("grow", &|| worker.write(file, constants(30))),
        ("call", &|| worker.write("wal/src/c.rs", format!("fn f{name}() {{ pager::open() }}\n"))),
        ("delete", &|| _ = fs::remove_file(worker.path(file))),
        ("signature", &|| toggle("pager/src/lib.rs", "open()", "open(id: u32)")),
        ("module", &|| toggle("pager/src/lib.rs", "mod a;", "mod b;")),
        ("manifest", &|| toggle("wal/Cargo.toml", "[dependencies]", "[dev-dependencies]")),
        ("configure", &|| toggle("keelson.toml", "= 20", "= 10")),
        ("commit", &|| worker.commit("Work")),
        ("reset", &|| _ = worker.git("reset --quiet --hard")),
        ("catch up", &|| {
            worker.commit("Work");
            merge(worker, "main");
        }),
        ("land", &|| {
            worker.commit("Work");
            merge(main, &worker.git("branch --show-current"));
        }),
        ("squash", &|| {
            worker.commit("Work");
            merge(main, &format!("--squash {}", worker.git("branch --show-current")));
            main.commit("Squash");
        }),
    ];
    let (name, action) = rng.choice(actions).unwrap();
    action();
    name
}

/// Gives up at a conflict.
fn merge(checkout: &Checkout, arguments: &str) {
    if checkout.run("git", &format!("merge --no-edit {arguments}")).code != Some(0) {
        checkout.git("reset --quiet --hard");
    }
}
