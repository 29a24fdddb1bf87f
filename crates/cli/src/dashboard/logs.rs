//! Reads a part of an agent's log, however long that is.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::Path,
};

use keelson_model::request::Action;
use serde::Serialize;

const PAGE_BYTES: u64 = 48 << 10;
const ACTION_BYTES: u64 = 8 << 10;

#[derive(Serialize)]
pub(super) struct LogPage {
    text: String,
    start: u64,
    end: u64,
    size: u64,
    /// Where the next page would end, unless that is the last.
    next_end: Option<u64>,
}

/// With no `end`, the last.
pub(super) fn page(path: &Path, end: Option<u64>) -> Option<LogPage> {
    read(path, end, PAGE_BYTES)
}

/// The last command that it ran, or else its last words.
pub(super) fn last_action(path: &Path) -> Option<Action> {
    let text = read(path, None, ACTION_BYTES)?.text;
    let session = Vec::from_iter(text.lines().rev().take_while(|it| !it.starts_with("=== ")));
    let line = session
        .iter()
        .find(|it| it.starts_with("$ "))
        .or(session.iter().find(|it| !it.trim().is_empty()))?;
    Some(Action { at: path.metadata().ok()?.modified().ok()?.into(), text: line.trim().to_owned() })
}

fn read(path: &Path, end: Option<u64>, length: u64) -> Option<LogPage> {
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    let size = file.metadata().ok()?.len();
    let end = end.unwrap_or(size).min(size);
    let start = end.saturating_sub(length);
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(end - start).read_to_end(&mut bytes).ok()?;
    let cut = bytes
        .iter()
        .position(|&it| it == b'\n')
        .map(|at| at + 1)
        .filter(|&at| start > 0 && at < bytes.len())
        .unwrap_or(0);
    let next_end = Some(end + length).filter(|&it| it < size);
    Some(LogPage {
        text: String::from_utf8_lossy(&bytes[cut..]).into_owned(),
        start: start + cut as u64,
        end,
        size,
        next_end,
    })
}
