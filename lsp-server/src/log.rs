//! The server's log: its standard error, which for a detached server is a file of bounded size.

use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, Write},
    path::Path,
    time::SystemTime,
};

const MAX_BYTES: u64 = 1 << 20;

pub(crate) fn write(message: impl Display) {
    let now = humantime::format_rfc3339_seconds(SystemTime::now());
    _ = writeln!(io::stderr(), "{now} {message}");
}

/// For appending, so that the server goes on at the start of the file after a [`trim`].
pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Keeps the newer half of a log that has grown too large. It works on the file rather than in
/// [`write`], so that it also bounds what panics print.
pub(crate) fn trim(path: &Path) -> io::Result<()> {
    if fs::metadata(path)?.len() <= MAX_BYTES {
        return Ok(());
    }
    let text = fs::read(path)?;
    fs::write(path, &text[text.len().saturating_sub(MAX_BYTES as usize / 2)..])
}
