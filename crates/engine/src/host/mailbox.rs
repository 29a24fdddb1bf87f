//! What waits for the host. It merges as it fills, so no flood of edits or events can grow it
//! beyond the files that exist, and a batch holds only each file's latest text.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Condvar, Mutex, PoisonError, mpsc},
    time::{Duration, Instant},
};

use keelson_index::File;
use keelson_model::{Error, lock, request::Caller};
use keelson_workspace::DiskEvent;
use rustc_hash::FxHashSet;

use crate::{
    client::{Buffer, ClientId},
    snapshot::Snapshot,
    world::Finished,
};

/// A checkout or a formatter writes many files in a row: a short wait makes them one batch.
const DEBOUNCE: Duration = Duration::from_millis(15);

const MAX_PATHS: usize = 10_000;

#[derive(Clone)]
pub(crate) struct Current {
    pub(crate) snapshot: Arc<Snapshot>,
    /// It has every write to the files before this, except in worktrees that are loading.
    pub(crate) read_at: Instant,
}

pub(crate) struct SyncRequest {
    /// An editor's own edits are applied first.
    pub(crate) client: Option<ClientId>,
    /// Canonical. Its worktree is read again, and waited for however long it loads.
    pub(crate) path: Option<PathBuf>,
    pub(crate) freshness: Freshness,
    /// Other worktrees are waited for until they have been loading for this long.
    pub(crate) timeout: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Freshness {
    /// Every worktree is current, and the caller's is read again whether or not it is watched.
    All,
    /// Likewise, unless there is a crowd of worktrees. Then it is as `Own`.
    Prompt,
    /// Only the caller's worktree is read again.
    Own,
    /// What the watcher has seen is enough.
    Watched,
    /// Likewise, with every open file as the editor has it. Otherwise one that nobody is typing in
    /// follows the disk, and an edit that is worked out from that would garble the buffer.
    Buffers,
}

pub(super) type SyncReply = mpsc::Sender<Result<Current, Error>>;

#[derive(Default)]
pub(super) struct Mailbox {
    mail: Mutex<Mail>,
    arrived: Condvar,
}

#[derive(Default)]
pub(super) struct Mail {
    pub(super) connections: Vec<(ClientId, Caller)>,
    pub(super) buffers: BTreeMap<(ClientId, PathBuf), Option<Buffer>>,
    /// The files of an editor's round of edits. The store holds them only weakly.
    pub(super) parsed: Vec<(ClientId, Vec<Arc<File>>)>,
    pub(super) answered: Vec<(ClientId, u64)>,
    pub(super) disconnections: Vec<ClientId>,
    pub(super) finished: Vec<Finished>,
    pub(super) syncs: Vec<(SyncRequest, SyncReply)>,
    pub(super) disk: Disk,
    /// The branches in the landing queue. A sync follows it.
    pub(super) queued: Option<Vec<String>>,
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct Disk {
    pub(super) paths: FxHashSet<PathBuf>,
    pub(super) has_lost_events: bool,
}

impl Mailbox {
    /// Once it is closed, mail is dropped.
    pub(super) fn post(&self, write: impl FnOnce(&mut Mail)) {
        let mut mail = lock(&self.mail);
        if !mail.is_closed {
            write(&mut mail);
        }
        drop(mail);
        self.arrived.notify_one();
    }

    pub(super) fn post_disk(&self, event: DiskEvent) {
        self.post(|mail| match event {
            DiskEvent::Changed(path) if mail.disk.paths.len() < MAX_PATHS => {
                mail.disk.paths.insert(path);
            }
            _ => mail.disk.has_lost_events = true,
        });
    }

    pub(super) fn close(&self) {
        self.post(|mail| *mail = Mail { is_closed: true, ..Mail::default() });
    }

    /// Waits for mail, for no longer than `timeout`, and takes all of it. Nothing once it is closed.
    pub(super) fn take(&self, timeout: Option<Duration>) -> Option<Mail> {
        let wait = |mail, limit, is_idle: fn(&mut Mail) -> bool| {
            let waited = self.arrived.wait_timeout_while(mail, limit, is_idle);
            waited.unwrap_or_else(PoisonError::into_inner).0
        };
        let timeout = timeout.unwrap_or(Duration::MAX);
        let mail = wait(lock(&self.mail), timeout, |it| it.is_empty());
        let mut mail = wait(mail, DEBOUNCE.min(timeout), |mail| !mail.is_urgent());
        (!mail.is_closed).then(|| std::mem::take(&mut *mail))
    }

    pub(super) fn take_disk(&self) -> Disk {
        std::mem::take(&mut lock(&self.mail).disk)
    }
}

impl Mail {
    pub(super) fn is_empty(&self) -> bool {
        !self.is_urgent() && self.disk.paths.is_empty() && !self.disk.has_lost_events
    }

    fn is_urgent(&self) -> bool {
        self.is_closed
            || !(self.syncs.is_empty() && self.finished.is_empty())
            || !(self.buffers.is_empty() && self.parsed.is_empty() && self.answered.is_empty())
            || !(self.connections.is_empty() && self.disconnections.is_empty())
    }
}
