//! Decides where a repository's one ledger lives.
//!
//! The first writer makes an entry in the default folder: the ledger's own folder, or a symbolic
//! link to it. Making either is atomic, so rival first writers end up agreeing.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use keelson_model::{Error, ErrorCode, stable_id};

pub(crate) struct Place {
    entry: PathBuf,
    /// The ledger's folder if this process is the first to write.
    preferred: PathBuf,
}

impl Place {
    pub(crate) fn new(default_dir: &Path, configured: Option<&Path>) -> Place {
        let default_dir = resolved(default_dir);
        let entry = default_dir.join("ledger");
        let preferred = match configured.map(resolved).filter(|it| *it != default_dir) {
            // Several repositories may be given one state folder.
            Some(it) => it.join(format!("ledger-{}", stable_id([&*default_dir.to_string_lossy()]))),
            None => entry.clone(),
        };
        Place { entry, preferred }
    }

    pub(crate) fn folder(&self) -> PathBuf {
        let own = || if self.entry.is_dir() { &self.entry } else { &self.preferred }.clone();
        self.entry.read_link().unwrap_or_else(|_| own())
    }

    pub(crate) fn state_dir(&self) -> PathBuf {
        let mut folder = self.folder();
        folder.pop();
        folder
    }

    pub(crate) fn accepts(&self, configured: &Path) -> Result<(), Error> {
        let in_use = self.state_dir();
        if resolved(configured) == resolved(&in_use) {
            return Ok(());
        }
        Err(Error::new(
            ErrorCode::WrongLedger,
            format!(
                "KEELSON_STATE_DIR is {}, but this repository's ledger is in {}; unset it or set it \
             to that folder. To start a new ledger instead, run `keelson stop` and remove {}",
                configured.display(),
                in_use.display(),
                self.entry.display()
            ),
        ))
    }

    /// Makes the ledger's folder, and records it unless another is on record.
    pub(crate) fn settle(&self) -> io::Result<()> {
        fs::create_dir_all(self.folder())?;
        if self.entry.symlink_metadata().is_err() {
            // A sandbox may forbid this, which is what a state folder elsewhere is for.
            _ = self.entry.parent().map(fs::create_dir_all);
            _ = symlink(&self.preferred, &self.entry);
        }
        Ok(())
    }
}

/// Canonical as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let through = |existing: &Path| {
        let mut resolved = existing.canonicalize().ok()?;
        resolved.extend(path.strip_prefix(existing).ok()?);
        Some(resolved)
    };
    path.ancestors().find_map(through).unwrap_or_else(|| path.clone())
}
