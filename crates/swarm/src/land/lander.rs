//! Works through the queue in rounds. Each starts from the ledger and the base as they are then, so
//! a kill between any two steps loses nothing.

mod round;

use std::time::{Duration, Instant};

use anyhow::Result;
use keelson_coord::landings;
use keelson_engine::landing::Inspector;
use keelson_exec::Lock;
use keelson_model::{LandingState, QueueEntry, list};
use keelson_workspace::CommitId;
use rustc_hash::FxHashMap;

use self::round::{Memory, Round};
use super::{
    base::{Base, Remote},
    gate::Gate,
    queue::Queue,
};
use crate::{
    git::{self, Git},
    task_branches::TaskBranches,
};

const MAINTENANCE_INTERVAL: Duration = Duration::from_mins(10);

pub(super) struct Lander<'a> {
    pub(super) queue: Queue,
    /// After an error it is run again, so no entry is marked as stopped.
    pub(super) is_retried: bool,
    git: Git,
    base: Base,
    inspector: Inspector,
    gate: Gate<'a>,
    announce: &'a dyn Fn(&str),
    memory: Memory,
    /// By position, the base at which each entry was found unable to land for now.
    set_aside: FxHashMap<u64, CommitId>,
    has_advanced: bool,
    maintained_at: Option<Instant>,
}

impl<'a> Lander<'a> {
    pub(super) fn new(
        git: Git,
        base: Base,
        queue: Queue,
        inspector: Inspector,
        gate: Gate<'a>,
        announce: &'a dyn Fn(&str),
    ) -> Lander<'a> {
        let (memory, set_aside, has_advanced, maintained_at) = Default::default();
        Lander {
            queue,
            is_retried: false,
            git,
            base,
            inspector,
            gate,
            announce,
            memory,
            set_aside,
            has_advanced,
            maintained_at,
        }
    }

    /// Until `awaited` are settled, or with none, until nothing more can land.
    pub(super) fn work(&mut self, lock: Lock, awaited: &[QueueEntry]) -> Result<()> {
        let mut run = || {
            self.base.recover(&lock)?;
            while self.round(Some(&lock), &[])? {
                if !awaited.is_empty()
                    && self.queue.outcomes(awaited)?.iter().all(QueueEntry::is_settled)
                {
                    break;
                }
            }
            Ok(())
        };
        let outcome = run();
        if let Some(error) = outcome.as_ref().err().filter(|_| !self.is_retried) {
            self.tell_those_who_wait(error);
        }
        drop(lock);
        if self.has_advanced
            && self.maintained_at.is_none_or(|it| it.elapsed() > MAINTENANCE_INTERVAL)
        {
            self.maintained_at = Some(Instant::now());
            // As after `git merge`. It returns at once, and packs in the background if that is due.
            git::output(self.git.command(&["maintenance", "run", "--auto", "--quiet"]))?;
        }
        outcome
    }

    /// What would become of `entries`. One that would land is still queued, with no reason.
    pub(super) fn rehearse(&mut self, entries: &[QueueEntry]) -> Result<Vec<QueueEntry>> {
        let tip = self.base.tip()?;
        while self.round(None, entries)? {}
        let undo = |entry: QueueEntry| match entry.state {
            LandingState::Landed if entry.commit != Some(tip.to_string()) => {
                QueueEntry { state: LandingState::Queued, commit: None, ..entry }
            }
            _ => entry,
        };
        Ok(self.queue.outcomes(entries)?.into_iter().map(undo).collect())
    }

    /// Whether this process stops with branches queued that it has not tried since it moved the base.
    pub(super) fn has_left_work(&self) -> Result<bool> {
        let tip = self.base.tip()?;
        let may_land = |entry: &QueueEntry| {
            entry.reason.is_none()
                || self.has_advanced
                    && self.set_aside.get(&entry.position).is_some_and(|&it| it != tip)
        };
        Ok(self.queue.queued(&self.queue.read()?).iter().any(may_land))
    }

    /// Returns whether anything was ready. With no lock, it is a dry run of `only`.
    fn round(&mut self, lock: Option<&Lock>, only: &[QueueEntry]) -> Result<bool> {
        let ledger = self.queue.read()?;
        if landings::queued(&ledger.state).next().is_none() {
            return Ok(false);
        }
        let (mut tip, mut is_published) = (self.base.tip()?, true);
        let mut config = self.inspector.configure(tip)?;
        self.queue.pushes = config.push;
        let entries = self.queue.queued(&ledger);
        if entries.is_empty() {
            return Ok(false);
        }
        let remote = config.push.then(|| Remote::of(&self.git, &self.base.name)).transpose()?;
        if let Some(remote) = &remote {
            (tip, is_published) = self.base.tip_with(remote, lock)?;
            config = self.inspector.configure(tip)?;
            TaskBranches::of(&self.git, &self.base.name)?.fetch_for(&entries)?;
        }

        let git = &self.git;
        let Lander { base, queue, inspector, gate, announce, memory, set_aside, .. } = self;
        let is_set_aside = |entry: &QueueEntry| {
            entry.reason.is_some() && set_aside.get(&entry.position) == Some(&tip)
        };
        let is_wanted =
            |entry: &QueueEntry| only.is_empty() || only.iter().any(|it| it.branch == entry.branch);
        let (config, remote, outcomes) = (&config, remote.as_ref(), Vec::new());
        let mut round = Round {
            git,
            base,
            remote,
            queue,
            inspector,
            gate,
            announce: *announce,
            memory,
            lock,
            ledger: &ledger,
            config,
            tip,
            is_published,
            outcomes,
        };
        let was_ready = round.run(&entries, &|entry| is_wanted(entry) && !is_set_aside(entry))?;

        let mut outcomes = round.outcomes;
        for outcome in &outcomes {
            match outcome.state {
                LandingState::Queued => self.set_aside.insert(outcome.position, tip),
                _ => self.set_aside.remove(&outcome.position),
            };
        }
        outcomes
            .retain(|outcome| outcome.state != LandingState::Queued || !entries.contains(outcome));
        let landed = Vec::from_iter(
            outcomes.iter().filter(|it| it.state == LandingState::Landed).map(|it| &it.branch),
        );
        if !landed.is_empty() && lock.is_some() {
            (self.announce)(&format!(
                "landed {}; {} left in the queue",
                list(&landed),
                entries.len() - landed.len()
            ));
            self.has_advanced = true;
        }
        self.queue.record(outcomes)?;
        Ok(was_ready)
    }

    /// Others wait for this process, and one in the background has no other way to be heard.
    fn tell_those_who_wait(&mut self, error: &anyhow::Error) {
        let told = self.queue.read().and_then(|ledger| {
            let waiting = self.queue.queued(&ledger).into_iter().filter(|it| it.reason.is_none());
            let reason = Some(format!("the queue has stopped: {error:#}"));
            self.queue
                .record(waiting.map(|it| QueueEntry { reason: reason.clone(), ..it }).collect())
        });
        if let Err(error) = told {
            tracing::warn!(%error, "cannot record why the queue has stopped");
        }
    }
}
