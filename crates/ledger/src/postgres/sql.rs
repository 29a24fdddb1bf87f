//! The tables, and every statement on them.
//!
//! Each row carries the generation that last wrote it, and a deleted one stays for a while with no
//! body. So a reader asks for what is newer than the generation that it has. Events are rows too, so
//! that a role needs rights on only two tables.

use std::time::Instant;

use keelson_coord::StoredRow;
use keelson_model::{Timestamp, stable_id};
use tokio_postgres::{Client, Row, error::SqlState, types::Type};

use super::clones::PRIVATE;
use crate::{
    Event,
    event::EVENTS_KEPT,
    membership::random_id,
    store::{Changes, Clock, Generation, SCHEMA_VERSION, StoreError},
};

/// A wait for a lock is short, a writer that vanishes lets go of its own, and no commit is
/// acknowledged before it is on disk, whatever the database's defaults are.
const SETTINGS: &str = "
    SET lock_timeout = '100ms';
    SET idle_in_transaction_session_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
";

/// PostgreSQL passes over a schema of the search path that the role may not use, without a word.
const UNUSABLE_SCHEMA: &str = r#"
    SELECT nspname::text
    FROM regexp_matches(current_setting('search_path'), '"((?:[^"]|"")*)"|([^,\s]+)', 'g') AS m,
        pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
    WHERE relname = 'keelson_entries' AND NOT has_schema_privilege(n.oid, 'USAGE')
        AND nspname = replace(coalesce(replace(m[1], '""', '"'), lower(m[2])), '$user', current_user)
"#;

const LOCK_HOLDER: &str = "
    SELECT format('the database session %s (user `%s`, from %s)', pid, usename,
        coalesce(host(client_addr), 'an address that is not shown'))
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE granted AND pid <> pg_backend_pid() AND (
        locktype = 'advisory' AND classid = $1::oid AND objid = $2::oid
        OR relation IN (to_regclass('keelson_entries'), to_regclass('keelson_ledgers'))
            AND mode NOT IN ('AccessShareLock', 'RowShareLock')
    )
    LIMIT 1
";

/// The first half of our advisory locks' keys.
const LOCKS: i32 = i32::from_be_bytes(*b"keel");

/// For how many commits a deleted row is kept, at least.
const REMEMBERED: i64 = 1000;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS keelson_ledgers (
        name text PRIMARY KEY,
        version integer NOT NULL,
        generation bigint NOT NULL,
        horizon bigint NOT NULL
    );
    CREATE TABLE IF NOT EXISTS keelson_entries (
        ledger text NOT NULL REFERENCES keelson_ledgers ON DELETE CASCADE,
        kind text NOT NULL,
        key text NOT NULL,
        body text,
        generation bigint NOT NULL,
        PRIMARY KEY (ledger, kind, key)
    );
    CREATE INDEX IF NOT EXISTS keelson_changes ON keelson_entries (ledger, generation);
";

const CLOCK: &str = "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now";

/// The first generation is the time, so a new ledger is never taken for the one that it replaces.
const COMMIT: &str = "
    WITH clock AS (SELECT (extract(epoch FROM now()) * 1000000)::bigint AS start),
    ledger AS (
        INSERT INTO keelson_ledgers SELECT $1, $2, start, start FROM clock
        ON CONFLICT (name) DO UPDATE SET generation = keelson_ledgers.generation + 1, version = $2
        RETURNING generation
    ),
    stored AS (
        INSERT INTO keelson_entries
        SELECT $1, kind, key, body, generation FROM unnest($3, $4, $5) w (kind, key, body), ledger
        ON CONFLICT (ledger, kind, key)
        DO UPDATE SET body = excluded.body, generation = excluded.generation
    )
    SELECT generation, pg_notify($6, $7) FROM ledger
";

