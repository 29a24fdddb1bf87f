//! Chooses the store. A clone that has joined a database never goes back to a file by itself.

use std::sync::Arc;

use keelson_model::{Error, ErrorCode};

use crate::{
    LedgerUrl,
    membership::{Address, Membership, random_id},
    place::Place,
    postgres::Postgres,
    sqlite::Sqlite,
    store::{Store, StoreError},
};

/// How this process would reach a ledger in PostgreSQL.
pub struct Sharing {
    pub url: LedgerUrl,
    /// Gives a name that all clones of the repository agree on, for a URL that has none.
    pub default_name: Box<dyn Fn() -> Result<String, Error> + Send>,
}

pub(crate) struct Route {
    pub(crate) place: Place,
    pub(crate) sharing: Option<Sharing>,
    pub(crate) wake: Option<Arc<dyn Fn() + Send + Sync>>,
    pub(crate) postgres: Option<Postgres>,
    sqlite: Sqlite,
    /// The database is on record as this clone's.
    is_confirmed: bool,
    /// Why the clone has no lasting id, without which it may only read.
    nameless: Option<StoreError>,
}

impl Route {
    pub(crate) fn new(place: Place) -> Route {
        let sqlite = Sqlite::in_folder(&place.folder());
        Route {
            place,
            sharing: None,
            wake: None,
            postgres: None,
            sqlite,
            is_confirmed: false,
            nameless: None,
        }
    }

    pub(crate) fn address(&self) -> Option<Address> {
        let recorded = self.membership().address().ok().flatten();
        recorded.or_else(|| Some(self.postgres.as_ref()?.address.clone()))
    }

    pub(crate) fn local(&self) -> Sqlite {
        Sqlite::in_folder(&self.place.folder())
    }

    pub(crate) fn store(&mut self) -> Result<&mut dyn Store, Error> {
        if self.postgres.is_none() {
            self.sqlite = self.local();
            if self.recorded()?.is_some() || self.sharing.is_some() && !self.sqlite.exists() {
                self.postgres = Some(self.join()?);
            }
        }
        Ok(match &mut self.postgres {
            Some(postgres) => postgres,
            None => &mut self.sqlite,
        })
    }

    /// The store at this process's URL, if the clone may use it.
    pub(crate) fn join(&mut self) -> Result<Postgres, Error> {
        let recorded = self.recorded()?;
        let Some(sharing) = &self.sharing else { return Err(unset(recorded)) };
        let mut address = sharing.url.named().clone();
        match recorded {
            Some(in_use) if address.leads_to(&in_use) => address = in_use,
            Some(in_use) => return Err(self.mismatch(&in_use)),
            None if address.repository.is_some() => {}
            None => address.repository = Some((sharing.default_name)()?),
        }
        let clone = self.place.settle().and_then(|()| self.membership().clone_id());
        self.nameless = None;
        let clone = clone.unwrap_or_else(|error| {
            self.nameless = Some(error.into());
            random_id()
        });
        Postgres::new(&sharing.url, address, &clone, self.wake.clone()).map_err(Error::failed)
    }

    pub(crate) fn is_unconfirmed(&mut self) -> Result<bool, Error> {
        self.store()?;
        Ok(self.postgres.is_some() && !self.is_confirmed)
    }

    /// Records the database once it has answered, so that a mistyped URL binds nobody.
    pub(crate) fn confirm(&mut self) -> Result<(), Error> {
        if let Some(postgres) = self.postgres.as_ref().filter(|_| !self.is_confirmed) {
            self.record(&postgres.address)?;
            self.is_confirmed = true;
        }
        Ok(())
    }

    pub(crate) fn record(&self, address: &Address) -> Result<(), Error> {
        let recorded = self.may_record().and_then(|()| Ok(self.membership().record(address)?));
        match recorded.map_err(|error| self.explain(error, "write"))? {
            in_use if in_use == *address => Ok(()),
            in_use => Err(self.mismatch(&in_use)),
        }
    }

    pub(crate) fn may_record(&self) -> Result<(), StoreError> {
        self.nameless.clone().map_or(Ok(()), Err)
    }

