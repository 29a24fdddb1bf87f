//! The store for one machine.
//!
//! It uses a rollback journal, because readers of a write-ahead log must be able to write beside it.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use keelson_coord::StoredRow;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};

use crate::{
    Event,
    event::EVENTS_KEPT,
    place::{is_absent, open_like_folder},
    schema_1,
    store::{Changes, Generation, SCHEMA_VERSION, Store, StoreError},
};

/// The generation starts at random, so that a new ledger is never taken for the one it replaces.
const ROW_TABLES: &str = "
    CREATE TABLE entries (
        kind TEXT NOT NULL, key TEXT NOT NULL, json TEXT NOT NULL, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
    CREATE TABLE generation (value INTEGER NOT NULL);
    INSERT INTO generation VALUES (random() / 2);
";
const EVENT_TABLE: &str = "
    CREATE TABLE events (
        generation INTEGER NOT NULL, sequence INTEGER NOT NULL, retry_key TEXT, json TEXT NOT NULL,
        PRIMARY KEY (generation, sequence)
    ) WITHOUT ROWID;
    CREATE UNIQUE INDEX events_by_request ON events (retry_key) WHERE retry_key IS NOT NULL;
";
/// On macOS only `fullfsync` gets a write past the drive's own cache.
const DURABILITY: &str = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON";

const LOCK_WAIT: Duration = Duration::from_millis(20);
/// New readers are kept out meanwhile, so only one that is stuck can use this up.
const READERS_WAIT: Duration = Duration::from_secs(5);

pub(crate) struct Sqlite {
    file: PathBuf,
    /// With the device and inode that it opened, so that it never outlives a file that was replaced.
    connection: Option<(Connection, (u64, u64))>,
}

impl Sqlite {
    pub(crate) fn in_folder(folder: &Path) -> Sqlite {
        Sqlite { file: folder.join("ledger.sqlite"), connection: None }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.file
    }

    /// A first write that was refused leaves an empty file.
    pub(crate) fn exists(&self) -> bool {
        self.file.metadata().map_or_else(|error| !is_absent(&error), |it| it.len() > 0)
    }

    pub(crate) fn is_in_transaction(&self) -> bool {
        self.connection.as_ref().is_some_and(|(connection, _)| !connection.is_autocommit())
    }

    /// Keeps the file under a name that nothing opens, which it gives.
    pub(crate) fn retire(&self) -> std::io::Result<PathBuf> {
        let kept = self.file.with_extension("moved.sqlite");
        fs::rename(&self.file, &kept).map(|()| kept)
    }

    /// SQLite takes a file that was cut to nothing for a new one, so this other file says otherwise.
    fn written_mark(&self) -> PathBuf {
        self.file.with_extension("written")
    }

    /// Returns whether there is a file.
    fn connect(&mut self) -> Result<bool, StoreError> {
        let identity = match self.file.metadata() {
            Err(error) if is_absent(&error) => None,
            metadata => Some(metadata.map(|it| (it.dev(), it.ino()))?),
        };
        self.connection.take_if(|(_, opened)| Some(*opened) != identity);
        if let Some(identity) = identity.filter(|_| self.connection.is_none()) {
            // Even a reader asks to write, to roll back after a writer that was killed. SQLite
            // settles for reading where it must.
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(&self.file, flags)?;
            connection.busy_timeout(LOCK_WAIT)?;
            connection.execute_batch(DURABILITY)?;
            self.connection = Some((connection, identity));
        }
        Ok(self.connection.is_some())
    }

    fn connection(&self) -> Result<&Connection, StoreError> {
        let removed = || StoreError::Unavailable("it has just been removed".to_owned());
        self.connection.as_ref().map(|(connection, _)| connection).ok_or_else(removed)
    }

    /// Zero where there are no tables yet.
    fn version(&self) -> Result<u32, StoreError> {
        let connection = self.connection()?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            version if version > SCHEMA_VERSION => Err(StoreError::Newer(version)),
            // The tables and the version are written in one transaction.
            0 if connection.table_exists(None::<&str>, "entries")? => {
                Err(StoreError::Damaged("it has rows and no version".to_owned()))
            }
            0 if self.written_mark().exists() => {
                Err(StoreError::Damaged("it is empty, though it has been written".to_owned()))
            }
            version => Ok(version),
        }
    }

    /// Gives `query` one state of the database and its version, unless nothing has been written.
    fn read<T>(
        &mut self,
        query: impl FnOnce(&Connection, u32) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        let run = |store: &Sqlite| match store.version()? {
            0 => Ok(None),
            version => query(store.connection()?, version).map(Some),
        };
        if self.is_in_transaction() {
            return run(self);
        }
        if !self.connect()? {
            return Ok(None);
        }
        self.connection()?.execute_batch("BEGIN")?;
        let outcome = run(self);
        self.roll_back();
        // SQLite would go on trusting the pages that it has read, even once the file is restored.
        self.connection
            .take_if(|_| outcome.as_ref().is_err_and(|it| !matches!(it, StoreError::Busy)));
        outcome
    }
}

