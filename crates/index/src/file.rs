//! One version of one file. It is shared by every tree that holds the same bytes at its path.

use std::{
    borrow::Cow,
    fmt,
    sync::{Arc, OnceLock, Weak},
};

use keelson_model::{ContentId, RelPath};
use keelson_records::{BreakRecord, Document, Unreadable};

use crate::{FileChange, FileId, Limit, Summary, hunks};

#[derive(Debug)]
pub struct File {
    pub path: RelPath,
    pub id: ContentId,
    pub content: Content,
    pub file_id: FileId,
    /// The first earlier version that it was compared with, which is most likely the only one.
    pub(crate) first_change: OnceLock<Box<(Weak<File>, Option<FileChange>)>>,
}

#[derive(Debug)]
pub enum Content {
    Rust(Arc<Summary>),
    Decision(Box<Decision>),
    /// The record, or why it cannot be read.
    Break(Box<Result<BreakRecord, String>>),
    /// A manifest, CODEOWNERS or a configuration file, normalised.
    Text(Box<str>),
    /// A symbolic link, with its target.
    Link(Box<str>),
    Skipped(Skip),
}

#[derive(Debug)]
pub struct Decision {
    pub id: String,
    /// As in [`keelson_records::Placement`].
    pub folder: String,
    pub home: String,
    pub document: Result<Document, Unreadable>,
    /// Normalised, and empty where the document cannot be read.
    pub text: Box<str>,
}

#[derive(Debug, Clone)]
pub enum Skip {
    Limit(Limit),
    Unreadable(String),
}

impl File {
    pub fn new(path: RelPath, id: ContentId, content: Content) -> File {
        File { file_id: FileId::new(&path), path, id, content, first_change: OnceLock::new() }
    }

    pub fn summary(&self) -> Option<&Arc<Summary>> {
        match &self.content {
            Content::Rust(summary) => Some(summary),
            _ => None,
        }
    }

    /// A hash of each line of its text, with its line ends normalised.
    pub(crate) fn line_hashes(&self) -> Cow<'_, [u32]> {
        match self.summary() {
            Some(summary) => summary.line_hashes(),
            None => {
                hunks::line_hashes(self.text().unwrap_or_default().as_bytes()).into_vec().into()
            }
        }
    }

    pub fn decision(&self) -> Option<&Decision> {
        match &self.content {
            Content::Decision(decision) => Some(decision),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            Content::Decision(decision) => Some(&decision.text),
            _ => None,
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Skip::Limit(limit) => limit.fmt(f),
            Skip::Unreadable(cause) => f.write_str(cause),
        }
    }
}
