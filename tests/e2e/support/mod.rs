//! Scratch repositories, and the programs that users run in them.
//!
//! ```ignore
//! let repo = Repo::new(
//!     "
//!     //- pager/src/lib.rs crate
//!     pub fn read() {}
//!     //- wal/src/lib.rs crate deps:pager
//!     pub fn replay() { pager::read() }
//!     ",
//! );
//! let storage = repo.worktree("storage");
//! storage.replace("pager/src/lib.rs", "read()", "read(page: u32)");
//! assert_eq!(storage.findings("impact").places(), ["api-change pager/src/lib.rs:1"]);
//! storage.served().keelson("claim pager --ttl '5 min'").succeeds();
//! storage.cargo("build").fails().says("E0061");
//! storage.lsp().wait_for("wal/src/lib.rs", |diagnostics| diagnostics.is_empty());
//! ```

// The tests and the benchmarks each use a part of it.
#![allow(dead_code, unused_imports)]

mod cable;
mod checkout;
mod database;
mod fixture;
pub(crate) mod linking;
mod lsp;
mod model;
mod repo;
mod run;
mod samples;
mod server;
mod wire;

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

pub(crate) use self::{
    cable::Cable,
    checkout::Checkout,
    database::{Database, PASSWORD},
    fixture::dedent,
    lsp::{Client, Diagnostic, uri},
    model::{Conversation, Model, Turn},
    repo::Repo,
    run::{Findings, Run, Running},
    samples::{constants, varint_reader},
    server::Server,
    wire::Wire,
};

/// Only a hang takes this long, even on a loaded machine.
pub(crate) const DEADLINE: Duration = Duration::from_secs(90);

/// The `keelson` under test: the absolute path in `KEELSON_TEST_BINARY`, else the one just built.
pub(crate) fn binary() -> &'static str {
    static BINARY: LazyLock<String> = LazyLock::new(|| {
        env::var("KEELSON_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_keelson").to_owned())
    });
    &BINARY
}

/// The root of Keelson's own source.
pub(crate) fn project_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Sorted, without what git, Cargo and npm keep there.
pub(crate) fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        if !entry.file_type().unwrap().is_dir() {
            files.push(entry.path());
        } else if [".git", "node_modules", "target"].iter().all(|it| entry.file_name() != *it) {
            files.extend(files_below(&entry.path()));
        }
    }
    files.sort();
    files
}
