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

/// It holds no more than one server's start and end, and is not worth keeping.
pub(crate) fn is_uneventful(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text.lines().count() <= 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trimmed_log_keeps_its_end_and_its_writer() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("log");
        let mut log = open(&path).unwrap();
        write!(log, "{}newest", "old\n".repeat(MAX_BYTES as usize / 4)).unwrap();
        trim(&path).unwrap();
        write!(log, ", next").unwrap();

        let text = fs::read_to_string(&path).unwrap();
        assert!(text.len() < MAX_BYTES as usize && text.ends_with("old\nnewest, next"));
    }
}
