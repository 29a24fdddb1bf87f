//! `keelson land`: queues branches, and works through the queue unless another process is doing so.

mod base;
mod batch_size;
mod chain;
mod gate;
mod hand_in;
mod lander;
mod queue;
mod reasons;
mod units;

use std::{
    fs::File,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use keelson_engine::{
    Options,
    landing::{Inspector, Submission, open_ledger, start_lander},
};
use keelson_exec::{Deadline, Lock};
use keelson_ledger::Ledger;
use keelson_model::{
    QueueEntry, list,
    request::{Caller, Land, Landings},
    stable_id,
};
use keelson_workspace::Repository;

pub(crate) use self::hand_in::Supervisor;
use self::{base::Base, gate::Gate, lander::Lander, queue::Queue};
use crate::{git::Git, review::Reviewer};

/// How soon a process that waits sees what the one at work has done.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// One process's access to a repository's queues.
pub struct LandCommand<'a> {
    pub repository: Repository,
    pub caller: Caller,
    pub options: Options,
    /// Hears of each step, as a line for a person.
    pub announce: &'a (dyn Fn(&str) + Sync),
}

impl LandCommand<'_> {
    /// With `waits`, it returns once each branch has ended or waits for someone. Otherwise another
    /// process lands them.
    pub fn land(&self, request: &Land, waits: bool) -> Result<Landings> {
        let ledger = open_ledger(&self.repository, &self.options, &self.caller)?;
        let Submission { base, entries, notes } =
            Submission::new(&self.repository, &self.caller, request, &ledger.latest().state)?;
        let mut queue = Queue::new(ledger, &base);
        notes.iter().for_each(|note| (self.announce)(note));
        self.warn_of_uncommitted_work(&entries)?;
        if request.dry_run {
            queue.pretend();
        }
        let entries = queue.enqueue(entries)?;
        if request.dry_run {
            let landings = self.with_lander(&base, queue, |lander| lander.rehearse(&entries))?;
            return Ok(Landings { landings, dry_run: true });
        }
        Ok(Landings { landings: self.see_through(&base, queue, entries, waits)?, dry_run: false })
    }

    /// Lands entries that are queued, or without `waits` leaves that to another process.
    fn see_through(
        &self,
        base: &str,
        queue: Queue,
        entries: Vec<QueueEntry>,
        waits: bool,
    ) -> Result<Vec<QueueEntry>> {
        if !waits {
            start_lander(&self.repository, self.directory(), base)?;
            return Ok(entries);
        }
        let (lock, announce) = (self.lock_file(base, "lander")?, self.announce);
        let (landings, has_work_left) = self.with_lander(base, queue, |lander| {
            let mut has_announced = false;
            while !lander.queue.outcomes(&entries)?.iter().all(QueueEntry::is_settled) {
                match Lock::try_acquire(&lock)? {
                    Some(lock) => {
                        lander.work(lock, &entries)?;
                        // A runner on another machine may hold the landing lease.
                        if !lander.queue.outcomes(&entries)?.iter().all(QueueEntry::is_settled) {
                            thread::sleep(POLL_INTERVAL);
                        }
                    }
                    None if std::mem::replace(&mut has_announced, true) => {
                        thread::sleep(POLL_INTERVAL)
                    }
                    None => announce("another process is landing the queue; waiting for it"),
                }
            }
            Ok((lander.queue.outcomes(&entries)?, lander.has_left_work()?))
        })?;
        if has_work_left {
            start_lander(&self.repository, self.directory(), base)?;
        }
        Ok(landings)
    }

    pub fn reviewer(&self) -> Reviewer<'_> {
        let LandCommand { repository, caller, options, announce } = self;
        Reviewer { repository, caller, options, announce: *announce }
    }

    /// Lands all that can land on `base`, once any process that is at work has ended.
    pub fn work_through_queue(self, base: &str) -> Result<()> {
        // One that is waiting already will see whatever this one would.
        let Some(standby) = Lock::try_acquire(&self.lock_file(base, "standby")?)? else {
            return Ok(());
        };
        let lock = Lock::acquire(
            &self.lock_file(base, "lander")?,
            "the landing queue",
            &Deadline::after(Duration::MAX),
            |_| {},
        )?;
        drop(standby);
        let queue = Queue::new(open_ledger(&self.repository, &self.options, &self.caller)?, base);
        self.with_lander(base, queue, |lander| lander.work(lock, &[]))
    }

    /// Lands what is queued for `base` each time that `await_work` returns true, with one warm index.
    /// With `may_retry`, that is asked after an error whether to go on.
    pub(crate) fn keep_landing(
        &self,
        base: &str,
        ledger: Ledger,
        mut await_work: impl FnMut() -> bool + Send,
        may_retry: Option<&(dyn Fn(&anyhow::Error) -> bool + Sync)>,
    ) -> Result<()> {
        let (lock, forever) = (self.lock_file(base, "lander")?, Deadline::after(Duration::MAX));
        self.with_lander(base, Queue::new(ledger, base), |lander| {
            lander.is_retried = may_retry.is_some();
            while await_work() {
                match lander.work(Lock::acquire(&lock, "the landing queue", &forever, |_| {})?, &[])
                {
                    Err(error) if may_retry.is_some_and(|it| it(&error)) => {}
                    outcome => outcome?,
                }
            }
            Ok(())
        })
    }

    fn with_lander<T: Send>(
        &self,
        base: &str,
        queue: Queue,
        work: impl FnOnce(&mut Lander<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        let journal = self.folder()?.join(format!("{}.update", stable_id([base])));
        let run = move || {
            let git = Git::new(&self.repository)?;
            let gate = Gate::new(
                queue.state_folder().join("gate"),
                git.directory().to_owned(),
                self.announce,
            );
            let base = Base::new(base, git.clone(), journal);
            let inspector =
                Inspector::new(self.repository.clone(), self.options.state_dir.as_deref())?;
            work(&mut Lander::new(git, base, queue, inspector, gate, self.announce))
        };
        thread::scope(|scope| {
            let thread = thread::Builder::new()
                .name("lander".to_owned())
                .stack_size(keelson_merge::STACK_BYTES);
            thread
                .spawn_scoped(scope, run)?
                .join()
                .map_err(|_| anyhow!("Keelson has a bug, at the place named above"))?
        })
    }

    fn warn_of_uncommitted_work(&self, entries: &[QueueEntry]) -> Result<()> {
        let checkouts = self.repository.checkouts()?;
        let is_own = |id: &_, branch: Option<&String>| {
            entries.iter().any(|it| it.checkout == *id && Some(&it.branch) == branch)
        };
        for checkout in checkouts.iter().filter(|it| is_own(&it.id, it.branch.as_ref())) {
            let paths = Git::new(&self.repository)?.uncommitted_paths(&checkout.root)?;
            if !paths.is_empty() {
                let paths = list(paths.iter().map(|path| String::from_utf8_lossy(path)));
                (self.announce)(&format!(
                    "your uncommitted changes to {paths} are left out: only commits are merged"
                ));
            }
        }
        Ok(())
    }

    /// Every process of this clone finds the same, whatever its `KEELSON_STATE_DIR`.
    fn lock_file(&self, base: &str, role: &str) -> Result<PathBuf> {
        let path = self.folder()?.join(format!("{}.{role}", stable_id([base])));
        if !path.exists() {
            File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
        }
        Ok(path)
    }

    fn folder(&self) -> Result<PathBuf> {
        let folder = self.repository.default_state_dir().join("landing");
        let made = self.repository.create_state_folder(&folder);
        made.with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    fn directory(&self) -> &Path {
        self.caller.directory.as_deref().unwrap_or(self.repository.identity())
    }
}
