//! `doctor` finds what is wrong, and the commands that it gives fix it.

use std::{env, path::Path};

use serde_json::Value;

use super::swarm;
use crate::support::{Checkout, Run, binary};

pub(super) fn with_keelson_on_path(checkout: &Checkout) -> Checkout {
    let binaries = Path::new(binary()).parent().unwrap().to_owned();
    let inherited = env::var_os("PATH").unwrap();
    let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&inherited)));
    checkout.with_env("PATH", path.unwrap())
}

fn unwell(checkout: &Checkout) -> Vec<Value> {
    let checks = checkout.json("doctor")["checks"].as_array().unwrap().clone();
    checks.into_iter().filter(|it| it["state"] != "ok").collect()
}

#[test]
fn its_commands_fix_what_it_finds() {
    let (repo, ..) = swarm();
    let repo = with_keelson_on_path(&repo.served());
    for expected in [
        &["cargo", "claude-code", "cursor", "codex", "gemini", "opencode", "git"][..],
        &["claude-code", "cursor", "codex", "gemini", "opencode"],
        &[],
    ] {
        let checks = unwell(&repo);
        assert_eq!(Vec::from_iter(checks.iter().map(|it| &it["name"])), expected);
        for check in &checks {
            Run::of(repo.command("sh").args(["-c", check["mend"].as_str().unwrap()])).succeeds();
        }
    }
    repo.remove(".mcp.json");
    repo.keelson("doctor").says("7 of its 8 entries; run `keelson setup claude-code`");
}

#[test]
fn it_answers_where_other_commands_fail() {
    let (repo, ..) = swarm();
    repo.keelson("claim wal").succeeds();
    repo.write("keelson.toml", "exlude = []");
    repo.write(".cursor/hooks.json", "{");
    let astray = repo.with_env("KEELSON_STATE_DIR", repo.beside("other").root());
    let astray = astray.with_env("TMPDIR", repo.path("Cargo.toml"));
    (astray.keelson("doctor").succeeds())
        .says("keelson.toml:1")
        .says("this repository's ledger is in")
        .says("cannot read .cursor/hooks.json")
        .says("cannot record what they have said");
}

#[test]
fn a_client_whose_files_a_sparse_checkout_leaves_out() {
    let repo = crate::support::Repo::new("//- pager/src/lib.rs crate\n");
    repo.git("sparse-checkout set pager");
    repo.keelson("setup claude-code").succeeds();
    // An older git cannot tell.
    if repo.run("git", "sparse-checkout -h").to_string().contains("check-rules") {
        repo.keelson("doctor").says("run `git sparse-checkout add .claude`");
    }
    repo.git("sparse-checkout add .claude");
    repo.commit("Connect");
    repo.keelson("doctor").says("set up in `.claude/settings.json`");
}
