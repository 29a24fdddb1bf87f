//! After any edits and git operations, a long-lived server says what a fresh process does.

mod base_line;
mod base_versions;

use std::{collections::BTreeMap, fs, ops::Range};

use fastrand::Rng;
use serde_json::json;

use crate::support::{Checkout, Client, Findings, Repo, Running, binary, constants, varint_reader};

const STEPS: usize = 40;
/// With so many more worktrees, the server reads them in slices.
const ONLOOKERS: usize = 32;
const FILES: [&str; 4] = ["pager/src/a.rs", "pager/src/b.rs", "wal/src/c.rs", "wal/src/new/d.rs"];
const LIB: &str = "pager/src/lib.rs";
const DECISION: &str = "docs/decisions/pages.md";

const FIXTURE: &str = "
    //- pager/src/lib.rs crate
    pub mod a;
    pub fn open() {}
    //- pager/src/a.rs
    //- wal/src/lib.rs crate deps:pager
    mod c;
    //- wal/src/c.rs
    //- docs/decisions/pages.md
    # Pages
    They are small.
    //- keelson.toml
    megafiles.max-lines = 20
    land.gate = []
";

struct Worker {
    checkout: Checkout,
    editor: Client,
    /// Its open files, each with its text if that is unsaved.
    open: BTreeMap<&'static str, Option<String>>,
}

#[test]
fn the_server_agrees_with_a_fresh_process() {
    play(0..1, 0);
}

#[test]
fn so_it_does_among_many_worktrees() {
    play(1..2, ONLOOKERS);
}

#[test]
fn among_many_worktrees_a_hook_tells_of_its_own_edit_at_once_and_a_stop_sees_every_worker() {
    let repo = Repo::new(FIXTURE).served();
    let workers = Vec::from_iter((0..=ONLOOKERS).map(|at| repo.worktree(&format!("worker-{at}"))));
    let hook = |worker: &Checkout, event: &str| {
        let event = json!({"session_id": "s", "cwd": worker.root(), "hook_event_name": event});
        Running::fed(worker.command(binary()).args(["hook", "claude-code"]), &event.to_string())
            .finish()
            .stdout
    };
    repo.keelson("check").succeeds();
    workers[0].write(FILES[0], constants(30));
    assert!(hook(&workers[0], "PostToolUse").contains("megafile"));

    // The base's new commit is no part of the change of a worker who has just rebased onto it.
    repo.write(FILES[1], constants(30));
    repo.commit("Grow");
    workers[1].git("rebase --quiet main");
    assert!(!hook(&workers[1], "PostToolUse").contains("megafile"));

    workers[2].write(FILES[2], "fn user() { pager::open() }\n");
    workers[3].replace(LIB, "open()", "open(id: u32)");
    assert!(hook(&workers[3], "Stop").contains("worker-2"));
}

#[test]
#[ignore = "long"]
fn soak_the_server_agrees_with_a_fresh_process() {
    play(2..22, 0);
    play(22..32, ONLOOKERS);
}

fn play(seeds: Range<u64>, onlookers: usize) {
    let (mut comparisons, mut findings) = (0, 0);
    for seed in seeds.clone() {
        let (repo, mut rng) = (Repo::new(FIXTURE), Rng::with_seed(seed));
        (0..onlookers).for_each(|at| _ = repo.worktree(&format!("onlooker-{at}")));
        let mut workers = vec![Worker::new(&repo, "first"), Worker::new(&repo, "second")];
        for step in 1..=STEPS {
            print!("seed {seed}, step {step}: ");
            let (at, name) = (rng.usize(..workers.len()), format!("branch-{step}"));
            match rng.u8(..12) {
                0 if workers.len() < 4 => workers.push(Worker::new(&repo, &name)),
                1 if workers.len() > 2 => repo.remove_worktree(&workers.remove(at).checkout),
                2..5 => workers[at].type_in(&mut rng),
                _ => print!("{}", act(&repo, &workers[at].checkout, &name, &mut rng)),
            }
            println!(" by worker {at}");
            if rng.bool() || step == STEPS {
                workers.iter_mut().for_each(Worker::save_all);
                let at = rng.usize(..workers.len());
                (comparisons, findings) =
                    (comparisons + 1, findings + workers[at].compare(&mut rng));
            }
        }
    }
    println!("seeds {seeds:?}: {comparisons} comparisons of {findings} findings");
    assert!(findings > 0);
}

impl Worker {
    fn new(main: &Checkout, branch: &str) -> Worker {
        let checkout = main.worktree(branch);
        Worker { editor: checkout.lsp(), checkout, open: BTreeMap::new() }
    }

    fn type_in(&mut self, rng: &mut Rng) {
        let (path, text) = (*rng.choice(&FILES).unwrap(), source(rng));
        match self.open.insert(path, Some(text.clone())) {
            Some(_) => self.editor.change(path, &text),
            None => self.editor.open_with(path, &text),
        }
        if rng.u8(..5) == 0 {
            self.editor.close(path);
            self.open.remove(path);
        }
    }

