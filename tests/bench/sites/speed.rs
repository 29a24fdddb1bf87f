//! A warm `impact` against a warm `cargo check`, after the same edit to the lowest crate.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use keelson_index::ItemKind;

use super::{Pairs, items::Workspace};
use crate::support::Checkout;

const ROUNDS: usize = 5;

/// The edit gives the crate's most used function a bound that always holds. That changes its
/// signature and still compiles, so neither side can stop early.
pub(super) fn compare(repo: &Checkout, workspace: &Workspace, truth: &Pairs) -> anyhow::Result<()> {
    let editable = workspace.items.iter().enumerate().filter_map(|(number, item)| {
        let source = &workspace.files[&item.path];
        let line = source.text.lines().nth(item.line as usize)?;
        let uses = truth.iter().filter(|(it, _)| *it == number).count();
        let fits = source.summary.outline[item.id].kind == ItemKind::Function
            && line.ends_with(" {")
            && !line.contains("where");
        (fits && uses > 0)
            .then(|| (workspace.dependents(item.package).len(), uses, number, line.len() - 1))
    });
    let (dependents, uses, number, brace) =
        editable.max().context("no function is used across crates")?;
    let served = repo.served();
    let (mut impacts, mut checks) = (Vec::new(), Vec::new());
    for round in 0..=ROUNDS {
        workspace.edit(repo, |at, it| {
            (at == number).then(|| (it.line, brace..brace, format!("where [u8; {round}]: Copy ")))
        });
        let started = Instant::now();
        let run = served.keelson("--format json impact");
        impacts.push(started.elapsed());
        ensure!(run.findings().len() == 1, "the edit is not reported: {run}");
        let started = Instant::now();
        ensure!(
            repo.command(env!("CARGO"))
                .args(["check", "--workspace", "--all-targets"])
                .output()?
                .status
                .success()
        );
        checks.push(started.elapsed());
    }
    let (impact, check) = (warm_median(impacts), warm_median(checks));
    let item = &workspace.items[number];
    println!(
        "edit to `{}` of {}: {dependents} dependent crates, used in {uses} files",
        item.name, workspace.packages[item.package].name
    );
    println!(
        "impact {impact:.1?}, cargo check {check:.1?}: 1/{:.0}",
        check.as_secs_f64() / impact.as_secs_f64()
    );
    Ok(())
}

fn warm_median(mut times: Vec<Duration>) -> Duration {
    times[1..].sort();
    times[1 + ROUNDS / 2]
}
