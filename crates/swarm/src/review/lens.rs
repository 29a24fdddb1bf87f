//! Runs one lens's agent on each of its prompts, and takes its reports.

use std::{ops::ControlFlow, path::Path, time::Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use keelson_engine::prices::Spend;
use keelson_exec::Secrets;
use keelson_model::{
    AgentProfile, BUILT_IN, Charge, ContentId, Error, LensConfig, LensRun, LensState, LensTally,
    MAX_PRIORITY, Remark, Sight, count, one_line,
};

use super::{
    diff,
    folder::Folder,
    mailbox::{self, Report},
    places::Places,
    prompts::{self, Material},
    subject::Subject,
};
use crate::{
    agent::{self, Event, Job, programs},
    meter::Meter,
};

const MAX_FINDINGS: usize = 100;
const MAX_TEXT_CHARS: usize = 2_000;

pub(super) struct Lens<'a> {
    name: &'a str,
    sees: Sight,
    profile: &'a AgentProfile,
    instructions: String,
    subject: &'a Subject<'a>,
    meter: &'a Meter<'a>,
}

/// What a lens has reported so far.
struct Inbox<'a> {
    lens: &'a Lens<'a>,
    /// The one whose lines it names.
    tree: ContentId,
    remarks: Vec<Remark>,
    /// Until it reports some, its cost is unknown.
    charge: Option<Charge>,
    prompts: usize,
    /// Its last finding, if that was refused.
    refused: Option<String>,
    is_done: bool,
    has_flooded: bool,
}

