//! `keelson merge-file`: git's merge driver for Rust and Cargo's files.

mod driver;

use std::{fs, path::Path, process::ExitCode, thread, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use keelson_exec::{Deadline, Process};
use keelson_merge::{Language, Outcome, STACK_BYTES, Sides};
use serde::Serialize;

use crate::{args::MergeFileArgs, output::Output, render};

/// Git looks at so many bytes to tell whether a file is text.
const BINARY_PROBE: usize = 8_000;
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Serialize)]
struct Merged {
    /// If not, the file has conflict markers.
    clean: bool,
}

pub(crate) fn run(args: &MergeFileArgs, directory: &Path, output: Output) -> Result<ExitCode> {
    let given = Sides { base: &args.base, ours: &args.ours, theirs: &args.theirs };
    let Some(paths) = given.map(Option::as_ref).transpose() else {
        return output.reply(driver::set(directory, args.install)?, render::done);
    };
    let paths = paths.map(|path| directory.join(path));
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let bytes =
        Sides { base: read(&paths.base)?, ours: read(&paths.ours)?, theirs: read(&paths.theirs)? };
    let name = args.path.clone().unwrap_or_else(|| paths.ours.to_string_lossy().into_owned());

    let (merged, clean) = merge(Language::of(&name), &bytes, args, directory)?;
    let target = paths.ours.canonicalize()?;
    let draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(directory))?;
    let written = fs::write(&draft, merged)
        .and_then(|()| fs::set_permissions(&draft, target.metadata()?.permissions()))
        .and_then(|()| Ok(draft.persist(&target)?));
    written.with_context(|| format!("cannot write {}", paths.ours.display()))?;
    output.reply(Merged { clean }, |_| String::new())?;
    Ok(ExitCode::from(u8::from(!clean)))
}

/// The merged file, and whether it is clean.
fn merge(
    language: Option<Language>,
    bytes: &Sides<Vec<u8>>,
    args: &MergeFileArgs,
    directory: &Path,
) -> Result<(Vec<u8>, bool)> {
    if bytes.iter().any(|it| it.iter().take(BINARY_PROBE).any(|&byte| byte == 0)) {
        // As git has it, a binary file conflicts and stays ours.
        return Ok((bytes.ours.clone(), false));
    }
    let by_lines = merge_lines(bytes.as_ref().map(Vec::as_slice), args, directory)?;
    let texts = bytes.as_ref().map(|it| str::from_utf8(it).ok()).transpose();
    // Lines of a lock file can merge cleanly into one that Cargo rejects.
    let language = language.filter(|&it| !by_lines.1 || it == Language::LockFile);
    let Some((language, texts)) = language.zip(texts) else { return Ok(by_lines) };
    let outcome = thread::scope(|scope| {
        let merging = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || language.merge(texts))?;
        merging.join().map_err(|_| anyhow!("Keelson has a bug, at the place named above"))
    })?;
    match outcome {
        Outcome::Merged(text) => Ok((text.into_bytes(), true)),
        Outcome::Conflict(_) if by_lines.1 => Ok(by_lines),
        Outcome::Conflict(narrowed) => {
            let marked = merge_lines(narrowed.as_strs().map(str::as_bytes), args, directory)?;
            Ok(if marked.1 { by_lines } else { marked })
        }
    }
}

/// Git writes the markers, so that they follow the user's `merge.conflictStyle`.
fn merge_lines(
    bytes: Sides<&[u8]>,
    args: &MergeFileArgs,
    directory: &Path,
) -> Result<(Vec<u8>, bool)> {
    let folder = tempfile::tempdir()?;
    let mut git = Process::new("git", directory).args(["merge-file", "--stdout"]);
    git = git.args([format!("--marker-size={}", args.marker_size)]);
    for (name, bytes) in [("ours", bytes.ours), ("base", bytes.base), ("theirs", bytes.theirs)] {
        let path = folder.path().join(name);
        fs::write(&path, bytes)?;
        git = git.args(["-L", name]).args([path]);
    }
    let output = git.run(&Deadline::after(TIMEOUT))?;
    match output.status.code() {
        Some(conflicts @ 0..=127) => Ok((output.stdout, conflicts == 0)),
        _ => bail!("git cannot merge it: {}", String::from_utf8_lossy(&output.stderr).trim()),
    }
}
