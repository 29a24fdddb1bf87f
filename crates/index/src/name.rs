//! Identifiers as hashes, which need no interner, leak nothing, and mean the same in every process.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::{const_xxh32, xxh32};

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Name(#[serde(with = "postcard::fixint::le")] pub(crate) u32);

impl Name {
    pub(crate) const CRATE: Name = Name::known("crate");
    pub(crate) const SELF: Name = Name::known("self");
    pub(crate) const SELF_TYPE: Name = Name::known("Self");
    pub(crate) const SUPER: Name = Name::known("super");
    /// What `use Trait as _` binds.
    pub(crate) const UNNAMED: Name = Name::known("_");
    /// The empty segment before a leading `::`.
    pub(crate) const ROOT: Name = Name::known("::");

    /// As in rustc, `r#` makes no difference, and nor does how an accent is encoded.
    #[inline]
    pub fn of(text: &str) -> Name {
        let text = text.strip_prefix("r#").unwrap_or(text);
        let composed = (!text.is_ascii()).then(|| String::from_iter(text.nfc()));
        Name(xxh32::xxh32(composed.as_deref().unwrap_or(text).as_bytes(), 0))
    }

    pub(crate) const fn known(text: &str) -> Name {
        Name(const_xxh32::xxh32(text.as_bytes(), 0))
    }

    pub fn bits(self) -> u32 {
        self.0
    }
}

/// Whether a name is one of some literals, which are hashed at compile time.
macro_rules! is_one_of {
    ($name:expr, $($text:literal)|+) => {
        const { [$($crate::Name::known($text)),+] }.contains(&$name)
    };
}
pub(crate) use is_one_of;

pub(crate) fn is_standard_derive(name: Name) -> bool {
    is_one_of!(
        name,
        "Clone" | "Copy" | "Debug" | "Default" | "Eq" | "Hash" | "Ord" | "PartialEq" | "PartialOrd"
    )
}

/// A running hash of a sequence. The ledger stores its results, so it must not change.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Digest(#[serde(with = "postcard::fixint::le")] pub u64);

impl Digest {
    #[must_use]
    pub fn with(self, value: impl Into<u64>) -> Digest {
        let mixed = (self.0.rotate_left(23) ^ value.into()).wrapping_add(1);
        let mixed = mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Digest(mixed ^ mixed >> 29)
    }
}

impl From<Name> for u64 {
    fn from(name: Name) -> u64 {
        name.0.into()
    }
}

impl From<Digest> for u64 {
    fn from(digest: Digest) -> u64 {
        digest.0
    }
}
