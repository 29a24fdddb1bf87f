//! Threads that come and go with the work, and the signal that there may be more of it.

use std::{
    sync::{Arc, mpsc},
    time::Duration,
};

use keelson_index::Summary;
use keelson_model::Error;
use tokio::runtime;

/// After this long with no work, freed memory is unlikely to be needed again at once.
pub(crate) const IDLE_AFTER: Duration = Duration::from_secs(1);

/// Each job gets a thread, so none waits behind one that is stuck. Past this many, jobs queue.
const MAX_THREADS: usize = 512;

#[derive(Clone)]
pub(crate) struct ThreadPool(Arc<Runtime>);

/// It is only used for its pool of blocking threads.
struct Runtime(Option<runtime::Runtime>);

/// Wakes the scheduler. Calls that it has yet to notice count as one.
#[derive(Clone)]
pub(crate) struct Wakeup(mpsc::SyncSender<()>);

impl ThreadPool {
    pub(crate) fn new(name: &str, release_memory: Option<fn()>) -> Result<ThreadPool, Error> {
        let runtime = runtime::Builder::new_current_thread()
            .thread_name(name)
            .max_blocking_threads(MAX_THREADS)
            .thread_stack_size(Summary::STACK_BYTES)
            .thread_keep_alive(IDLE_AFTER)
            .on_thread_stop(move || release_memory.into_iter().for_each(|release| release()))
            .build();
        Ok(ThreadPool(Arc::new(Runtime(Some(runtime.map_err(Error::failed)?)))))
    }

    pub(crate) fn spawn(&self, job: impl FnOnce() + Send + 'static) {
        if let Runtime(Some(runtime)) = &*self.0 {
            runtime.spawn_blocking(job);
        }
    }
}

impl Drop for Runtime {
    /// Dropping it whole would wait for every job.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(runtime::Runtime::shutdown_background);
    }
}

impl Wakeup {
    pub(crate) fn new() -> (Wakeup, mpsc::Receiver<()>) {
        let (sender, receiver) = mpsc::sync_channel(1);
        (Wakeup(sender), receiver)
    }

    pub(crate) fn wake(&self) {
        self.0.try_send(()).ok();
    }
}
