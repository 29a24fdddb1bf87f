//! The task tree, through the binary.

mod handing_in;
mod planning;
mod premises;
pub(crate) mod races;
mod rivals;
mod structural;
mod taking;
mod talking;

use serde_json::Value;

use crate::support::{Checkout, Repo};

const PAGER: &str = "pager/src/lib.rs";
const WAL: &str = "wal/src/lib.rs";

/// `wal` uses `pager`, whose page size is a sealed decision. Landing runs no command.
fn workspace() -> Repo {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        #[decision(\"page-size\")]
        pub fn page_size() -> u32 {
            4096
        }
        //- wal/src/lib.rs crate deps:pager
        pub fn replay() -> u32 {
            pager::page_size()
        }
        //- docs/decisions/page-size.md
        # Pages are 4 KiB

        Decides: page size
        //- keelson.toml
        [land]
        gate = []
        ",
    );
    repo.keelson("decision seal page-size").succeeds();
    repo.commit("Seal");
    repo
}

/// The `task` that a command prints.
#[track_caller]
fn task(checkout: &Checkout, arguments: &str) -> Value {
    checkout.json(&format!("task {arguments}"))["task"].take()
}

#[track_caller]
fn id_of(checkout: &Checkout, arguments: &str) -> String {
    task(checkout, arguments)["id"].as_str().unwrap().to_owned()
}

/// Each task's id, role and state, as in `1 worker open`.
#[track_caller]
fn states(checkout: &Checkout) -> Vec<String> {
    let describe =
        |it: &Value| format!("{} {} {}", it["id"], it["role"], it["state"]).replace('"', "");
    checkout.json("task list")["tasks"].as_array().unwrap().iter().map(describe).collect()
}

/// The code with which a command is refused.
#[track_caller]
fn refusal(checkout: &Checkout, arguments: &str) -> Value {
    checkout.keelson(&format!("--format json {arguments}")).exits(1).json()["error"]["code"].take()
}

/// A worker in a new worktree, who has taken a task.
#[track_caller]
fn taking(repo: &Checkout, worker: &str, arguments: &str) -> Checkout {
    let worktree = repo.worktree(worker);
    worktree.keelson(&format!("task take {arguments}")).succeeds();
    worktree
}

/// Revises the page size, and updates its link.
fn revise(checkout: &Checkout) {
    checkout.replace("docs/decisions/page-size.md", "4 KiB", "8 KiB");
    checkout.keelson("decision revise page-size --why 'Disks have grown'").succeeds();
    checkout.keelson("decision ack page-size").succeeds();
}
