//! The time and memory of other processes, from GNU `time` and Linux's `/proc`.

use std::{
    fs,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

pub(crate) struct Usage {
    pub(crate) time: Duration,
    /// In bytes.
    pub(crate) peak: u64,
}

pub(crate) fn measure(command: &Command) -> Result<Usage> {
    let mut timed = Command::new("time");
    timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    timed.current_dir(command.get_current_dir().context("the command has no directory")?);
    let started = Instant::now();
    let output = timed.stdout(Stdio::null()).output().context("cannot run GNU time")?;
    let (time, log) = (started.elapsed(), String::from_utf8_lossy(&output.stderr));
    ensure!(matches!(output.status.code(), Some(0 | 1)), "{command:?} failed: {log}");
    Ok(Usage { time, peak: log.lines().last().unwrap_or_default().parse::<u64>()? * 1024 })
}

/// The run of three that took the middle time.
pub(crate) fn median(mut run: impl FnMut() -> Result<Usage>) -> Result<Usage> {
    let mut runs = [run()?, run()?, run()?];
    runs.sort_by_key(|usage| usage.time);
    let [_, middle, _] = runs;
    Ok(middle)
}

/// The resident bytes of a process, or of its largest descendant where it is only a launcher.
pub(crate) fn resident(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    let own = line.trim_end_matches("kB").trim().parse::<u64>()? * 1024;
    let children =
        fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    children.split_whitespace().try_fold(own, |most, child| Ok(most.max(resident(child.parse()?)?)))
}

/// User and system time of a running process, without its children.
pub(super) fn cpu_time(pid: u32) -> Result<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let fields = stat.rsplit_once(')').context("no name")?.1.split_whitespace();
    fields.skip(11).take(2).map(|ticks| Ok(TICK * ticks.parse()?)).sum()
}
