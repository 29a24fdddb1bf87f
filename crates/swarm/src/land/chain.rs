//! The commits that would land some branches one after another. No ref shows them.
//!
//! A branch whose paths nothing else has changed needs only edits to the tree, and all such commits
//! are written at once. Any other goes through git's own merge.

mod conflicts;
mod import;
mod messages;

use std::ops::Bound;

use anyhow::Result;
use imbl::{HashSet, OrdMap, Vector};
use keelson_macros::decision;
use keelson_model::{ContentId, QueueEntry, Strategy};
use keelson_workspace::{CommitId, ObjectReader, TreeEntry};

use self::import::{Draft, Edit};
pub(super) use self::{conflicts::Conflict, import::Committer};
use crate::{
    git::Git,
    history::{History, PathEdit},
};

/// What every chain of one round is made with.
pub(super) struct Tools<'a> {
    pub(super) git: &'a Git,
    pub(super) objects: &'a ObjectReader,
    pub(super) history: &'a History<'a>,
    pub(super) committer: &'a Committer,
    pub(super) strategy: Strategy,
}

/// A copy costs little, so an attempt that may fail is made on one.
#[derive(Clone)]
pub(super) struct Chain<'a> {
    tools: &'a Tools<'a>,
    base: CommitId,
    /// The commits that git has, in order.
    written: Vector<CommitId>,
    /// Those that follow.
    drafts: Vector<Draft>,
    /// The last commit's files are this tree's with `edits` applied.
    tree: ContentId,
    edits: OrdMap<Vec<u8>, Edit>,
    /// The branches' own commits that it holds, as they are or as copies.
    taken: HashSet<CommitId>,
}

