//! The one loop that owns the engine, and how it shares out its time.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use keelson_macros::decision;
use keelson_model::Error;

use crate::{
    engine::Engine,
    job::{Job, Moment, Origin, contain},
    mailbox::{Disk, Mail, Mailbox},
    session::canonical,
    turns::Turns,
    typing::{Rounds, Typing},
};

/// How long typists, or requests, are answered in a row before the loop looks for new mail.
const SLICE: Duration = Duration::from_millis(20);
/// However busy the typists keep it, editors that only listen get one part in so many of the time.
const LISTENERS_SHARE: u32 = 4;
/// After this long with no work, freed memory is unlikely to be needed again at once.
const PAUSE: Duration = Duration::from_secs(1);

struct MainLoop<'a> {
    engine: &'a mut Engine,
    mailbox: &'a Mailbox,
    typing: Typing,
    /// Each with the edits that it must see.
    turns: Turns<Origin, (Job, Vec<Rounds>)>,
    parked: Vec<(Job, Moment)>,
    /// Whether the engine is current.
    applied: Result<(), Error>,
}

/// Drains what has arrived, applies it as one batch, answers, publishes and repeats, so that no
/// worker's typing can starve another's query.
#[decision("one-loop", rev = 2)]
pub(crate) fn run(engine: &mut Engine, mailbox: &Arc<Mailbox>, release_memory: Option<fn()>) {
    let (typing, turns) = (Typing::new(mailbox.clone()), Turns::new());
    let mut this = MainLoop { engine, mailbox, typing, turns, parked: Vec::new(), applied: Ok(()) };
    let mut release_at = None::<Instant>;
    loop {
        let next = this.engine.next_publication();
        let pause = release_at.map(|at| at.saturating_duration_since(Instant::now()));
        let is_busy = this.has_request() || next == Some(Duration::ZERO);
        let mail = match is_busy {
            _ if this.typing.can_advance(this.engine) => {
                Some(mailbox.take_if_any().unwrap_or_default())
            }
            true => mailbox.take_if_any(),
            false => Some(
                mailbox.take([next, pause, this.engine.patience()].into_iter().flatten().min()),
            ),
        };
        if mail.as_ref().is_some_and(|mail| mail.is_closed) {
            return;
        }
        let had_work = is_busy || mail.as_ref().is_some_and(|mail| !mail.is_empty());
        let revision = this.engine.revision;
        this.turn(mail);
        if had_work || this.engine.revision != revision {
            release_at = release_memory.map(|_| Instant::now() + PAUSE);
        } else if release_at.take_if(|at| *at <= Instant::now()).is_some() {
            release_memory.into_iter().for_each(|release| this.on_every_thread(release));
        }
    }
}

