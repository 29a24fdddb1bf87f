//! Makes a snapshot of the world. It shares every tree, and so costs little for each worktree.

use std::{collections::BTreeMap, sync::Arc};

use keelson_analyzers::TwinIndex;
use keelson_coord::worktrees;
use keelson_index::{Merger, SharedTree, Work};
use keelson_model::list;
use keelson_workspace::UnseenWorktrees;

use super::{World, branches::Branches, position::Position, trees::Trees, worktree::Worktree};
use crate::{
    client::ClientId,
    snapshot::{self, EditorState, Loading, Saved, Snapshot, Troubles},
};

const GUESSING: &str =
    "Cargo is still reading the manifests of a commit, so Keelson has to guess its crates for now";

impl World {
    /// Why some workers are missing or incomplete.
    pub(crate) fn troubles(&self) -> Troubles {
        let UnseenWorktrees { missing, without_index } = &self.unseen_worktrees;
        let without_index = without_index.iter().map(ToString::to_string);
        let missing = (!missing.is_empty()).then(|| {
            format!(
                "the folder of worktree {} cannot be found, so its work is left out: run \
                 `git worktree repair` where it is now, or `git worktree prune` if it is gone",
                list(missing)
            )
        });
        let worktrees = missing.into_iter().chain(without_index);
        let unseen = worktrees.chain(self.branches.problems()).collect();
        Troubles { unseen, unwatched: None }
    }

    pub(crate) fn snapshot(
        &mut self,
        editors: BTreeMap<ClientId, Arc<EditorState>>,
        troubles: Troubles,
    ) -> Snapshot {
        self.snapshots_made += 1;
        let current = self.saved.take().filter(|it| it.troubles == troubles);
        let saved = current.unwrap_or_else(|| Arc::new(self.saved(troubles)));
        self.saved = Some(saved.clone());

        let loaded = self.worktrees.iter().filter(|it| it.published.is_some());
        let mut overlays = BTreeMap::new();
        for (at, worktree) in loaded.enumerate() {
            let built =
                worktree.overlays.iter().filter_map(|(&id, it)| Some((id, it.built.clone()?)));
            overlays.extend(built.map(|(client, overlay)| ((at, client), overlay)));
        }

        // Branches go first, where an editor that comes or goes does not shift them.
        let mut views: Vec<_> = saved.branches.iter().map(|it| (&it.tree, &it.position)).collect();
        for (at, worktree) in saved.worktrees.iter().enumerate() {
            let typed = Snapshot::overlays_in(&overlays, at).map(|(_, it)| &it.tree);
            views.extend(typed.chain([&worktree.tree]).map(|tree| (tree, &worktree.position)));
        }
        let inputs = saved.merge_inputs(&overlays);
        let works = views.iter().flat_map(|(tree, position)| {
            let base = position.base.as_ref().map(|it| it.tip.tree.get());
            position
                .starts()
                .map(move |start| (Work { start: start.get(), tree: tree.get() }, base))
        });
        self.changes.follow(Merger { inputs: &inputs, cache: &saved.merges }, works);
        let twins = self.twin_index(&views, &saved);
        let (changes, revision) = (self.changes.clone(), self.snapshots_made);
        Snapshot { saved, overlays, editors, changes, twins, revision }
    }

    fn saved(&mut self, troubles: Troubles) -> Saved {
        let trees = &self.trees;
        for it in self.worktrees.iter_mut().filter(|it| it.needs_publishing && it.loading.is_none())
        {
            it.published = Some(Arc::new(saved_worktree(it, trees)));
            it.needs_publishing = false;
        }
        let host = Branches::host(&self.worktrees);
        let branches = self.branches.open().filter_map(|(branch, tree)| {
            Some(snapshot::Branch {
                id: branch.id.clone(),
                name: branch.name.clone(),
                config: host?.settings.config.clone(),
                tree: tree.clone(),
                position: position(&branch.position, host?, trees),
                written: branch.written.clone(),
            })
        });
        let guessing = |since| Loading { root: None, since, message: GUESSING.to_owned() };
        let loading = self.worktrees.iter().filter_map(|it| it.loading.clone());
        Saved {
            repository: trees.repository.clone(),
            worktrees: self.worktrees.iter().filter_map(|it| it.published.clone()).collect(),
            roster: Arc::new(self.worktrees.iter().map(roster_entry).collect()),
            loading: loading.chain(trees.guessing_since.map(guessing)).collect(),
            branches: branches.collect(),
            queued: self.branches.queued.clone(),
            record_bases: self
                .record_bases
                .iter()
                .filter_map(|&it| trees.commit(it))
                .cloned()
                .collect(),
            troubles,
            store: trees.store.clone(),
            merges: trees.merges.clone(),
            histories: self.histories.clone(),
            revision: self.snapshots_made,
        }
    }

