//! Others' text inside a prompt, where it must stay text.

use std::fmt;

/// A heading, and the text that goes in a block below it.
pub(crate) struct Piece {
    pub(crate) heading: String,
    pub(crate) text: String,
}

impl Piece {
    pub(crate) fn new(heading: &str, text: String) -> Piece {
        Piece { heading: heading.to_owned(), text }
    }
}

/// The fence is longer than any run of backticks inside it, so the text cannot end it.
impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fence =
            "`".repeat(self.text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        write!(
            f,
            "\n# {}\n\n{fence}\n{}\n{fence}\n",
            self.heading,
            self.text.trim_end_matches('\n')
        )
    }
}
