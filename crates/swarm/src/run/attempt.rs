//! One task in one worktree: its agent works, its work is saved, and then that is checked and queued.

use std::{
    env,
    ffi::OsString,
    fs,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use humantime::format_duration;
use keelson_coord::{
    TaskRow, spending,
    tasks::{
        self,
        runs::{self, Setback},
        specs,
    },
};
use keelson_exec::{CARGO_VARIABLES, Secrets};
use keelson_model::{
    ClientKind, Error, ErrorCode, RelPath, Role, Sight, TaskId, TaskState, WorkerId,
    request::{Caller, DeclareDone, FinishTask},
};
use keelson_workspace::GIT_VARIABLES;

use super::{
    branches,
    crew::{self, Member},
    log::{self, Log},
    prompt::{self, Specification},
    shared::Shared,
    spec,
    worktree::Worktree,
};
use crate::{
    agent::{self, Event, Job, programs},
    land::Supervisor,
    meter::Meter,
};

/// For an agent that has ended its task to say its last words, and report its usage.
const GRACE: Duration = Duration::from_secs(45);

pub(super) struct Attempt<'a> {
    shared: &'a Shared,
    worktree: &'a mut Worktree,
    id: TaskId,
    worker: WorkerId,
    role: Role,
    member: &'a Member,
    started: Instant,
}

