//! Runs the team's commands on a commit, in a scratch worktree and with no secrets.

use std::{env, ffi::OsString, path::PathBuf};

use anyhow::{Result, ensure};
use keelson_exec::{Deadline, Scratch};
use keelson_model::{LandConfig, one_line};
use keelson_workspace::{CommitId, ledger_credentials};

const OUTPUT_BYTES: u64 = 64 << 10;
const DISK_FULL: &str = "No space left on device";

/// Variables that are passed on by these names, or by these starts if they end in `_`.
const PASSED: &[&str] = &[
    "CARGO_",
    "HOME",
    "LANG",
    "LANGUAGE",
    "LC_",
    "PATH",
    "RUSTC",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WRAPPER",
    "RUSTDOC",
    "RUSTDOCFLAGS",
    "RUSTFLAGS",
    "RUSTUP_",
];
/// Words that hold one of those back. Cargo sets the last three for a program that it runs.
const WITHHELD: &[&str] =
    &["AUTH", "CREDENTIAL", "KEY", "PASSWORD", "SECRET", "TOKEN", "MAKEFLAGS", "MANIFEST", "PKG"];

pub(super) struct Gate<'a> {
    /// Keelson's folder for the gate's lock and builds.
    state: PathBuf,
    host: PathBuf,
    announce: &'a dyn Fn(&str),
    names: &'a [String],
}

pub(super) enum Failure {
    Command {
        command: String,
        status: String,
        output: String,
    },
    Timeout {
        command: String,
        after: String,
    },
    /// Nothing more may be told of it.
    Hidden,
}

impl<'a> Gate<'a> {
    pub(super) fn new(state: PathBuf, host: PathBuf, announce: &'a dyn Fn(&str)) -> Gate<'a> {
        Gate { state, host, announce, names: &[] }
    }

    /// Messages give these in place of the commands that are run.
    pub(super) fn named(self, names: &'a [String]) -> Gate<'a> {
        Gate { names, ..self }
    }

    /// `base` is the branch's name and tip, and `subject` says for a person what `commit` is.
    pub(super) fn run(
        &self,
        config: &LandConfig,
        commit: CommitId,
        base: (&str, CommitId),
        subject: &str,
    ) -> Result<Option<Failure>> {
        if config.commands().next().is_none() {
            return Ok(None);
        }
        let mut scratch = Scratch::lock(
            &self.state,
            &self.host,
            &Deadline::after(std::time::Duration::MAX),
            self.announce,
        )?;
        scratch.check_out_as_repository(&commit.to_string(), (base.0, &base.1.to_string()))?;
        let withheld = ledger_credentials();
        let mut variables = Vec::from_iter(env::vars_os());
        variables.retain(|(name, value)| {
            is_passed(name, value, &config.env) && withheld.iter().all(|it| name != it)
        });
        for (at, command) in config.commands().enumerate() {
            let is_hidden = at >= config.gate.len();
            let shown = one_line(self.names.get(at).map_or(command, |it| it));
            let name = if is_hidden { "a hidden check".to_owned() } else { format!("`{shown}`") };
            (self.announce)(&format!("running {name} on {subject}"));
            let shell = scratch.shell(&format!("exec 2>&1\n{command}"), variables.clone());
            let (command, deadline) = (shown, Deadline::after(config.timeout));
            let failure = match shell.keeping_last(OUTPUT_BYTES).run(&deadline) {
                Ok(output) if output.status.success() => continue,
                Ok(ended) => {
                    let output = String::from_utf8_lossy(&[ended.stdout, ended.stderr].concat())
                        .into_owned();
                    ensure!(
                        !output.contains(DISK_FULL),
                        "the disk is full, so {name} could not run: free some space"
                    );
                    let output = output.replace(&format!("{}/", scratch.tree().display()), "");
                    Failure::Command { command, status: ended.status.to_string(), output }
                }
                Err(_) if deadline.has_passed() => Failure::Timeout {
                    command,
                    after: humantime::format_duration(config.timeout).to_string(),
                },
                Err(error) => return Err(error),
            };
            return Ok(Some(if is_hidden { Failure::Hidden } else { failure }));
        }
        Ok(None)
    }
}

fn is_passed(name: &OsString, value: &OsString, named: &[String]) -> bool {
    let name = name.to_string_lossy();
    let is_setting =
        PASSED.iter().any(|&it| name == it || it.ends_with('_') && name.starts_with(it));
    let is_secret = name.split('_').any(|word| WITHHELD.contains(&word));
    let value = value.to_string_lossy();
    let has_login = value.split_once("://").is_some_and(|(_, rest)| {
        rest.split('/').next().is_some_and(|host| host.contains('@') && host.contains(':'))
    });
    named.iter().any(|it| *it == name) || is_setting && !is_secret && !has_login
}
