//! Summaries of files, and what is derived from a tree of them: modules, names and API surfaces.
//!
//! The index does no I/O. It knows nothing of git, workers or findings: the engine hands it text,
//! and analyzers ask it questions.

mod lower;
mod name;
mod summary;
mod syntax;
pub mod words;

pub use crate::{
    name::{Digest, Name},
    summary::{
        Detail, Fingerprint, Flags, Item, ItemId, ItemKind, LinkSite, Outline, Place, Summary,
        Term, TermKind, Visibility, Vocabulary, Waiver,
    },
    syntax::{Limit, MAX_FILE_BYTES},
};
