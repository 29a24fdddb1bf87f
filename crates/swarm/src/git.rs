//! Runs git on the repository itself.

use std::{
    path::{Path, PathBuf},
    process::Output,
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use keelson_exec::{Deadline, Process};
use keelson_model::{ContentId, lock};
use keelson_records::normalize;
use keelson_workspace::{CommitId, Repository};
use rustc_hash::FxHashSet;

pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;
/// In a worktree's reflog, it marks what a run has done itself.
pub(crate) const RUN_ACTION: &str = "keelson run";
pub(crate) const FETCH: [&str; 5] =
    ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance"];
/// Only a hook or a remote that hangs takes this long.
const TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone)]
pub(crate) struct Git {
    pub(crate) repository: Repository,
    /// The first worktree, which outlasts the others, or else git's own folder.
    directory: PathBuf,
}

impl Git {
    pub(crate) fn new(repository: &Repository) -> Result<Git> {
        let first = repository
            .checkouts()?
            .into_iter()
            .next()
            .filter(|it| it.added_at == Default::default());
        let directory = first.map_or_else(|| repository.identity().to_owned(), |it| it.root);
        Ok(Git { repository: repository.clone(), directory })
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Process {
        program("git", &self.directory).args(arguments)
    }

    pub(crate) fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&stdout(self.command(arguments))?).trim_end().to_owned())
    }

    pub(crate) fn setting(&self, key: &str) -> Option<String> {
        self.text(&["config", "--get", key]).ok()
    }

    /// The base's own remote, else `origin`, else the only one.
    pub(crate) fn remote_of(&self, base: &str) -> Result<String> {
        let (remotes, configured) =
            (self.repository.remotes()?, self.setting(&format!("branch.{base}.remote")));
        let named = |name: &str| remotes.iter().find(|it| *it == name);
        let only = remotes.first().filter(|_| remotes.len() == 1);
        let name = configured.as_deref().and_then(named).or(named("origin")).or(only).cloned();
        name.with_context(|| format!("`land.push` is set, but `{base}` has no remote to push to"))
    }

    /// Nothing if there is no such ref.
    pub(crate) fn resolve(&self, reference: &str) -> Result<Option<CommitId>> {
        let output = output(self.command(&["rev-parse", "--verify", "--quiet", reference]))?;
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim().parse())
            .transpose()
    }

    /// A file of a commit or a tree, with plain line ends.
    pub(crate) fn file(&self, tree: ContentId, path: &str) -> Option<String> {
        let id = self.resolve(&format!("{tree}:{path}")).ok()??;
        let bytes = self.repository.source(path, id.0, MAX_FILE_BYTES).ok()?;
        Some(normalize(&String::from_utf8_lossy(&bytes)).into_owned())
    }

    /// The newer of the local branch and its upstream.
    pub(crate) fn base_tip(&self, base: &str) -> Result<CommitId> {
        let tips =
            self.repository.bases(Some(base))?.into_iter().flat_map(|it| [it.local, it.upstream]);
        let newer = |a, b| if self.repository.is_contained(a, b) { b } else { a };
        tips.flatten().reduce(newer).with_context(|| format!("`{base}` has no commit"))
    }

    /// How many files a range such as `a..b` changes, and the lines that it adds and removes.
    pub(crate) fn lines_changed(&self, range: &str) -> Result<(usize, (usize, usize))> {
        let files =
            self.text(&["diff", "--numstat", "--no-ext-diff", "--no-textconv", range, "--"])?;
        let sum = |column: usize| {
            files.lines().filter_map(|it| it.split('\t').nth(column)?.parse::<usize>().ok()).sum()
        };
        Ok((files.lines().count(), (sum(0), sum(1))))
    }

    /// The tree of git's own merge. Nothing if it conflicts.
    pub(crate) fn merge(&self, ours: CommitId, theirs: CommitId) -> Option<ContentId> {
        let tree =
            self.text(&["merge-tree", "--write-tree", &ours.to_string(), &theirs.to_string()]);
        tree.ok()?.parse().ok()
    }

    /// Where a branch has stood, here and on its remotes, as far as the reflogs go back.
    pub(crate) fn earlier_tips(&self, branch: &str) -> Result<FxHashSet<CommitId>> {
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
    pub(crate) fn uncommitted_paths(&self, root: &Path) -> Result<Vec<Vec<u8>>> {
        Ok(self.status(root)?.into_iter().map(|(path, _)| path).collect())
    }

    /// As [`Git::uncommitted_paths`], each with whether it is untracked.
    pub(crate) fn status(&self, root: &Path) -> Result<Vec<(Vec<u8>, bool)>> {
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

/// Two fetches of one ref would fail on each other's lock.
pub(crate) fn fetch_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    lock(&TURN)
}

/// With messages in English, since some are read here.
pub(crate) fn program(name: &str, directory: &Path) -> Process {
    Process::new(name, directory).env("LANGUAGE", "en")
}

pub(crate) fn output(process: Process) -> Result<Output> {
    process.run(&Deadline::after(TIMEOUT))
}

/// Of a process that must succeed.
pub(crate) fn stdout(process: Process) -> Result<Vec<u8>> {
    let output = output(process)?;
    ensure!(output.status.success(), "git failed: {}", stderr(&output));
    Ok(output.stdout)
}

pub(crate) fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().to_owned()
}
