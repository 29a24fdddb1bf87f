//! A break and its migrations land as one, and so do a revised decision and its acknowledgements.

use super::{branch, land};
use crate::support::{Checkout, Repo};

fn workspace() -> Repo {
    Repo::new(
        "
        //- store/src/lib.rs crate
        pub fn read(page: u8) {}
        //- app/src/lib.rs crate deps:store
        pub fn run() { store::read(1) }
        //- tool/src/lib.rs crate deps:store
        pub fn run() { store::read(2) }
        //- keelson.toml
        [land]
        gate = []
        ",
    )
}

fn owner(repo: &Checkout, name: &str) -> Checkout {
    let worktree = repo.worktree(name);
    worktree.keelson(&format!("claim {name}")).succeeds();
    worktree
}

#[test]
fn a_break_waits_for_its_migrations_and_then_lands_with_them() {
    let repo = workspace();
    let [store, app, tool] = ["store", "app", "tool"].map(|name| owner(&repo, name));
    store.replace("store/src/lib.rs", "page: u8", "page: u8, size: u8");
    store.commit("Take a size");
    store.keelson("land").exits(1).says("error[unlicensed-break]");
    store.keelson("break declare sizes --why 'Pages have sizes'").succeeds();
    store.commit("Declare it");
    store.keelson("land").exits(1).says("waits for `app` and `tool`").says("app/src/lib.rs:1");

    branch(
        &repo,
        "apart",
        "//- app/src/lib.rs\npub fn run() { store::read(1) }\n\n\npub fn other() {}",
    );
    app.merge("store");
    app.replace("app/src/lib.rs", "(1)", "(1, 0)");
    app.commit("Migrate");
    assert_eq!(land(&repo, "app apart"), ["app queued", "apart landed"]);
    assert_eq!(
        repo.json("land --list store")["landings"][0]["waits_for"],
        serde_json::json!(["tool"])
    );

    // This one migrates without merging the break.
    tool.replace("tool/src/lib.rs", "(2)", "(2, 0)");
    tool.commit("Migrate");
    assert_eq!(land(&tool, ""), ["tool landed"]);
    assert_eq!(land(&repo, "--list store app"), ["app landed", "store landed"]);
    assert_eq!(repo.git("reflog main").lines().count(), 3, "the three did not land in one move");
}

#[test]
fn a_new_use_of_the_old_form_does_not_land_after_the_break() {
    let repo = workspace();
    branch(&repo, "late", "//- app/src/main.rs\nfn main() { store::read(3) }");
    branch(&repo, "undeclared", "//- store/src/lib.rs\npub fn load(page: u8) {}");
    repo.keelson("land undeclared")
        .exits(1)
        .says("app/src/lib.rs:1: it still uses the old API of `store::read`");

    let store = repo.worktree("store");
    for path in ["store/src/lib.rs", "app/src/lib.rs", "tool/src/lib.rs"] {
        store.replace(path, "read", "load");
    }
    store.keelson("break declare load --why 'It may wait'").succeeds();
    store.commit("Rename");
    assert_eq!(land(&repo, "store"), ["store landed"]);
    repo.keelson("land late")
        .exits(1)
        .says("app/src/main.rs:1: it still uses the old API of `store::read` (break `load`)");
}

#[test]
fn a_revised_decision_waits_for_its_acknowledgements() {
    let repo = workspace();
    repo.write("docs/decisions/pages.md", "# Pages\n\nThey are small.\n");
    repo.write("app/src/lib.rs", "#[decision(\"pages\")]\npub fn run() {}\n");
    repo.keelson("decision seal pages").succeeds();
    repo.commit("Decide");
    let (planner, app) = (repo.worktree("planner"), owner(&repo, "app"));
    planner.replace("docs/decisions/pages.md", "small", "large");
    planner.keelson("decision revise pages --why Speed").succeeds();
    planner.commit("Revise");
    planner.keelson("land").exits(1).says("waits for `app`").says("decision `pages`");

    app.merge("planner");
    app.keelson("decision ack pages").succeeds();
    app.commit("Acknowledge");
    app.keelson("land").succeeds();
    assert_eq!(land(&repo, "--list planner"), ["planner landed"]);
    repo.check().assert_none();
}
