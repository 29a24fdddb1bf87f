//! Local and remote-tracking branches, and revisions that a user names.

use anyhow::Result;

use super::{Checkout, CommitId, Repository, open_options};
use crate::{files::id_of, git_program::GitProgram};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct BranchTip {
    /// Without the remote's name, and so the same in every clone.
    pub name: String,
    pub remote: Option<String>,
    pub commit: CommitId,
}

impl Repository {
    /// Sorted, so that the local and remote tips of one name are together.
    pub fn branch_tips(&self) -> Result<Vec<BranchTip>> {
        if !self.is_git() {
            return Ok(Vec::new());
        }
        let (remotes, refs) = (self.remotes()?, self.refs()?);
        let describe = |(full, commit): (String, CommitId)| {
            if let Some(name) = full.strip_prefix("refs/heads/") {
                return Some(BranchTip { name: name.to_owned(), remote: None, commit });
            }
            let short = full.strip_prefix("refs/remotes/")?;
            // A remote's name can hold a `/` too.
            let known = remotes.iter().rev().find_map(|remote| {
                Some((remote.as_str(), short.strip_prefix(remote.as_str())?.strip_prefix('/')?))
            });
            let (remote, name) = known.or_else(|| short.split_once('/'))?;
            Some(BranchTip { name: name.to_owned(), remote: Some(remote.to_owned()), commit })
        };
        let all = refs.below("refs/heads/")?.into_iter().chain(refs.below("refs/remotes/")?);
        let mut tips: Vec<_> = all.filter_map(describe).collect();
        tips.sort();
        Ok(tips)
    }

    /// Of a local branch.
    pub fn branch_tip(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(self.refs()?.resolve(&format!("refs/heads/{name}")))
    }

    /// Sorted. Read afresh, since remotes change while a server runs.
    pub fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.reopen()?.remote_names().iter().map(|it| it.to_string()).collect())
    }

    /// Whether `commit` is `head` or one of its ancestors.
    pub fn is_contained(&self, commit: CommitId, head: CommitId) -> bool {
        self.merge_base(commit, head) == Some(commit)
    }

    pub fn is_shallow(&self) -> bool {
        self.git().is_some_and(|git| git.is_shallow().unwrap_or(false))
    }
}

impl BranchTip {
    /// As git abbreviates it, as in `origin/main`.
    pub fn spelling(&self) -> String {
        match &self.remote {
            Some(remote) => format!("{remote}/{}", self.name),
            None => self.name.clone(),
        }
    }
}

impl Repository {
    /// What `git rev-parse` would make of `revision` in `checkout`.
    pub fn commit_named(&self, checkout: &Checkout, revision: &str) -> Option<CommitId> {
        if self.has_reftable() {
            let arguments =
                ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
            let printed = GitProgram::new(&checkout.root, &arguments).run().ok()?;
            return str::from_utf8(&printed).ok()?.trim().parse().ok();
        }
        let git = gix::open_opts(&checkout.root, open_options()).ok()?;
        let commit = git.rev_parse_single(revision).ok()?.object().ok()?.peel_to_commit().ok()?;
        Some(CommitId(id_of(&commit.id)))
    }

    /// The commits that were made in `checkout` since it last switched branches, amended and rebased
    /// ones included. A branch at one of them is that checkout's work, whatever it was pushed as.
    pub fn commits_made(&self, checkout: &Checkout) -> Vec<CommitId> {
        let log =
            self.refs().ok().zip(checkout.git_dir.as_ref()).map(|(refs, it)| refs.log(it, "HEAD"));
        let mut made = Vec::new();
        for entry in log.unwrap_or_default() {
            if entry.message.starts_with("checkout:") {
                made.clear();
            } else if makes_commit(&entry.message) {
                made.push(entry.commit);
            }
        }
        made
    }
}

/// Whether an entry of the reflog records a new commit, rather than a move to an old one.
fn makes_commit(message: &str) -> bool {
    let Some((action, outcome)) = message.split_once(": ") else { return false };
    let is_move = matches!(action, "reset" | "clone" | "Branch")
        || ["(start)", "(finish)", "(abort)"].iter().any(|step| action.ends_with(step));
    !is_move && !outcome.to_ascii_lowercase().starts_with("fast-forward")
}
