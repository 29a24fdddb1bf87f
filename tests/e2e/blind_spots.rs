//! What Keelson cannot read is named in every answer, and stops what depends on it.

use std::fs;

use serde_json::json;

use crate::support::{Checkout, Repo};

const WORKSPACE: &str = "
    //- pager/src/lib.rs crate
    pub fn open() {}
    //- wal/src/lib.rs crate deps:pager
    pub fn replay() {}
    //- keelson.toml
    land.gate = []
";

fn widen(author: &Checkout) {
    author.replace("pager/src/lib.rs", "open()", "open(id: u32)");
    author.commit("Open by id");
}

#[test]
fn another_workers_unreadable_file_is_in_every_answer_and_stops_a_close_and_a_landing() {
    let repo = Repo::new(WORKSPACE);
    let (author, user) = (repo.worktree("author"), repo.worktree("user"));
    widen(&author);
    user.write("wal/src/lib.rs", b"// \xe9\npub fn replay() { pager::open() }\n");
    let spot = "cannot read `wal/src/lib.rs` of worker `user`: it is not UTF-8";
    author.keelson("break declare by-id --why Ids").succeeds().says(spot);
    author.commit("Declare");
    let queries = [
        "check --changed",
        "impact",
        "duplicates",
        "similar open",
        "collisions",
        "break list",
        "decision list",
        "inbox",
        "brief",
        "status",
    ];
    for query in queries {
        let printed = author.keelson(query).succeeds().stdout;
        assert!(printed.contains(spot), "{query}: {printed}");
        assert_eq!(author.json(query)["problems"], json!([spot]), "{query}");
    }
    for format in ["sarif", "github"] {
        assert!(author.keelson(&format!("check --format {format}")).stdout.contains(spot));
    }
    author.keelson("check --deny warnings").exits(1);
    let says_it = |client: &crate::support::Client| {
        client.received.iter().any(|it| it.to_string().contains(spot)).then_some(())
    };
    author.lsp().wait_until(says_it);

    author.keelson("break close by-id").exits(1).says(spot).says("--force");
    author.keelson("land").exits(1).says(spot).says("--why");
    author.keelson("break close by-id --force").succeeds();
    author.keelson("land --why 'That file is being fixed'").succeeds();
}

#[test]
fn a_base_with_another_history() {
    let repo = Repo::new(WORKSPACE);
    let author = repo.worktree("author");
    widen(&author);
    author.served().keelson("check --changed").never_says("incomplete");
    repo.git("checkout --quiet --orphan fresh");
    repo.commit("Squash");
    repo.git("branch -M main");
    author.served().keelson("check --changed").says("no history in common with the base `main`");
    repo.keelson("check").says("the commits of worker `author` are left out");
    repo.remove_worktree(&author);
    repo.append("keelson.toml", "branches = [\"*\"]\n");
    repo.keelson("check").says("no history in common with 1 branch view (`author`)");
}

#[test]
fn a_manifest_that_cargo_rejects() {
    let repo = Repo::new(WORKSPACE);
    repo.write("pager/tests/input/Cargo.toml", "[workspace]\n[package]\n");
    repo.commit("Add a test's input");
    repo.served().keelson("check").never_says("incomplete");
    repo.replace("wal/Cargo.toml", "\"2024\"", "\"2042\"");
    repo.served()
        .keelson("check")
        .says("Cargo rejects `Cargo.toml`")
        .says("wal/Cargo.toml")
        .says("2042");
}

#[test]
fn a_partial_clone_fetches_once_or_says_what_it_lacks() {
    let origin = Repo::new(WORKSPACE);
    origin.git("config uploadpack.allowFilter true");
    let wide = origin.worktree("wide");
    wide.replace("wal/src/lib.rs", "replay()", "replay(from: u32)");
    widen(&wide);
    let address = format!("file://{}", origin.root().display());
    origin.git(&format!("clone --quiet --filter=blob:none --branch wide '{address}' ../clone"));
    let clone = origin.beside("clone");
    let packs = || {
        fs::read_dir(clone.path(".git/objects/pack"))
            .unwrap()
            .flatten()
            .filter(|it| it.path().extension().is_some_and(|it| it == "pack"))
            .count()
    };
    let before = packs();

    clone.git("remote set-url origin ../nowhere");
    clone
        .served()
        .keelson("impact")
        .says("`wal/src/lib.rs` on the base: this partial clone could not fetch it");
    clone.git(&format!("remote set-url origin '{address}'"));
    assert_eq!(clone.findings("impact").len(), 2);
    assert_eq!(packs(), before + 1);
    clone.served().keelson("impact").says("2 API changes").never_says("incomplete");
}

#[test]
fn an_owner_that_is_misspelt_or_empty() {
    let repo = Repo::new(WORKSPACE);
    repo.write("assets/logo.svg", "");
    let owners = "[owners]\npagr = \"storage\"\nwal = \"\"\nassets = \"art\"\n\"pager/**\" = \"a\"\n\"@org/b\" = \"b\"\n";
    repo.write("keelson.toml", owners);
    assert_eq!(
        repo.check().places(),
        ["invalid-file keelson.toml:2", "invalid-file keelson.toml:3"]
    );
    repo.keelson("check").succeeds().says("did you mean `pager`?").says("an empty name");
}

#[test]
fn doctor_names_why_nothing_is_watched_and_can_fail_a_script() {
    let repo = Repo::new(WORKSPACE);
    let repo = repo.with_env("TMPDIR", repo.beside("missing").root()).served();
    repo.keelson("doctor").succeeds().says("cannot be watched").says("missing, so set TMPDIR");
    repo.keelson("doctor --strict").exits(1);
}