/// Drops what was deleted up to a generation, old events, logs after 30 days, and the private rows of clones that nobody
/// works in.
const SWEEP: &str = "
    WITH swept AS (
        DELETE FROM keelson_entries WHERE ledger = $1 AND generation <= $2 AND (
            kind = 'logs' AND -generation < extract(epoch FROM now() - interval '30 days') * 1000000
            OR body IS NULL OR kind = 'events' AND generation <= $4 OR kind = ANY($3) AND split_part(key, '/', 1) NOT IN (
                SELECT split_part(key, '/', 1) FROM keelson_entries
                WHERE ledger = $1 AND kind = 'presences' AND body IS NOT NULL
            )
        )
    )
    UPDATE keelson_ledgers SET horizon = greatest(horizon, $2) WHERE name = $1
";

/// One repository's part of the tables.
#[derive(Clone)]
pub(super) struct Tables {
    pub(super) name: String,
    lock: i32,
    /// Where commits are announced. It is a plain identifier.
    pub(super) channel: String,
    /// Signs this process's announcements, which it need not hear.
    pub(super) writer: String,
}

pub(super) struct Selected {
    /// The rows are as they are stored.
    pub(super) changes: Changes,
    /// The oldest generation that changes can be told from.
    pub(super) horizon: i64,
}

pub(super) async fn prepare_session(client: &Client) -> Result<(), StoreError> {
    client.batch_execute(SETTINGS).await?;
    let Some(row) = client.query_typed(UNUSABLE_SCHEMA, &[]).await?.pop() else { return Ok(()) };
    let schema: String = row.try_get(0)?;
    Err(StoreError::Denied(format!(
        "this role may not use the schema `{schema}` that holds it; grant it USAGE on that schema"
    )))
}

pub(super) fn event_row(event: &Event) -> Result<StoredRow, StoreError> {
    let key = event.origin.retry_key().unwrap_or_else(random_id);
    Ok(StoredRow { kind: "events".to_owned(), key, json: Some(serde_json::to_string(event)?) })
}

impl Tables {
    pub(super) fn new(name: &str) -> Tables {
        let id = stable_id([name]);
        let lock = u32::from_str_radix(&id, 16).unwrap_or_default().cast_signed();
        Tables {
            name: name.to_owned(),
            lock,
            channel: format!("keelson_{id}"),
            writer: random_id(),
        }
    }

