//! Replies as text. Nothing here prints.

pub(crate) mod board;
pub(crate) mod breaks;
pub(crate) mod brief;
mod budget;
pub(crate) mod decisions;
pub(crate) mod finding;
pub(crate) mod github;
pub(crate) mod landings;
pub(crate) mod pairs;
pub(crate) mod plans;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod sarif;
pub(crate) mod spending;
pub(crate) mod swarm;
pub(crate) mod tasks;

use keelson_model::{
    Certainty, Finding, Location, Notice, Rule, describe_worker, one_line,
    request::{Done, Matches},
};

pub(crate) fn done(done: &Done) -> String {
    let unnamed = done.files.iter().filter(|path| !done.message.contains(path.as_str()));
    let files = unnamed.map(|path| format!("  wrote {path}"));
    lines(done.message.trim_end().lines().map(str::to_owned).chain(files))
}

pub(crate) fn matches(Matches { matches, .. }: &Matches) -> String {
    if matches.is_empty() {
        return "Nothing similar was found.".to_owned();
    }
    lines(matches.iter().flat_map(|it| {
        let heading = format!("{:>3.0}%  {}", it.score * 100.0, place(&it.location));
        [heading, format!("      {}", it.signature)]
    }))
}

/// An answer, and below it all that Keelson could not read.
pub(crate) fn with_problems(answer: &str, problems: &[String]) -> String {
    if problems.is_empty() {
        return answer.to_owned();
    }
    let list = lines(problems.iter().map(|it| format!("  {}", printable(it))));
    format!("{}\nThis answer is incomplete:\n{list}", answer.trim_end())
}

/// The line that ends a report or an error.
pub(crate) fn explain_hint(name: &str) -> String {
    format!("For more information, run `keelson explain {name}`.")
}

/// Other workers wrote much of what is printed, and must not be able to drive the terminal.
pub(crate) fn printable(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}")
}

/// The same for text that must stay on its line.
pub(crate) fn printable_line(text: &str) -> String {
    printable(&one_line(text))
}

fn notice_heading(Notice { id, rule, from, .. }: &Notice) -> String {
    one_line(&match rule {
        // No worker sends it.
        _ if *rule == Rule::LeaseExpired || from == "keelson" => format!("notice[{rule}] {id}"),
        _ => format!("notice[{rule}] {id}, from {}", describe_worker(from)),
    })
}

/// "wal/src/frame.rs:40 `read_varint` (worker `log`)".
fn place(location: &Location) -> String {
    let symbol = location.symbol.as_ref().map(|symbol| format!(" `{symbol}`"));
    one_line(&format!("{location}{}{}", symbol.unwrap_or_default(), qualifiers(location)))
}

/// What a reader must know before trusting a path and a line, in brackets after a space.
fn qualifiers(location: &Location) -> String {
    let worker = location.worker.as_ref().map(|worker| describe_worker(worker));
    let caveat =
        (location.certainty == Some(Certainty::Possible)).then(|| "possible use".to_owned());
    match Vec::from_iter(worker.into_iter().chain(caveat)).join(", ") {
        none if none.is_empty() => none,
        some => format!(" ({some})"),
    }
}

/// The place in this worktree on which to hang an annotation, and the finding's other places.
fn anchor(finding: &Finding) -> (Option<&Location>, Vec<&Location>) {
    let mut others: Vec<_> = finding.locations.iter().collect();
    let own = others.iter().position(|it| it.worker.is_none());
    (own.map(|index| others.remove(index)), others)
}

/// Each stays one line, whatever names and reasons it holds.
pub(crate) fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| one_line(&line) + "\n").collect()
}

/// Columns as wide as their cells.
pub(crate) fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    lines(rows.iter().map(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    }))
}

fn table_with_heading<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    table(std::iter::once(heading.map(str::to_owned)).chain(rows))
}
