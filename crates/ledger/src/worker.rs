//! The thread that talks to the database.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use keelson_coord::{LedgerState, StoredRow};
use keelson_macros::decision;
use keelson_model::{Error, Timestamp};
use serde_json::Value;

use crate::{
    Event, Location, Origin,
    queue::{Change, Progress, Queue, STALL_TIMEOUT, Status, Write},
    route::{Failure, LOCK_TIMEOUT, Route},
    store::{StoreError, latest_of_each},
};

/// Writers that take turns hold the lock for far less. After this, callers stop waiting if they can.
const HELD_TOO_LONG: Duration = Duration::from_millis(500);
/// How long a lock may keep the ledger from being read for the first time.
const FIRST_READ_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Worker {
    queue: Arc<Queue>,
    route: Route,
    status: Status,
    /// Those that wait for another process to let go of the lock, oldest first.
    writes: Vec<Write>,
    reads_locked_since: Option<Instant>,
}

/// The transactions that are committed together.
struct Batch {
    state: LedgerState,
    now: Timestamp,
    rows: Vec<StoredRow>,
    events: Vec<Event>,
    /// The events of these requests' earlier attempts.
    earlier: Vec<Event>,
}

impl Worker {
    pub(crate) fn new(location: Arc<Location>, queue: Arc<Queue>) -> Worker {
        Worker {
            route: Route::new(location),
            queue,
            status: Status::default(),
            writes: Vec::new(),
            reads_locked_since: None,
        }
    }

    /// Commits all the transactions that have arrived at once, so that they share one wait for the disk.
    #[decision("group-commit")]
    pub(crate) fn run(mut self) {
        while let Some(work) = self.queue.take(!self.writes.is_empty()) {
            if self.queue.has_listener() && !self.route.is_listening() {
                let queue = Arc::downgrade(&self.queue);
                self.route.listen(move || queue.upgrade().map(|it| it.request_read()).is_some());
            }
            self.writes.extend(work.writes);
            let started = Instant::now();
            let replies = self.write();
            let is_served = replies.has_read || self.read();
            self.status.is_stalled = match self.reads_locked_since {
                Some(since) => since.elapsed() > HELD_TOO_LONG,
                None => self.status.is_unreachable && started.elapsed() > STALL_TIMEOUT,
            };
            self.status.address = self.route.address().map(|it| it.to_string());
            self.queue.publish(&self.status, is_served.then_some(work.last_read));

            // A caller that has given up does not listen.
            for (progress, reply) in replies.answered {
                progress.send(Progress::Done(reply)).ok();
            }
            work.errands.into_iter().for_each(|errand| errand(&mut self.route));
        }
    }

    /// Returns false while a lock keeps it from an answer.
    fn read(&mut self) -> bool {
        match self.catch_up() {
            Err(locked @ Failure::Store(StoreError::Busy)) => {
                let since = *self.reads_locked_since.get_or_insert_with(Instant::now);
                if self.status.replica.generation.is_some() {
                    return since.elapsed() > HELD_TOO_LONG;
                }
                let is_over = since.elapsed() > FIRST_READ_TIMEOUT;
                self.status.error = is_over.then(|| self.route.explain(locked, "read"));
                is_over
            }
            Err(failure) => {
                self.note_unreadable(failure);
                true
            }
            Ok(()) => {
                // A sandbox may forbid this, which stops only writes.
                if let Err(error) = self.route.confirm() {
                    tracing::debug!(%error, "cannot record which database holds the ledger");
                }
                true
            }
        }
    }

    fn catch_up(&mut self) -> Result<(), Failure> {
        let changes = self.route.store()?.changes(self.status.replica.generation)?;
        self.status.replica.apply(&changes)?;
        (self.status.error, self.status.is_unreachable) = (None, false);
        self.reads_locked_since = None;
        Ok(())
    }

    fn note_unreadable(&mut self, failure: Failure) {
        self.reads_locked_since = None;
        self.status.is_unreachable = failure.is_unreachable();
        self.status.error = Some(self.route.explain(failure, "read"));
    }

