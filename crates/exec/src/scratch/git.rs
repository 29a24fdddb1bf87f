//! Git in a worker's worktree, writing only to the scratch folder.

use std::{
    path::{Path, PathBuf},
    process::Output,
};

use anyhow::{Result, bail, ensure};

use crate::{Deadline, Process};

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "user.name=Keelson",
    "user.email=keelson@localhost",
];

pub(super) struct Git<'a> {
    pub(super) root: &'a Path,
    pub(super) index: PathBuf,
    pub(super) objects: PathBuf,
    pub(super) deadline: &'a Deadline,
}

impl Git<'_> {
    /// The merged tree, and the paths in conflict.
    pub(super) fn merge(&self, ours: &str, theirs: &str) -> Result<(String, Vec<String>)> {
        let options = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        let output = self.output(&[&options[..], &[ours, theirs]].concat())?;
        let mut fields = fields(&output).into_iter();
        match fields.next().filter(|_| matches!(output.status.code(), Some(0 | 1))) {
            Some(tree) => Ok((tree, fields.collect())),
            None => bail!("`git merge-tree`, of git 2.38 or later, failed: {}", stderr(&output)),
        }
    }

    pub(super) fn commit(&self, tree: &str, parents: &[&str]) -> Result<String> {
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", "-m", "Scratch", tree];
        arguments.extend(parents.iter().flat_map(|&parent| ["-p", parent]));
        self.run(&arguments)
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = successful(self.output(arguments)?, self.root)?;
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
    }

    /// For a command that is given `-z`.
    pub(super) fn list(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(fields(&successful(self.output(arguments)?, self.root)?))
    }

    fn output(&self, arguments: &[&str]) -> Result<Output> {
        let git = command(self.root, arguments).env("GIT_INDEX_FILE", &self.index);
        git.env("GIT_OBJECT_DIRECTORY", &self.objects).run(self.deadline)
    }
}

/// Lists with the repository's own index and objects, as a submodule needs. It must only read.
pub(super) fn list_in(root: &Path, arguments: &[&str], deadline: &Deadline) -> Result<Vec<String>> {
    let git = command(root, arguments).env("GIT_OPTIONAL_LOCKS", "0");
    Ok(fields(&successful(git.run(deadline)?, root)?))
}

fn command(root: &Path, arguments: &[&str]) -> Process {
    let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
    Process::new("git", root).args(settings).args(arguments)
}

fn successful(output: Output, root: &Path) -> Result<Output> {
    ensure!(output.status.success(), "git failed in {}: {}", root.display(), stderr(&output));
    Ok(output)
}

fn fields(output: &Output) -> Vec<String> {
    let text = String::from_utf8_lossy(&output.stdout);
    text.split('\0').filter(|field| !field.is_empty()).map(str::to_owned).collect()
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().to_owned()
}
