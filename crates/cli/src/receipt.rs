//! What `setup` found before it added to a file, so that `--undo` removes only what it made.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::Result;
use keelson_exec::{Change, Writer};
use keelson_model::stable_id;
use serde::{Deserialize, Serialize};

/// The place for one file's receipt, and what it holds now.
pub(crate) struct ReceiptFile {
    path: PathBuf,
    text: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Receipt {
    /// Nothing if Keelson made the file.
    pub(crate) original: Option<String>,
    /// What is left when Keelson's entries are taken out again, such as `{}`.
    pub(crate) remainder: String,
    pub(crate) made_folder: bool,
}

impl ReceiptFile {
    pub(crate) fn of(writer: &Writer, file: &Path) -> Result<ReceiptFile> {
        let name = format!("setup-{}.receipt", stable_id([&*file.to_string_lossy()]));
        let path = writer.private_folder()?.join(name);
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read?),
        };
        Ok(ReceiptFile { path, text })
    }

    /// The receipt, if nobody has added to the file since.
    pub(crate) fn for_remainder(&self, remainder: &str) -> Option<Receipt> {
        let receipt = serde_json::from_str::<Receipt>(self.text.as_ref()?).ok()?;
        (receipt.remainder == remainder).then_some(receipt)
    }

    /// A receipt that says no more than the remainder does is not kept: the file may hold secrets.
    pub(crate) fn replace(&self, receipt: Option<Receipt>) -> Result<Change> {
        let receipt = receipt.filter(|it| it.original.as_ref() != Some(&it.remainder));
        let text = receipt.map(|it| serde_json::to_string(&it)).transpose()?;
        Ok(Change::at(&self.path, self.text.as_deref(), text.as_deref())?.with_mode(0o600))
    }
}
