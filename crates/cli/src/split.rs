//! `keelson split`: shows the plan, or carries it out under a guard that outlives this process.

use std::{
    env,
    os::unix::process::CommandExt,
    process::{Command, ExitCode, Stdio},
};

use anyhow::{Context, Result};
use keelson_engine::Splitter;
use keelson_exec::Deadline;
use keelson_model::{
    count, list,
    request::{PlanSplit, Proposal},
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::{
    args::SplitArgs,
    backend::Backend,
    output::{self, Output},
    render,
};

const MAX_WIDTH: usize = 100;

pub(crate) fn run(args: SplitArgs, mut backend: Backend, output: Output) -> Result<ExitCode> {
    let deadline = Deadline::after(args.timeout);
    // The guard below runs `--recover`, and its wait is no news.
    let announce = |wait: &str| {
        if !args.recover {
            output::note(wait)
        }
    };
    let lock = |backend: &Backend| {
        Splitter::lock(&backend.repository, &backend.directory, &deadline, announce)
    };
    let Some(file) = args.file else {
        return output.reply(lock(&backend)?.recover()?, render::done);
    };
    if !args.apply {
        return output.reply(backend.query(PlanSplit { file })?.proposal, describe);
    }
    let splitter = lock(&backend)?;
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, deadline.cancellation())?;
    }
    // It waits for the lock, so it acts only if this process is killed outright.
    let mut guard = Command::new(env::current_exe()?)
        .arg("-C")
        .arg(&backend.directory)
        .args(["split", "--recover", "--timeout"])
        .arg(format!("{}s", args.timeout.as_secs().saturating_mul(2).max(60)))
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .context("cannot start the process that guards the split")?;
    let outcome = splitter.apply(&mut backend, PlanSplit { file }, &deadline);
    _ = guard.kill().and_then(|()| guard.wait());
    output.reply(outcome?, describe)
}

fn describe(proposal: &Proposal) -> String {
    let Proposal { file, lines, commits, parts, checks, notes } = proposal;
    let verb = if checks.is_empty() { "would become" } else { "is now" };
    let mut text = format!("`{file}` ({lines} lines) {verb} {}:\n", count(parts.len(), "file"));
    for part in parts {
        text += &format!("\n{} ({})\n", part.path, count(part.lines, "line"));
        text.extend(wrapped(&part.items).into_iter().map(|line| format!("    {line}\n")));
    }
    text.extend(notes.iter().map(|note| format!("\n{note}.")));
    if !checks.is_empty() {
        return text
            + &format!("\nChecked with {}. Next, run `cargo fmt` and the tests.", list(checks));
    }
    if *commits > 0 {
        text += &format!(
            "\nItems that changed together in {} are drawn together.",
            count(*commits, "commit")
        );
    }
    text + "\nAdd `--apply` to carry it out."
}

fn wrapped(items: &[String]) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut().filter(|line| line.len() + item.len() + 6 <= MAX_WIDTH) {
            Some(line) => *line += &format!(", {item}"),
            None => lines.push(item.clone()),
        }
    }
    lines
}
