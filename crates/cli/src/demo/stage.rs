//! The demo's scratch repository and its server, both of which end with the [`Stage`].

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use keelson_engine::Repository;
use keelson_lsp::Client;
use keelson_model::{
    Error,
    request::{Caller, Request},
};
use tempfile::TempDir;

use crate::backend;

/// Each worker's worktree is a folder named after it, and the first is `main`.
pub(super) struct Stage {
    server: Client,
    repository: Repository,
    scratch: Scratch,
}

struct Scratch(TempDir);

impl Stage {
    pub(super) fn new() -> Result<Stage> {
        let scratch =
            Scratch(TempDir::with_prefix_in("keelson-demo-", env::temp_dir().canonicalize()?)?);
        let main = scratch.worktree("main");
        fs::create_dir(&main)?;
        scratch.git(&["init", "--template=", "--initial-branch=main"])?;
        scratch.git(&["config", "user.name", "Keelson"])?;
        scratch.git(&["config", "user.email", "demo@example.com"])?;
        scratch.git(&["commit", "--allow-empty", "--message=Begin"])?;

        let repository = Repository::discover(&main)?;
        let mut serve = backend::serve_command(&main)?;
        // If the demo is interrupted, nobody is left to stop its server.
        scratch.isolate(&mut serve).env("KEELSON_IDLE_TIMEOUT", "10s");
        let server = keelson_lsp::connect_or_start(&repository, serve)?;
        Ok(Stage { server, repository, scratch })
    }

    pub(super) fn call<R: Request>(&mut self, worker: &str, request: R) -> Result<R::Reply> {
        let caller = Caller { directory: Some(self.scratch.worktree(worker)), ..Caller::default() };
        Ok(self.server.call(caller, request).map_err(Error::from)?)
    }

    /// A command that must succeed.
    pub(super) fn keelson(&self, arguments: &[&str]) -> Result<Output> {
        let mut command = keelson_exec::keelson_in(&self.scratch.worktree("main"))?;
        let output = self.scratch.isolate(&mut command).args(arguments).output()?;
        ensure!(
            output.status.success(),
            "`keelson {}` failed: {}",
            arguments[0],
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(output)
    }

    pub(super) fn commit_and_fork(&self, workers: &[&str]) -> Result<()> {
        self.scratch.git(&["add", "--all"])?;
        self.scratch.git(&["commit", "--message=Lay out the database"])?;
        let fork = |name| self.scratch.git(&["worktree", "add", "-b", name, &format!("../{name}")]);
        workers.iter().copied().try_for_each(fork)
    }

    /// In `files`, each file follows a line of `//- ` and its path.
    pub(super) fn write_all(&self, worker: &str, files: &str) -> Result<()> {
        let mut files = files.split("//- ").filter_map(|file| file.split_once('\n'));
        files.try_for_each(|(path, text)| self.write(worker, path.trim_end(), text))
    }

    pub(super) fn replace(&self, worker: &str, path: &str, old: &str, new: &str) -> Result<()> {
        let text = fs::read_to_string(self.scratch.worktree(worker).join(path))?;
        self.write(worker, path, &text.replace(old, new))
    }

    /// Makes a file a minute old. The demo writes faster than the file system's clock ticks.
    pub(super) fn backdate(&self, worker: &str, path: &str) -> Result<()> {
        let file = fs::File::open(self.scratch.worktree(worker).join(path))?;
        Ok(file.set_modified(SystemTime::now() - Duration::from_secs(60))?)
    }

    pub(super) fn write(&self, worker: &str, path: &str, text: &str) -> Result<()> {
        let path = self.scratch.worktree(worker).join(path);
        fs::create_dir_all(path.parent().unwrap_or(Path::new("/")))?;
        Ok(fs::write(path, text)?)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        _ = keelson_lsp::stop(&self.repository);
    }
}

impl Scratch {
    fn worktree(&self, worker: &str) -> PathBuf {
        self.0.path().join(worker)
    }

    fn git(&self, arguments: &[&str]) -> Result<()> {
        let mut git = Command::new("git");
        self.isolate(&mut git).current_dir(self.worktree("main"));
        let output =
            git.args(arguments).output().context("the demo needs `git`, which could not be run")?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`git {}` failed: {complaint}", arguments[0]);
        Ok(())
    }

    /// Hides the user's ledger and git settings: hooks, signing and ignore files could all spoil the show.
    fn isolate<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let names = env::vars_os().map(|(name, _)| name);
        for name in names.filter(|name| {
            [&b"GIT_"[..], b"KEELSON_"].iter().any(|it| name.as_encoded_bytes().starts_with(it))
        }) {
            command.env_remove(name);
        }
        command
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("XDG_CONFIG_HOME", self.0.path())
            .env("TMPDIR", self.0.path())
    }
}
