//! Chooses the store, and explains its errors. A clone that has joined a database never goes back
//! to a file by itself.

use std::{io::Write, sync::Arc, time::Duration};

use keelson_model::{Error, ErrorCode};

use crate::{
    Generation, Location,
    membership::{Address, random_id},
    place::open_like_folder,
    postgres::{Postgres, Wake},
    sqlite::Sqlite,
    store::{Store, StoreError},
};

/// How long a writer queues behind others.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Route {
    location: Arc<Location>,
    wake: Option<Wake>,
    postgres: Option<Postgres>,
    sqlite: Sqlite,
    /// The database is on record as this clone's.
    is_confirmed: bool,
    /// Why the clone has no lasting id, without which it may only read.
    missing_id: Option<StoreError>,
}

#[derive(Clone)]
pub(crate) enum Failure {
    Store(StoreError),
    Explained(Error),
}

impl Route {
    pub(crate) fn new(location: Arc<Location>) -> Route {
        let sqlite = location.file();
        Route {
            location,
            wake: None,
            postgres: None,
            sqlite,
            is_confirmed: false,
            missing_id: None,
        }
    }

    /// `wake` hears of other machines' commits, for as long as it returns true.
    pub(crate) fn listen(&mut self, wake: impl Fn() -> bool + Send + Sync + 'static) {
        self.wake = Some(Arc::new(wake));
    }

    pub(crate) fn is_listening(&self) -> bool {
        self.wake.is_some()
    }

    pub(crate) fn address(&self) -> Option<Address> {
        let recorded = self.location.membership().address().ok().flatten();
        recorded.or_else(|| Some(self.postgres.as_ref()?.address.clone()))
    }

    pub(crate) fn store(&mut self) -> Result<&mut dyn Store, Failure> {
        if self.postgres.is_none() && !self.sqlite.is_in_transaction() {
            self.location.place.require_visible()?;
            let file = self.location.file();
            if file.path() != self.sqlite.path() {
                self.sqlite = file;
            }
            if self.recorded()?.is_some()
                || self.location.sharing.is_some() && !self.sqlite.exists()
            {
                self.postgres = Some(self.join()?);
            }
        }
        Ok(self.current())
    }

    /// Nothing where the ledger is a file.
    pub(crate) fn database(&mut self) -> Result<Option<&mut Postgres>, Failure> {
        self.store()?;
        Ok(self.postgres.as_mut())
    }

    /// The store at this process's URL, if the clone may use it.
    pub(crate) fn join(&mut self) -> Result<Postgres, Error> {
        let recorded = self.recorded()?;
        let Some(sharing) = &self.location.sharing else { return Err(unset(recorded)) };
        let mut address = sharing.url.named().clone();
        match recorded {
            Some(in_use) if address.leads_to(&in_use) => address = in_use,
            Some(in_use) => return Err(self.location.mismatch(&in_use)),
            None if address.repository.is_some() => {}
            None => address.repository = Some((sharing.default_name)()?),
        }
        let clone = self.location.create().and_then(|()| self.location.membership().clone_id());
        let clone = clone.map_err(StoreError::from);
        self.missing_id = clone.as_ref().err().cloned();
        let clone = clone.unwrap_or_else(|_| random_id());
        Postgres::new(&sharing.url, address, &clone, self.wake.clone()).map_err(Error::failed)
    }

    pub(crate) fn is_unconfirmed(&mut self) -> Result<bool, Failure> {
        self.store()?;
        Ok(self.postgres.is_some() && !self.is_confirmed)
    }

    /// Records the database once it has answered, so that a mistyped URL binds nobody.
    pub(crate) fn confirm(&mut self) -> Result<(), Error> {
        if let Some(address) =
            self.postgres.as_ref().filter(|_| !self.is_confirmed).map(|it| it.address.clone())
        {
            self.record(&address)?;
            self.is_confirmed = true;
        }
        Ok(())
    }

    pub(crate) fn record(&mut self, address: &Address) -> Result<(), Error> {
        let recorded =
            self.may_record().and_then(|()| Ok(self.location.membership().record(address)?));
        match recorded.map_err(|error| self.explain(error.into(), "write"))? {
            in_use if in_use == *address => Ok(()),
            in_use => Err(self.location.mismatch(&in_use)),
        }
    }

