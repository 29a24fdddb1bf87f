//! What a branch was before it was rebased, which only its reflog knows.

use super::{CommitId, Repository, refs::LogEntry};

/// How many of a reflog's entries are searched.
const MAX_ENTRIES: usize = 50;

impl Repository {
    /// The branch's tip, which stays put while a rebase is under way, and then its tip before each
    /// rebase, back to when all its work was last in `fork`.
    pub fn tips_before_rebases(&self, branch: &str, fork: CommitId) -> Vec<CommitId> {
        let Ok(refs) = self.refs() else { return Vec::new() };
        let name = format!("refs/heads/{branch}");
        let log = refs.log(self.identity(), &name);
        let mut steps: Vec<_> = log.windows(2).rev().take(MAX_ENTRIES).collect();
        // As in `rebase (finish): …` and `pull --rebase (finish): …`.
        let is_rebase = |step: &&[LogEntry]| step[1].message.contains(" (finish): refs/");
        steps.truncate(steps.iter().rposition(is_rebase).map_or(0, |at| at + 1));
        let unlanded =
            steps.into_iter().take_while(|step| !self.is_contained(step[1].commit, fork));
        refs.resolve(&name)
            .into_iter()
            .chain(unlanded.filter(is_rebase).map(|step| step[0].commit))
            .collect()
    }
}
