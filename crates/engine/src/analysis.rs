//! A snapshot and the ledger at one moment, as the analyzers take them.

use std::sync::Arc;

use keelson_analyzers::{Base, Context, Scope, SharedCommit, Swarm, SwarmCache, View};
use keelson_coord::{LedgerState, presence};
use keelson_ledger::Reading;
use keelson_model::{Cancellation, RelPath, Timestamp};

use crate::{
    client::ClientId,
    snapshot::{self, Branch, Position, Snapshot},
};

pub(crate) struct Analysis {
    pub(crate) snapshot: Arc<Snapshot>,
    pub(crate) ledger: Reading,
    pub(crate) cancellation: Cancellation,
}

/// Which text a question is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Text {
    /// What exit statuses, notices and edits to files rest on.
    Saved,
    /// With what editors hold unsaved.
    Live,
}

impl Analysis {
    pub(crate) fn new(snapshot: Arc<Snapshot>, ledger: Reading) -> Analysis {
        Analysis { snapshot, ledger, cancellation: Cancellation::default() }
    }

    pub(crate) fn state(&self) -> &LedgerState {
        &self.ledger.state
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.ledger.now
    }

    pub(crate) fn swarm(&self, text: Text) -> Swarm<'_> {
        let Snapshot { saved, overlays, changes, twins, .. } = &*self.snapshot;
        let mut views = Vec::new();
        for at in 0..saved.worktrees.len() {
            let typists = Snapshot::overlays_in(overlays, at).filter(|_| text == Text::Live);
            let before = views.len();
            views.extend(typists.map(|(client, _)| self.view(at, Some(client))));
            if views.len() == before {
                views.push(self.view(at, None));
            }
        }
        if let Some(first) = saved.branches.first() {
            let idle_after = first.config.workers.idle_after;
            let named = presence::workers_elsewhere(self.state(), idle_after, self.now());
            views.extend(saved.branches.iter().map(|branch| {
                let workers = named.get(branch.name.as_str()).cloned();
                branch_view(branch, workers.unwrap_or_else(|| vec![&branch.name]))
            }));
        }
        Swarm {
            views,
            record_bases: saved.record_bases.iter().map(|it| (&*it.id, it.tree.get())).collect(),
            ledger: self.state(),
            now: self.now(),
            changes,
            twins,
            merge_inputs: Box::new(saved.merge_inputs(overlays)),
            merges: &saved.merges,
            objects: &*self.snapshot,
            cancellation: &self.cancellation,
            cache: SwarmCache::default(),
        }
    }

    /// The worktree at one position, with one editor's unsaved text or with none.
    pub(crate) fn view(&self, at: usize, client: Option<ClientId>) -> View<'_> {
        let worktree = &*self.snapshot.saved.worktrees[at];
        let snapshot::Worktree { checkout, config, position, .. } = worktree;
        let overlay = client.and_then(|client| self.snapshot.overlays.get(&(at, client)));
        let written = overlay.map_or(&worktree.written, |it| &it.written);
        let requests = self.state().presences_in(&checkout.id).map(|it| it.last_seen);
        let activity = written.iter().map(|&(_, at)| at).chain(requests);
        let last_active = activity.fold(checkout.head_moved_at, Timestamp::max);
        View {
            checkout: &checkout.id,
            workers: presence::workers_in(self.state(), &worktree.entry, self.now()),
            branch: checkout.branch.as_deref(),
            root: Some(&worktree.root),
            tree: overlay.map_or(&worktree.tree, |it| &it.tree).get(),
            fork: position.fork.get(),
            head_commit: position.head.as_deref(),
            fork_commit: position.fork_commit.as_deref(),
            base: base(position),
            shared_commits: shared_commits(position),
            stacked_on: &position.stacked_on,
            config,
            config_error: worktree.config_error.as_ref(),
            is_idle: self.snapshot.saved.repository.is_git()
                && self.now().since(last_active) > config.workers.idle_after,
            written,
            past_decisions: &worktree.past_decisions,
        }
    }

    /// Runs `ask` on an editor's own view of a worktree, with the files that it has open there.
    pub(crate) fn as_editor<T>(
        &self,
        swarm: &Swarm<'_>,
        client: ClientId,
        at: usize,
        also_open: Option<&RelPath>,
        ask: impl FnOnce(&Context<'_>) -> T,
    ) -> Option<T> {
        let (editor, saved) = (self.snapshot.editors.get(&client)?, &self.snapshot.saved);
        let located = editor.open.values().filter_map(|file| saved.locate(&file.real));
        let here = located.filter(|&(it, _)| it == at).map(|(_, path)| path);
        let open: Vec<_> = here.chain(also_open.cloned()).collect();
        let view = self.view(at, Some(client));
        let worker = editor.caller.worker.as_deref();
        let worker = worker.unwrap_or(&saved.worktrees[at].entry.default_name);
        Some(ask(&Context::new(swarm, &view, worker, Scope::Working(&open))))
    }
}

fn branch_view<'a>(branch: &'a Branch, workers: Vec<&'a str>) -> View<'a> {
    let position = &branch.position;
    View {
        checkout: &branch.id,
        workers,
        branch: Some(&branch.name),
        root: None,
        tree: branch.tree.get(),
        fork: position.fork.get(),
        head_commit: position.head.as_deref(),
        fork_commit: position.fork_commit.as_deref(),
        base: base(position),
        shared_commits: shared_commits(position),
        stacked_on: &position.stacked_on,
        config: &branch.config,
        config_error: None,
        is_idle: false,
        written: &branch.written,
        past_decisions: &[],
    }
}

fn base(position: &Position) -> Option<Base<'_>> {
    let snapshot::Base { branch, id, tip, commits_ahead } = position.base.as_ref()?;
    let (commit, tree) = (&*tip.id, tip.tree.get());
    Some(Base { branch, checkout: id, commit, commits_ahead: *commits_ahead, tree })
}

fn shared_commits(position: &Position) -> Vec<SharedCommit<'_>> {
    let commits = position.shared_commits.iter();
    commits
        .map(|it| SharedCommit {
            tree: it.tree.get(),
            is_inherited: it.is_inherited,
            is_behind_fork: it.is_behind_fork,
        })
        .collect()
}
