//! `keelson task done`: runs a task's `accept` commands and its review on its commit, and queues that for landing.

mod own_work;

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use keelson_coord::{
    TaskRow, claims, landings,
    tasks::{self, Actor, HandIn},
};
use keelson_engine::landing::{Submission, base_of, config_at, open_ledger};
use keelson_ledger::{Ledger, Origin};
use keelson_model::{
    Error, ErrorCode, Finding, Guide, LandConfig, LandingState, LensRun, QueueEntry, RelPath, Role,
    Task, TaskResult, TaskState, Timestamp, list,
    request::{Caller, ChangedTask, CheckedTask, FinishTask, Land, ReviewBranch, Verdict},
};
use keelson_records::shell_command;
use keelson_workspace::{Checkout, CommitId};

use super::{LandCommand, gate::Gate, queue::Queue, reasons};
use crate::{agent::programs::behind, control::Control, git::Git, review::Occasion};

/// While its checks run, a lease is renewed this many times in its length.
const RENEWALS_PER_LEASE: u32 = 4;
/// In a task's note. `keelson check --changed` has the rest.
const MAX_FINDINGS: usize = 15;

/// One task on its way from its worker to the queue.
struct Delivery<'a> {
    command: &'a LandCommand<'a>,
    checked: &'a CheckedTask,
    request: &'a FinishTask,
    ledger: &'a Ledger,
    row: TaskRow,
    run: Option<&'a Supervisor<'a>>,
}

/// What a run adds when it hands in for its agent.
pub(crate) struct Supervisor<'a> {
    pub(crate) control: &'a Control,
    /// That of the task's agent.
    pub(crate) launcher: &'a [String],
}

impl LandCommand<'_> {
    /// With `waits`, it returns once the task has landed or waits for someone.
    pub fn hand_in(
        &self,
        checked: &CheckedTask,
        request: &FinishTask,
        waits: bool,
    ) -> Result<ChangedTask> {
        let ledger = open_ledger(&self.repository, &self.options, &self.caller)?;
        let id = checked.task.id;
        let (mut task, entry) = self.deliver(&ledger, checked, request, None)?;
        for warning in
            checked.warnings.iter().filter(|it| it.rule == keelson_model::Rule::StalePremise)
        {
            (self.announce)(&format!("warning[{}]: {}", warning.rule, warning.message));
        }
        if let Some(entry) =
            entry.filter(|_| matches!(task.state, TaskState::Landing | TaskState::NoChange))
        {
            let (base, queue) = (entry.base.clone(), Queue::new(ledger.clone(), &entry.base));
            self.see_through(&base, queue, vec![entry], waits)?;
            task = tasks::find(&ledger.read().state, id)?.task.clone();
        }
        let row = tasks::find(&ledger.latest().state, id)?.clone();
        Ok(ChangedTask { message: describe(&task, &row), task })
    }

    /// Checks the work, and stores the outcome. Returns the task, and its entry for the queue.
    pub(crate) fn deliver(
        &self,
        ledger: &Ledger,
        checked: &CheckedTask,
        request: &FinishTask,
        run: Option<&Supervisor<'_>>,
    ) -> Result<(Task, Option<QueueEntry>)> {
        let (id, note) = (checked.task.id, request.note.clone());
        let actor = Actor { worker: checked.worker.as_str().into(), started_for: self.caller.task };
        let row = tasks::check_hand_in(&ledger.latest().state, &actor, Some(id))?.clone();
        let delivery = Delivery { command: self, checked, request, ledger, row, run };
        let work = delivery.keeping_lease(|| delivery.examine())?;

        let entry = match &work {
            HandIn::Commit(work) => Some(work.0.clone()),
            HandIn::NoChange(_, notes) => notes.as_deref().cloned(),
            _ => None,
        };
        let origin = Origin {
            worker: Some(actor.worker.clone()),
            ..Origin::housekeeping("keelson/task/done")
        };
        let task = ledger.insist(origin, move |state, now| {
            tasks::hand_in(state, &actor, id, work, note.as_deref(), now)
        })?;
        Ok((task, entry))
    }
}

