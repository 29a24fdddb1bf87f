//! The store for one machine.
//!
//! It uses a rollback journal, because readers of a write-ahead log must be able to write beside
//! it. Each transaction opens the file anew, so none outlives a ledger that was moved away.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::store::{Changes, Generation, Row, Store, StoreError, Transaction, Write};

const VERSION: u32 = 1;

/// The generation starts at random, so that a new ledger is never taken for the one it replaces.
const SCHEMA: &str = "
    CREATE TABLE entries (
        kind TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
    CREATE TABLE generation (value INTEGER NOT NULL);
    INSERT INTO generation VALUES (random() / 2);
";

const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Sqlite {
    file: PathBuf,
}

/// It has no connection where nothing has been written yet.
struct Open(Option<Connection>);

impl Sqlite {
    pub(crate) fn in_folder(folder: &Path) -> Sqlite {
        Sqlite { file: folder.join("ledger.sqlite") }
    }

    /// A first write that was refused leaves an empty file.
    pub(crate) fn exists(&self) -> bool {
        self.file.metadata().is_ok_and(|it| it.len() > 0)
    }

    /// Keeps the file under a name that nothing opens, which it gives.
    pub(crate) fn retire(&self) -> std::io::Result<PathBuf> {
        let kept = self.file.with_extension("moved.sqlite");
        std::fs::rename(&self.file, &kept).map(|()| kept)
    }

    /// SQLite takes a file that was cut to nothing for a new one, so another file says otherwise.
    pub(crate) fn mark_written(&self) {
        _ = std::fs::File::create_new(self.written_mark());
    }

    fn written_mark(&self) -> PathBuf {
        self.file.with_extension("written")
    }

    /// Also tells whether the tables exist.
    fn begin(&self, flags: OpenFlags, statement: &str) -> Result<(Connection, bool), StoreError> {
        // Even a reader asks to write, to roll back after a writer that was killed. SQLite settles
        // for reading where it must.
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.file, flags)?;
        connection.busy_timeout(PATIENCE)?;
        connection.execute_batch(statement)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            version if version > VERSION => Err(StoreError::Newer(version)),
            // The tables and the version are written in one transaction.
            0 if connection.table_exists(None::<&str>, "entries")? => {
                Err(StoreError::Damaged("it has rows and no version".to_owned()))
            }
            0 if self.written_mark().exists() => {
                Err(StoreError::Damaged("it is empty, though it has been written".to_owned()))
            }
            version => Ok((connection, version != 0)),
        }
    }
}

impl Store for Sqlite {
    fn name(&self) -> String {
        self.file.display().to_string()
    }

    fn read(&mut self) -> Result<Box<dyn Transaction + '_>, StoreError> {
        if !self.file.exists() {
            return Ok(Box::new(Open(None)));
        }
        let (connection, has_tables) = self.begin(OpenFlags::empty(), "BEGIN")?;
        Ok(Box::new(Open(has_tables.then_some(connection))))
    }

    fn write(&mut self) -> Result<Box<dyn Transaction + '_>, StoreError> {
        if !self.file.exists() {
            // It spoke of a ledger that has been moved away.
            _ = std::fs::remove_file(self.written_mark());
        }
        let begin = "PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE";
        let (connection, has_tables) = self.begin(OpenFlags::SQLITE_OPEN_CREATE, begin)?;
        if !has_tables {
            connection.execute_batch(SCHEMA)?;
            connection.pragma_update(None, "user_version", VERSION)?;
        }
        Ok(Box::new(Open(Some(connection))))
    }
}

impl Open {
    fn generation(&self) -> Result<Generation, StoreError> {
        let Some(connection) = &self.0 else { return Ok(Generation::default()) };
        Ok(Generation(connection.query_row("SELECT value FROM generation", [], |row| row.get(0))?))
    }

    fn rows(&self) -> Result<Vec<Write>, StoreError> {
        let Some(connection) = &self.0 else { return Ok(Vec::new()) };
        let mut select = connection.prepare("SELECT kind, key, json FROM entries")?;
        let rows = select.query_map([], |row| {
            Ok(Row { kind: row.get(0)?, key: row.get(1)?, json: row.get(2)? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

impl Transaction for Open {
    fn changes(&mut self, known: Option<Generation>) -> Result<Changes, StoreError> {
        let generation = self.generation()?;
        let is_whole = known != Some(generation);
        let rows = if is_whole { self.rows()? } else { Vec::new() };
        Ok(Changes { generation, is_whole, rows, clock: None })
    }

    fn commit(self: Box<Self>, writes: &[Write]) -> Result<Generation, StoreError> {
        let connection = self.0.as_ref().ok_or(rusqlite::Error::InvalidQuery)?;
        for Row { kind, key, json } in writes {
            match json {
                Some(json) => {
                    connection.execute("REPLACE INTO entries VALUES (?, ?, ?)", [kind, key, json])
                }
                None => connection
                    .execute("DELETE FROM entries WHERE kind = ? AND key = ?", [kind, key]),
            }?;
        }
        connection.execute("UPDATE generation SET value = value + 1", [])?;
        let generation = self.generation()?;
        connection.execute_batch("COMMIT")?;
        Ok(generation)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> StoreError {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => StoreError::Busy,
            Some(ErrorCode::DiskFull) => StoreError::Full,
            // Our statements are fixed, so one that does not fit the tables means damage too.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown)
            | None => StoreError::Damaged(error.to_string()),
            Some(_) => StoreError::Unavailable(error.to_string()),
        }
    }
}