impl Store for Sqlite {
    fn name(&self) -> String {
        self.file.display().to_string()
    }

    fn changes(&mut self, known: Option<Generation>) -> Result<Changes, StoreError> {
        let changes = self.read(|connection, version| {
            let generation = generation(connection)?;
            let recent = match known {
                Some(known) if known == generation => Some(Vec::new()),
                Some(known) if version > 1 => rows_since(connection, known, generation)?,
                _ => None,
            };
            let is_whole = recent.is_none();
            let rows = match recent {
                Some(rows) => rows,
                None if version == 1 => schema_1::migrated(all_rows(connection)?)?,
                None => all_rows(connection)?,
            };
            Ok(Changes { generation, is_whole, rows, ..Changes::default() })
        })?;
        let is_whole = known != Some(Generation::default());
        Ok(changes.unwrap_or(Changes { is_whole, ..Changes::default() }))
    }

    fn events_since(&mut self, generation: Generation) -> Result<Vec<Event>, StoreError> {
        // A new ledger starts at random, which may be below zero.
        let after = Some(generation.0).filter(|&it| it != 0).unwrap_or(i64::MIN);
        let events = self.read(|connection, version| match version {
            1 => Ok(Vec::new()),
            _ => events_after(connection, after),
        })?;
        Ok(events.unwrap_or_default().into_iter().map(|(_, event)| event).collect())
    }

    /// A ledger of schema 1 is migrated in the transaction, and so wholly or not at all.
    fn begin(&mut self) -> Result<(), StoreError> {
        if !self.connect()? {
            // The mark spoke of a ledger that has been moved away.
            if let Err(error) = fs::remove_file(self.written_mark())
                && !is_absent(&error)
            {
                return Err(error.into());
            }
            open_like_folder(&self.file)?;
            self.connect()?;
        }
        let connection = self.connection()?;
        connection.execute_batch("BEGIN IMMEDIATE")?;
        match self.version()? {
            0 => connection.execute_batch(ROW_TABLES)?,
            1 => write_rows(connection, &schema_1::migration(&all_rows(connection)?)?)?,
            _ => return Ok(()),
        }
        connection.execute_batch(EVENT_TABLE)?;
        Ok(connection.pragma_update(None, "user_version", SCHEMA_VERSION)?)
    }

    fn events_of(&mut self, retry_keys: &[String]) -> Result<Vec<Event>, StoreError> {
        let mut select =
            self.connection()?.prepare("SELECT json FROM events WHERE retry_key = ?")?;
        let mut events = Vec::new();
        for key in retry_keys {
            let json: Option<String> = select.query_row([key], |row| row.get(0)).optional()?;
            events.extend(json.as_deref().map(serde_json::from_str::<Event>).transpose()?);
        }
        Ok(events)
    }

