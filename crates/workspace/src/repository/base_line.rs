//! Follows the base's line of first parents as it grows, so that its commits are walked once, and
//! not once for each worker and each move.

use std::sync::Arc;

use keelson_model::{Recent, lock};
use rustc_hash::FxHashMap;

use super::{Base, CommitId, Repository};
use crate::files::id_of;

/// A longer line starts afresh, and so does one whose tip has jumped further.
const MAX_LENGTH: usize = 65_536;
const MAX_JUMP: usize = 1_000;
/// A branch that has not reached the line after so many commits probably left the base before its start.
const MAX_DESCENT: usize = 256;

#[derive(Default)]
pub(super) struct BaseLine {
    /// Oldest first, from the tip that was seen first.
    commits: Vec<CommitId>,
    /// For each of those and all that their merges brought in, the position of the first that contains it.
    heights: FxHashMap<CommitId, u32>,
    /// For a commit, its ancestors that had no height, and the highest that had one.
    descents: Recent<CommitId, Arc<[CommitId]>, 16_384>,
}

impl Repository {
    /// It changes no answer, and makes those about this base quick however fast that moves.
    pub fn follow_base(&self, Base { local, upstream, .. }: &Base) {
        local.iter().for_each(|&tip| self.follow_tip(tip, true));
        upstream.iter().for_each(|&tip| self.follow_tip(tip, local.is_none()));
    }

    /// The commits by which the base was seen to go from one to the other, newest first.
    pub(super) fn gained(&self, old: CommitId, new: CommitId) -> Option<Vec<CommitId>> {
        let line = lock(&self.0.base_line);
        let gained = line.commits.get(line.position(old)? + 1..=line.position(new)?)?;
        (gained.len() <= MAX_JUMP).then(|| gained.iter().rev().copied().collect())
    }

    /// Two commits with the same merge base, which stay the same while the base moves on.
    pub(super) fn steady_pair(&self, a: CommitId, b: CommitId) -> Option<(CommitId, CommitId)> {
        let line = Some(lock(&self.0.base_line)).filter(|it| it.commits.len() > 1)?;
        let (position, other) = line.place(a, b)?;
        if let Some(own) = line.position(other) {
            return Some((line.commits[position.min(own)], line.commits[position.min(own)]));
        }
        let descent = line.descent(self, other)?;
        let highest = descent.iter().filter_map(|it| line.heights.get(it)).max();
        Some((other, line.commits[position.min(highest.map_or(0, |&it| it as usize))]))
    }

    /// Where the heights show it. Git would walk the line down to where either commit left it.
    pub(super) fn merge_base_by_heights(&self, a: CommitId, b: CommitId) -> Option<CommitId> {
        let line = Some(lock(&self.0.base_line)).filter(|it| it.commits.len() > 1)?;
        if let Some((position, other)) = line.place(a, b) {
            return line.merge_base(&self.git()?, other, position);
        }
        let first_containing = |it| line.heights.get(&it).map(|&at| line.commits[at as usize]);
        let (start, pairs) = (
            line.commits[0],
            [(a, b), (b, a)].map(|(low, high)| (low, first_containing(low), high)),
        );
        drop(line);
        let is_below = |&(low, step, high): &(CommitId, Option<CommitId>, CommitId)| {
            self.is_contained(step.unwrap_or(start), high)
                && (step.is_some() || self.is_contained(low, start))
        };
        pairs.into_iter().find(is_below).map(|(low, ..)| low)
    }

    /// With `leads`, a tip that has parted from the line starts a new one.
    fn follow_tip(&self, tip: CommitId, leads: bool) {
        let line = lock(&self.0.base_line);
        let (top, is_known) = (line.commits.last().copied(), line.heights.contains_key(&tip));
        drop(line);
        if is_known {
            return;
        }
        let shared = top.and_then(|top| self.merge_base(top, tip));
        let is_ahead = shared.is_some() && shared == top;
        if !is_ahead && (!leads || shared == Some(tip)) {
            return;
        }
        let mut line = lock(&self.0.base_line);
        if !is_ahead || line.extend(self, tip).is_none() {
            let heights = FxHashMap::from_iter([(tip, 0)]);
            *line = BaseLine { commits: vec![tip], heights, ..BaseLine::default() };
        }
    }
}

impl BaseLine {
    fn position(&self, commit: CommitId) -> Option<usize> {
        Some(*self.heights.get(&commit)? as usize).filter(|&at| self.commits[at] == commit)
    }

