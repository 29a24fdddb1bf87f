//! Summaries of files, and what is derived from a tree of them: modules, names and API surfaces.
//!
//! The index does no I/O. It knows nothing of git, workers or findings: the engine hands it text,
//! and analyzers ask it questions.

mod anatomy;
mod api;
mod change;
mod change_index;
mod contents;
mod file;
mod file_id;
mod files;
mod hunks;
mod lower;
mod modules;
mod name;
mod resolve;
mod sites;
mod summary;
mod syntax;
mod tree;
mod uses;
pub mod words;

pub use crate::{
    anatomy::{Access, Anatomy, Anchor, Attribute, Mention, Piece, PieceKind, Role, UseLeaf},
    api::Difference,
    change::{Change, FileChange, Written},
    change_index::ChangeIndex,
    contents::Contents,
    file::{Content, Decision, File, Skip},
    file_id::FileId,
    files::Files,
    hunks::Hunk,
    modules::{CrateId, ModuleTree, Mount, MountId},
    name::{Digest, Name},
    sites::{Fit, Site, SiteSearch},
    summary::{
        Detail, Fingerprint, Flags, Item, ItemId, ItemKind, LinkSite, Outline, Place, Summary,
        Term, TermKind, Visibility, Vocabulary, Waiver, WorkaroundComment,
    },
    syntax::{Limit, MAX_FILE_BYTES},
    tree::{Index, SharedTree, Tree, TreeId},
    uses::{Declared, Uses},
};
