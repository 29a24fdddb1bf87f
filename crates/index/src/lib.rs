//! Summaries of files, and what is derived from a tree of them: modules, names and API surfaces.
//!
//! The index does no I/O. It knows nothing of git, workers or findings: the engine hands it text,
//! and analyzers ask it questions.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod anatomy;
mod api;
mod bindings;
mod change;
mod change_index;
mod clues;
mod conditions;
mod contents;
mod declarations;
mod file;
mod file_change;
mod file_id;
mod files;
mod hunks;
mod landed;
mod line_merge;
mod lower;
mod merge;
mod modules;
mod name;
mod resolve;
mod site;
mod sites;
mod summary;
pub mod syntax;
mod tree;
mod uses;
mod version;
pub mod words;

pub use crate::{
    anatomy::{Access, Anatomy, Anchor, Attribute, Mention, Piece, PieceKind, Role, UseLeaf},
    api::Difference,
    bindings::{Binder, LostImport, NameUse},
    change::Change,
    change_index::ChangeIndex,
    clues::Clues,
    conditions::conditions_at,
    contents::Contents,
    declarations::{Declaration, DeclarationKind},
    file::{Content, Decision, File, Skip},
    file_change::{FileChange, Written},
    file_id::FileId,
    files::Files,
    hunks::{Hunk, line_follower},
    landed::is_undone,
    line_merge::{Region, Source, merge_lines},
    merge::{Conflict, FileMerge, Merge, MergeCache, MergeInputs, Merger, Work},
    modules::{CrateId, ModuleTree, Mount, MountId},
    name::{Digest, Name},
    site::{Fit, Site},
    sites::{SiteSearch, Suspects},
    summary::{
        Detail, Fingerprint, Flags, Item, ItemId, ItemKind, LinkSite, Outline, Place, Summary,
        Term, TermKind, Visibility, Vocabulary, Waiver, WorkaroundComment,
    },
    syntax::{Limit, MAX_FILE_BYTES},
    tree::{Index, SharedTree, Tree, TreeId},
    uses::{Declared, Uses},
    version::{FileEdit, Version},
};