    /// The position of one that is on the line, and the other.
    fn place(&self, a: CommitId, b: CommitId) -> Option<(usize, CommitId)> {
        [(b, a), (a, b)].into_iter().find_map(|(one, other)| Some((self.position(one)?, other)))
    }

    /// That of `head` and the commit at `position`, if just one is best.
    fn merge_base(
        &self,
        git: &gix::Repository,
        head: CommitId,
        position: usize,
    ) -> Option<CommitId> {
        let height = |commit: &CommitId| self.heights.get(commit).map(|&it| it as usize);
        let is_end = |it: &CommitId| {
            self.position(*it).is_some() || height(it).is_some_and(|at| at <= position)
        };
        let ends = Vec::from_iter(descend(git, head, is_end)?.into_iter().filter(is_end));
        let highest =
            ends.iter().filter_map(|&it| self.position(it)).max().map(|at| at.min(position));
        let is_apart = |it: &&CommitId| self.position(**it).is_none() && height(it) > highest;
        match (highest, &Vec::from_iter(ends.iter().filter(is_apart))[..]) {
            (Some(highest), []) => Some(self.commits[highest]),
            (None, &[&only]) => Some(only),
            _ => None,
        }
    }

    /// After a failure the line is of no use.
    fn extend(&mut self, repository: &Repository, tip: CommitId) -> Option<()> {
        let top = self.commits.last().copied().filter(|_| self.commits.len() < MAX_LENGTH)?;
        let gained = repository.first_parents(tip).take_while(|&it| it != top).take(MAX_JUMP);
        let gained = Vec::from_iter(gained);
        repository.first_parent(*gained.last()?).filter(|&it| it == top)?;
        let git = repository.git()?;
        for commit in gained.into_iter().rev() {
            let height = self.commits.len() as u32;
            for merged in parents(&git, commit)?.into_iter().skip(1) {
                for &ancestor in &*self.descent(repository, merged)? {
                    self.heights.entry(ancestor).or_insert(height);
                }
            }
            self.heights.insert(commit, height);
            self.commits.push(commit);
        }
        Some(())
    }

    /// It leaves out what the line's first commit contains.
    fn descent(&self, repository: &Repository, head: CommitId) -> Option<Arc<[CommitId]>> {
        self.descents.get_or(head, || {
            let git = repository.git()?;
            let start = self.commits[0];
            let down_to_fork = || {
                let pair = (head.min(start), head.max(start));
                let walk = || repository.walk_to_merge_base(pair.0, pair.1);
                let fork = repository.0.merge_bases.get_or(pair, walk)?;
                let ancestors =
                    descend(&git, head, |it| *it == fork || self.heights.contains_key(it))?;
                Some(ancestors.into_iter().filter(|&it| it != fork || it == start).collect())
            };
            let since_start = || {
                let walk = git.rev_walk([head.oid()]).with_hidden([start.oid()]);
                walk.all().ok()?.map(|it| Some(CommitId(id_of(&it.ok()?.id)))).collect()
            };
            let ancestors = descend(&git, head, |it| self.heights.contains_key(it))
                .or_else(down_to_fork)
                .or_else(since_start)?;
            let (known, own): (Vec<_>, Vec<_>) =
                ancestors.into_iter().partition(|it| self.heights.contains_key(it));
            Some(
                own.into_iter()
                    .chain(known.into_iter().max_by_key(|it| self.heights[it]))
                    .collect(),
            )
        })
    }
}

/// `head` and its ancestors, unless some way down from it does not soon come to an end.
fn descend(
    git: &gix::Repository,
    head: CommitId,
    is_end: impl Fn(&CommitId) -> bool,
) -> Option<Vec<CommitId>> {
    let (mut ancestors, mut visited) = (vec![head], 0);
    while let Some(&commit) = ancestors.get(visited) {
        visited += 1;
        if !is_end(&commit) {
            let mut found =
                parents(git, commit).filter(|it| !it.is_empty() && visited < MAX_DESCENT)?;
            found.retain(|it| !ancestors.contains(it));
            ancestors.extend(found);
        }
    }
    Some(ancestors)
}

fn parents(git: &gix::Repository, commit: CommitId) -> Option<Vec<CommitId>> {
    Some(git.find_commit(commit.oid()).ok()?.parent_ids().map(|it| CommitId(id_of(&it))).collect())
}
