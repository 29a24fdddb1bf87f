//! The host's thread: it takes what has arrived, applies it as one batch, and publishes a snapshot.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use keelson_macros::decision;
use keelson_model::{Error, lock};
use keelson_workspace::Fetcher;

use super::{
    editors::{Editors, lay_over},
    mailbox::{Current, Disk, Freshness, Mail, Mailbox, SyncReply, SyncRequest},
    sweeps::Sweeps,
    typing::{Rounds, Typing},
    watching::Watching,
};
use crate::{
    client::ClientId,
    panics::catch_panic,
    snapshot::{Snapshot, Troubles},
    threads::{IDLE_AFTER, Wakeup},
    world::{Branches, Extent, World},
};

pub(super) struct MainLoop {
    world: World,
    watching: Watching,
    editors: Editors,
    typing: Typing,
    sweeps: Sweeps,
    mail_taken_at: Instant,
    /// Only a server fetches.
    is_server: bool,
    fetcher: Option<Fetcher>,
    mailbox: Arc<Mailbox>,
    waiting: Vec<WaitingSync>,
    /// The world has changed since the last snapshot.
    is_snapshot_stale: bool,
    current: Arc<Mutex<Current>>,
    wakeup: Wakeup,
}

struct WaitingSync {
    request: SyncRequest,
    reply: SyncReply,
    /// The edits that it must see.
    edits: Vec<Rounds>,
    /// What starts to load after this was written after the request.
    known_by: Instant,
    /// It must see every write before this, in any worktree.
    needs_writes_before: Option<Instant>,
}

impl MainLoop {
    pub(super) fn new(
        mut world: World,
        watching: Watching,
        mailbox: Arc<Mailbox>,
        wakeup: Wakeup,
        is_server: bool,
    ) -> MainLoop {
        let editors = Editors::default();
        let snapshot = Arc::new(world.snapshot(editors.states(), Troubles::default()));
        MainLoop {
            world,
            watching,
            editors,
            typing: Typing::new(mailbox.clone()),
            sweeps: Sweeps::default(),
            mail_taken_at: Instant::now(),
            is_server,
            fetcher: None,
            mailbox,
            waiting: Vec::new(),
            is_snapshot_stale: false,
            current: Arc::new(Mutex::new(Current { snapshot, read_at: Instant::now() })),
            wakeup,
        }
    }

    pub(super) fn current(&self) -> Arc<Mutex<Current>> {
        self.current.clone()
    }

    #[decision("analysis-host")]
    pub(super) fn run(mut self, release_memory: Option<fn()>) {
        let (mut release_at, mut retry_at) = (None::<Instant>, None::<Instant>);
        loop {
            let deadline = [release_at, retry_at, self.next_slice_at(), self.typing.has_room_at]
                .into_iter()
                .flatten()
                .min();
            let timeout = deadline.map(|at| at.saturating_duration_since(Instant::now()));
            let timeout = timeout.into_iter().chain(self.watching.poll_interval()).min();
            let Some(mail) = self.mailbox.take(timeout) else { return };

            let (had_mail, revision) = (!mail.is_empty(), self.latest().snapshot.revision);
            let applied = self.apply(mail);
            retry_at = self.answer_syncs(&applied);
            if self.next_slice_at().is_some_and(|at| at <= Instant::now()) {
                let swept = self.sweep();
                retry_at = self.answer_syncs(&swept);
            }
            if had_mail || self.latest().snapshot.revision != revision {
                release_at = release_memory.map(|_| Instant::now() + IDLE_AFTER);
            } else if release_at.take_if(|at| *at <= Instant::now()).is_some() {
                release_memory.into_iter().for_each(|release| self.on_every_thread(release));
            }
        }
    }