impl Delivery<'_> {
    /// Refuses work that is not ready, and otherwise says what there is to land.
    fn examine(&self) -> Result<HandIn> {
        let repository = &self.command.repository;
        let here = repository.checkouts()?.into_iter().find(|it| it.root == self.checked.root);
        let Some((head, here)) = here.and_then(|it| Some((it.head?, it))) else {
            anyhow::ensure!(
                self.row.task.accept.is_empty(),
                "a task's `accept` commands need a git repository with a commit"
            );
            return Ok(self
                .request
                .no_change
                .clone()
                .map_or(HandIn::Nothing, |why| HandIn::NoChange(why, None)));
        };
        let (git, left_out) = (Git::new(repository)?, self.require_committed(&here)?);
        let has_change = self.checked.changed.iter().any(|path| !left_out.contains(path));
        let has_moved = self.row.start_commit != Some(head.to_string());
        if let Some(why) = &self.request.no_change {
            // What it has learnt is worth keeping even so.
            let has_only_notes = self
                .checked
                .changed
                .iter()
                .all(|it| it.starts_with(Guide::FOLDER) || left_out.contains(it));
            if has_change && has_moved && !has_only_notes {
                return Err(refusal(format!(
                    "your branch changes {}, so the task did need a change. Run `keelson task \
                     done` without `--no-change` to land that, or undo it first",
                    list(&self.checked.changed)
                )));
            }
            self.accept(&git, None)?;
            let notes = here.branch.as_ref().filter(|_| has_change && has_moved);
            let notes = notes.map(|branch| self.entry(branch, head).map(Box::new)).transpose()?;
            return Ok(HandIn::NoChange(why.clone(), notes));
        }
        let is_resolver = self.require_resolved(head)?;
        self.require_same_work(&git, head, here.branch.as_deref())?;
        if !has_change && !is_resolver && !has_moved {
            self.require_nothing_to_do(&git)?;
            self.accept(&git, None)?;
            return Ok(HandIn::Nothing);
        }

        let base = self.base()?;
        let branch = match &here.branch {
            Some(branch) => branch,
            None => {
                let switch =
                    shell_command("git switch -c", &[&format!("task-{}", self.row.task.id)], "");
                return Err(refusal(format!(
                    "no branch is checked out, and only a branch can land: run `{switch}`"
                )));
            }
        };
        if *branch == base || !has_change && !is_resolver {
            let state = self.ledger.latest().state;
            let has_landed = landings::of_branch(&state, &base, branch).is_some_and(|it| {
                it.state == LandingState::Landed
                    && it.since >= self.row.taken_at
                    && it.task.is_none_or(|task| task == self.row.task.id)
            });
            if !has_landed {
                self.require_nothing_to_do(&git)?;
            }
            self.accept(&git, None)?;
            return Ok(if has_landed { HandIn::Landed } else { HandIn::Nothing });
        }
        self.require_no_leftovers(&git, head)?;
        let entry = self.entry(branch, head)?;
        self.accept(&git, Some(head))?;
        let verdict = self.review(branch, head)?;
        let result = TaskResult {
            findings: verdict.findings.len(),
            ..self.measure(&git, &entry, verdict.blocks)?
        };
        let work = Box::new((entry, result));
        let describe = |it: &Finding| {
            format!("{}: {}", it.locations[0], it.full_message().replace('\n', "\n  "))
        };
        if verdict.blocks {
            let findings = Vec::from_iter(verdict.findings.iter().take(MAX_FINDINGS).map(describe));
            return Ok(HandIn::Blocked(work, findings.join("\n")));
        }
        for finding in &verdict.findings {
            (self.command.announce)(&format!(
                "review does not block it, and found {}",
                describe(finding)
            ));
        }
        Ok(HandIn::Commit(work))
    }

    fn review(&self, branch: &str, head: CommitId) -> Result<Verdict> {
        let FinishTask { why, note, transcript, .. } = self.request;
        let request = ReviewBranch {
            branch: Some(format!("refs/heads/{branch}")),
            transcript: transcript.clone(),
            why: why.clone(),
            ..ReviewBranch::default()
        };
        let occasion =
            Occasion::HandedIn(&self.row, note.as_deref(), self.run.map(|it| it.control));
        let verdict = self.command.reviewer().review_on(&request, &occasion, Some(self.ledger))?;
        if let Some(LensRun { name, reason, .. }) = verdict.failures().next() {
            let mut message = format!(
                "review could not approve the work, since lens `{name}` failed: {}",
                reason.as_deref().unwrap_or_default()
            );
            if self.run.is_none() {
                message += ". You still hold the task: run `keelson task done` again, and if that fails too, run `keelson ask TEXT`";
            }
            return Err(Error::new(ErrorCode::LensFailed, message).into());
        }
        anyhow::ensure!(
            verdict.commit == head.to_string(),
            "the branch has just moved: run `keelson task done` again"
        );
        let skipped = verdict.lenses.iter().filter_map(|it| {
            Some(format!("lens `{}` was skipped: {}", it.name, it.reason.as_ref()?))
        });
        skipped.chain(verdict.problems.iter().cloned()).for_each(|it| (self.command.announce)(&it));
        Ok(verdict)
    }

    /// Returns the untracked files that are plainly not the task's work.
    fn require_committed(&self, here: &Checkout) -> Result<Vec<RelPath>> {
        let (mut left_out, mut uncommitted) = (Vec::new(), Vec::new());
        if self.run.is_some() {
            return Ok(left_out);
        }
        for (path, is_untracked) in Git::new(&self.command.repository)?.status(&here.root)? {
            let path = RelPath::from(String::from_utf8_lossy(&path).into_owned());
            let written_at =
                here.root.join(path.as_str()).symlink_metadata().and_then(|it| it.modified());
            let is_scratch = self.row.task.role == Role::Planner
                || written_at.is_ok_and(|at| Timestamp::from(at) < self.row.taken_at);
            if is_untracked && is_scratch && !self.checked.sources.contains(&path) {
                left_out.push(path);
            } else {
                uncommitted.push(path);
            }
        }
        if !uncommitted.is_empty() {
            return Err(refusal(format!(
                "only commits are checked and landed, and you have uncommitted changes to {}. \
                 Commit or undo them, and run `keelson task done` again",
                list(&uncommitted)
            )));
        }
        if !left_out.is_empty() {
            (self.command.announce)(&format!(
                "left out, since git does not track it: {}",
                list(&left_out)
            ));
        }
        Ok(left_out)
    }

    /// Returns whether the task resolves a conflict. The other branch would be lost without its commit.
    fn require_resolved(&self, head: CommitId) -> Result<bool> {
        let Some(commit) = self.row.cause.as_ref().and_then(|it| it.commit.as_deref()) else {
            return Ok(false);
        };
        if !self.command.repository.is_contained(commit.parse()?, head) {
            return Err(refusal(format!(
                "your branch lacks the commit whose conflict you are to resolve. Run `git merge \
                 {commit}`, resolve the conflicts, and commit"
            )));
        }
        Ok(true)
    }

    fn base(&self) -> Result<String> {
        Ok(base_of(&self.command.repository, &self.checked.root)?)
    }

    fn entry(&self, branch: &str, head: CommitId) -> Result<QueueEntry> {
        let caller =
            Caller { worker: Some(self.checked.worker.clone()), ..self.command.caller.clone() };
        let submission = Submission::of_task(
            &self.command.repository,
            &caller,
            &self.landing(branch),
            &self.ledger.latest().state,
        )?;
        let entry = submission.entries.into_iter().find(|it| it.tip == head.to_string());
        entry.context("the branch has just moved: run `keelson task done` again")
    }

    fn landing(&self, branch: &str) -> Land {
        let why = self.request.why.clone().or(self.row.why.clone());
        Land { branches: vec![branch.to_owned()], why, ..Land::default() }
    }

    /// With no commit, the claim is that the base is good as it is.
    fn accept(&self, git: &Git, commit: Option<CommitId>) -> Result<()> {
        let task = &self.row.task;
        if task.accept.is_empty() {
            return Ok(());
        }
        let base = self.base()?;
        let tip = git.base_tip(&base)?;
        let launcher =
            self.run.filter(|_| self.row.is_from_agent).map_or(&[][..], |it| it.launcher);
        let gate =
            task.accept.iter().map(|command| behind(launcher, command)).collect::<Result<_>>()?;
        let config = LandConfig {
            gate,
            hidden_gate: Vec::new(),
            ..config_at(&self.command.repository, tip)?.land.clone()
        };
        let folder = self.ledger.location().directory().join("accept");
        let subject = if commit.is_some() {
            format!("your work for task {}", task.id)
        } else {
            format!("`{base}`")
        };
        let gate = Gate::new(folder, git.directory().to_owned(), self.command.announce);
        match gate.named(&task.accept).run(
            &config,
            commit.unwrap_or(tip),
            (&base, tip),
            &subject,
        )? {
            None => Ok(()),
            Some(failure) => Err(refusal(format!(
                "{} is not done, since on {subject} its check {}\nFix that, commit, and run \
                 `keelson task done`. If the check itself is wrong, run `keelson task fail --why TEXT`",
                task.label(),
                reasons::describe(&failure)
            ))),
        }
    }

    /// What a planner needs in order to compare rivals.
    fn measure(&self, git: &Git, entry: &QueueEntry, is_blocked: bool) -> Result<TaskResult> {
        let base = git.base_tip(&entry.base)?;
        let fork = git.repository.merge_base(base, entry.tip.parse()?).unwrap_or(base);
        let range = format!("{fork}..{}", entry.tip);
        let (files, (lines_added, lines_removed)) = git.lines_changed(&range).unwrap_or_default();
        let mut obstacle = None;
        if self.row.task.is_rival {
            git.text(&[
                "update-ref",
                &format!("refs/keelson/tasks/{}", self.row.task.id),
                &entry.tip,
            ])?;
            if !self.row.is_picked && !is_blocked {
                let rehearsal = self
                    .command
                    .land(&Land { dry_run: true, ..self.landing(&entry.branch) }, true)?;
                obstacle = rehearsal.landings.into_iter().find_map(|it| it.reason);
            }
        }
        Ok(TaskResult {
            commit: entry.tip.clone(),
            base: entry.base.clone(),
            fork: fork.to_string(),
            files,
            lines_added,
            lines_removed,
            findings: 0,
            obstacle,
        })
    }

    /// A worker that waits for its checks is still at work.
    fn keeping_lease<T>(&self, work: impl FnOnce() -> T) -> T {
        let (ledger, worker) =
            (self.ledger, keelson_model::WorkerId::from(self.checked.worker.as_str()));
        let (alive, ended) = mpsc::channel::<()>();
        let pause = Duration::from_millis(self.row.ttl_ms) / RENEWALS_PER_LEASE;
        thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                    let worker = worker.clone();
                    let renewed =
                        ledger.transact(Origin::housekeeping("renew"), move |state, now| {
                            claims::renew_for_worker(state, &worker, now);
                            tasks::renew_for_worker(state, &worker, now);
                            Ok(())
                        });
                    if let Err(error) = renewed {
                        tracing::warn!(%error, "cannot renew the task's lease");
                    }
                }
            });
            let _alive = alive;
            work()
        })
    }
}