    /// Gives a test to make once other writers are kept out: one of them may have moved the ledger.
    pub(crate) fn prepare_write(
        &self,
    ) -> Result<impl FnOnce() -> Result<(), Error> + use<>, Error> {
        self.place.settle().map_err(|error| self.explain(error.into(), "write"))?;
        let membership = self.postgres.is_none().then(|| self.membership());
        Ok(move || match membership.and_then(|it| it.address().ok().flatten()) {
            None => Ok(()),
            moved => Err(unset(moved)),
        })
    }

    pub(crate) fn accepts(&self, configured: &str) -> Result<(), Error> {
        match self.address() {
            Some(in_use) if Address::parse(configured).leads_to(&in_use) => Ok(()),
            Some(in_use) => Err(self.mismatch(&in_use)),
            None if self.local().exists() => Err(Error::new(
                ErrorCode::WrongLedger,
                format!(
                    "KEELSON_LEDGER_URL is set, but this repository's ledger is the file {}; run \
                 `keelson ledger move` to move it to the database, or unset the variable",
                    self.local().name()
                ),
            )),
            None if self.sharing.is_none() => Err(Error::new(
                ErrorCode::WrongLedger,
                "KEELSON_LEDGER_URL is set, but the server was started without it; run \
                 `keelson stop`, and then this command again",
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn explain(&self, error: StoreError, action: &str) -> Error {
        let name = self.postgres.as_ref().map_or_else(|| self.sqlite.name(), Store::name);
        self.explain_of(&name, error, action)
    }

    pub(crate) fn explain_of(&self, name: &str, error: StoreError, action: &str) -> Error {
        Error::failed(match error {
            StoreError::Newer(version) => format!(
                "the ledger {name} has schema {version}, from a newer Keelson; upgrade Keelson"
            ),
            StoreError::Damaged(reason) => format!(
                "the ledger {name} is damaged ({reason}), and was left as it is; \
                 move it away to start with no claims or notices"
            ),
            StoreError::Busy => {
                format!("cannot {action} the ledger {name}: another process holds it; try again")
            }
            StoreError::Full => format!(
                "cannot {action} the ledger {name}: the disk is full, and nothing was changed; \
                 free some space and try again"
            ),
            StoreError::Unavailable(reason) => format!(
                "cannot {action} the ledger {name}: {reason}; allow writes to {}",
                self.place.state_dir().display()
            ),
            StoreError::Away(reason) => format!(
                "cannot reach the ledger {name}: {reason}. Nothing is stored until it answers; \
                 after correcting KEELSON_LEDGER_URL, run `keelson stop`"
            ),
            StoreError::Unconfirmed(reason) => format!(
                "lost the ledger {name} while writing ({reason}), so the change may have been \
                 stored; once it is back, check with `keelson status`"
            ),
            StoreError::Denied(reason) => format!("cannot {action} the ledger {name}: {reason}"),
        })
    }

    fn membership(&self) -> Membership {
        Membership::in_folder(self.place.folder())
    }

    fn recorded(&self) -> Result<Option<Address>, Error> {
        let membership = self.membership();
        let unreadable = |error| format!("cannot read {}: {error}", membership.file().display());
        membership.address().map_err(|error| Error::failed(unreadable(error)))
    }

    /// It does not repeat the other address, which any client may have sent.
    fn mismatch(&self, in_use: &Address) -> Error {
        Error::new(
            ErrorCode::WrongLedger,
            format!(
                "KEELSON_LEDGER_URL names another ledger than this repository's, {in_use}; set it to \
             that one, and run `keelson stop` if the server has it wrong too. To change ledgers \
             instead, stop the server and remove {}",
                self.membership().file().display()
            ),
        )
    }
}

fn unset(in_use: Option<Address>) -> Error {
    match in_use {
        Some(in_use) => Error::new(
            ErrorCode::WrongLedger,
            format!(
                "this repository's ledger is {in_use}, but Keelson was started without \
             KEELSON_LEDGER_URL; set it, and run `keelson stop` if a server runs"
            ),
        ),
        None => Error::failed("set KEELSON_LEDGER_URL to the database, as in postgresql://HOST/DB"),
    }
}