impl MainLoop<'_> {
    fn turn(&mut self, mail: Option<Mail>) {
        let (started, has_mail) = (Instant::now(), mail.is_some());
        mail.into_iter().for_each(|mail| self.receive(mail));
        let slice_ends = Instant::now() + SLICE;
        attempt(|| self.engine.publish_to_typists(|| Instant::now() < slice_ends));
        let has_answered = self.answer();
        attempt(|| self.engine.settle());
        // Requests that are only postponed again must not wake each other for ever.
        if has_mail || has_answered {
            self.wake_parked();
        }

        let owed_until = Instant::now() + started.elapsed() / LISTENERS_SHARE;
        let is_busy = self.has_request()
            || self.typing.can_advance(self.engine)
            || self.engine.clients.is_any_waiting();
        let may_go_on = || Instant::now() < owed_until || !is_busy && !self.mailbox.has_mail();
        attempt(|| self.engine.publish_to_listeners(may_go_on));
    }

    fn receive(&mut self, mut mail: Mail) {
        let (jobs, disk) = (std::mem::take(&mut mail.jobs), std::mem::take(&mut mail.disk));
        let has_connections = !mail.connections.is_empty();
        let located = contain(|| self.follow_disk(disk, &jobs, has_connections));
        self.applied = contain(|| self.apply(mail)).and(located);
        if self.applied.is_err() {
            self.engine.watching.doubt_all(&mut self.engine.world);
        }
        self.turns.retain(|(job, _)| job.is_wanted());
        for job in jobs {
            let (world, Origin { client, directory, .. }) = (&self.engine.world, &job.origin);
            let here = directory.as_deref().and_then(|it| world.locate(&canonical(it)));
            let edits =
                self.typing.unapplied(*client, here.map(|(at, _)| &*world.worktrees[at].root));
            self.turns.push(job.origin.clone(), (job, edits));
        }
    }

    fn follow_disk(
        &mut self,
        disk: Disk,
        jobs: &[Job],
        has_connections: bool,
    ) -> Result<(), Error> {
        self.engine.looked_at = Instant::now();
        let Engine { watching, world, ledger, .. } = &mut *self.engine;
        // A request sees every write made before it, whether or not its event has arrived.
        let is_asked = !jobs.is_empty();
        let is_blind = is_asked && !watching.flush();
        let ledger_folder = ledger.directory();
        for Disk { paths, has_lost_events } in [disk, self.mailbox.take_disk()] {
            paths.iter().for_each(|path| watching.notice(world, path, &ledger_folder));
            if has_lost_events || is_blind {
                watching.doubt_all(world);
            }
        }
        watching.poll(world, is_asked);
        for directory in jobs.iter().filter_map(|job| job.origin.directory.as_deref()) {
            // A command also sees what another machine wrote before it, announced yet or not.
            ledger.doubt();
            watching.doubt_caller(world, &canonical(directory));
        }
        if has_connections {
            watching.doubt_git(world);
        }
        // A buffer can only be placed once its worktree is known.
        if world.git_doubts.is_empty() { Ok(()) } else { self.engine.refresh() }
    }

    fn apply(&mut self, mail: Mail) -> Result<(), Error> {
        for (client, caller, publish) in mail.connections {
            self.engine.connect(client, caller, publish);
        }
        for ((client, path), buffer) in mail.buffers {
            self.typing.receive(client, path, buffer);
        }
        for client in mail.disconnections {
            self.typing.forget(client);
            self.engine.disconnect(client);
        }
        self.typing.advance(self.engine, &mail.parsed);
        self.engine.refresh()?;
        self.engine.greet_clients();
        Ok(())
    }

    /// Runs requests for one slice of time. Returns whether any of them got its reply.
    fn answer(&mut self) -> bool {
        let (started, mut has_answered) = (Instant::now(), false);
        while started.elapsed() < SLICE
            && let Some((job, _)) = self.turns.pop(|(_, edits)| has_applied(&self.typing, edits))
        {
            if job.is_wanted() {
                let again = (job.run.0)(self.applied.clone().map(|()| &mut *self.engine));
                has_answered |= again.is_none();
                self.parked.extend(again.map(|(run, seen)| (Job { run, ..job }, seen)));
            }
        }
        has_answered
    }

    fn wake_parked(&mut self) {
        let is_due =
            |(job, seen): &mut (Job, Moment)| !job.is_wanted() || seen.has_passed(self.engine);
        for (job, _) in self.parked.extract_if(.., is_due) {
            self.turns.push(job.origin.clone(), (job, Vec::new()));
        }
    }

    /// An allocator keeps the pages of a thread that has nothing to do, whoever frees what is in them.
    fn on_every_thread(&self, run: fn()) {
        self.typing.on_parsers(run);
        self.engine.world.on_parsers(run);
        rayon::spawn_broadcast(move |_| run());
        run();
    }

    fn has_request(&self) -> bool {
        self.turns.has(|(_, edits)| has_applied(&self.typing, edits))
    }
}

fn has_applied(typing: &Typing, edits: &[Rounds]) -> bool {
    edits.iter().all(|rounds| typing.has_applied(rounds))
}

/// For work that nobody waits to hear the failure of.
fn attempt(work: impl FnOnce()) {
    _ = contain(|| {
        work();
        Ok(())
    });
}
