//! A change as text for a model: each line has the number that a finding must give.

use std::{fmt::Write, ops::Range};

use anyhow::Result;
use imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use keelson_model::{ContentId, one_line};
use keelson_records::normalize;

use super::subject::Subject;
use crate::git;

/// A lens that sees only the change needs more than git's three.
const CONTEXT_LINES: u32 = 12;
const BINARY: &str = "it is binary";

pub(super) struct FileDiff {
    /// Before it was deleted, if it was.
    pub(super) path: String,
    /// As in "new", or "renamed from `a.rs`".
    pub(super) status: String,
    /// The lines that are new, from 1. A removal has the line that follows it.
    pub(super) ranges: Vec<Range<u32>>,
    pub(super) text: String,
}

/// `from` and `to` are commits or trees.
pub(super) fn between(
    subject: &Subject<'_>,
    from: ContentId,
    to: ContentId,
) -> Result<Vec<FileDiff>> {
    let options =
        ["diff-tree", "-r", "-z", "--no-abbrev", "--find-renames", "--ignore-submodules=none"];
    let listed =
        git::stdout(subject.git.command(&options).args([from.to_string(), to.to_string()]))?;
    let listed = String::from_utf8_lossy(&listed);
    let (mut fields, mut files) = (listed.split('\0'), Vec::new());
    while let Some([old_mode, new_mode, old, new, change]) =
        fields.next().and_then(|it| <[&str; 5]>::try_from(Vec::from_iter(it.split(' '))).ok())
    {
        let old_path = fields.next().unwrap_or_default();
        let path =
            if change.starts_with('R') { fields.next().unwrap_or_default() } else { old_path };
        let mut status = match &change[..1] {
            "A" => "new".to_owned(),
            "D" => "deleted".to_owned(),
            "R" => format!("renamed from `{}`", one_line(old_path)),
            _ if old_mode[1..] != *new_mode => format!("edited, with its mode now {new_mode}"),
            _ => "edited".to_owned(),
        };
        let texts =
            [read(subject, old_path, &old_mode[1..], old), read(subject, path, new_mode, new)];
        let (ranges, text) = match texts {
            [Ok(before), Ok(after)] => render(&before, &after),
            [Err(cause), _] | [_, Err(cause)] => {
                write!(status, "; not shown, since {cause}")?;
                if cause != BINARY {
                    subject
                        .report(format!("no lens was shown the change to `{path}`, since {cause}"));
                }
                Default::default()
            }
        };
        files.push(FileDiff { path: path.to_owned(), status, ranges, text });
    }
    Ok(files)
}

fn read(subject: &Subject<'_>, path: &str, mode: &str, id: &str) -> Result<String, &'static str> {
    match mode {
        "000000" => return Ok(String::new()),
        "160000" => return Ok(format!("A submodule, at commit {id}\n")),
        _ => {}
    }
    let (repository, id) =
        (&subject.git.repository, id.parse().map_err(|_| "git's answer cannot be read")?);
    repository.fetch_missing([id]);
    let bytes = repository
        .source(path, id, crate::git::MAX_FILE_BYTES)
        .map_err(|_| "it is over 8 MiB, or this clone lacks it")?;
    // One stray byte must not hide a file of code.
    if bytes.contains(&0) && str::from_utf8(&bytes).is_err() {
        return Err(BINARY);
    }
    Ok(normalize(&String::from_utf8_lossy(&bytes)).replace('\0', "\u{fffd}"))
}

fn render(before: &str, after: &str) -> (Vec<Range<u32>>, String) {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let (hunks, old, new) = (
        Vec::from_iter(diff.hunks()),
        Vec::from_iter(before.lines()),
        Vec::from_iter(after.lines()),
    );
    let (mut text, mut shown) = (String::new(), 0);
    let numbered = |lines: Range<u32>, sign: char| {
        String::from_iter(lines.map(|at| format!("{:>5} {sign}{}\n", at + 1, new[at as usize])))
    };
    for (at, Hunk { before, after }) in hunks.iter().enumerate() {
        let start = after.start.saturating_sub(CONTEXT_LINES).max(shown);
        if start > shown {
            text += "  ...\n";
        }
        text += &numbered(start..after.start, ' ');
        text.extend(before.clone().map(|at| format!("      -{}\n", old[at as usize])));
        text += &numbered(after.clone(), '+');
        shown = (after.end + CONTEXT_LINES)
            .min(hunks.get(at + 1).map_or(new.len() as u32, |next| next.after.start));
        text += &numbered(after.end..shown, ' ');
    }
    let range = |hunk: &Hunk| hunk.after.start + 1..hunk.after.end.max(hunk.after.start + 1) + 1;
    (hunks.iter().filter(|_| !new.is_empty()).map(range).collect(), text)
}
