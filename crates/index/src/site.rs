//! A place in code that an API change concerns.

use std::sync::Arc;

use keelson_model::{Certainty, Recent};

use crate::{FileId, ItemId, Place};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    /// A position among the changes of the search.
    pub change: usize,
    pub file: FileId,
    /// The unit that it stands in. A manifest has none.
    pub unit: Option<ItemId>,
    pub place: Place,
    pub certainty: Certainty,
    pub fit: Fit,
    pub is_in_doctest: bool,
    /// The text that follows a plain rename or move, and what it replaces.
    pub fix: Option<(Place, String)>,
}

/// Which version of the item a site is written for, as far as its syntax shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Old,
    Unclear,
    New,
    /// It needs no edit of its own, like the import of a function whose parameters change.
    Both,
}

/// What searches of trees with the same declarations have found, by a digest of all else that they
/// read. So an edit to a body has only its own file searched again.
pub(crate) type RecentSites = Recent<u128, Arc<[Site]>, 64>;
