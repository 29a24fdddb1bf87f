//! One worktree of a run: it is made ready for a task, and what an agent leaves in it is saved.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Output,
    sync::Arc,
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use keelson_coord::TaskRow;
use keelson_exec::{Lock, Secrets};
use keelson_model::{CheckoutId, RelPath, Timestamp, list};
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
                .env("GIT_REFLOG_ACTION", git::RUN_ACTION)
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
        pushed_tip: impl Fn(&str) -> Result<Option<CommitId>>,
    ) -> Result<Vec<String>> {
        let (git, mut situation) = (self.git.git.clone(), Vec::new());
        // A tip that was pushed is the later, unless the local one goes on from it.
        let latest = |branch: &str| {
            anyhow::Ok(match (git.repository.branch_tip(branch)?, pushed_tip(branch)?) {
                (Some(local), Some(pushed)) if !git.repository.is_contained(pushed, local) => (
                    Some(pushed),
                    Some(local).filter(|&it| !git.repository.is_contained(it, pushed)),
                ),
                (local, pushed) => (local.or(pushed), None),
            })
        };
        let (mut earlier, superseded) = latest(branch)?;
        superseded.into_iter().try_for_each(|it| self.keep(it))?;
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
        let of_break =
            cause.and_then(|it| it.branch.as_deref()).map(latest).transpose()?.and_then(|it| it.0);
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
        let added = self.git.try_run(&self.root, &["add", "--all"])?;
        if !added.status.success() || git::stderr(&added).contains("embedded git repository") {
            // Nothing runs here now, so a lock is a killed command's.
            self.remove_locks()?;
            self.set_repositories_aside()?;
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

    /// Moves the untracked files that are no part of the work out of the worktree.
    pub(super) fn set_aside(&self, is_scratch: impl Fn(&RelPath) -> bool) -> Result<()> {
        let untracked = self.git.git.status(&self.root)?.into_iter().filter(|it| it.1);
        let paths =
            untracked.map(|(path, _)| RelPath::from(String::from_utf8_lossy(&path).into_owned()));
        let now = Timestamp::from(SystemTime::now());
        let folder = self.root.with_file_name("set-aside").join(format!(
            "{}-{}",
            self.branch.as_deref().unwrap_or("detached"),
            now.0
        ));
        for path in paths.filter(is_scratch) {
            let to = folder.join(path.as_str());
            fs::create_dir_all(to.parent().unwrap_or(&folder))?;
            fs::rename(self.root.join(path.as_str()), to)?;
        }
        Ok(())
    }

    /// A clone that an agent has made would be committed as a submodule, and would stay for the next task.
    fn set_repositories_aside(&self) -> Result<()> {
        let added = self
            .git
            .try_run(
                &self.root,
                &["diff", "--cached", "--name-only", "--diff-filter=A", "--no-renames", "-z"],
            )?
            .stdout;
        let submodules = fs::read_to_string(self.root.join(".gitmodules")).unwrap_or_default();
        for path in String::from_utf8_lossy(&added).split_terminator('\0') {
            if self.root.join(path).join(".git").exists()
                && !submodules.lines().any(|it| it.ends_with(&format!("= {path}")))
            {
                self.run(&["update-index", "--force-remove", "--", path])?;
            }
        }
        self.set_aside(|path| path.ends_with('/'))
    }

    /// Returns the files in which the work would publish a secret. One that is only in its history is
    /// dropped from that, by making one commit of it.
    pub(super) fn find_secrets(&self, base: CommitId, message: &str) -> Result<Vec<String>> {
        let (git, mut secrets) = (&self.git.git, Secrets::of_this_process().long());
        let Some(head) = self
            .branch
            .as_ref()
            .filter(|_| !secrets.is_empty())
            .and_then(|it| git.repository.branch_tip(it).ok()?)
        else {
            return Ok(Vec::new());
        };
        let history = git.text(&[
            "log",
            "--patch",
            "--text",
            "--no-ext-diff",
            "--no-textconv",
            "--diff-merges=remerge",
            &format!("{base}..{head}"),
        ])?;
        // On standard input, so that no other user can read it in a list of processes.
        let files_with = |secret: &str, commit: CommitId| {
            let search = git.command(&[
                "grep",
                "--files-with-matches",
                "--fixed-strings",
                "-f",
                "-",
                &commit.to_string(),
            ]);
            let listed =
                git::output(search.input(secret.into())).map(|it| it.stdout).unwrap_or_default();
            let listed = String::from_utf8_lossy(&listed);
            let names = git.text(&["ls-tree", "-r", "--name-only", "-z", &commit.to_string()]);
            let names = names.unwrap_or_default();
            let by_name = names.split('\0').filter(|it| it.contains(secret));
            let by_content = listed.lines().filter_map(|it| Some(it.split_once(':')?.1));
            Vec::from_iter(by_content.chain(by_name).map(|it| it.replace(secret, "[secret]")))
        };
        secrets.retain(|secret| history.contains(secret) && files_with(secret, base).is_empty());
        let files = Vec::from_iter(secrets.iter().flat_map(|secret| files_with(secret, head)));
        if let Some(fork) = git
            .repository
            .merge_base(base, head)
            .filter(|_| files.is_empty() && !secrets.is_empty())
        {
            self.run(&["reset", "--quiet", "--soft", &fork.to_string()])?;
            self.run(&["commit", "--quiet", "--no-verify", "--allow-empty", "--message", message])?;
        }
        Ok(files)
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
