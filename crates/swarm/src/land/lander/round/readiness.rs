//! Settles the entries that need no merge, and finds those that wait for someone.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::PathBuf};

use anyhow::Result;
use keelson_model::{LandingState, QueueEntry, list};
use keelson_workspace::ObjectReader;
use rustc_hash::FxHashSet;

use super::{Round, landed, outcome};
use crate::{
    history::{History, PathEdit},
    land::{
        chain::Tools,
        reasons,
        units::{Grouper, Unit},
    },
};

/// The uncommitted files in the worktree that has the base.
struct Edits {
    root: PathBuf,
    paths: FxHashSet<Vec<u8>>,
}

impl Round<'_> {
    pub(super) fn with_commits(
        &mut self,
        entries: &[QueueEntry],
        objects: &ObjectReader,
    ) -> Result<Vec<QueueEntry>> {
        let (found, missing): (Vec<_>, Vec<_>) = entries
            .iter()
            .cloned()
            .partition(|it| it.tip.parse().is_ok_and(|tip| objects.has(tip)));
        let reason = |it: &QueueEntry| Some(format!("git no longer has its commit {}", it.tip));
        self.outcomes
            .extend(missing.iter().map(|it| outcome(it, LandingState::Failed, reason(it))));
        Ok(found)
    }

    /// Without those that have landed, have no history in common with the base, or would undo a
    /// rewrite of it.
    pub(super) fn with_work(
        &mut self,
        entries: Vec<QueueEntry>,
        history: &History<'_>,
    ) -> Result<Vec<QueueEntry>> {
        let (mut open, earlier_tips) = (Vec::new(), self.git.earlier_tips(&self.base.name)?);
        for entry in entries {
            let work = history.work(entry.tip.parse()?, |_| false);
            let removed = work.commits.iter().rfind(|commit| earlier_tips.contains(commit));
            if work.commits.is_empty() && self.is_published {
                self.outcomes.push(landed(&entry, self.tip));
            } else if work.forks.is_empty() {
                let advice = if self.git.repository.is_shallow() {
                    ", as far as this shallow clone shows: run `git fetch --unshallow`"
                } else {
                    ": rebase or cherry-pick its commits onto that branch"
                };
                let reason =
                    format!("it and `{}` have unrelated histories{advice}", self.base.name);
                self.outcomes.push(outcome(&entry, LandingState::Failed, Some(reason)));
            } else if let Some(&commit) = removed.filter(|_| entry.why.is_none()) {
                let reason = reasons::restores(&self.base.name, commit);
                self.outcomes.push(outcome(&entry, LandingState::Failed, Some(reason)));
            } else {
                open.push(entry);
            }
        }
        Ok(open)
    }

    pub(super) fn ready_units<'e>(
        &mut self,
        tools: &Tools<'_>,
        entries: &'e [QueueEntry],
        is_wanted: &dyn Fn(&QueueEntry) -> bool,
    ) -> Result<Vec<Unit<'e>>> {
        if !entries.iter().any(is_wanted) {
            return Ok(Vec::new());
        }
        let units =
            Grouper { tools, inspector: self.inspector, ledger: self.ledger, base: self.tip }
                .group(entries)?;
        let edits = match self.base.checkout()? {
            Some(checkout) => Some(Edits {
                paths: self.git.uncommitted_paths(&checkout.root)?.into_iter().collect(),
                root: checkout.root,
            }),
            None => None,
        };
        let mut ready = Vec::new();
        for unit in units.into_iter().filter(|unit| unit.entries.iter().any(|it| is_wanted(it))) {
            match self.obstacle(&unit, tools, edits.as_ref())? {
                Some(reason) => self.end(&unit, LandingState::Queued, &reason),
                None => ready.push(unit),
            }
        }
        Ok(ready)
    }

    fn obstacle(
        &self,
        unit: &Unit<'_>,
        Tools { history, objects, .. }: &Tools<'_>,
        edits: Option<&Edits>,
    ) -> Result<Option<String>> {
        if !unit.awaited.lines.is_empty() {
            return Ok(Some(reasons::awaited(&unit.awaited)));
        }
        if let Some(entry) = unit.entries.iter().find(|it| self.config.approve && !it.is_approved) {
            match self.lock {
                Some(_) => return Ok(Some(reasons::unapproved(entry))),
                None => {
                    (self.announce)(&format!("`{}` would first wait for approval", entry.branch))
                }
            }
        }
        let Some(Edits { root, paths }) = edits else { return Ok(None) };
        let (mut in_way, tracked) = (Vec::new(), objects.tree_of(self.tip)?);
        for entry in &unit.entries {
            let changes = history.changes(entry.tip.parse()?)?;
            // Git's status leaves out ignored files.
            let is_untracked = |it: &PathEdit| {
                let is_there =
                    it.before.is_none() && root.join(OsStr::from_bytes(&it.path)).is_file();
                is_there && objects.entry(tracked, &it.path).is_ok_and(|entry| entry.is_none())
            };
            let edited = changes.iter().filter(|it| paths.contains(&it.path) || is_untracked(it));
            in_way.extend(edited.map(|it| String::from_utf8_lossy(&it.path).into_owned()));
        }
        Ok((!in_way.is_empty()).then(|| {
            let (base, root) = (&self.base.name, root.display());
            format!("`{base}` is checked out in {root}, with uncommitted changes to {} that landing would overwrite: commit, stash or move them", list(&in_way))
        }))
    }
}
