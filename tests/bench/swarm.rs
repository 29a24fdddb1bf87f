//! Keelson beside jscpd on one repository: scans, growth, and edits through real LSP connections. It
//! prints a table of `docs/reference/measurements.md`.

pub(crate) mod churn;
mod editor;
mod edits;
pub(crate) mod hook;
mod lander;
mod load;
pub(crate) mod many;
pub(crate) mod process;
mod sample;
pub(crate) mod stuck;
pub(crate) mod table;
mod team;
pub(crate) mod typing;

use std::{fs, path::Path, process::Command, time::Duration};

use anyhow::{Result, bail};

use self::{
    editor::Editor,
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
    if wants("edits") {
        edits(&sample, &Peer::measure(&sample, jscpd)?)?;
    }
    Ok(())
}

/// What jscpd's language server takes for one worktree.
struct Peer {
    small_edit: Duration,
    large_edit: Duration,
}

impl Peer {
    fn measure(sample: &Sample, jscpd: &str) -> Result<Peer> {
        let mut editor = Peer::start(sample, jscpd)?;
        let small_edit = p95(edits::replay(&mut editor, sample.timed_files())?);
        let large_edit = p95(edits::replay(&mut editor, [&sample.largest])?);
        Ok(Peer { small_edit, large_edit })
    }

    fn memory(sample: &Sample, jscpd: &str) -> Result<u64> {
        let mut editor = Peer::start(sample, jscpd)?;
        edits::replay(&mut editor, sample.small_files.first())?;
        process::resident(editor.pid())
    }

    fn start(sample: &Sample, jscpd: &str) -> Result<Editor> {
        Editor::start(
            Command::new(jscpd).args(["--lsp", "--lsp-analyses", "clones,ast"]),
            &sample.root,
        )
    }
}

fn scans(sample: &Sample, jscpd: &str) -> Result<()> {
    let mut scan = Command::new(jscpd);
    scan.args([".", "-f", "rust", "--similarity"]).current_dir(&sample.root);
    let peer = process::median(|| process::measure(&scan))?;
    let cold = process::median(|| first_check(sample, &sample.root))?;
    let warm = process::median(|| check(sample, &sample.root))?;
    time_row("`check` with no cache and no server: time", cold.time, peer.time, "1/5");
    memory_row("The same: peak memory", cold.peak, peer.peak, "1/5");
    time_row("`check` with the cache: time", warm.time, peer.time, "1/12");
    Ok(())
}

fn growth(sample: &Sample) -> Result<()> {
    let measure = |copies| {
        let root = sample.copies(copies)?;
        process::median(|| first_check(sample, &root))
    };
    let (one, ten) = (measure(1)?, measure(10)?);
    time_row("Ten copies of the code, against one: time", ten.time, one.time, "11");
    memory_row("The same: peak memory", ten.peak, one.peak, "11");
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

/// The server gives freed memory back once it has had a second with nothing to do.
fn at_rest(server: u32) -> Result<u64> {
    std::thread::sleep(Duration::from_secs(3));
    process::resident(server)
}
