//! The run's main loop: gives ready tasks to free jobs, keeps the queue landing, and says what happens.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use keelson_coord::{
    LedgerState, TaskRow, landings, runners, spending,
    tasks::{
        self, Changes,
        runs::{self, Seat, Setback},
    },
};
use keelson_ledger::Reading;
use keelson_model::{QueueEntry, Role, TaskId, TaskState, request::RunEnd};
use rustc_hash::FxHashMap;

use super::{
    attempt::{self, Attempt},
    branches,
    pool::Pool,
    progress::Progress,
    shared::Shared,
    worktree::Worktree,
};

/// How soon what other processes write to the ledger is seen.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(2);
const TIDYING_INTERVAL: Duration = Duration::from_mins(1);
/// When the run is ending, checks that are under way get this long. The next run repeats them.
const CHECK_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Scheduler {
    shared: Arc<Shared>,
    pool: Pool,
    progress: Progress,
    /// Each task that has a thread, with whether its work is saved and is being checked.
    jobs: FxHashMap<TaskId, bool>,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    lander: Sender<()>,
    is_landing: bool,
}

enum Message {
    Saved(TaskId),
    /// With no worktree, its work could not be saved, and that is not used again.
    Ended(TaskId, Option<Worktree>),
    LanderIsIdle,
}

impl Scheduler {
    pub(super) fn new(shared: Arc<Shared>, pool: Pool) -> Scheduler {
        let (sender, messages) = mpsc::channel();
        let lander = start_lander(shared.clone(), sender.clone());
        Scheduler {
            shared,
            pool,
            progress: Progress::default(),
            jobs: FxHashMap::default(),
            sender,
            messages,
            lander,
            is_landing: true,
        }
    }

    /// Returns once no agent runs, and all work is saved.
    pub(super) fn work(mut self) -> Result<RunEnd> {
        let (mut upkept_at, mut is_caught_up) = (Instant::now(), false);
        while !self.shared.control.is_ending() {
            self.listen();
            let step = self.step().and_then(|is_busy| {
                if upkept_at.elapsed() > UPKEEP_INTERVAL {
                    upkept_at = Instant::now();
                    self.keep_up()?;
                }
                // What has just landed may call for a task that the server has yet to add.
                let is_over = !is_busy && is_caught_up;
                is_caught_up =
                    !is_busy && (is_over || self.shared.front.catch_up().map(|()| true)?);
                Ok(is_over)
            });
            match step {
                Ok(true) => break,
                Ok(false) => {}
                Err(error) if self.shared.may_retry(&error) => {}
                Err(error) => self.shared.control.fail(format!("{error:#}")),
            }
        }
        let ending_since = Instant::now();
        while self
            .jobs
            .values()
            .any(|&is_saved| !is_saved || ending_since.elapsed() < CHECK_PATIENCE)
        {
            self.listen();
        }
        let state = self.shared.ledger.read().state;
        self.progress.report(&self.shared, &state);
        self.shared.front.show("");
        if let Some(remote) =
            self.shared.remote.as_ref().filter(|_| !self.shared.control.is_ending())
        {
            self.shared.outages.outlast(|| remote.fetch(Some(runs::WORKER_PREFIX)))?;
            branches::remove_pushed(&self.shared)?;
        }
        self.pool.park(self.shared.git.base_tip(&self.shared.base)?)?;
        branches::remove_finished(&self.shared, &self.pool.git, &state, &|id| {
            self.jobs.contains_key(&id)
        })?;
        Ok(match () {
            () if self.shared.control.is_interrupted() => RunEnd::Signal,
            () if self.shared.is_over_budget(&state) => RunEnd::Budget,
            () => RunEnd::NothingLeft,
        })
    }

    fn listen(&mut self) {
        let first = self.messages.recv_timeout(POLL_INTERVAL).ok();
        for message in first.into_iter().chain(self.messages.try_iter()) {
            match message {
                Message::Saved(id) => {
                    self.jobs.insert(id, true);
                    self.shared.outages.note_progress();
                }
                Message::Ended(id, worktree) => {
                    self.jobs.remove(&id);
                    worktree.into_iter().for_each(|it| self.pool.put_back(it));
                }
                Message::LanderIsIdle => self.is_landing = false,
            }
        }
    }

