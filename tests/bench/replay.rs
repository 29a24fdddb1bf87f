//! Replays moments at which many of a repository's pull requests were open, and holds what Keelson
//! tells each to `git merge-tree` and to labels.
//!
//! The repository needs `refs/pull/*/head`, and merge commits whose subjects name a pull request.

mod conflicts;
mod messages;
mod moments;

use std::{collections::BTreeSet, env, fs};

use anyhow::{Context, Result};

use self::{conflicts::Conflicts, messages::Message, moments::Moment};
use crate::support::{Checkout, Repo};

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let source = fs::canonicalize(arguments.first().context("name a repository")?)?;
    let source = source.display().to_string();
    let (mut messages, mut actual, mut told) = (Vec::new(), Conflicts::new(), Conflicts::new());
    let mut undecided = BTreeSet::new();
    let moments = moments::busiest(&Repo::without_git("//- notes.md\n"), &source);
    for moment in &moments {
        let sandbox = Repo::without_git("//- notes.md\n");
        let (main, workers) = check_out(&sandbox, &source, moment);
        // The commits are old, so each worker first shows that it is live.
        for worker in &workers {
            worker.keelson("brief").succeeds();
        }
        for (pull, worker) in moment.pulls.iter().zip(&workers) {
            for finding in worker.findings("check --changed").iter() {
                told.extend(conflicts::told(moment, &pull.name, finding));
                messages.push(Message::new(moment, pull, finding));
            }
        }
        actual.extend(conflicts::of_git(&main, moment, &mut undecided));
    }
    told.retain(|(pair, _)| !undecided.contains(pair));

    if let Some(path) = env::var_os("BENCH_MESSAGES") {
        fs::write(path, messages.iter().map(Message::row).collect::<String>())?;
    }
    let pulls: usize = moments.iter().map(|it| it.pulls.len()).sum();
    println!("{pulls} pull requests at {} moments hear {} messages", moments.len(), messages.len());
    println!(
        "git conflicts in {} pairs' files, and cannot merge {} pairs in this clone",
        actual.len(),
        undecided.len()
    );
    println!("not told: {:#?}", &actual - &told);
    println!("told, where git merges: {:#?}", &told - &actual);
    match arguments.get(1) {
        Some(labels) => messages::score(&messages, &fs::read_to_string(labels)?),
        None => Ok(()),
    }
}

fn check_out(sandbox: &Repo, source: &str, moment: &Moment) -> (Checkout, Vec<Checkout>) {
    let main = sandbox.beside("clone");
    sandbox.git(&format!(
        "clone --quiet --shared --no-checkout --no-tags --single-branch '{source}' '{}'",
        main.root().display()
    ));
    main.git("remote remove origin");
    main.git("branch --move --force main");
    main.git(&format!("update-ref refs/heads/main {}", moment.commit));
    main.git("sparse-checkout set --no-cone *.rs *.toml *.md Cargo.lock");
    main.git("checkout --quiet");
    let add = |pull: &moments::Pull| {
        let worker = main.beside(&pull.name);
        main.git(&format!(
            "worktree add --quiet -b {} '{}' {}",
            pull.name,
            worker.root().display(),
            pull.tip
        ));
        worker.served()
    };
    let workers = moment.pulls.iter().map(add).collect();
    (main, workers)
}
