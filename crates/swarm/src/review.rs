//! `keelson review`: runs the lenses side by side on a branch's commits, and pools what they find.

mod diff;
mod folder;
mod lens;
pub mod mailbox;
mod places;
mod prompts;
mod subject;

use std::{thread, time::Instant};

use anyhow::{Context, Result, anyhow};
use keelson_coord::reviews;
use keelson_engine::{
    Options,
    landing::{Candidate, Examination, Inspector, open_ledger},
};
use keelson_ledger::{Ledger, Origin, Reading};
use keelson_macros::decision;
use keelson_model::{
    BUILT_IN, LensRun, LensState, LensTally, QueueEntry, Review, Role, Severity,
    request::{Caller, ReviewBranch, Verdict},
};
use keelson_workspace::Repository;

pub(crate) use self::subject::Occasion;
use self::{lens::Lens, places::Places, subject::Subject};
use crate::{control::Control, meter::Meter};

/// One process's means to review a repository's branches.
pub struct Reviewer<'a> {
    pub repository: &'a Repository,
    pub caller: &'a Caller,
    pub options: &'a Options,
    /// Hears of each step, as a line for a person.
    pub announce: &'a (dyn Fn(&str) + Sync),
}

impl Reviewer<'_> {
    /// It works without a ledger, as in CI, and then stores nothing.
    pub fn review(&self, request: &ReviewBranch) -> Result<Verdict> {
        let ledger = open_ledger(self.repository, self.options, self.caller);
        if let Err(error) = &ledger {
            (self.announce)(&format!("the review will not be stored: {error}"));
        }
        self.review_on(request, &Occasion::Asked, ledger.ok().as_ref())
    }

    #[decision("blind-lenses")]
    pub(crate) fn review_on(
        &self,
        request: &ReviewBranch,
        occasion: &Occasion<'_>,
        ledger: Option<&Ledger>,
    ) -> Result<Verdict> {
        let reading = ledger
            .map_or_else(|| Reading::empty(std::time::SystemTime::now().into()), Ledger::latest);
        let subject = Subject::new(
            self.repository,
            self.caller,
            request,
            occasion,
            &reading.state,
            self.announce,
        )?;
        let task = subject.task.map(|row| row.task.id);
        let meter = Meter { ledger, prices: &subject.config.prices, task, role: Role::Reviewer };
        let lenses = subject
            .config
            .review
            .lenses
            .iter()
            .map(|(name, config)| Lens::new(name, config, &subject, &meter));
        let lenses = lenses.collect::<Result<Vec<_>>>()?;

        let started = Instant::now();
        let Examination { remarks, decisions, mut problems } = self.examine(&subject, &reading)?;
        let mut outcomes = vec![(built_in_run(started), remarks)];
        outcomes.extend(thread::scope(|scope| {
            let decisions = &decisions;
            let run = |lens| scope.spawn(move || Lens::run(lens, decisions, self.announce));
            let running = Vec::from_iter(lenses.iter().map(run));
            running.into_iter().map(|it| it.join().map_err(|_| bug())).collect::<Result<Vec<_>>>()
        })?);
        problems.extend(subject.problems());

        let (mut runs, remarks): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        let review = subject.review(remarks.concat(), &runs);
        let open = subject
            .previous
            .as_ref()
            .map(|it| Places::new(&subject).follow_from(it))
            .unwrap_or_default();
        runs.iter_mut().for_each(|run| reviews::count_catches(run, &review, &open));
        if let Some(ledger) = ledger {
            self.store(ledger, &subject, &review, &runs);
        }
        Ok(Verdict {
            findings: Places::new(&subject).with_excerpts(reviews::findings(
                &review.remarks,
                review.block_at,
                Severity::Error,
            )),
            blocks: review.blocks(),
            branch: review.branch,
            base: subject.base.clone(),
            commit: review.commit,
            lenses: runs,
            problems,
        })
    }

    fn examine(&self, subject: &Subject<'_>, reading: &Reading) -> Result<Examination> {
        let entry = QueueEntry {
            owner: subject.name.as_str().into(),
            base: subject.base.clone(),
            why: subject.why.clone(),
            ..QueueEntry::default()
        };
        let examine = || {
            let (mut kept, mut own) = (subject.control.map(Control::inspector), None);
            let inspector = match kept.as_deref_mut().unwrap_or(&mut own) {
                Some(inspector) => inspector,
                none => none.insert(Inspector::new(
                    self.repository.clone(),
                    self.options.state_dir.as_deref(),
                )?),
            };
            inspector.configure(subject.base_tip)?;
            inspector.examine(
                &Candidate {
                    base: subject.fork,
                    merged: subject.tip,
                    entries: &[&entry],
                    is_unit: true,
                },
                reading,
            )
        };
        thread::scope(|scope| {
            let thread = thread::Builder::new().stack_size(keelson_merge::STACK_BYTES);
            Ok(thread
                .spawn_scoped(scope, examine)
                .context("cannot start a thread")?
                .join()
                .map_err(|_| bug())??)
        })
    }

    fn store(&self, ledger: &Ledger, subject: &Subject<'_>, review: &Review, runs: &[LensRun]) {
        let (review, runs) = (subject.is_kept.then(|| review.clone()), runs.to_vec());
        let stored = ledger.insist(Origin::housekeeping("keelson/review"), move |state, now| {
            reviews::record(state, review, &runs, now);
            Ok(())
        });
        if let Err(error) = stored {
            (self.announce)(&format!("the review was not stored: {error}"));
        }
    }
}

/// It always judges the whole change, which costs little.
fn built_in_run(started: Instant) -> LensRun {
    let milliseconds = started.elapsed().as_millis() as u64;
    LensRun {
        name: BUILT_IN.to_owned(),
        sees: None,
        state: LensState::Done,
        reason: None,
        is_rework: false,
        prompts: 0,
        tally: LensTally { reviews: 1, milliseconds, usd: Some(0.0), ..LensTally::default() },
    }
}

fn bug() -> anyhow::Error {
    anyhow!("Keelson has a bug, at the place named above")
}
