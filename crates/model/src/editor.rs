//! What an editor can be told beside diagnostics, free of any protocol.

use crate::{Location, Span};

/// A place in the caller's own view, from 0 and in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hover {
    pub span: Span,
    pub markdown: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Completion {
    pub label: String,
    pub detail: Option<String>,
    /// `text` replaces this, which lies on the cursor's line.
    pub span: Span,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CodeLens {
    pub span: Span,
    pub title: String,
    /// What a click lists.
    pub locations: Vec<Location>,
}

/// What a rename at the cursor would rename.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Renamable {
    pub span: Span,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rename {
    pub edits: Vec<crate::Edit>,
    /// A file to move, after the edits.
    pub moved: Option<(crate::RelPath, crate::RelPath)>,
}

impl Span {
    pub fn touches(self, cursor: Cursor) -> bool {
        let range = (self.start.line, self.start.bytes)..=(self.end.line, self.end.bytes);
        range.contains(&(cursor.line, cursor.column))
    }
}
