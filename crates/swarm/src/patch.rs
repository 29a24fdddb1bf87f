//! A change as a person reads it: one page of numbered lines, however long the whole is.

use std::{fs, ops::Range, path::Path};

use anyhow::{Context, Result, ensure};
use keelson_engine::landing::base_of;
use keelson_workspace::{CommitId, Repository};
use serde::Serialize;

use crate::git::{self, Git};

const MAX_LINE_CHARS: usize = 1_000;
/// Git takes a larger file for a binary one, and does not read it into memory.
const DIFF: [&str; 12] = [
    "-c",
    "core.quotePath=false",
    "-c",
    "core.bigFileThreshold=32m",
    "diff",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--find-renames",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

pub enum Source<'a> {
    /// With what is not committed, and what is not tracked.
    Worktree(&'a Path),
    Branch(&'a str),
    /// A commit that has yet to land.
    Tip(&'a str),
    Commit {
        fork: &'a str,
        commit: &'a str,
    },
}

#[derive(Default, Serialize)]
pub struct Patch {
    /// Those that have a line on the page.
    pub files: Vec<FilePatch>,
    pub total_lines: usize,
    pub total_files: usize,
    pub added: usize,
    pub removed: usize,
}

#[derive(Serialize)]
pub struct FilePatch {
    pub path: String,
    pub lines: Vec<PatchLine>,
}

#[derive(Serialize)]
pub struct PatchLine {
    pub kind: LineKind,
    /// After the change, or for a removed line before it.
    pub number: u32,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LineKind {
    Added,
    Removed,
    Same,
    /// What git says of a file or a hunk.
    Note,
}

/// `directory` is the caller's, which says what the base is.
pub fn read(
    repository: &Repository,
    directory: &Path,
    source: &Source<'_>,
    page: Range<usize>,
) -> Result<Patch> {
    let git = Git::new(repository)?;
    let fork_of = |tip: CommitId| {
        let base = git.base_tip(&base_of(repository, directory)?)?;
        repository
            .merge_base(base, tip)
            .map(|it| it.to_string())
            .context("it has no history in common with the base branch")
    };
    if let Source::Commit { commit, .. } | Source::Tip(commit) = source {
        ensure!(
            repository.object_reader()?.has(commit.parse()?),
            "this clone lacks commit {commit:.7}: run `git fetch`, or set `fetch-every` in keelson.toml"
        );
    }
    let printed = match *source {
        Source::Commit { fork, commit } => {
            let [fork, commit] =
                [fork.parse::<CommitId>()?, commit.parse()?].map(|it| it.to_string());
            git::stdout(git.command(&DIFF).args([&fork, &commit, "--"]))?
        }
        Source::Branch(name) => {
            let tips = repository.branch_tips()?.into_iter().filter(|it| it.name == name);
            let Some(tip) = tips.min_by_key(|it| it.remote.is_some()).map(|it| it.commit) else {
                return Ok(Patch::default());
            };
            git::stdout(git.command(&DIFF).args([&fork_of(tip)?, &tip.to_string(), "--"]))?
        }
        Source::Tip(tip) => {
            git::stdout(git.command(&DIFF).args([&fork_of(tip.parse()?)?, tip, "--"]))?
        }
        Source::Worktree(root) => {
            let here = repository.checkouts()?.into_iter().find(|it| it.root == root);
            of_worktree(
                root,
                &fork_of(here.and_then(|it| it.head).context("its worktree is gone")?)?,
            )?
        }
    };
    Ok(parse(&String::from_utf8_lossy(&printed), page))
}

/// It works on a copy of the index, so that the agent never meets a lock.
fn of_worktree(root: &Path, fork: &str) -> Result<Vec<u8>> {
    let index = git::stdout(git::program("git", root).args(["rev-parse", "--git-path", "index"]))?;
    let (index, folder) =
        (root.join(String::from_utf8_lossy(&index).trim_end()), tempfile::tempdir()?);
    let copy = folder.path().join("index");
    // Git judges by the index's time whether it can trust the times of files.
    let modified = index.metadata()?.modified()?;
    fs::copy(index, &copy).and_then(|_| fs::File::open(&copy)?.set_modified(modified))?;
    let with_copy = || git::program("git", root).env("GIT_INDEX_FILE", &copy);
    git::output(with_copy().args(["add", "--intent-to-add", "--ignore-errors", "--", "."]))?;
    git::stdout(with_copy().args(DIFF).args([fork, "--"]))
}

fn parse(text: &str, page: Range<usize>) -> Patch {
    let (mut patch, mut path, mut numbers) = (Patch::default(), String::new(), None::<[u32; 2]>);
    let mut renamed = "";
    for line in text.lines() {
        let (kind, text) = match (&numbers, line.split_at_checked(1).unwrap_or_default()) {
            (Some(_), ("+", text)) => (LineKind::Added, text),
            (Some(_), ("-", text)) => (LineKind::Removed, text),
            (Some(_), (" " | "", text)) => (LineKind::Same, text),
            _ if let Some(names) = line.strip_prefix("diff --git ") => {
                // Unless the file was renamed, which a later line says, the two names are equally long.
                let name = unquoted(names.get(names.len() / 2 + 1..).unwrap_or(names));
                (path, numbers) = (name.strip_prefix("b/").unwrap_or(&name).to_owned(), None);
                patch.total_files += 1;
                continue;
            }
            _ if line.starts_with("rename from ") => {
                renamed = line;
                continue;
            }
            _ if let Some(name) = line.strip_prefix("rename to ") => {
                path = unquoted(name);
                (LineKind::Note, renamed)
            }
            _ if let Some(ranges) = line.strip_prefix("@@ -") => {
                let start = |range: Option<&str>| {
                    range.and_then(|it| it.split([',', ' ']).next()?.parse().ok()).unwrap_or(0)
                };
                numbers = Some([start(Some(ranges)), start(ranges.split('+').nth(1))]);
                (LineKind::Note, line)
            }
            _ if ["index ", "--- ", "+++ ", "similarity "]
                .iter()
                .any(|it| line.starts_with(it)) =>
            {
                continue;
            }
            _ => (LineKind::Note, line),
        };
        let [old, new] = numbers.unwrap_or_default();
        if let Some([old, new]) = &mut numbers {
            *old += u32::from(matches!(kind, LineKind::Removed | LineKind::Same));
            *new += u32::from(matches!(kind, LineKind::Added | LineKind::Same));
        }
        patch.added += usize::from(kind == LineKind::Added);
        patch.removed += usize::from(kind == LineKind::Removed);
        if page.contains(&patch.total_lines) {
            patch.show(&path, kind, if kind == LineKind::Removed { old } else { new }, text);
        }
        patch.total_lines += 1;
    }
    patch
}

/// Git quotes a name that has a quotation mark, a backslash or a control character. The last stays escaped.
fn unquoted(name: &str) -> String {
    match name.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
        Some(inner) => {
            Vec::from_iter(inner.split(r"\\").map(|it| it.replace(r#"\""#, "\""))).join(r"\")
        }
        None => name.to_owned(),
    }
}

impl Patch {
    fn show(&mut self, path: &str, kind: LineKind, number: u32, text: &str) {
        let cut = if text.chars().nth(MAX_LINE_CHARS).is_some() {
            " [the rest of this line is not shown]"
        } else {
            ""
        };
        let line = PatchLine { kind, number, text: format!("{text:.MAX_LINE_CHARS$}{cut}") };
        match self.files.last_mut().filter(|it| it.path == path) {
            Some(file) => file.lines.push(line),
            None => self.files.push(FilePatch { path: path.to_owned(), lines: vec![line] }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_line_that_looks_like_a_header_is_content() {
        let text = "diff --git a/a b/c.rs b/a b/c.rs\nindex 1..2\n--- a/x\n+++ b/x\n@@ -3,2 +7,2 @@ fn f\n same\n--- old\n+++ new\n\
                    diff --git a/old b/newer\nsimilarity index 100%\nrename from old\nrename to newer\n";
        let patch = parse(text, 1..9);
        let lines = patch.files.iter().flat_map(|file| {
            file.lines
                .iter()
                .map(|it| format!("{} {:?} {} {}", file.path, it.kind, it.number, it.text))
        });
        assert_eq!(
            Vec::from_iter(lines),
            [
                "a b/c.rs Same 7 same",
                "a b/c.rs Removed 4 -- old",
                "a b/c.rs Added 8 ++ new",
                "newer Note 0 rename from old"
            ]
        );
        assert_eq!(
            (patch.total_files, patch.total_lines, patch.added, patch.removed),
            (2, 5, 1, 1)
        );
    }
}
