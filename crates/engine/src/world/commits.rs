//! Reads commits that no worktree or branch has, under one commit's settings.

use std::sync::Arc;

use keelson_index::{MAX_FILE_BYTES, SharedTree};
use keelson_model::{Config, ConfigError, CrateGraph, Error};
use keelson_workspace::{CommitId, Repository, StaleGit};

use super::{Extent, World, settings::Settings, trees::CommitRules};

/// It keeps the last few trees, so that the next costs only what differs.
#[derive(Default)]
pub(crate) struct CommitReader {
    settings: Settings,
    recent: Vec<((CommitId, u64), SharedTree)>,
}

const TREES_KEPT: usize = 4;

impl CommitReader {
    /// Later commits are read under this one's settings.
    pub(crate) fn configure(
        &mut self,
        repository: &Repository,
        commit: CommitId,
    ) -> Result<(), Error> {
        self.settings.reload(&repository.listing(commit)?, &|path, id| {
            repository.source(path, id, MAX_FILE_BYTES)
        });
        Ok(())
    }

    pub(crate) fn config(&self) -> Result<&Arc<Config>, &ConfigError> {
        self.settings.error.as_ref().map_or(Ok(&self.settings.config), Err)
    }

    pub(crate) fn tree(
        &mut self,
        world: &mut World,
        commit: CommitId,
    ) -> Result<SharedTree, Error> {
        let key = (commit, self.settings.exclusions_key);
        let tree = match self.recent.iter().position(|(known, _)| *known == key) {
            Some(at) => self.recent.remove(at).1,
            None => {
                let none = CrateGraph::default();
                let fallback = self.recent.first().map_or(&none, |(_, tree)| tree.get().graph());
                let contents = world
                    .trees
                    .read_commit(commit, CommitRules { settings: &self.settings, fallback });
                world.trees.make(
                    contents
                        .ok_or_else(|| Error::failed(format!("cannot read commit {commit}")))?,
                )
            }
        };
        self.recent.insert(0, (key, tree.clone()));
        self.recent.truncate(TREES_KEPT);
        Ok(tree)
    }
}

impl World {
    /// For a world that watches nothing.
    pub(crate) fn read_everything_again(&mut self) -> Result<(), Error> {
        self.stale_git = StaleGit::all();
        self.worktrees.iter_mut().for_each(|worktree| worktree.is_stale = true);
        self.refresh(Extent::All).map(drop)
    }
}
