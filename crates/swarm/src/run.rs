//! `keelson run`: starts an agent for each task that is ready, and lands its work, until nothing is left.
//!
//! All that it must remember is in the ledger and on branches, so it can be killed at any point.

mod attempt;
mod branches;
mod crew;
mod log;
mod pool;
mod progress;
mod prompt;
mod scheduler;
mod shared;
mod spec;
mod summary;
mod worktree;

use std::{
    num::NonZeroU32,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use anyhow::{Context, Result, bail, ensure};
use keelson_coord::{
    spending,
    tasks::{Actor, specs},
};
use keelson_engine::landing::{base_of, config_at, open_ledger};
use keelson_macros::decision;
use keelson_model::{Budget, Error, ErrorCode, count, request::RunSummary};

pub use self::shared::Front;
use self::{
    crew::Crew, pool::Pool, scheduler::Scheduler, shared::Shared, spec::SpecFile, summary::Outset,
};
use crate::{control::Control, git::Git, land::LandCommand};

const MAX_JOBS: u32 = 256;

pub struct Run {
    pub spec: Option<PathBuf>,
    pub jobs: Option<NonZeroU32>,
    /// With no limit in it, the configuration's.
    pub budget: Budget,
    /// Setting it stops every agent, with its work saved.
    pub interrupted: Arc<AtomicBool>,
}

impl Run {
    /// Each mistake that can be seen beforehand is an error, and then nothing has changed.
    #[decision("runs")]
    pub fn run(self, front: Arc<dyn Front>) -> Result<RunSummary> {
        let LandCommand { repository, caller, options, .. } = front.landing(&|_| {})?;
        let directory = caller.directory.clone().context("cannot find the current directory")?;
        let (git, base) = (Git::new(&repository)?, base_of(&repository, &directory)?);
        let tip = git.base_tip(&base)?;
        let spec = self
            .spec
            .as_ref()
            .map(|path| SpecFile::read(&directory.join(path), &repository))
            .transpose()?;
        let config = config_at(&repository, tip)
            .with_context(|| format!("the keelson.toml of `{base}` has a mistake"))?;
        let budget = match self.budget {
            Budget { usd: None, tokens: None } => {
                Budget { usd: Some(config.run.budget), tokens: None }
            }
            given => given,
        };
        let jobs = self.jobs.unwrap_or(config.run.jobs).get();
        ensure!(jobs <= MAX_JOBS, "a run can have at most {MAX_JOBS} jobs");
        let crew = Crew::new(&git, (&base, tip), &config, &directory, budget)?;
        ensure!(
            git.text(&["var", "GIT_COMMITTER_IDENT"]).is_ok(),
            "git does not know who commits: set `user.name` and `user.email` with `git config`"
        );
        let ledger = open_ledger(&repository, &options, &caller)?;
        let state = ledger.latest().state;
        if spec.is_none() && state.tasks.is_empty() {
            bail!(
                "there is no task to run: give a specification, as in `keelson run SPEC.md`, or run `keelson task add`"
            );
        }
        if let Some(task) = caller.task {
            let message =
                format!("only a person may start a run, and you are the agent of task {task}");
            return Err(Error::new(ErrorCode::NotAllowed, message).into());
        }

        let pool = Pool::open(&git, &config.run, &|step| front.tell(step))?;
        let outset = Outset::new(&ledger.read(), tip);
        let shared = Arc::new(Shared {
            id: format!("{}-{}", outset.at.0, std::process::id()),
            control: Control::new(self.interrupted),
            jobs: jobs as usize,
            files: pool.files(),
            path: crate::agent::programs::path_with_keelson(&pool.files().join("bin"))?,
            agents_lock: pool.agents_lock(),
            front,
            git,
            base,
            config,
            budget,
            crew,
            ledger,
        });
        announce(&shared);
        let id = shared.id.clone();
        let person = Actor { worker: "keelson run".into(), started_for: None };
        let root = shared.transact(move |state, now| {
            spending::begin_run(state, &id, budget, now);
            spec.map(|it| specs::adopt(state, &person, &it.name, &it.text, now)).transpose()
        })?;
        spec::write_copies(&shared)?;

        let ended_by = Scheduler::new(shared.clone(), pool).work();
        let summary = outset.summary(&shared, root, ended_by?);
        let id = shared.id.clone();
        shared.apply(move |state, _| state.runs.update(&id, |run| run.has_ended = true))?;
        match shared.control.error() {
            Some(error) => bail!("{error}. The run has stopped, and the next carries on from here"),
            None => summary,
        }
    }
}

fn announce(Shared { front, config, budget, jobs, crew, .. }: &Shared) {
    front.tell(&crew.describe());
    front.tell(&format!(
        "this run has {budget}, {}, {} for a task and {} for a planner",
        count(*jobs, "job"),
        count(config.run.attempts.get() as usize, "attempt"),
        count(config.run.wakings.get() as usize, "waking")
    ));
}
