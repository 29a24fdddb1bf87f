//! The crate graphs that the workspace crate gets from real Cargo, and its guesses without.

use std::sync::Arc;

use keelson_model::{CrateGraph, Edition};
use keelson_workspace::{Manifests, Repository, Scanner};

use crate::support::Repo;

const WORKSPACES: &str = r#"
    //- rust-toolchain.toml
    toolchain.channel = "not-installed"
    //- rust/Cargo.toml
    [workspace]
    members = ["crates/*"]
    exclude = ["fuzz"]
    package.edition = "2018"
    dependencies.store = { path = "crates/pager", package = "my-pager" }
    [patch.crates-io]
    my-pager.path = "crates/pager"
    //- rust/crates/pager/Cargo.toml
    package = { name = "my-pager", edition.workspace = true }
    lib = { name = "pages", path = "lib.rs" }
    features.mmap = []
    //- rust/crates/pager/lib.rs
    //- rust/crates/wal/Cargo.toml
    package = { name = "wal", edition = "2021" }
    dependencies.store.workspace = true
    features.fast = ["store/mmap"]
    //- rust/crates/wal/src/lib.rs
    //- rust/crates/wal/tests/replay/main.rs
    //- rust/crates/tool/Cargo.toml
    package = { name = "tool", edition = "2021" }
    dependencies.my-pager = "*"
    //- rust/crates/tool/src/main.rs
    //- rust/fuzz/Cargo.toml
    package = { name = "fuzz", edition = "2021" }
    dev-dependencies.wal.path = "../crates/wal"
    //- rust/fuzz/src/main.rs
"#;

fn graph(repo: &Repo, last_good: Option<&CrateGraph>) -> Arc<CrateGraph> {
    let repository = Repository::discover(repo.root()).unwrap();
    let mut scanner = Scanner::new(&repository, &repository.checkouts().unwrap()[0], 1 << 20);
    let listing = scanner.scan(None).unwrap();
    let read = |path: &_, id| scanner.read(keelson_model::RelPath::as_str(path), id).ok();
    Manifests::new(None).graph(&listing, &read, Some(repo.root()), last_good).crates
}

#[test]
fn several_workspaces_form_one_graph() {
    let repo = Repo::new(WORKSPACES);
    let graph = graph(&repo, None);
    let edges = graph.packages.iter().flat_map(|package| {
        let edge = |it: &keelson_model::Dependency| {
            let target = &graph.packages[it.package].name;
            format!("{} -> {target} as {} {:?} {}", package.name, it.name, it.features, it.is_dev)
        };
        package.dependencies.iter().map(edge).collect::<Vec<_>>()
    });
    let expected = [
        "tool -> my-pager as pages [\"default\"] false",
        "wal -> my-pager as store [\"default\", \"mmap\"] false",
        "fuzz -> wal as wal [\"default\"] true",
    ];
    assert_eq!(Vec::from_iter(edges), expected);
    assert_eq!(graph.packages[0].edition, Edition::E2018);
    assert_eq!(&*graph.packages[3].workspace, "rust/fuzz/Cargo.toml");
    assert_eq!(repo.git("status --porcelain"), "");
}

#[test]
fn a_rejected_workspace_keeps_its_last_graph_or_is_guessed() {
    let repo = Repo::new(WORKSPACES);
    let good = graph(&repo, None);
    repo.append("rust/crates/wal/Cargo.toml", "half = { typed\n");
    let mut guessed = (*graph(&repo, None)).clone();
    guessed.packages.iter_mut().for_each(|it| it.is_confirmed = true);
    assert_eq!((&guessed.packages, guessed.faults.len()), (&good.packages, 1));

    repo.write("rust/crates/wal/Cargo.toml", "[packa");
    assert_ne!(graph(&repo, None).packages[2].dependencies, good.packages[2].dependencies);
    assert_eq!(graph(&repo, Some(&good)).packages, good.packages);
}

#[test]
fn hundreds_of_fixture_manifests_take_few_runs_of_cargo() {
    let repo = Repo::new("//- core/src/lib.rs crate");
    for number in 0..200 {
        let manifest = format!("[workspace]\n[package]\nname = \"f{number}\"\n");
        repo.write(&format!("fixtures/{number}/Cargo.toml"), manifest);
        repo.write(&format!("fixtures/{number}/src/lib.rs"), "");
    }
    let (cargo, log) = (repo.beside("cargo"), repo.beside("log"));
    let script =
        format!("#!/bin/sh\necho >>'{}'\nexec '{}' \"$@\"\n", log.root().display(), env!("CARGO"));
    repo.write("../cargo", script);
    repo.run("chmod", "+x ../cargo").succeeds();
    let counted = repo.with_env("CARGO", cargo.root());
    assert_eq!(counted.json("owners f199")["path"], "fixtures/199");
    let runs = repo.read("../log").len();
    assert!((1..=13).contains(&runs), "{runs}");
    counted.json("owners core");
    assert_eq!(repo.read("../log").len(), runs, "the answers are cached on disk");
}
