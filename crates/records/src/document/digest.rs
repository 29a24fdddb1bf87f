//! What a seal stores of a document's text. Users have stored digests of each version, so a
//! released version never changes.

mod v1;
mod v2;

use std::fmt;

use super::{SealVersion, blocks::Markdown};

/// The first six bytes of the SHA-256 of what a document says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest {
    pub version: SealVersion,
    bytes: [u8; 6],
}

impl Digest {
    pub fn of_text(text: &str, version: SealVersion) -> Digest {
        let text = crate::normalize(text);
        let text = if version == SealVersion::V1 { text.clone() } else { super::composed(&text) };
        Digest::of(&Markdown::parse(&text, version), version)
    }

    pub(super) fn of(markdown: &Markdown, version: SealVersion) -> Digest {
        let hash = hmac_sha256::Hash::hash(&match version {
            SealVersion::V1 => v1::content(markdown),
            SealVersion::V2 => v2::content(markdown),
        });
        Digest { version, bytes: std::array::from_fn(|at| hash[at]) }
    }

    pub(super) fn parse(hex: &str, version: SealVersion) -> Option<Digest> {
        let is_hex = hex.len() == 12 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        let [_, _, bytes @ ..] = u64::from_str_radix(hex, 16).ok()?.to_be_bytes();
        is_hex.then_some(Digest { version, bytes })
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
