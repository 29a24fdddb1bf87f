//! `break verify` and `keelson cargo`, with the real compiler.

mod true_verdict;

use std::{fs, path::PathBuf};

use crate::support::{Checkout, Repo, files_below};

struct Swarm {
    repo: Repo,
    author: Checkout,
    middle: Checkout,
    top: Checkout,
}

/// A declared break that is not yet committed, with a site in each of two crates above it.
fn swarm() -> Swarm {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn read() {}
        //- middle/src/lib.rs crate deps:pager
        pub fn replay() { pager::read() }
        //- top/src/lib.rs crate deps:pager,middle
        pub fn run() { pager::read() }
        //- aside/src/lib.rs crate
        ",
    );
    let [author, middle, top] = ["storage", "middle", "top"].map(|name| repo.worktree(name));
    middle.keelson("claim middle").succeeds();
    top.keelson("claim top").succeeds();
    author.replace("pager/src/lib.rs", "read()", "read(_page: u32)");
    author.keelson("break declare pages --why 'Reads take a page' --migrate 'Pass 0'").succeeds();
    Swarm { repo, author, middle, top }
}

fn verdicts(checkout: &Checkout, code: i32) -> Vec<String> {
    let report = checkout.keelson("--format json break verify pages").exits(code).json();
    let verdict = |it: &serde_json::Value| {
        let errors = it["errors"].as_array().unwrap().len();
        format!("{} {} {errors} {}", it["status"], it["crate"], it["blocked_by"]).replace('"', "")
    };
    report["crates"].as_array().unwrap().iter().map(verdict).collect()
}

/// Every worker's files, and all of git's.
fn everything(Swarm { repo, author, middle, top }: &Swarm) -> Vec<(PathBuf, Vec<u8>)> {
    let roots = [repo.root(), author.root(), middle.root(), top.root(), &repo.path(".git")];
    let files = roots.into_iter().flat_map(files_below);
    let files = files.filter(|file| !file.starts_with(repo.path(".git/keelson")));
    files.map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

#[test]
fn verify_merges_uncommitted_work_and_tells_blocked_from_clean() {
    let swarm = swarm();
    let Swarm { repo, author, middle, top } = &swarm;
    let expected =
        ["broken middle 1 []", "blocked top 0 [middle]", "clean aside 0 []", "clean pager 0 []"];
    assert_eq!(verdicts(author, 1), expected);
    author.keelson("break verify pages").exits(1).says("middle/src/lib.rs:1: this function takes");

    repo.write("aside/src/lib.rs", "pub const FIRST: u32 = 0;\n");
    repo.write("pager/README.md", "Landed since\n");
    repo.commit("Move the base");
    middle.replace("middle/src/lib.rs", "read()", "read(0)");
    middle.commit("Migrate");
    assert_eq!(verdicts(author, 1)[..2], ["broken top 1 []", "clean aside 0 []"]);

    top.write("top/src/lib.rs", "mod untracked;\npub fn run() { pager::read(untracked::PAGE) }\n");
    top.write("top/src/untracked.rs", "pub const PAGE: u32 = 0;\n");
    let before = everything(&swarm);
    assert!(verdicts(top, 0).iter().all(|verdict| verdict.starts_with("clean")));
    assert!(everything(&swarm) == before, "verify wrote outside its scratch folder");
    assert!(!top.path("target").exists() && !author.path("target").exists());
}

#[test]
fn verify_names_a_conflict_and_compiles_nothing() {
    let Swarm { author, middle, .. } = swarm();
    middle.replace("pager/src/lib.rs", "{}", "{ println!() }");
    let report = author.keelson("break verify pages").exits(1).never_says("clean");
    report.says("`middle` has conflicts in `pager/src/lib.rs`");
}

#[test]
fn a_failed_build_script_is_not_clean() {
    let Swarm { author, .. } = swarm();
    author.write("pager/build.rs", "fn main() { std::process::exit(1) }\n");
    let expected =
        ["blocked middle 0 [pager]", "blocked pager 0 []", "blocked top 0 [middle,pager]"];
    assert_eq!(verdicts(&author, 1)[..3], expected);
}

#[test]
fn cargo_gives_the_reason_for_a_breaks_errors_and_no_others() {
    let Swarm { author, middle, .. } = swarm();
    author.commit("Take a page");
    middle.merge("storage");
    middle.append("middle/src/lib.rs", "pub fn own() -> u8 { \"mistake\" }\n");
    for command in ["build", "check --all-targets", "--color always test -- --nocapture"] {
        let run = middle.at("middle").keelson(&format!("cargo {command}")).exits(101);
        assert_eq!(run.stdout, "");
        assert_eq!(
            run.stderr
                .matches("worker `storage` made this breaking change on purpose: break `pages`")
                .count(),
            1,
            "{run}"
        );
        let mut errors = run.stderr.split("error[");
        let caused = errors.find(|error| error.starts_with("E0061")).unwrap();
        assert!(caused.contains("why: Reads take a page") && caused.contains("migrate: Pass 0"));
        run.says("E0308").says("could not compile");
    }
    middle.keelson("cargo check --message-format short").exits(101).says("why: Reads take a page");
}

#[test]
fn cargo_passes_everything_else_through() {
    let repo = Repo::new(
        r#"
        //- src/lib.rs crate
        fn unused() {}
        #[test]
        fn prints() { println!("{{\"reason\":\"build-finished\"}}") }
        "#,
    );
    let run = repo.keelson("cargo test --lib --quiet -- --nocapture").succeeds();
    assert!(run.stdout.contains("{\"reason\":\"build-finished\"}\n"), "{run}");
    run.says("1 passed").says("function `unused` is never used").never_says("compiler-artifact");
    repo.keelson("cargo check --message-format=json").succeeds().says("compiler-artifact");
    repo.keelson("cargo --version").succeeds().says("cargo 1.");
    repo.keelson("cargo check --no-such-flag").exits(1).says("--no-such-flag");
}

#[test]
fn cargo_lists_what_it_only_builds_and_gets_no_credentials() {
    let repo = Repo::new(
        "//- src/lib.rs crate\nconst _: () = assert!(option_env!(\"PGPASSWORD\").is_none());\n//- src/main.rs\nfn main() {}\n//- tests/pages.rs\n",
    );
    let listed = |run: crate::support::Run| {
        Vec::from_iter(
            run.succeeds().stderr.lines().filter(|it| it.contains("Executable")).map(str::to_owned),
        )
    };
    let with_secret = repo
        .with_env("PGPASSWORD", "secret")
        .with_env("KEELSON_LEDGER_URL", "postgresql://tester@localhost/ledger");
    let ours = listed(with_secret.keelson("cargo test --no-run"));
    assert_eq!((ours.len(), &ours), (3, &listed(repo.run(env!("CARGO"), "test --no-run"))));
}
