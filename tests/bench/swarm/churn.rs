//! Hooks and memory while workers edit, commit, rebase, come and go, and the base moves.

use std::{
    path::PathBuf,
    sync::{Mutex, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail};
use fastrand::Rng;

use super::{
    at_rest,
    lander::Lander,
    process,
    sample::{Sample, git},
    table::{self, median, memory_row, p95, time_row},
    team::Team,
};

/// How often each happens in a second, among all workers.
const SAVES: f64 = 20.0;
const COMMITS: f64 = 1.0;
const REBASES: f64 = 0.5;
const VISITS: f64 = 0.1;
const BASE_MOVES: f64 = 10.0;
const HOOKS: f64 = 2.0;
const QUIET_SECONDS: u64 = 30;

struct Churn<'a> {
    team: &'a Team<'a>,
    /// One for each worker, who does one thing at a time.
    turns: Vec<Mutex<()>>,
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [repository, worktrees, seconds] = arguments else {
        bail!("give a repository, a count and seconds")
    };
    let (sample, length) = (Sample::of(repository)?, Duration::from_secs(seconds.parse()?));
    let team = Team::of(&sample, worktrees.parse()?)?;
    let churn = Churn { team: &team, turns: team.roots.iter().map(|_| Mutex::default()).collect() };
    let server = sample.check_with_server()?;
    team.ensure_served()?;
    eprintln!("The server is process {server}.");
    let quiet = churn.hooks(length.min(Duration::from_secs(QUIET_SECONDS)))?;
    eprintln!("The churn begins.");
    let before = process::cpu_time(server)?;
    let (busy, counts) = churn.during(length)?;
    let cpu = process::cpu_time(server)? - before;

    table::header();
    let name = format!("Hook among {worktrees} churning worktrees, against quiet ones");
    time_row(&format!("{name}: median of {}", busy.len()), median(&busy), median(&quiet), "");
    time_row("The same: p95", p95(busy), p95(quiet), "5");
    let memory = || team.ensure_served().and_then(|()| at_rest(sample.check_with_server()?));
    let worn = memory()?;
    sample.stop_server()?;
    let restarted = Instant::now();
    sample.check_with_server()?;
    let restart = restarted.elapsed().as_secs();
    memory_row(
        &format!("Memory after {seconds} s, against a fresh server's"),
        worn,
        memory()?,
        "1.25",
    );
    let [saves, commits, rebases, visits, moves] = counts;
    println!(
        "\nThere were {saves} saves, {commits} commits, {rebases} rebases, {visits} worktrees \
         that came and went, and {moves} moves of the base. The server used {:.2} cores. A new one \
         took {restart} s to start.",
        cpu.as_secs_f64() / length.as_secs_f64()
    );
    Ok(())
}

impl Churn<'_> {
    /// Returns the hooks' times, and how often each other thing was done.
    fn during(&self, length: Duration) -> Result<(Vec<Duration>, [usize; 5])> {
        let (team, (committed, to_land)) = (self.team, mpsc::channel());
        let commit =
            |worker: usize| git(&team.roots[worker], &["commit", "-qam", "Work", "--allow-empty"]);
        let save = |worker, rng: &mut Rng| team.edit(worker, rng).map(drop);
        let hand_in = |worker, rng: &mut Rng| {
            commit(worker)?;
            if rng.bool() {
                _ = committed.send(worker);
            }
            Ok(())
        };
        let rebase = |worker, _: &mut Rng| {
            commit(worker)?;
            git(&team.roots[worker], &["rebase", "-q", "-X", "theirs", &team.base]).map(drop)
        };
        let mut visitor = None::<PathBuf>;
        let visit = move |rng: &mut Rng| {
            visitor.take().iter().try_for_each(|it| team.sample.remove_worktree(it))?;
            let name = format!("visitor-{}", rng.u32(..));
            let root = visitor.insert(team.sample.root.with_file_name(&name));
            git(
                &team.sample.root,
                &["worktree", "add", "-q", "-b", &name, &root.to_string_lossy(), &team.base],
            )?;
            team.sample.make_busy(root, rng.usize(..team.roots.len()))
        };
        let mut lander = Lander::start(team)?;
        let land = move |rng: &mut Rng| match to_land.try_recv() {
            Ok(worker) => {
                let _turn = self.turns[worker].lock();
                lander.land_branch(worker)
            }
            Err(_) => lander.land_edit(rng),
        };
        thread::scope(|scope| {
            let threads = [
                scope.spawn(|| self.by_workers(SAVES, length, save)),
                scope.spawn(|| self.by_workers(COMMITS, length, hand_in)),
                scope.spawn(|| self.by_workers(REBASES, length, rebase)),
                scope.spawn(|| repeat(VISITS, length, visit)),
                scope.spawn(|| repeat(BASE_MOVES, length, land)),
            ];
            let (hooks, mut counts) = (self.hooks(length)?, [0; 5]);
            for (count, thread) in counts.iter_mut().zip(threads) {
                *count = thread.join().map_err(|_| anyhow!("a worker failed"))??.len();
            }
            Ok((hooks, counts))
        })
    }

    fn hooks(&self, length: Duration) -> Result<Vec<Duration>> {
        self.by_workers(HOOKS, length, |worker, rng| self.team.time_hook(worker, rng))
    }

    fn by_workers<T>(
        &self,
        rate: f64,
        length: Duration,
        act: impl Fn(usize, &mut Rng) -> Result<T>,
    ) -> Result<Vec<T>> {
        repeat(rate, length, |rng| {
            let worker = rng.usize(..self.turns.len());
            let _turn = self.turns[worker].lock();
            act(worker, rng)
        })
    }
}

/// At random moments, so that no two activities keep step.
fn repeat<T>(
    rate: f64,
    length: Duration,
    mut act: impl FnMut(&mut Rng) -> Result<T>,
) -> Result<Vec<T>> {
    let (started, mut results) = (Instant::now(), Vec::new());
    let mut rng = Rng::with_seed(rate.to_bits() ^ length.as_secs());
    loop {
        let due = Duration::from_secs_f64((results.len() as f64 + rng.f64()) / rate);
        if due.max(started.elapsed()) >= length {
            return Ok(results);
        }
        thread::sleep(due.saturating_sub(started.elapsed()));
        results.push(act(&mut rng)?);
    }
}
