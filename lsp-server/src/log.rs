//! The file of bounded size that a detached server has as its standard error, and so logs to.

use std::{
    fs::{self, File},
    io::{self, Seek, SeekFrom},
    path::{Path, PathBuf},
};

const MAX_BYTES: u64 = 1 << 20;

/// For appending, so that the server goes on at the start of the file after a [`rotate`].
pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Moves a log that has grown too large to its [`older`] file. It copies and does not rename, since
/// the log is the server's standard error, where panics print too.
pub(crate) fn rotate(path: &Path) -> io::Result<()> {
    let length = fs::metadata(path)?.len();
    if length <= MAX_BYTES {
        return Ok(());
    }
    let mut log = File::options().read(true).write(true).open(path)?;
    log.seek(SeekFrom::Start(length.saturating_sub(2 * MAX_BYTES)))?;
    // On a full disk the copy fails, and emptying the log matters all the more.
    _ = File::create(older(path)).and_then(|mut older| io::copy(&mut log, &mut older));
    log.set_len(0)
}

pub(crate) fn older(path: &Path) -> PathBuf {
    path.with_extension("log.1")
}

/// It holds no more than one server's start and end, and is not worth keeping.
pub(crate) fn is_uneventful(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text.lines().count() <= 2)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_rotated_log_keeps_its_past_and_its_writer() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("server.log");
        let mut log = open(&path).unwrap();
        for round in ["old\n", "new\n"] {
            let text = round.repeat(MAX_BYTES as usize / 4 + 1);
            write!(log, "{text}").unwrap();
            rotate(&path).unwrap();
            assert!(fs::read_to_string(older(&path)).unwrap() == text);
        }
        write!(log, "next").unwrap();
        rotate(&path).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "next");
    }
}
