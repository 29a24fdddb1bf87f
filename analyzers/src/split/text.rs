//! Small edits to source text.

use std::ops::Range;

pub(super) type Edit = (Range<usize>, String);

/// `range` of `text`, after edits that lie inside it and do not overlap.
pub(super) fn edited(text: &str, range: Range<usize>, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut from) = (String::new(), range.start);
    for (range, replacement) in edits {
        result.extend([&text[from..range.start], &replacement]);
        from = range.end;
    }
    result + &text[from..range.end]
}

/// Takes the first line's indentation from every line of `range` that is outside a literal.
pub(super) fn dedents(text: &str, range: Range<usize>, literals: &[Range<usize>]) -> Vec<Edit> {
    let first = text[range.clone()].lines().skip(1).find(|line| !line.trim().is_empty());
    let indent = first.map_or("", |line| &line[..line.len() - line.trim_start().len()]);
    let starts = text[range.clone()].match_indices('\n').map(|(at, _)| range.start + at + 1);
    starts
        .filter(|at| text[*at..range.end].starts_with(indent))
        .filter(|at| !literals.iter().any(|literal| literal.contains(at)))
        .map(|at| (at..at + indent.len(), String::new()))
        .collect()
}

/// Adds whole lines, after a blank line if they had one or `is_apart`, but never after two.
pub(super) fn append(file: &mut String, lines: &str, is_apart: bool) {
    let blank = lines.len() - lines.trim_start().len();
    let start = lines[..blank].rfind('\n').map_or(0, |at| at + 1);
    if lines.trim().is_empty() {
        return;
    }
    if (is_apart || start > 0) && !file.is_empty() && !file.ends_with("{\n") {
        file.push('\n');
    }
    file.extend([lines[start..].trim_end(), "\n"]);
}

/// The offset of a line and a column in characters, both from 1.
pub(super) fn offset(text: &str, (line, column): (usize, usize)) -> usize {
    let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    start + text[start..].chars().take(column.saturating_sub(1)).map(char::len_utf8).sum::<usize>()
}