impl<'a> Lens<'a> {
    /// A mistake in the configuration is found here, before any agent is paid for.
    pub(super) fn new(
        name: &'a str,
        config: &'a LensConfig,
        subject: &'a Subject<'a>,
        meter: &'a Meter<'a>,
    ) -> Result<Lens<'a>> {
        let check = || {
            ensure!(name != BUILT_IN, "that name is taken");
            let profile = subject.config.agent_of(config).context(
                "it has no agent: set its `agent`, or `reviewer` under `[roles]`, to a name under `[agents]`",
            )?;
            programs::require_installed(profile)?;
            Ok(Lens {
                name,
                sees: config.sees,
                profile,
                instructions: prompts::instructions(config, subject)?,
                subject,
                meter,
            })
        };
        check().with_context(|| {
            format!("lens `{name}` in the keelson.toml of `{}` cannot run", subject.base)
        })
    }

    pub(super) fn run(
        &self,
        decisions: &[(String, String)],
        announce: &dyn Fn(&str),
    ) -> (LensRun, Vec<Remark>) {
        let (subject, started) = (self.subject, Instant::now());
        let previous =
            subject.previous.filter(|it| it.seen_by.iter().any(|lens| lens == self.name));
        let mut open = previous.map(|it| Places::new(subject).follow_from(it));
        open.iter_mut().for_each(|all| all.retain(|it| it.lens == self.name));
        let run = LensRun {
            name: self.name.to_owned(),
            sees: Some(self.sees),
            state: LensState::Skipped,
            reason: None,
            is_rework: open.is_some(),
            prompts: 0,
            tally: LensTally::default(),
        };
        let is_answered = subject.note.is_some() && open.as_ref().is_some_and(|it| !it.is_empty());
        let has_new_log = self.sees == Sight::Transcript
            && subject
                .transcript_id()
                .is_some_and(|id| previous.is_some_and(|it| it.transcript != Some(id)));
        let excuse = match self.sees {
            _ if subject.fork == subject.tip => {
                Some("the branch has no commit that the base lacks")
            }
            _ if previous.is_some_and(|it| it.commit == subject.tip.to_string())
                && !is_answered
                && !has_new_log =>
            {
                Some("it has reviewed this commit already")
            }
            Sight::Transcript if subject.transcript.is_none() => {
                Some("there is no log to read: give one with `--transcript FILE`")
            }
            _ => None,
        };
        if let Some(excuse) = excuse {
            // Its findings stay open, since nothing has answered them.
            return (LensRun { reason: Some(excuse.to_owned()), ..run }, open.unwrap_or_default());
        }

        announce(&format!("lens `{}` is reviewing `{}`", self.name, subject.name));
        let tree = if self.sees == Sight::Codebase { subject.merged() } else { subject.tip.0 };
        let mut inbox = Inbox {
            lens: self,
            tree,
            remarks: Vec::new(),
            charge: None,
            prompts: 0,
            refused: None,
            is_done: false,
            has_flooded: false,
        };
        let failure = self.work(&mut inbox, decisions, open.as_deref()).err();
        self.report_losses(
            &inbox,
            open.as_deref().filter(|_| failure.is_none()).unwrap_or_default(),
        );
        let tally = LensTally {
            failures: failure.is_some().into(),
            milliseconds: started.elapsed().as_millis() as u64,
            reviews: 1,
            usage: inbox.charge.unwrap_or_default().usage,
            usd: inbox.charge.and_then(Charge::usd).map(f64::from),
            ..LensTally::default()
        };
        let state = if failure.is_some() { LensState::Failed } else { LensState::Done };
        (
            LensRun {
                state,
                reason: failure.map(|it| one_line(&format!("{it:#}"))),
                prompts: inbox.prompts,
                tally,
                ..run
            },
            inbox.remarks,
        )
    }

    /// Findings that have gone with no sign of a fix.
    fn report_losses(&self, inbox: &Inbox<'_>, open: &[Remark]) {
        let (name, subject) = (self.name, self.subject);
        if let Some(refused) = &inbox.refused {
            subject.report(format!(
                "lens `{name}` did not correct a finding that was refused: {refused}"
            ));
        }
        for Remark { path, line, text, .. } in
            open.iter().filter(|it| it.priority <= subject.config.review.block_at)
        {
            let is_unchanged = || {
                subject.seen.is_some_and(|seen| {
                    subject.text(seen, path) == subject.text(subject.tip.0, path)
                })
            };
            if inbox.remarks.iter().all(|it| it.path != *path) && is_unchanged() {
                subject.report(format!("lens `{name}` has closed its finding at {path}:{line}, though that file is as it was: {text}"));
            }
        }
    }

    fn work(
        &self,
        inbox: &mut Inbox<'_>,
        decisions: &[(String, String)],
        open: Option<&[Remark]>,
    ) -> Result<()> {
        let subject = self.subject;
        let mut changes = diff::between(
            subject,
            subject.seen.filter(|_| open.is_some()).unwrap_or(subject.fork.0),
            subject.tip.0,
        )?;
        Places::new(subject).move_ranges(&mut changes, inbox.tree);
        let prompts = prompts::compose(
            &self.instructions,
            self.sees,
            subject,
            &Material { decisions, changes: &changes, open },
        )?;
        let folder = Folder::new(subject)?;
        if self.sees == Sight::Codebase {
            folder.fill(subject)?;
        }
        let (profile, variables) =
            (folder.with_scripts(self.profile, subject)?, folder.variables(self.name, subject)?);
        let (work, writable) = (folder.work(), [folder.reports()]);
        for prompt in &prompts {
            let job = Job {
                prompt,
                folder: &work,
                variables: &variables,
                readable: &[],
                writable: &writable,
                is_in_worktree: false,
                lock: None,
            };
            self.ask(&profile, &job, inbox, &folder)?;
        }
        Ok(())
    }

    fn ask(
        &self,
        profile: &AgentProfile,
        job: &Job<'_>,
        inbox: &mut Inbox<'_>,
        folder: &Folder,
    ) -> Result<()> {
        (inbox.prompts, inbox.is_done) = (inbox.prompts + 1, false);
        let (started, mut objection) = (Instant::now(), None);
        let ending = agent::run(profile, job, &mut |event| {
            let outcome = match event {
                Some(Event::Used(spend)) => inbox.pay(spend).map_err(Into::into),
                Some(_) => Ok(()),
                None => inbox.serve(folder).and_then(|()| self.may_go_on(started)),
            };
            objection = objection.take().or(outcome.err());
            if objection.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if ending.is_usage_incomplete {
            self.meter.note_incomplete()?;
        }
        let (agent, fault) = (
            format!("the agent of lens `{}`", self.name),
            ending.fault.as_ref().filter(|_| !inbox.is_done),
        );
        if let Some(excuse) =
            self.subject.control.and_then(|it| it.excuse(&agent, self.profile, fault))
        {
            bail!(excuse);
        }
        objection
            .or(ending.failure.as_ref().map(|it| anyhow!("{it}{}", ending.quotation())))
            .map_or(Ok(()), Err)?;
        ensure!(
            inbox.is_done,
            "it ended without running `keelson review done`{}",
            ending.quotation()
        );
        Ok(())
    }

    fn may_go_on(&self, started: Instant) -> Result<()> {
        let timeout = self.subject.config.review.timeout;
        ensure!(
            started.elapsed() <= timeout,
            "it was stopped after {}; `review.timeout` sets that limit",
            humantime::format_duration(timeout)
        );
        let must_stop =
            self.subject.control.is_some_and(|it| it.is_ending() || self.meter.is_over_budget());
        ensure!(!must_stop, "it was stopped, since the run is ending or its budget is spent");
        Ok(())
    }
}

impl Inbox<'_> {
    fn serve(&mut self, folder: &Folder) -> Result<()> {
        mailbox::answer(&folder.reports(), |report| self.take(report, &folder.work()))?;
        ensure!(
            !self.has_flooded,
            "it reported more than {MAX_FINDINGS} findings, and was stopped"
        );
        Ok(())
    }

    fn pay(&mut self, spend: &Spend) -> Result<(), Error> {
        *self.charge.get_or_insert_default() += self.lens.meter.record(spend)?;
        Ok(())
    }

    fn take(&mut self, report: Report, root: &Path) -> Result<String, Error> {
        match report {
            Report::Finding { place, directory, priority, text } => {
                let text = one_line(Secrets::of_this_process().hide(&text).trim());
                self.refused =
                    Some(format!("{:.200}, priority {priority}: {text:.500}", one_line(&place)));
                if priority > MAX_PRIORITY || !(1..=MAX_TEXT_CHARS).contains(&text.chars().count())
                {
                    return Err(Error::failed(format!(
                        "a finding needs a priority from 0 to {MAX_PRIORITY}, and 1 to {MAX_TEXT_CHARS} characters of text"
                    )));
                }
                let inside = |path: &Path| {
                    path.strip_prefix(root).ok().map(|it| it.to_string_lossy().into_owned())
                };
                let place = inside(Path::new(&place)).unwrap_or(place);
                let (path, line, end_line) = Places::new(self.lens.subject).locate(
                    &place,
                    &inside(&directory).unwrap_or_default(),
                    self.tree,
                )?;
                self.refused = None;
                self.has_flooded |= self.remarks.len() == MAX_FINDINGS;
                if !self.has_flooded {
                    self.remarks.push(Remark {
                        lens: self.lens.name.to_owned(),
                        path,
                        line,
                        end_line,
                        priority,
                        text,
                        rule: None,
                    });
                }
                Ok("Recorded. When you have finished, run `keelson review done`.".to_owned())
            }
            Report::Usage { model, usage } => {
                self.pay(&Spend { model, usage, ..Spend::default() })?;
                Ok("Recorded.".to_owned())
            }
            Report::Done => {
                self.is_done = true;
                Ok(format!(
                    "Your review is complete, with {}. You can stop.",
                    count(self.remarks.len(), "finding")
                ))
            }
        }
    }
}
