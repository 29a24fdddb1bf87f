//! Git's side of `hook pre-commit`: what is staged, and the hook's file.
//!
//! It asks the `git` that runs the hook, since `commit -a` and `commit PATH` stage into an index
//! that only git's own environment names.

use std::{
    fs,
    io::ErrorKind,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use keelson_exec::Change;
use keelson_model::request::{Done, Staged};

use crate::{
    backend::Backend,
    receipt::{Receipt, ReceiptFile},
};

const SHEBANG: &str = "#!/bin/sh\n";
/// Only a refusal stops the commit: a fault of Keelson's own, or its absence, must not.
const CALL: &str = "if command -v keelson >/dev/null; then keelson hook pre-commit || test $? -ne 1 || exit 1; fi\n";

/// Nothing while a merge, revert, cherry-pick or rebase is being concluded: those always pass.
pub(crate) fn staged(directory: &Path) -> Result<Vec<Staged>> {
    for state in ["MERGE_HEAD", "REVERT_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply"] {
        if git_path(directory, state)?.exists() {
            return Ok(Vec::new());
        }
    }
    let raw = git(
        directory,
        &["diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative"],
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

/// Git resolves the hook's path, so `core.hooksPath` holds.
pub(crate) fn install(backend: &Backend, undo: bool) -> Result<Done> {
    let path = git_path(&backend.directory, "hooks/pre-commit")?;
    let (shown, writer) = (path.display(), backend.writer()?);
    let before = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        read => Some(read.with_context(|| {
            format!("cannot add to {shown}; have it run `keelson hook pre-commit`")
        })?),
    };
    let (script, receipts) =
        (before.as_deref().unwrap_or(SHEBANG), ReceiptFile::of(&writer, &path)?);
    let (after, receipt) = match (undo, script.contains(CALL)) {
        (false, true) => return Ok(Done::saying(format!("{shown} already runs Keelson."))),
        (true, false) => return Ok(Done::saying(format!("{shown} does not run Keelson."))),
        (true, true) => {
            let remainder = script.replacen(CALL, "", 1);
            (receipts.for_remainder(&remainder).map_or(Some(remainder), |it| it.original), None)
        }
        (false, false) => {
            let after = with_call(script).with_context(|| format!("cannot add to {shown}"))?;
            let remainder = after.replacen(CALL, "", 1);
            (Some(after), Some(Receipt { original: before.clone(), remainder, made_folder: false }))
        }
    };
    let hook = Change::at(&path, before.as_deref(), after.as_deref())?.with_mode(0o777);
    writer.apply(&backend.directory, &[receipts.replace(receipt)?, hook])?;
    let is_disabled = path.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 == 0);
    let caveat = if is_disabled { " Git ignores it until it is executable." } else { "" };
    Ok(Done::saying(format!(
        "{} {shown}.{caveat}",
        if undo { "Took Keelson out of" } else { "Added Keelson to" }
    )))
}

pub(crate) fn is_installed(directory: &Path) -> Result<bool> {
    let script = fs::read_to_string(git_path(directory, "hooks/pre-commit")?);
    Ok(script.is_ok_and(|it| it.contains("keelson hook pre-commit")))
}

/// The call goes first, since a hook may end in `exec` or `exit`.
fn with_call(script: &str) -> Result<String> {
    ensure!(
        !script.starts_with('\u{feff}')
            && !script.lines().next().is_some_and(|it| script[it.len()..].starts_with('\r')),
        "it has CRLF line ends or a byte-order mark, which a shell cannot run; save it without them"
    );
    if !script.starts_with("#!") {
        return Ok(format!("{CALL}{script}"));
    }
    let (shebang, rest) = script.split_once('\n').unwrap_or((script, ""));
    if !shebang.split(['/', ' ']).any(|word| matches!(word, "sh" | "bash" | "dash" | "ksh" | "zsh"))
    {
        bail!(
            "it is no shell script; have it run `keelson hook pre-commit`, and stop if that exits 1"
        );
    }
    Ok(format!("{shebang}\n{CALL}{rest}"))
}

fn git_path(directory: &Path, name: &str) -> Result<PathBuf> {
    Ok(directory.join(git(directory, &["rev-parse", "--git-path", name])?.trim_end_matches('\n')))
}

fn git(directory: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .args(arguments)
        .current_dir(directory)
        .output()
        .context("cannot run git")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
