//! Groups the queue into units. A declared break and its migrations fail apart, so they land as one,
//! and so do a revised decision and its acknowledgements.

use anyhow::Result;
use keelson_engine::landing::{Awaited, Candidate, Inspector};
use keelson_ledger::Reading;
use keelson_model::QueueEntry;
use keelson_workspace::CommitId;

use super::chain::{Chain, Tools};
use crate::history::{Diff, PathEdit};

pub(super) struct Unit<'e> {
    /// The one that makes the change comes first.
    pub(super) entries: Vec<&'e QueueEntry>,
    /// It cannot land until there is nothing here.
    pub(super) awaited: Awaited,
}

pub(super) struct Grouper<'a> {
    pub(super) tools: &'a Tools<'a>,
    pub(super) inspector: &'a mut Inspector,
    pub(super) ledger: &'a Reading,
    pub(super) base: CommitId,
}

struct Queued<'e> {
    entry: &'e QueueEntry,
    changes: Diff,
    /// The positions in `changes` of break records and decisions.
    records: Vec<usize>,
    commits: usize,
}

impl Grouper<'_> {
    /// In the order of the queue.
    pub(super) fn group<'e>(&mut self, entries: &'e [QueueEntry]) -> Result<Vec<Unit<'e>>> {
        let mut free =
            entries.iter().map(|entry| self.describe(entry)).collect::<Result<Vec<_>>>()?;
        let mut units = Vec::new();
        // A migration is stacked on its break, and so has more commits.
        let next_leader = |free: &[Queued<'_>]| {
            (0..free.len())
                .filter(|&at| !free[at].records.is_empty())
                .min_by_key(|&at| free[at].commits)
        };
        while let Some(at) = next_leader(&free) {
            let leader = free.remove(at);
            units.push(self.gather(&leader, &mut free)?);
        }
        units.extend(
            free.into_iter()
                .map(|it| Unit { entries: vec![it.entry], awaited: Awaited::default() }),
        );
        units.sort_by_key(|unit| unit.entries.iter().map(|it| it.position).min());
        Ok(units)
    }

    fn describe<'e>(&mut self, entry: &'e QueueEntry) -> Result<Queued<'e>> {
        let (tip, history) = (entry.tip.parse()?, self.tools.history);
        let (changes, mut records) = (history.changes(tip)?, Vec::new());
        for (at, change) in changes.iter().enumerate() {
            if self.inspector.is_record(self.base, &String::from_utf8_lossy(&change.path))? {
                records.push(at);
            }
        }
        Ok(Queued { entry, changes, records, commits: history.work(tip, |_| false).commits.len() })
    }

    /// Takes from `free` the branches that are stacked on the leader's change or migrate to it.
    fn gather<'e>(&mut self, leader: &Queued<'e>, free: &mut Vec<Queued<'e>>) -> Result<Unit<'e>> {
        let mut unit = Unit { entries: vec![leader.entry], awaited: Awaited::default() };
        let mut chain = Chain::new(self.tools, self.base)?;
        if chain.add(leader.entry)?.is_err() {
            return Ok(unit);
        }
        unit.awaited = self.awaited(&mut chain, &unit.entries)?;
        let is_break = |&at: &usize| !leader.changes[at].path.ends_with(b".md");
        let is_binding = !unit.awaited.lines.is_empty() || leader.records.iter().any(is_break);

        let mut at = 0;
        while let Some(other) = free.get(at) {
            let is_stacked = is_binding
                && leader.records.iter().any(|&it| other.changes.contains(&leader.changes[it]));
            let is_at_site =
                |it: &PathEdit| unit.awaited.paths.iter().any(|path| path.as_bytes() == it.path);
            let mut attempt = chain.clone();
            if (is_stacked || other.changes.iter().any(is_at_site))
                && attempt.add(other.entry)?.is_ok()
            {
                let entries = [&unit.entries[..], &[other.entry]].concat();
                let awaited = self.awaited(&mut attempt, &entries)?;
                if is_stacked || awaited.lines.len() < unit.awaited.lines.len() {
                    (chain, unit) = (attempt, Unit { entries, awaited });
                    free.remove(at);
                    continue;
                }
            }
            at += 1;
        }
        Ok(unit)
    }

    fn awaited(&mut self, chain: &mut Chain<'_>, entries: &[&QueueEntry]) -> Result<Awaited> {
        let candidate =
            Candidate { base: self.base, merged: chain.write()?, entries, is_unit: true };
        Ok(self.inspector.awaited(&candidate, self.ledger)?)
    }
}
