//! Branches with no worktree as workers, and the clones that they come from.

mod check_base;
mod fetching;
mod views;

use crate::support::{Checkout, Repo};

const WORKSPACE: &str = "
    //- pager/src/lib.rs crate
    pub fn read(page: u32) -> u32 {
        page * 4096
    }

    pub fn write(page: u32) -> u32 {
        page + 1
    }
    //- wal/src/lib.rs crate deps:pager
    pub fn replay() {}
";
const PAGER: &str = "pager/src/lib.rs";
const WAL: &str = "wal/src/lib.rs";
const ALL_BRANCHES: &str = "branches = [\"*\"]\n";

/// A clone with these settings, and a cloud agent's clone of the same bare remote.
fn two_clones(settings: &str) -> (Repo, Checkout) {
    let repo = Repo::new(WORKSPACE);
    repo.write("keelson.toml", settings);
    repo.commit("Configure Keelson");
    repo.git("init --quiet --bare ../remote.git");
    repo.git("remote add origin ../remote.git");
    repo.git("push --quiet --set-upstream origin main");
    let cloud = clone(&repo, "cloud", "");
    (repo, cloud)
}

fn clone(repo: &Repo, name: &str, options: &str) -> Checkout {
    let remote = repo.beside("remote.git");
    repo.git(&format!("clone --quiet {options} 'file://{}' ../{name}", remote.root().display()));
    repo.beside(name)
}

/// Pushes a new branch from `main`, with one commit.
fn push(clone: &Checkout, branch: &str, work: impl FnOnce(&Checkout)) {
    clone.git(&format!("checkout --quiet --no-track -b {branch} origin/main"));
    work(clone);
    clone.commit(branch);
    clone.git(&format!("push --quiet origin {branch}"));
}

fn grow_pages(checkout: &Checkout) {
    checkout.replace(PAGER, "4096", "8192");
}

fn call_read(checkout: &Checkout) {
    checkout.append(WAL, "pub fn first() -> u32 { pager::read(0) }\n");
}

fn add_parameter(checkout: &Checkout) {
    checkout.replace(PAGER, "read(page: u32)", "read(page: u32, _cached: bool)");
}

fn workers(checkout: &Checkout) -> Vec<String> {
    let status = checkout.json("status");
    let workers = status["workers"].as_array().unwrap();
    workers.iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}