    fn commit(&mut self, rows: &[StoredRow], events: &[Event]) -> Result<Generation, StoreError> {
        let connection = self.connection()?;
        connection.busy_timeout(READERS_WAIT)?;
        write_rows(connection, rows)?;
        connection.execute("UPDATE generation SET value = value + 1", [])?;
        let generation = generation(connection)?;
        let mut insert = connection.prepare("INSERT INTO events VALUES (?, ?, ?, ?)")?;
        for (sequence, event) in (0_i64..).zip(events) {
            let json = serde_json::to_string(event)?;
            insert.execute((generation.0, sequence, event.origin.retry_key(), json))?;
        }
        connection
            .execute("DELETE FROM events WHERE generation <= ?", [generation.0 - EVENTS_KEPT])?;
        connection.execute_batch("COMMIT")?;
        if let Err(error) = open_like_folder(&self.written_mark()) {
            tracing::debug!(%error, "cannot mark the ledger as written");
        }
        Ok(generation)
    }

    fn roll_back(&mut self) {
        let Some((connection, _)) = &self.connection else { return };
        let ended =
            if connection.is_autocommit() { Ok(()) } else { connection.execute_batch("ROLLBACK") };
        if let Err(error) = ended.and_then(|()| connection.busy_timeout(LOCK_WAIT)) {
            tracing::debug!(%error, "closing the ledger, which cannot be rolled back");
            self.connection = None;
        }
    }

    fn migrate(&mut self) -> Result<bool, StoreError> {
        let is_older = self.read(|_, version| Ok(version < SCHEMA_VERSION))? == Some(true);
        if is_older {
            self.begin()?;
            self.commit(&[], &[])?;
        }
        Ok(is_older)
    }

    fn lock_holder(&mut self) -> String {
        keelson_exec::holder_of(&self.file)
    }
}

fn generation(connection: &Connection) -> Result<Generation, StoreError> {
    Ok(Generation(connection.query_row("SELECT value FROM generation", [], |row| row.get(0))?))
}

fn all_rows(connection: &Connection) -> Result<Vec<StoredRow>, StoreError> {
    let mut select = connection.prepare("SELECT kind, key, json FROM entries")?;
    let rows = select.query_map([], |row| {
        Ok(StoredRow { kind: row.get(0)?, key: row.get(1)?, json: row.get(2)? })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// The rows that the events since `known` name. Nothing if some commit's events are missing.
fn rows_since(
    connection: &Connection,
    known: Generation,
    current: Generation,
) -> Result<Option<Vec<StoredRow>>, StoreError> {
    let Some(commits @ 1..=EVENTS_KEPT) = current.0.checked_sub(known.0) else { return Ok(None) };
    let events = events_after(connection, known.0)?;
    if events.chunk_by(|(a, _), (b, _)| a == b).count() as i64 != commits {
        return Ok(None);
    }
    let mut select = connection.prepare("SELECT json FROM entries WHERE kind = ? AND key = ?")?;
    let mut rows = Vec::new();
    for (kind, key) in events.into_iter().flat_map(|(_, it)| it.rows).collect::<BTreeSet<_>>() {
        let json = select.query_row([&kind, &key], |row| row.get(0)).optional()?;
        rows.push(StoredRow { kind, key, json });
    }
    Ok(Some(rows))
}

fn events_after(connection: &Connection, generation: i64) -> Result<Vec<(i64, Event)>, StoreError> {
    let mut select = connection.prepare(
        "SELECT generation, json FROM events WHERE generation > ? ORDER BY generation, sequence",
    )?;
    let mut events = Vec::new();
    for row in select.query_map([generation], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))? {
        let (generation, json) = row?;
        events.push((generation, serde_json::from_str(&json)?));
    }
    Ok(events)
}

fn write_rows(connection: &Connection, rows: &[StoredRow]) -> Result<(), StoreError> {
    let mut put = connection.prepare("REPLACE INTO entries VALUES (?, ?, ?)")?;
    let mut remove = connection.prepare("DELETE FROM entries WHERE kind = ? AND key = ?")?;
    for StoredRow { kind, key, json } in rows {
        match json {
            Some(json) => put.execute([kind, key, json])?,
            None => remove.execute([kind, key])?,
        };
    }
    Ok(())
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
