//! What an editor shows on a twin's name: the way to the others, and the two side by side.

use imara_diff::{Algorithm, Diff, InternedInput};
use keelson_index::FileId;
use keelson_model::{
    Location,
    editor::{Cursor, Hover},
};

use super::{groups, member::Member};
use crate::Context;

const COLUMN_WIDTH: usize = 48;
const MAX_ROWS: usize = 40;
const CONTEXT_ROWS: usize = 2;

pub(super) fn definitions(cx: &Context<'_>, file: FileId, cursor: Cursor) -> Vec<Location> {
    let twins = twins_at(cx, file, cursor).map(|(_, twins)| twins).unwrap_or_default();
    twins.into_iter().map(|it| it.location(cx.view)).collect()
}

pub(super) fn hover(cx: &Context<'_>, file: FileId, cursor: Cursor) -> Option<Hover> {
    let (member, twins) = twins_at(cx, file, cursor)?;
    let twin = *twins.first()?;
    let text = |member: Member<'_>| cx.text_of(member.file);
    let (our_text, their_text) = (text(member)?, text(twin)?);
    let rows = side_by_side(&lines(member, &our_text), &lines(twin, &their_text));
    let location = twin.location(cx.view);
    let worker =
        location.worker.as_ref().map(|it| format!(", by {}", code(it))).unwrap_or_default();
    let fence = backticks(&rows, 3);
    let markdown = format!(
        "{} beside its duplicate {} at {}{worker}\n\n{fence}text\n{rows}\n{fence}",
        code(member.name()),
        code(twin.name()),
        code(&location.to_string()),
    );
    Some(Hover { span: member.summary.span(member.detail().name), markdown })
}

/// The item whose name is under the cursor, and its twins with other workers' first.
fn twins_at<'a>(
    cx: &'a Context<'a>,
    file: FileId,
    cursor: Cursor,
) -> Option<(Member<'a>, Vec<Member<'a>>)> {
    let catalog = super::catalog_for(cx, false)?;
    let member = Member::all_in(catalog, cx.view, file)
        .find(|it| it.summary.span(it.detail().name).touches(cursor))?;
    let groups = groups::find(cx, catalog, &[file]).into_iter().map(|group| group.members);
    let mut twins: Vec<_> =
        groups.filter(|it| it.iter().any(|it| it.entry == member.entry)).flatten().collect();
    twins.retain(|it| it.entry != member.entry);
    twins.sort_by_key(|it| it.is_in(cx.view));
    Some((member, twins))
}

fn lines<'t>(member: Member<'_>, text: &'t str) -> Vec<&'t str> {
    let lines = text.lines().skip(member.detail().name.line as usize).take(member.lines() as usize);
    let indent = member.detail().indent as usize;
    lines.map(|line| &line[indent.min(line.len() - line.trim_ascii_start().len())..]).collect()
}

/// As `diff --side-by-side` marks them: `|` for a changed line, and `<` or `>` for a lone one.
fn side_by_side(left: &[&str], right: &[&str]) -> String {
    let mut input = InternedInput::default();
    input.update_before(left.iter().map(|line| line.trim()));
    input.update_after(right.iter().map(|line| line.trim()));
    let diff = Diff::compute(Algorithm::Histogram, &input);
    let (mut rows, mut l, mut r) = (Vec::new(), 0, 0);
    while l < left.len() || r < right.len() {
        let is_removed = l < left.len() && diff.is_removed(l as u32);
        let (ours, mark, theirs) = match (is_removed, r < right.len() && diff.is_added(r as u32)) {
            (true, true) => (left[l], '|', right[r]),
            (true, false) => (left[l], '<', ""),
            (false, true) => ("", '>', right[r]),
            (false, false) => (left[l], ' ', right[r]),
        };
        (l, r) = (l + usize::from(mark != '>'), r + usize::from(mark != '<'));
        rows.push((ours, mark, theirs));
    }
    // Where all will not fit, the differences come first.
    let is_near_difference = |at: usize| {
        rows[at.saturating_sub(CONTEXT_ROWS)..]
            .iter()
            .take(2 * CONTEXT_ROWS + 1)
            .any(|it| it.1 != ' ')
    };
    let is_folded = rows.len() > MAX_ROWS && rows.iter().any(|it| it.1 != ' ');
    let mut shown = Vec::<String>::new();
    for (at, &(ours, mark, theirs)) in rows.iter().enumerate() {
        if !is_folded || at == 0 || is_near_difference(at) {
            shown.push(row(ours, mark, theirs));
        } else if shown.last().is_some_and(|it| it != "…") {
            shown.push("…".to_owned());
        }
    }
    if shown.len() > MAX_ROWS {
        let hidden = shown.drain(MAX_ROWS..).len();
        shown.push(format!("… {hidden} more"));
    }
    shown.join("\n")
}

/// Two long lines start a little before their first difference.
fn row(ours: &str, mark: char, theirs: &str) -> String {
    let common = ours.chars().zip(theirs.chars()).take_while(|(a, b)| a == b).count();
    let is_hidden = mark == '|' && common > COLUMN_WIDTH - 8;
    let [ours, theirs] = [ours, theirs].map(|line| match is_hidden {
        true => {
            clipped(&['…'].into_iter().chain(line.chars().skip(common - 16)).collect::<String>())
        }
        false => clipped(line),
    });
    format!("{ours:COLUMN_WIDTH$} {mark} {theirs}").trim_end().to_owned()
}

fn clipped(line: &str) -> String {
    let line = line.replace('\t', "    ");
    if line.chars().count() <= COLUMN_WIDTH {
        return line;
    }
    line.chars().take(COLUMN_WIDTH - 1).chain(['…']).collect()
}

fn code(text: &str) -> String {
    let (fence, pad) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A fence that nothing in `text` can close.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
