//! The merge order takes in stacks, breaks and links, and calls clean only what is.

use serde_json::Value;

use crate::support::{Checkout, Repo};

const CRATES: &str = "
    //- low/src/lib.rs crate
    pub fn read() -> u32 { 1 }
    //- app/src/lib.rs crate deps:low
    pub fn run() -> u32 { low::read() }
";
const LOW: &str = "low/src/lib.rs";
const APP: &str = "app/src/lib.rs";

/// Each worker, with `!` if something is in its way.
fn order(repo: &Checkout) -> Vec<String> {
    let describe = |it: &Value| {
        let is_clean = it["collides_with"] == serde_json::json!([]) && it["obstacles"].is_null();
        format!("{}{}", it["worker"].as_str().unwrap(), if is_clean { "" } else { "!" })
    };
    repo.json("collisions")["merge_order"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_caller_follows_the_break_that_it_must_migrate_to() {
    let repo = Repo::new(CRATES);
    let (caller, storage) = (repo.worktree("caller"), repo.worktree("storage"));
    caller.write("app/src/main.rs", "fn main() { low::read(); }\n");
    storage.replace(LOW, "read()", "read(_page: u32)");
    storage.keelson("break declare pages --why 'Reads take a page'").succeeds();
    assert_eq!(order(&repo), ["storage!", "caller!"]);
    repo.keelson("collisions").says("leaves 1 use of `low::read` (break `pages`) on the old API");

    storage.replace(APP, "read()", "read(0)");
    assert_eq!(order(&repo), ["storage", "caller!"]);
    caller.commit("Call it");
    repo.merge("caller");
    assert_eq!(order(&repo), ["storage!"]);
    repo.keelson("collisions").says("must merge `main`, which has gained 1 use");
}

#[test]
fn a_new_link_follows_the_revision_that_makes_it_stale() {
    let repo = Repo::new(CRATES);
    repo.write("docs/decisions/size.md", "# Pages are small\n");
    repo.keelson("decision seal size").succeeds();
    repo.commit("Decide");
    let (linker, planner) = (repo.worktree("linker"), repo.worktree("planner"));
    linker.append(LOW, "#[decision(\"size\")]\npub struct Page;\n");
    planner.append("docs/decisions/size.md", "\nOr large.\n");
    planner.keelson("decision revise size --why 'Disks grew'").succeeds();
    assert_eq!(order(&repo), ["planner", "linker!"]);
    repo.keelson("decision show size").says("1 link").says("linker");
}

#[test]
fn a_stacked_branch_follows_its_lower_one_even_after_merging_the_base() {
    let repo = Repo::new(CRATES);
    let (caller, storage) = (repo.worktree("caller"), repo.worktree("storage"));
    storage.append(LOW, "pub fn more() {}\n");
    storage.commit("Add more");
    caller.merge("storage");
    caller.replace(LOW, "more() {}", "more() { read(); }");
    caller.commit("Fill it in");
    repo.write("notes.md", "Moved on.\n");
    repo.commit("Move on");
    caller.merge("main");
    assert_eq!(order(&repo), ["storage", "caller"]);
}

#[test]
fn commits_on_the_base_have_landed_though_they_are_not_pushed() {
    let repo = Repo::new(CRATES);
    repo.git("clone --quiet --bare . ../origin.git");
    repo.git("remote add --fetch origin ../origin.git");
    repo.git("branch --set-upstream-to origin/main");
    repo.append(LOW, "pub fn more() {}\n");
    repo.commit("Land without a push");
    let storage = repo.worktree("storage");
    storage.keelson("claim low").succeeds();
    storage.append(LOW, "pub fn most() {}\n");
    repo.findings("check --changed").assert_none();
    repo.append(APP, "pub fn uncommitted() {}\n");
    assert_eq!(order(&repo), ["storage"]);
}

#[test]
fn a_branch_that_came_by_a_merge_commit_is_shared_history() {
    let repo = Repo::new(CRATES);
    let (caller, storage) = (repo.worktree("caller"), repo.worktree("storage"));
    storage.replace(LOW, "{ 1 }", "{ 2 }");
    storage.commit("Two");
    caller.append(APP, "pub fn more() {}\n");
    caller.commit("More");
    caller.merge("storage");
    storage.replace(LOW, "{ 2 }", "{ 3 }");
    assert_eq!(order(&repo), ["storage", "caller"]);
    caller.replace(LOW, "{ 2 }", "{ 1 }");
    assert_eq!(order(&repo), ["storage!", "caller!"]);
}
