//! What would fail if a worker's change landed as it is, though git merges it.

use keelson_model::Location;

pub(crate) struct Obstacle {
    /// The worker who has to land first.
    pub(crate) after: Option<String>,
    /// It goes on from the worker's name, as in "must migrate 2 uses of `pager::read`".
    pub(crate) text: String,
}

/// A use or a link that still follows the old form of something that was changed on purpose.
pub struct Unmigrated {
    pub location: Location,
    /// As in "uses `pager::read` (break `page-ids`)".
    pub text: String,
    pub owners: Vec<String>,
}
