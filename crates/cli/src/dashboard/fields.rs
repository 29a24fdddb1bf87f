//! The fields of a query or a form.

use std::{collections::BTreeMap, str::FromStr};

use anyhow::{Context, Result};
use serde::Serialize;

/// One that is empty counts as missing.
#[derive(Default, Serialize)]
pub(super) struct Fields(BTreeMap<String, String>);

impl Fields {
    pub(super) fn parse(encoded: &[u8]) -> Fields {
        Fields(
            form_urlencoded::parse(encoded)
                .into_owned()
                .filter(|(_, value)| !value.trim().is_empty())
                .collect(),
        )
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn optional<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |value: &str| {
            value
                .trim()
                .parse()
                .ok()
                .with_context(|| format!("`{value:.50}` is no value for `{name}`"))
        };
        self.get(name).map(parse).transpose()
    }

    pub(super) fn required<T: FromStr>(&self, name: &str) -> Result<T> {
        self.optional(name)?.with_context(|| format!("`{name}` must not be empty"))
    }

    /// The lines of a field that have any text.
    pub(super) fn lines(&self, name: &str) -> Vec<String> {
        self.get(name)
            .unwrap_or_default()
            .lines()
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect()
    }
}
