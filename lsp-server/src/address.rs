//! Where a repository's server listens, and the files beside its socket.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use keelson_engine::Repository;
use keelson_model::stable_id;

pub(crate) struct Address {
    stem: PathBuf,
}

impl Address {
    /// The folder ignores `TMPDIR` and `XDG_RUNTIME_DIR`: an editor, a shell and a hook must meet
    /// at one socket whatever their environments, and a socket's path must fit in 104 bytes.
    pub(crate) fn of(repository: &Repository) -> Result<Address> {
        let user = rustix::process::geteuid().as_raw();
        let folder = PathBuf::from(format!("/tmp/keelson-{user}"));
        make_private(&folder, user)?;
        let identity = format!("{:?}", repository.identity());
        // One id has 32 bits, too few to tell apart every repository that a machine ever sees.
        let name = ["high", "low"].map(|half| stable_id([half, &identity])).concat();
        Ok(Address { stem: folder.join(name) })
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.stem.with_extension("sock")
    }

    /// Held by the server for as long as it runs. Only its holder binds or removes the socket.
    pub(crate) fn server_lock(&self) -> PathBuf {
        self.stem.with_extension("lock")
    }

    /// Held by the client that is starting or replacing the server.
    pub(crate) fn start_lock(&self) -> PathBuf {
        self.stem.with_extension("start")
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.stem.with_extension("log")
    }
}

/// Anyone can create a name in `/tmp`, so a folder that is already there proves nothing.
fn make_private(folder: &Path, user: u32) -> Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            return Err(error).with_context(|| format!("cannot create {}", folder.display()));
        }
        _ => {}
    }
    let found = fs::symlink_metadata(folder)?;
    ensure!(
        found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0,
        "{} must be a folder that only you can use; remove it, and Keelson makes it again",
        folder.display()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn only_a_private_folder_of_this_user_is_accepted() {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, link) = (scratch.path().join("folder"), scratch.path().join("link"));
        let user = rustix::process::geteuid().as_raw();
        make_private(&folder, user).unwrap();
        make_private(&folder, user).unwrap();

        assert!(make_private(&folder, user + 1).is_err());
        symlink(&folder, &link).unwrap();
        assert!(make_private(&link, user).is_err());
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        assert!(make_private(&folder, user).is_err());
    }
}
