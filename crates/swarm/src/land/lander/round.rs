//! One round: merges a batch, gates it, and advances the base to exactly what was gated.

mod blame;
mod readiness;

use anyhow::Result;
use keelson_coord::landings;
use keelson_engine::landing::{Candidate, Inspector};
use keelson_exec::Lock;
use keelson_ledger::Reading;
use keelson_model::{LandConfig, LandingState, QueueEntry, list};
use keelson_workspace::CommitId;
use rustc_hash::FxHashSet;

use crate::{
    git::Git,
    history::{History, landed_since},
    land::{
        base::{Advance, Base, Remote},
        batch_size::BatchSize,
        chain::{Chain, Committer, Conflict, Tools},
        gate::{Failure, Gate},
        queue::Queue,
        reasons,
        units::Unit,
    },
};

/// Of the files and the commits that a conflict lies in.
const MAX_LISTED: usize = 50;

pub(super) struct Round<'a> {
    pub(super) git: &'a Git,
    pub(super) base: &'a mut Base,
    pub(super) remote: Option<&'a Remote<'a>>,
    pub(super) queue: &'a Queue,
    pub(super) inspector: &'a mut Inspector,
    pub(super) gate: &'a Gate<'a>,
    pub(super) announce: &'a dyn Fn(&str),
    pub(super) memory: &'a mut Memory,
    /// None in a dry run.
    pub(super) lock: Option<&'a Lock>,
    pub(super) ledger: &'a Reading,
    pub(super) config: &'a LandConfig,
    /// The base's, at the start.
    pub(super) tip: CommitId,
    /// If not, it has commits that have yet to be gated and pushed.
    pub(super) is_published: bool,
    pub(super) outcomes: Vec<QueueEntry>,
}

/// What one round leaves for the next.
#[derive(Default)]
pub(super) struct Memory {
    size: BatchSize,
    /// A commit of the base that fails the gate by itself, and the reason that its branches are given.
    broken_base: Option<(CommitId, String)>,
}

struct Batch<'c, 'e> {
    chain: Chain<'c>,
    /// Each with the chain's length once it was merged.
    units: Vec<(&'e Unit<'e>, usize)>,
    /// They hold only if the units before them land.
    conflicts: Vec<(&'e QueueEntry, Conflict)>,
}

impl Round<'_> {
    /// Returns whether any unit was ready. One is tried only if some entry of it `is_wanted`.
    pub(super) fn run(
        &mut self,
        entries: &[QueueEntry],
        is_wanted: &dyn Fn(&QueueEntry) -> bool,
    ) -> Result<bool> {
        let (git, objects) = (self.git, &self.git.repository.object_reader()?);
        let entries = self.with_commits(entries, objects)?;
        let tips = entries.iter().map(|it| it.tip.parse()).collect::<Result<Vec<_>>>()?;
        let (history, committer) = (&History::read(git, self.tip, &tips)?, &Committer::read(git)?);
        let tools = &Tools { git, objects, history, committer, strategy: self.config.strategy };

        let entries = self.with_work(entries, history)?;
        let units = self.ready_units(tools, &entries, is_wanted)?;
        if units.is_empty() {
            return Ok(false);
        }
        let mut batch = self.merge(tools, &units)?;
        if !batch.units.is_empty() {
            let merged = batch.chain.write()?;
            if self.passes(tools, &batch, merged)? {
                self.memory.size.note_passed(batch.units.len());
                self.advance(tools, &batch, merged, &entries)?;
            }
        }
        Ok(true)
    }

