//! One version of an item, with all that comparing it takes and none of its file.

use std::sync::Arc;

use keelson_index::{
    Digest, Fingerprint, Flags, ItemId, ItemKind, Name, Summary, TermKind, Visibility,
};
use keelson_model::RelPath;

use super::weights::LONG_FUNCTION_TOKENS;

/// Below this many tokens, a function is too short to be worth sharing or to be told from another.
pub(crate) const MIN_FUNCTION_TOKENS: u32 = 18;
const MIN_TABLE_VALUES: usize = 5;

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) path: RelPath,
    /// Tells it from the other items of its file.
    pub(crate) key: Digest,
    pub(crate) text: Box<str>,
    pub(crate) name: Name,
    pub(crate) family: Family,
    pub(crate) implemented_trait: Option<Name>,
    /// It stands in no `impl` or trait.
    pub(crate) is_free: bool,
    pub(crate) visibility: Visibility,
    pub(crate) is_conditional: bool,
    pub(crate) print: Arc<Fingerprint>,
    /// Equal for two entries that no comparison can tell apart, but by their paths.
    pub(crate) version: Digest,
}

/// Only items of one family are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Function,
    Struct,
    Enum,
    Table,
}

impl Entry {
    pub(crate) fn of(path: &RelPath, summary: &Summary, id: ItemId) -> Option<Entry> {
        let (item, detail) = (&summary.outline[id], summary.detail(id));
        let print = detail.fingerprint.clone()?;
        let entry = Entry {
            path: path.clone(),
            key: detail.key,
            text: item.text.clone(),
            name: item.name,
            family: Family::of(item.kind, &print)?,
            implemented_trait: summary.outline.implemented_trait(id),
            is_free: is_free(summary, id),
            visibility: item.visibility,
            is_conditional: item.flags.contains(Flags::CONDITIONAL)
                && !item.flags.contains(Flags::TEST),
            print,
            version: Digest::default(),
        };
        Some(Entry { version: entry.digest(), ..entry })
    }

    fn digest(&self) -> Digest {
        let start = self
            .key
            .with(self.print.shape)
            .with(self.print.size)
            .with(self.is_conditional)
            .with(self.is_free)
            .with(self.visibility as u8);
        self.print.terms.iter().fold(start, |digest, it| digest.with(it.kind as u8).with(it.name))
    }

    /// Many of these that differ only in their literals are one function that lacks a parameter.
    pub(crate) fn may_be_template(&self) -> bool {
        self.family == Family::Function
            && self.print.size >= LONG_FUNCTION_TOKENS
            && self.implemented_trait.is_none()
            && !self.is_conditional
            && &*self.text != "main"
    }

    pub(crate) fn calls(&self, other: &Entry) -> bool {
        let calls_a_namesake =
            other.is_free && self.print.methods.binary_search(&other.name).is_ok();
        self.print.has(TermKind::Callee, other.name) && !calls_a_namesake
            || self.print.has(TermKind::Type, other.name)
    }
}

fn is_free(summary: &Summary, id: ItemId) -> bool {
    let parent = summary.outline[id].parent.map(|it| summary.outline[it].kind);
    !matches!(parent, Some(ItemKind::Impl | ItemKind::Trait))
}

impl Family {
    fn of(kind: ItemKind, print: &Fingerprint) -> Option<Family> {
        match kind {
            ItemKind::Function => (print.size >= MIN_FUNCTION_TOKENS).then_some(Family::Function),
            ItemKind::Struct => Some(Family::Struct),
            ItemKind::Enum => Some(Family::Enum),
            _ => (print.terms_of(TermKind::Literal).len() >= MIN_TABLE_VALUES)
                .then_some(Family::Table),
        }
    }
}
