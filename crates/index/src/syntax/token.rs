//! One token, with its place.

use ra_ap_parser::{SyntaxKind, T};

use crate::Name;

/// Punctuation comes one character to a token.
#[derive(Clone, Copy)]
pub struct Token {
    pub kind: SyntaxKind,
    /// Nothing stands between it and the next token.
    pub(crate) is_joint: bool,
    /// It is an identifier such as `union`, which is a keyword in some places.
    pub(crate) is_contextual_keyword: bool,
    pub(crate) name: Name,
    pub start: u32,
    pub len: u32,
    /// From 0.
    pub line: u32,
    pub(crate) column: u32,
}

impl Token {
    pub fn opens(&self) -> bool {
        matches!(self.kind, T!['('] | T!['['] | T!['{'])
    }

    pub fn closes(&self) -> bool {
        matches!(self.kind, T![')'] | T![']'] | T!['}'])
    }

    /// It can be part of an operator of several characters.
    pub(super) fn is_sign(&self) -> bool {
        self.kind.is_punct() & !self.opens() & !self.closes() & !matches!(self.kind, T![,] | T![;])
    }

    /// It can be a segment of a path.
    pub(crate) fn is_segment(&self) -> bool {
        matches!(self.kind, SyntaxKind::IDENT | T![crate] | T![self] | T![super] | T![Self])
    }
}
