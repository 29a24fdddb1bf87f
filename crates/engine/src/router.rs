//! Runs each caller's requests in order, and different callers' side by side.
//!
//! A request that waits for a change gives up its thread and its place, and is run again later.

use std::{
    collections::{VecDeque, hash_map::Entry},
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Instant,
};

use keelson_model::{Cancellation, lock};
use rustc_hash::FxHashMap;

use crate::{
    analysis::Analysis,
    client::ClientId,
    panics::catch_panic,
    threads::{ThreadPool, Wakeup},
};

#[derive(Clone)]
pub(crate) struct Router {
    threads: ThreadPool,
    wakeup: Wakeup,
    /// A queue is here for as long as a thread works through it.
    queues: Arc<Mutex<FxHashMap<QueueKey, VecDeque<Job>>>>,
    /// Oldest first.
    waiting: Arc<Mutex<Vec<(Job, Condition)>>>,
}

/// One caller on one connection.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct QueueKey {
    pub(crate) client: ClientId,
    pub(crate) directory: Option<PathBuf>,
    pub(crate) worker: Option<String>,
}

/// It sends its own reply, or else gives back what to run once a condition holds.
pub(crate) struct Task(pub(crate) Box<Work>);

type Work = dyn FnOnce(&Cancellation) -> Option<(Task, Condition)> + Send;

pub(crate) struct Condition {
    /// It is asked after every change, so it must be quick.
    pub(crate) holds: Box<dyn Fn(&Analysis) -> bool + Send>,
    /// From then on it holds anyway.
    pub(crate) deadline: Option<Instant>,
}

/// Dropping it cancels a request that has not been answered. A command that has begun still ends.
#[must_use]
pub struct Ticket(Cancellation);

struct Job {
    key: QueueKey,
    cancellation: Cancellation,
    task: Task,
}

impl Router {
    pub(crate) fn new(threads: ThreadPool, wakeup: Wakeup) -> Router {
        Router { threads, wakeup, queues: Arc::default(), waiting: Arc::default() }
    }

    pub(crate) fn submit(&self, key: QueueKey, task: Task) -> Ticket {
        let cancellation = Cancellation::default();
        self.enqueue(Job { key, cancellation: cancellation.clone(), task });
        Ticket(cancellation)
    }

    /// Runs the requests whose wait is over. Returns the next deadline.
    pub(crate) fn resume_due(&self, latest: &Analysis) -> Option<Instant> {
        let (mut waiting, now) = (lock(&self.waiting), Instant::now());
        waiting.retain(|(job, _)| !job.cancellation.is_cancelled());
        let is_due = |(_, condition): &mut (Job, Condition)| {
            condition.deadline.is_some_and(|at| at <= now) || (condition.holds)(latest)
        };
        waiting.extract_if(.., is_due).for_each(|(job, _)| self.enqueue(job));
        waiting.iter().filter_map(|(_, condition)| condition.deadline).min()
    }

    /// Drops the requests that wait, and with them their handles on the engine.
    pub(crate) fn drop_waiting(&self) {
        lock(&self.waiting).clear();
    }

    fn enqueue(&self, job: Job) {
        match lock(&self.queues).entry(job.key.clone()) {
            Entry::Occupied(mut queue) => queue.get_mut().push_back(job),
            Entry::Vacant(queue) => {
                queue.insert(VecDeque::new());
                let this = self.clone();
                self.threads.spawn(move || this.work_through(job));
            }
        }
    }

    fn work_through(&self, first: Job) {
        let mut next = Some(first);
        while let Some(Job { key, cancellation, task }) = next {
            if !cancellation.is_cancelled()
                && let Ok(Some((task, condition))) = catch_panic(|| Ok((task.0)(&cancellation)))
            {
                lock(&self.waiting).push((Job { key: key.clone(), cancellation, task }, condition));
                // The change may have come while it ran.
                self.wakeup.wake();
            }
            let mut queues = lock(&self.queues);
            next = queues.get_mut(&key).and_then(VecDeque::pop_front);
            if next.is_none() {
                queues.remove(&key);
            }
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
