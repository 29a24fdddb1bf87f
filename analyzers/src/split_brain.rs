//! One idea built twice.

use keelson_index::Tree;
use keelson_model::Finding;

use crate::{Context, analyzer::Analyzer};

#[derive(Default)]
pub struct TwinIndex {}

impl TwinIndex {
    /// The engine calls this after each batch that changed a tree, before any query. `base` is the
    /// tip of the main worktree's base, and `trees` are all others that a view is or starts from.
    pub fn update(&mut self, _base: Tree<'_>, _trees: &[Tree<'_>]) {}
}

pub(crate) struct SplitBrain;

impl Analyzer for SplitBrain {
    fn check(&self, _cx: &Context<'_>, _findings: &mut Vec<Finding>) {}
}
