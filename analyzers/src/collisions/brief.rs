//! A brief from which a third party can settle two workers' collisions without asking either.

use std::fmt::Write;

use keelson_index::{Change, Files};
use keelson_model::{Error, Location};
use keelson_records::Link;

use super::{
    clash::{Clash, Kind},
    pair,
};
use crate::{Context, Peer, View};

/// More lines than this of one item are better read in the file.
const MAX_LINES: usize = 150;
/// Bare lines mean little without this many around them.
const CONTEXT_LINES: u32 = 3;

/// `commits` gives a view's commit messages since its fork, and `text` a location's whole file.
pub fn write(
    cx: &Context<'_>,
    other: &str,
    commits: impl Fn(&View<'_>) -> Vec<String>,
    text: impl Fn(&Location) -> Option<String>,
) -> Result<String, Error> {
    let is_named = |peer: &Peer<'_>| {
        peer.view.workers.contains(&other) || peer.view.branch == Some(other) && !peer.is_base
    };
    let peer = cx.peers().find(is_named).ok_or_else(|| {
        Error::failed(format!(
            "cannot compare `{other}` with `{}`: name two active workers in different worktrees, \
             as `keelson status` lists them",
            cx.worker
        ))
    })?;
    let (us, them) = (cx.view.name(), peer.view.name());
    let mut places = Vec::new();
    for Clash { kind, ours, theirs, original, .. } in pair::clashes(cx, peer.view) {
        let widen = |at: Location| Location {
            line: at.line.saturating_sub(CONTEXT_LINES).max(1),
            end_line: at.end_line + CONTEXT_LINES,
            ..at
        };
        let versions = [
            original,
            (kind != Kind::WeRemove).then(|| ours.clone()),
            (kind != Kind::TheyRemove).then_some(theirs),
        ];
        places.push((ours, versions.map(|it| it.map(widen))));
    }
    places.sort_by(|(a, _), (b, _)| (&a.path, a.line).cmp(&(&b.path, b.line)));

    let mut brief = format!("# Collisions between {} and {}\n\n", code(us), code(them));
    brief.push_str(match places.is_empty() {
        true => "There are none.\n",
        false => "Keep what each side meant. Where both cannot hold, the decisions below say which does.\n",
    });
    for (place, versions) in &places {
        let _ = write!(brief, "\n## {}\n", code(&place.to_string()));
        for (side, version) in ["The base".to_owned(), code(us), code(them)].iter().zip(versions) {
            let _ = match version {
                Some(at) => write!(
                    brief,
                    "\n{side}, at {}:\n\n{}",
                    code(&at.to_string()),
                    excerpt(at, &text)
                ),
                None => write!(brief, "\n{side} does not have it.\n"),
            };
        }
    }
    for (view, change, side) in [(cx.view, peer.ours, 1), (peer.view, peer.theirs, 2)] {
        let name = code(view.name());
        let involved = places.iter().filter_map(|(_, versions)| versions[side].as_ref());
        section(&mut brief, &format!("Commits of {name}"), &commits(view));
        section(
            &mut brief,
            &format!("Decisions that {name} follows or changes"),
            &decisions(view.files(), change, involved),
        );
        section(&mut brief, &format!("Breaks that {name} declares"), &breaks(view.files(), change));
    }
    Ok(brief)
}

fn decisions<'a>(
    files: &Files,
    change: &Change,
    involved: impl Iterator<Item = &'a Location>,
) -> Vec<String> {
    let summaries = involved.filter_map(|it| files.get(&it.path)?.summary());
    let links = summaries.flat_map(|it| &it.links).filter_map(|it| Link::parse(&it.arguments).ok());
    let linked: Vec<_> = links.map(|link| link.id).collect();
    let describe = |(file, decision): (_, &keelson_index::Decision)| {
        let (path, document) = (&files[file].path, decision.document.as_ref().ok()?);
        let title = document.title.as_deref().unwrap_or(&decision.id);
        (linked.contains(&decision.id) || change.file(path).is_some())
            .then(|| format!("{path}, revision {}: {title}", document.rev()))
    };
    files.decisions().filter_map(describe).collect()
}

fn breaks(files: &Files, change: &Change) -> Vec<String> {
    let declared = files.breaks().filter(|(_, file, _)| change.file(&file.path).is_some());
    declared.map(|(id, _, record)| format!("{id}: {}", record.explanation())).collect()
}

fn section(brief: &mut String, title: &str, entries: &[String]) {
    if !entries.is_empty() {
        let _ = write!(brief, "\n## {title}\n\n{}", fenced(&entries.join("\n\n")));
    }
}

fn excerpt(at: &Location, text: impl Fn(&Location) -> Option<String>) -> String {
    let text = text(at).unwrap_or_default();
    let count = (at.end_line + 1 - at.line) as usize;
    let lines: Vec<_> =
        text.lines().skip(at.line as usize - 1).take(count.min(MAX_LINES)).collect();
    let cut = if count > MAX_LINES {
        format!("\nIt goes on to line {}.\n", at.end_line)
    } else {
        String::new()
    };
    fenced(&lines.join("\n")) + &cut
}

/// Fences are longer than any run of backticks inside them, so the text cannot end them.
fn fenced(text: &str) -> String {
    let fence = "`".repeat(longest_run(text).max(2) + 1);
    format!("{fence}\n{text}\n{fence}\n")
}

fn code(text: &str) -> String {
    let run = longest_run(text);
    let (ticks, space) = ("`".repeat(run + 1), if run > 0 { " " } else { "" });
    format!("{ticks}{space}{text}{space}{ticks}")
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
