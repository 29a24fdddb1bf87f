//! A file that is all one entry, as OpenCode's plugin is.

use std::fmt;

use anyhow::Result;

use super::{Document, Found, clients::Entry};

pub(super) struct Script(pub(super) String);

impl Document for Script {
    fn find(&self, entry: &Entry) -> Found {
        match &self.0 {
            text if text.is_empty() => Found::Nothing,
            text if entry.value == **text => Found::Ours,
            _ => Found::Theirs,
        }
    }

    fn add(&mut self, entry: &Entry) -> Result<()> {
        entry.value.as_str().unwrap_or_default().clone_into(&mut self.0);
        Ok(())
    }

    fn remove(&mut self, _: &Entry) {
        self.0.clear();
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
