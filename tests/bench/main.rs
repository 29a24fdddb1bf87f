//! The benchmarks: `cargo bench --bench bench -- NAME [ARGUMENTS]`.
//!
//! Each is a module with a `run`, and prints what it measured. They share the tests' harness.

mod branches;
mod claims;
mod collisions;
mod cpu;
mod fit;
mod labels;
mod landing;
mod ledger;
mod links;
mod macro_cost;
mod megafiles;
mod merge_files;
mod replay;
mod run;
mod semver;
mod sites;
mod split;
mod summaries;
#[path = "../e2e/support/mod.rs"]
mod support;
mod swarm;
mod tasks;
mod twins;
mod weakenings;

use std::{env, process::ExitCode};

type Benchmark = fn(&[String]) -> anyhow::Result<()>;

/// Each one's name and arguments.
#[rustfmt::skip]
const BENCHMARKS: &[(&str, &str, Benchmark)] = &[
    ("ledger", "WORKERS...", ledger::run),
    ("claims", "WORKERS...", claims::run),
    ("take", "TASKS...", tasks::run),
    ("schedule", "REPOSITORY", tasks::schedule::run),
    ("macro", "", macro_cost::run),
    ("links", "CRATE[:FEATURES]...", links::run),
    ("sites", "WORKSPACE [--list]", sites::run),
    ("megafiles", "REPOSITORY", megafiles::run),
    ("split", "[doctests] [keep=FOLDER] CRATE...", split::run),
    ("split-history", "FOLDER FILE", split::history::run),
    ("collisions", "FOLDER [SEED]", collisions::run),
    ("replay", "REPOSITORY [LABELS]", replay::run),
    ("land", "BRANCHES [WORKSPACE]", landing::run),
    ("run", "TASKS JOBS WORKSPACE", run::run),
    ("land-history", "REPOSITORY [--list]", landing::history::run),
    ("weakenings", "REPOSITORY [SKIP]", weakenings::run),
    ("merge-files", "MERGIRAF REPOSITORY... [--list]", merge_files::run),
    ("semver", "CARGO-SEMVER-CHECKS [--list]", semver::run),
    ("summaries", "FOLDER...", summaries::run),
    ("swarm", "REPOSITORY JSCPD [scans] [growth] [edits]", swarm::run),
    ("churn", "REPOSITORY WORKTREES SECONDS", swarm::churn::run),
    ("many", "REPOSITORY JSCPD WORKTREES...", swarm::many::run),
    ("typing", "REPOSITORY SECONDS [JSCPD]", swarm::typing::run),
    ("hook", "REPOSITORY JSCPD", swarm::hook::run),
    ("stuck", "REPOSITORY", swarm::stuck::run),
    ("branches", "REPOSITORY JSCPD [hot] [COUNT]", branches::run),
    ("twins", "FOLDER", twins::run),
    ("labels", "REPOSITORY FILE", labels::settled),
    ("writing", "REPOSITORY FILE", labels::writing),
    ("fit", "FOLDER", fit::run),
    ("questions", "REPOSITORY FILE", labels::questions),
];

fn main() -> anyhow::Result<ExitCode> {
    // Cargo adds `--bench` to what it was given.
    let arguments: Vec<_> = env::args().skip(1).filter(|it| it != "--bench").collect();
    let wanted = arguments.first();
    if let Some((.., run)) = BENCHMARKS.iter().find(|it| wanted.is_some_and(|name| name == it.0)) {
        return run(&arguments[1..]).map(|()| ExitCode::SUCCESS);
    }
    for (name, usage, _) in BENCHMARKS {
        eprintln!("cargo bench --bench bench -- {name} {usage}");
    }
    Ok(if wanted.is_none() { ExitCode::SUCCESS } else { ExitCode::from(2) })
}
