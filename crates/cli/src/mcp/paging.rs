//! Keeps a tool's result short: its lists come in pages, and what is inside them is abridged.

use std::num::NonZeroUsize;

use anyhow::Result;
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const DEFAULT_LIMIT: usize = 10;
const DEFAULT_LINES: usize = 400;
/// About 4,000 tokens.
const MAX_BYTES: usize = 12_000;
const MAX_INNER_ITEMS: usize = 5;
const MAX_TEXT: usize = 2_000;
/// An agent edits by text and line.
const NOISE: [&str; 2] = ["column", "end_column"];

#[derive(Default, Deserialize, JsonSchema)]
pub(super) struct Page {
    /// Where the page starts: the `next_offset` of the last result.
    offset: Option<usize>,
    /// The most entries to list. The default is 10, or 400 lines of a text.
    limit: Option<NonZeroUsize>,
}

impl Page {
    /// The reply with the same page of each of its lists, their `totals`, and any `next_offset`.
    pub(super) fn of(&self, reply: impl Serialize) -> Result<Value> {
        self.with_default(reply, DEFAULT_LIMIT)
    }

    /// For a reply whose lists are the lines of a text.
    pub(super) fn of_lines(&self, reply: impl Serialize) -> Result<Value> {
        self.with_default(reply, DEFAULT_LINES)
    }

    fn with_default(&self, reply: impl Serialize, default_limit: usize) -> Result<Value> {
        let fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(reply)?)?;
        let mut limit = self.limit.map_or(default_limit, usize::from);
        loop {
            let page = page(&fields, self.offset.unwrap_or(0), limit);
            if limit == 1 || page.to_string().len() <= MAX_BYTES {
                return Ok(page);
            }
            limit /= 2;
        }
    }
}

/// For the reply to a write, which must not be sent again for the sake of another page.
pub(super) fn whole(reply: impl Serialize) -> Result<Value> {
    Ok(abridged(&serde_json::to_value(reply)?))
}

fn page(fields: &Map<String, Value>, offset: usize, limit: usize) -> Value {
    let (mut page, mut totals) = (Map::new(), Map::new());
    let end = offset.saturating_add(limit);
    for (key, value) in fields {
        let Value::Array(all) = value else {
            page.insert(key.clone(), abridged(value));
            continue;
        };
        page.insert(key.clone(), all.iter().take(end).skip(offset).map(abridged).collect());
        totals.insert(key.clone(), all.len().into());
    }
    if totals.values().any(|total| total.as_u64() > Some(end as u64)) {
        page.insert("next_offset".to_owned(), end.into());
    }
    page.insert("totals".to_owned(), totals.into());
    page.into()
}

/// A list that is cut short is followed by `more_KEY`, with the number left out.
fn abridged(value: &Value) -> Value {
    match value {
        Value::String(text) if let Some((end, _)) = text.char_indices().nth(MAX_TEXT) => {
            format!("{}…", &text[..end]).into()
        }
        Value::Array(all) => all.iter().take(MAX_INNER_ITEMS).map(abridged).collect(),
        Value::Object(fields) => {
            let mut kept = Map::new();
            let is_news =
                |(key, it): &(&String, &Value)| !it.is_null() && !NOISE.contains(&&***key);
            for (key, value) in fields.iter().filter(is_news) {
                kept.insert(key.clone(), abridged(value));
                let hidden = value.as_array().map_or(0, Vec::len).saturating_sub(MAX_INNER_ITEMS);
                kept.extend((hidden > 0).then(|| (format!("more_{key}"), hidden.into())));
            }
            kept.into()
        }
        other => other.clone(),
    }
}