    /// Of every tree that a view is or starts from.
    fn twin_index(&self, views: &[(&SharedTree, &snapshot::Position)], saved: &Saved) -> TwinIndex {
        let commits = views.iter().flat_map(|(_, position)| {
            position.starts().chain(position.base.as_ref().map(|base| &base.tip.tree))
        });
        let mut commits: Vec<_> =
            commits.chain(saved.record_bases.iter().map(|it| &it.tree)).collect();
        commits.sort_by_key(|tree| tree.get().id());
        commits.dedup_by_key(|tree| tree.get().id());

        let common = self.common_tree();
        let trees = views.iter().map(|&(tree, _)| tree).chain(commits);
        let others = trees.filter(|tree| tree.get() != common.get()).cloned().collect();
        TwinIndex::new(common.clone(), others, self.twins.clone())
    }
}

fn saved_worktree(worktree: &Worktree, trees: &Trees) -> snapshot::Worktree {
    let mut position = position(&worktree.position, worktree, trees);
    if !trees.repository.is_git() {
        position.fork = worktree.tree.clone();
    }
    snapshot::Worktree {
        checkout: worktree.checkout.clone(),
        root: worktree.root.clone(),
        entry: roster_entry(worktree),
        config: worktree.settings.config.clone(),
        config_error: worktree.settings.error.clone().or(worktree.position.error.clone()),
        scan_error: worktree.scan_error.clone(),
        folders: worktree.folders.clone(),
        submodules: worktree.submodules.clone(),
        tree: worktree.tree.clone(),
        position,
        written: worktree.written.clone(),
        past_decisions: worktree.past.files.clone(),
        edits: worktree.edits,
    }
}

fn roster_entry(worktree: &Worktree) -> worktrees::Worktree {
    let name = worktree.default_name.as_str();
    worktrees::Worktree {
        id: worktree.checkout.id.clone(),
        added_at: worktree.checkout.added_at,
        default_name: name.into(),
        is_on_base: worktree.position.base.as_ref().is_some_and(|base| base.branch == name),
        idle_after: worktree.settings.config.workers.idle_after,
    }
}

/// Its commits are read under the settings of `worktree`.
fn position(position: &Position, worktree: &Worktree, trees: &Trees) -> snapshot::Position {
    let commit = |id| trees.commit((id, worktree.settings.exclusions_key));
    let base = position.base.as_ref().and_then(|base| {
        Some(snapshot::Base {
            branch: base.branch.clone(),
            id: base.id.clone(),
            tip: commit(base.tip)?.clone(),
            commits_ahead: position.commits_behind,
        })
    });
    let shared_commits = position.shared_commits.iter().filter_map(|it| {
        let tree = commit(it.commit)?.tree.clone();
        Some(snapshot::SharedCommit {
            tree,
            is_inherited: it.is_inherited,
            is_behind_fork: it.is_behind_fork,
        })
    });
    let unread = position.commits_needed().find(|&it| commit(it).is_none());
    let obstacle = match (&position.unrelated_base, unread) {
        (Some(base), _) if trees.repository.is_shallow() => Some(format!(
            "this clone is too shallow to show where it left the base `{base}`; run `git fetch --unshallow`"
        )),
        (Some(base), _) => {
            Some(format!("it has no history in common with the base `{base}`; rebase it onto that"))
        }
        (None, unread) => unread
            .map(|it| format!("git cannot read commit {it}; run `git fetch`, then `git fsck`")),
    };
    snapshot::Position {
        obstacle,
        head: position.head.map(|it| it.to_string()),
        fork: trees.of_commit(position.fork, &worktree.settings).clone(),
        fork_commit: position.fork.and_then(commit).map(|it| it.id.clone()),
        base,
        shared_commits: shared_commits.collect(),
        stacked_on: position.stacked_on.iter().map(ToString::to_string).collect(),
    }
}