    /// Begins a transaction that no other writer runs beside. Advisory locks are granted in turn.
    pub(super) async fn lock(
        &self,
        client: &Client,
        may_lack_tables: bool,
    ) -> Result<(), StoreError> {
        // Only a role that finds no tables needs the right to make them.
        let lacks_tables = "SELECT to_regclass('keelson_entries') IS NULL";
        if may_lack_tables && client.query_typed_one(lacks_tables, &[]).await?.try_get(0)? {
            client
                .batch_execute(&format!("SELECT pg_advisory_xact_lock({LOCKS}); {SCHEMA}"))
                .await?;
        }
        // A stricter level would take its snapshot before the lock is granted.
        let lock = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({LOCKS}, {});
             LOCK keelson_ledgers, keelson_entries IN ROW EXCLUSIVE MODE",
            self.lock
        );
        if let Err(error) = client.batch_execute(&lock).await {
            client.batch_execute("ROLLBACK").await?;
            return Err(error.into());
        }
        Ok(())
    }

    pub(super) async fn lock_holder(&self, client: &Client) -> Result<Option<String>, StoreError> {
        let holders = client
            .query_typed(LOCK_HOLDER, &[(&LOCKS, Type::INT4), (&self.lock, Type::INT4)])
            .await?;
        Ok(holders.first().map(|row| row.try_get(0)).transpose()?)
    }

    pub(super) async fn commit(
        &self,
        client: &Client,
        rows: &[StoredRow],
    ) -> Result<Generation, StoreError> {
        let columns = rows.iter().map(|row| (&row.kind, &row.key, &row.json));
        let (kinds, keys, bodies): (Vec<_>, Vec<_>, Vec<_>) = columns.collect();
        let stored = client
            .query_typed_one(
                COMMIT,
                &[
                    (&self.name, Type::TEXT),
                    (&SCHEMA_VERSION.cast_signed(), Type::INT4),
                    (&kinds, Type::TEXT_ARRAY),
                    (&keys, Type::TEXT_ARRAY),
                    (&bodies, Type::TEXT_ARRAY),
                    (&self.channel, Type::TEXT),
                    (&self.writer, Type::TEXT),
                ],
            )
            .await?;
        let generation: i64 = stored.try_get(0)?;
        if generation % REMEMBERED == 0 {
            client
                .execute_typed(
                    SWEEP,
                    &[
                        (&self.name, Type::TEXT),
                        (&(generation - REMEMBERED), Type::INT8),
                        (&PRIVATE, Type::TEXT_ARRAY),
                        (&(generation - EVENTS_KEPT), Type::INT8),
                    ],
                )
                .await?;
        }
        client.batch_execute("COMMIT").await?;
        Ok(Generation(generation))
    }

    /// The rows that were written after a generation. It is one statement, and so one snapshot.
    pub(super) async fn select(&self, client: &Client, since: i64) -> Result<Selected, StoreError> {
        let select = format!(
            "WITH clock AS MATERIALIZED ({CLOCK})
             SELECT now, version, l.generation, horizon, kind, key, body
             FROM clock
             LEFT JOIN keelson_ledgers l ON name = $1
             LEFT JOIN keelson_entries e ON ledger = $1 AND e.generation > $2 AND kind <> 'events'"
        );
        let found =
            client.query_typed(&select, &[(&self.name, Type::TEXT), (&since, Type::INT8)]).await;
        let found = match found {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => {
                let nothing = "NULL::int, NULL::bigint, NULL::bigint, NULL::text";
                client.query_typed(&format!("{CLOCK}, {nothing}"), &[]).await
            }
            found => found,
        }?;
        let at = Instant::now();
        let head = found.first().ok_or_else(|| StoreError::Damaged("no clock".to_owned()))?;
        let version = head.try_get::<_, Option<i32>>(1)?.map_or(SCHEMA_VERSION, i32::unsigned_abs);
        if version > SCHEMA_VERSION {
            return Err(StoreError::Newer(version));
        }
        let number = |column: usize| head.try_get(column).map(Option::<i64>::unwrap_or_default);
        let mut rows = Vec::new();
        for row in &found {
            if let Some(kind) = row.try_get(4)? {
                rows.push(StoredRow { kind, key: row.try_get(5)?, json: row.try_get(6)? });
            }
        }
        let changes = Changes {
            generation: Generation(number(2)?),
            is_whole: false,
            rows,
            clock: Some(Clock { showed: Timestamp(number(0)?.unsigned_abs()), at }),
            needs_migration: version < SCHEMA_VERSION,
        };
        Ok(Selected { changes, horizon: number(3)? })
    }

    pub(super) async fn events_since(
        &self,
        client: &Client,
        Generation(since): Generation,
    ) -> Result<Vec<Event>, StoreError> {
        let select = "SELECT body, generation FROM keelson_entries
                      WHERE ledger = $1 AND kind = 'events' AND generation > $2";
        let rows = match client
            .query_typed(select, &[(&self.name, Type::TEXT), (&since, Type::INT8)])
            .await
        {
            Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Vec::new(),
            rows => rows?,
        };
        let read = |row: &Row| Ok((row.try_get::<_, i64>(1)?, event(row)?));
        let mut events = rows.iter().map(read).collect::<Result<Vec<_>, StoreError>>()?;
        events.sort_by_key(|(generation, event)| (*generation, event.sequence));
        Ok(events.into_iter().map(|(_, event)| event).collect())
    }

    pub(super) async fn events_of(
        &self,
        client: &Client,
        retry_keys: &[String],
    ) -> Result<Vec<Event>, StoreError> {
        let select = "SELECT body FROM keelson_entries WHERE ledger = $1 AND kind = 'events' AND key = ANY($2)";
        let rows = client
            .query_typed(select, &[(&self.name, Type::TEXT), (&retry_keys, Type::TEXT_ARRAY)])
            .await?;
        rows.iter().map(event).collect()
    }
}

fn event(row: &Row) -> Result<Event, StoreError> {
    Ok(serde_json::from_str(row.try_get(0)?)?)
}
