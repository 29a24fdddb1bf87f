//! A repository's live state: claims, presences and inboxes.
//!
//! Any number of processes may share one ledger: in SQLite on one machine, or in PostgreSQL on
//! many. Each change is one exclusive transaction that is on disk before it returns. The ledger
//! stores rows, and knows nothing of what makes them right.

mod membership;
mod moving;
mod place;
mod postgres;
mod replica;
mod route;
mod rows;
mod sqlite;
mod store;
#[cfg(test)]
mod tests;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use keelson_model::{Error, LedgerState, Timestamp};

pub use crate::{moving::Moved, postgres::LedgerUrl, route::Sharing};
use crate::{place::Place, replica::Replica, route::Route};

pub struct Ledger {
    route: Route,
    replica: Replica,
}

impl Ledger {
    /// The ledger that the repository already uses, else one in `configured`, else one in
    /// `default_dir`. Nothing is created before the first write.
    pub fn open(default_dir: &Path, configured: Option<&Path>) -> Ledger {
        let route = Route::new(Place::new(default_dir, configured));
        Ledger { route, replica: Replica::default() }
    }

    /// Uses a database, unless the repository has another ledger. It connects when first asked.
    pub fn shared(mut self, sharing: Sharing) -> Ledger {
        self.route.sharing = Some(sharing);
        self
    }

    /// Has `wake` called, from another thread, whenever a database may hold something new. It must
    /// be set before the first read.
    pub fn listen(&mut self, wake: impl Fn() + Send + Sync + 'static) {
        self.route.wake = Some(Arc::new(wake));
    }

    /// The state folder. Writers touch a file in it after each commit, so that watchers wake.
    pub fn directory(&self) -> PathBuf {
        self.route.place.state_dir()
    }

    /// Where it is, if that is a database. It holds no password.
    pub fn address(&self) -> Option<String> {
        self.route.address().map(|it| it.to_string())
    }

    /// Refuses a caller whose `KEELSON_STATE_DIR` names another ledger than the one in use.
    pub fn accepts(&self, configured: Option<&Path>) -> Result<(), Error> {
        configured.map_or(Ok(()), |configured| self.route.place.accepts(configured))
    }

    /// Likewise for a caller's [`LedgerUrl::address`].
    pub fn accepts_address(&self, configured: Option<&str>) -> Result<(), Error> {
        configured.map_or(Ok(()), |configured| self.route.accepts(configured))
    }

    /// The time that leases run on: a database's as it was last read, or else this machine's.
    pub fn now(&self) -> Timestamp {
        self.replica.now()
    }

    /// Grows each time that others' writes are taken in.
    pub fn news(&self) -> u64 {
        self.replica.news
    }

    /// The database could not be reached when it was last asked.
    pub fn is_away(&self) -> bool {
        self.route.postgres.as_ref().is_some_and(|it| it.is_away())
    }

    /// Makes the next [`state`](Ledger::state) ask the database, whether or not it has announced
    /// a change.
    pub fn doubt(&self) {
        self.route.postgres.iter().for_each(|it| it.doubt());
    }

    /// The same `Arc` comes back for as long as nothing is written.
    pub fn state(&mut self) -> Result<Arc<LedgerState>, Error> {
        let read = self.replica.read(self.route.store()?);
        read.map_err(|error| self.route.explain(error, "read"))?;
        // A sandbox may forbid this, which stops only writes.
        _ = self.route.confirm();
        Ok(self.replica.state.clone())
    }

    /// Applies `change` to the newest state while no other writer runs. If it fails, nothing is
    /// stored.
    pub fn update<T>(
        &mut self,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.route.is_unconfirmed()? {
            self.doubt();
            self.state()?;
            self.route.confirm()?;
        }
        let still_local = self.route.prepare_write()?;
        let change = |state: &mut LedgerState, now| still_local().and_then(|()| change(state, now));
        let written = self.replica.write(self.route.store()?, change);
        let (value, is_stored) = written.map_err(|error| self.route.explain(error, "write"))??;
        // A database tells its listeners itself.
        let unannounced = self.replica.generation.filter(|_| self.route.postgres.is_none());
        if let Some(generation) = unannounced.filter(|_| is_stored) {
            self.route.local().mark_written();
            _ = fs::write(self.directory().join("ledger.stamp"), generation.0.to_string());
        }
        Ok(value)
    }
}
