//! A library's public API as rustdoc sees it: every path, with its signature and documentation.

use std::{collections::BTreeSet, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::support::Checkout;

/// Re-exports can lead in a circle.
const MAX_DEPTH: usize = 12;
/// The keys that hold the ids of an item's children.
const CHILDREN: &[&str] = &["fields", "impls", "items", "tuple", "variants"];

pub(super) fn of(checkout: &Checkout) -> Result<BTreeSet<String>> {
    let arguments = "rustdoc --lib -- -Zunstable-options --output-format json --cap-lints allow";
    let run = checkout.with_env("RUSTC_BOOTSTRAP", "1").run(env!("CARGO"), arguments);
    ensure!(run.code == Some(0), "rustdoc fails: {}", run.stderr);
    let mut files = fs::read_dir(checkout.path("target/doc"))?.flatten().map(|it| it.path());
    let file = files.find(|it| it.extension().is_some_and(|it| it == "json"));
    let json: Value = serde_json::from_slice(&fs::read(file.context("rustdoc wrote no JSON")?)?)?;
    let mut walk = Walk { index: &json["index"], entries: BTreeSet::new() };
    walk.item(&json["root"], &[], None);
    Ok(walk.entries)
}

struct Walk<'a> {
    index: &'a Value,
    entries: BTreeSet<String>,
}

impl Walk<'_> {
    fn item(&mut self, id: &Value, parent: &[String], alias: Option<&Value>) {
        let index = self.index;
        let item = &index[id.to_string()];
        let Some((kind, inner)) = item["inner"].as_object().and_then(|it| it.iter().next()) else {
            return;
        };
        if parent.len() > MAX_DEPTH || !inner["blanket_impl"].is_null() {
            return;
        }
        if kind == "use" {
            let target = &index[inner["id"].to_string()];
            if target.is_null() {
                self.entries.insert(format!("{parent:?} use {}", inner["name"]));
            } else if inner["is_glob"] == true {
                let mut children = Vec::new();
                shape(&target["inner"], &mut children);
                children.iter().for_each(|child| self.item(child, parent, None));
            } else {
                self.item(&inner["id"], parent, Some(&inner["name"]));
            }
            return;
        }
        let mut children = Vec::new();
        let shape = shape(inner, &mut children);
        let name = if kind == "impl" { &shape } else { alias.unwrap_or(&item["name"]) };
        let path = [parent, &[name.to_string()]].concat();
        // An inherent `impl` may be divided, so it counts only through its members.
        if kind != "impl" || !inner["trait"].is_null() {
            self.entries.insert(format!("{path:?} {kind} {shape} {}", item["docs"]));
        }
        children.iter().for_each(|child| self.item(child, &path, None));
    }
}

/// Without ids, and with each path cut to its last segment. The children's ids are set aside.
fn shape(value: &Value, children: &mut Vec<Value>) -> Value {
    let is_id = |it: &Value| it.is_number() || it.is_null();
    match value {
        Value::Array(values) => values.iter().map(|it| shape(it, children)).collect(),
        Value::Object(fields) => {
            let fields = fields.iter().filter_map(|(key, value)| match (key.as_str(), value) {
                ("id" | "implementations" | "is_stripped", _) => None,
                ("path", Value::String(path)) => {
                    Some((key.clone(), path.rsplit("::").next().into()))
                }
                (key, Value::Array(ids)) if CHILDREN.contains(&key) && ids.iter().all(is_id) => {
                    children.extend(ids.iter().cloned());
                    None
                }
                _ => Some((key.clone(), shape(value, children))),
            });
            Value::Object(fields.collect())
        }
        _ => value.clone(),
    }
}
