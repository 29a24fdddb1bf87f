//! One file of a transaction: what it was, what it has become, and how to restore it.

use std::{fs, path::PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{
    Change,
    file::{self, Staged},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) path: PathBuf,
    pub(super) draft: PathBuf,
    /// Nothing for a new file.
    pub(super) original: Option<String>,
    /// Each text that the transaction may have put there. Any other is somebody's work.
    pub(super) written: Vec<Option<String>>,
    /// Its own bytes are overwritten, so a kill can leave parts of two texts.
    pub(super) is_in_place: bool,
    /// How many of the folders around it were made for it.
    pub(super) new_folders: usize,
}

/// What has become of one file.
#[derive(PartialEq)]
pub(super) enum State {
    /// The transaction has left no trace in it.
    Untouched,
    Written(Option<Vec<u8>>),
    /// Something else has written it, perhaps after the transaction did.
    Edited,
}

impl Entry {
    fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.written.iter().chain([&self.original]).flatten().map(String::as_bytes)
    }

    /// One that holds any other text was swapped out with somebody's edit in it, and stays.
    pub(super) fn remove_draft(&self) -> Result<()> {
        let is_known = |draft: &Vec<u8>| self.texts().any(|text| text.starts_with(draft));
        if file::read(&self.draft)?.as_ref().is_some_and(is_known) {
            fs::remove_file(&self.draft)?;
        }
        Ok(())
    }

    pub(super) fn state(&self) -> Result<State> {
        let Ok(current) = file::read(&self.path) else { return Ok(State::Edited) };
        let is = |bytes: &Option<Vec<u8>>, text: &Option<String>| {
            bytes.as_deref() == text.as_deref().map(str::as_bytes)
        };
        if is(&current, &self.original) || self.written.is_empty() {
            return Ok(State::Untouched);
        }
        // While its only draft is still there, the file was never replaced.
        if matches!(&self.written[..], [only @ Some(_)] if is(&file::read(&self.draft)?, only)) {
            return Ok(State::Untouched);
        }
        let is_torn = self.is_in_place && current.as_deref().is_some_and(|it| self.is_mixture(it));
        let is_written = is_torn || self.written.iter().any(|text| is(&current, text));
        Ok(if is_written { State::Written(current) } else { State::Edited })
    }

    /// Whether each byte is from one of its texts, as an overwrite that was cut short leaves them.
    fn is_mixture(&self, bytes: &[u8]) -> bool {
        let is_known = |(at, byte)| self.texts().any(|text| text.get(at) == Some(byte));
        self.texts().any(|text| text.len() <= bytes.len()) && bytes.iter().enumerate().all(is_known)
    }

    pub(super) fn restore(&self, current: Option<Vec<u8>>, umask: u32) -> Result<()> {
        if let Some((current, original)) = current.as_ref().zip(self.original.as_ref())
            && self.is_in_place
        {
            return Ok(file::overwrite(&self.path, current, original.as_bytes())?);
        }
        let before = current.map(String::from_utf8).transpose()?;
        let change =
            Change { path: self.path.clone(), before, after: self.original.clone(), mode: 0o666 };
        Staged::new(&change, &self.draft, umask)?.install()?;
        if self.draft.exists() {
            fs::remove_file(&self.draft)?;
        }
        Ok(())
    }
}