    fn write(&mut self) -> Replies {
        if self.writes.is_empty() {
            return Replies::default();
        }
        let locked = self.begin();
        if let Err(Failure::Store(StoreError::Busy)) = locked {
            self.route.roll_back();
            return self.keep_waiting();
        }
        self.status.is_locked_for_writing = false;
        let split = |it: Write| ((it.origin, it.change), it.progress);
        let (changes, callers): (Vec<_>, Vec<_>) = self.writes.drain(..).map(split).unzip();
        let committed = locked.and_then(|()| self.commit(changes));
        self.route.roll_back();
        match committed {
            Ok(replies) => {
                Replies { has_read: true, answered: callers.into_iter().zip(replies).collect() }
            }
            Err(failure) => {
                // Another attempt, to read, would keep the callers waiting as long again.
                let has_read = matches!(failure, Failure::Store(StoreError::Unreachable(_)));
                if has_read {
                    self.note_unreadable(failure.clone());
                }
                let error = self.route.explain(failure, "write");
                let answered = callers.into_iter().map(|it| (it, Err(error.clone())));
                Replies { has_read, answered: answered.collect() }
            }
        }
    }

    fn begin(&mut self) -> Result<(), Failure> {
        if self.route.is_unconfirmed()? {
            self.catch_up()?;
            self.route.confirm()?;
        }
        self.route.begin()?;
        self.catch_up()
    }

    fn commit(
        &mut self,
        changes: Vec<(Origin, Change)>,
    ) -> Result<Vec<Result<Value, Error>>, Failure> {
        let (store, replica) = (self.route.store()?, &mut self.status.replica);
        let retry_keys: Vec<_> = changes.iter().filter_map(|(it, _)| it.retry_key()).collect();
        let mut batch = Batch {
            state: (*replica.state).clone(),
            now: replica.now(),
            rows: Vec::new(),
            events: Vec::new(),
            earlier: if retry_keys.is_empty() {
                Vec::new()
            } else {
                store.events_of(&retry_keys)?
            },
        };
        let replies =
            changes.into_iter().map(|(origin, change)| batch.add(origin, change)).collect();
        if !batch.events.is_empty() {
            let generation =
                store.commit(&latest_of_each(batch.rows.into_iter()), &batch.events)?;
            (replica.state, replica.generation) = (Arc::new(batch.state), Some(generation));
            self.route.announce(generation);
        }
        Ok(replies)
    }

    /// Fails the writes that have waited too long for the lock, and tells the others' callers.
    fn keep_waiting(&mut self) -> Replies {
        let overdue = self.writes.extract_if(.., |it| it.submitted_at.elapsed() > LOCK_TIMEOUT);
        let overdue: Vec<_> = overdue.map(|write| write.progress).collect();
        let mut replies = Replies::default();
        if !overdue.is_empty() {
            let error = self.route.explain(StoreError::Busy.into(), "write");
            replies.answered = overdue.into_iter().map(|it| (it, Err(error.clone()))).collect();
        }
        let was_locked = self.status.is_locked_for_writing;
        let is_locked = self
            .writes
            .first()
            .is_some_and(|it| was_locked || it.submitted_at.elapsed() > HELD_TOO_LONG);
        if is_locked && !was_locked {
            for write in &self.writes {
                write.progress.send(Progress::Delayed).ok();
            }
        }
        self.status.is_locked_for_writing = is_locked;
        replies
    }
}

#[derive(Default)]
struct Replies {
    /// The attempt also showed what a read would.
    has_read: bool,
    answered: Vec<(mpsc::Sender<Progress>, Result<Value, Error>)>,
}

impl Batch {
    fn add(&mut self, origin: Origin, change: Change) -> Result<Value, Error> {
        let mut events = self.earlier.iter().chain(&self.events);
        if let Some(event) =
            origin.request.as_ref().and_then(|_| events.find(|it| it.origin == origin))
        {
            return Ok(event.reply.clone());
        }
        let mut state = self.state.clone();
        let outcome = catch_unwind(AssertUnwindSafe(|| change(&mut state, self.now)));
        let bug = || {
            Error::failed(format!("Keelson has a bug in `{}`, and stored nothing", origin.action))
        };
        let reply = outcome.unwrap_or_else(|_| Err(bug()))?;
        let rows = state.take_changes();
        if !rows.is_empty() {
            self.events.push(Event {
                at: self.now,
                sequence: self.events.len(),
                rows: rows.iter().map(|row| (row.kind.clone(), row.key.clone())).collect(),
                reply: if origin.request.is_some() { reply.clone() } else { Value::Null },
                origin,
            });
            self.rows.extend(rows);
            self.state = state;
        }
        Ok(reply)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.queue.close();
    }
}
