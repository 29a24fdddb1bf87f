//! One worker's folder: its files, and git, Cargo and Keelson run there.

use std::{
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use serde_json::{Value, json};

use super::{Client, Findings, Run, Running, binary, fixture, project_root, repo::Sandbox};

/// Its commands pass `--no-server` until it is [`served`](Checkout::served). They then see every
/// worktree as it is, where a server sees the others only after its watcher's delay.
#[derive(Clone)]
pub(crate) struct Checkout {
    sandbox: Arc<Sandbox>,
    root: PathBuf,
    is_served: bool,
    variables: Vec<(String, OsString)>,
}

/// Other ways to stand in the same sandbox.
impl Checkout {
    pub(super) fn new(sandbox: Arc<Sandbox>, root: PathBuf) -> Checkout {
        Checkout { sandbox, root, is_served: false, variables: Vec::new() }
    }

    /// Its commands go through the server, which is stopped when the test ends.
    pub(crate) fn served(&self) -> Checkout {
        Checkout { is_served: true, ..self.clone() }
    }

    /// A folder below this one.
    pub(crate) fn at(&self, path: &str) -> Checkout {
        Checkout { root: self.path(path), ..self.clone() }
    }

    /// A folder beside the repository, which may not exist yet.
    pub(crate) fn beside(&self, name: &str) -> Checkout {
        Checkout { root: self.sandbox.root.join(name), ..self.clone() }
    }

    pub(crate) fn with_env(&self, name: &str, value: impl AsRef<OsStr>) -> Checkout {
        let mut checkout = self.clone();
        checkout.variables.push((name.to_owned(), value.as_ref().to_owned()));
        checkout
    }

    /// Cargo builds in the folder that all tests share, so the macro is compiled only once.
    pub(crate) fn sharing_target(&self) -> Checkout {
        if !self.path("Cargo.lock").exists() {
            fs::copy(project_root().join("Cargo.lock"), self.path("Cargo.lock")).unwrap();
        }
        // Cargo takes two workspaces' members for one if their names and relative paths are equal,
        // unless their wrappers' paths differ.
        let id = keelson_model::stable_id([&*self.root.to_string_lossy()]);
        let wrapper = self.sandbox.root.join(format!("home/{id}/env"));
        if !wrapper.exists() {
            fs::create_dir_all(wrapper.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink("/usr/bin/env", &wrapper).unwrap();
        }
        self.with_env("RUSTC_WORKSPACE_WRAPPER", wrapper)
            .with_env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures"))
            .with_env("CARGO_INCREMENTAL", "0")
            .with_env("CARGO_PROFILE_DEV_DEBUG", "false")
    }
}

/// Files.
impl Checkout {
    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    /// Writes each file of a [fixture].
    pub(crate) fn apply(&self, fixture: &str) {
        let manifest = fs::read_to_string(self.path("Cargo.toml")).ok();
        for (path, text) in fixture::files(fixture, manifest) {
            self.write(&path, text);
        }
    }

    #[track_caller]
    pub(crate) fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    /// Replaces the first `old`, which must be there.
    #[track_caller]
    pub(crate) fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no `{old}` in {path}:\n{text}");
        self.write(path, text.replacen(old, new, 1));
    }

    #[track_caller]
    pub(crate) fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }
}

/// Git. Each of these must succeed.
impl Checkout {
    /// Gives what it printed, without the last line's end.
    #[track_caller]
    pub(crate) fn git(&self, arguments: &str) -> String {
        self.run("git", arguments).succeeds().stdout.trim_end().to_owned()
    }

    /// A new worktree on a new branch, which starts at this checkout's `HEAD`.
    #[track_caller]
    pub(crate) fn worktree(&self, branch: &str) -> Checkout {
        let worktree = self.beside(&branch.replace('/', "-"));
        self.git(&format!("worktree add --quiet -b {branch} '{}'", worktree.root.display()));
        worktree
    }

