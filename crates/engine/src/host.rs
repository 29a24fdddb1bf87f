//! The analysis host: one thread that follows the disk, git and editors, and publishes snapshots.
//!
//! It runs no analyzer, takes no lock and never waits for the ledger. What could take long, such as
//! Cargo or a huge file, runs beside it.

mod editors;
mod mailbox;
mod main_loop;
mod sweeps;
mod typing;
mod watching;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use keelson_index::Summary;
use keelson_ledger::Ledger;
use keelson_model::{Error, lock, request::Caller};
use keelson_workspace::{DiskEvent, Repository, Watcher};

pub(crate) use self::mailbox::{Current, Freshness, SyncRequest};
use self::{mailbox::Mailbox, main_loop::MainLoop, watching::Watching};
use crate::{
    client::{Buffer, ClientId},
    options::Options,
    panics::bug,
    paths::canonical,
    threads::Wakeup,
    world::World,
};

#[derive(Clone)]
pub(crate) struct AnalysisHost {
    mailbox: Arc<Mailbox>,
    current: Arc<Mutex<Current>>,
}

/// The host's thread ends when this is dropped.
pub(crate) struct HostThread {
    mailbox: Arc<Mailbox>,
    /// Disconnects once the thread has dropped its watcher, if it has one.
    unwatched: Option<Mutex<mpsc::Receiver<()>>>,
}

impl AnalysisHost {
    /// It reads nothing before it is first asked. `ledger` is only told when its files have changed.
    pub(crate) fn start(
        repository: Repository,
        options: Options,
        ledger: Ledger,
        wakeup: Wakeup,
    ) -> Result<(AnalysisHost, HostThread), Error> {
        let Options { state_dir, is_server, watch, progress, release_memory, .. } = options;
        let mailbox = Arc::new(Mailbox::default());
        let (events, results) = (mailbox.clone(), mailbox.clone());
        let watcher = watch.then(|| Watcher::new(move |event| events.post_disk(event)));
        let watching = Watching::new(watcher, ledger);
        let on_finished = Arc::new(move |it| results.post(|mail| mail.finished.push(it)));
        let world = World::new(repository, state_dir.as_deref(), progress, Some(on_finished))?;

        let main_loop = MainLoop::new(world, watching, mailbox.clone(), wakeup, is_server);
        let host = AnalysisHost { mailbox: mailbox.clone(), current: main_loop.current() };
        let (is_watching, unwatched) = mpsc::channel();
        let run = move || {
            main_loop.run(release_memory);
            drop(is_watching);
        };
        let thread = thread::Builder::new().name("host".to_owned());
        thread.stack_size(Summary::STACK_BYTES).spawn(run).map_err(Error::failed)?;
        Ok((host, HostThread { mailbox, unwatched: watch.then(|| Mutex::new(unwatched)) }))
    }

    /// It never waits.
    pub(crate) fn latest(&self) -> Current {
        lock(&self.current).clone()
    }

    /// A snapshot with what was written and typed before the call.
    pub(crate) fn sync(&self, request: SyncRequest) -> Result<Current, Error> {
        let (reply, answer) = mpsc::channel();
        self.mailbox.post(|mail| mail.syncs.push((request, reply)));
        answer.recv().unwrap_or_else(|_| Err(bug()))
    }

    /// The next sync has these branches as workers. The names are sorted.
    pub(crate) fn follow_queue(&self, queued: Vec<String>) {
        self.mailbox.post(|mail| mail.queued = Some(queued));
    }

    pub(crate) fn connect(&self, client: ClientId, caller: Caller) {
        self.mailbox.post(|mail| mail.connections.push((client, caller)));
    }

    pub(crate) fn disconnect(&self, client: ClientId) {
        self.mailbox.post(|mail| mail.disconnections.push(client));
    }

    pub(crate) fn set_buffer(&self, client: ClientId, path: PathBuf, buffer: Option<Buffer>) {
        self.mailbox.post(|mail| drop(mail.buffers.insert((client, path), buffer)));
    }

    /// An editor has been sent the findings for so many of its edits, and more can be applied.
    pub(crate) fn note_answered(&self, client: ClientId, edits: u64) {
        self.mailbox.post(|mail| mail.answered.push((client, edits)));
    }

    pub(crate) fn touch(&self, path: &Path) {
        self.mailbox.post_disk(DiskEvent::Changed(canonical(path)));
    }
}

impl Drop for HostThread {
    fn drop(&mut self) {
        self.mailbox.close();
        // The process may be about to exit, which would leave the watcher's temporary folder behind.
        if let Some(unwatched) = &self.unwatched {
            lock(unwatched).recv_timeout(Duration::from_secs(1)).ok();
        }
    }
}
