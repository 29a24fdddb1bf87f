//! Where a repository's one ledger is, and whether a caller means the same one.

use std::{
    io,
    path::{Path, PathBuf},
};

use keelson_model::{Error, ErrorCode};

use crate::{
    LedgerUrl,
    membership::{Address, Membership},
    place::Place,
    sqlite::Sqlite,
};

type CreateFolder = Box<dyn Fn(&Path) -> io::Result<()> + Send + Sync>;

pub struct Location {
    pub(crate) place: Place,
    pub(crate) sharing: Option<Sharing>,
    create_folder: CreateFolder,
}

/// How this process would reach a ledger in PostgreSQL.
pub struct Sharing {
    pub url: LedgerUrl,
    /// Gives a name that all clones of the repository agree on, for a URL that has none.
    pub default_name: Box<dyn Fn() -> Result<String, Error> + Send + Sync>,
}

impl Location {
    /// The ledger that the repository already uses, else one in `configured`, else one in
    /// `default_dir`.
    pub fn new(default_dir: &Path, configured: Option<&Path>) -> Location {
        let create_folder = Box::new(|folder: &Path| std::fs::create_dir_all(folder));
        Location { place: Place::new(default_dir, configured), sharing: None, create_folder }
    }

    /// Uses a database, unless the repository has another ledger.
    pub fn shared(self, sharing: Sharing) -> Location {
        Location { sharing: Some(sharing), ..self }
    }

    /// `create` makes a folder and those above it. Files get their folder's rights for its group.
    pub fn creating_folders_with(
        self,
        create: impl Fn(&Path) -> io::Result<()> + Send + Sync + 'static,
    ) -> Location {
        Location { create_folder: Box::new(create), ..self }
    }

    /// The state folder.
    pub fn directory(&self) -> PathBuf {
        self.place.state_dir()
    }

    /// Writers touch this file after each commit, so that whoever watches the state folder wakes.
    pub fn stamp(&self) -> PathBuf {
        self.directory().join("ledger.stamp")
    }

    /// Refuses a caller whose `KEELSON_STATE_DIR` names another ledger than the one in use.
    pub fn accepts_folder(&self, configured: Option<&Path>) -> Result<(), Error> {
        configured.map_or(Ok(()), |configured| self.place.accepts(configured))
    }

    /// Likewise for a caller's [`LedgerUrl::address`]. `in_use` is [`crate::Reading::address`].
    pub fn accepts_address(
        &self,
        configured: Option<&str>,
        in_use: Option<&str>,
    ) -> Result<(), Error> {
        let Some(configured) = configured.map(Address::parse) else { return Ok(()) };
        let refusal = match in_use.map(Address::parse) {
            Some(in_use) if configured.leads_to(&in_use) => return Ok(()),
            Some(in_use) => return Err(self.mismatch(&in_use)),
            None if self.file().exists() => format!(
                "KEELSON_LEDGER_URL is set, but this repository's ledger is the file {}; run \
                 `keelson ledger move` to move it to the database, or unset the variable",
                self.file().path().display()
            ),
            None if self.sharing.is_none() => "KEELSON_LEDGER_URL is set, but the server was \
                started without it; run `keelson stop`, and then this command again"
                .to_owned(),
            None => return Ok(()),
        };
        Err(Error::new(ErrorCode::WrongLedger, refusal))
    }

    /// Makes the ledger's folder, and records it unless another is on record.
    pub(crate) fn create(&self) -> io::Result<()> {
        self.place.create(&self.create_folder)
    }

    pub(crate) fn file(&self) -> Sqlite {
        Sqlite::in_folder(&self.place.folder())
    }

    pub(crate) fn membership(&self) -> Membership {
        Membership::in_folder(self.place.folder())
    }

    /// It does not repeat the other address, which any client may have sent.
    pub(crate) fn mismatch(&self, in_use: &Address) -> Error {
        let message = format!(
            "KEELSON_LEDGER_URL names another ledger than this repository's, {in_use}; set it to \
             that one, and run `keelson stop` if the server has it wrong too. To change ledgers \
             instead, stop the server and remove {}",
            self.membership().file().display()
        );
        Error::new(ErrorCode::WrongLedger, message)
    }
}
