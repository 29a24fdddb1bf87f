//! What a name in a scope is bound to.

use super::Res;
use crate::Visibility;

/// A name in a scope.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Binding {
    pub(crate) res: Res,
    pub(crate) visibility: Visibility,
    /// The removed name that it leads through.
    pub(crate) removed: Option<RemovedId>,
    /// A `use` names it on the way, so that is the place to follow a move.
    pub(crate) is_imported: bool,
}

impl Binding {
    pub(super) fn new(res: Res, visibility: Visibility) -> Binding {
        Binding { res, visibility, removed: None, is_imported: false }
    }

    pub(super) fn public(res: Res) -> Binding {
        Binding::new(res, Visibility::Public)
    }
}

/// A name that a change removes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RemovedId(pub(super) usize);
