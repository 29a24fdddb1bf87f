//! What the ledger asks of a database: rows of JSON, a counter, and one writer at a time.

use std::io;

/// Changes with every commit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Generation(pub(crate) i64);

pub(crate) struct Row<Json = String> {
    pub(crate) kind: String,
    pub(crate) key: String,
    pub(crate) json: Json,
}

/// A row to put, or with no JSON, to delete.
pub(crate) type Write = Row<Option<String>>;

pub(crate) trait Store {
    /// How messages name it.
    fn name(&self) -> String;

    /// A consistent snapshot. It creates nothing, and a store that does not exist is empty.
    fn read(&mut self) -> Result<Box<dyn Transaction + '_>, StoreError>;

    /// Keeps every other writer out until it ends.
    fn write(&mut self) -> Result<Box<dyn Transaction + '_>, StoreError>;
}

/// Dropping it rolls it back.
pub(crate) trait Transaction {
    fn generation(&self) -> Result<Generation, StoreError>;

    fn rows(&self) -> Result<Vec<Row>, StoreError>;

    /// Returns once the writes would survive a crash.
    fn commit(self: Box<Self>, writes: &[Write]) -> Result<Generation, StoreError>;
}

#[derive(Debug)]
pub(crate) enum StoreError {
    /// It has this schema version, which is beyond ours.
    Newer(u32),
    Damaged(String),
    Busy,
    Unavailable(String),
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> StoreError {
        StoreError::Unavailable(error.to_string())
    }
}