    fn apply(&mut self, mut mail: Mail) -> Result<(), Error> {
        self.mail_taken_at = Instant::now();
        let (mut syncs, disk) = (std::mem::take(&mut mail.syncs), std::mem::take(&mut mail.disk));
        for (request, _) in syncs.iter_mut().filter(|(it, _)| it.freshness == Freshness::Prompt) {
            self.sweeps.pause_for_hook(self.mail_taken_at);
            (request.freshness, request.timeout) = match self.world.is_crowded() {
                true => (Freshness::Own, Duration::ZERO),
                false => (Freshness::All, request.timeout),
            };
        }
        mail.finished.drain(..).for_each(|finished| self.world.take_in(finished));
        if let Some(queued) = mail.queued.take() {
            self.is_snapshot_stale |= self.world.follow_queue(queued);
        }
        let has_connections = !mail.connections.is_empty();
        let followed = catch_panic(|| self.follow_disk(disk, &syncs, has_connections));
        let applied = catch_panic(|| self.follow_editors(mail)).and(followed);
        let is_current = !self.world.is_crowded() || !self.world.is_behind();
        let outcome = self.conclude(applied, is_current.then_some(self.mail_taken_at));

        for (request, reply) in syncs {
            let own = request.path.as_deref().filter(|_| request.freshness == Freshness::All);
            let here = own.and_then(|path| self.world.locate(path));
            let root = here.map(|(at, _)| &*self.world.worktrees[at].root);
            self.waiting.push(WaitingSync {
                edits: self.typing.unapplied(request.client, root),
                known_by: Instant::now(),
                needs_writes_before: (request.freshness != Freshness::Own)
                    .then_some(self.mail_taken_at),
                request,
                reply,
            });
        }
        outcome
    }

    fn next_slice_at(&self) -> Option<Instant> {
        let read_at = Some(lock(&self.current).read_at);
        let is_awaited = self.waiting.iter().any(|it| it.needs_writes_before > read_at);
        self.sweeps.due_at(&self.world, is_awaited)
    }

    fn sweep(&mut self) -> Result<(), Error> {
        let (started, extent) = (Instant::now(), self.sweeps.next_extent());
        let swept = catch_panic(|| self.refresh(extent));
        let swept = self.conclude(swept, None).inspect_err(|_| self.sweeps.note_failure());
        if swept.is_ok()
            && let Some(read_at) =
                self.sweeps.note_slice(&mut self.world, self.mail_taken_at, started.elapsed())
        {
            self.publish(Some(read_at));
        }
        swept
    }

    /// Publishes what has been applied, even if that was not all.
    fn conclude(
        &mut self,
        applied: Result<(), Error>,
        read_at: Option<Instant>,
    ) -> Result<(), Error> {
        let published = catch_panic(|| {
            self.publish(read_at);
            Ok(())
        });
        applied.and(published).inspect_err(|error| {
            tracing::warn!(%error, "cannot read the repository");
            self.watching.invalidate_all(&mut self.world);
            self.is_snapshot_stale = true;
        })
    }

    fn follow_disk(
        &mut self,
        disk: Disk,
        syncs: &[(SyncRequest, SyncReply)],
        has_connections: bool,
    ) -> Result<(), Error> {
        let MainLoop { watching, world, .. } = self;
        // A request sees every write made before it, whether or not its event has arrived.
        let needs_all = syncs.iter().any(|(it, _)| it.freshness != Freshness::Own);
        let is_unsure = needs_all && !watching.flush();
        for Disk { paths, has_lost_events } in [disk, self.mailbox.take_disk()] {
            watching.notice(world, &paths);
            if has_lost_events || is_unsure {
                watching.invalidate_all(world);
            }
        }
        watching.poll(world, needs_all);
        let mut has_stranger = has_connections;
        for (SyncRequest { path, freshness, .. }, _) in syncs {
            if let (Some(path), Freshness::All | Freshness::Own) = (path, freshness) {
                let is_thorough = *freshness == Freshness::All || !world.is_crowded();
                has_stranger |= !watching.invalidate_caller(world, path, is_thorough);
            }
        }
        if has_stranger {
            watching.invalidate_git(world);
        }
        // A buffer can only be placed once its worktree is known.
        let is_due = !world.stale_git.is_empty() && (has_stranger || !world.is_crowded());
        if is_due { self.refresh(Extent::Git) } else { Ok(()) }
    }

    fn follow_editors(&mut self, mail: Mail) -> Result<(), Error> {
        let MainLoop { world, editors, typing, .. } = self;
        for (client, caller) in mail.connections {
            editors.connect(client, caller);
        }
        for ((client, path), buffer) in mail.buffers {
            typing.receive(client, path, buffer);
        }
        for (client, edits) in mail.answered {
            editors.note_answered(client, edits);
        }
        for client in mail.disconnections {
            typing.forget(client);
            editors.disconnect(world, client);
        }
        for &(client, _) in &mail.parsed {
            typing.finish_round(client, world, editors);
        }
        typing.start_rounds(world, editors);
        self.refresh(Extent::Urgent)
    }

