//! How a lens's agent reports: it leaves a file in a folder, and the reviewing process answers.
//!
//! A lens must not reach the repository or the ledger, and sandboxes forbid sockets.

use std::{
    env, fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use keelson_model::{Error, ErrorCode, Usage};
use serde::{Deserialize, Serialize};

pub(super) const VARIABLE: &str = "KEELSON_REVIEW";
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const REPLY_TIMEOUT: Duration = Duration::from_mins(2);
const MAX_REPORT_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub enum Report {
    Finding {
        place: String,
        /// Where the agent stands.
        directory: PathBuf,
        priority: u8,
        text: String,
    },
    Usage {
        model: String,
        usage: Usage,
    },
    Done,
}

type Reply = Result<String, (ErrorCode, String)>;

/// From inside a lens. Returns what to tell its agent.
pub fn send(report: &Report) -> Result<String> {
    let folder = env::var_os(VARIABLE).map(PathBuf::from).context(
        "this command is for the agent of a review lens, and no review started this process. To \
         review a branch, run `keelson review BRANCH`",
    )?;
    let (file, path) = tempfile::NamedTempFile::new_in(&folder)
        .context("the review has ended, or its folder cannot be written")?
        .keep()?;
    serde_json::to_writer(file, report)?;
    fs::rename(&path, path.with_extension("report"))?;
    let started = Instant::now();
    loop {
        if let Ok(bytes) = fs::read(path.with_extension("reply")) {
            fs::remove_file(path.with_extension("reply"))?;
            return Ok(serde_json::from_slice::<Reply>(&bytes)?
                .map_err(|(code, message)| Error::new(code, message))?);
        }
        ensure!(
            folder.exists() && started.elapsed() < REPLY_TIMEOUT,
            "the review has ended, so this was not recorded"
        );
        thread::sleep(POLL_INTERVAL);
    }
}

/// Answers each report that is waiting.
pub(super) fn answer(
    folder: &Path,
    mut judge: impl FnMut(Report) -> Result<String, Error>,
) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_none_or(|it| it != "report") {
            continue;
        }
        let is_readable =
            path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_REPORT_BYTES);
        let report =
            is_readable.then(|| serde_json::from_slice(&fs::read(&path).ok()?).ok()).flatten();
        let reply =
            report.ok_or_else(|| Error::failed("the report is too long")).and_then(&mut judge);
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        serde_json::to_writer(&mut file, &Reply::from(reply.map_err(|it| (it.code, it.message))))?;
        fs::remove_file(&path)?;
        file.persist(path.with_extension("reply"))?;
    }
    Ok(())
}