    #[track_caller]
    pub(crate) fn remove_worktree(&self, worktree: &Checkout) {
        self.git(&format!("worktree remove --force '{}'", worktree.root.display()));
    }

    /// Commits every file.
    #[track_caller]
    pub(crate) fn commit(&self, message: &str) {
        self.git("add --all");
        Run::of(self.command("git").args(["commit", "--allow-empty", "-qm", message])).succeeds();
    }

    #[track_caller]
    pub(crate) fn merge(&self, branch: &str) {
        self.git(&format!("merge --quiet --no-edit {branch}"));
    }

    #[track_caller]
    pub(crate) fn rebase(&self, branch: &str) {
        self.git(&format!("rebase --quiet --autostash {branch}"));
    }

    #[track_caller]
    pub(crate) fn squash(&self, branch: &str) {
        self.git(&format!("merge --quiet --squash {branch}"));
        self.commit(&format!("Squash {branch}"));
    }
}

/// Programs. Arguments are split at spaces, except between quotes.
impl Checkout {
    #[track_caller]
    pub(crate) fn keelson(&self, arguments: &str) -> Run {
        Run::of(&mut self.keelson_command(arguments))
    }

    /// Starts a command that waits, such as `inbox --wait`.
    pub(crate) fn spawn(&self, arguments: &str) -> Running {
        Running::start(&mut self.keelson_command(arguments))
    }

    /// The output of a command that must succeed, with `--format json`.
    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> Value {
        self.keelson(&format!("--format json {arguments}")).succeeds().json()
    }

    /// What `check`, `impact` or another query lists, whether or not it exits 1.
    #[track_caller]
    pub(crate) fn findings(&self, arguments: &str) -> Findings {
        self.keelson(&format!("--format json {arguments}")).findings()
    }

    #[track_caller]
    pub(crate) fn check(&self) -> Findings {
        self.findings("check")
    }

    /// What `check` finds in process, which the server must find too.
    #[track_caller]
    pub(crate) fn check_both_ways(&self) -> Findings {
        let findings = Checkout { is_served: false, ..self.clone() }.check();
        assert_eq!(self.served().check(), findings, "the server differs from `--no-server`");
        findings
    }

    #[track_caller]
    pub(crate) fn cargo(&self, arguments: &str) -> Run {
        self.sharing_target().run(env!("CARGO"), arguments)
    }

    /// An editor, initialised in this folder.
    #[track_caller]
    pub(crate) fn lsp(&self) -> Client {
        self.lsp_with(json!({}))
    }

    /// `parameters` replace those of `initialize` that they name.
    #[track_caller]
    pub(crate) fn lsp_with(&self, parameters: Value) -> Client {
        Client::start(self.served(), parameters)
    }

    #[track_caller]
    pub(crate) fn run(&self, program: &str, arguments: &str) -> Run {
        Run::of(self.command(program).args(words(arguments)))
    }

    pub(crate) fn keelson_command(&self, arguments: &str) -> Command {
        let mut command = self.command(binary());
        if self.is_served {
            self.stop_server_at_end();
        } else {
            command.arg("--no-server");
        }
        command.args(words(arguments));
        command
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = self.sandbox.command(program, &self.root);
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Also asks from the first checkout, since this one may be gone by then.
    pub(crate) fn stop_server_at_end(&self) {
        let mut stops = self.sandbox.stops.lock().unwrap();
        for checkout in [self, &self.beside("repo")] {
            let mut stop = checkout.command(binary());
            stop.arg("stop");
            if !stops.iter().any(|it| format!("{it:?}") == format!("{stop:?}")) {
                stops.push(stop);
            }
        }
    }
}

fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for char in line.chars() {
        match (quote, char) {
            (None, ' ') => words.extend(word.take()),
            (None, '\'' | '"') => (quote, word) = (Some(char), Some(word.unwrap_or_default())),
            (Some(open), _) if char == open => quote = None,
            _ => word.get_or_insert_default().push(char),
        }
    }
    assert!(quote.is_none(), "a quote is not closed in: {line}");
    words.extend(word);
    words
}
