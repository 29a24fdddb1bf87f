//! The remote that landings are pushed to, and pull requests where it protects the base.

use std::process::Output;

use anyhow::{Result, bail, ensure};
use keelson_exec::Lock;
use keelson_workspace::CommitId;

use super::Advance;
use crate::{
    git::{self, Git},
    land::reasons::bounded,
};

/// How GitHub refuses a push to a protected branch, and one that breaks a ruleset.
const PROTECTED: [&str; 3] = ["protected branch", "gh006", "gh013"];

pub(in crate::land) struct Remote<'a> {
    pub(super) name: String,
    git: &'a Git,
    base: String,
}

impl<'a> Remote<'a> {
    pub(in crate::land) fn of(git: &'a Git, base: &str) -> Result<Remote<'a>> {
        Ok(Remote { name: git.remote_of(base)?, git, base: base.to_owned() })
    }

    /// Nothing if it has no such branch yet.
    pub(super) fn fetch(&self, lock: Option<&Lock>) -> Result<Option<CommitId>> {
        let Remote { name, base, .. } = self;
        let tracking = format!("refs/remotes/{name}/{base}");
        let _turn = git::fetch_turn();
        let output = self.run(
            &[
                &git::FETCH[..],
                &["--no-prune", "--", name, &format!("+refs/heads/{base}:{tracking}")],
            ]
            .concat(),
            lock,
        )?;
        match git::stderr(&output) {
            _ if output.status.success() => self.git.resolve(&tracking),
            cause if cause.contains("couldn't find remote ref") => Ok(None),
            cause => bail!("cannot fetch `{base}` from `{name}`: {cause}"),
        }
    }

    /// Only ever a fast-forward.
    pub(in crate::land) fn push(
        &self,
        from: CommitId,
        to: CommitId,
        lock: &Lock,
    ) -> Result<Advance> {
        let Some(cause) = self.push_as(&self.base, to, lock)? else { return Ok(Advance::Done) };
        let repository = &self.git.repository;
        Ok(match self.fetch(Some(lock)).ok().flatten() {
            Some(now) if repository.is_contained(to, now) => Advance::Done,
            Some(now) if !repository.is_contained(now, from) => Advance::Moved,
            _ if PROTECTED.iter().any(|it| cause.to_lowercase().contains(it)) => Advance::Protected,
            _ => Advance::Refused(format!(
                "`{}` rejected the push: {:.200}\n{}",
                self.name,
                cause.lines().next().unwrap_or_default().trim_end(),
                bounded(cause.lines().skip(1), 20, "  | ").trim_end()
            )),
        })
    }

    /// Pushes `commit` as `branch`, and returns the address of its pull request, new or not.
    pub(in crate::land) fn open_pull_request(
        &self,
        branch: &str,
        commit: CommitId,
        (title, body): (&str, &str),
        lock: &Lock,
    ) -> Result<String> {
        if let Some(cause) = self.push_as(branch, commit, lock)? {
            bail!("`{}` rejected the push of `{branch}`: {cause}", self.name);
        }
        let gh = git::program("gh", self.git.directory())
            .args(["pr", "create", "--base", &self.base, "--head", branch]);
        let output = git::output(
            gh.args(["--title", title, "--body", body]).env("GH_PROMPT_DISABLED", "1"),
        )?;
        let (printed, cause) = (String::from_utf8_lossy(&output.stdout), git::stderr(&output));
        ensure!(
            output.status.success() || cause.contains("already exists"),
            "`gh pr create` failed: {cause}"
        );
        let address = printed
            .split_whitespace()
            .chain(cause.split_whitespace())
            .find(|it| it.starts_with("http"));
        Ok(address.unwrap_or(printed.trim()).to_owned())
    }

    /// Returns why it was rejected, if it was.
    fn push_as(&self, branch: &str, commit: CommitId, lock: &Lock) -> Result<Option<String>> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let output = self.run(
            &["push", "--quiet", "--no-follow-tags", "--", &self.name, &refspec],
            Some(lock),
        )?;
        Ok((!output.status.success()).then(|| git::stderr(&output)))
    }

    /// A git that is killed while it writes a ref would leave that locked.
    fn run(&self, arguments: &[&str], lock: Option<&Lock>) -> Result<Output> {
        let command = self.git.command(arguments);
        git::output(match lock {
            Some(lock) => command.finishing_under(lock)?,
            None => command,
        })
    }
}
