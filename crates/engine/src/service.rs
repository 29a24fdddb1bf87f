//! The handle through which front ends reach an engine.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
};

use keelson_ledger::Ledger;
use keelson_model::{
    Cancellation, Error,
    request::{Caller, Request},
};
use keelson_workspace::Repository;

use crate::{
    client::{Buffer, ClientId, Published},
    editor::{self, Editor, Purpose},
    engine::Engine,
    handler::{Incoming, Outcome},
    handlers,
    host::{AnalysisHost, HostThread},
    ledger_setup,
    options::Options,
    panics::{bug, catch_panic},
    publisher::Publisher,
    reconciler::Reconciler,
    router::{QueueKey, Router, Task, Ticket},
    scheduler::Scheduler,
    threads::{ThreadPool, Wakeup},
};

/// Only [`Service::call`] blocks. Callbacks run on the engine's threads, and must not block either.
#[derive(Clone)]
pub struct Service(Arc<Handle>);

struct Handle {
    engine: Engine,
    publisher: Publisher,
    router: Router,
    wakeup: Wakeup,
    next_client: AtomicU64,
    /// The scheduler runs for as long as this lives.
    alive: Option<Arc<()>>,
    _host: HostThread,
}

impl Service {
    pub fn start(repository: Repository, options: Options) -> Result<Service, Error> {
        let Options { is_server, watch: is_watching, release_memory, .. } = options;
        let (wakeup, wakeups) = Wakeup::new();
        let ledger = Ledger::open(ledger_setup::location(&repository, &options))?;
        if is_watching {
            let wakeup = wakeup.clone();
            ledger.listen(move || wakeup.wake());
        }
        let (host, _host) =
            AnalysisHost::start(repository, options, ledger.clone(), wakeup.clone())?;

        // Requests wait for the other work, which must therefore never queue behind them.
        let threads = ThreadPool::new("background", release_memory)?;
        let router = Router::new(ThreadPool::new("request", release_memory)?, wakeup.clone());
        let reconciler = Reconciler::new(
            host.clone(),
            ledger.clone(),
            threads.clone(),
            wakeup.clone(),
            is_watching,
        );
        let engine = Engine { host, ledger, reconciler, is_server, is_watching };
        let publisher = Publisher::new(engine.clone(), threads, wakeup.clone());

        let scheduler = Scheduler {
            engine: engine.clone(),
            publisher: publisher.clone(),
            router: router.clone(),
        };
        let alive = Arc::new(());
        let service = Arc::downgrade(&alive);
        let thread = thread::Builder::new().name("scheduler".to_owned());
        thread.spawn(move || scheduler.run(&wakeups, &service)).map_err(Error::failed)?;
        let (next_client, alive) = (AtomicU64::new(0), Some(alive));
        Ok(Service(Arc::new(Handle {
            engine,
            publisher,
            router,
            wakeup,
            next_client,
            alive,
            _host,
        })))
    }

    pub fn new_client(&self) -> ClientId {
        ClientId(self.0.next_client.fetch_add(1, Ordering::Relaxed))
    }

    /// One client's requests for one caller are answered in order, except those that wait.
    pub fn request<R: Request>(
        &self,
        client: ClientId,
        caller: Caller,
        request: R,
        reply: impl FnOnce(Result<R::Reply, Error>) + Send + 'static,
    ) -> Ticket {
        let key =
            QueueKey { client, directory: caller.directory.clone(), worker: caller.worker.clone() };
        self.0
            .router
            .submit(key, request_task(self.0.engine.clone(), client, caller, request, reply))
    }

    pub fn call<R: Request>(&self, caller: Caller, request: R) -> Result<R::Reply, Error> {
        let (sender, receiver) = mpsc::channel();
        let reply = move |reply| drop(sender.send(reply));
        let _ticket = self.request(self.new_client(), caller, request, reply);
        receiver.recv().unwrap_or_else(|_| Err(bug()))
    }

    /// Makes a client an editor, which `publish` keeps informed.
    pub fn connect(
        &self,
        client: ClientId,
        caller: Caller,
        publish: impl Fn(Published) + Send + 'static,
    ) {
        self.0.publisher.subscribe(client, Box::new(publish));
        self.0.engine.host.connect(client, caller);
    }

    /// With no buffer, the file is closed.
    pub fn set_buffer(&self, client: ClientId, path: PathBuf, buffer: Option<Buffer>) {
        self.0.engine.host.set_buffer(client, path, buffer);
    }

    pub fn disconnect(&self, client: ClientId) {
        self.0.publisher.unsubscribe(client);
        self.0.engine.host.disconnect(client);
    }

    /// A client says that a file was written.
    pub fn touch(&self, path: &Path) {
        self.0.engine.host.touch(path);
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
        let engine = self.0.engine.clone();
        let task = Task(Box::new(move |cancellation| {
            let ask = || editor::ask(&engine, client, &path, purpose, cancellation, question);
            reply(catch_panic(ask).ok().flatten());
            None
        }));
        self.0.router.submit(QueueKey { client, directory: None, worker: None }, task)
    }
}

fn request_task<R: Request>(
    engine: Engine,
    client: ClientId,
    caller: Caller,
    request: R,
    reply: impl FnOnce(Result<R::Reply, Error>) + Send + 'static,
) -> Task {
    Task(Box::new(move |cancellation: &Cancellation| {
        let _span = tracing::debug_span!("request", method = R::METHOD).entered();
        let incoming = Incoming { engine: &engine, client, caller: &caller, cancellation };
        let answer = match catch_panic(|| handlers::dispatch(incoming, request)) {
            Ok(Outcome::Later(request, condition)) => {
                return Some((request_task(engine, client, caller, request, reply), condition));
            }
            Ok(Outcome::Now(answer)) => Ok(answer),
            Err(error) => Err(error),
        };
        let outcome = answer.as_ref().map_or_else(|error| error.code.name(), |_| "done");
        tracing::debug!(directory = ?caller.directory, worker = caller.worker, outcome, "answered");
        reply(answer);
        None
    }))
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.alive = None;
        self.wakeup.wake();
    }
}
