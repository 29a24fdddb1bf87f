//! Rules out most files by their names alone, which is far cheaper than a search.

use super::spellings::with_aliases;
use crate::{Clues, FileId, Name, Summary, Tree};

/// Some files of one tree.
pub struct Suspects<'tree> {
    summaries: Vec<&'tree Summary>,
    renames: &'tree [(Name, Name)],
}

impl<'tree> Tree<'tree> {
    pub fn suspects(self, files: &[FileId]) -> Suspects<'tree> {
        let summaries = files.iter().filter_map(|&it| self.files()[it].summary());
        Suspects { summaries: summaries.map(|it| &**it).collect(), renames: self.renames() }
    }
}

impl Suspects<'_> {
    pub fn may_hold(&self, clues: &Clues) -> bool {
        let Clues::Names { mentioned, implemented } = clues else { return true };
        self.has_any(mentioned, Summary::mentions)
            || self.has_any(implemented, |it, name| it.outline.implementing(name).next().is_some())
    }

    /// Whether a file has one of `names`, or whatever that is also called.
    fn has_any(&self, names: &[Name], has: impl Fn(&Summary, Name) -> bool) -> bool {
        let is_met = |name| self.summaries.iter().any(|it| has(it, name));
        let has_alias = |name| self.renames.binary_search_by_key(&name, |&(it, _)| it).is_ok();
        names.iter().any(|&name| {
            is_met(name)
                || has_alias(name) && with_aliases(vec![name], self.renames).into_iter().any(is_met)
        })
    }
}
