//! The statements for agents' logs.
//!
//! A part's `generation` is its time in microseconds, negated. So no reader of changes is sent it,
//! and storing it needs no lock.

use tokio_postgres::{Client, types::Type};

use super::sql::Tables;
use crate::store::StoreError;

const APPEND: &str = "
    INSERT INTO keelson_entries
    SELECT $1, 'logs', key, body, -(extract(epoch FROM now()) * 1000000)::bigint - position
    FROM unnest($2, $3) WITH ORDINALITY parts (key, body, position)
    ON CONFLICT DO NOTHING
";

/// A key is ten digits and then a random id, so the range holds in every collation.
const READ: &str = "
    SELECT body, stop FROM (
        SELECT body, sum(octet_length(body)) OVER (ORDER BY generation DESC, key) AS stop
        FROM keelson_entries
        WHERE ledger = $1 AND kind = 'logs' AND key > $2 AND key < $2 || 'z'
    ) parts
    WHERE stop > $3 ORDER BY stop
";

impl Tables {
    pub(super) async fn append_logs(
        &self,
        client: &Client,
        parts: &[(&str, &str)],
    ) -> Result<(), StoreError> {
        let (keys, bodies): (Vec<_>, Vec<_>) = parts.iter().copied().unzip();
        client
            .execute_typed(
                APPEND,
                &[(&self.name, Type::TEXT), (&keys, Type::TEXT_ARRAY), (&bodies, Type::TEXT_ARRAY)],
            )
            .await?;
        Ok(())
    }

    /// From the byte at `start`.
    pub(super) async fn read_log(
        &self,
        client: &Client,
        prefix: &str,
        start: u64,
    ) -> Result<Vec<u8>, StoreError> {
        let start = start.cast_signed();
        let rows = client
            .query_typed(
                READ,
                &[(&self.name, Type::TEXT), (&prefix, Type::TEXT), (&start, Type::INT8)],
            )
            .await?;
        let mut log = Vec::new();
        for row in rows {
            let (body, stop): (&str, i64) = (row.try_get(0)?, row.try_get(1)?);
            let unwanted = body.len().saturating_sub((stop - start) as usize);
            log.extend(&body.as_bytes()[unwanted..]);
        }
        Ok(log)
    }
}
