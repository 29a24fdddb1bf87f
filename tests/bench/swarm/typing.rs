//! A hundred editors, each in a busy worktree, that type at fixed rates.

use std::time::Duration;

use anyhow::{Result, bail};

use super::{
    Peer, WORKTREES, edits,
    load::Crowd,
    process,
    sample::Sample,
    table::{self, p95, time_row},
    team::Team,
};

const RATES: [u32; 5] = [100, 200, 400, 700, 1_000];
const SHORT_RUN: Duration = Duration::from_secs(5);

/// The highest rate is kept up for the given time.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [repository, seconds, jscpd @ ..] = arguments else {
        bail!("give a repository and seconds")
    };
    let (sample, seconds) = (Sample::of(repository)?, Duration::from_secs(seconds.parse()?));
    let peer =
        |jscpd: &String| edits::replay(&mut Peer::start(&sample, jscpd)?, sample.timed_files());
    let peer = jscpd.first().map(peer).transpose()?.map(p95);
    let team = Team::of(&sample, WORKTREES)?;
    let server = sample.check_with_server()?;
    let (mut crowd, mut slowest) = (Crowd::join(&sample, &team.roots)?, Duration::ZERO);
    eprintln!("The server is process {server}.");

    println!(
        "| Edits a second | Answered one by one | p95 | Server's CPU time for each answer |\n|---|---|---|---|"
    );
    for rate in RATES {
        let before = process::cpu_time(server)?;
        let typed =
            crowd.type_at(rate, if Some(&rate) == RATES.last() { seconds } else { SHORT_RUN })?;
        let cpu = (process::cpu_time(server)? - before) / typed.answered_alone as u32;
        let share = 100 * typed.answered_alone / typed.latencies.len();
        slowest = p95(typed.latencies);
        println!("| {rate} | {share}% | {} ms | {cpu:.1?} |", slowest.as_millis());
    }
    if let Some(peer) = peer {
        println!();
        table::header();
        time_row("At the highest rate, against jscpd's one editor: p95", slowest, peer, "1/5");
    }
    Ok(())
}
