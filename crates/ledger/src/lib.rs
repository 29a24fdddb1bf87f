//! Stores a repository's claims, freezes and notices, and a log of the changes to them.
//!
//! Any number of processes may share one ledger: in SQLite on one machine, or in PostgreSQL on
//! many. Each keeps an indexed copy in memory, and follows the others' writes row by row. One thread
//! talks to the database, so that no caller is ever stuck in it. What makes a row right is
//! `keelson-coord`'s business.
//!
//! This crate is internal to Keelson. Its API can change in any release.

mod event;
mod location;
mod logs;
mod membership;
mod moving;
mod place;
mod postgres;
mod queue;
mod replica;
mod route;
mod schema_1;
mod sqlite;
mod store;
#[cfg(test)]
mod tests;
mod worker;

use std::{
    marker::PhantomData,
    sync::{Arc, OnceLock, mpsc},
    thread,
};

use keelson_coord::LedgerState;
use keelson_model::{Error, ErrorCode, RequestId, Timestamp};
use serde::{Serialize, de::DeserializeOwned};

pub use crate::{
    event::{Event, Origin},
    location::{Location, Sharing},
    logs::LogPart,
    moving::{Moved, migrate, move_to_database},
    postgres::LedgerUrl,
    queue::Reading,
    store::Generation,
};
use crate::{
    membership::random_id,
    queue::{Progress, Queue, STALL_TIMEOUT},
    route::{Failure, Route},
    worker::Worker,
};

/// Its clones share one connection, which closes with the last of them.
#[derive(Clone)]
pub struct Ledger(Arc<Handle>);

struct Handle {
    location: Arc<Location>,
    queue: Arc<Queue>,
    keeps_trying: OnceLock<KeepsTrying>,
}

type KeepsTrying = Box<dyn Fn(&Error) -> bool + Send + Sync>;

/// A transaction that is on its way. Dropping this does not take it back.
pub struct Pending<T> {
    progress: mpsc::Receiver<Progress>,
    queue: Arc<Queue>,
    reply: PhantomData<T>,
}

impl Ledger {
    /// It connects when it is first asked, and creates nothing before the first write.
    pub fn open(location: Location) -> Result<Ledger, Error> {
        let location = Arc::new(location);
        let queue = Arc::new(Queue::default());
        let (place, work) = (location.clone(), queue.clone());
        let thread = thread::Builder::new().name("ledger".to_owned());
        thread.spawn(move || Worker::new(place, work).run()).map_err(Error::failed)?;
        Ok(Ledger(Arc::new(Handle { location, queue, keeps_trying: OnceLock::new() })))
    }

    /// Has `on_change` called, from another thread, after each change to [`Ledger::latest`]. Set
    /// before the first read, it also has a database announce the writes of other machines.
    pub fn listen(&self, on_change: impl Fn() + Send + Sync + 'static) {
        self.0.queue.listen(Box::new(on_change));
    }

    pub fn location(&self) -> &Location {
        &self.0.location
    }

    /// The ledger as it was last read. It never waits.
    pub fn latest(&self) -> Reading {
        self.0.queue.latest()
    }

    /// The ledger with every write that was made before the call. If the database is locked or slow,
    /// it is the last state that was read, and says so.
    pub fn read(&self) -> Reading {
        self.0.queue.read()
    }

    /// Has the ledger read again soon, since another process may have written it.
    pub fn invalidate(&self) {
        self.0.queue.request_read();
    }

    /// Applies `change` to the newest state while no other writer runs, and returns once that would
    /// survive a crash. If it fails, nothing is stored. If the origin's request has been carried out
    /// before, it is not run, and the earlier result comes back.
    pub fn transact<T: Serialize + DeserializeOwned>(
        &self,
        origin: Origin,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.submit(origin, change).wait()
    }

    /// Has [`Ledger::insist`] ask `keeps_trying` after each failure of the database. That should pause.
    pub fn outlast_outages(&self, keeps_trying: impl Fn(&Error) -> bool + Send + Sync + 'static) {
        self.0.keeps_trying.get_or_init(|| Box::new(keeps_trying));
    }

    /// As [`Ledger::transact`], but it is sent again while the database is away. It is stored at most once.
    pub fn insist<T: Serialize + DeserializeOwned>(
        &self,
        origin: Origin,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let Some(keeps_trying) = self.0.keeps_trying.get() else {
            return self.transact(origin, change);
        };
        let origin = Origin { request: Some(RequestId::parse(&random_id())?), ..origin };
        loop {
            match self.transact(origin.clone(), change.clone()) {
                Err(error) if is_outage(&error) && keeps_trying(&error) => {}
                outcome => return outcome,
            }
        }
    }

    /// Starts what [`Ledger::transact`] does. Transactions run in the order of their submission.
    pub fn submit<T: Serialize + DeserializeOwned>(
        &self,
        origin: Origin,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error> + Send + 'static,
    ) -> Pending<T> {
        let change = move |state: &mut LedgerState, now| {
            serde_json::to_value(change(state, now)?).map_err(Error::failed)
        };
        let progress = self.0.queue.submit(origin, Box::new(change));
        Pending { progress, queue: self.0.queue.clone(), reply: PhantomData }
    }

    /// The changes after a [`Reading::generation`], oldest first, as far as they are still kept.
    pub fn events_since(&self, generation: Generation) -> Result<Vec<Event>, Error> {
        self.ask("read", move |route| Ok(route.store()?.events_since(generation)?))
    }

    /// Runs `errand` on the ledger's thread, outside any transaction. `action` is for the message.
    fn ask<T: Send + 'static>(
        &self,
        action: &'static str,
        errand: impl FnOnce(&mut Route) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Error> {
        let (reply, answer) = mpsc::channel();
        self.0.queue.add_errand(Box::new(move |route| {
            // A caller that has given up does not listen.
            _ = reply.send(errand(route).map_err(|it| route.explain(it, action)));
        }));
        answer.recv().unwrap_or_else(|_| Err(thread_ended()))
    }
}

/// Whether it may pass with no change to the request.
pub fn is_outage(error: &Error) -> bool {
    use ErrorCode::{LedgerLocked, LedgerUnavailable, WriteUnconfirmed};
    matches!(error.code, LedgerLocked | LedgerUnavailable | WriteUnconfirmed)
}

impl<T: DeserializeOwned> Pending<T> {
    pub fn wait(self) -> Result<T, Error> {
        self.progress.iter().find_map(Self::outcome).unwrap_or_else(|| Err(thread_ended()))
    }

    /// Nothing if the database is locked or slow. The transaction then goes on waiting its turn.
    pub fn wait_unless_stalled(self) -> Option<Result<T, Error>> {
        if self.queue.is_delaying_writes() {
            return self.progress.try_iter().find_map(Self::outcome);
        }
        self.progress.recv_timeout(STALL_TIMEOUT).ok().and_then(Self::outcome)
    }

    fn outcome(progress: Progress) -> Option<Result<T, Error>> {
        match progress {
            Progress::Delayed => None,
            Progress::Done(reply) => {
                Some(reply.and_then(|it| T::deserialize(it).map_err(Error::failed)))
            }
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.queue.close();
    }
}

fn thread_ended() -> Error {
    Error::failed("Keelson has a bug: the thread that writes the ledger has ended")
}
