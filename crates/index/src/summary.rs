//! All that Keelson keeps of one Rust file. It depends only on the text and the edition, so every
//! worktree shares it.

mod code;
mod encoding;
mod fingerprint;
mod flags;
mod name_filter;
mod outline;
mod sharing;

use std::{ops::Range, sync::Arc};

use keelson_macros::decision;
use keelson_model::{Span, WideChars};
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    code::{Code, Op, Ref, RefId},
    outline::{Fragment, Generic, Import, ModDecl, Namespace, Signature, Ty},
};
pub use self::{
    fingerprint::{Fingerprint, Term, TermKind, Vocabulary},
    flags::Flags,
    outline::{Item, ItemId, ItemKind, Outline, Visibility},
};
use crate::{Digest, Name};

#[decision("content-keyed-summaries")]
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub outline: Arc<Outline>,
    /// For each item of the outline, what an edit to a body or a comment can change.
    pub(crate) details: Box<[Detail]>,
    pub vocabulary: Arc<Vocabulary>,
    pub links: Box<[LinkSite]>,
    pub waivers: Box<[Waiver]>,
    pub workarounds: Box<[WorkaroundComment]>,
    pub lines: u32,
    /// The lines of inline tests.
    pub test_lines: u32,
    /// Its first comment says that a program wrote it.
    pub is_generated: bool,
    /// It starts with `#![cfg(..)]`.
    pub is_conditional: bool,
    pub(crate) wide: WideChars,
    /// These two are another version's where there are `edits`: read them through their methods.
    pub(crate) code: Arc<Code>,
    pub(crate) line_hashes: Arc<[u32]>,
    pub(crate) edits: Option<Box<sharing::Edits>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Detail {
    /// Tells it from the file's other items, and survives edits to it.
    pub key: Digest,
    /// Of its tokens, without those of the items in a module, trait or `impl`.
    pub digest: Digest,
    pub name: Place,
    /// Where it starts, counting its comments and attributes.
    pub first_line: u32,
    pub last_line: u32,
    /// The column at which it starts.
    pub indent: u32,
    pub fingerprint: Option<Arc<Fingerprint>>,
}

/// A stretch of one line, from 0 and in bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub line: u32,
    pub column: u32,
    pub len: u32,
}

/// A `#[decision(..)]` or a `decision_link!(..)`.
#[derive(Debug, Serialize, Deserialize)]
pub struct LinkSite {
    pub arguments: Box<str>,
    pub id: Place,
    /// The number after `rev =`.
    pub rev: Option<Place>,
    /// The last token between the parentheses.
    pub last: Place,
}

/// `// keelson: allow(split-brain): the reason`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Waiver {
    pub rule: Box<str>,
    pub has_reason: bool,
    pub place: Place,
    /// With none, it stands at the top of the file and covers all of it.
    pub item: Option<ItemId>,
}

/// A comment which says that the code works around something.
#[derive(Debug, Serialize, Deserialize)]
pub struct WorkaroundComment {
    pub place: Place,
    /// Its words that are written as code.
    pub names: Box<[Name]>,
}

impl Summary {
    pub const STACK_BYTES: usize = 64 << 20;

    pub fn detail(&self, item: ItemId) -> &Detail {
        &self.details[item.index()]
    }

    pub fn span(&self, place: Place) -> Span {
        self.wide.span(place.line, place.column, place.len)
    }

    /// The items that a change is counted in: all but fields and variants.
    pub fn units(&self) -> impl Iterator<Item = ItemId> + '_ {
        self.outline.ids().filter(|&id| {
            self.outline[id].kind.is_unit() && !self.outline[id].flags.contains(Flags::INFERRED)
        })
    }

    pub fn unit_with_key(&self, key: Digest) -> Option<ItemId> {
        self.details.iter().position(|detail| detail.key == key).map(ItemId::new)
    }

    /// Whether the unit, or a field or variant of it, refers to anything by this name.
    pub fn unit_mentions(&self, unit: ItemId, name: crate::Name) -> bool {
        let is_within = |item| {
            self.outline.ancestors(Some(item)).find(|&it| self.outline[it].kind.is_unit())
                == Some(unit)
        };
        let is_mention = |it: &Ref| it.name == name && it.op.is_named() && is_within(it.item);
        self.mentions(name) && self.code().refs.iter().any(is_mention)
    }

    /// The innermost unit that spans `line`.
    pub fn unit_at(&self, line: u32) -> Option<ItemId> {
        self.items_around(line..line + 1).find(|&it| self.outline[it].kind.is_unit())
    }

    /// The items that hold all of `lines`, innermost first. With no lines, that is the gap above
    /// the first.
    pub fn items_around(&self, lines: Range<u32>) -> impl Iterator<Item = ItemId> + '_ {
        self.outline.ids().rev().filter(move |&id| {
            let Detail { first_line, last_line, .. } = *self.detail(id);
            let is_inside = match lines.len() {
                0 => first_line < lines.start && lines.start <= last_line,
                _ => first_line <= lines.start && lines.end <= last_line + 1,
            };
            is_inside && !self.outline[id].flags.intersects(Flags::DOCTEST | Flags::INFERRED)
        })
    }
}
