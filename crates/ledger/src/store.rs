//! What the ledger asks of a database: rows of JSON, events, a counter, and one writer at a time.

use std::{collections::BTreeMap, io, time::Instant};

use keelson_coord::StoredRow;
use keelson_model::Timestamp;

use crate::Event;

/// The schema that this release writes.
pub(crate) const SCHEMA_VERSION: u32 = 2;

/// Grows by one with every commit. It is zero for a ledger that nobody has written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Generation(pub(crate) i64);

impl std::fmt::Display for Generation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// What leads from an earlier state to the newest.
#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) generation: Generation,
    /// They start from nothing, and not from what the reader knew.
    pub(crate) is_whole: bool,
    pub(crate) rows: Vec<StoredRow>,
    /// Only a store that several machines share has a clock of its own.
    pub(crate) clock: Option<Clock>,
    /// It can be read, and takes no writes until it is migrated.
    pub(crate) needs_migration: bool,
}

/// One reading of a database's clock, which runs on from there.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub(crate) showed: Timestamp,
    pub(crate) at: Instant,
}

/// No call waits long for a lock: it fails with [`StoreError::Busy`], and may be repeated.
pub(crate) trait Store {
    /// How messages name it.
    fn name(&self) -> String;

    /// Rows come in the current schema. It creates nothing, and a store that does not exist is empty.
    fn changes(&mut self, known: Option<Generation>) -> Result<Changes, StoreError>;

    fn events_since(&mut self, generation: Generation) -> Result<Vec<Event>, StoreError>;

    /// Keeps every other writer out, until a commit or a rollback.
    fn begin(&mut self) -> Result<(), StoreError>;

    /// The events that have these [`crate::Origin::retry_key`]s.
    fn events_of(&mut self, retry_keys: &[String]) -> Result<Vec<Event>, StoreError>;

    /// Returns once the writes would survive a crash. No two of `rows` have one kind and key.
    fn commit(&mut self, rows: &[StoredRow], events: &[Event]) -> Result<Generation, StoreError>;

    /// It does nothing outside a transaction.
    fn roll_back(&mut self);

    /// Brings it to [`SCHEMA_VERSION`], in a transaction of its own. Returns whether it was older.
    fn migrate(&mut self) -> Result<bool, StoreError>;

    /// Who keeps others out, as far as the store can tell.
    fn lock_holder(&mut self) -> String;
}

#[derive(Debug, Clone)]
pub(crate) enum StoreError {
    /// It has this schema version, which is beyond ours.
    Newer(u32),
    NeedsMigration,
    Damaged(String),
    Busy,
    /// There is no room on the disk.
    Full,
    /// A file cannot be read or written.
    Unavailable(String),
    /// There is no connection to the database.
    Unreachable(String),
    /// The database was lost while it committed.
    Unconfirmed(String),
    /// The database answered, and would not do it.
    Denied(String),
}

/// The last write to each row.
pub(crate) fn latest_of_each(rows: impl Iterator<Item = StoredRow>) -> Vec<StoredRow> {
    let by_key: BTreeMap<_, _> = rows.map(|row| ((row.kind, row.key), row.json)).collect();
    by_key.into_iter().map(|((kind, key), json)| StoredRow { kind, key, json }).collect()
}

impl Clock {
    pub(crate) fn now(self) -> Timestamp {
        self.showed.after(self.at.elapsed())
    }
}

impl StoreError {
    pub(crate) fn in_row(
        StoredRow { kind, key, .. }: &StoredRow,
        error: serde_json::Error,
    ) -> Self {
        StoreError::Damaged(format!("`{key}` in {kind}: {error}"))
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> StoreError {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => StoreError::Full,
            _ => StoreError::Unavailable(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> StoreError {
        StoreError::Damaged(format!("an event: {error}"))
    }
}