/// What is known of an agent while it runs.
struct Watch<'a> {
    attempt: &'a Attempt<'a>,
    meter: Meter<'a>,
    log: Log<'a>,
    started: Instant,
    last_sign: Instant,
    /// What the task had spent at that time.
    tokens: u64,
    ended_at: Option<Instant>,
    stopped_for: Option<Setback>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        shared: &'a Shared,
        worktree: &'a mut Worktree,
        id: TaskId,
        role: Role,
    ) -> Attempt<'a> {
        Attempt {
            shared,
            worktree,
            id,
            worker: runs::worker_of(id),
            role,
            member: shared.crew.of(role),
            started: Instant::now(),
        }
    }

    /// When it returns, all that the agent wrote is on the task's branch, unless it fails.
    pub(super) fn work(&mut self) -> Result<()> {
        let row = self.row()?;
        if row.supervision.declared.is_some() {
            return self.worktree.check_out(&self.worker);
        }
        if let Err(error) = branches::fetch_for(self.shared, &row) {
            return self.give_back(self.stop_run(&error));
        }
        let situation = self.worktree.prepare(
            &row,
            &self.worker,
            self.shared.git.base_tip(&self.shared.base)?,
            |branch| branches::pushed_tip(self.shared, branch),
        )?;
        let setback =
            self.run_agent(&row, &situation).unwrap_or_else(|error| self.stop_run(&error));
        // The work is saved even if the ledger never returns.
        _ = self.shared.patiently(|| self.shared.ledger.read().error.map_or(Ok(()), Err));
        self.save()?;
        // Once the task goes on, a runner's death or another's turn would lose the log's end.
        if let Err(error) = self.shared.patiently(|| self.shared.heartbeat.send_logs()) {
            tracing::debug!(%error, "cannot store an agent's log yet");
        }
        if self.row()?.supervision.declared.is_none() {
            if self.shared.remote.is_some() && self.find_secrets()?.is_empty() {
                self.publish();
            }
            self.give_back(setback)?;
        }
        Ok(())
    }

    /// Does for the agent what `keelson task done` does for any other worker.
    pub(super) fn hand_in(&mut self) -> Result<()> {
        let (row, shared) = (self.row()?, self.shared);
        let Some(declared) = row.supervision.declared.clone().filter(|_| {
            row.holder().is_some() && !row.is_run_elsewhere() && may_check(shared, &row)
        }) else {
            return Ok(());
        };
        let setback = match self.deliver(&row, declared).map_err(Error::from) {
            Ok(TaskState::Running) => Setback::Rework,
            Ok(_) => return Ok(()),
            // It is checked again when its lenses can run.
            Err(_)
                if !may_check(shared, &row) && !shared.config.review.lenses.is_empty()
                    || shared.control.is_ending() =>
            {
                return Ok(());
            }
            // It is checked again once the ledger is back.
            Err(error) if shared.may_retry(&error.clone().into()) => return Ok(()),
            Err(Error { code: ErrorCode::LensFailed, message }) => {
                let (id, limits) = (self.id, shared.limits());
                return shared.apply(move |state, now| {
                    runs::note_failed_review(state, id, &message, limits, now)
                });
            }
            Err(error) => Setback::Failed(Secrets::of_this_process().hide(&error.message)),
        };
        self.give_back(setback)
    }

    pub(super) fn give_back(&self, setback: Setback) -> Result<()> {
        let (id, limits) = (self.id, self.shared.limits());
        let setback = match setback {
            Setback::Failed(cause) if self.shared.outages.any_since(self.started) => {
                Setback::Excused(format!("its machine was cut off for a while, and {cause:.1000}"))
            }
            other => other,
        };
        self.shared.apply(move |state, now| runs::give_back(state, id, &setback, limits, now))
    }

    fn stop_run(&self, error: &anyhow::Error) -> Setback {
        self.shared.control.fail(format!("{error:#}"));
        Setback::Excused("the run has stopped".to_owned())
    }

    /// Returns false if the run must stop, since other runners cannot get the work.
    fn publish(&self) -> bool {
        branches::publish(self.shared, self.id).map_err(|error| self.stop_run(&error)).is_ok()
    }

    fn find_secrets(&self) -> Result<Vec<String>> {
        let base = self.shared.git.base_tip(&self.shared.base)?;
        self.worktree.find_secrets(base, &commit_message(&self.row()?))
    }

    /// Returns why the task is unfinished, should it be.
    fn run_agent(&self, row: &TaskRow, situation: &[String]) -> Result<Setback> {
        let (shared, Member { name, profile, .. }) = (self.shared, self.member);
        if let Some(path) = row
            .cause
            .as_ref()
            .filter(|_| self.role == Role::Splitter)
            .and_then(|it| it.paths.first())
            && let Err(error) =
                shared.front.freeze(&self.caller(), path, &format!("task {} splits it", self.id))
        {
            return Ok(Setback::Failed(format!("`{path}` could not be frozen: {error}")));
        }
        let (prompt, variables) = (self.prompt(row, situation)?, self.variables(row)?);
        let writable = [self.worktree.target(), shared.ledger.location().directory()];
        fs::create_dir_all(&writable[0])?;
        let job = Job {
            prompt: &prompt,
            folder: &self.worktree.root,
            variables: &variables,
            readable: std::slice::from_ref(&shared.files),
            writable: &writable,
            is_in_worktree: true,
            lock: Some(&shared.agents_lock),
        };
        let mut watch = Watch {
            attempt: self,
            meter: Meter {
                ledger: Some(&shared.ledger),
                prices: &shared.config.prices,
                task: Some(self.id),
                role: self.role,
            },
            log: Log::begin(shared, self.id, row.supervision.sessions, name)?,
            started: Instant::now(),
            last_sign: Instant::now(),
            tokens: 0,
            ended_at: None,
            stopped_for: None,
        };
        let ending = agent::run(profile, &job, &mut |event| watch.hear(event))?;
        if ending.is_usage_incomplete {
            watch.meter.note_incomplete()?;
        }
        if let Some(excuse) =
            shared.control.excuse(&format!("agent `{name}`"), profile, ending.fault.as_ref())
        {
            return Ok(Setback::Excused(excuse));
        }
        let failure = ending
            .failure
            .as_deref()
            .unwrap_or("its agent ended without running `keelson task done`");
        Ok(watch
            .stopped_for
            .unwrap_or_else(|| Setback::Failed(format!("{failure}{}", ending.quotation()))))
    }

    fn prompt(&self, row: &TaskRow, situation: &[String]) -> Result<String> {
        let (brief, state) = (
            self.shared.patiently(|| self.shared.front.brief(&self.caller()))?,
            self.shared.ledger.latest().state,
        );
        let root = tasks::ancestors(&state, row).last().unwrap_or(row).task.id;
        let found = specs::of_task(&state, root)
            .map(|(name, spec)| (name, spec, spec::copy_of(self.shared, name, root)));
        let specification = found.as_ref().map(|(name, spec, copy)| Specification {
            name,
            copy,
            spec,
            is_own: root == self.id,
        });
        Ok(prompt::compose(&self.member.instructions, &brief, situation, specification.as_ref()))
    }

    fn variables(&self, row: &TaskRow) -> Result<Vec<(OsString, OsString)>> {
        // Claude Code refuses to start below another of its sessions.
        let withheld = GIT_VARIABLES.iter().chain(&CARGO_VARIABLES).chain(&["CLAUDECODE"]);
        let inherited = env::vars_os().filter(|(name, _)| withheld.clone().all(|it| name != it));
        let own = [
            ("PATH", self.shared.path.clone()),
            (programs::TARGET_VARIABLE, self.worktree.target().into()),
            ("KEELSON_TASK", self.id.to_string().into()),
            ("KEELSON_TASK_TITLE", row.task.title.clone().into()),
            ("KEELSON_ROLE", self.role.name().into()),
            ("KEELSON_WORKER", self.worker.as_str().into()),
        ];
        let state_dir = keelson_exec::state_dir()?.map(|it| ("KEELSON_STATE_DIR", it.into()));
        Ok(inherited
            .chain(own.into_iter().chain(state_dir).map(|(name, value)| (name.into(), value)))
            .collect())
    }

    fn save(&mut self) -> Result<()> {
        let row = self.row()?;
        if self.role == Role::Planner {
            let is_scratch = |path: &RelPath| {
                row.supervision.imported.iter().any(|it| it == path.as_str())
                    || !path.ends_with(".md") && !path.starts_with(".keelson/")
            };
            self.worktree.set_aside(is_scratch)?;
        }
        self.worktree.save(&commit_message(&row))
    }

    fn deliver(
        &self,
        row: &TaskRow,
        DeclareDone { note, no_change, why, .. }: DeclareDone,
    ) -> Result<TaskState> {
        let shared = self.shared;
        let leaks = self.find_secrets()?;
        anyhow::ensure!(
            leaks.is_empty(),
            "{} would publish the value of a secret variable: remove that",
            keelson_model::list(&leaks)
        );
        anyhow::ensure!(self.publish(), "its branch could not be pushed");
        let transcript = self.transcript(row)?;
        let request = FinishTask {
            id: Some(self.id),
            note,
            no_change,
            why,
            transcript: transcript.as_ref().map(|it| it.path().to_owned()),
        };
        let checked = shared.front.check(&self.caller(), self.id)?;
        let announce = |step: &str| shared.front.tell(&format!("task {}: {step}", self.id));
        let mut command = shared.front.landing(&announce)?;
        command.caller = Caller {
            state_dir: command.caller.state_dir,
            ledger: command.caller.ledger,
            ..self.caller()
        };
        let supervisor =
            Supervisor { control: &shared.control, launcher: &self.member.profile.launcher };
        Ok(command.deliver(&shared.ledger, &checked, &request, Some(&supervisor))?.0.state)
    }

    fn transcript(&self, row: &TaskRow) -> Result<Option<tempfile::NamedTempFile>> {
        if self.shared.config.review.lenses.values().all(|lens| lens.sees != Sight::Transcript) {
            return Ok(None);
        }
        let (shared, file) = (self.shared, tempfile::NamedTempFile::new()?);
        // Earlier sessions may have run on other machines.
        shared.heartbeat.send_logs()?;
        let is_shared = shared.ledger.copy_log(self.id, file.path())?;
        let log = if is_shared { file.path().to_owned() } else { shared.log_of(self.id) };
        let whole = fs::read_to_string(log).unwrap_or_default();
        fs::write(&file, if row.blocked_reviews > 0 { log::last_session(&whole) } else { &whole })?;
        Ok(Some(file))
    }

    fn caller(&self) -> Caller {
        Caller {
            directory: Some(self.worktree.root.clone()),
            worker: Some(self.worker.to_string()),
            task: Some(self.id),
            ..Caller::default()
        }
    }

    fn row(&self) -> Result<TaskRow> {
        tasks::get(&self.shared.ledger.latest().state, self.id)
            .cloned()
            .context("the ledger has lost a task")
    }
}

