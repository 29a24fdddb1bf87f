//! A repository's latest commits as tasks, and which of them would conflict if written at once.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::Checkout;

pub(super) struct Change {
    pub(super) title: String,
    /// Each Rust file that it edits and that still exists, with the lines that it adds and removes.
    pub(super) files: Vec<(String, usize)>,
    /// The earlier changes that wrote a line which this one edits, or a line next to one.
    pub(super) touches: BTreeSet<usize>,
}

/// Along first parents, oldest first.
pub(super) fn latest(repo: &Checkout, count: usize) -> Vec<Change> {
    let log = repo
        .git(&format!("log --first-parent --max-count={} '--format=%H %s' -- '*.rs'", 2 * count));
    let commits = log.lines().filter_map(|line| line.split_once(' '));
    let described = commits.map(|(commit, title)| (commit, title, edited_files(repo, commit)));
    let mut commits = Vec::from_iter(described.filter(|(.., files)| !files.is_empty()).take(count));
    commits.reverse();
    let positions = BTreeMap::from_iter(commits.iter().map(|it| it.0).zip(0..));
    let oldest = commits[0].0;
    let change = |(commit, title, files): (&str, &str, Vec<(String, usize)>)| {
        let authors =
            files.iter().flat_map(|(path, _)| authors_of_edited_lines(repo, oldest, commit, path));
        let touches = authors.filter_map(|it| positions.get(it.as_str()).copied()).collect();
        Change { title: format!("{title:.150}"), files, touches }
    };
    commits.iter().cloned().map(change).collect()
}

fn edited_files(repo: &Checkout, commit: &str) -> Vec<(String, usize)> {
    let listed = repo.git(&format!("diff --numstat --no-renames {commit}^ {commit} -- '*.rs'"));
    let file = |line: &str| {
        let [added, removed, path] = Vec::from_iter(line.split('\t'))[..] else { return None };
        let lines = added.parse::<usize>().ok()? + removed.parse::<usize>().ok()?;
        repo.path(path).is_file().then(|| (path.to_owned(), lines))
    };
    listed.lines().filter_map(file).collect()
}

/// Git reports a conflict where two edits overlap or have no line between them.
fn authors_of_edited_lines(repo: &Checkout, oldest: &str, commit: &str, path: &str) -> Vec<String> {
    let diff = repo.git(&format!("diff --unified=1 --no-renames {commit}^ {commit} -- '{path}'"));
    let range = |line: &str| {
        let old = line.strip_prefix("@@ -")?.split(' ').next()?;
        let (start, length) = old.split_once(',').unwrap_or((old, "1"));
        (length != "0").then(|| format!("-L {start},+{length} "))
    };
    let ranges = String::from_iter(diff.lines().filter_map(range));
    if ranges.is_empty() || commit == oldest {
        return Vec::new();
    }
    let blame =
        repo.git(&format!("blame -l -s --first-parent {ranges}{oldest}^..{commit}^ -- '{path}'"));
    blame.lines().filter_map(|line| Some(line.split_once(' ')?.0.to_owned())).collect()
}
