//! One line of progress on standard error, drawn only on a terminal.

use std::io::{self, IsTerminal, Write};

use keelson_engine::Progress;

const ERASE: &str = "\r\x1b[K";

/// Erases the line when it is dropped, since a reply can overtake the last report.
pub(crate) struct Line;

pub(crate) fn show(Progress { done, total }: Progress) {
    draw(&if done < total { format!("Indexing {done}/{total} files") } else { String::new() });
}

impl Drop for Line {
    fn drop(&mut self) {
        draw("");
    }
}

pub(crate) fn draw(text: &str) {
    let mut stderr = io::stderr();
    if stderr.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb") {
        _ = stderr.write_all(format!("{ERASE}{text}").as_bytes());
    }
}
