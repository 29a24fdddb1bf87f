//! What would fail if a worker's change landed as it is, though git merges it.

pub(crate) struct Obstacle {
    /// The worker who has to land first.
    pub(crate) after: Option<String>,
    /// It goes on from the worker's name, as in "must migrate 2 uses of `pager::read`".
    pub(crate) text: String,
}
