//! Entries in a JSON file, which may have comments.

use std::fmt;

use anyhow::{Context, Result};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode},
};
use serde_json::Value;

use super::{Document, Found, clients::Entry};

pub(super) struct Json {
    root: CstRootNode,
    object: CstObject,
}

impl Json {
    pub(super) fn parse(text: &str) -> Result<Json> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(text, &options)?;
        Ok(Json { object: root.object_value_or_create().context("it holds no object")?, root })
    }

    fn property(&self, entry: &Entry) -> Option<CstObjectProp> {
        self.object.object_value(entry.table)?.get(entry.key)
    }

    /// The values that stand for the entry, whoever wrote them.
    fn candidates(&self, entry: &Entry) -> Vec<CstNode> {
        let value = self.property(entry).and_then(|it| it.value());
        if !entry.is_element {
            return value.into_iter().collect();
        }
        let elements = value.and_then(|it| it.as_array()).map(|it| it.elements());
        let runs_keelson = |it: &CstNode| {
            it.to_serde_value().is_some_and(|it| it.to_string().contains(&entry.command))
        };
        elements.into_iter().flatten().filter(runs_keelson).collect()
    }

    /// OpenCode's `lsp` can be `true`, which an empty table also means, or `false`.
    fn switch(&self, entry: &Entry) -> Option<bool> {
        self.object
            .get(entry.table)
            .filter(|_| entry.table == "lsp")?
            .value()?
            .to_serde_value()?
            .as_bool()
    }

    fn ours(&self, entry: &Entry) -> Option<CstNode> {
        let mut candidates = self.candidates(entry).into_iter();
        candidates.find(|it| it.to_serde_value().as_ref() == Some(&entry.value))
    }
}

impl Document for Json {
    fn find(&self, entry: &Entry) -> Found {
        match self.ours(entry) {
            Some(_) => Found::Ours,
            None if self.switch(entry) == Some(false) => Found::Theirs,
            None if self.candidates(entry).is_empty() => Found::Nothing,
            None => Found::Theirs,
        }
    }

    fn add(&mut self, entry: &Entry) -> Result<()> {
        if self.switch(entry) == Some(true) {
            self.object.object_value_or_set(entry.table);
        }
        let table = self.object.object_value_or_create(entry.table);
        let table = table.with_context(|| format!("its `{}` must be an object", entry.table))?;
        if entry.is_element {
            let list = table.array_value_or_create(entry.key);
            let list = list.with_context(|| format!("its `{}` must be a list", entry.place()))?;
            list.append(input(&entry.value));
        } else {
            table.append(entry.key, input(&entry.value));
        }
        Ok(())
    }

    fn remove(&mut self, entry: &Entry) {
        if entry.is_element {
            self.ours(entry).into_iter().for_each(CstNode::remove);
        }
        let property = self.property(entry).filter(|it| !entry.is_element || is_empty(it));
        property.into_iter().for_each(CstObjectProp::remove);
        self.object.get(entry.table).filter(is_empty).into_iter().for_each(CstObjectProp::remove);
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.fmt(f)
    }
}

/// One that holds a comment is not.
fn is_empty(property: &CstObjectProp) -> bool {
    let is_bracket = |c: char| c.is_whitespace() || "{}[]".contains(c);
    property.value().is_some_and(|it| it.to_string().chars().all(is_bracket))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(all) => CstInputValue::Array(all.iter().map(input).collect()),
        Value::Object(all) => {
            CstInputValue::Object(all.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