fn commit_message(TaskRow { task, supervision, .. }: &TaskRow) -> String {
    let mark = if supervision.declared.is_some() { "" } else { "Unfinished: " };
    format!("{mark}{}\n\nKeelson-Task: {}", task.title, task.id)
}

/// Checks that cost nothing go on when the budget is spent.
pub(super) fn may_check(shared: &Shared, row: &TaskRow) -> bool {
    let (config, state) = (&shared.config, shared.ledger.latest().state);
    let is_over_budget =
        shared.is_over_budget(&state) || spending::exhausted(&state, row.task.id).is_some();
    let mut reviewers = config.review.lenses.values().filter_map(|lens| config.agent_of(lens));
    !shared.control.is_ending()
        && reviewers.all(|profile| !is_over_budget && !shared.control.is_paused(profile))
}

impl Watch<'_> {
    fn hear(&mut self, event: Option<&Event>) -> ControlFlow<()> {
        match event {
            Some(event) => {
                self.record(event)
                    .unwrap_or_else(|error| self.attempt.shared.control.fail(format!("{error:#}")));
                self.last_sign = Instant::now();
            }
            None if self.stopped_for.is_none() => self.stopped_for = self.reason_to_stop(),
            None => {}
        }
        if self.stopped_for.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn record(&mut self, event: &Event) -> Result<()> {
        let Attempt { shared, member, .. } = self.attempt;
        if let Event::Used(spend) = event {
            let is_unlimited =
                self.meter.record(spend)?.usd().is_none() && shared.budget.usd.is_some();
            anyhow::ensure!(
                !is_unlimited || member.profile.client == ClientKind::Command,
                crew::unpriced(&spend.model)
            );
        }
        self.log.write(event)
    }

    fn reason_to_stop(&mut self) -> Option<Setback> {
        let Attempt { shared, id, worker, .. } = self.attempt;
        let (state, config) = (shared.ledger.latest().state, &shared.config.run);
        let tokens = spending::of_task(&state, *id).unwrap_or_default().usage.total();
        if std::mem::replace(&mut self.tokens, tokens) != tokens {
            self.last_sign = Instant::now();
        }
        let row = tasks::get(&state, *id)?;
        let is_over = row.holder() != Some(worker) || row.supervision.declared.is_some();
        // It has ended the task itself, or else someone has taken that away.
        let is_own_doing =
            matches!(row.task.state, TaskState::Running | TaskState::Blocked | TaskState::Failed)
                && row.is_supervised();
        let excused = |reason: &str| Some(Setback::Excused(reason.to_owned()));
        if shared.control.is_ending() {
            excused("the run has stopped")
        } else if row.is_run_elsewhere() {
            excused("another runner has taken it")
        } else if spending::is_over_budget(&state, *id) {
            excused("the budget is spent")
        } else if is_over {
            let has_lingered =
                self.ended_at.get_or_insert_with(Instant::now).elapsed() > GRACE.min(config.stall);
            excused("it was taken away").filter(|_| has_lingered || !is_own_doing)
        } else if self.last_sign.elapsed() > config.stall {
            Some(Setback::Failed(format!(
                "its agent printed nothing for {}, and was stopped",
                format_duration(config.stall)
            )))
        } else if self.started.elapsed() > config.timeout {
            Some(Setback::Failed(format!(
                "its agent was stopped after {}",
                format_duration(config.timeout)
            )))
        } else {
            None
        }
    }
}