    /// Returns whether anything is under way, or only waits for a provider.
    fn step(&mut self) -> Result<bool> {
        let shared = self.shared.clone();
        let Reading { state, error, now, .. } = shared.ledger.read();
        error.map_or(Ok(()), Err)?;
        self.progress.report(&shared, &state);
        let lands_here = runners::lands_here(&state, shared.remote.is_some(), now);
        let is_due = |it: &QueueEntry| it.base == shared.base && !it.is_settled() && lands_here(it);
        if !self.is_landing && landings::queued(&state).any(is_due) {
            self.is_landing = self.lander.send(()).is_ok();
        }
        let mut is_waiting = false;
        for row in
            Vec::from_iter(runs::held(&state).filter(|it| !self.jobs.contains_key(&it.task.id)))
        {
            is_waiting |= self.take_up(row, &state)?;
        }
        is_waiting |= !shared.is_over_budget(&state) && self.fill_jobs()?;
        // What another runner finishes may free more tasks, and what it drops must be taken over.
        is_waiting |= shared.remote.is_some()
            && !shared.is_over_budget(&state)
            && runs::are_others_busy(&state, &shared.base);
        if self.pool.needs_parking() {
            self.pool.park(shared.git.base_tip(&shared.base)?)?;
        }
        self.progress.show(&shared, &state, &self.jobs);
        Ok(is_waiting || self.is_landing || !self.jobs.is_empty())
    }

    /// For a task that has come back from landing, or that an earlier run has left. Returns whether it can go on.
    fn take_up(&mut self, row: &TaskRow, state: &LedgerState) -> Result<bool> {
        let (id, limits) = (row.task.id, self.shared.limits());
        let is_exhausted = spending::exhausted(state, id).is_some();
        let setback = match () {
            () if row.supervision.declared.is_some() && attempt::may_check(&self.shared, row) => {
                if self.jobs.len() < self.shared.jobs {
                    let (worktree, seat) = self.seat(id)?;
                    self.shared
                        .apply(move |state, now| runs::resume_checks(state, id, &seat, now))?;
                    self.start(row, worktree);
                }
                return Ok(true);
            }
            () if row.supervision.declared.is_some() && !is_exhausted => {
                return Ok(!self.shared.is_over_budget(state));
            }
            () if row.supervision.has_passed => {
                let note = row.log.iter().rfind(|it| it.is_note && it.by.is_none());
                Setback::Failed(
                    note.and_then(|it| it.text.lines().next())
                        .unwrap_or("it did not land")
                        .to_owned(),
                )
            }
            () => Setback::Excused("its agent was stopped".to_owned()),
        };
        self.progress.follow(row);
        self.shared.apply(move |state, now| runs::give_back(state, id, &setback, limits, now))?;
        Ok(true)
    }

    /// Returns whether a task is ready, and waits only for its provider.
    fn fill_jobs(&mut self) -> Result<bool> {
        let (shared, mut changes) = (self.shared.clone(), None::<Arc<Changes>>);
        while self.jobs.len() < shared.jobs && !shared.control.is_ending() {
            let Reading { state, now, .. } = shared.ledger.latest();
            let paused = Vec::from_iter(
                Role::ALL
                    .iter()
                    .filter(|&&role| shared.control.is_paused(&shared.crew.of(role).profile)),
            );
            let is_free = |id: TaskId, role: Role| {
                !(self.jobs.contains_key(&id)
                    || role == Role::Migrator && awaits_break(&state, id)
                    || role != Role::Worker && needs_another_clone(&state, id))
            };
            let known = changes.clone().unwrap_or_default();
            let Some(id) = runs::next(
                &state,
                shared.jobs,
                &|id, role| is_free(id, role) && !paused.contains(&&role),
                &known,
                now,
            ) else {
                return Ok(!paused.is_empty()
                    && runs::next(&state, shared.jobs, &is_free, &known, now).is_some());
            };
            let row = tasks::find(&state, id)?;
            if changes.is_none()
                && !row.territories.is_empty()
                && tasks::under_way(&state).next().is_some()
            {
                changes = Some(Arc::new(shared.front.changes()?.changes.into_iter().collect()));
                continue;
            }
            let ((worktree, seat), limits) = (self.seat(id)?, shared.limits());
            self.progress.follow(row);
            if !shared
                .transact(move |state, now| Ok(runs::take(state, id, &seat, limits, &known, now)))?
            {
                self.pool.put_back(worktree);
                return Ok(true);
            }
            self.progress.report(&shared, &shared.ledger.latest().state);
            self.start(row, worktree);
        }
        Ok(false)
    }

