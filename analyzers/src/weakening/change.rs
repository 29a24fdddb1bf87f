//! What goes into the search for weakened checks, and what comes out.

use keelson_index::line_follower;
use keelson_model::RelPath;

pub struct ChangedFile {
    pub path: RelPath,
    /// Nothing where it does not exist.
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Weakening {
    pub kind: Kind,
    pub path: RelPath,
    /// From 1, after the change unless that deletes the file.
    pub line: u32,
    /// It follows "the change", as in "deletes the test `reads_a_page`".
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    DeletedTest,
    IgnoredTest,
    EmptiedTest,
    RemovedAssertion,
    TrivialAssertion,
    Gate,
    /// Outside tests.
    RemovedInvariant,
    Stub,
    AllowedLint,
    Ci,
}

impl Kind {
    /// Whether it can make the landing queue's own checks pass where they should fail.
    pub fn weakens_gate(self) -> bool {
        self <= Kind::Gate
    }
}

impl ChangedFile {
    pub(super) fn text(&self, is_after: bool) -> &str {
        if is_after { &self.after } else { &self.before }.as_deref().unwrap_or_default()
    }

    /// Where a line of the earlier text is now, or was if the file is deleted.
    pub(super) fn follow(&self, line: u32) -> u32 {
        match &self.after {
            Some(after) => line_follower(self.text(false).as_bytes(), after.as_bytes())(line),
            None => line,
        }
    }

    pub(super) fn first_changed_line(&self) -> u32 {
        let pairs = self.text(false).lines().zip(self.text(true).lines());
        let same = pairs.take_while(|(before, after)| before == after).count();
        (same + 1).min(self.text(true).lines().count().max(1)) as u32
    }
}
