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
    LedgerState, TaskRow, claims, landings, spending,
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
                Message::Saved(id) => drop(self.jobs.insert(id, true)),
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
        let Reading { state, error, is_unreachable, .. } = shared.ledger.read();
        match error {
            Some(_) if is_unreachable => return Ok(true),
            Some(error) => return Err(error.into()),
            None => self.progress.report(&shared, &state),
        }
        let is_ours =
            |it: &&QueueEntry| it.base == shared.base && !it.checkout.is_in_another_clone();
        if !self.is_landing && landings::queued(&state).filter(is_ours).any(|it| !it.is_settled()) {
            self.is_landing = self.lander.send(()).is_ok();
        }
        let mut is_waiting = false;
        for row in
            Vec::from_iter(runs::held(&state).filter(|it| !self.jobs.contains_key(&it.task.id)))
        {
            is_waiting |= self.take_up(row, &state)?;
        }
        is_waiting |= !shared.is_over_budget(&state) && self.fill_jobs()?;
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
                !(self.jobs.contains_key(&id) || role == Role::Migrator && awaits_break(&state, id))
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
        let workers = Vec::from_iter(runs::held(&state).map(|row| runs::worker_of(row.task.id)));
        // It writes only the leases that are due, and a database that is away is asked again soon.
        drop(self.shared.ledger.submit(
            keelson_ledger::Origin::housekeeping("renew"),
            move |state, now| {
                for worker in &workers {
                    claims::renew_for_worker(state, worker, now);
                    tasks::renew_for_worker(state, worker, now);
                }
                Ok(())
            },
        ));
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

/// Its first round also completes what a killed lander left.
fn start_lander(shared: Arc<Shared>, scheduler: Sender<Message>) -> Sender<()> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut is_first = true;
        let await_work = move || {
            std::mem::take(&mut is_first)
                || scheduler.send(Message::LanderIsIdle).is_ok() && requests.recv().is_ok()
        };
        // Each task's own line says that it has landed.
        let announce = |step: &str| {
            if !step.starts_with("landed ") {
                shared.front.tell(step)
            }
        };
        let outcome = catch_panic(|| {
            shared.front.landing(&announce)?.keep_landing(
                &shared.base,
                shared.ledger.clone(),
                await_work,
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
