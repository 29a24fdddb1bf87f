//! What came of each hook. A hook keeps its faults from the agent, so this is where they show.

use std::{
    env,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Result;
use keelson_model::Timestamp;
use serde::{Deserialize, Serialize};

/// A larger log becomes the older one.
const MAX_BYTES: u64 = 256 << 10;

/// One line of the log.
#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) at: Timestamp,
    pub(crate) directory: Option<PathBuf>,
    /// As the client names it. Nothing if its input could not be read.
    pub(crate) event: Option<String>,
    #[serde(flatten)]
    pub(crate) outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "outcome", content = "reason", rename_all = "lowercase")]
pub(crate) enum Outcome {
    Answered,
    Silent(String),
    Failed(String),
}

impl Entry {
    pub(super) fn new() -> Entry {
        let outcome = Outcome::Failed("Keelson has a bug".to_owned());
        Entry {
            at: SystemTime::now().into(),
            directory: env::current_dir().ok(),
            event: None,
            outcome,
        }
    }

    pub(super) fn append(&self) -> Result<()> {
        let path = path()?;
        if path.metadata().is_ok_and(|it| it.len() > MAX_BYTES) {
            fs::rename(&path, path.with_extension("log.1"))?;
        }
        // One write, so that hooks which run at once do not mix their lines.
        let line = serde_json::to_string(self)? + "\n";
        Ok(File::options().create(true).append(true).open(path)?.write_all(line.as_bytes())?)
    }

    /// That of the last hook whose folder `is_wanted`.
    pub(crate) fn last(is_wanted: impl Fn(&Path) -> bool) -> Option<Entry> {
        let text = fs::read_to_string(path().ok()?).ok()?;
        let mut entries =
            text.lines().rev().filter_map(|it| serde_json::from_str::<Entry>(it).ok());
        entries.find(|entry| entry.directory.as_deref().is_some_and(&is_wanted))
    }
}

pub(crate) fn path() -> Result<PathBuf> {
    Ok(keelson_lsp::private_folder(&env::temp_dir())?.join("hooks.log"))
}
