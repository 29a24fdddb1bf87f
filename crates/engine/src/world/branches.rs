//! The branches that are workers though no worktree here has them, read from git's objects.

mod choice;
mod derive;

use std::time::SystemTime;

use keelson_index::{Contents, Merger, SharedTree, Work};
use keelson_model::{CheckoutId, Error, RelPath, Timestamp, count, list};
use keelson_workspace::{BranchTip, CommitId};
use rustc_hash::FxHashMap;

pub(crate) use self::choice::BaseComparison;
use self::choice::{Chosen, Criteria};
use super::{
    landed,
    position::{Bases, Moved, Position},
    trees::Trees,
    worktree::Worktree,
};
use crate::{merge_inputs::Inputs, snapshot::Written};

#[derive(Default)]
pub(crate) struct Branches {
    pub(crate) comparison: Option<BaseComparison>,
    /// The names in the landing queue, sorted. They are workers whatever `keelson.toml` says.
    pub(super) queued: Vec<String>,
    /// Sorted by name. Merged ones stay, so that each is found to be merged only once.
    all: Vec<Branch>,
    /// What they were chosen from.
    tips: Vec<BranchTip>,
    criteria: Criteria,
    /// When the first of them ages out.
    next_expiry: Option<Timestamp>,
}

pub(crate) struct Branch {
    pub(crate) name: String,
    /// Stands where a worktree's id does.
    pub(crate) id: CheckoutId,
    pub(super) position: Position,
    /// Each file that differs from the fork, with the time of the last commit.
    pub(crate) written: Written,
    tip: CommitId,
    committed_at: Timestamp,
    /// Nothing once it is merged, and where git cannot read it or relate it to the base.
    tree: Option<SharedTree>,
    /// Some of its change has not reached the base.
    has_work: bool,
    /// It has a manifest, as a branch of pages does not, and no commit in common with the base.
    is_cut_off: bool,
}

impl Branches {
    /// Those that are workers.
    pub(crate) fn open(&self) -> impl Iterator<Item = (&Branch, &SharedTree)> {
        self.all.iter().filter(|it| it.has_work).filter_map(|it| Some((it, it.tree.as_ref()?)))
    }

    /// The worktree whose `keelson.toml` holds for every branch.
    pub(crate) fn host(worktrees: &[Worktree]) -> Option<&Worktree> {
        worktrees.iter().find(|it| !it.settings.config.branches.is_empty()).or(worktrees.first())
    }

