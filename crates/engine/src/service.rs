//! The handle through which everything reaches the loop that owns the engine.

use std::{
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    time::Duration,
};

use keelson_index::Summary;
use keelson_model::{
    Error,
    request::{Caller, Request},
};
use keelson_workspace::{DiskEvent, Repository, Watcher};

use crate::{
    Buffer, ClientId, Editor, LedgerUrl, Published, Purpose,
    engine::Engine,
    job::{Job, Origin, Run, bug, contain},
    mailbox::Mailbox,
    main_loop,
    session::canonical,
    watching::Watching,
};

#[derive(Default)]
pub struct Options {
    pub state_dir: Option<PathBuf>,
    pub ledger: Option<LedgerUrl>,
    /// `status` reports this process as the server.
    pub is_server: bool,
    /// Follow the disk between requests.
    pub watch: bool,
    pub progress: Option<OnProgress>,
    /// Gives the system the memory that the calling thread has freed. Each of the engine's threads
    /// calls it once work has paused.
    pub release_memory: Option<fn()>,
}

pub(crate) type OnProgress = Box<dyn Fn(Progress) + Send + Sync>;

/// How many files of a large batch are indexed. The last report has `done == total`.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

/// Only [`Service::call`] blocks. Callbacks run on the loop's thread, and must not block either.
#[derive(Clone)]
pub struct Service(Arc<Handle>);

/// Dropping it cancels a request that has not been answered.
#[must_use]
pub struct Ticket {
    _alive: Arc<()>,
}

struct Handle {
    mailbox: Arc<Mailbox>,
    next_client: AtomicU64,
    /// Disconnects once the loop has dropped its watcher, if it has one.
    unwatched: Option<Mutex<mpsc::Receiver<()>>>,
}

impl Service {
    pub fn start(repository: Repository, options: Options) -> Result<Service, Error> {
        let mailbox = Arc::new(Mailbox::default());
        let (events, inbox) = (mailbox.clone(), mailbox.clone());
        let watcher =
            options.watch.then(|| Watcher::new(move |event| events.post_disk(event)).ok());
        let watching = Watching::new(watcher.flatten(), options.watch);
        let (is_watching, unwatched) = mpsc::channel();
        let unwatched = options.watch.then(|| Mutex::new(unwatched));
        let (news, listens) = (mailbox.clone(), options.watch);
        let release_memory = options.release_memory;
        let mut engine = Engine::open(repository, options, watching)?;
        if listens {
            engine.ledger.listen(move || news.post(|mail| mail.has_news = true));
        }
        let serve = move || {
            main_loop::run(&mut engine, &inbox, release_memory);
            drop((engine.watching, is_watching));
        };
        let thread =
            std::thread::Builder::new().name("engine".to_owned()).stack_size(Summary::STACK_BYTES);
        thread.spawn(serve).map_err(Error::failed)?;
        Ok(Service(Arc::new(Handle { mailbox, next_client: AtomicU64::new(0), unwatched })))
    }

    pub fn request<R: Request>(
        &self,
        client: Option<ClientId>,
        caller: Caller,
        request: R,
        reply: impl FnOnce(Result<R::Reply, Error>) + Send + 'static,
    ) -> Ticket {
        let origin =
            Origin { client, directory: caller.directory.clone(), worker: caller.worker.clone() };
        self.submit(origin, Run::of_request(client, caller, request, reply))
    }

    pub fn call<R: Request>(&self, caller: Caller, request: R) -> Result<R::Reply, Error> {
        let (sender, receiver) = mpsc::channel();
        let _ticket = self.request(None, caller, request, move |reply| drop(sender.send(reply)));
        receiver.recv().unwrap_or_else(|_| Err(bug()))
    }

    /// Adds an editor, which `publish` keeps informed.
    pub fn connect(
        &self,
        caller: Caller,
        publish: impl Fn(Published) + Send + 'static,
    ) -> ClientId {
        let client = ClientId(self.0.next_client.fetch_add(1, Ordering::Relaxed));
        self.0.mailbox.post(|mail| mail.connections.push((client, caller, Box::new(publish))));
        client
    }

    /// With no buffer, the file is closed.
    pub fn set_buffer(&self, client: ClientId, path: PathBuf, buffer: Option<Buffer>) {
        self.0.mailbox.post(|mail| drop(mail.buffers.insert((client, path), buffer)));
    }

    pub fn disconnect(&self, client: ClientId) {
        self.0.mailbox.post(|mail| mail.disconnections.push(client));
    }

    /// A client says that a file was written.
    pub fn touch(&self, path: PathBuf) {
        self.0.mailbox.post_disk(DiskEvent::Changed(canonical(&path)));
    }

    /// The reply is nothing for a file outside every worktree.
    pub fn ask<T: Send + 'static>(
        &self,
        client: ClientId,
        path: PathBuf,
        purpose: Purpose,
        question: impl FnOnce(&Editor<'_>) -> T + Send + 'static,
        reply: impl FnOnce(Option<T>) + Send + 'static,
    ) -> Ticket {
        let run = Run(Box::new(move |engine| {
            let ask = |engine: &Engine| engine.ask(client, &path, question);
            let answer = engine.and_then(|engine| {
                contain(|| match purpose {
                    Purpose::Reading => Ok(ask(engine)),
                    Purpose::Editing => engine.with_buffers(client, ask),
                })
            });
            reply(answer.ok().flatten());
            None
        }));
        self.submit(Origin { client: Some(client), directory: None, worker: None }, run)
    }

    fn submit(&self, origin: Origin, run: Run) -> Ticket {
        let alive = Arc::new(());
        self.0
            .mailbox
            .post(|mail| mail.jobs.push(Job { ticket: Arc::downgrade(&alive), origin, run }));
        Ticket { _alive: alive }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.mailbox.post(|mail| mail.is_closed = true);
        // The process may be about to exit, which would leave the watcher's temporary folder behind.
        if let Some(Ok(unwatched)) = self.unwatched.as_mut().map(Mutex::get_mut) {
            _ = unwatched.recv_timeout(Duration::from_secs(1));
        }
    }
}
