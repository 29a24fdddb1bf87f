//! `doctor`: what is connected, what is not, and the command that fixes it.

use std::{
    env, fs,
    path::Path,
    process::Command,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use keelson_exec::{Deadline, Process};
use keelson_model::{
    Timestamp, count, list,
    request::{Examine, Health},
};
use keelson_records::shell_command;
use serde::Serialize;

use crate::{
    agent_hook::{
        self,
        log::{Entry, Outcome},
    },
    args::Client,
    backend::{self, Backend},
    git_hook::{self, Installation},
    render,
    setup::{self, Connection},
};

#[derive(Serialize)]
pub(crate) struct Diagnosis {
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    state: State,
    detail: String,
    /// The command that fixes it, where one does.
    #[serde(rename = "mend")]
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Ok,
    /// Not connected, which may be as its user wants it.
    Off,
    Problem,
}

/// The first whose `merge-tree` writes a tree, which `land` and `break verify` need.
const OLDEST_GIT: (u32, u32) = (2, 38);

impl Diagnosis {
    pub(crate) fn has_problem(&self) -> bool {
        self.checks.iter().any(|it| it.state == State::Problem)
    }
}

pub(crate) fn examine(mut backend: Backend) -> Diagnosis {
    let mut checks = vec![binary()];
    match backend.query(Examine {}) {
        Ok(health) => checks.extend(engine(health, backend.repository.is_git())),
        Err(error) => checks.push(Check::new("repository", State::Problem, error)),
    }
    if let Some(root) = backend.root().ok().filter(|_| backend.repository.is_git()) {
        let clients =
            [Client::ClaudeCode, Client::Cursor, Client::Codex, Client::Gemini, Client::Opencode];
        checks.extend(clients.map(|it| client(it, &root).unwrap_or_else(failed(it.name()))));
        checks.push(git(&backend).unwrap_or_else(failed("git")));
        checks.extend(hooks(&root));
        checks.extend(last_hook(&root));
    }
    Diagnosis { checks }
}

pub(crate) fn describe(Diagnosis { checks }: &Diagnosis) -> String {
    let row = |Check { name, state, detail, fix }: &Check| {
        let state = match state {
            State::Ok => "ok",
            State::Off => "off",
            State::Problem => "PROBLEM",
        };
        let fix = fix.as_ref().map(|command| format!("; run `{command}`"));
        [state.to_owned(), (*name).to_owned(), format!("{detail}{}", fix.unwrap_or_default())]
    };
    render::table(checks.iter().map(row))
}

/// Clients' configuration names the binary without a path, so that it can be committed.
fn binary() -> Check {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|it| it.join("keelson")).find(|it| it.is_file());
    let running = env::current_exe().and_then(|it| it.canonicalize()).unwrap_or_default();
    let detail = match found {
        Some(found) if found.canonicalize().is_ok_and(|it| it == running) => {
            let detail = format!("{} at {}", env!("CARGO_PKG_VERSION"), found.display());
            return Check::new("binary", State::Ok, detail);
        }
        Some(other) => format!("clients would run another keelson, {}", other.display()),
        None => "keelson is not on PATH, so no client can run it".to_owned(),
    };
    let folder = running.parent().unwrap_or(&running).display().to_string();
    let export = format!("export PATH='{}':\"$PATH\"", folder.replace('\'', r"'\''"));
    Check::new("binary", State::Problem, detail).fixed_by(export)
}

fn engine(health: Health, is_git: bool) -> Vec<Check> {
    let Health { worker, base, files, crates, .. } = &health;
    let size = format!("{} in {}", count(*files, "Rust file"), count(*crates, "crate"));
    let problem = |name, detail: String| Check::new(name, State::Problem, detail);
    let repository = match base {
        _ if !is_git => problem("repository", format!("{size}, and no git, so no other workers"))
            .fixed_by("git init"),
        Some(base) => {
            let detail = format!("{size}; you are `{worker}`, and the base branch is `{base}`");
            Check::new("repository", State::Ok, detail)
        }
        None => problem(
            "repository",
            format!("{size}, and no base branch: make a commit, or set `base` in keelson.toml"),
        ),
    };
    let server = match health.server {
        Some(pid) => Check::new("server", State::Ok, format!("process {pid}")),
        None => Check::new(
            "server",
            State::Off,
            "not reachable, so each command reads the repository by itself, which is slower",
        )
        .fixed_by("keelson serve"),
    };
    let ledger = match health.ledger_error {
        Some(error) => problem("ledger", error),
        None => Check::new("ledger", State::Ok, "claims and notices can be stored"),
    };
    let mut checks = vec![repository, server, ledger];
    checks.extend(health.config_error.map(|it| problem("configuration", it)));
    checks.extend(health.problems.into_iter().map(|it| problem("engine", it)));
    checks.extend(health.needs_init.then(|| {
        let detail = "with a target folder copied from another worktree, `#[decision]` would check that \
             worktree's documents";
        problem("cargo", detail.to_owned()).fixed_by("keelson init")
    }));
    checks
}

