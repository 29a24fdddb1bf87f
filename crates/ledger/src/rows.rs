//! Converts between the ledger's state and stored rows.
//!
//! Only rows that changed are written, so the kinds and fields of a later release survive ours.

use std::collections::BTreeMap;

use keelson_model::LedgerState;
use serde::{Serialize, de::DeserializeOwned};

use crate::store::{Row, StoreError, Write};

/// Each field of the state is a kind of row, stored under the field's name.
macro_rules! kinds {
    ($($kind:ident),+) => {
        pub(crate) fn decode(rows: Vec<Row>) -> Result<LedgerState, StoreError> {
            Ok(LedgerState { $($kind: table(stringify!($kind), &rows)?),+ })
        }

        pub(crate) fn difference(
            before: &LedgerState,
            after: &LedgerState,
        ) -> Result<Vec<Write>, StoreError> {
            let mut writes = Vec::new();
            $(compare(stringify!($kind), &before.$kind, &after.$kind, &mut writes)?;)+
            Ok(writes)
        }
    };
}

kinds!(claims, freezes, presences, rivals, notices, sites, first_seen);

fn table<T: DeserializeOwned>(kind: &str, rows: &[Row]) -> Result<BTreeMap<String, T>, StoreError> {
    let entry = |row: &Row| match serde_json::from_str(&row.json) {
        Ok(value) => Ok((row.key.clone(), value)),
        Err(error) => Err(StoreError::Damaged(format!("`{}` in {kind}: {error}", row.key))),
    };
    rows.iter().filter(|row| row.kind == kind).map(entry).collect()
}

fn compare<T: Serialize + PartialEq>(
    kind: &str,
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
    writes: &mut Vec<Write>,
) -> Result<(), StoreError> {
    let removed = before.keys().filter(|key| !after.contains_key(*key));
    for key in after.keys().chain(removed).filter(|key| before.get(*key) != after.get(*key)) {
        let json = after.get(key).map(serde_json::to_string).transpose();
        let json = json.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        writes.push(Row { kind: kind.to_owned(), key: key.clone(), json });
    }
    Ok(())
}
