//! Keelson beside jscpd on one repository: scans, edits through real LSP connections, a hundred
//! worktrees, and load. It prints a table of `docs/reference/measurements.md`.

mod editor;
mod edits;
pub(crate) mod hook;
mod load;
pub(crate) mod process;
mod sample;
pub(crate) mod stuck;
pub(crate) mod table;

use std::{fs, path::Path, process::Command, time::Duration};

use anyhow::{Result, bail};

use self::{
    editor::Editor,
    load::Crowd,
    process::Usage,
    sample::Sample,
    table::{memory_row, p95, time_row},
};

const WORKTREES: usize = 100;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [repository, jscpd, parts @ ..] = arguments else { bail!("give a repository and jscpd") };
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|it| it == part);
    let sample = Sample::of(repository)?;
    table::header();
    if wants("scans") {
        scans(&sample, jscpd)?;
    }
    if wants("growth") {
        growth(&sample)?;
    }
    if wants("edits") || wants("load") {
        let peer = Peer::measure(&sample, jscpd)?;
        if wants("edits") {
            edits(&sample, &peer)?;
        }
        if wants("load") {
            crowd(&sample, &peer)?;
        }
    }
    Ok(())
}

/// What jscpd's language server takes for one worktree.
struct Peer {
    small_edit: Duration,
    large_edit: Duration,
    memory: u64,
}

impl Peer {
    fn measure(sample: &Sample, jscpd: &str) -> Result<Peer> {
        let mut command = Command::new(jscpd);
        let mut editor =
            Editor::start(command.args(["--lsp", "--lsp-analyses", "clones,ast"]), &sample.root)?;
        let small_edit = p95(edits::replay(&mut editor, sample.timed_files())?);
        let memory = process::resident(editor.pid())?;
        let large_edit = p95(edits::replay(&mut editor, [&sample.largest])?);
        Ok(Peer { small_edit, large_edit, memory })
    }
}

fn scans(sample: &Sample, jscpd: &str) -> Result<()> {
    let mut scan = Command::new(jscpd);
    scan.args([".", "-f", "rust", "--similarity"]).current_dir(&sample.root);
    let peer = process::median(|| process::measure(&scan))?;
    let cold = process::median(|| first_check(sample, &sample.root))?;
    let warm = process::median(|| check(sample, &sample.root))?;
    time_row("`check` with no cache and no server: time", cold.time, peer.time, "1/3");
    memory_row("The same: peak memory", cold.peak, peer.peak, "1/3");
    time_row("`check` with the cache: time", warm.time, peer.time, "1/12");
    Ok(())
}

fn growth(sample: &Sample) -> Result<()> {
    let measure = |copies| {
        let root = sample.copies(copies)?;
        process::median(|| first_check(sample, &root))
    };
    let (one, ten) = (measure(1)?, measure(10)?);
    time_row("Ten copies of the code, against one: time", ten.time, one.time, "12");
    memory_row("The same: peak memory", ten.peak, one.peak, "12");
    Ok(())
}

fn first_check(sample: &Sample, root: &Path) -> Result<Usage> {
    _ = fs::remove_dir_all(sample.state_dir());
    check(sample, root)
}

fn check(sample: &Sample, root: &Path) -> Result<Usage> {
    process::measure(sample.keelson(root).args(["check", "--no-server"]))
}

fn edits(sample: &Sample, peer: &Peer) -> Result<()> {
    let (one, other) = (sample.worktree("typist")?, sample.worktree("listener")?);
    let (mut typist, mut listener) = (sample.editor(&one)?, sample.editor(&other)?);
    let small = p95(edits::replay(&mut typist, sample.timed_files())?);
    time_row("Edit to own diagnostics, files up to 2,000 lines", small, peer.small_edit, "1/40");
    let large = p95(edits::replay(&mut typist, [&sample.largest])?);
    let lines = sample.largest.versions[0].lines().count();
    time_row(&format!("The same in the {lines}-line file"), large, peer.large_edit, "1/8");
    let across = p95(edits::across(&mut typist, &mut listener, &sample.small_files)?);
    time_row("Edit to another worker's diagnostics", across, peer.small_edit, "1/10");
    let replay = || edits::replay(&mut typist, sample.timed_files());
    let flooded = p95(edits::during_flood(&mut listener, &sample.largest, replay)?);
    time_row("Edit to own diagnostics while another editor floods", flooded, peer.small_edit, "");
    drop((typist, listener));
    sample.stop_server()?;
    [one, other].iter().try_for_each(|root| sample.remove_worktree(root))
}

fn crowd(sample: &Sample, peer: &Peer) -> Result<()> {
    let mut main = sample.editor(&sample.root)?;
    let server = sample.check_with_server()?;
    let alone = at_rest(server)?;
    let roots: Vec<_> = (0..WORKTREES).map(|at| sample.busy_worktree(at)).collect::<Result<_>>()?;
    let mut crowd = Crowd::join(sample, &roots)?;
    sample.check_with_server()?;
    let joined = process::resident(server)?;
    memory_row("Memory with 100 worktrees of five changed files", joined, peer.memory, "1/2");

    let (mut memory, mut latencies) = (Vec::new(), Vec::new());
    for _ in 0..4 {
        latencies.extend(crowd.type_at(200, Duration::from_secs(15))?.latencies);
        memory.push(process::resident(server)?);
    }
    time_row("100 editors, 200 edits a second for a minute", p95(latencies), peer.small_edit, "1");
    memory_row("Memory after that minute, against after 15 s", memory[3], memory[0], "level");
    let across = p95(edits::across(&mut main, crowd.last_editor()?, &sample.small_files)?);
    time_row("Edit to another worker's diagnostics, among 100", across, peer.small_edit, "");
    let rates = [50, 100, 200, 300, 400, 800, 1600];
    let typed: Vec<_> =
        rates.iter().map(|&it| crowd.type_at(it, Duration::from_secs(6))).collect::<Result<_>>()?;

    drop(crowd);
    roots.iter().try_for_each(|root| sample.remove_worktree(root))?;
    sample.check_with_server()?;
    let left = at_rest(server)?;
    memory_row("Memory once those worktrees are gone, against before", left, alone, "");
    table::rates(rates.into_iter().zip(typed));
    Ok(())
}

/// The server gives freed memory back once it has had a second with nothing to do.
fn at_rest(server: u32) -> Result<u64> {
    std::thread::sleep(Duration::from_secs(3));
    process::resident(server)
}
