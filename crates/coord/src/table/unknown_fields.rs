//! Rewrites a row's JSON, and keeps the fields that a newer release put there.

use serde::Serialize;
use serde_json::Value;

/// `earlier` is the row that this one replaces, with its JSON as it was stored.
pub(super) fn serialize<R: Serialize>(row: &R, earlier: Option<(&R, &str)>) -> String {
    let value = |row| serde_json::to_value(row).expect("every map in a row has strings as keys");
    let stored = earlier.and_then(|(row, json)| Some((value(row), json.parse::<Value>().ok()?)));
    match stored {
        Some((known, mut stored)) => {
            apply_changes(&mut stored, &known, value(row));
            stored.to_string()
        }
        None => value(row).to_string(),
    }
}

/// Makes in `stored` the changes that lead from `before` to `after`.
fn apply_changes(stored: &mut Value, before: &Value, after: Value) {
    match (stored, before, after) {
        (_, before, after) if *before == after => {}
        (Value::Object(stored), Value::Object(before), Value::Object(after)) => {
            stored.retain(|name, _| after.contains_key(name) || !before.contains_key(name));
            for (name, value) in after {
                let before = before.get(&name).unwrap_or(&Value::Null);
                apply_changes(stored.entry(name).or_insert_with(|| before.clone()), before, value);
            }
        }
        (stored, _, after) => *stored = after,
    }
}
