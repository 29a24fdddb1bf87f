//! Commits, and the branch that work lands on.

use std::{fmt, str::FromStr};

use anyhow::{Result, bail};
use gix::{ObjectId, bstr::ByteSlice, refs::FullName, remote::Direction};
use keelson_model::Timestamp;

use super::{CACHE_LIMIT, Repository, lock};
use crate::files::raw_id;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommitId(pub [u8; 20]);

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
        // Opened afresh, since remotes and upstreams change while a server runs.
        let git = gix::open(self.identity())?;
        let mut remotes: Vec<String> = git.remote_names().iter().map(|it| it.to_string()).collect();
        remotes.sort_by_key(|remote| remote != "origin");
        let Some(configured) = configured else {
            let default = remotes.iter().find_map(|remote| default_branch(&git, remote));
            let mut names = default.as_deref().into_iter().chain(["main", "master"]);
            return Ok(names.find_map(|name| base(&git, name, &remotes)));
        };
        let name = configured.strip_prefix("refs/heads/").unwrap_or(configured);
        let on_remote = |remote: &String| {
            let name = name.strip_prefix("refs/remotes/").unwrap_or(name);
            let branch = name.strip_prefix(remote.as_str())?.strip_prefix('/')?;
            let upstream = Some(resolve(&git, &format!("refs/remotes/{name}"))?);
            let local = resolve(&git, &format!("refs/heads/{branch}"));
            Some(Base { name: branch.to_owned(), local, upstream })
        };
        let found = base(&git, name, &remotes).or_else(|| remotes.iter().find_map(on_remote));
        if found.is_none() && git.references()?.local_branches()?.next().is_some() {
            bail!("`base` in keelson.toml names `{configured}`, and there is no such branch");
        }
        Ok(found)
    }

    /// Nothing comes back for unrelated histories, or where a shallow clone cut the link.
    pub fn merge_base(&self, a: CommitId, b: CommitId) -> Option<CommitId> {
        if a == b {
            return Some(a);
        }
        let key = (a.min(b), a.max(b));
        if let Some(&known) = lock(&self.0.merge_bases).get(&key) {
            return Some(known);
        }
        let found = CommitId(raw_id(&self.git()?.merge_base(key.0.oid(), key.1.oid()).ok()??));
        let mut cache = lock(&self.0.merge_bases);
        if cache.len() >= CACHE_LIMIT {
            cache.clear();
        }
        cache.insert(key, found);
        Some(found)
    }

    /// The commits of `from..to` along first parents, newest first.
    pub fn commits(&self, from: CommitId, to: CommitId, limit: usize) -> Vec<CommitId> {
        let Some(git) = self.git() else { return Vec::new() };
        let parent = |commit: &CommitId| {
            let parent = git.find_commit(commit.oid()).ok()?.parent_ids().next()?;
            git.has_object(parent).then(|| CommitId(raw_id(&parent)))
        };
        let line = std::iter::successors(Some(to), parent).take_while(|&commit| commit != from);
        let mut line: Vec<_> = line.take(limit).collect();
        if line.last().and_then(parent) != Some(from) {
            // `from` is off this line, so the walk may have run on into its ancestors.
            line.truncate(line.partition_point(|&it| self.merge_base(it, from) != Some(it)));
        }
        line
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
        let commits = walk.map_while(Result::ok).map(|it| CommitId(raw_id(&it.id)));
        commits.take(limit).filter(|it| !line.contains(it)).collect()
    }

    pub fn first_parent(&self, commit: CommitId) -> Option<CommitId> {
        let parent = self.git()?.find_commit(commit.oid()).ok()?.parent_ids().next()?.detach();
        Some(CommitId(parent.as_bytes().try_into().ok()?))
    }

    /// Where the base's line of first parents starts. A shallow clone does not have it.
    pub fn first_commit(&self) -> Option<CommitId> {
        let base = self.bases(None).ok()?.and_then(|base| base.upstream.or(base.local));
        let mut commit = base.or_else(|| self.checkouts().ok()?.first()?.head)?;
        let git = self.git()?;
        while let Some(parent) = git.find_commit(commit.oid()).ok()?.parent_ids().next() {
            commit = CommitId(raw_id(&parent));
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

impl CommitId {
    pub(crate) fn oid(self) -> ObjectId {
        ObjectId::from(self.0)
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.oid().fmt(f)
    }
}

impl FromStr for CommitId {
    type Err = anyhow::Error;

    fn from_str(hex: &str) -> Result<CommitId> {
        Ok(CommitId(raw_id(&ObjectId::from_hex(hex.as_bytes())?)))
    }
}

pub(super) fn resolve(git: &gix::Repository, name: &str) -> Option<CommitId> {
    let id = git.find_reference(name).ok()?.peel_to_id().ok()?;
    Some(CommitId(raw_id(&id)))
}

fn default_branch(git: &gix::Repository, remote: &str) -> Option<String> {
    let prefix = format!("refs/remotes/{remote}/");
    let head = git.find_reference(format!("{prefix}HEAD").as_str()).ok()?;
    let target = head.target().try_name()?.as_bstr().to_string();
    target.strip_prefix(&prefix).map(str::to_owned)
}

fn base(git: &gix::Repository, name: &str, remotes: &[String]) -> Option<Base> {
    let branch = format!("refs/heads/{name}");
    let tracked = || {
        let branch = FullName::try_from(branch.as_str()).ok()?;
        let tracked = git.branch_remote_tracking_ref_name(branch.as_ref(), Direction::Fetch)?;
        resolve(git, tracked.ok()?.as_bstr().to_str().ok()?)
    };
    let namesake = |remote: &String| resolve(git, &format!("refs/remotes/{remote}/{name}"));
    let local = resolve(git, &branch);
    let upstream = tracked().or_else(|| remotes.iter().find_map(namesake));
    local.or(upstream).map(|_| Base { name: name.to_owned(), local, upstream })
}
