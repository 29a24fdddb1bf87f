//! Runs one lens's agent on each of its prompts, and takes its reports.

use std::{path::Path, thread, time::Instant};

use anyhow::{Context, Result, bail, ensure};
use keelson_exec::Deadline;
use keelson_model::{
    AgentProfile, BUILT_IN, ContentId, Error, LensConfig, LensRun, LensState, LensTally,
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
use crate::agent::{self, Job};

const MAX_FINDINGS: usize = 100;
const MAX_TEXT_CHARS: usize = 2_000;

pub(super) struct Lens<'a> {
    name: &'a str,
    sees: Sight,
    profile: &'a AgentProfile,
    instructions: String,
    subject: &'a Subject<'a>,
}

/// What a lens has reported so far.
struct Inbox<'a> {
    lens: &'a Lens<'a>,
    /// The one whose lines it names.
    tree: ContentId,
    remarks: Vec<Remark>,
    tally: LensTally,
    prompts: usize,
    is_done: bool,
    has_flooded: bool,
    /// Until it reports some, its cost is unknown.
    has_usage: bool,
}

impl<'a> Lens<'a> {
    /// A mistake in the configuration is found here, before any agent is paid for.
    pub(super) fn new(
        name: &'a str,
        config: &'a LensConfig,
        subject: &'a Subject<'a>,
    ) -> Result<Lens<'a>> {
        let check = || {
            ensure!(name != BUILT_IN, "that name is taken");
            let profile = subject.config.agent_of(config).context(
                "it has no agent: set its `agent`, or `reviewer` under `[roles]`, to a name under `[agents]`",
            )?;
            agent::client_for(profile)?;
            Ok(Lens {
                name,
                sees: config.sees,
                profile,
                instructions: prompts::instructions(config, subject)?,
                subject,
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
        let excuse = match self.sees {
            _ if subject.fork == subject.tip => {
                Some("the branch has no commit that the base lacks")
            }
            _ if previous.is_some_and(|it| it.commit == subject.tip.to_string())
                && !is_answered =>
            {
                Some("it has reviewed this commit already")
            }
            Sight::Transcript
                if subject.transcript.as_ref().is_none_or(|it| it.trim().is_empty()) =>
            {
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
        let tally = LensTally { reviews: 1, usd: Some(0.0), ..LensTally::default() };
        let mut inbox = Inbox {
            lens: self,
            tree,
            remarks: Vec::new(),
            tally,
            prompts: 0,
            is_done: false,
            has_flooded: false,
            has_usage: false,
        };
        let failure = self.work(&mut inbox, decisions, open.as_deref()).err();
        let tally = LensTally {
            failures: failure.is_some().into(),
            milliseconds: started.elapsed().as_millis() as u64,
            usd: inbox.tally.usd.filter(|_| inbox.has_usage),
            ..inbox.tally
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
        let (client, variables) = (
            agent::client_for(&folder.with_scripts(self.profile, subject)?)?,
            folder.variables(self.name, subject)?,
        );
        for prompt in &prompts {
            (inbox.prompts, inbox.is_done) = (inbox.prompts + 1, false);
            let (timeout, work) = (subject.config.review.timeout, folder.work());
            let deadline = Deadline::after(timeout);
            let job = Job { prompt, folder: &work, variables: &variables, deadline: &deadline };
            let ending = thread::scope(|scope| {
                let agent = scope.spawn(|| client.run(&job));
                let served = inbox.serve(&folder, || agent.is_finished());
                deadline.cancellation().store(true, std::sync::atomic::Ordering::Relaxed);
                let ending = agent.join();
                served.and_then(|()| {
                    ending.unwrap_or_else(|_| bail!("Keelson has a bug, at the place named above"))
                })
            });
            ensure!(
                ending.is_ok() || !deadline.has_passed(),
                "it was stopped after {}; `review.timeout` sets that limit",
                humantime::format_duration(timeout)
            );
            let ending = ending?;
            let said = ending
                .output
                .lines()
                .next_back()
                .map(|line| format!(". It last said: {line:.300}"))
                .unwrap_or_default();
            ensure!(ending.status.success(), "its program failed ({}){said}", ending.status);
            ensure!(inbox.is_done, "it ended without running `keelson review done`{said}");
        }
        Ok(())
    }
}

impl Inbox<'_> {
    fn serve(&mut self, folder: &Folder, has_ended: impl Fn() -> bool) -> Result<()> {
        while !has_ended() {
            mailbox::answer(&folder.reports(), |report| self.take(report, &folder.work()))?;
            ensure!(
                !self.has_flooded,
                "it reported more than {MAX_FINDINGS} findings, and was stopped"
            );
            thread::sleep(mailbox::POLL_INTERVAL);
        }
        Ok(())
    }

    fn take(&mut self, report: Report, root: &Path) -> Result<String, Error> {
        match report {
            Report::Finding { place, directory, priority, text } => {
                let text = one_line(text.trim());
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
                let price = self.lens.subject.config.prices.get(&model);
                self.tally.usd =
                    self.tally.usd.zip(price).map(|(so_far, &price)| so_far + usage.usd(price));
                self.tally.usage += usage;
                self.has_usage = true;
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
