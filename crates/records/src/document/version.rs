//! The versions of the seal format.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum SealVersion {
    /// Covers the words alone.
    V1,
    /// Covers the words and their structure.
    V2,
}

impl SealVersion {
    pub(super) fn parse(name: &str) -> Option<SealVersion> {
        [SealVersion::V1, SealVersion::V2].into_iter().find(|version| version.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            SealVersion::V1 => "v1",
            SealVersion::V2 => "v2",
        }
    }
}
