//! The store for many machines. It is asked only for the rows that have changed.

mod clones;
mod connection;
mod listener;
mod logs;
mod sql;
mod tls;
mod url;

use std::{
    io,
    time::{Duration, Instant},
};

use keelson_coord::StoredRow;
use keelson_model::CloneId;
use tokio_postgres::Client;

pub(crate) use self::listener::Wake;
pub use self::url::LedgerUrl;
use self::{connection::Connection, sql::Tables};
use crate::{
    Event,
    membership::Address,
    schema_1,
    store::{Changes, Generation, Store, StoreError},
};

/// For a whole ledger, from a database that has just answered.
const BULK_ALLOWANCE: Duration = Duration::from_secs(60);

pub(crate) struct Postgres {
    pub(crate) address: Address,
    url: LedgerUrl,
    tables: Tables,
    clone: CloneId,
    connection: Option<Connection>,
    /// Restoring or replacing a database breaks every connection, and its generations may then stand
    /// for other states than they did. So each connection begins with a whole read.
    has_read: bool,
    has_tables: bool,
    is_in_transaction: bool,
}

impl Postgres {
    pub(crate) fn new(
        url: &LedgerUrl,
        address: Address,
        clone: &str,
        wake: Option<Wake>,
    ) -> io::Result<Postgres> {
        let tables = Tables::new(address.repository.as_deref().unwrap_or_default());
        if let Some(wake) = wake {
            listener::start(url.clone(), tables.clone(), wake)?;
        }
        Ok(Postgres {
            address,
            url: url.clone(),
            tables,
            clone: CloneId::new(clone),
            connection: None,
            has_read: false,
            has_tables: false,
            is_in_transaction: false,
        })
    }

    /// `allowance` is the time that the work itself may take, on top of the URL's timeout. Outside a
    /// transaction, it is repeated if the connection turns out to have died while it was idle.
    fn run<T>(
        &mut self,
        allowance: Duration,
        work: impl AsyncFn(&Client, &Tables) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let timeout = self.url.answer_timeout.saturating_add(allowance);
        if let Some(connection) = &self.connection {
            let started = Instant::now();
            let outcome = connection.run(timeout, work(&connection.client, &self.tables));
            let Err(StoreError::Unreachable(_)) = outcome else { return outcome };
            self.connection = None;
            if std::mem::take(&mut self.is_in_transaction) || started.elapsed() >= timeout {
                return outcome;
            }
        }
        let connection = Connection::open(&self.url)?;
        connection.run(timeout, sql::prepare_session(&connection.client))?;
        (self.has_read, self.has_tables) = (false, false);
        let outcome = connection.run(timeout, work(&connection.client, &self.tables));
        self.connection =
            Some(connection).filter(|_| !matches!(outcome, Err(StoreError::Unreachable(_))));
        outcome
    }

    /// Each part with its key.
    pub(crate) fn append_logs(&mut self, parts: &[(&str, &str)]) -> Result<(), StoreError> {
        self.run(Duration::ZERO, async |client, tables| tables.append_logs(client, parts).await)
    }

    pub(crate) fn read_log(&mut self, prefix: &str, start: u64) -> Result<Vec<u8>, StoreError> {
        self.run(BULK_ALLOWANCE, async |client, tables| {
            tables.read_log(client, prefix, start).await
        })
    }

    fn commit_stored(&mut self, rows: &[StoredRow]) -> Result<Generation, StoreError> {
        let allowance = Duration::from_millis(rows.len() as u64);
        match self.run(allowance, async |client, tables| tables.commit(client, rows).await) {
            Err(StoreError::Unreachable(reason)) => Err(StoreError::Unconfirmed(reason)),
            committed => committed.inspect(|_| self.is_in_transaction = false),
        }
    }

    fn localized(&self, rows: Vec<StoredRow>) -> Result<Vec<StoredRow>, StoreError> {
        let rows = rows.into_iter().filter(|row| clones::is_for(&self.clone, row));
        rows.map(|row| clones::localize(&self.clone, row)).collect()
    }
}

impl Store for Postgres {
    fn name(&self) -> String {
        self.address.to_string()
    }

    fn changes(&mut self, known: Option<Generation>) -> Result<Changes, StoreError> {
        let since = known.map_or(i64::MAX, |it| it.0);
        let recent =
            self.run(Duration::ZERO, async |client, tables| tables.select(client, since).await)?;
        let mut changes = recent.changes;
        self.has_tables = changes.generation != Generation::default();
        if changes.needs_migration && self.is_in_transaction {
            return Err(StoreError::NeedsMigration);
        }
        let is_complete = (recent.horizon..=changes.generation.0).contains(&since)
            && (!changes.needs_migration || changes.generation.0 == since);
        if !(self.has_read && is_complete) {
            let whole =
                self.run(BULK_ALLOWANCE, async |client, tables| tables.select(client, 0).await)?;
            changes = Changes { is_whole: true, ..whole.changes };
            if changes.needs_migration {
                changes.rows = schema_1::migrated(changes.rows)?;
            }
        }
        changes.rows = self.localized(changes.rows)?;
        self.has_read = true;
        Ok(changes)
    }

    fn events_since(&mut self, generation: Generation) -> Result<Vec<Event>, StoreError> {
        self.run(BULK_ALLOWANCE, async |client, tables| {
            tables.events_since(client, generation).await
        })
    }

    fn begin(&mut self) -> Result<(), StoreError> {
        let may_lack_tables = !self.has_tables;
        self.run(Duration::ZERO, async |client, tables| {
            tables.lock(client, may_lack_tables).await
        })?;
        self.is_in_transaction = true;
        Ok(())
    }

    fn events_of(&mut self, retry_keys: &[String]) -> Result<Vec<Event>, StoreError> {
        self.run(Duration::ZERO, async |client, tables| tables.events_of(client, retry_keys).await)
    }

    fn commit(&mut self, rows: &[StoredRow], events: &[Event]) -> Result<Generation, StoreError> {
        let rows = rows.iter().map(|row| clones::qualify(&self.clone, row.clone()));
        let rows: Result<Vec<_>, _> = rows.chain(events.iter().map(sql::event_row)).collect();
        self.commit_stored(&rows?)
    }

    fn roll_back(&mut self) {
        let roll_back =
            async |client: &Client, _: &Tables| Ok(client.batch_execute("ROLLBACK").await?);
        if self.is_in_transaction && self.run(Duration::ZERO, roll_back).is_err() {
            self.connection = None;
        }
        self.is_in_transaction = false;
    }

    /// Other clones' rows are migrated too, so they are taken as they are stored.
    fn migrate(&mut self) -> Result<bool, StoreError> {
        self.begin()?;
        let whole =
            self.run(BULK_ALLOWANCE, async |client, tables| tables.select(client, 0).await)?;
        if whole.changes.needs_migration {
            self.commit_stored(&schema_1::migration(&whole.changes.rows)?)?;
        }
        Ok(whole.changes.needs_migration)
    }

    fn lock_holder(&mut self) -> String {
        let holder =
            self.run(Duration::ZERO, async |client, tables| tables.lock_holder(client).await);
        holder.ok().flatten().unwrap_or_else(|| "another session".to_owned())
    }
}