fn client(client: Client, root: &Path) -> Result<Check> {
    let Connection { present, wanted, files } = setup::connection(root, client)?;
    let (name, setup) = (client.name(), format!("keelson setup {}", client.name()));
    if present == 0 {
        return Ok(Check::new(name, State::Off, "not set up in this project").fixed_by(setup));
    }
    if present < wanted {
        let detail = format!("has {present} of its {wanted} entries");
        return Ok(Check::new(name, State::Problem, detail).fixed_by(setup));
    }
    let lacks_tls = |file: &&&str| {
        fs::read_to_string(root.join(file))
            .is_ok_and(|it| it.contains("PGPASSWORD") && !it.contains("PGSSLMODE"))
    };
    if let Some(file) = files.iter().find(lacks_tls) {
        let detail = format!(
            "its MCP server would get no `PGSSL*` variable: delete Keelson's entry from {file}"
        );
        return Ok(Check::new(name, State::Problem, detail).fixed_by(setup));
    }
    if let left_out @ [_, ..] = &outside_sparse_checkout(root, &files)[..] {
        let detail = "outside the sparse checkout, so new worktrees lack it";
        let add = shell_command("git sparse-checkout add", left_out, "");
        return Ok(Check::new(name, State::Problem, detail).fixed_by(add));
    }
    let mut status = Command::new("git");
    status.args(["--no-optional-locks", "status", "--porcelain", "--ignored", "--"]).args(&files);
    if !status.current_dir(root).output()?.stdout.is_empty() {
        let (detail, files) = ("not committed, so new worktrees lack it", files.join(" "));
        let commit = format!("git add -f {files} && git commit -m 'Connect Keelson' {files}");
        return Ok(Check::new(name, State::Problem, detail).fixed_by(commit));
    }
    Ok(Check::new(name, State::Ok, format!("set up in {}", list(files))))
}

/// The top folder or file of each that a sparse checkout leaves out. Git knows from 2.41.
fn outside_sparse_checkout<'a>(root: &Path, files: &[&'a str]) -> Vec<&'a str> {
    if git_hook::git(root, &["config", "--type=bool", "core.sparseCheckout"]).ok().as_deref()
        != Some("true\n")
    {
        return Vec::new();
    }
    let check = Process::new("git", root).args(["sparse-checkout", "check-rules"]);
    let output =
        check.input(files.join("\n").into()).run(&Deadline::after(Duration::from_secs(10)));
    let Some(output) = output.ok().filter(|it| it.status.success()) else { return Vec::new() };
    let kept = String::from_utf8_lossy(&output.stdout);
    let left_out = files.iter().filter(|file| kept.lines().all(|line| line != **file));
    let mut tops = Vec::from_iter(left_out.filter_map(|file| file.split('/').next()));
    tops.dedup();
    tops
}

fn git(backend: &Backend) -> Result<Check> {
    let printed = git_hook::git(&backend.directory, &["--version"])?;
    let version = printed.split_whitespace().nth(2).unwrap_or_default();
    let mut numbers = version.split('.').filter_map(|it| it.parse().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|it| it < OLDEST_GIT) {
        let (major, minor) = OLDEST_GIT;
        let detail = format!("{version} is too old: install git {major}.{minor} or later");
        return Ok(Check::new("git", State::Problem, detail));
    }
    Ok(match git_hook::installation(backend)? {
        Installation::Runs => Check::new("git", State::Ok, "a commit to a frozen file is refused"),
        Installation::Absent => {
            Check::new("git", State::Off, "no pre-commit hook").fixed_by("keelson setup git")
        }
        Installation::Inactive(command) => {
            let detail = "the pre-commit hook is set up, but git does not run it in this worktree";
            Check::new("git", State::Problem, detail).fixed_by(command)
        }
        Installation::Impossible(cause) => {
            Check::new("git", State::Off, format!("no pre-commit hook: {cause}"))
        }
    })
}

/// Hooks are silent on their faults, so this is where those show.
fn hooks(root: &Path) -> Option<Check> {
    if !backend::is_in_project(root) {
        let detail = "agents' hooks do nothing at the repository's root, which has no Cargo.toml or \
             keelson.toml";
        return Some(Check::new("hooks", State::Problem, detail).fixed_by("keelson init"));
    }
    let probe = agent_hook::memory_folder().and_then(|it| Ok(tempfile::tempfile_in(it)?));
    probe.err().map(|error| {
        let detail = format!(
            "agents' hooks say nothing after edits, since they cannot record what they have said \
             ({error:#}); allow writes to {}",
            env::temp_dir().display()
        );
        Check::new("hooks", State::Problem, detail)
    })
}

fn last_hook(root: &Path) -> Option<Check> {
    // A worktree inside this one is another's.
    let is_here =
        |folder: &Path| folder.ancestors().find(|it| it.join(".git").exists()) == Some(root);
    let Entry { at, event, outcome, .. } = Entry::last(is_here)?;
    let (state, outcome) = match outcome {
        Outcome::Answered => (State::Ok, "answered".to_owned()),
        Outcome::Silent(reason) => (State::Ok, format!("said nothing: {reason}")),
        Outcome::Failed(reason) => (State::Problem, format!("failed, and said nothing: {reason}")),
    };
    let (event, age) = (
        event.unwrap_or("an event".to_owned()),
        Timestamp::from(SystemTime::now()).distance_from(at),
    );
    let log = agent_hook::log::path().ok()?;
    let detail = format!("{event}, {age} ago, {outcome}; {} has the earlier ones", log.display());
    Some(Check::new("last hook", state, render::printable(&detail)))
}

fn failed(name: &'static str) -> impl Fn(anyhow::Error) -> Check {
    move |error| Check::new(name, State::Problem, format!("{error:#}"))
}

impl Check {
    fn new(name: &'static str, state: State, detail: impl ToString) -> Check {
        Check { name, state, detail: detail.to_string(), fix: None }
    }

    fn fixed_by(self, command: impl Into<String>) -> Check {
        Check { fix: Some(command.into()), ..self }
    }
}
