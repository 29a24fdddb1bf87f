//! Decides where a repository's one ledger lives.
//!
//! The first writer makes an entry in the default folder: the ledger's own folder, or a symbolic
//! link to it. Making either is atomic, so rival first writers end up agreeing.

use std::{
    fs::{File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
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

    /// A folder that is on record and out of sight, as from a container, holds no empty ledger.
    pub(crate) fn require_visible(&self) -> Result<(), Error> {
        let Some(folder) = self.entry.read_link().ok().filter(|_| !self.entry.exists()) else {
            return Ok(());
        };
        let message = format!(
            "this repository's ledger is in {}, which does not exist here. Make that folder \
             available, or remove {} to start with no claims or notices",
            folder.display(),
            self.entry.display()
        );
        Err(Error::new(ErrorCode::LedgerUnavailable, message))
    }

    pub(crate) fn create(&self, create_folder: &dyn Fn(&Path) -> io::Result<()>) -> io::Result<()> {
        create_folder(&self.folder())?;
        if self.entry.symlink_metadata().is_err() {
            let parent = self.entry.parent().map_or(Ok(()), create_folder);
            // A sandbox may forbid this, which is what a state folder elsewhere is for.
            if let Err(error) = parent.and_then(|()| symlink(&self.preferred, &self.entry)) {
                tracing::debug!(%error, "cannot record where the ledger is");
            }
        }
        Ok(())
    }
}

/// Opens a file for writing. If it is new, the group may write it where it may write the folder, as
/// in a repository made with `git init --shared`.
pub(crate) fn open_like_folder(path: &Path) -> io::Result<File> {
    const GROUP_WRITE: u32 = 0o020;
    const GROUP_READ_WRITE: u32 = 0o060;
    let file = match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            return File::options().write(true).open(path);
        }
        created => created?,
    };
    if path.parent().unwrap_or(path).metadata()?.mode() & GROUP_WRITE != 0 {
        file.set_permissions(Permissions::from_mode(file.metadata()?.mode() | GROUP_READ_WRITE))?;
    }
    Ok(file)
}

/// Any other error leaves open whether the file exists.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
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
