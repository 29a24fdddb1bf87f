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

#[test]
fn a_locked_file_is_named_and_is_read_once_it_is_unlocked() {
    let origin = Repo::new(WORKSPACE);
    let unlock = |checkout: &Checkout| {
        checkout.git("config filter.veil.clean base64");
        checkout.git("config filter.veil.smudge 'base64 -d'");
    };
    unlock(&origin);
    origin.write(".gitattributes", "*.rs filter=veil\n");
    // Enough for their summaries to be worth caching.
    for number in 0..20 {
        origin.write(&format!("wal/src/part{number}.rs"), format!("pub fn part{number}() {{}}\n"));
    }
    origin.git("add --renormalize .");
    origin.commit("Encrypt");
    widen(&origin.worktree("wide"));
    origin.git("clone --quiet --branch wide . ../clone");
    let clone = origin.beside("clone");
    clone.keelson("impact").says("the filter `veil`, which this clone has not set up");

    unlock(&clone);
    clone.git("rm --quiet -r --cached .");
    clone.git("reset --quiet --hard");
    clone.keelson("impact").says("changes `pager::open`").never_says("incomplete");
}

#[test]
fn any_two_edits_of_an_encrypted_file_conflict() {
    let repo = Repo::new(WORKSPACE);
    repo.git("config filter.veil.clean 'gzip -n'");
    repo.git("config filter.veil.smudge 'gzip -d'");
    repo.write(".gitattributes", "*.rs filter=veil\n");
    repo.append("wal/src/lib.rs", &crate::support::constants(20));
    repo.git("add --renormalize .");
    repo.commit("Encrypt");
    let (first, last) = (repo.worktree("first"), repo.worktree("last"));
    first.replace("wal/src/lib.rs", "pub fn", "// First\npub fn");
    last.append("wal/src/lib.rs", "// Last\n");
    first.keelson("check --changed").says("git will report a conflict");
    first.commit("First");
    last.commit("Last");
    first.run("git", "merge last").fails();
}

#[test]
fn edits_inside_a_submodule_are_named_and_its_unpushed_commit_does_not_land() {
    let repo = Repo::new(WORKSPACE);
    let library = repo.beside("library");
    fs::rename(repo.path("pager"), library.root()).unwrap();
    library.git("init --quiet");
    library.commit("Start");
    repo.git("config --global protocol.file.allow always");
    repo.git("rm --quiet -r --cached pager");
    repo.git("submodule --quiet add ../library pager");
    repo.commit("Move the pager out");
    let [one, two] = ["one", "two"].map(|name| {
        let worker = repo.worktree(name);
        worker.git("submodule --quiet update --init");
        worker.append("pager/src/lib.rs", &format!("pub fn {name}() {{}}\n"));
        worker
    });
    two.keelson("collisions").says("worker `one` is also changing `pager/src/lib.rs`");

    one.at("pager").commit("Add one");
    one.commit("Update the pager");
    one.keelson("land").exits(1).says("a commit that is not pushed");
    one.at("pager").git("push --quiet origin HEAD:refs/heads/one");
    one.keelson("land").succeeds();
}

#[test]
fn a_landing_does_not_restore_what_was_taken_out_of_the_base() {
    let repo = Repo::new(WORKSPACE);
    repo.write("secret.txt", "hunter2\n");
    repo.commit("Add a secret");
    let (leak, worker) = (repo.git("rev-parse HEAD"), repo.worktree("worker"));
    worker.append("wal/src/lib.rs", "pub fn sync() {}\n");
    worker.commit("Sync");
    repo.git("reset --quiet --hard HEAD~");
    let advice = format!("rebase --onto main {leak}");
    worker.keelson("land").exits(1).says(&advice);
    worker.git(&advice);
    worker.keelson("land").succeeds();
    assert!(repo.read("wal/src/lib.rs").contains("sync") && !repo.path("secret.txt").exists());
}

#[test]
fn an_unreadable_file_removes_nothing() {
    let repo = Repo::new(WORKSPACE);
    repo.append("wal/src/lib.rs", "pub use pager::open;\npub use std::fs::File;\n");
    repo.commit("Export");
    let worker = repo.worktree("worker");
    worker
        .write("wal/src/lib.rs", [worker.read("wal/src/lib.rs").as_bytes(), b"// \xe9\n"].concat());
    worker.keelson("impact").says("No API changes").says("it is not UTF-8");
}

#[test]
fn a_vendored_workspace_that_uses_our_crates_is_read() {
    let repo = Repo::new(WORKSPACE);
    let manifest = "[workspace]\n[package]\nname = \"tool\"\nedition = \"2024\"\n\
                    [dependencies]\npager = { path = \"../../pager\" }\n";
    repo.write("third_party/tool/Cargo.toml", manifest);
    repo.write("third_party/tool/src/main.rs", "fn main() { pager::open() }\n");
    repo.commit("Add a tool");
    let author = repo.worktree("author");
    widen(&author);
    author.keelson("impact").says("third_party/tool/src/main.rs");
}
