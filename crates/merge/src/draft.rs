//! Merged text that may still hold conflicts.

use crate::Sides;

/// Three texts that differ only where the sides conflict.
#[derive(Default)]
pub(crate) struct Draft {
    texts: Sides<String>,
    has_conflict: bool,
}

impl Draft {
    pub(crate) fn conflict(texts: Sides<&str>) -> Draft {
        Draft { texts: texts.map(str::to_owned), has_conflict: true }
    }

    /// Nothing if it has a conflict.
    pub(crate) fn text(&self) -> Option<&str> {
        (!self.has_conflict).then_some(&self.texts.ours)
    }

    pub(crate) fn into_result(self) -> Result<String, Sides<String>> {
        if self.has_conflict { Err(self.texts) } else { Ok(self.texts.ours) }
    }

    pub(crate) fn push_str(&mut self, text: &str) {
        self.push_each(Sides { base: text, ours: text, theirs: text });
    }

    pub(crate) fn push(&mut self, other: &Draft) {
        self.push_each(other.texts.as_strs());
        self.has_conflict |= other.has_conflict;
    }

    fn push_each(&mut self, texts: Sides<&str>) {
        self.texts.base.push_str(texts.base);
        self.texts.ours.push_str(texts.ours);
        self.texts.theirs.push_str(texts.theirs);
    }
}

impl<T: AsRef<str>> From<T> for Draft {
    fn from(text: T) -> Draft {
        let mut draft = Draft::default();
        draft.push_str(text.as_ref());
        draft
    }
}
