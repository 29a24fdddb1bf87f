//! The long form of a rule or an error code, for `keelson explain` and the manual.

use std::fmt;

/// The lines of a doc comment, in Markdown.
#[derive(Debug, Clone, Copy)]
pub struct Explanation(pub(crate) &'static [&'static str]);

impl Explanation {
    /// The first paragraph, on one line.
    pub fn summary(self) -> String {
        Vec::from_iter(self.lines().take_while(|line| !line.is_empty())).join(" ")
    }

    fn lines(self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|line| line.strip_prefix(' ').unwrap_or(line))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines().try_for_each(|line| writeln!(f, "{line}"))
    }
}
