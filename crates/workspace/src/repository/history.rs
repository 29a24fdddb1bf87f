//! Commits, and the branch that work lands on.

use anyhow::{Result, bail};
use gix::{bstr::ByteSlice, refs::FullName, remote::Direction};
use keelson_model::Timestamp;

use super::{CommitId, Repository, refs::Refs};
use crate::files::id_of;

const USUAL_BASES: [&str; 2] = ["main", "master"];

/// The branch that work lands on. At least one of its two tips exists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Base {
    pub name: String,
    pub local: Option<CommitId>,
    pub upstream: Option<CommitId>,
}

impl Repository {
    /// The `configured` branch, else the remote's default branch, else `main`, else `master`. It is
    /// an error if there are commits and the configured branch does not exist.
    pub fn bases(&self, configured: Option<&str>) -> Result<Option<Base>> {
        if !self.is_git() {
            return Ok(None);
        }
        let (git, refs) = (self.reopen()?, self.refs()?);
        let mut remotes: Vec<String> = git.remote_names().iter().map(|it| it.to_string()).collect();
        remotes.sort_by_key(|remote| remote != "origin");
        let Some(configured) = configured else {
            let default = remotes.iter().find_map(|remote| self.default_branch(&refs, remote));
            let mut names = default.as_deref().into_iter().chain(USUAL_BASES);
            return Ok(names.find_map(|name| base(&git, &refs, name, &remotes)));
        };
        let name = configured.strip_prefix("refs/heads/").unwrap_or(configured);
        let on_remote = |remote: &String| {
            let name = name.strip_prefix("refs/remotes/").unwrap_or(name);
            let branch = name.strip_prefix(remote.as_str())?.strip_prefix('/')?;
            let upstream = Some(refs.resolve(&format!("refs/remotes/{name}"))?);
            let local = refs.resolve(&format!("refs/heads/{branch}"));
            Some(Base { name: branch.to_owned(), local, upstream })
        };
        let found =
            base(&git, &refs, name, &remotes).or_else(|| remotes.iter().find_map(on_remote));
        if found.is_none() && !refs.below("refs/heads/")?.is_empty() {
            bail!("`base` in keelson.toml names `{configured}`, and there is no such branch");
        }
        Ok(found)
    }

    /// No fetch moves a remote's `HEAD`. It is out of date if nobody here has its branch, and a local
    /// `main` or `master` has gone on from there.
    fn default_branch(&self, refs: &Refs<'_>, remote: &str) -> Option<String> {
        let prefix = format!("refs/remotes/{remote}/");
        let target = refs.symbolic_target(&format!("{prefix}HEAD"))?;
        let (name, tip) = (target.strip_prefix(&prefix)?, refs.resolve(&target)?);
        let local = |name: &str| refs.resolve(&format!("refs/heads/{name}"));
        let is_renamed = local(name).is_none()
            && USUAL_BASES.into_iter().filter_map(local).any(|it| self.is_contained(tip, it));
        (!is_renamed).then(|| name.to_owned())
    }

    /// Nothing comes back for unrelated histories, or where a shallow clone cut the link.
    pub fn merge_base(&self, a: CommitId, b: CommitId) -> Option<CommitId> {
        let (a, b) = if a == b { (a, b) } else { self.steady_pair(a, b).unwrap_or((a, b)) };
        if a == b {
            return Some(a);
        }
        let (a, b) = (a.min(b), a.max(b));
        let find = || self.merge_base_by_heights(a, b).or_else(|| self.walk_to_merge_base(a, b));
        self.0.merge_bases.get_or((a, b), find)
    }

    /// The commits of `from..to` along first parents, newest first.
    pub fn commits(&self, from: CommitId, to: CommitId, limit: usize) -> Vec<CommitId> {
        let line = self.first_parents(to).take_while(|&commit| commit != from);
        let mut line: Vec<_> = line.take(limit).collect();
        // Where `from` is off this line, the walk may have run on into its ancestors.
        let is_new = |&commit: &CommitId| self.merge_base(commit, from) != Some(commit);
        if line.last().is_some_and(|it| self.first_parent(*it) != Some(from) && !is_new(it)) {
            line.truncate(line.partition_point(is_new));
        }
        line
    }

    /// `tip` and its first parents, newest first.
    pub fn first_parents(&self, tip: CommitId) -> impl Iterator<Item = CommitId> {
        std::iter::successors(Some(tip), |&commit| self.first_parent(commit))
    }

    /// The commits of `from..to` that merges along `line` brought in, newest first.
    pub fn merged_commits(&self, from: CommitId, line: &[CommitId], limit: usize) -> Vec<CommitId> {
        let Some(git) = self.git() else { return Vec::new() };
        let is_merge = |commit: &CommitId| {
            git.find_commit(commit.oid()).is_ok_and(|it| it.parent_ids().count() > 1)
        };
        let Some(newest) = line.iter().copied().find(is_merge) else { return Vec::new() };
        let walk =
            git.rev_walk([newest.oid()]).with_hidden([from.oid()]).all().into_iter().flatten();
        let commits = walk.map_while(Result::ok).map(|it| CommitId(id_of(&it.id)));
        commits.take(limit).filter(|it| !line.contains(it)).collect()
    }

    /// Nothing where a shallow clone lacks it.
    pub fn first_parent(&self, commit: CommitId) -> Option<CommitId> {
        self.0.first_parents.get_or(commit, || {
            let git = self.git()?;
            let parent = git.find_commit(commit.oid()).ok()?.parent_ids().next()?.detach();
            git.has_object(parent).then(|| CommitId(id_of(&parent)))
        })
    }

    /// Where the base's line of first parents starts. A shallow clone does not have it.
    pub fn first_commit(&self) -> Option<CommitId> {
        let base = self.bases(None).ok()?.and_then(|base| base.upstream.or(base.local));
        let mut commit = base.or_else(|| self.checkouts().ok()?.first()?.head)?;
        let git = self.git()?;
        while let Some(parent) = git.find_commit(commit.oid()).ok()?.parent_ids().next() {
            commit = CommitId(id_of(&parent));
        }
        Some(commit)
    }

    pub fn commit_message(&self, commit: CommitId) -> Option<String> {
        let message = self.git()?.find_commit(commit.oid()).ok()?.message_raw().ok()?.to_string();
        Some(message.trim().to_owned())
    }

    pub fn commit_time(&self, commit: CommitId) -> Option<Timestamp> {
        let seconds = self.git()?.find_commit(commit.oid()).ok()?.time().ok()?.seconds;
        Some(Timestamp(u64::try_from(seconds).ok()?.saturating_mul(1000)))
    }
}

fn base(git: &gix::Repository, refs: &Refs<'_>, name: &str, remotes: &[String]) -> Option<Base> {
    let branch = format!("refs/heads/{name}");
    let tracked = || {
        let branch = FullName::try_from(branch.as_str()).ok()?;
        let tracked = git.branch_remote_tracking_ref_name(branch.as_ref(), Direction::Fetch)?;
        refs.resolve(tracked.ok()?.as_bstr().to_str().ok()?)
    };
    let namesake = |remote: &String| refs.resolve(&format!("refs/remotes/{remote}/{name}"));
    let local = refs.resolve(&branch);
    let upstream = tracked().or_else(|| remotes.iter().find_map(namesake));
    local.or(upstream).map(|_| Base { name: name.to_owned(), local, upstream })
}