    pub(crate) fn may_record(&self) -> Result<(), StoreError> {
        self.missing_id.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn begin(&mut self) -> Result<(), Failure> {
        self.location.create().map_err(StoreError::from)?;
        self.store()?.begin()?;
        // Whoever held the lock before may have moved the ledger.
        match self.postgres.is_none().then(|| self.recorded()).transpose()?.flatten() {
            None => Ok(()),
            moved => Err(unset(moved).into()),
        }
    }

    pub(crate) fn roll_back(&mut self) {
        self.current().roll_back();
    }

    /// A database tells its listeners itself.
    pub(crate) fn announce(&self, generation: Generation) {
        let write = |mut stamp: std::fs::File| write!(stamp, "{:20}", generation.0);
        if self.postgres.is_none()
            && let Err(error) = open_like_folder(&self.location.stamp()).and_then(write)
        {
            tracing::debug!(%error, "cannot tell other processes of a write to the ledger");
        }
    }

    pub(crate) fn explain(&mut self, failure: Failure, action: &str) -> Error {
        let location = self.location.clone();
        match failure {
            Failure::Explained(error) => error,
            Failure::Store(error) => explain(self.current(), &location, error, action),
        }
    }

    fn current(&mut self) -> &mut dyn Store {
        match &mut self.postgres {
            Some(postgres) => postgres,
            None => &mut self.sqlite,
        }
    }

    fn recorded(&self) -> Result<Option<Address>, Error> {
        let membership = self.location.membership();
        membership.address().map_err(|error| {
            let message = format!("cannot read {}: {error}", membership.file().display());
            Error::new(ErrorCode::LedgerUnavailable, message)
        })
    }
}

impl Failure {
    pub(crate) fn is_unreachable(&self) -> bool {
        matches!(self, Failure::Store(StoreError::Unreachable(_)))
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Failure {
        Failure::Store(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Explained(error)
    }
}

pub(crate) fn explain(
    store: &mut dyn Store,
    location: &Location,
    error: StoreError,
    action: &str,
) -> Error {
    let name = store.name();
    let cannot = format!("cannot {action} the ledger {name}");
    let (code, message) = match error {
        StoreError::Newer(version) => (
            ErrorCode::LedgerSchema,
            format!(
                "the ledger {name} has schema {version}, from a newer Keelson; upgrade Keelson"
            ),
        ),
        StoreError::NeedsMigration => (
            ErrorCode::LedgerSchema,
            format!(
                "{cannot}: it has schema 1. Upgrade Keelson on every machine that shares it, and \
                 then run `keelson ledger migrate` on one"
            ),
        ),
        StoreError::Damaged(reason) => (
            ErrorCode::LedgerDamaged,
            format!(
                "the ledger {name} is damaged ({reason}), and was left as it is; \
                 move it away to start with no claims or notices"
            ),
        ),
        StoreError::Busy => (
            ErrorCode::LedgerLocked,
            format!(
                "{cannot}: gave up waiting for its lock, which {} holds; try again",
                store.lock_holder()
            ),
        ),
        StoreError::Full => (
            ErrorCode::LedgerUnavailable,
            format!(
                "{cannot}: the disk is full, and nothing was changed; free some space and try again"
            ),
        ),
        StoreError::Unavailable(reason) => (
            ErrorCode::LedgerUnavailable,
            format!("{cannot}: {reason}; allow writes to {}", location.directory().display()),
        ),
        StoreError::Unreachable(reason) => (
            ErrorCode::LedgerUnavailable,
            format!(
                "cannot reach the ledger {name}: {reason}. Nothing is stored until it answers; \
                 after correcting KEELSON_LEDGER_URL, run `keelson stop`"
            ),
        ),
        StoreError::Unconfirmed(reason) => (
            ErrorCode::WriteUnconfirmed,
            format!(
                "lost the ledger {name} while writing ({reason}), so the change may have been \
                 stored; once it is back, check with `keelson status`"
            ),
        ),
        StoreError::Denied(reason) => (ErrorCode::LedgerUnavailable, format!("{cannot}: {reason}")),
    };
    Error::new(code, message)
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
