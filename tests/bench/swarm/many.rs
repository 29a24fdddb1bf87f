//! Memory and hooks among very many worktrees, and what a commit on the base does to a hook.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fastrand::Rng;

use super::{
    Peer, at_rest,
    lander::Lander,
    sample::Sample,
    table::{self, median, memory_row, p95, time_row},
    team::Team,
};

const HOOKS: usize = 40;
const PAUSE: Duration = Duration::from_millis(300);

struct Costs {
    start: Duration,
    memory: u64,
    hook: Duration,
}

/// Each count is also compared with the one before it.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [repository, jscpd, counts @ ..] = arguments else {
        bail!("give a repository, jscpd and counts")
    };
    let (peer, mut earlier) =
        (Peer::memory(&Sample::of(repository)?, jscpd)?, None::<(&String, Costs)>);
    table::header();
    for count in counts {
        let costs = measure(&Team::of(&Sample::of(repository)?, count.parse()?)?, peer)?;
        if let Some((fewer, before)) = earlier {
            time_row(
                &format!("{count} worktrees, against {fewer}: a server's start"),
                costs.start,
                before.start,
                "",
            );
            time_row("The same: a hook", costs.hook, before.hook, "");
            memory_row("The same: memory", costs.memory, before.memory, "");
        }
        earlier = Some((count, costs));
    }
    Ok(())
}

fn measure(team: &Team<'_>, peer_memory: u64) -> Result<Costs> {
    let (count, started) = (team.roots.len(), Instant::now());
    let server = team.sample.check_with_server()?;
    team.ensure_served()?;
    let (start, memory) = (started.elapsed(), at_rest(server)?);
    eprintln!("The server is process {server}.");
    memory_row(
        &format!("Memory with {count} worktrees of five changed files"),
        memory,
        peer_memory,
        "1",
    );

    let (mut rng, mut lander) = (Rng::with_seed(0), Lander::start(team)?);
    let mut hooks = |moves_base: bool| {
        let hook = |_| {
            std::thread::sleep(PAUSE);
            if moves_base {
                lander.land_edit(&mut rng)?;
            }
            team.time_hook(rng.usize(..count), &mut rng)
        };
        (0..HOOKS).map(hook).collect::<Result<Vec<_>>>()
    };
    let (quiet, moved) = (hooks(false)?, hooks(true)?);
    let hook = median(&quiet);
    time_row(
        "Hook among them just after a commit on the base, against a quiet one: median",
        median(&moved),
        hook,
        "3",
    );
    time_row("The same: p95", p95(moved), p95(quiet), "3");
    Ok(Costs { start, memory, hook })
}
