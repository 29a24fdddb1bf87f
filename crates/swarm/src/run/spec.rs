//! A specification's file, and the copy of it that agents read.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use keelson_coord::{LedgerState, runners};
use keelson_model::{Error, Timestamp};
use keelson_records::normalize;
use keelson_workspace::Repository;

use super::shared::Shared;
use crate::agent::programs;

const MAX_BYTES: u64 = 8 << 20;

pub(super) struct SpecFile {
    /// From its worktree's root, if it is in one.
    pub(super) name: String,
    pub(super) text: String,
}

impl SpecFile {
    /// A clone that is behind must not put an old text in place of the one that others work from.
    pub(super) fn require_same_as_others(
        &self,
        state: &LedgerState,
        now: Timestamp,
    ) -> Result<(), Error> {
        let differs = state.specs.get(&self.name).is_some_and(|it| it.text != self.text);
        match runners::live(state, now).find(|it| differs && it.checkout.is_in_another_clone()) {
            Some(other) => Err(Error::failed(format!(
                "the run on `{}` works from another text of {}. Join it with `keelson run` alone, or stop every runner to change the specification",
                other.machine, self.name
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn read(path: &Path, repository: &Repository) -> Result<SpecFile> {
        let cannot = || format!("cannot read the specification {}", path.display());
        let file = File::open(path).with_context(cannot)?;
        ensure!(
            file.metadata()?.len() <= MAX_BYTES,
            "a specification can have at most {} MiB: name the rest in it",
            MAX_BYTES >> 20
        );
        let text = normalize(&io::read_to_string(file.take(MAX_BYTES)).with_context(cannot)?)
            .trim()
            .to_owned()
            + "\n";
        ensure!(
            !text.trim().is_empty(),
            "the specification {} is empty: write in it what is to be built",
            path.display()
        );
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let inside = repository
            .checkouts()?
            .into_iter()
            .filter_map(|it| path.strip_prefix(it.root).ok().map(Path::to_owned));
        Ok(SpecFile {
            name: inside
                .min_by_key(|it| it.as_os_str().len())
                .unwrap_or(path)
                .display()
                .to_string(),
            text,
        })
    }
}

/// The file itself may not be committed, or may have changed since the run began.
pub(super) fn copy_of(shared: &Shared, name: &str, task: keelson_model::TaskId) -> PathBuf {
    shared.files.join(format!("specs/{task}")).join(Path::new(name).file_name().unwrap_or_default())
}

pub(super) fn write_copies(shared: &Shared) -> Result<()> {
    let state = shared.ledger.latest().state;
    let mut specs = state.specs.iter();
    specs.try_for_each(|(name, spec)| {
        programs::write(&copy_of(shared, name, spec.task), spec.text.as_bytes(), false)
    })
}

pub(super) fn changed(shared: &Shared, state: &keelson_coord::LedgerState) -> Vec<String> {
    let read =
        |name: &str| SpecFile::read(&shared.git.directory().join(name), &shared.git.repository);
    let changed = state
        .specs
        .iter()
        .filter(|(name, spec)| read(name).is_ok_and(|file| file.text != spec.text));
    changed.map(|(name, _)| name.to_owned()).collect()
}
