//! One worktree of a run: it is made ready for a task, and what an agent leaves in it is saved.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Output,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use keelson_coord::TaskRow;
use keelson_exec::Lock;
use keelson_model::{CheckoutId, RelPath, list};
use keelson_workspace::{Checkout, CommitId};

use crate::{
    git::{self, Git},
    history::History,
};

/// Saving work must not depend on a hook, a key or a merge driver's memory, nor start maintenance.
const SETTINGS: [&str; 5] = [
    "commit.gpgSign=false",
    "core.hooksPath=/dev/null",
    "maintenance.auto=false",
    "merge.conflictStyle=diff3",
    "rerere.enabled=false",
];

/// Runs git to its end even if this process is killed, so that it leaves no lock file.
#[derive(Clone)]
pub(super) struct SafeGit {
    pub(super) git: Git,
    /// The next run waits for it.
    pub(super) lock: Arc<Lock>,
}

pub(super) struct Worktree {
    pub(super) git: SafeGit,
    pub(super) id: CheckoutId,
    pub(super) root: PathBuf,
    /// The task's branch that it has checked out.
    pub(super) branch: Option<String>,
}

impl SafeGit {
    pub(super) fn try_run(&self, folder: &Path, arguments: &[&str]) -> Result<Output> {
        let settings = SETTINGS.iter().flat_map(|it| ["-c", it]);
        git::output(
            git::program("git", folder)
                .args(settings)
                .args(arguments)
                .finishing_under(&self.lock)?,
        )
    }

    pub(super) fn run(&self, folder: &Path, arguments: &[&str]) -> Result<()> {
        let output = self.try_run(folder, arguments)?;
        ensure!(
            output.status.success(),
            "`git {}` failed in {}: {}",
            arguments[0],
            folder.display(),
            git::stderr(&output)
        );
        Ok(())
    }

    pub(super) fn checkout_at(&self, root: &Path) -> Result<Checkout> {
        let found = self.git.repository.checkouts()?.into_iter().find(|it| it.root == root);
        found.with_context(|| format!("{} is no longer a worktree", root.display()))
    }
}

impl Worktree {
    /// Its builds are kept beside it, so that they are never committed and never another worktree's.
    pub(super) fn target(&self) -> PathBuf {
        self.root.with_extension("target")
    }

    /// For work that is only to be checked.
    pub(super) fn check_out(&mut self, branch: &str) -> Result<()> {
        self.run(&["checkout", "--quiet", "--force", branch, "--"])?;
        self.branch = Some(branch.to_owned());
        Ok(())
    }

    /// Returns what its agent must know of it.
    pub(super) fn prepare(
        &mut self,
        row: &TaskRow,
        branch: &str,
        base: CommitId,
    ) -> Result<Vec<String>> {
        let (git, mut situation) = (self.git.git.clone(), Vec::new());
        let mut earlier = git.repository.branch_tip(branch)?;
        if let Some(tip) = earlier.take_if(|_| row.supervision.sessions == 1) {
            self.keep(tip)?;
        }
        let has_work = |tip| {
            Ok::<_, anyhow::Error>(
                !History::read(&git, base, &[tip])?.work(tip, |_| false).commits.is_empty(),
            )
        };
        let start = match earlier {
            Some(tip) if has_work(tip)? => tip,
            _ => base,
        };
        self.run(&[
            "checkout",
            "--quiet",
            "--force",
            "--no-track",
            "-B",
            branch,
            &start.to_string(),
        ])?;
        self.branch = Some(branch.to_owned());
        if start != base {
            situation.push("Your branch has the work of an earlier attempt, which `git log` shows. Go on from it.".to_owned());
        }

        let cause = row.cause.as_ref();
        let of_break = cause
            .and_then(|it| it.branch.as_deref())
            .map(|it| git.repository.branch_tip(it))
            .transpose()?
            .flatten();
        let of_conflict = cause.and_then(|it| it.commit.as_deref()).map(str::parse).transpose()?;
        for commit in [Some(base), of_break, of_conflict]
            .into_iter()
            .flatten()
            .filter(|&it| !git.repository.is_contained(it, start))
        {
            let conflicts = self.merge(commit)?;
            if !conflicts.is_empty() {
                situation.push(format!(
                    "A merge is under way in your worktree. Resolve its conflicts, in {}.",
                    list(&conflicts)
                ));
                break;
            }
        }
        if self.root.join(".gitmodules").exists() {
            self.run(&["submodule", "update", "--quiet", "--init", "--recursive"])?;
        }
        Ok(situation)
    }

