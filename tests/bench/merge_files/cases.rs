//! Finds the Rust and Cargo files that conflict when a repository's merges are made again.

use std::{collections::BTreeMap, env, fs, path::Path, process::Command};

use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Case {
    /// The merge and the path.
    pub(super) name: String,
    pub(super) path: String,
    pub(super) base: String,
    pub(super) ours: String,
    pub(super) theirs: String,
    pub(super) committed: String,
}

impl Case {
    pub(super) fn kind(&self) -> &'static str {
        kind_of(&self.path).unwrap_or_default()
    }
}

/// `BENCH_CASES` names a folder that keeps them between runs.
pub(super) fn of(repository: &Path) -> Result<Vec<Case>> {
    let name = keelson_model::stable_id([&*repository.to_string_lossy()]);
    let kept = env::var_os("BENCH_CASES").map(|folder| Path::new(&folder).join(name + ".json"));
    if let Some(json) = kept.as_ref().and_then(|path| fs::read(path).ok()) {
        return Ok(serde_json::from_slice(&json)?);
    }
    let cases = find(repository)?;
    kept.map(|path| fs::write(path, serde_json::to_vec(&cases)?)).transpose()?;
    Ok(cases)
}

/// Each set of three versions once. A merge whose blobs the repository lacks is passed over.
fn find(repository: &Path) -> Result<Vec<Case>> {
    let scratch = tempfile::tempdir()?;
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(repository).args(arguments).env("GIT_NO_LAZY_FETCH", "1");
        git.env("GIT_OBJECT_DIRECTORY", scratch.path());
        let output = git
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", repository.join("objects"))
            .output()
            .ok()?;
        String::from_utf8(output.stdout)
            .ok()
            .filter(|_| matches!(output.status.code(), Some(0 | 1)))
    };
    let merges = git(&["rev-list", "--min-parents=2", "--max-parents=2", "--parents", "HEAD"]);
    let mut cases = BTreeMap::new();
    for line in merges.unwrap_or_default().lines() {
        let [merge, ours, theirs] = Vec::from_iter(line.split(' '))[..] else { continue };
        let Some(output) =
            git(&["merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs])
        else {
            continue;
        };
        let entries = output.split('\0').filter_map(|entry| entry.split_once('\t'));
        for stages in Vec::from_iter(entries).chunk_by(|a, b| a.1 == b.1) {
            let &[(base, path), (ours, _), (theirs, _)] = stages else { continue };
            let ids = [base, ours, theirs]
                .map(|stage| stage.split(' ').nth(1).unwrap_or_default().to_owned());
            let read = || {
                kind_of(path)?;
                let [base, ours, theirs] = ids.each_ref().map(|id| git(&["cat-file", "blob", id]));
                let name = format!("{merge}:{path}");
                let committed =
                    git(&["cat-file", "blob", &name]).filter(|it| !it.contains("\n<<<<<<< "))?;
                Some(Case {
                    name,
                    path: path.to_owned(),
                    base: base?,
                    ours: ours?,
                    theirs: theirs?,
                    committed,
                })
            };
            cases.extend(read().map(|case| (ids.clone(), case)));
        }
    }
    Ok(cases.into_values().collect())
}

fn kind_of(path: &str) -> Option<&'static str> {
    [".rs", "Cargo.toml", "Cargo.lock"].into_iter().find(|kind| path.ends_with(kind))
}
