//! What some paths have held on the base. A move of the base adds to that, and reads nothing again.

use std::{cmp::Reverse, sync::Arc};

use keelson_model::{ContentId, PathChange, RelPath};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CommitId, Repository, comparison::Comparer};

/// For the paths of one branch, since its fork.
#[derive(Default)]
pub struct BaseVersions {
    /// The base has these as the fork had them.
    untouched: FxHashSet<RelPath>,
    /// Oldest first.
    by_path: FxHashMap<RelPath, Vec<Version>>,
}

/// What some commits in a row on the base have changed.
#[derive(Default)]
pub struct Advance {
    pub commits: usize,
    /// Oldest first.
    by_path: FxHashMap<RelPath, Vec<Version>>,
    /// The commits that those leave out, each with its age.
    uncompared: Vec<(usize, CommitId)>,
}

/// What a path holds from one commit on.
#[derive(Clone, Copy)]
struct Version {
    /// How many commits have followed that one.
    age: usize,
    /// Nothing where it is no file.
    id: Option<ContentId>,
}

impl BaseVersions {
    /// What `path` has held in the last `commits` up to `tip`, oldest first and without `original`,
    /// which it held at the fork. Nothing while the tip has that too.
    pub fn of(
        &mut self,
        path: &RelPath,
        original: Option<ContentId>,
        (tip, commits): (CommitId, usize),
        repository: &Repository,
    ) -> Vec<Option<ContentId>> {
        let is_original = |id| original.is_some() && id == original;
        if !self.by_path.contains_key(path)
            && (self.untouched.contains(path) || is_original(repository.blob_at(tip, path)))
        {
            self.untouched.insert(path.clone());
            return Vec::new();
        }
        let read = || repository.versions(tip, commits, path);
        let versions = self.by_path.entry(path.clone()).or_insert_with(read);
        if versions.last().is_some_and(|it| is_original(it.id)) {
            return Vec::new();
        }
        let mut ids = Vec::from_iter(versions.iter().map(|it| it.id).filter(|&id| id != original));
        ids.dedup();
        ids
    }

    /// Keeps only what the paths have held in the last `commits`.
    pub fn follow(&mut self, advance: &Advance, commits: usize) {
        self.untouched.retain(|path| !advance.changes(path));
        for (path, versions) in &mut self.by_path {
            versions.iter_mut().for_each(|it| it.age += advance.commits);
            versions.extend(advance.by_path.get(path).into_iter().flatten());
            let in_oldest_commit = versions.iter().rposition(|it| it.age + 1 >= commits);
            versions.drain(..in_oldest_commit.unwrap_or(0));
        }
    }
}

impl Advance {
    pub fn changes(&self, path: &str) -> bool {
        self.by_path.contains_key(path)
    }
}

impl Repository {
    /// Nothing unless [`Repository::follow_base`] has seen the base go from one to the other.
    pub fn advance(&self, old: CommitId, new: CommitId) -> Option<Advance> {
        Some(self.compare_each(&self.gained(old, new)?)).filter(|it| it.uncompared.is_empty())
    }

    /// In the last `commits` up to `tip`, oldest first.
    fn versions(&self, tip: CommitId, commits: usize, path: &str) -> Vec<Version> {
        let read = || {
            let mut line = Vec::from_iter(self.first_parents(tip).take(commits));
            // The oldest says what a path holds at first, whether or not it changed that.
            let oldest = line.pop().map(|it| (line.len(), it));
            let mut advance = self.compare_each(&line);
            advance.uncompared.extend(oldest);
            Some(Arc::new(advance))
        };
        let advance = self.0.advances.get_or((tip, commits), read).unwrap_or_default();
        let look_up = |&(age, commit)| Version { age, id: self.blob_at(commit, path) };
        let changed = advance.by_path.get(path).into_iter().flatten().copied();
        let mut versions = Vec::from_iter(advance.uncompared.iter().map(look_up).chain(changed));
        versions.sort_by_key(|it| Reverse(it.age));
        versions
    }

    /// `line` has the newest commit first.
    fn compare_each(&self, line: &[CommitId]) -> Advance {
        let mut advance = Advance { commits: line.len(), ..Advance::default() };
        for (age, &commit) in line.iter().enumerate().rev() {
            let Some(changes) = self.changes_of(commit) else {
                advance.uncompared.push((age, commit));
                continue;
            };
            for PathChange { path, after, .. } in &*changes {
                let id = after.filter(|it| it.mode.is_file()).map(|it| it.id);
                advance.by_path.entry(path.clone()).or_default().push(Version { age, id });
            }
        }
        advance
    }

    /// Since its first parent.
    fn changes_of(&self, commit: CommitId) -> Option<Arc<[PathChange]>> {
        self.0.commit_changes.get_or(commit, || {
            let parent = Some(self.first_parent(commit)?);
            Some(Comparer::new(self)?.between(parent, Some(commit), |_| true).ok()?.into())
        })
    }
}
