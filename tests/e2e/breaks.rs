//! A break's life, among workers in real worktrees.

mod editor;
mod life;
mod merged_sites;
mod sources;
mod verdicts;

use crate::support::{Checkout, Repo};

const CRATES: &str = "
    //- pager/src/lib.rs crate
    pub fn read(page: u32) -> u32 {
        page
    }
    pub(crate) fn checksum() {}
    //- middle/src/lib.rs crate deps:pager
    pub fn load() -> u32 {
        pager::read(1)
    }
    //- top/src/lib.rs crate deps:pager,middle
    use pager::read;
    pub fn show() -> u32 {
        middle::load() + read(2)
    }
    //- aside/src/lib.rs crate
    pub fn read() {}
";

const DECLARE: &str =
    "break declare cached-reads --why 'Reads can skip the cache' --migrate 'Pass true'";

/// A worker in a worktree of its own, who has claimed a crate.
fn owner(repo: &Repo, name: &str, krate: &str) -> Checkout {
    let worker = repo.worktree(name);
    worker.keelson(&format!("claim {krate}")).succeeds();
    worker
}

fn add_parameter(author: &Checkout) {
    author.replace("pager/src/lib.rs", "page: u32", "page: u32, _cached: bool");
}

/// The places in each notice of a worker's inbox.
fn inbox(worker: &Checkout) -> Vec<Vec<String>> {
    let notices: Vec<keelson_model::Notice> =
        serde_json::from_value(worker.json("inbox")["notices"].take()).unwrap();
    notices.iter().map(|it| it.locations.iter().map(ToString::to_string).collect()).collect()
}

/// What `break list` shows of the first break, as in "middle by mia, pending".
fn open_sites(worker: &Checkout) -> Vec<String> {
    let open: Vec<keelson_model::request::OpenSites> =
        serde_json::from_value(worker.json("break list")["breaks"][0]["open"].take()).unwrap();
    open.iter()
        .map(|it| {
            format!("{} by {}, {}", it.package, it.owner, if it.due { "due" } else { "pending" })
        })
        .collect()
}
