//! The one table of status words.

use std::fmt;

use super::blocks::{Word, starts_with};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    /// Missing, or not a word of the table.
    #[default]
    None,
    Proposed,
    Accepted,
    Rejected,
    Deprecated,
    Superseded,
}

/// The digest leaves these words out, so the table is part of the seal format: a word added here
/// needs a new seal version.
const WORDS: &[(&[&str], Status)] = &[
    (&["proposed"], Status::Proposed),
    (&["draft"], Status::Proposed),
    (&["pending"], Status::Proposed),
    (&["review"], Status::Proposed),
    (&["in", "review"], Status::Proposed),
    (&["under", "review"], Status::Proposed),
    (&["rfc"], Status::Proposed),
    (&["last", "call"], Status::Proposed),
    (&["on", "hold"], Status::Proposed),
    (&["accepted"], Status::Accepted),
    (&["approved"], Status::Accepted),
    (&["adopted"], Status::Accepted),
    (&["decided"], Status::Accepted),
    (&["active"], Status::Accepted),
    (&["implemented"], Status::Accepted),
    (&["rejected"], Status::Rejected),
    (&["declined"], Status::Rejected),
    (&["abandoned"], Status::Rejected),
    (&["deprecated"], Status::Deprecated),
    (&["obsolete"], Status::Deprecated),
    (&["reverted"], Status::Deprecated),
    (&["withdrawn"], Status::Deprecated),
    (&["retracted"], Status::Deprecated),
    (&["superseded"], Status::Superseded),
    (&["superceded"], Status::Superseded),
    (&["superseeded"], Status::Superseded),
    (&["tbd"], Status::None),
];

impl Status {
    /// Code must not link to a retired decision.
    pub fn is_retired(self) -> bool {
        matches!(self, Status::Rejected | Status::Deprecated | Status::Superseded)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Status::None => "none",
            Status::Proposed => "proposed",
            Status::Accepted => "accepted",
            Status::Rejected => "rejected",
            Status::Deprecated => "deprecated",
            Status::Superseded => "superseded",
        }
    }

    /// The status that `words` start with, and how many words spell it.
    pub(super) fn leading(words: &[Word]) -> Option<(Status, usize)> {
        let found = WORDS.iter().find(|(phrase, _)| starts_with(words, phrase));
        found.map(|&(phrase, status)| (status, phrase.len()))
    }

    pub(super) fn of_word(word: &str) -> Option<Status> {
        let found = WORDS.iter().find(|(phrase, _)| phrase.join(" ").eq_ignore_ascii_case(word));
        found.map(|&(_, status)| status)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
