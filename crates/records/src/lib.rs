//! Reads decisions and break records, and judges links to them.
//!
//! The macro and the server share this crate, so they cannot disagree on a verdict. It is built
//! for every user of the macro: keep it light, and let it know nothing of git or Cargo.
//! Only [`disk`] does I/O.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod arguments;
mod breaks;
pub mod disk;
mod document;
mod folders;
mod line_ends;
mod nearest;
mod shell;
mod toml;
mod verdict;

pub use crate::{
    arguments::{BreakMark, Link},
    breaks::{ApiChange, BREAKS_FOLDER, BreakRecord, ChangeKind, Reach},
    document::{
        Digest, Document, Heading, Lifecycle, Reference, Seal, SealError, SealKind, SealVersion,
        Status, StatusPlace, Unreadable, question_key,
    },
    folders::{Folders, Markup, POINTER_FILES, Placement, is_template, number_of},
    line_ends::{normalize, split_byte_order_mark, usual_line_end},
    nearest::nearest,
    shell::{in_folder, shell_command, shell_option, shell_word},
    verdict::{LinkStatus, Stale, judge},
};
