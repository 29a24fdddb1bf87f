//! The names by which the sites of an API change can be told.

use keelson_records::{ApiChange, ChangeKind};

use crate::{
    ItemKind, Name,
    resolve::{Def, Resolver},
};

/// What a file must have to hold a site of one change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Clues {
    /// Any file may hold one.
    None,
    /// It mentions one of these names, or implements one of those traits.
    Names { mentioned: Box<[Name]>, implemented: Box<[Name]> },
}

impl Clues {
    /// Going by the change's paths.
    pub fn of(change: &ApiChange) -> Clues {
        let names = |from_end| names(change, from_end);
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

    /// Where the paths tell too little, the item does. `def` is that, before the change.
    pub(crate) fn with_item(change: &ApiChange, earlier: &Resolver<'_>, def: Def) -> Clues {
        let parts = match &change.kind {
            ChangeKind::NewVariant { .. } | ChangeKind::NonExhaustive => {
                let variants = earlier.children(def).filter(|(_, it)| it.kind == ItemKind::Variant);
                variants.map(|(_, it)| it.name).collect()
            }
            ChangeKind::ImplRemoved { name } => earlier.members_of_impl(name),
            _ => return Clues::of(change),
        };
        let mentioned = names(change, 0).chain([earlier.name(def)]).chain(parts).collect();
        Clues::Names { mentioned, implemented: Box::default() }
    }
}

/// The last segment of each of a change's paths, or one before it.
fn names(change: &ApiChange, from_end: usize) -> impl Iterator<Item = Name> {
    change.paths.iter().filter_map(move |path| segment(path, from_end)).map(Name::of)
}

fn segment(path: &str, from_end: usize) -> Option<&str> {
    path.rsplit(':').step_by(2).nth(from_end)
}