    fn merge<'c, 'e>(
        &mut self,
        tools: &'c Tools<'c>,
        units: &'e [Unit<'e>],
    ) -> Result<Batch<'c, 'e>> {
        let is_base_broken =
            self.memory.broken_base.as_ref().is_some_and(|(commit, _)| *commit == self.tip);
        let size = if is_base_broken {
            1
        } else {
            self.memory.size.next(self.config.commands().next().is_some())
        };
        let mut batch =
            Batch { chain: Chain::new(tools, self.tip)?, units: Vec::new(), conflicts: Vec::new() };
        for unit in units {
            match merge_unit(&mut batch.chain, unit)? {
                None => batch.units.push((unit, batch.chain.len())),
                Some((entry, conflict)) if batch.units.is_empty() => {
                    self.end_in_conflict(entry, &conflict)?
                }
                Some((entry, conflict)) => batch.conflicts.push((entry, conflict)),
            }
            if batch.units.len() == size {
                break;
            }
        }
        Ok(batch)
    }

    /// A batch that fails is left for later rounds to bisect. A single unit is told why.
    fn passes(
        &mut self,
        tools: &Tools<'_>,
        batch: &Batch<'_, '_>,
        merged: CommitId,
    ) -> Result<bool> {
        if merged == self.tip && self.is_published {
            return Ok(true);
        }
        let entries =
            Vec::from_iter(batch.units.iter().flat_map(|(unit, _)| unit.entries.iter().copied()));
        let candidate = Candidate {
            base: self.tip,
            merged,
            entries: &entries,
            is_unit: batch.units.len() == 1,
        };
        let objections = self.inspector.objections(&candidate, self.ledger)?;
        let subject = list(entries.iter().map(|it| &it.branch));
        let failure = if objections.is_empty() { self.run_gate(merged, &subject)? } else { None };
        if objections.is_empty() && failure.is_none() {
            return Ok(true);
        }
        let has_passed = match (&batch.units[..], failure) {
            (&[(unit, _)], Some(failure)) => {
                self.passes_again_or_blame(tools, unit, merged, failure)?
            }
            (&[(unit, _)], None) => {
                self.end(unit, LandingState::Failed, &reasons::objections(&objections));
                false
            }
            _ => {
                (self.announce)(&format!(
                    "{subject} fail when merged together; testing fewer at a time"
                ));
                false
            }
        };
        if !has_passed {
            self.memory.size.note_failed(batch.units.len());
        }
        Ok(has_passed)
    }

    fn run_gate(&self, commit: CommitId, subject: &str) -> Result<Option<Failure>> {
        self.gate.run(self.config, commit, (&self.base.name, self.tip), subject)
    }

    fn advance(
        &mut self,
        tools: &Tools<'_>,
        batch: &Batch<'_, '_>,
        merged: CommitId,
        queued: &[QueueEntry],
    ) -> Result<()> {
        let state = self.queue.read()?.state;
        let mut entries = batch.units.iter().flat_map(|(unit, _)| &unit.entries);
        if !entries.all(|entry| landings::is_current(&state, entry)) {
            return Ok(());
        }
        match self.move_base(merged)? {
            Advance::Done => {
                for (unit, length) in &batch.units {
                    let commit = batch.chain.commit_at(*length);
                    self.outcomes.extend(unit.entries.iter().map(|entry| landed(entry, commit)));
                }
                // A branch that another was stacked on has landed with it.
                let positions = FxHashSet::from_iter(
                    batch.units.iter().flat_map(|(unit, _)| &unit.entries).map(|it| it.position),
                );
                for entry in queued.iter().filter(|it| !positions.contains(&it.position)) {
                    if batch.chain.holds(entry.tip.parse()?) {
                        self.outcomes.push(landed(entry, merged));
                    }
                }
                for (entry, conflict) in &batch.conflicts {
                    self.end_in_conflict(entry, conflict)?;
                }
            }
            Advance::Moved => {
                (self.announce)(&format!("`{}` has moved; starting again", self.base.name))
            }
            Advance::Protected => {
                batch.units.iter().try_for_each(|(unit, _)| self.open_pull_request(tools, unit))?
            }
            Advance::Refused(cause) => batch
                .units
                .iter()
                .for_each(|(unit, _)| self.end(unit, LandingState::Queued, &cause)),
        }
        Ok(())
    }

    /// The remote goes first, since others build on what it has.
    fn move_base(&mut self, merged: CommitId) -> Result<Advance> {
        let Some(lock) = self.lock else {
            self.base.pretend(merged);
            return Ok(Advance::Done);
        };
        let Some(remote) = self.remote else {
            return self.base.advance_local(self.tip, merged, lock);
        };
        let pushed = remote.push(self.tip, merged, lock)?;
        if matches!(pushed, Advance::Done)
            && !matches!(self.base.advance_local(self.tip, merged, lock)?, Advance::Done)
        {
            (self.announce)(&format!(
                "the push succeeded, but the local `{}` could not follow: the next landing moves it, once nothing is in the way",
                self.base.name
            ));
        }
        Ok(pushed)
    }

    /// A unit of several branches gets one pull request, for their merge.
    fn open_pull_request(&mut self, tools: &Tools<'_>, unit: &Unit<'_>) -> Result<()> {
        let (Some(remote), Some(lock), first) = (self.remote, self.lock, unit.entries[0]) else {
            return Ok(());
        };
        let (mut branch, mut commit) = (first.owner.to_string(), first.tip.parse()?);
        let message = self.git.repository.commit_message(commit).unwrap_or_default();
        let mut chain = Chain::new(tools, self.tip)?;
        if unit.entries.len() > 1 && merge_unit(&mut chain, unit)?.is_none() {
            commit = chain.write()?;
            branch = format!("keelson/{branch}-{:.7}", commit.to_string());
        }
        let title = message.lines().next().unwrap_or(&branch);
        let body = format!("This passed the checks of `keelson land` on top of {}.", self.tip);
        match remote.open_pull_request(&branch, commit, (title, &body), lock) {
            Ok(address) => self.end(
                unit,
                LandingState::PullRequest,
                &format!("`{}` is protected, so it has a pull request: {address}", self.base.name),
            ),
            Err(error) => self.end(
                unit,
                LandingState::Queued,
                &format!(
                    "`{}` is protected, and no pull request could be opened: {error:#}",
                    self.base.name
                ),
            ),
        }
        Ok(())
    }

    /// The rest of its unit stays queued, and will wait for it.
    fn end_in_conflict(&mut self, entry: &QueueEntry, conflict: &Conflict) -> Result<()> {
        let paths = Vec::from_iter(conflict.files.keys().map(String::as_str));
        let others = landed_since(self.git, conflict.fork, conflict.head, &paths)?;
        let reason = reasons::conflict(self.git, entry, conflict, &others)?;
        self.outcomes.push(QueueEntry {
            conflicts: paths.into_iter().take(MAX_LISTED).map(Into::into).collect(),
            conflicts_with: others
                .iter()
                .filter_map(|it| Some(it.source.as_ref()?.0.to_string()))
                .take(MAX_LISTED)
                .collect(),
            ..outcome(entry, LandingState::Conflict, Some(reason))
        });
        Ok(())
    }

    /// Gives every entry of a unit the same state. One that is still queued waits.
    fn end(&mut self, unit: &Unit<'_>, state: LandingState, reason: &str) {
        let names = || list(unit.entries.iter().map(|it| &it.branch));
        let unity = if unit.entries.len() > 1 {
            format!("{} land as one, and ", names())
        } else {
            String::new()
        };
        self.outcomes.extend(unit.entries.iter().map(|entry| QueueEntry {
            waits_for: unit.awaited.owners.clone(),
            ..outcome(entry, state, Some(format!("{unity}{reason}")))
        }));
    }
}

/// Adds all of a unit or none. Returns the entry that conflicts, if one does.
fn merge_unit<'e>(
    chain: &mut Chain<'_>,
    unit: &Unit<'e>,
) -> Result<Option<(&'e QueueEntry, Conflict)>> {
    let before = (unit.entries.len() > 1).then(|| chain.clone());
    for &entry in &unit.entries {
        if let Err(conflict) = chain.add(entry)? {
            if let Some(before) = before {
                *chain = before;
            }
            return Ok(Some((entry, conflict)));
        }
    }
    Ok(None)
}

fn landed(entry: &QueueEntry, commit: CommitId) -> QueueEntry {
    QueueEntry { commit: Some(commit.to_string()), ..outcome(entry, LandingState::Landed, None) }
}

fn outcome(entry: &QueueEntry, state: LandingState, reason: Option<String>) -> QueueEntry {
    QueueEntry { state, reason, commit: None, waits_for: Vec::new(), ..entry.clone() }
}
