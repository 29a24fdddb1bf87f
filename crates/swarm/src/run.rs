//! `keelson run`: starts an agent for each task that is ready, and lands its work, until nothing is left.
//!
//! All that it must remember is in the ledger and on branches, so it can be killed at any point.

mod attempt;
mod branches;
mod crew;
mod heartbeat;
mod log;
mod outages;
mod pool;
mod progress;
mod prompt;
mod scheduler;
mod shared;
mod spec;
mod summary;
mod worktree;

use std::{
    collections::BTreeSet,
    num::NonZeroU32,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use anyhow::{Context, Result, bail, ensure};
use keelson_coord::{
    Runner, runners,
    tasks::{Actor, specs},
};
use keelson_engine::landing::{base_of, config_at, open_ledger};
use keelson_ledger::{Origin, Reading};
use keelson_macros::decision;
use keelson_model::{
    Budget, CheckoutId, Config, Error, ErrorCode, count, list, request::RunSummary,
};
use keelson_workspace::CommitId;

pub use self::shared::Front;
use self::{
    crew::Crew, heartbeat::Heartbeat, outages::Outages, pool::Pool, scheduler::Scheduler,
    shared::Shared, spec::SpecFile, summary::Outset,
};
use crate::{
    agent::programs, control::Control, git::Git, land::LandCommand, task_branches::TaskBranches,
};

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
        let ledger = open_ledger(&repository, &options, &caller)?;
        let state = ledger.latest().state;
        let is_pooled = state.is_shared && config_of(&git, &base)?.1.land.push;
        let remote = is_pooled.then(|| TaskBranches::of(&git, &base)).transpose()?;
        remote.iter().try_for_each(|it| it.fetch(None))?;
        let spec = self
            .spec
            .as_ref()
            .map(|path| SpecFile::read(&directory.join(path), &repository))
            .transpose()?;
        let (tip, config) = config_of(&git, &base)?;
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
        let path = programs::path_with_keelson(&pool.files().join("bin"))?;
        crew.require_reachable(&pool.files(), &path)?;

        let id = format!("{}-{:x}", ledger.latest().now.0, fastrand::u32(..));
        let runner = Runner {
            machine: keelson_exec::host_name(),
            checkout: CheckoutId::worktree("main"),
            lease_ms: config.run.lease.as_millis() as u64,
            is_lander: true,
            ..Runner::default()
        };
        let (own_id, own) = (id.clone(), runner.clone());
        let (run, root) = ledger.transact(Origin::housekeeping("run"), move |state, now| {
            let run = runners::join(state, &own_id, own, (budget, is_pooled), now)?;
            spec.iter().try_for_each(|it| it.require_same_as_others(state, now))?;
            let person = Actor { worker: "keelson run".into(), started_for: None };
            let root = spec.map(|it| specs::adopt(state, &person, &it.name, &it.text, now));
            Ok((run, root.transpose()?))
        })?;
        let status = ledger.latest().state.runs.get(&run).cloned().unwrap_or_default();

        let (control, teller) = (Arc::new(Control::new(self.interrupted)), front.clone());
        let outages = Arc::new(Outages::new(control.clone(), move |line| teller.tell(line)));
        if state.is_shared {
            let outages = outages.clone();
            ledger.outlast_outages(move |error| outages.wait_after(error));
        }
        let shared = Arc::new(Shared {
            heartbeat: Heartbeat::new(id, Runner { run: run.clone(), ..runner }, ledger.clone()),
            id: run,
            jobs: jobs as usize,
            files: pool.files(),
            agents_lock: pool.agents_lock(),
            budget: status.budget,
            control,
            outages,
            remote,
            path,
            front,
            git,
            base,
            config,
            crew,
            ledger,
        });
        announce(&shared);
        let summary = shared.heartbeat.during(|| {
            spec::write_copies(&shared)?;
            let ended_by = Scheduler::new(shared.clone(), pool).work()?;
            Outset { at: status.started_at, base: tip }.summary(&shared, root, ended_by)
        });
        match shared.control.error() {
            Some(error) => bail!("{error}. The run has stopped, and the next carries on from here"),
            None => summary?,
        }
    }
}

fn config_of(git: &Git, base: &str) -> Result<(CommitId, Arc<Config>)> {
    let tip = git.base_tip(base)?;
    let config = config_at(&git.repository, tip);
    Ok((tip, config.with_context(|| format!("the keelson.toml of `{base}` has a mistake"))?))
}

fn announce(Shared { front, config, budget, jobs, crew, ledger, .. }: &Shared) {
    front.tell(&crew.describe());
    let Reading { state, now, .. } = ledger.latest();
    let others = runners::live(&state, now).filter(|it| it.checkout.is_in_another_clone());
    let others = BTreeSet::from_iter(others.map(|it| &it.machine));
    if !others.is_empty() {
        front.tell(&format!(
            "it joins the run on {}, and shares its budget in place of its own",
            list(others)
        ));
    }
    front.tell(&format!(
        "this run has {budget}, {}, {} for a task and {} for a planner",
        count(*jobs, "job"),
        count(config.run.attempts.get() as usize, "attempt"),
        count(config.run.wakings.get() as usize, "waking")
    ));
}
