//! A thousand branch views beside jscpd on one checkout. It prints a table of the manual's measurements.

mod import;

use std::{
    fs,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

use self::import::{Importer, Spread};
use crate::{
    support::{Checkout, Repo},
    swarm::{
        process,
        table::{memory_row, time_row},
    },
};

const BRANCHES: usize = 1_000;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [source, jscpd, options @ ..] = arguments else { bail!("give a repository and jscpd") };
    let spread = if options.iter().any(|it| it == "hot") { Spread::Hot } else { Spread::Even };
    let count = options.iter().find_map(|it| it.parse().ok()).unwrap_or(BRANCHES);
    let scratch = Repo::without_git("");
    let main = clone(&scratch, source)?;
    let mut importer = Importer::new(&main, spread)?;
    let bytes = importer.add_branches(0..count)?;
    println!("{count} branches, whose edited files hold {} MiB of Rust\n", bytes >> 20);

    let mut scan = Command::new(jscpd);
    scan.args([".", "-f", "rust", "--similarity"]).current_dir(main.root());
    let peer = process::median(|| process::measure(&scan))?;
    println!("| Measure | Keelson | jscpd | Ratio | Target |\n|---|---|---|---|---|");
    main.write("keelson.toml", "branches = ['agent/*']\n");
    for cache in ["no cache", "cached"] {
        let usage = process::measure(&main.keelson_command("collisions --format json"))?;
        time_row(&format!("`collisions --no-server`, {cache}"), usage.time, peer.time, "");
        memory_row("Its peak memory", usage.peak, peer.peak, "1");
    }

    let served = main.served();
    let row = |measure: &str, time, target| time_row(measure, time, peer.time, target);
    let found = served.json("collisions");
    let views = found["merge_order"].as_array().map_or(0, Vec::len);
    ensure!(views >= count, "only {views} of the branches are views");
    row("`collisions`, warm server", median(|| time(&served, "collisions")), "1/3");
    importer.add_branches(count..count + 1)?;
    row("The same after one more branch arrives", time(&served, "collisions"), "1/3");
    importer.advance(&main.git("branch --show-current"))?;
    row("The same after the base moves", time(&served, "collisions"), "1/3");

    let worker = main.worktree("worker").served();
    let change = importer.change(0);
    change.iter().for_each(|(path, text)| worker.write(path, text));
    row("A worker's first `check --changed`", time(&worker, "check --changed"), "");
    let edited = change.keys().next().context("the worker has no edit")?;
    let after_edit = || {
        worker.append(edited, "// An edit.\n");
        time(&worker, "check --changed")
    };
    row("Each later one, after an edit", median(after_edit), "");
    let server = served.json("status")["server"]["pid"].as_u64().context("no server runs")?;
    memory_row("The server's peak memory over all that", peak(server)?, peer.peak, "1");
    println!("\n{} collisions", found["total"]);
    Ok(())
}

/// A checkout of the files that either tool reads, which borrows the source's objects.
fn clone(scratch: &Repo, source: &str) -> Result<Checkout> {
    let source = fs::canonicalize(source)?;
    scratch.git(&format!("clone --quiet --shared --no-checkout '{}' .", source.display()));
    scratch.git("sparse-checkout set --no-cone *.rs *.toml *.md Cargo.lock");
    scratch.git("checkout --quiet");
    Ok(Checkout::clone(scratch))
}

/// From the command's start until it has printed all of its JSON.
fn time(checkout: &Checkout, command: &str) -> Duration {
    let started = Instant::now();
    let run = checkout.keelson(&format!("{command} --format json"));
    let elapsed = started.elapsed();
    // It falls back to this process if the server dies, and says so.
    run.never_says("without the shared server").findings();
    elapsed
}

fn median(mut run: impl FnMut() -> Duration) -> Duration {
    let mut times = [(); 5].map(|()| run());
    times.sort();
    times[2]
}

/// In bytes.
fn peak(pid: u64) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<u64>()? * 1024)
}
