//! A run's worktrees. They stay from one run to the next, with their builds.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use keelson_coord::tasks::runs;
use keelson_exec::{Deadline, Lock, holder_of};
use keelson_model::RunConfig;
use keelson_workspace::CommitId;

use super::worktree::{SafeGit, Worktree};
use crate::git::Git;

const PREFIX: &str = "agent-";
/// What a killed run had started ends within seconds, unless git is checking out a great deal.
const LEFTOVER_TIMEOUT: Duration = Duration::from_mins(10);

pub(super) struct Pool {
    pub(super) git: SafeGit,
    folder: PathBuf,
    idle: Vec<Worktree>,
    agents_lock: PathBuf,
    _only_run: Lock,
}

impl Pool {
    /// Waits for what a killed run had started, and saves what that left in the worktrees.
    pub(super) fn open(git: &Git, config: &RunConfig, announce: &dyn Fn(&str)) -> Result<Pool> {
        let locks = git.repository.default_state_dir().join("run");
        git.repository
            .create_state_folder(&locks)
            .with_context(|| format!("cannot create {}", locks.display()))?;
        let [run, commands, agents_lock] =
            ["run.lock", "git.lock", "agents.lock"].map(|it| locks.join(it));
        [&run, &commands, &agents_lock]
            .into_iter()
            .try_for_each(|it| File::create(it).map(drop))?;
        let Some(_only_run) = Lock::try_acquire(&run)? else {
            bail!(
                "another run is at work in this repository, {}. It takes any task that you add",
                holder_of(&run)
            );
        };
        let wait = |path| {
            Lock::acquire(
                path,
                "the last run's processes",
                &Deadline::after(LEFTOVER_TIMEOUT),
                announce,
            )
        };
        drop(wait(&agents_lock)?);
        let git = SafeGit { git: git.clone(), lock: Arc::new(wait(&commands)?) };

        // Not a temporary folder, which can vanish; nor inside this one, whose manifests and settings would apply.
        let first = git.git.directory();
        let folder = config
            .worktrees
            .as_ref()
            .map_or_else(|| first.with_added_extension("keelson"), |it| first.join(it));
        let folder = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize()).with_context(|| {
            format!("cannot create {} for the agents' worktrees: set `run.worktrees` in keelson.toml to another folder", folder.display())
        })?;
        let mut pool = Pool { git, folder, idle: Vec::new(), agents_lock, _only_run };
        pool.recover(announce)?;
        Ok(pool)
    }

    pub(super) fn files(&self) -> PathBuf {
        self.folder.join("shared")
    }

    pub(super) fn agents_lock(&self) -> PathBuf {
        self.agents_lock.clone()
    }

    /// The one that has `branch`, else the one that was used last. New ones are added one at a time,
    /// since git cannot add two at once.
    pub(super) fn take(
        &mut self,
        branch: &str,
        base: impl FnOnce() -> Result<CommitId>,
    ) -> Result<Worktree> {
        self.idle.retain(|it| it.root.join(".git").exists());
        if let Some(at) = self
            .idle
            .iter()
            .position(|it| it.branch.as_deref() == Some(branch))
            .or(self.idle.len().checked_sub(1))
        {
            return Ok(self.idle.remove(at));
        }
        let root = (1..)
            .map(|number| self.folder.join(format!("{PREFIX}{number}")))
            .find(|it| !it.exists())
            .context("no name is free")?;
        // `--force` takes the place of one whose folder was deleted.
        let add = [
            "worktree",
            "add",
            "--quiet",
            "--force",
            "--detach",
            &root.to_string_lossy(),
            &base()?.to_string(),
        ];
        self.git.run(self.git.git.directory(), &add)?;
        Ok(Worktree {
            id: self.git.checkout_at(&root)?.id,
            git: self.git.clone(),
            root,
            branch: None,
        })
    }

    /// Its work must have been saved.
    pub(super) fn put_back(&mut self, worktree: Worktree) {
        self.idle.push(worktree);
    }

    pub(super) fn needs_parking(&self) -> bool {
        self.idle.iter().any(|it| it.branch.is_some())
    }

    pub(super) fn park(&mut self, base: CommitId) -> Result<()> {
        self.idle.iter_mut().filter(|it| it.branch.is_some()).try_for_each(|it| it.park(base))
    }

    fn recover(&mut self, announce: &dyn Fn(&str)) -> Result<()> {
        for checkout in self.git.git.repository.checkouts()? {
            let is_ours = checkout
                .root
                .strip_prefix(&self.folder)
                .is_ok_and(|it| it.to_string_lossy().starts_with(PREFIX));
            if !is_ours {
                continue;
            }
            let is_stray = checkout.branch.as_deref().and_then(runs::task_of).is_none();
            let mut worktree = Worktree {
                git: self.git.clone(),
                id: checkout.id,
                root: checkout.root,
                branch: checkout.branch,
            };
            let saved = worktree.save("Save work that was interrupted").and_then(|()| {
                let head = self.git.checkout_at(&worktree.root)?.head;
                head.filter(|_| is_stray && !self.is_on_a_branch(head)).map_or(Ok(()), |it| {
                    announce(&format!(
                        "{} had work of no task, which is now `refs/keelson/saved/{it}`",
                        worktree.root.display()
                    ));
                    worktree.keep(it)
                })
            });
            match saved {
                Ok(()) => self.idle.push(worktree),
                Err(error) => announce(&format!(
                    "{} is left as it is, since its work cannot be saved: {error:#}",
                    worktree.root.display()
                )),
            }
        }
        self.idle.reverse();
        Ok(())
    }

    fn is_on_a_branch(&self, commit: Option<CommitId>) -> bool {
        let unreached = commit.map(|it| {
            self.git.git.text(&[
                "rev-list",
                "--max-count=1",
                &it.to_string(),
                "--not",
                "--branches",
                "--remotes",
            ])
        });
        unreached.is_none_or(|listed| listed.is_ok_and(|it| it.is_empty()))
    }
}