fn refusal(message: String) -> anyhow::Error {
    Error::new(ErrorCode::NotAccepted, message).into()
}

fn describe(task: &Task, row: &TaskRow) -> String {
    let (id, reason) = (task.id, task.reason.as_deref().unwrap_or_default());
    let news = match task.state {
        TaskState::Landed => format!("has landed {}", if task.result.is_some() { reason } else { "already" }),
        TaskState::NoChange => "needed no change".to_owned(),
        TaskState::Done => "is done, and had nothing to land".to_owned(),
        TaskState::Waiting => "waits for the tasks below it. It opens again when they have ended, or one needs its planner".to_owned(),
        TaskState::Review => "waits for its planner to pick one of the rivals. Start your next task on a new branch".to_owned(),
        TaskState::Landing if reason.is_empty() => "is queued for landing. `keelson inbox` says if it comes back".to_owned(),
        TaskState::Landing => format!("is handed in, and has yet to land: {reason}"),
        TaskState::Running => {
            let note = row.log.iter().rfind(|it| it.is_note).map_or("", |it| &it.text);
            format!("is yours again, since {note}\nFix that, commit, and run `keelson task done` again")
        }
        state => format!("is in the state `{state}`: {reason}"),
    };
    format!("Task {id} (\"{}\") {}.", task.title, news.trim_end())
}
