//! Times edits one at a time. Each text ends in a comment of its own, so that none is in a cache.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{editor::Editor, sample::Edit};
use crate::support::varint_reader;

/// From each edit to the diagnostics of its own file.
pub(super) fn replay(editor: &mut Editor, edits: &[Edit]) -> Result<Vec<Duration>> {
    let mut latencies = Vec::new();
    for same_file in edits.chunk_by(|a, b| a.path == b.path) {
        let path = &same_file[0].path;
        editor.time(path, &same_file[0].before)?;
        for edit in same_file {
            latencies
                .push(editor.time(path, &format!("{}// Edit {}.\n", edit.after, latencies.len()))?);
        }
        editor.close(path)?;
    }
    Ok(latencies)
}

/// From an edit that types or deletes a twin, to the diagnostics of the worker who has the other.
pub(super) fn across(
    typist: &mut Editor,
    listener: &mut Editor,
    edits: &[Edit],
) -> Result<Vec<Duration>> {
    const TYPED: &str = "read_length_prefix";
    let is_product = |edit: &&Edit| edit.path.starts_with("src/") || edit.path.contains("/src/");
    let mut edits = edits.iter().filter(is_product).filter(|edit| !edit.path.contains("test"));
    let Some(Edit { path: heard_in, after, .. }) = edits.next() else { return Ok(Vec::new()) };
    let text = format!("{after}\n{}", varint_reader("decode_uvarint"));
    fs::write(listener.root.join(heard_in), &text)?;
    listener.time(heard_in, &text)?;

    let mut latencies = Vec::new();
    for Edit { path, before, after } in edits {
        typist.time(path, before)?;
        for (text, is_there) in
            [(format!("{after}\n{}", varint_reader(TYPED)), true), (format!("{after}\n"), false)]
        {
            let started = Instant::now();
            typist.set(path, &text)?;
            let heard = listener.wait(heard_in, |it| {
                it.at > started && it.diagnostics.to_string().contains(TYPED) == is_there
            })?;
            latencies.push(heard.at - started);
        }
        typist.close(path)?;
    }
    Ok(latencies)
}
