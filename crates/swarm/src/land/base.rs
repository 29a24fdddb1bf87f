//! The branch that work lands on: where it stands, and how it is moved.

mod checkout;
mod remote;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use keelson_exec::Lock;
use keelson_workspace::{Checkout, CommitId};

use self::checkout::Updater;
pub(super) use self::remote::Remote;
use crate::git::Git;

pub(super) struct Base {
    pub(super) name: String,
    git: Git,
    /// Exists while git moves the branch, and after git was killed at that.
    journal: PathBuf,
    /// Where a dry run has moved it.
    pretended: Option<CommitId>,
}

pub(super) enum Advance {
    Done,
    /// Someone else has moved it, so the landing starts again.
    Moved,
    /// The remote takes only pull requests.
    Protected,
    Refused(String),
}

impl Base {
    pub(super) fn new(name: &str, git: Git, journal: PathBuf) -> Base {
        Base { name: name.to_owned(), git, journal, pretended: None }
    }

    /// A clone that has no such branch of its own starts from the remote's.
    pub(super) fn tip(&self) -> Result<CommitId> {
        let upstream = || self.git.repository.bases(Some(&self.name)).ok()??.upstream;
        let tip = self.pretended.or(self.local()?).or_else(upstream);
        tip.with_context(|| format!("there is no branch `{}` to land on", self.name))
    }

    /// Fetches, and returns whichever of the two tips holds the other, and whether the remote has it.
    /// With the lock, the local branch follows the remote.
    pub(super) fn tip_with(
        &self,
        remote: &Remote<'_>,
        lock: Option<&Lock>,
    ) -> Result<(CommitId, bool)> {
        let (local, repository, fetched) = (self.tip()?, &self.git.repository, remote.fetch(lock)?);
        let Some(pushed) = fetched.filter(|&it| !repository.is_contained(it, local)) else {
            return Ok((local, fetched == Some(local)));
        };
        if !repository.is_contained(local, pushed) {
            let (name, remote) = (&self.name, &remote.name);
            bail!(
                "`{name}` and `{remote}/{name}` have diverged, so nothing can be pushed: merge or reset `{name}`"
            );
        }
        if let Some(Advance::Refused(cause)) =
            lock.map(|lock| self.advance_local(local, pushed, lock)).transpose()?
        {
            tracing::warn!(cause, "the local base cannot follow the remote");
        }
        Ok((pushed, true))
    }

    pub(super) fn pretend(&mut self, commit: CommitId) {
        self.pretended = Some(commit);
    }

    /// Moves the local branch to `to`, only if it is still at `from`.
    pub(super) fn advance_local(
        &self,
        from: CommitId,
        to: CommitId,
        lock: &Lock,
    ) -> Result<Advance> {
        let local = self.local()?;
        if local.is_some_and(|it| it != from) {
            return Ok(Advance::Moved);
        }
        let updater = self.updater(lock);
        let refusal = match self.checkout()? {
            Some(checkout) if checkout.is_rebasing => {
                Some(format!("`{}` is being rebased in {}", self.name, checkout.root.display()))
            }
            Some(checkout) => updater.fast_forward(&checkout.root, from, to)?,
            None => updater.move_ref(local, to)?,
        };
        Ok(match refusal {
            None => Advance::Done,
            Some(_) if self.local()? != local => Advance::Moved,
            Some(cause) => Advance::Refused(cause),
        })
    }

    /// Completes an update that a kill or a full disk cut short.
    pub(super) fn recover(&self, lock: &Lock) -> Result<()> {
        if !self.journal.exists() {
            return Ok(());
        }
        self.updater(lock).recover(self.local()?, self.checkout()?.map(|it| it.root).as_deref())
    }

    /// The worktree that has it checked out.
    pub(super) fn checkout(&self) -> Result<Option<Checkout>> {
        Ok(self
            .git
            .repository
            .checkouts()?
            .into_iter()
            .find(|it| it.branch.as_ref() == Some(&self.name)))
    }

    fn local(&self) -> Result<Option<CommitId>> {
        self.git.resolve(&format!("refs/heads/{}", self.name))
    }

    fn updater<'a>(&'a self, lock: &'a Lock) -> Updater<'a> {
        Updater {
            git: &self.git,
            reference: format!("refs/heads/{}", self.name),
            journal: &self.journal,
            lock,
        }
    }
}
