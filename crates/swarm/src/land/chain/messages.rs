//! The messages of the commits that land a branch.

use keelson_model::QueueEntry;
use keelson_workspace::CommitId;

use crate::{git::Git, history::TRAILER};

pub(super) fn of_merge(entry: &QueueEntry) -> String {
    with_trailers(&format!("Merge branch '{}'", entry.branch), entry)
}

/// For one commit that stands for these, oldest first.
pub(super) fn of_copy(git: &Git, entry: &QueueEntry, commits: &[CommitId]) -> String {
    let messages = Vec::from_iter(commits.iter().map(|&it| of_commit(git, it)));
    with_trailers(&messages.join("\n\n"), entry)
}

/// Without any line that would say that some other branch has landed.
pub(super) fn of_commit(git: &Git, commit: CommitId) -> String {
    let message = git.repository.commit_message(commit).unwrap_or_default();
    Vec::from_iter(message.lines().filter(|line| !line.starts_with(TRAILER))).join("\n")
}

fn with_trailers(message: &str, QueueEntry { why, tip, branch, .. }: &QueueEntry) -> String {
    // Git reads trailers only in the last paragraph, so these join any that are there.
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| !key.contains(' '));
    let has_trailers =
        message.rsplit_once("\n\n").is_some_and(|(_, last)| last.lines().all(is_trailer));
    let gap = if has_trailers { "\n" } else { "\n\n" };
    let why = why.as_ref().map(|why| format!("Keelson-Why: {why}\n")).unwrap_or_default();
    format!("{message}{gap}{why}{TRAILER} {tip} {branch}\n").replace('\0', "")
}
