//! Random swarms, held to git and to rustc: a conflict is told exactly where git has one, and each
//! prefix of the merge order that is called clean compiles.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::{Checkout, Repo};

const WORKERS: [&str; 4] = ["a", "b", "c", "d"];
const FILES: [&str; 4] = ["src/one.rs", "src/two.rs", "src/three.rs", "notes.txt"];
const FUNCTIONS: usize = 4;

#[test]
fn conflicts_are_gits_and_a_clean_order_compiles() {
    let seeds = std::env::var("KEELSON_TEST_SWARMS").map_or(12, |it| it.parse().unwrap());
    let (mut conflicts, mut landed) = (0, 0);
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let repo = start();
        for name in WORKERS {
            let worker = repo.worktree(name);
            for _ in 0..rng.u8(1..3) {
                edit(&worker, &mut rng);
                if compiles(&worker) {
                    worker.commit("Edit");
                } else {
                    worker.git("reset --quiet --hard");
                    worker.git("clean --quiet --force");
                }
            }
        }
        let reply = repo.keelson("--format json collisions");
        let mut told = BTreeSet::new();
        for finding in
            reply.findings().iter().filter(|it| it.notes[0] == "git will report a conflict")
        {
            let [first, others @ ..] = &finding.locations[..] else { unreachable!() };
            told.extend(
                others.iter().map(|other| {
                    BTreeSet::from([first, other].map(|it| it.worker.clone().unwrap()))
                }),
            );
        }
        let pairs = WORKERS
            .iter()
            .flat_map(|&a| WORKERS.iter().filter(move |&&b| a < b).map(move |&b| [a, b]));
        let conflicting =
            pairs.filter(|[a, b]| repo.run("git", &format!("merge-tree {a} {b}")).code == Some(1));
        let actual: BTreeSet<_> =
            conflicting.map(|pair| BTreeSet::from(pair.map(str::to_owned))).collect();
        assert_eq!(told, actual, "seed {seed}: {reply}");
        conflicts += actual.len();

        let order = reply.json()["merge_order"].take();
        let is_clean =
            |it: &&serde_json::Value| it["collides_with"][0].is_null() && it["obstacles"].is_null();
        for position in order.as_array().unwrap().iter().take_while(is_clean) {
            repo.merge(position["worker"].as_str().unwrap());
            assert!(compiles(&repo), "seed {seed}: {position} does not compile: {reply}");
            landed += 1;
        }
    }
    assert!(
        conflicts >= 5 && landed >= 10,
        "only {conflicts} conflicts and {landed} landings were judged"
    );
}

fn start() -> Repo {
    let repo =
        Repo::without_git("//- src/lib.rs crate\npub mod one;\n\npub mod two;\n\npub mod three;\n");
    for (file, path) in FILES.iter().enumerate() {
        let function = |nth| {
            format!(
                "pub fn f{file}{nth}(x: u32) -> u32 {{\n    let spare = {file}{nth};\n    let y = x + {nth};\n    y * 2\n}}\n\n"
            )
        };
        let functions: String = (0..FUNCTIONS).map(function).collect();
        repo.write(path, format!("use std::cmp;\n\npub struct S{file} {{\n    pub a: u8,\n    pub b: u8,\n}}\n\n{functions}"));
    }
    repo.git("init --quiet");
    repo.commit("Start");
    repo
}

/// Names come from small pools, so that workers often meet.
fn edit(worker: &Checkout, rng: &mut Rng) {
    let (file, function) = (rng.usize(..FILES.len()), rng.usize(..FUNCTIONS));
    let path = FILES[file];
    let Ok(text) = std::fs::read_to_string(worker.path(path)) else { return };
    let head = format!("pub fn f{file}{function}(");
    let (above, below) = text.split_at(text.find(&head).unwrap_or(text.len()));
    let in_function = |old: &str, new: &str| format!("{above}{}", below.replacen(old, new, 1));
    let (callee, module) = (rng.usize(..2), rng.usize(..2));
    let edited = match rng.u8(..15) {
        0 => in_function("* 2", &format!("* {}", rng.u8(3..5))),
        1 => in_function("y * 2", "y * spare"),
        2 => in_function(&format!("    let spare = {file}{function};\n"), ""),
        3 => in_function("y * 2", "cmp::max(y, 2)"),
        4 => text.replace("use std::cmp;\n", ""),
        5 => format!("{above}pub fn added{}() {{}}\n\n{below}", rng.u8(..2)),
        6 | 7 => in_function(
            "= x +",
            &format!("= crate::{}::f{module}{callee}(x) +", ["one", "two"][module]),
        ),
        8 => in_function(&head, &format!("{head}_extra: u8, ")),
        9 => in_function(&head, &format!("pub fn renamed{function}(")),
        10 => format!("{above}{}", below.split_once("}\n\n").map_or("", |(_, rest)| rest)),
        11 => {
            let field = rng.choice(["    pub a: u8,\n", "    pub b: u8,\n"]).unwrap();
            text.replace(field, &format!("{field}    pub c: u8,\n"))
        }
        12 => format!(
            "{above}pub fn make{function}() -> S{file} {{\n    S{file} {{ a: 1, b: 2 }}\n}}\n\n{below}"
        ),
        13 => text.replace('\n', "\r\n").replace("\r\r", "\r"),
        _ if path.ends_with(".rs") => {
            let name = &path["src/".len()..path.len() - ".rs".len()];
            worker.remove(path);
            return worker.write(&format!("src/{name}/mod.rs"), text);
        }
        _ => return worker.remove(path),
    };
    worker.write(path, edited);
}

fn compiles(checkout: &Checkout) -> bool {
    let arguments = "--edition=2024 --crate-type=lib --emit=metadata --out-dir=../tmp --cap-lints=allow src/lib.rs";
    checkout.run("rustc", arguments).code == Some(0)
}
