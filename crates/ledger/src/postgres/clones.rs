//! Keeps apart the worktrees of different clones, which git gives the same ids.
//!
//! A stored id starts with its clone's. That is added on the way in and, for this clone, taken off on
//! the way out, so the engine sees its own worktrees as it does in a ledger of its own.

use keelson_coord::StoredRow;
use keelson_model::{CheckoutId, CloneId};
use serde_json::Value;

use crate::store::StoreError;

/// The kinds whose keys start with a checkout.
const KEYED_BY_CHECKOUT: [&str; 3] = ["presences", "first_seen", "worktrees"];
/// The kinds that no other clone needs.
pub(super) const PRIVATE: &[&str] = &["first_seen", "worktrees"];

pub(super) fn is_for(clone: &CloneId, row: &StoredRow) -> bool {
    !PRIVATE.contains(&row.kind.as_str()) || row.key.starts_with(clone.as_str())
}

pub(super) fn qualify(clone: &CloneId, row: StoredRow) -> Result<StoredRow, StoreError> {
    let prefixed =
        |id: &str, is_here: bool| if is_here { format!("{clone}{id}") } else { id.to_owned() };
    rename(
        row,
        |key| prefixed(key, !key.starts_with(CloneId::PREFIX)),
        |id| prefixed(id, CheckoutId::worktree(id).is_worktree_here()),
    )
}

pub(super) fn localize(clone: &CloneId, row: StoredRow) -> Result<StoredRow, StoreError> {
    let localize = |id: &str| id.strip_prefix(clone.as_str()).unwrap_or(id).to_owned();
    rename(row, localize, localize)
}

/// It works on JSON, so that the fields of a newer release pass through.
fn rename(
    mut row: StoredRow,
    key: impl Fn(&str) -> String,
    id: impl Fn(&str) -> String,
) -> Result<StoredRow, StoreError> {
    let json = row.json.as_deref().map(serde_json::from_str::<Value>).transpose();
    let mut json = json.map_err(|error| StoreError::in_row(&row, error))?;
    if let Some(fields) = json.as_mut().and_then(Value::as_object_mut) {
        // A row that this clone owns names no owner here, and names this clone when stored.
        if matches!(row.kind.as_str(), "notices" | "tasks") {
            fields.entry("keeper").or_insert("".into());
        }
        for (name, value) in fields.iter_mut() {
            match (name.as_str(), value) {
                ("checkout" | "keeper", Value::String(text)) => *text = id(text),
                ("exempt", Value::Object(by_checkout)) => {
                    let entries = std::mem::take(by_checkout).into_iter();
                    by_checkout.extend(entries.map(|(checkout, worker)| (id(&checkout), worker)));
                }
                _ => {}
            }
        }
        fields.retain(|name, value| name != "keeper" || value != "");
    }
    if KEYED_BY_CHECKOUT.contains(&row.kind.as_str()) {
        row.key = key(&row.key);
    }
    Ok(StoredRow { json: json.map(|it| it.to_string()), ..row })
}
