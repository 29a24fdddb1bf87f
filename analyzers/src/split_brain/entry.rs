//! One version of an item, with all that comparing it takes and none of its file.

use std::sync::Arc;

use keelson_index::{
    Digest, Fingerprint, Flags, ItemId, ItemKind, Name, Summary, TermKind, Visibility,
};
use keelson_model::RelPath;

use super::{index::Source, weights::LONG_FUNCTION_TOKENS};

/// Below this many tokens, a function is too short to be worth sharing or to be told from another.
pub(super) const MIN_FUNCTION_TOKENS: u32 = 18;
const MIN_TABLE_VALUES: usize = 5;

pub(super) struct Entry {
    pub(super) path: RelPath,
    /// Tells it from the other items of its file.
    pub(super) key: Digest,
    pub(super) text: Box<str>,
    pub(super) name: Name,
    pub(super) family: Family,
    pub(super) implemented_trait: Option<Name>,
    /// It stands in no `impl` or trait.
    pub(super) is_free: bool,
    pub(super) visibility: Visibility,
    pub(super) is_conditional: bool,
    pub(super) print: Arc<Fingerprint>,
}

/// Only items of one family are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Function,
    Struct,
    Enum,
    Table,
}

impl Entry {
    pub(super) fn of(path: &RelPath, summary: &Summary, id: ItemId) -> Option<Entry> {
        let (item, detail) = (&summary.outline[id], summary.detail(id));
        let print = detail.fingerprint.clone()?;
        Some(Entry {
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
        })
    }

    /// Equal for two entries at one path that no comparison can tell apart.
    pub(super) fn version(&self) -> Digest {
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
    pub(super) fn may_be_template(&self) -> bool {
        self.family == Family::Function
            && self.print.size >= LONG_FUNCTION_TOKENS
            && self.implemented_trait.is_none()
            && !self.is_conditional
            && &*self.text != "main"
    }

    pub(super) fn calls(&self, other: &Entry) -> bool {
        self.print.has(TermKind::Callee, other.name) || self.print.has(TermKind::Type, other.name)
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

impl Source {
    /// Its items that have a fingerprint.
    pub(super) fn items(
        &self,
        with_tests: bool,
    ) -> impl Iterator<Item = (&Summary, ItemId, &Fingerprint)> {
        let summary = self.file.summary().filter(|_| with_tests || !self.is_test);
        summary.into_iter().flat_map(move |summary| {
            let is_wanted =
                move |&id: &ItemId| with_tests || !summary.outline[id].flags.contains(Flags::TEST);
            let ids = summary.outline.ids().filter(is_wanted);
            ids.filter_map(|id| Some((&**summary, id, summary.detail(id).fingerprint.as_deref()?)))
        })
    }
}