    /// Why some branches are missing or incomplete.
    pub(crate) fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        let mut report = |names: Vec<&String>, fault: &str, remedy: &str| {
            let which = count(names.len(), "branch view");
            let message = || format!("{fault} {which} ({}): {remedy}", list(&names));
            problems.extend((!names.is_empty()).then(message));
        };
        let unrelated = self.all.iter().filter(|it| it.position.base.is_none());
        report(
            unrelated.filter(|_| self.criteria.is_shallow).map(|it| &it.name).collect(),
            "this clone is too shallow for",
            "run `git fetch --unshallow`",
        );
        report(
            self.all
                .iter()
                .filter(|it| it.is_cut_off && !self.criteria.is_shallow)
                .map(|it| &it.name)
                .collect(),
            "the base branch has no history in common with",
            "rebase them onto it",
        );
        report(
            self.all
                .iter()
                .filter(|it| it.tree.is_none() && it.position.is_ahead())
                .map(|it| &it.name)
                .collect(),
            "git cannot read the commits of",
            "run `git fetch`, then `git fsck`",
        );
        problems
    }

    /// Returns whether a branch came, went or moved. `has_moved` says that a worktree did.
    pub(super) fn follow(
        &mut self,
        worktrees: &[Worktree],
        trees: &mut Trees,
        bases: &mut Bases,
        is_git_stale: bool,
        has_moved: bool,
    ) -> Result<bool, Error> {
        let host = Branches::host(worktrees)
            .filter(|it| !self.patterns(it).is_empty() || !self.queued.is_empty());
        let Some(host) = host else {
            (self.tips, self.criteria) = Default::default();
            return Ok(self.replace(Vec::new()));
        };
        let (config, repository) = (&host.settings.config, trees.repository.clone());
        let now = Timestamp::from(SystemTime::now());
        let mut criteria = Criteria {
            patterns: self.patterns(host),
            queued: self.queued.clone(),
            idle_after: config.workers.idle_after,
            base: self.criteria.base.clone(),
            is_shallow: self.criteria.is_shallow,
            exclusions_key: host.settings.exclusions_key,
        };
        let is_due = has_moved || self.next_expiry.is_some_and(|expiry| expiry < now);
        if !is_git_stale && !is_due && criteria == self.criteria {
            return Ok(false);
        }
        criteria.base = bases.get(config.base.as_deref(), &repository).cloned();
        criteria.is_shallow = repository.is_shallow();
        let tips = repository.branch_tips().map_err(Error::failed)?;
        if !is_due && criteria == self.criteria && tips == self.tips {
            return Ok(false);
        }

        if criteria.exclusions_key != self.criteria.exclusions_key {
            self.replace(Vec::new());
        }
        let chosen =
            choice::choose(&tips, &criteria, self.comparison.as_ref(), worktrees, &repository, now);
        self.next_expiry = chosen
            .iter()
            .map(|it| it.committed_at.after(criteria.idle_after))
            .filter(|&at| at >= now)
            .min();
        let has_changed = self.replace(chosen) || criteria != self.criteria;
        let mut moved: Vec<_> = self.all.iter_mut().collect();
        moved.retain_mut(|it| {
            let is_placed = it.position.fork.is_some() && criteria == self.criteria;
            !is_placed
                && it.position.update(Some(it.tip), None, &host.settings, &repository, bases)
                    >= Moved::BaseInOwnPaths
        });
        rebuild(moved, host, trees);
        (self.tips, self.criteria) = (tips, criteria);
        Ok(has_changed)
    }

    /// Has every branch chosen and loaded afresh.
    pub(super) fn take_all(&mut self) -> Vec<Branch> {
        (self.tips, self.criteria) = Default::default();
        std::mem::take(&mut self.all)
    }

    /// Those of the branches that are workers.
    pub(super) fn positions(&mut self) -> impl Iterator<Item = &mut Position> {
        self.all.iter_mut().filter(|it| it.has_work).map(|it| &mut it.position)
    }

    fn patterns(&self, host: &Worktree) -> Vec<String> {
        match &host.settings.config.branches[..] {
            [] if self.comparison.is_some() => vec!["*".to_owned()],
            patterns => patterns.to_vec(),
        }
    }

    /// Keeps what is known of each branch whose tip stands. Returns whether any differs.
    fn replace(&mut self, chosen: Vec<Chosen>) -> bool {
        let mut known: FxHashMap<_, _> =
            self.all.drain(..).map(|it| ((it.name.clone(), it.tip), it)).collect();
        let mut has_grown = false;
        for Chosen { name, tip, committed_at } in chosen {
            let kept = known.remove(&(name.clone(), tip));
            has_grown |= kept.is_none();
            self.all.push(kept.unwrap_or_else(|| Branch {
                id: CheckoutId::branch(&name),
                name,
                position: Position::default(),
                written: Written::default(),
                tip,
                committed_at,
                tree: None,
                has_work: false,
                is_cut_off: false,
            }));
        }
        has_grown || !known.is_empty()
    }
}

/// Brings the trees of branches that are new, or whose base has moved, up to date.
fn rebuild(mut branches: Vec<&mut Branch>, host: &Worktree, trees: &mut Trees) {
    let packages = &host.tree.get().graph().packages;
    branches.retain_mut(|it| {
        let has = |path: &RelPath| trees.repository.blob_at(it.tip, path).is_some();
        it.is_cut_off =
            it.position.unrelated_base.is_some() && packages.iter().any(|it| has(&it.workspace));
        if !it.position.is_ahead() {
            (it.tree, it.has_work) = (None, false);
        }
        it.position.is_ahead()
    });
    let to_fork = |it: &&mut Branch| Some((it.position.base.as_ref()?.tip, it.position.fork?));
    for (base, _) in branches.iter().filter_map(to_fork) {
        trees.load_commit(base, host.commit_rules());
    }
    derive::load(branches.iter().filter_map(to_fork), host, trees);

    let new = branches.iter_mut().filter(|it| it.tree.is_none());
    let (steps, new): (Vec<_>, Vec<_>) =
        new.filter_map(|it| Some(((it.position.fork?, it.tip), it))).unzip();
    for (branch, contents) in new.into_iter().zip(derive::contents(&steps, host, trees)) {
        branch.tree = contents.map(|it| trees.make(it));
    }

    for branch in branches {
        let Some(tree) = &mut branch.tree else { continue };
        let contents = tree.get().contents().clone();
        let exclusions = host.settings.exclusions_key;
        let landed =
            landed::versions(&mut branch.position, &contents, &host.folders, exclusions, trees);
        let landed_paths = landed::paths(&mut branch.position, &contents.git, &trees.repository);
        trees.update(tree, Contents { landed, landed_paths, ..contents });
        let fork = trees.of_commit(branch.position.fork, &host.settings).get();
        let changed = &tree.get().change_since(fork).files;
        branch.written = changed.iter().map(|it| (it.path.clone(), branch.committed_at)).collect();
        let inputs = Inputs { repository: &trees.repository, trees: Vec::new() };
        let merger = Merger { inputs: &inputs, cache: &trees.merges };
        branch.has_work = merger.is_unlanded(Work { start: fork, tree: tree.get() });
    }
}
