//! `keelson split`: shows the plan, or carries it out under a guard that outlives this process.

use std::{
    env, fs, io,
    os::unix::process::CommandExt,
    path::{Display, PathBuf},
    process::{Command, ExitCode, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use keelson_engine::Splitter;
use keelson_exec::{Change, Deadline};
use keelson_model::{
    count, list,
    request::{PlanFile, PlanSplit, Proposal},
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
    let Some(file) = args.file else {
        // The guard of a split runs this, and its wait is no news.
        let splitter = Splitter::lock(&backend.repository, &backend.directory, &deadline, |_| {})?;
        return output.reply(splitter.recover()?, render::done);
    };
    let plan_path = args.plan.as_ref().map(|it| (it.display(), backend.directory.join(it)));
    if let Some((name, path)) = plan_path.as_ref().filter(|it| !args.apply && !it.1.exists()) {
        let proposal = backend.query(PlanSplit { file, plan: None })?.proposal;
        let change = Change::at(path, None, Some(&proposal.plan))?;
        backend.writer()?.apply(&backend.directory, &[change])?;
        let next = format!("Wrote the plan to `{name}`. Edit it, then add `--apply`.");
        return output.reply(proposal, |it| describe(it, &next));
    }
    let read = |(name, path): (Display<'_>, PathBuf)| {
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read the plan `{name}`"))?;
        anyhow::Ok(PlanFile { name: name.to_string(), text })
    };
    let request = PlanSplit { file, plan: plan_path.map(read).transpose()? };
    let next = match request.plan {
        Some(_) => "Add `--apply` to carry it out.",
        None => "Add `--apply` to carry it out, or `--plan FILE` to edit it first.",
    };
    let proposal = match args.apply {
        true => {
            let catch_signals = || {
                let register =
                    |signal| signal_hook::flag::register(signal, deadline.cancellation());
                [SIGHUP, SIGINT, SIGTERM].into_iter().try_for_each(|it| register(it).map(drop))
            };
            apply(&mut backend, request, &deadline, args.timeout, catch_signals)?
        }
        false => backend.query(request)?.proposal,
    };
    output.reply(proposal, |it| describe(it, next))
}

/// `on_start` runs once no other split is under way.
pub(crate) fn apply(
    backend: &mut Backend,
    request: PlanSplit,
    deadline: &Deadline,
    timeout: Duration,
    on_start: impl FnOnce() -> io::Result<()>,
) -> Result<Proposal> {
    let splitter =
        Splitter::lock(&backend.repository, &backend.directory, deadline, |it| output::note(it))?;
    on_start()?;
    // It waits for the lock, so it acts only if this process is killed outright.
    let mut guard = Command::new(env::current_exe()?)
        .arg("-C")
        .arg(&backend.directory)
        .args(["split", "--recover", "--timeout"])
        .arg(format!("{}s", timeout.as_secs().saturating_mul(2).max(60)))
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .context("cannot start the process that guards the split")?;
    let outcome = splitter.apply(backend, request, deadline);
    _ = guard.kill().and_then(|()| guard.wait());
    Ok(outcome?)
}

/// `next` says how to carry out a split that is only planned.
fn describe(proposal: &Proposal, next: &str) -> String {
    let Proposal { file, lines, commits, parts, checks, notes, .. } = proposal;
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
    text + "\n" + next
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
