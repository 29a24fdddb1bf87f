//! Turns the rows of schema 1 into those of schema 2.
//!
//! It works on JSON, so that it goes on reading schema 1 however the rows' types change.

use std::collections::BTreeMap;

use keelson_coord::StoredRow;
use serde_json::{Value, json};

use crate::store::{StoreError, latest_of_each};

/// The rows to write or remove. Applying them twice changes nothing more.
pub(crate) fn migration(rows: &[StoredRow]) -> Result<Vec<StoredRow>, StoreError> {
    let mut writes = BTreeMap::<(&str, String), Option<Value>>::new();
    let is_verified = |site: &str| {
        let mut marks = rows.iter().filter(|row| row.kind == "sites" && row.key == site);
        marks.any(|row| row.json.as_deref() == Some("\"verified\""))
    };
    for row in rows {
        let Some(json) = &row.json else { continue };
        let mut value: Value = json.parse().map_err(|error| StoreError::in_row(row, error))?;

        let exempt = value["exempt"].as_object().into_iter().flat_map(|it| it.keys());
        let named = value["checkout"].as_str().into_iter().chain(exempt.map(String::as_str));
        // A branch's id holds a `:`.
        for worktree in named.filter(|id| !id.contains(':')) {
            writes.insert(("worktrees", worktree.to_owned()), Some(json!({ "added_at": null })));
        }

        match (row.kind.as_str(), row.key.strip_suffix("/reopened")) {
            ("freezes", _) if value.is_object() => {
                let time = |field: &str| value[field].as_u64().unwrap_or_default();
                value["ttl_ms"] = time("expires_at").saturating_sub(time("frozen_at")).into();
                writes.insert(("freezes", row.key.clone()), Some(value));
            }
            ("sites", Some(site)) => {
                writes.insert(("sites", row.key.clone()), None);
                if !is_verified(site) {
                    writes.insert(("sites", site.to_owned()), Some("reopened".into()));
                }
            }
            _ => {}
        }
    }
    let row = |((kind, key), value): ((&str, String), Option<Value>)| StoredRow {
        kind: kind.to_owned(),
        key,
        json: value.map(|it| it.to_string()),
    };
    Ok(writes.into_iter().map(row).collect())
}

/// A whole ledger of schema 1 as it would be once migrated.
pub(crate) fn migrated(rows: Vec<StoredRow>) -> Result<Vec<StoredRow>, StoreError> {
    let writes = migration(&rows)?;
    Ok(latest_of_each(rows.into_iter().chain(writes)))
}