    fn seat(&mut self, id: TaskId) -> Result<(Worktree, Seat)> {
        let shared = &self.shared;
        let worktree =
            self.pool.take(&runs::worker_of(id), || shared.git.base_tip(&shared.base))?;
        let seat = Seat {
            run: shared.id.clone(),
            checkout: worktree.id.clone(),
            agent_log: shared.log_of(id),
            lease_ms: shared.config.run.lease.as_millis() as u64,
        };
        Ok((worktree, seat))
    }

    fn start(&mut self, row: &TaskRow, mut worktree: Worktree) {
        let (id, role, shared, sender) =
            (row.task.id, row.task.role, self.shared.clone(), self.sender.clone());
        self.progress.follow(row);
        self.jobs.insert(id, false);
        thread::spawn(move || {
            let (mut attempt, mut is_saved) =
                (Attempt::new(&shared, &mut worktree, id, role), false);
            let outcome = catch_panic(|| {
                if let Err(error) = attempt.work() {
                    return attempt.give_back(Setback::Failed(format!(
                        "its worktree is left as it is, since {error:#}"
                    )));
                }
                is_saved = sender.send(Message::Saved(id)).is_ok();
                attempt.hand_in()?;
                Ok(shared.transact(move |state, now| runs::leave_worktree(state, id, now))?)
            });
            outcome.unwrap_or_else(|error| shared.control.fail(format!("{error:#}")));
            _ = sender.send(Message::Ended(id, is_saved.then_some(worktree)));
        });
    }

    fn keep_up(&mut self) -> Result<()> {
        let state = self.shared.ledger.latest().state;
        branches::remove_finished(&self.shared, &self.pool.git, &state, &|id| {
            self.jobs.contains_key(&id)
        })
    }
}

/// A break's record is on its author's branch only once that agent has finished.
fn awaits_break(state: &LedgerState, migrator: TaskId) -> bool {
    let author = tasks::get(state, migrator)
        .and_then(|row| runs::task_of(row.cause.as_ref()?.branch.as_deref()?));
    author
        .and_then(|id| tasks::get(state, id))
        .is_some_and(|row| row.task.state != TaskState::Landing)
}

/// The branch that it is about was never pushed, since no run has made it.
fn needs_another_clone(state: &LedgerState, id: TaskId) -> bool {
    let row = tasks::get(state, id).filter(|row| row.owning_clone.is_some());
    row.and_then(|row| row.cause.as_ref()).is_some_and(|cause| {
        let original = cause.task.and_then(|id| tasks::get(state, id));
        cause.branch.as_deref().is_some_and(|it| runs::task_of(it).is_none())
            || cause.commit.is_some() && !original.is_some_and(TaskRow::is_supervised)
    })
}

/// Its first round also completes what a killed lander left.
fn start_lander(shared: Arc<Shared>, scheduler: Sender<Message>) -> Sender<()> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let (mut is_first, mut tidied_at, shared) = (true, Instant::now(), &*shared);
        let await_work = move || {
            if tidied_at.elapsed() > TIDYING_INTERVAL {
                tidied_at = Instant::now();
                if let Err(error) = branches::remove_pushed(shared) {
                    tracing::warn!("cannot delete the branches of finished tasks: {error:#}");
                }
            }
            std::mem::take(&mut is_first)
                || scheduler.send(Message::LanderIsIdle).is_ok() && requests.recv().is_ok()
        };
        // Each task's own line says that it has landed.
        let announce = |step: &str| {
            if !step.starts_with("landed ") {
                shared.front.tell(step)
            }
        };
        let may_retry = |error: &anyhow::Error| {
            shared.heartbeat.pass_on_landing();
            shared.outages.wait_after(error)
        };
        let outcome = catch_panic(|| {
            shared.front.landing(&announce)?.keep_landing(
                &shared.base,
                shared.ledger.clone(),
                await_work,
                shared.ledger.latest().state.is_shared.then_some(&may_retry),
            )
        });
        outcome.unwrap_or_else(|error| {
            shared.control.fail(format!("the landing queue has stopped: {error:#}"))
        });
    });
    sender
}

fn catch_panic(work: impl FnOnce() -> Result<()>) -> Result<()> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("Keelson has a bug, at the place named above")))
}
