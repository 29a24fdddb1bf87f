//! Git's side of `hook pre-commit`: what is staged, and adding the call to a hook.
//!
//! It asks the `git` that runs the hook, since `commit -a` and `commit PATH` stage into an index
//! that only git's own environment names.

mod lefthook;
mod site;

use std::{
    fs,
    io::ErrorKind,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use keelson_exec::Change;
use keelson_model::request::{Done, Staged};

use self::site::Site;
use crate::{
    backend::Backend,
    receipt::{Receipt, ReceiptFile},
};

const COMMAND: &str = "keelson hook pre-commit";
/// Only a refusal stops the commit: a fault of Keelson's own, or its absence, must not.
const CALL: &str =
    "if command -v keelson >/dev/null; then keelson hook pre-commit || test $? -ne 1 || exit 1; fi";

/// Nothing while a merge, revert, cherry-pick or rebase is being concluded: those always pass.
pub(crate) fn staged(directory: &Path) -> Result<Vec<Staged>> {
    for state in ["MERGE_HEAD", "REVERT_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"] {
        if git_path(directory, state)?.exists() {
            return Ok(Vec::new());
        }
    }
    let raw = git(
        directory,
        &[
            "-c",
            "diff.relative=false",
            "diff",
            "--cached",
            "--raw",
            "-z",
            "--no-abbrev",
            "--no-renames",
        ],
    )?;
    let fields: Vec<_> = raw.split('\0').collect();
    let staged = fields.chunks_exact(2).map(|entry| {
        let id = |at| {
            entry[0]
                .split(' ')
                .nth(at)
                .filter(|id| id.bytes().any(|it| it != b'0'))
                .map(str::to_owned)
        };
        Staged { path: entry[1].into(), before: id(2), after: id(3) }
    });
    Ok(staged.collect())
}

/// Both `setup git` and `hook install`.
pub(crate) fn install(backend: &Backend, undo: bool) -> Result<Done> {
    let (site, writer) = (Site::find(backend, undo)?, backend.writer()?);
    let (path, shown) = (&site.path, site.path.display());
    let before = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => {
            Some(read.with_context(|| format!("cannot add to {shown}; have it run `{COMMAND}`"))?)
        }
    };
    let (text, receipts) =
        (before.as_deref().unwrap_or(site.blank()), ReceiptFile::of(&writer, path)?);
    let without_call =
        |text: &str| String::from_iter(text.split_inclusive('\n').filter(|it| !it.contains(CALL)));
    let (after, receipt) = match (undo, text.contains(CALL)) {
        (false, true) => return Ok(Done::saying(format!("{shown} already runs Keelson."))),
        (true, false) => return Ok(Done::saying(format!("{shown} does not run Keelson."))),
        (true, true) => {
            let remainder = without_call(text);
            (receipts.for_remainder(&remainder).map_or(Some(remainder), |it| it.original), None)
        }
        (false, false) => {
            let after = site.with_call(text).with_context(|| format!("cannot add to {shown}"))?;
            let remainder = without_call(&after);
            (Some(after), Some(Receipt { original: before.clone(), remainder, made_folder: false }))
        }
    };
    let hook = Change::at(path, before.as_deref(), after.as_deref())?.with_mode(0o777);
    writer.apply(&backend.directory, &[receipts.replace(receipt)?, hook])?;
    Ok(Done::saying(match undo {
        true => format!("Took Keelson out of {shown}."),
        false => format!("Added Keelson to {shown}.{}", site.next_step(is_executable(path))),
    }))
}

pub(crate) enum Installation {
    Runs,
    Absent,
    /// The call is in place, but git does not reach it until this command has run.
    Inactive(String),
    /// Why `setup git` would refuse.
    Impossible(String),
}

pub(crate) fn installation(backend: &Backend) -> Result<Installation> {
    let site = Site::find(backend, true)?;
    if !fs::read_to_string(&site.path).is_ok_and(|it| it.contains(COMMAND)) {
        let refusal = Site::find(backend, false).err();
        return Ok(
            refusal.map_or(Installation::Absent, |it| Installation::Impossible(it.to_string()))
        );
    }
    let hook = git_path(&backend.directory, "hooks/pre-commit")?;
    Ok(if is_executable(&hook) {
        Installation::Runs
    } else {
        Installation::Inactive(site.activation(&hook))
    })
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0)
}

fn git_path(directory: &Path, name: &str) -> Result<PathBuf> {
    Ok(directory.join(git(directory, &["rev-parse", "--git-path", name])?.trim_end_matches('\n')))
}

pub(crate) fn git(directory: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .current_dir(directory)
        .output()
        .context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
