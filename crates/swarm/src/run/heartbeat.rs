//! Renews a runner's leases and sends its agents' logs, on a thread that nothing else can hold up.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use keelson_coord::{
    Runner, claims, runners,
    tasks::{self, runs},
};
use keelson_ledger::{Ledger, LogPart, Origin};
use keelson_model::{Error, TaskId, lock, request::Action};

const LONGEST_INTERVAL: Duration = Duration::from_secs(2);
const BEATS_PER_LEASE: u32 = 8;
/// Of logs, for one statement.
const BATCH_BYTES: usize = 1 << 20;

pub(super) struct Heartbeat {
    id: String,
    runner: Runner,
    ledger: Ledger,
    news: Mutex<News>,
    /// In order, the parts that the database may lack.
    unsent: Mutex<Vec<(usize, LogPart)>>,
}

#[derive(Default)]
struct News {
    lines: BTreeMap<TaskId, String>,
    actions: BTreeMap<TaskId, Action>,
    /// Until then it leaves the landing lease to others.
    rests_until: Option<Instant>,
}

impl Heartbeat {
    pub(super) fn new(id: String, runner: Runner, ledger: Ledger) -> Heartbeat {
        Heartbeat { id, runner, ledger, news: Mutex::default(), unsent: Mutex::default() }
    }

    /// Runs `work` while it beats, and then leaves the run.
    pub(super) fn during<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let (alive, ended) = mpsc::channel::<()>();
        let interval = LONGEST_INTERVAL.min(self.lease() / BEATS_PER_LEASE);
        let outcome = thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    if let Err(error) = self.beat().and_then(|()| self.send_logs()) {
                        tracing::debug!(%error, "cannot renew the run's leases");
                    }
                }
            });
            let _alive = alive;
            work()
        });
        self.send_logs()?;
        let id = self.id.clone();
        self.ledger.insist(Origin::housekeeping("run"), move |state, now| {
            runners::leave(state, &id, now);
            Ok(())
        })?;
        Ok(outcome)
    }

    /// `action` is what to show as its agent's last.
    pub(super) fn add_to_log(&self, task: TaskId, lines: &str, action: Option<&str>) {
        let (mut news, at) = (lock(&self.news), self.ledger.latest().now);
        news.lines.entry(task).or_default().push_str(lines);
        news.actions.extend(action.map(|text| (task, Action { at, text: format!("{text:.200}") })));
    }

    /// For a runner that cannot land, so that another may.
    pub(super) fn pass_on_landing(&self) {
        lock(&self.news).rests_until = Some(Instant::now() + self.lease());
    }

    pub(super) fn send_logs(&self) -> Result<(), Error> {
        let (mut unsent, state) = (lock(&self.unsent), self.ledger.latest().state);
        for (task, lines) in std::mem::take(&mut lock(&self.news).lines) {
            // Late lines would stand in the midst of the next agent's.
            if tasks::get(&state, task).is_some_and(|row| !row.is_run_elsewhere()) {
                unsent.push((lines.len(), LogPart::new(task, &lines)));
            }
        }
        while !unsent.is_empty() {
            let sizes = unsent.iter().scan(0, |sum, it| Some(std::mem::replace(sum, *sum + it.0)));
            let count = sizes.take_while(|&before| before < BATCH_BYTES).count();
            self.ledger.append_logs(unsent[..count].iter().map(|it| it.1.clone()).collect())?;
            unsent.drain(..count);
        }
        Ok(())
    }

    /// It writes only what is due.
    fn beat(&self) -> Result<(), Error> {
        let (mut news, state) = (lock(&self.news), self.ledger.latest().state);
        let held = Vec::from_iter(runs::held(&state).map(|row| row.task.id));
        news.actions.retain(|id, _| held.contains(id));
        let shown = held.iter().filter(|_| state.is_shared);
        let runner = Runner {
            is_lander: news.rests_until.is_none_or(|at| at < Instant::now()),
            agents: shown.map(|id| (*id, news.actions.get(id).cloned())).collect(),
            ..self.runner.clone()
        };
        drop(news);
        let id = self.id.clone();
        self.ledger.transact(Origin::housekeeping("renew"), move |state, now| {
            tasks::expire(state, now);
            for worker in Vec::from_iter(runs::held(state).map(|it| runs::worker_of(it.task.id))) {
                claims::renew_for_worker(state, &worker, now);
                tasks::renew_for_worker(state, &worker, now);
            }
            runners::renew(state, &id, runner, now);
            Ok(())
        })
    }

    fn lease(&self) -> Duration {
        Duration::from_millis(self.runner.lease_ms)
    }
}
