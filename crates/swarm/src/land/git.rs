//! Runs git on the repository itself.

use std::{
    path::{Path, PathBuf},
    process::Output,
    time::Duration,
};

use anyhow::{Result, ensure};
use keelson_exec::{Deadline, Process};
use keelson_workspace::{CommitId, Repository};
use rustc_hash::FxHashSet;

/// Only a hook or a remote that hangs takes this long.
const TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone)]
pub(super) struct Git {
    pub(super) repository: Repository,
    /// The first worktree, which outlasts the others, or else git's own folder.
    directory: PathBuf,
}

impl Git {
    pub(super) fn new(repository: &Repository) -> Result<Git> {
        let first = repository
            .checkouts()?
            .into_iter()
            .next()
            .filter(|it| it.added_at == Default::default());
        let directory = first.map_or_else(|| repository.identity().to_owned(), |it| it.root);
        Ok(Git { repository: repository.clone(), directory })
    }

    pub(super) fn directory(&self) -> &Path {
        &self.directory
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Process {
        program("git", &self.directory).args(arguments)
    }

    pub(super) fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&stdout(self.command(arguments))?).trim_end().to_owned())
    }

    pub(super) fn setting(&self, key: &str) -> Option<String> {
        self.text(&["config", "--get", key]).ok()
    }

    /// Nothing if there is no such ref.
    pub(super) fn resolve(&self, reference: &str) -> Result<Option<CommitId>> {
        let output = output(self.command(&["rev-parse", "--verify", "--quiet", reference]))?;
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim().parse())
            .transpose()
    }

    /// Where a branch has stood, here and on its remotes, as far as the reflogs go back.
    pub(super) fn earlier_tips(&self, branch: &str) -> Result<FxHashSet<CommitId>> {
        let patterns = [format!("refs/heads/{branch}"), format!("refs/remotes/*/{branch}")];
        let refs =
            self.text(&["for-each-ref", "--format=%(refname)", &patterns[0], &patterns[1]])?;
        let walk =
            ["rev-list", "--walk-reflogs", "--max-count=2000"].into_iter().chain(refs.lines());
        // A bare repository keeps no reflog.
        let tips = self.text(&Vec::from_iter(walk.chain(["--"]))).unwrap_or_default();
        tips.lines().map(str::parse).collect()
    }

    /// The files of a worktree that are edited, staged or untracked.
    pub(super) fn uncommitted_paths(&self, root: &Path) -> Result<Vec<Vec<u8>>> {
        Ok(self.status(root)?.into_iter().map(|(path, _)| path).collect())
    }

    /// As [`Git::uncommitted_paths`], each with whether it is untracked.
    pub(super) fn status(&self, root: &Path) -> Result<Vec<(Vec<u8>, bool)>> {
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules",
        ];
        let listed = stdout(program("git", root).args(status).env("GIT_OPTIONAL_LOCKS", "0"))?;
        Ok(listed
            .split(|&byte| byte == 0)
            .filter_map(|entry| Some((entry.get(3..)?.to_vec(), entry.starts_with(b"??"))))
            .collect())
    }
}

/// With messages in English, since some are read here.
pub(super) fn program(name: &str, directory: &Path) -> Process {
    Process::new(name, directory).env("LANGUAGE", "en")
}

pub(super) fn output(process: Process) -> Result<Output> {
    process.run(&Deadline::after(TIMEOUT))
}

/// Of a process that must succeed.
pub(super) fn stdout(process: Process) -> Result<Vec<u8>> {
    let output = output(process)?;
    ensure!(output.status.success(), "git failed: {}", stderr(&output));
    Ok(output.stdout)
}

pub(super) fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().to_owned()
}
