//! Folders that only this user can enter.

use std::{
    fs,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::Path,
};

use rustix::fs::{Access, access};

/// Makes the folder if it is missing. False if it cannot be written, or is not this user's alone.
pub(crate) fn make(folder: &Path) -> bool {
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.is_ok() && is_own(folder) && is_writable(folder)
}

/// Anyone can make a folder in the temporary one, and put there what Keelson would trust.
pub(crate) fn is_own(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|it| it.uid() == user() && it.mode() & 0o077 == 0)
}

pub(crate) fn is_writable(folder: &Path) -> bool {
    access(folder, Access::WRITE_OK).is_ok()
}

pub(crate) fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}
