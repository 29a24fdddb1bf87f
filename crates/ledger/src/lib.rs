//! A repository's live state: claims, presences and inboxes.
//!
//! Any number of processes may share one ledger. Each change is one exclusive transaction that is
//! on disk before it returns. The ledger stores rows, and knows nothing of what makes them right.

mod place;
mod rows;
mod sqlite;
mod store;
#[cfg(test)]
mod tests;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use keelson_model::{Error, LedgerState, Timestamp};

use crate::{
    place::Place,
    sqlite::Sqlite,
    store::{Generation, Store, StoreError, Transaction},
};

pub struct Ledger {
    place: Place,
    last: Option<(Generation, Arc<LedgerState>)>,
}

impl Ledger {
    /// The ledger that the repository already uses, else one in `configured`, else one in
    /// `default_dir`. Nothing is created before the first write.
    pub fn open(default_dir: &Path, configured: Option<&Path>) -> Ledger {
        Ledger { place: Place::new(default_dir, configured), last: None }
    }

    /// The state folder. Writers touch a file in it after each commit, so that watchers wake.
    pub fn directory(&self) -> PathBuf {
        self.place.state_dir()
    }

    /// Refuses a caller whose `KEELSON_STATE_DIR` names another ledger than the one in use.
    pub fn accepts(&self, configured: Option<&Path>) -> Result<(), Error> {
        configured.map_or(Ok(()), |configured| self.place.accepts(configured))
    }

    /// The same `Arc` comes back for as long as nothing is written.
    pub fn state(&mut self) -> Result<Arc<LedgerState>, Error> {
        let mut store = Sqlite::in_folder(&self.place.folder());
        let state = store.read().and_then(|transaction| self.load(&*transaction));
        state.map_err(|error| self.explain(error, &store, "read"))
    }

    /// Applies `change` to the newest state while no other writer runs. If it fails, nothing is
    /// stored.
    pub fn update<T>(
        &mut self,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let settled = self.place.settle();
        let mut store = Sqlite::in_folder(&self.place.folder());
        let outcome = settled.map_err(StoreError::from).and_then(|()| {
            let transaction = store.write()?;
            let before = self.load(&*transaction)?;
            let mut after = LedgerState::clone(&before);
            let result = change(&mut after, SystemTime::now().into());
            if result.is_ok() && after != *before {
                let generation = transaction.commit(&rows::difference(&before, &after)?)?;
                self.last = Some((generation, Arc::new(after)));
                _ = fs::write(self.directory().join("ledger.stamp"), generation.0.to_string());
            }
            Ok(result)
        });
        outcome.map_err(|error| self.explain(error, &store, "write"))?
    }

    fn load(&mut self, transaction: &dyn Transaction) -> Result<Arc<LedgerState>, StoreError> {
        let generation = transaction.generation()?;
        if let Some((_, state)) = self.last.as_ref().filter(|(known, _)| *known == generation) {
            return Ok(state.clone());
        }
        let state = Arc::new(rows::decode(transaction.rows()?)?);
        self.last = Some((generation, state.clone()));
        Ok(state)
    }

    fn explain(&self, error: StoreError, store: &impl Store, action: &str) -> Error {
        let name = store.name();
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
            StoreError::Unavailable(reason) => format!(
                "cannot {action} the ledger {name}: {reason}; allow writes to {}",
                self.directory().display()
            ),
        })
    }
}