impl<'a> Chain<'a> {
    pub(super) fn new(tools: &'a Tools<'a>, base: CommitId) -> Result<Chain<'a>> {
        let (written, drafts, edits, taken) = Default::default();
        Ok(Chain { tools, base, written, drafts, tree: tools.objects.tree_of(base)?, edits, taken })
    }

    /// How many commits it has.
    pub(super) fn len(&self) -> usize {
        self.written.len() + self.drafts.len()
    }

    /// Its commit when it had this length. It must have been written.
    pub(super) fn commit_at(&self, length: usize) -> CommitId {
        length.checked_sub(1).map_or(self.base, |at| self.written[at])
    }

    pub(super) fn holds(&self, commit: CommitId) -> bool {
        self.taken.contains(&commit)
    }

    /// Writes what git lacks, and returns the last commit.
    pub(super) fn write(&mut self) -> Result<CommitId> {
        if !self.drafts.is_empty() {
            let (Tools { git, committer, objects, .. }, parent) =
                (self.tools, self.commit_at(self.written.len()));
            self.written.extend(committer.write(git, parent, &std::mem::take(&mut self.drafts))?);
            (self.tree, self.edits) = (objects.tree_of(self.commit_at(self.len()))?, OrdMap::new());
        }
        Ok(self.commit_at(self.len()))
    }

    /// After a conflict it is as it was.
    #[decision("landing-queue")]
    pub(super) fn add(&mut self, entry: &QueueEntry) -> Result<Result<(), Conflict>> {
        let (tip, Tools { history, strategy, git, objects, .. }) = (entry.tip.parse()?, self.tools);
        let work = history.work(tip, |commit| self.taken.contains(&commit));
        if work.commits.is_empty() {
            return Ok(Ok(()));
        }
        let is_replayed = *strategy == Strategy::Rebase && self.replay(entry, &work.commits)?;
        if !is_replayed {
            let draft = match strategy {
                Strategy::Merge => Draft {
                    message: messages::of_merge(entry),
                    merged: Some(tip),
                    ..Draft::default()
                },
                Strategy::Squash | Strategy::Rebase => {
                    // "Merge branch 'main'" says nothing of the work.
                    let mut commits = work.commits.clone();
                    commits.retain(|&it| self.tools.history.parents(it).len() < 2);
                    let commits = if commits.is_empty() { &work.commits } else { &commits };
                    Draft {
                        message: messages::of_copy(git, entry, commits),
                        author: Some(objects.author(commits[0])?),
                        ..Draft::default()
                    }
                }
            };
            if let Err(conflict) = self.apply(draft, &work.forks, tip)? {
                return Ok(Err(conflict));
            }
        }
        self.taken.extend(work.commits);
        Ok(Ok(()))
    }

    /// Copies each commit in turn. Returns false, and changes nothing, if one is a merge or conflicts.
    fn replay(&mut self, entry: &QueueEntry, commits: &[CommitId]) -> Result<bool> {
        let Tools { history, git, objects, .. } = self.tools;
        let step = |&commit: &CommitId| match history.parents(commit) {
            &[parent] => Some((parent, commit)),
            _ => None,
        };
        let Some(steps) = commits.iter().map(step).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        history.read_diffs(&steps)?;
        let mut chain = self.clone();
        for &(parent, commit) in &steps {
            let message = match Some(&commit) == commits.last() {
                true => messages::of_copy(git, entry, &[commit]),
                false => messages::of_commit(git, commit) + "\n",
            };
            let draft =
                Draft { message, author: Some(objects.author(commit)?), ..Draft::default() };
            if chain.apply(draft, &[parent], commit)?.is_err() {
                return Ok(false);
            }
        }
        *self = chain;
        Ok(true)
    }

    /// Adds a commit with the change from `forks` to `tip`.
    fn apply(
        &mut self,
        mut draft: Draft,
        forks: &[CommitId],
        tip: CommitId,
    ) -> Result<Result<(), Conflict>> {
        let diff = self.tools.history.diff(forks[0], tip)?;
        if forks.len() == 1 && self.is_disjoint(&diff, forks[0], tip)? {
            let edit =
                |it: &PathEdit| (it.path.clone(), it.after.map_or(Edit::Remove, Edit::Entry));
            draft.edits = diff.iter().map(edit).collect();
        } else {
            let merge = conflicts::Merge { head: self.write()?, forks, tip, tools: self.tools };
            let (tree, edits) = match merge.run()? {
                Ok(merged) => merged,
                Err(conflict) => return Ok(Err(conflict)),
            };
            (draft.tree, draft.edits) = (Some(tree), edits);
        }
        // A merge commit records that the branch has landed. A copy of nothing would say nothing.
        let is_empty = draft.edits.is_empty() && draft.tree.is_none_or(|tree| tree == self.tree);
        if !is_empty || draft.merged.is_some() {
            self.tree = draft.tree.unwrap_or(self.tree);
            self.edits.extend(draft.edits.iter().cloned());
            self.drafts.push_back(draft);
        }
        Ok(Ok(()))
    }

    /// Whether git's merge would simply take each of these edits.
    fn is_disjoint(&self, diff: &[PathEdit], fork: CommitId, tip: CommitId) -> Result<bool> {
        let objects = self.tools.objects;
        let (fork, tip) = (objects.tree_of(fork)?, objects.tree_of(tip)?);
        let has_moved = self.tree != fork;
        let is_folder = |entry: Option<TreeEntry>| entry.is_some_and(TreeEntry::is_folder);
        for PathEdit { path, before, after } in diff {
            if self.has_edited(path) || has_moved && objects.entry(self.tree, path)? != *before {
                return Ok(false);
            }
            // Git moves a new file along with a folder that the other side has renamed.
            let folders = path
                .iter()
                .enumerate()
                .filter(|&(_, &byte)| byte == b'/')
                .map(|(at, _)| &path[..at]);
            for folder in folders.filter(|_| before.is_none() || after.is_none()) {
                let is_kept = match after {
                    None => is_folder(objects.entry(tip, folder)?),
                    Some(_) if has_moved => {
                        let now = objects.entry(self.tree, folder)?;
                        is_folder(now) || now == objects.entry(fork, folder)?
                    }
                    Some(_) => true,
                };
                if !is_kept || self.edits.contains_key(folder) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The path, or one below it.
    fn has_edited(&self, path: &[u8]) -> bool {
        let folder = [path, b"/"].concat();
        let mut below = self.edits.range((Bound::Included(folder.clone()), Bound::Unbounded));
        self.edits.contains_key(path) || below.next().is_some_and(|(it, _)| it.starts_with(&folder))
    }
}
