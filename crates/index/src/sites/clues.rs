//! Rules out most files by their names alone, which is far cheaper than a search.

use keelson_records::{ApiChange, ChangeKind};

use super::{
    spellings::{self, with_aliases},
    targets::Target,
};
use crate::{
    FileId, Name, Summary, Tree,
    resolve::{RemovedNames, Resolver},
};

/// What a file must have to hold a site of one change.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Clues {
    /// Any file may hold one.
    #[default]
    None,
    /// It mentions one of these names, or implements one of those traits.
    Names { mentioned: Box<[Name]>, implemented: Box<[Name]> },
}

/// Some files of one tree.
pub struct Suspects<'tree> {
    summaries: Vec<&'tree Summary>,
    renames: &'tree [(Name, Name)],
}

impl Clues {
    /// Going by the change's paths.
    pub fn of(change: &ApiChange) -> Clues {
        let names = |from_end| {
            change.paths.iter().filter_map(move |path| segment(path, from_end)).map(Name::of)
        };
        let starts = |from_end, with: fn(char) -> bool| {
            segment(change.path(), from_end).is_some_and(|it| it.starts_with(with))
        };
        // A tuple's fields are used by building it, and a trait's items by implementing it.
        let (is_built, may_be_implemented) = match change.kind {
            ChangeKind::Removed { .. } | ChangeKind::Signature { .. } => {
                (starts(0, char::is_numeric), starts(1, char::is_uppercase))
            }
            ChangeKind::NewField { .. } | ChangeKind::NewRequiredItem { .. } => (false, false),
            _ => return Clues::None,
        };
        Clues::Names {
            mentioned: names(0).chain(names(1).filter(|_| is_built)).collect(),
            implemented: names(1).filter(|_| may_be_implemented).collect(),
        }
    }

    /// Where the paths tell nothing, the item does, as it was before the change.
    pub(crate) fn with_item(change: &ApiChange, earlier: &Resolver<'_>) -> Clues {
        match Clues::of(change) {
            // A manifest can hold the site of a feature.
            Clues::None if !matches!(change.kind, ChangeKind::FeatureRemoved { .. }) => {
                let target = Target::locate(earlier, change, &mut RemovedNames::default());
                let names = spellings::direct(earlier, &target).into_iter();
                // Whoever says `Self` has named the type too.
                let mentioned = names.filter(|&it| it != Name::SELF_TYPE).collect();
                let clues = Clues::Names { mentioned, implemented: Box::default() };
                if target.def.is_some() { clues } else { Clues::None }
            }
            clues => clues,
        }
    }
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

fn segment(path: &str, from_end: usize) -> Option<&str> {
    path.rsplit(':').step_by(2).nth(from_end)
}