    /// Commits all that git does not ignore, and leaves it on the task's branch, wherever the agent has gone.
    pub(super) fn save(&mut self, message: &str) -> Result<()> {
        // Nothing runs here now, so a lock is a killed command's.
        if self.run(&["add", "--all"]).is_err() {
            self.remove_locks()?;
            self.run(&["add", "--all"])?;
        }
        let commit = ["commit", "--quiet", "--no-verify", "--no-status", "--message", message];
        if self.run(&commit).is_err() && self.run(&["diff", "--cached", "--quiet"]).is_err() {
            self.remove_locks()?;
            self.run(&commit)?;
        }
        let Checkout { head, branch, is_rebasing, .. } = self.git.checkout_at(&self.root)?;
        if is_rebasing {
            self.run(&["rebase", "--quit"])?;
        }
        let head = head.context("its `HEAD` has no commit")?;
        match &self.branch {
            Some(own) if is_rebasing || branch.as_ref() != Some(own) => {
                let repository = &self.git.git.repository;
                if let Some(left) =
                    repository.branch_tip(own)?.filter(|&it| !repository.is_contained(it, head))
                {
                    self.keep(left)?;
                }
                self.run(&["checkout", "--quiet", "--no-track", "-B", own, &head.to_string()])
            }
            _ => Ok(()),
        }
    }

    /// Moves the untracked files that are no part of the work to `folder`.
    pub(super) fn set_aside(
        &self,
        is_scratch: impl Fn(&RelPath) -> bool,
        folder: &Path,
    ) -> Result<()> {
        for (path, _) in self.git.git.status(&self.root)?.into_iter().filter(|it| it.1) {
            let path = RelPath::from(String::from_utf8_lossy(&path).into_owned());
            let (from, to) = (self.root.join(path.as_str()), folder.join(path.as_str()));
            if is_scratch(&path) && from.symlink_metadata().is_ok_and(|it| it.is_file()) {
                fs::create_dir_all(to.parent().unwrap_or(folder))?;
                fs::copy(&from, to).and_then(|_| fs::remove_file(from))?;
            }
        }
        Ok(())
    }

    /// With no task it shows the base, so that others are not warned of work that is over.
    pub(super) fn park(&mut self, base: CommitId) -> Result<()> {
        self.run(&["checkout", "--quiet", "--force", "--detach", &base.to_string()])?;
        self.branch = None;
        Ok(())
    }

    /// For a commit that no branch will have.
    pub(super) fn keep(&self, commit: CommitId) -> Result<()> {
        self.run(&["update-ref", &format!("refs/keelson/saved/{commit}"), &commit.to_string()])
    }

    /// Returns the files that conflict.
    fn merge(&self, commit: CommitId) -> Result<Vec<String>> {
        let Err(error) = self.run(&[
            "merge",
            "--quiet",
            "--ff",
            "--no-edit",
            "--no-verify",
            &commit.to_string(),
        ]) else {
            return Ok(Vec::new());
        };
        let listed =
            self.git.try_run(&self.root, &["diff", "--name-only", "--diff-filter=U", "-z"])?.stdout;
        let conflicts = Vec::from_iter(
            String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned),
        );
        if conflicts.is_empty() { Err(error) } else { Ok(conflicts) }
    }

    fn remove_locks(&self) -> Result<()> {
        let of_branch = self.branch.iter().map(|it| format!("refs/heads/{it}.lock"));
        for name in ["index.lock".to_owned(), "HEAD.lock".to_owned()].into_iter().chain(of_branch) {
            let path = self.git.try_run(&self.root, &["rev-parse", "--git-path", &name])?.stdout;
            _ = fs::remove_file(self.root.join(String::from_utf8_lossy(&path).trim_end()));
        }
        Ok(())
    }

    fn run(&self, arguments: &[&str]) -> Result<()> {
        self.git.run(&self.root, arguments)
    }
}
