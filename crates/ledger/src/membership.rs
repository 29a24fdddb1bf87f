//! What a clone records of the database that it has joined. None of it is secret.

use std::{
    fmt, fs,
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    path::{Path, PathBuf},
};

use keelson_model::stable_id;
use tempfile::NamedTempFile;

use crate::place::is_absent;

const SEPARATOR: &str = "?repository=";

/// Names a ledger in a database, and not who connects to it or how.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) database: String,
    pub(crate) repository: Option<String>,
}

pub(crate) struct Membership {
    folder: PathBuf,
}

impl Address {
    pub(crate) fn parse(text: &str) -> Address {
        let named = text.rsplit_once(SEPARATOR);
        Address {
            database: named.map_or(text, |(database, _)| database).to_owned(),
            repository: named.map(|(_, repository)| repository.to_owned()),
        }
    }

    /// One that names no repository follows the name in use.
    pub(crate) fn leads_to(&self, in_use: &Address) -> bool {
        self.database == in_use.database
            && (self.repository.is_none() || self.repository == in_use.repository)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.database)?;
        self.repository.iter().try_for_each(|name| write!(f, "{SEPARATOR}{name}"))
    }
}

impl Membership {
    pub(crate) fn in_folder(folder: PathBuf) -> Membership {
        Membership { folder }
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.folder.join("database")
    }

    pub(crate) fn address(&self) -> io::Result<Option<Address>> {
        match fs::read_to_string(self.file()) {
            Ok(text) => Ok(Some(Address::parse(text.trim()))),
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Gives the address on record, which is another if a rival was first.
    pub(crate) fn record(&self, address: &Address) -> io::Result<Address> {
        Ok(Address::parse(&first_text(&self.file(), &address.to_string())?))
    }

    /// Tells this clone's rows from others'. The path counts too, so that a copy is another clone.
    pub(crate) fn clone_id(&self) -> io::Result<String> {
        let seed = first_text(&self.folder.join("clone"), &random_id())?;
        let path = self.folder.to_string_lossy();
        Ok(["high", "low"].map(|half| stable_id([half, &seed, &path])).concat())
    }
}

pub(crate) fn random_id() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

/// What the file holds, having first put `text` there if there was none.
fn first_text(file: &Path, text: &str) -> io::Result<String> {
    if let Some(folder) = file.parent().filter(|_| !file.exists()) {
        let mut draft = NamedTempFile::new_in(folder)?;
        writeln!(draft, "{text}")?;
        // Whoever may read the folder may use the ledger.
        let mode = std::os::unix::fs::PermissionsExt::from_mode(0o644);
        draft.as_file().set_permissions(mode)?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(file) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(lost.error);
            }
            _ => fs::File::open(folder)?.sync_all()?,
        }
    }
    Ok(fs::read_to_string(file)?.trim().to_owned())
}
