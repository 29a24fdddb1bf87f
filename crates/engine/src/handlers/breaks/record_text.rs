//! Rewrites a break record's file, and keeps the comments and keys that people have added to it.

use keelson_model::Error;
use keelson_records::BreakRecord;
use toml_edit::{DocumentMut, Item, Table};

/// `text` with the fields in which `record` differs from it.
pub(super) fn updated(text: &str, record: &BreakRecord) -> Result<String, Error> {
    let parse = |text: &str| text.parse::<DocumentMut>().map_err(Error::failed);
    let mut document = parse(text)?;
    let old = parse(&BreakRecord::parse(text).map_err(Error::failed)?.to_toml())?;
    update(&mut document, &old, parse(&record.to_toml())?.as_table());
    Ok(document.to_string())
}

/// `old` and `new` are as Keelson would write them, so they hold none of the user's own keys.
fn update(table: &mut Table, old: &Table, new: &Table) {
    table.retain(|key, _| new.contains_key(key) || !old.contains_key(key));
    for (key, item) in new {
        match (table.get_mut(key), item) {
            (Some(Item::ArrayOfTables(own)), Item::ArrayOfTables(changes)) => {
                let earlier = old.get(key).and_then(Item::as_array_of_tables).into_iter().flatten();
                let mut earlier: Vec<_> = std::mem::take(own).into_iter().zip(earlier).collect();
                for change in changes {
                    let same = earlier.iter().position(|(_, it)| is_same_item(it, change));
                    let mut merged = match same.map(|at| earlier.remove(at)) {
                        Some((mut written, old)) => {
                            update(&mut written, old, change);
                            written
                        }
                        None => change.clone(),
                    };
                    merged.set_position(None);
                    own.push(merged);
                }
            }
            _ if old.get(key).is_some_and(|it| it.to_string() == item.to_string()) => {}
            (Some(Item::Value(own)), Item::Value(value)) => {
                let comments = own.decor().clone();
                *own = value.clone();
                *own.decor_mut() = comments;
            }
            _ => table[key] = item.clone(),
        }
    }
}

fn is_same_item(a: &Table, b: &Table) -> bool {
    let field = |table: &Table, key| table.get(key).map(Item::to_string);
    ["package", "paths", "name"].into_iter().all(|key| field(a, key) == field(b, key))
}
