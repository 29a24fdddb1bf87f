//! Replaces one file, unless something else has written it.
//!
//! The new text is first written to a draft beside the file. The two then swap names in one step,
//! and what was swapped out is compared with what was read. So an edit that comes between the last
//! look and the swap is noticed, and swapped back.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::Path,
};

use anyhow::{Result, bail, ensure};
use rustix::{
    fs::{CWD, RenameFlags, XattrFlags, fsetxattr, getxattr, listxattr, renameat_with},
    io::Errno,
};

use super::Change;

/// Linux's limit on a list of extended attributes, and on one's value.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

/// A change whose draft is on disk.
pub(super) struct Staged<'a> {
    change: &'a Change,
    draft: &'a Path,
    /// A new file would lose the old one's hard links or its owner.
    is_in_place: bool,
}

impl<'a> Staged<'a> {
    /// Does all that can fail for want of space or permission, and changes no file.
    pub(super) fn new(change: &'a Change, draft: &'a Path, umask: u32) -> Result<Staged<'a>> {
        ensure_holds(&change.path, change.before.as_deref())?;
        let old = change.before.is_some().then(|| change.path.metadata()).transpose()?;
        if old.as_ref().is_some_and(|it| it.permissions().readonly()) {
            bail!("it is read-only; make it writable, and run the command again");
        }
        let Some(text) = &change.after else {
            return Ok(Staged { change, draft, is_in_place: false });
        };
        create_folder(draft.parent().unwrap_or(draft), umask)?;
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(draft)?;
        file.write_all(text.as_bytes())?;
        let is_in_place = match &old {
            Some(old) => old.nlink() > 1 || copy_metadata(&change.path, old, &file).is_err(),
            None => {
                file.set_permissions(Permissions::from_mode(change.mode & !umask))?;
                false
            }
        };
        file.sync_data()?;
        Ok(Staged { change, draft, is_in_place })
    }

    pub(super) fn is_in_place(&self) -> bool {
        self.is_in_place
    }

    pub(super) fn ensure_unchanged(&self) -> Result<()> {
        ensure_holds(&self.change.path, self.change.before.as_deref())
    }

    /// Afterwards the draft's name is free, or holds the file that was replaced.
    pub(super) fn install(&self) -> Result<()> {
        let (Change { path, before, after, .. }, draft) = (self.change, self.draft);
        match (before, after) {
            (None, None) => {}
            (None, Some(_)) => rename_unless_taken(draft, path)?,
            (Some(_), None) => fs::rename(path, draft)?,
            (Some(before), Some(after)) if self.is_in_place => {
                fs::remove_file(draft)?;
                overwrite(path, before.as_bytes(), after.as_bytes())?;
            }
            (Some(_), Some(_)) => swap(draft, path)?,
        }
        self.verify()
    }

    /// Puts the replaced file back if something wrote it before the swap, or through a handle that
    /// was open then.
    pub(super) fn verify(&self) -> Result<()> {
        let (Change { path, before, after, .. }, draft) = (self.change, self.draft);
        let Some(replaced) = read(draft)? else { return Ok(()) };
        if Some(&replaced[..]) == before.as_deref().map(str::as_bytes) {
            return Ok(());
        }
        ensure!(
            holds(path, after.as_deref())?,
            "something else wrote it twice meanwhile; its first text is in {}",
            draft.display()
        );
        match after {
            Some(_) => swap(draft, path)?,
            None => rename_unless_taken(draft, path)?,
        }
        bail!(CHANGED)
    }
}

const CHANGED: &str = "something else has just written it; run the command again";

/// Nothing if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_file() => Ok(Some(fs::read(path)?)),
        Ok(_) => bail!("it is not a regular file"),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

/// Overwrites the file's own bytes. It grows first, so that a full disk fails before any is lost.
pub(super) fn overwrite(path: &Path, before: &[u8], after: &[u8]) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    let (head, tail) = after.split_at(after.len().min(before.len()));
    if let Err(error) = file.write_all_at(tail, head.len() as u64) {
        file.set_len(before.len() as u64)?;
        return Err(error);
    }
    file.write_all_at(head, 0)?;
    if after.len() < before.len() {
        file.set_len(after.len() as u64)?;
    }
    file.sync_data()
}

fn holds(path: &Path, text: Option<&str>) -> Result<bool> {
    Ok(read(path)?.as_deref() == text.map(str::as_bytes))
}

fn ensure_holds(path: &Path, text: Option<&str>) -> Result<()> {
    ensure!(
        holds(path, text)?,
        if text.is_some() {
            CHANGED
        } else {
            "something has just created it; look at that file, and run the command again"
        }
    );
    Ok(())
}

/// The server's own umask is not its caller's, so the mode is set outright.
fn create_folder(folder: &Path, umask: u32) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|it| !it.exists()).collect();
    for folder in missing.into_iter().rev() {
        fs::DirBuilder::new().mode(0o700).create(folder)?;
        let inherited = folder.metadata()?.mode() & 0o7000;
        fs::set_permissions(folder, Permissions::from_mode(inherited | 0o777 & !umask))?;
    }
    Ok(())
}

/// Its owner, its mode and its extended attributes, which hold any access control list.
fn copy_metadata(from: &Path, old: &Metadata, to: &File) -> io::Result<()> {
    let new = to.metadata()?;
    if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
        fchown(to, Some(old.uid()), Some(old.gid()))?;
    }
    let [mut names, mut value] = [vec![0; MAX_ATTRIBUTE_BYTES], vec![0; MAX_ATTRIBUTE_BYTES]];
    let len = match listxattr(from, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        listed => listed?,
    };
    for name in names[..len].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let len = getxattr(from, name, &mut value[..])?;
        fsetxattr(to, name, &value[..len], XattrFlags::empty())?;
    }
    to.set_permissions(old.permissions())
}

/// Where the file system cannot swap, as on NFS, the look just before this has to do.
fn swap(draft: &Path, path: &Path) -> io::Result<()> {
    match renameat_with(CWD, draft, CWD, path, RenameFlags::EXCHANGE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => fs::rename(draft, path),
        swapped => Ok(swapped?),
    }
}

fn rename_unless_taken(draft: &Path, path: &Path) -> io::Result<()> {
    match renameat_with(CWD, draft, CWD, path, RenameFlags::NOREPLACE) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            fs::hard_link(draft, path).and_then(|()| fs::remove_file(draft))
        }
        renamed => Ok(renamed?),
    }
}