    /// As editors do, it also reloads the files that have changed on disk.
    fn save_all(&mut self) {
        let Worker { checkout, editor, open } = self;
        open.retain(|path, unsaved| {
            let saved = fs::read_to_string(checkout.path(path));
            match (unsaved.take(), saved) {
                (Some(text), _) => {
                    checkout.write(path, text);
                    let document = json!({"textDocument": {"uri": editor.uri(path)}});
                    editor.notify("textDocument/didSave", document);
                }
                (None, Ok(text)) => editor.change(path, &text),
                (None, Err(_)) => editor.close(path),
            }
            checkout.path(path).exists()
        });
        // Its answer shows that the server has all of that.
        editor.pull(LIB);
    }

    /// Returns how many findings there were.
    fn compare(&mut self, rng: &mut Rng) -> usize {
        let query =
            *rng.choice(&["check --changed", "impact", "collisions", "duplicates"]).unwrap();
        let [all, some] = ["check", query].map(|query| {
            let served = self.checkout.served().findings(query);
            assert_eq!(served, self.checkout.findings(query), "`{query}`");
            served
        });
        for path in self.open.keys() {
            let pulled = self.editor.pull(path);
            self.editor.wait_for(path, |pushed| pushed == pulled);
            let shown: Vec<_> = pulled.iter().map(|it| it.json["data"]["id"].as_str()).collect();
            assert_shows(&shown, &all, path);
        }
        all.len() + some.len()
    }
}

/// An editor shows at least the findings that start in a file, and only ones that have a place there.
#[track_caller]
fn assert_shows(shown: &[Option<&str>], findings: &Findings, path: &str) {
    let with_place_among = |count| {
        let is_here = move |it: &&keelson_model::Finding| {
            it.locations.iter().take(count).any(|it| it.path.as_str() == path)
        };
        Vec::from_iter(findings.iter().filter(is_here).map(|it| Some(it.id.as_str())))
    };
    let (least, most) = (with_place_among(1), with_place_among(usize::MAX));
    let is_right =
        least.iter().all(|it| shown.contains(it)) && shown.iter().all(|it| most.contains(it));
    assert!(is_right, "{path} shows {shown:?} of {findings:#?}");
}

fn source(rng: &mut Rng) -> String {
    let name = rng.u8(..4);
    match rng.u8(..6) {
        0 => varint_reader(&format!("read_{name}")),
        1 => varint_reader("decode"),
        2 => constants(30),
        3 => format!("#[keelson_macros::decision(\"pages\")]\nfn f{name}() {{}}\n"),
        4 => format!("fn f{name}() {{ pager::open(\n"),
        _ => format!("fn f{name}() {{ pager::open() }}\n"),
    }
}

/// Does one thing at random outside the editor, and says what.
fn act(main: &Checkout, worker: &Checkout, branch: &str, rng: &mut Rng) -> &'static str {
    let [file, other] = [(); 2].map(|()| *rng.choice(&FILES).unwrap());
    let text = source(rng);
    let toggle = |path: &str, one: &str, other: &str| match worker.read(path).contains(one) {
        true => worker.replace(path, one, other),
        false => worker.replace(path, other, one),
    };
    let committed = || {
        worker.commit("Work");
        worker.git("branch --show-current")
    };
    let actions: &[(&str, &dyn Fn())] = &[
        ("write", &|| worker.write(file, &text)),
        ("write", &|| worker.write(other, &text)),
        ("delete", &|| _ = fs::remove_file(worker.path(file))),
        ("rename", &|| _ = fs::rename(worker.path(file), worker.path(other))),
        ("rename a folder", &|| {
            _ = fs::rename(worker.path("wal/src/new"), worker.path("wal/src/old"))
        }),
        ("signature", &|| toggle(LIB, "open()", "open(id: u32)")),
        ("module", &|| toggle(LIB, "mod a;", "mod b;")),
        ("manifest", &|| toggle("wal/Cargo.toml", "[dependencies]", "[dev-dependencies]")),
        ("configure", &|| toggle("keelson.toml", "= 20", "= 10")),
        ("declare", &|| _ = worker.keelson(&format!("break declare {branch} --why Because"))),
        ("revise", &|| {
            toggle(DECISION, "small", "large");
            worker.keelson("decision revise pages --why Because");
        }),
        ("commit", &|| _ = committed()),
        ("reset", &|| _ = worker.git("reset --quiet --hard")),
        ("branch off", &|| {
            committed();
            worker.git(&format!("switch --quiet --create {branch} main"));
        }),
        ("switch back", &|| {
            committed();
            worker.run("git", "switch -");
        }),
        ("rebase", &|| {
            committed();
            if worker.run("git", "rebase main").code != Some(0) {
                worker.git("rebase --abort");
            }
        }),
        ("catch up", &|| {
            committed();
            merge(worker, "main");
        }),
        ("merge", &|| merge(main, &committed())),
        ("land", &|| _ = main.keelson(&format!("land {}", committed()))),
        ("commit on the base", &|| {
            main.write(file, &text);
            main.commit("Direct");
        }),
        ("squash", &|| {
            merge(main, &format!("--squash {}", committed()));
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
