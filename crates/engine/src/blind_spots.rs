//! All that Keelson could not read, and so cannot speak for. Every answer carries this list, so a new
//! way of failing to read something is added here and nowhere else.

use std::{collections::BTreeMap, fmt::Display};

use keelson_index::{Content, File, Tree};
use keelson_model::{RelPath, list};

use crate::{
    analysis::Analysis,
    snapshot::{Position, Worktree},
};

impl Analysis {
    /// For the worker in the worktree at one position.
    pub(crate) fn blind_spots(&self, at: usize) -> Vec<String> {
        let own = &self.snapshot.saved.worktrees[at];
        let (tree, position) = (own.tree.get(), &own.position);
        let unrelated = position
            .obstacle
            .iter()
            .map(|it| format!("this worktree's commits are not checked: {it}"));
        let mut spots = Vec::from_iter(unrelated.chain(unread(tree, position.fork.get(), &[], "")));
        let fork = position.fork_commit.as_ref().map(|_| position.fork.get());
        for commit in fork.into_iter().chain(position.base.as_ref().map(|it| it.tip.tree.get())) {
            let mut found = unread(commit, commit, &[tree], " on the base");
            found.retain(|it| !spots.contains(it));
            spots.append(&mut found);
        }
        spots.extend(self.blind_spots_of_others(tree, |it, _| it == Some(at)));
        spots.extend(self.shared_submodule_edits(at));
        spots
    }

    /// Merges in memory see a submodule as git does, as one commit, and so no conflict inside it.
    fn shared_submodule_edits(&self, at: usize) -> Vec<String> {
        let worktrees = &self.snapshot.saved.worktrees;
        let change =
            |at: usize| worktrees[at].tree.get().change_since(worktrees[at].position.fork.get());
        let is_in_submodule = |path: &&RelPath| {
            let Worktree { root, submodules, .. } = &*worktrees[at];
            let mut holders = submodules.iter().filter(|it| path.starts_with(it.as_str()));
            holders.any(|folder| root.join(folder.as_str()).join(".git").exists())
        };
        let ours =
            Vec::from_iter(change(at).files.iter().map(|it| &it.path).filter(is_in_submodule));
        let others = (0..worktrees.len()).filter(|&other| other != at && !ours.is_empty());
        let describe = |other: usize| {
            let version =
                |at: usize, path| worktrees[at].tree.get().files().get(path).map(|it| it.id);
            let shared = ours.iter().filter(|path| {
                change(other).file(path).is_some() && version(other, path) != version(at, path)
            });
            let shared = Vec::from_iter(shared);
            (!shared.is_empty()).then(|| {
                format!(
                    "worker `{}` is also changing {}, and Keelson cannot predict conflicts inside \
                     a submodule: compare the two with `git diff` there",
                    worktrees[other].entry.default_name,
                    list(shared)
                )
            })
        };
        others.filter_map(describe).collect()
    }

    /// What cannot be read of other live workers, where it differs from `tree`. `is_own` is given a
    /// worktree's position, if it is one, and the branch.
    pub(crate) fn blind_spots_of_others(
        &self,
        tree: Tree<'_>,
        is_own: impl Fn(Option<usize>, Option<&str>) -> bool,
    ) -> Vec<String> {
        let saved = &self.snapshot.saved;
        let of = |name: &str, theirs: Tree<'_>, position: &Position| {
            let (fork, place) = (position.fork.get(), format_args!(" of worker `{name}`"));
            let mut spots = unread(theirs, fork, &[tree, fork], place);
            let obstacle = position.obstacle.iter().filter(|_| !theirs.graph().packages.is_empty());
            spots.extend(obstacle.map(|it| format!("the commits{place} are left out: {it}")));
            spots
        };
        let mut spots = saved.troubles.unseen.clone();
        for (at, it) in saved.worktrees.iter().enumerate() {
            if !is_own(Some(at), it.checkout.branch.as_deref()) {
                let mut found = of(&it.entry.default_name, it.tree.get(), &it.position);
                found.extend(it.scan_error.clone());
                found.retain(|_| !self.view(at, None).is_idle);
                spots.append(&mut found);
            }
        }
        let branches = saved.branches.iter().filter(|it| !is_own(None, Some(&it.name)));
        spots.extend(branches.flat_map(|it| of(&it.name, it.tree.get(), &it.position)));
        spots
    }
}

/// The files and workspaces of `tree` that cannot be read, less those that are the same in one of
/// `known`. `fork` is what its changes are measured from.
pub(crate) fn unread(
    tree: Tree<'_>,
    fork: Tree<'_>,
    known: &[Tree<'_>],
    place: impl Display,
) -> Vec<String> {
    let is_in = |other: &Tree<'_>, file: &File| {
        other.files().get(&file.path).is_some_and(|it| it.id == file.id)
    };
    let mut by_cause = BTreeMap::<String, Vec<&RelPath>>::new();
    for (_, file) in tree.files().notable() {
        let cause = match &file.content {
            Content::Skipped(skip) => skip.to_string(),
            Content::Break(record) if let Err(cause) = &**record => cause.clone(),
            _ => continue,
        };
        if !known.iter().any(|other| is_in(other, file)) {
            by_cause.entry(cause).or_default().push(&file.path);
        }
    }
    let files = by_cause
        .into_iter()
        .map(|(cause, paths)| format!("cannot read {}{place}: {cause}", list(paths)));

    let faults = tree.graph().faults.iter().filter(|fault| {
        let is_changed =
            |manifest: &RelPath| tree.files().get(manifest).is_some_and(|it| !is_in(&fork, it));
        known.iter().all(|other| other.graph().faults.iter().all(|it| it.0 != fault.0))
            && (is_changed(&fault.0) || is_in_use(tree, &fault.0))
    });
    let faults = faults.map(|(manifest, reason)| {
        format!(
            "Cargo rejects `{manifest}`{place}, so Keelson has to guess its crates and \
             dependencies: {reason}"
        )
    });
    files.chain(faults).collect()
}

/// A workspace inside another that depends on none of its crates is most likely a test's input.
fn is_in_use(tree: Tree<'_>, manifest: &RelPath) -> bool {
    let packages = &tree.graph().packages;
    let is_nested = packages
        .iter()
        .any(|it| it.workspace != *manifest && manifest.starts_with(it.workspace.folder()));
    let mut dependencies =
        packages.iter().filter(|it| it.workspace == *manifest).flat_map(|it| &it.dependencies);
    tree.files().get(manifest).is_some()
        && (!is_nested
            || dependencies.any(|it| !packages[it.package].manifest.starts_with(manifest.folder())))
}
