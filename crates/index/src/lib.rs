//! Summaries of files, and what is derived from a tree of them: modules, names and API surfaces.
//!
//! The index does no I/O. It knows nothing of git, workers or findings: the engine hands it text,
//! and analyzers ask it questions.

mod change;
mod files;
mod lower;
mod modules;
mod name;
mod summary;
mod syntax;
mod tree;
pub mod words;

pub use crate::{
    change::{Change, FileChange, Written},
    files::{Content, Decision, File, FileId, Files, Skip},
    modules::{CrateId, ModuleTree, Mount, MountId},
    name::{Digest, Name},
    summary::{
        Detail, Fingerprint, Flags, Item, ItemId, ItemKind, LinkSite, Outline, Place, Summary,
        Term, TermKind, Visibility, Vocabulary, Waiver,
    },
    syntax::{Limit, MAX_FILE_BYTES},
    tree::{Contents, Index, Slot, Tree},
};
