//! The swarm from one worker's side.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, OnceLock},
};

use keelson_index::{Change, File, FileId, Tree};
use keelson_macros::decision;
use keelson_model::{Finding, RelPath};
use keelson_records::shell_command;
use rustc_hash::FxHashSet;

use crate::{Swarm, View, history::History};

pub struct Context<'a> {
    pub swarm: &'a Swarm<'a>,
    pub view: &'a View<'a>,
    /// Who asks. Several workers can share one view.
    pub worker: &'a str,
    pub scope: Scope<'a>,
    base: Option<View<'a>>,
    scoped_files: OnceLock<Vec<FileId>>,
    /// The waivers that have waived something, by file and position.
    pub(crate) used_waivers: Mutex<FxHashSet<(FileId, usize)>>,
}

/// Which findings are wanted. A narrow scope must cost in proportion to what it shows.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    All,
    /// What the worker introduced or must act on, and whatever is marked in these open files.
    Working(&'a [RelPath]),
}

/// Another worker, with both sides' work since their histories parted.
#[derive(Clone, Copy)]
pub struct Peer<'a> {
    pub view: &'a View<'a>,
    /// It stands for what has landed on the base since the asking view forked.
    pub is_base: bool,
    /// What `theirs` is measured from.
    pub their_start: Tree<'a>,
    pub theirs: &'a Change,
    pub our_start: Tree<'a>,
    pub ours: &'a Change,
}

impl<'a> Context<'a> {
    pub fn new(
        swarm: &'a Swarm<'a>,
        view: &'a View<'a>,
        worker: &'a str,
        scope: Scope<'a>,
    ) -> Context<'a> {
        swarm.cancellation.unwind_if_cancelled();
        let (scoped_files, used_waivers) = Default::default();
        Context {
            swarm,
            view,
            worker,
            scope,
            base: view.landed_since(),
            scoped_files,
            used_waivers,
        }
    }

    /// The swarm as the worker who names `view` sees it.
    pub fn of(swarm: &'a Swarm<'a>, view: &'a View<'a>, scope: Scope<'a>) -> Context<'a> {
        Context::new(swarm, view, view.name(), scope)
    }

    /// The base, if it has moved, and each live worker in another worktree who is no rival.
    #[decision("compare-changes", rev = 2)]
    pub fn peers(&self) -> impl Iterator<Item = Peer<'_>> {
        self.peers_among(self.swarm.live_views())
    }

    /// As [`Context::peers`], where only some live views can matter.
    pub(crate) fn peers_among<'s>(
        &'s self,
        views: impl Iterator<Item = &'s View<'s>>,
    ) -> impl Iterator<Item = Peer<'s>> {
        self.base_if(|_| true).into_iter().chain(self.workers_among(views))
    }

    /// Nothing unless it has moved.
    pub(crate) fn base_if<'s>(
        &'s self,
        may_matter: impl Fn(&'s View<'s>) -> bool,
    ) -> Option<Peer<'s>> {
        self.base.as_ref().filter(|it| may_matter(it)).map(|view| self.peer(view, true))
    }

    /// Likewise without the base, whose change is the dearest to work out.
    pub(crate) fn workers_among<'s>(
        &'s self,
        views: impl Iterator<Item = &'s View<'s>>,
    ) -> impl Iterator<Item = Peer<'s>> {
        let is_peer = |other: &&View<'_>| {
            other.checkout != self.view.checkout && !self.swarm.are_rivals(self.view, other)
        };
        views.filter(is_peer).map(|view| self.peer(view, false))
    }

    pub(crate) fn workers(&self) -> impl Iterator<Item = Peer<'_>> {
        self.workers_among(self.swarm.live_views())
    }

    fn peer<'s>(&'s self, view: &'s View<'s>, is_base: bool) -> Peer<'s> {
        self.swarm.cancellation.unwind_if_cancelled();
        let (their_start, our_start) =
            (view.start_apart_from(self.view), self.view.start_apart_from(view));
        let (theirs, ours) =
            (view.tree.change_since(their_start), self.view.tree.change_since(our_start));
        Peer { view, is_base, their_start, theirs, our_start, ours }
    }

    /// The files worth looking into: all of them, or those that are open or changed.
    pub fn scoped_files(&self) -> &[FileId] {
        self.scoped_files.get_or_init(|| {
            let files = self.view.files();
            let Scope::Working(open) = self.scope else {
                return files.iter().map(|(id, _)| id).collect();
            };
            let changed = self.view.change().files.iter().filter_map(|it| it.after);
            let mut ids: Vec<_> =
                open.iter().filter_map(|path| files.find(path)).chain(changed).collect();
            ids.sort();
            ids.dedup();
            ids
        })
    }

    pub fn history(&self) -> Arc<History> {
        self.history_tip().map(|tip| self.swarm.objects.history(tip)).unwrap_or_default()
    }

    /// That of the view's base, or its own where it has no base.
    pub(crate) fn history_tip(&self) -> Option<&'a str> {
        self.view.base.map(|base| base.commit).or(self.view.fork_commit)
    }

    pub fn text_of(&self, file: &File) -> Option<String> {
        self.swarm.objects.text(&file.path, file.id)
    }

    /// How this worker gets what `view` has at `path`. A merge brings only what is committed.
    pub(crate) fn how_to_merge(&self, view: &View<'_>, path: &str) -> String {
        let merge = shell_command("git merge", &[view.branch_or_name()], "");
        if self.is_committed(view, path) {
            format!("run `{merge}`")
        } else {
            format!("once `{}` has committed that, run `{merge}`", view.name())
        }
    }

    pub(crate) fn is_committed(&self, view: &View<'_>, path: &str) -> bool {
        let current = view.files().get(path).map(|it| it.id);
        let has_it = |head| self.swarm.objects.committed(head, path) == current;
        view.root.is_none() || view.head_commit.is_some_and(has_it)
    }

    /// The packages that the worker has changed or claimed.
    pub(crate) fn packages_at_work(&self) -> BTreeSet<usize> {
        let claims = self.swarm.ledger.claims_of(self.worker, self.swarm.now);
        let claimed = claims.flat_map(|claim| &claim.globs).map(|glob| &**glob);
        let changed = self.view.own_change().files.iter().map(|it| it.path.as_str());
        let paths = changed.filter(|it| it.ends_with(".rs")).chain(claimed);
        paths.filter_map(|path| self.view.tree.graph().package_of(path)).collect()
    }

    pub fn has_changed(&self, path: &str) -> bool {
        self.view.own_change().file(path).is_some()
    }
}

impl Scope<'_> {
    pub(crate) fn shows(self, finding: &Finding) -> bool {
        let Scope::Working(open) = self else { return true };
        finding.is_mine
            || finding.locations.iter().any(|it| it.is_marked && open.contains(&it.path))
    }
}
