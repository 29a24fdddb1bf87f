//! What a branch that cannot land is told.

use std::fmt::Write;

use anyhow::Result;
use keelson_engine::landing::Awaited;
use keelson_merge::{Hunk, conflicting_hunks};
use keelson_model::{QueueEntry, count, list, one_line};
use keelson_records::shell_command;
use keelson_workspace::CommitId;

use super::{chain::Conflict, gate::Failure};
use crate::{git::Git, history::Landed};

// A reason is stored in the ledger and put before an agent, so each part of it is bounded.
const MAX_FILES: usize = 5;
const MAX_HUNKS: usize = 3;
const MAX_HUNK_LINES: usize = 15;
const MAX_COMMITS: usize = 3;
const MAX_LINES: usize = 20;
const MAX_OUTPUT_LINES: usize = 60;
const MAX_LINE_CHARS: usize = 300;

pub(super) fn conflict(
    git: &Git,
    entry: &QueueEntry,
    conflict: &Conflict,
    landed: &[Landed],
) -> Result<String> {
    let (QueueEntry { base, branch, tip, .. }, Conflict { head, fork, files, messages }) =
        (entry, conflict);
    let paths = Vec::from_iter(files.keys().map(String::as_str));
    let others = Vec::from_iter(landed.iter().take(MAX_COMMITS).map(Landed::name));
    let cause = if others.is_empty() {
        String::new()
    } else {
        format!(", which has gained {}", others.join(", "))
    };
    let place = if paths.is_empty() { String::new() } else { format!(" in {}", list(&paths)) };
    let mut text = format!("it conflicts{place} with `{base}`{cause}\n");
    text += &bounded(messages.iter().map(String::as_str), MAX_LINES, "");

    for (path, texts) in files.iter().take(MAX_FILES) {
        let hunks = texts.as_ref().map(|it| conflicting_hunks(it.as_strs())).unwrap_or_default();
        for Hunk { line, lines } in hunks.iter().take(MAX_HUNKS) {
            writeln!(text, "{}, near line {line}:", one_line(path))?;
            for (side, lines) in [
                ("both started from".to_owned(), &lines.base),
                (format!("`{base}` has"), &lines.ours),
                (format!("`{branch}` has"), &lines.theirs),
            ] {
                writeln!(text, "  {side}{}", if lines.is_empty() { " nothing" } else { "" })?;
                text += &bounded(lines.iter().copied(), MAX_HUNK_LINES, "  | ");
            }
        }
        if hunks.len() > MAX_HUNKS {
            writeln!(text, "and {} there", count(hunks.len() - MAX_HUNKS, "more conflict"))?;
        }
    }
    for (side, end) in [(base, &head.to_string()), (branch, tip)] {
        let (range, limit) = (format!("{fork}..{end}"), format!("--max-count={MAX_COMMITS}"));
        let log = [
            "--literal-pathspecs",
            "rev-list",
            "--no-merges",
            "--no-commit-header",
            "--format=%h %B",
            &limit,
            &range,
            "--",
        ];
        let commits = git.text(&[&log[..], &paths].concat())?;
        if !commits.is_empty() {
            writeln!(text, "Commits on `{side}`:")?;
            text += &bounded(commits.lines().filter(|it| !it.is_empty()), MAX_LINES, "  | ");
        }
    }
    // Git does not know of a copy, and its merge would bring back what the branch has since deleted.
    let command = match git.repository.is_contained(*fork, *head) {
        true => shell_command("git merge", &[base], ""),
        false => format!("{} {fork}", shell_command("git rebase --onto", &[base], "")),
    };
    Ok(text
        + &format!(
            "Run `{command}` in the branch's worktree, resolve the conflicts and commit, then \
             run `keelson land` again"
        ))
}

pub(super) fn restores(base: &str, commit: CommitId) -> String {
    let rebase = shell_command("git rebase --onto", &[base], "");
    format!(
        "it would bring back commit {commit:.7}, which a reset, an amend or a forced push took out \
         of `{base}`. Run `{rebase} {commit}` in the branch's worktree to drop it. If it should \
         come back, give the reason with `keelson land --why TEXT`",
        commit = commit.to_string()
    )
}

pub(super) fn objections(lines: &[String]) -> String {
    format!(
        "Keelson found problems in the merge:\n{}",
        bounded(lines.iter().map(String::as_str), MAX_LINES, "  ").trim_end()
    )
}

/// `partner` has landed since the branch forked, and the branch passes without it.
pub(super) fn failed_gate(failure: &Failure, partner: Option<&str>) -> String {
    let together = partner
        .map(|it| format!("it passes alone, and fails together with {it}, so merge that first: "))
        .unwrap_or_default();
    format!("{together}{}", describe(failure))
}

pub(super) fn broken_base(base: &str, failure: &Failure) -> String {
    format!(
        "`{base}` fails the checks even without this branch, so land a fix for `{base}` first: {}\n\
         To use other checks, set `gate = [\"COMMAND\"]` under `[land]` in keelson.toml, and commit \
         that on `{base}`",
        describe(failure)
    )
}

pub(super) fn awaited(Awaited { lines, owners, .. }: &Awaited) -> String {
    let places = bounded(lines.iter().map(String::as_str), MAX_LINES, "  ");
    let next = if owners.is_empty() {
        "which no other worker owns. Merge the base branch, update them yourself, and land again"
            .to_owned()
    } else {
        format!(
            "so it waits for {} to merge this branch, update that code and run `keelson land`; \
             then they land together",
            list(owners)
        )
    };
    format!(
        "it would break {}, {next}:\n{places}If a use of an API still compiles, `keelson break \
         verify` marks it as done. A link to a decision is updated by `keelson decision ack`",
        count(lines.len(), "place")
    )
}

pub(super) fn unapproved(entry: &QueueEntry) -> String {
    format!(
        "{} `{}`",
        QueueEntry::UNAPPROVED,
        shell_command("keelson land --approve", &[&entry.branch], "")
    )
}

pub(super) fn describe(failure: &Failure) -> String {
    match failure {
        Failure::Hidden => {
            "a hidden check (`land.hidden-gate`) failed. Its output is not shown to workers: \
             test your change against its task again, or ask whoever runs the queue"
                .to_owned()
        }
        Failure::Timeout { command, after } => format!(
            "`{command}` timed out after {after}, and was stopped; `land.timeout` sets that limit"
        ),
        Failure::Command { command, status, output } => {
            let lines = Vec::from_iter(output.lines());
            let last = lines[lines.len().saturating_sub(MAX_OUTPUT_LINES)..].iter().copied();
            format!("`{command}` failed ({status})\n{}", bounded(last, MAX_OUTPUT_LINES, "  | "))
                .trim_end()
                .to_owned()
        }
    }
}

/// Each line after `margin`, so that none can pass for Keelson's own.
pub(super) fn bounded<'a>(
    mut lines: impl Iterator<Item = &'a str>,
    limit: usize,
    margin: &str,
) -> String {
    let shown = lines
        .by_ref()
        .take(limit)
        .map(|line| format!("{margin}{:.MAX_LINE_CHARS$}\n", one_line(line).replace('\0', "")));
    let text = String::from_iter(shown);
    match lines.count() {
        0 => text,
        rest => format!("{text}{margin}and {}\n", count(rest, "more line")),
    }
}