    /// Where the worktrees are few, it applies everything that has been marked stale.
    fn refresh(&mut self, in_a_crowd: Extent) -> Result<(), Error> {
        let extent = if self.world.is_crowded() { in_a_crowd } else { Extent::All };
        loop {
            self.is_snapshot_stale |= self.world.refresh(extent)?;
            // What changed in a folder before its watch began shows only in another scan.
            if !self.watching.extend(&mut self.world) || extent != Extent::All {
                return Ok(());
            }
        }
    }

    /// `read_at` is the time before which every write is now known, if that has moved on.
    fn publish(&mut self, read_at: Option<Instant>) {
        self.follow_fetch_interval();
        let (troubles, Current { mut snapshot, read_at: earlier }) =
            (self.troubles(), self.latest());
        let read_at = read_at.map_or(earlier, |it| it.max(earlier));
        let is_stale = std::mem::take(&mut self.is_snapshot_stale)
            | self.editors.take_has_changed()
            || troubles != snapshot.saved.troubles;
        if is_stale {
            snapshot = Arc::new(self.world.snapshot(self.editors.states(), troubles));
        }
        // The old snapshot may take a while to free, which must not happen under the lock.
        let _old = std::mem::replace(&mut *lock(&self.current), Current { snapshot, read_at });
        if is_stale {
            self.wakeup.wake();
        }
    }

    /// Returns when some of the rest stop waiting for other worktrees.
    fn answer_syncs(&mut self, applied: &Result<(), Error>) -> Option<Instant> {
        let (current, now, mut retry_at) = (self.latest(), Instant::now(), None::<Instant>);
        for sync in std::mem::take(&mut self.waiting) {
            let (SyncRequest { client, path, freshness, timeout }, saved) =
                (&sync.request, &current.snapshot.saved);
            let earlier = saved.loading.iter().filter(|it| it.since <= sync.known_by);
            let others_until = earlier.map(|it| it.since + *timeout).max().filter(|&at| at > now);
            let is_ready = others_until.is_none()
                && sync.needs_writes_before <= Some(current.read_at)
                && !path.as_deref().is_some_and(|path| saved.is_loading(path))
                && sync.edits.iter().all(|rounds| self.typing.has_applied(rounds));
            if applied.is_ok() && !is_ready {
                retry_at = retry_at.into_iter().chain(others_until).min();
                self.waiting.push(sync);
                continue;
            }
            let snapshot = applied.clone().and_then(|()| match (client, freshness) {
                (Some(client), Freshness::Buffers) => catch_panic(|| self.with_buffers(*client)),
                _ => Ok(current.snapshot.clone()),
            });
            sync.reply.send(snapshot.map(|snapshot| Current { snapshot, ..current })).ok();
        }
        retry_at
    }

    /// A snapshot for one editor alone, which is never published.
    fn with_buffers(&mut self, client: ClientId) -> Result<Arc<Snapshot>, Error> {
        let behind = self.editors.behind_disk(&self.world, client);
        if behind.is_empty() {
            return Ok(self.latest().snapshot);
        }
        behind.iter().for_each(|file| lay_over(&mut self.world, client, &file.real, Some(file)));
        let troubles = self.troubles();
        let snapshot = self
            .refresh(Extent::Urgent)
            .map(|()| self.world.snapshot(self.editors.states(), troubles));
        behind.iter().for_each(|file| lay_over(&mut self.world, client, &file.real, None));
        self.refresh(Extent::Urgent).and(snapshot).map(Arc::new)
    }

    /// Keeps a server fetching as often as `keelson.toml` says. The watcher sees what a fetch brings.
    fn follow_fetch_interval(&mut self) {
        let host = Branches::host(&self.world.worktrees);
        let wanted = host.and_then(|it| it.settings.config.fetch_every);
        let wanted = wanted.filter(|_| self.is_server && self.world.repository().is_git());
        if wanted != self.fetcher.as_ref().map(Fetcher::interval) {
            self.fetcher = wanted.map(|it| Fetcher::start(self.world.repository().clone(), it));
        }
    }

    fn troubles(&self) -> Troubles {
        let mut unseen = self.world.troubles().unseen;
        unseen.extend(self.fetcher.iter().flat_map(Fetcher::failures));
        Troubles { unseen, unwatched: self.watching.trouble() }
    }

    fn latest(&self) -> Current {
        lock(&self.current).clone()
    }

    /// An allocator keeps the pages of a thread that has nothing to do, whoever frees what is in them.
    fn on_every_thread(&self, run: fn()) {
        self.typing.on_parsers(run);
        self.world.store().on_parsers(run);
        rayon::spawn_broadcast(move |_| run());
        run();
    }
}
