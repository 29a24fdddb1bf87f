//! Everything that the analyzers know, at one moment.

use std::sync::{Arc, OnceLock};

use keelson_coord::LedgerState;
use keelson_index::{ChangeIndex, Merge, MergeCache, MergeInputs, Merger, Tree, TreeId, Work};
use keelson_model::{Cancellation, ContentId, RelPath, Timestamp};
use rustc_hash::FxHashMap;

use crate::{TwinIndex, View, declared_owners::DeclaredOwnersCache, history::History};

pub struct Swarm<'a> {
    /// At least one for each worktree, the main one first. A worktree has several where several
    /// editors hold unsaved text in it.
    pub views: Vec<View<'a>>,
    /// The commits that open break records were measured from, where git still has them.
    pub record_bases: Vec<(&'a str, Tree<'a>)>,
    pub ledger: &'a LedgerState,
    pub now: Timestamp,
    /// It holds each view's change since its fork and since each of its shared commits.
    pub changes: &'a ChangeIndex,
    pub twins: &'a TwinIndex,
    pub merge_inputs: Box<dyn MergeInputs + 'a>,
    pub merges: &'a MergeCache,
    pub objects: &'a dyn Objects,
    pub cancellation: &'a Cancellation,
    pub cache: SwarmCache,
}

/// What is too large to hand over in advance. Each is named by a hash, so its answer never changes.
pub trait Objects: Sync {
    /// A file's normalised text. It may be slow, so no check in a narrow scope may ask for it.
    fn text(&self, path: &RelPath, id: ContentId) -> Option<String>;

    /// It is slow the first time, so nothing in a narrow scope may ask for it.
    fn history(&self, tip: &str) -> Arc<History>;

    /// The id of a file in a commit.
    fn committed(&self, commit: &str, path: &str) -> Option<ContentId>;

    /// Whether `ancestor` is known to be in the history of `commit`.
    fn contains(&self, commit: &str, ancestor: &str) -> bool;

    /// The newest text that any of `paths` has had, on the line of commits that ends at `tip`.
    fn last_committed(&self, tip: &str, paths: &[String]) -> Option<String>;
}

/// What is worked out once for a swarm, to answer many questions.
#[derive(Default)]
pub struct SwarmCache {
    pub(crate) declared_owners: DeclaredOwnersCache,
    /// Each view's position.
    by_tree: OnceLock<FxHashMap<TreeId, usize>>,
}

impl<'a> Swarm<'a> {
    /// The views that count for other workers.
    pub fn live_views(&self) -> impl Iterator<Item = &View<'a>> {
        self.views.iter().filter(|view| !view.is_idle)
    }

    /// At least the live views that change one of `paths`, in the swarm's order.
    pub(crate) fn live_views_changing<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p str>,
    ) -> std::vec::IntoIter<&View<'a>> {
        self.live_views_of(paths.into_iter().flat_map(|path| self.changes.changing(path)))
    }

    /// At least the live views whose work can collide with that of `view`.
    pub(crate) fn live_views_meeting(&self, view: &View<'_>) -> std::vec::IntoIter<&View<'a>> {
        let works = view.starts().map(|start| Work { start, tree: view.tree });
        self.live_views_of(works.flat_map(|work| {
            self.changes.meeting(self.merger(), work, view.base.map(|it| it.tree))
        }))
    }

    pub(crate) fn merger(&self) -> Merger<'_> {
        Merger { inputs: &*self.merge_inputs, cache: self.merges }
    }

    /// What two views' work comes to once both have landed.
    pub(crate) fn merge<'s>(&'s self, ours: &View<'s>, theirs: &View<'s>) -> Merge<'s> {
        if let Some(start) = ours.commit_shared_with(theirs) {
            let [ours, theirs] = [ours, theirs].map(|view| Work { start, tree: view.tree });
            return self.merger().merge(ours, theirs, start);
        }
        let base =
            [ours, theirs].into_iter().find(|view| !view.is_on_base()).and_then(|it| it.base);
        let onto =
            if theirs.is_base() { theirs.fork } else { base.map_or(ours.fork, |it| it.tree) };
        self.merger().merge(ours.own_work(), theirs.own_work(), onto)
    }

    pub fn view_of(&self, worker: &str) -> Option<&View<'a>> {
        self.views.iter().find(|view| view.workers.contains(&worker) || view.branch == Some(worker))
    }

    pub fn tree_of(&self, commit: &str) -> Option<Tree<'a>> {
        self.record_bases.iter().find(|&&(it, _)| it == commit).map(|&(_, tree)| tree)
    }

    /// Whether they try one task in rival ways, so that nothing is reported between them.
    pub fn are_rivals(&self, a: &View<'_>, b: &View<'_>) -> bool {
        a.workers.iter().any(|a| b.workers.iter().any(|b| self.ledger.are_rivals(a, b)))
    }

    fn live_views_of(&self, trees: impl Iterator<Item = TreeId>) -> std::vec::IntoIter<&View<'a>> {
        let index = || self.views.iter().map(|view| view.tree.id()).zip(0..).collect();
        let by_tree = self.cache.by_tree.get_or_init(index);
        let mut positions: Vec<_> = trees.filter_map(|tree| by_tree.get(&tree).copied()).collect();
        positions.sort_unstable();
        positions.dedup();
        let views = positions.into_iter().map(|at| &self.views[at]);
        views.filter(|view| !view.is_idle).collect::<Vec<_>>().into_iter()
    }
}
