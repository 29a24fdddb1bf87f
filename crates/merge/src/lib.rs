//! Merges what git's merge of lines cannot: both sides adding to one list, or editing neighbouring
//! items, fields, match arms, imports or manifest entries. Edits to neighbouring statements conflict.
//!
//! Text goes in and text comes out. Its functions recurse as deep as the code nests, so call them on
//! a stack of [`STACK_BYTES`].
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod align;
mod clashes;
mod draft;
mod element;
mod imports;
mod lines;
mod lock_file;
mod manifest;
mod moves;
mod rust;
mod sides;
mod structure;
#[cfg(test)]
mod tests;

use keelson_index::{MAX_FILE_BYTES, Summary};
use keelson_records::{normalize, split_byte_order_mark, usual_line_end};

use crate::{draft::Draft, element::Element};
pub use crate::{
    lines::{Hunk, conflicting_hunks},
    moves::{Destination, follow_moves},
    sides::Sides,
};

pub const STACK_BYTES: usize = Summary::STACK_BYTES;

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Merged(String),
    /// Three texts whose lines conflict. Where it can, it leaves them different only there.
    Conflict(Sides<String>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Rust,
    Manifest,
    LockFile,
}

impl Language {
    pub fn of(path: &str) -> Option<Language> {
        match path.rsplit('/').next()? {
            "Cargo.toml" => Some(Language::Manifest),
            "Cargo.lock" => Some(Language::LockFile),
            name => name.ends_with(".rs").then_some(Language::Rust),
        }
    }

    /// A version that has a syntax error or is too large to parse is a conflict.
    pub fn merge(self, texts: Sides<&str>) -> Outcome {
        let unchanged = || Outcome::Conflict(texts.map(str::to_owned));
        if texts.iter().any(|text| text.len() as u64 > MAX_FILE_BYTES) {
            return unchanged();
        }
        let plain = texts.map(normalize);
        let plain = plain.as_ref().map(|text| &**text);
        let draft = match self {
            Language::Rust => merge_parsed(plain, rust::parse),
            Language::Manifest => merge_parsed(plain, manifest::parse),
            Language::LockFile => lock_file::merge(plain).map(Draft::from),
        };
        let Some(draft) = draft else { return unchanged() };
        let restore = |text: String| as_saved(&text, texts);
        match draft.into_result() {
            Ok(text) => Outcome::Merged(restore(text)),
            Err(narrowed) if lines::merge(narrowed.as_strs()).is_none() => {
                Outcome::Conflict(narrowed.map(restore))
            }
            Err(_) => unchanged(),
        }
    }
}

/// Nothing if a version, or their merge, does not parse.
fn merge_parsed(texts: Sides<&str>, parse: fn(&str) -> Option<Element<'_>>) -> Option<Draft> {
    let files = texts.map(parse).transpose()?;
    let draft = structure::merge_files(files.as_ref());
    draft.text().is_none_or(|text| parse(text).is_some()).then_some(draft)
}

/// With the line ends and the byte-order mark of the originals, or of the side that changed them.
fn as_saved(text: &str, originals: Sides<&str>) -> String {
    let mark = originals.map(|it| split_byte_order_mark(it).0).changed_or_ours();
    let line_end = originals.map(usual_line_end).changed_or_ours();
    format!("{mark}{}", text.replace('\n', line_end))
}
