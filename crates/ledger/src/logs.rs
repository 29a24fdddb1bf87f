//! Agents' logs, which runners put in the database for other machines to read. They are no part of
//! the state that each process holds.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

use keelson_model::{Error, TaskId};

use crate::{Ledger, membership::random_id};

/// So much of a copy's end is fetched again, to see that it is still the same log.
const OVERLAP: u64 = 256;

/// Storing one twice is the same as storing it once.
#[derive(Clone)]
pub struct LogPart {
    key: String,
    text: String,
}

impl LogPart {
    pub fn new(task: TaskId, text: &str) -> LogPart {
        // PostgreSQL's text cannot hold a NUL.
        LogPart { key: key_prefix(task) + &random_id(), text: text.replace('\0', "\u{fffd}") }
    }
}

impl Ledger {
    /// A ledger in a file stores none.
    pub fn append_logs(&self, parts: Vec<LogPart>) -> Result<(), Error> {
        self.ask("write", move |route| {
            let parts = Vec::from_iter(parts.iter().map(|it| (&*it.key, &*it.text)));
            Ok(route.database()?.map_or(Ok(()), |it| it.append_logs(&parts))?)
        })
    }

    /// Brings the file at `copy` up to date with a task's log. Returns whether there is any.
    pub fn copy_log(&self, task: TaskId, copy: &Path) -> Result<bool, Error> {
        let failed = |error| Error::failed(format!("cannot write {}: {error}", copy.display()));
        let (file, start, end) = open_copy(copy).map_err(failed)?;
        let (start, bytes) = match self.read_log(task, start)? {
            bytes if bytes.starts_with(&end) => (start, bytes),
            _ => (0, self.read_log(task, 0)?),
        };
        let length = start + bytes.len() as u64;
        file.write_all_at(&bytes, start).and_then(|()| file.set_len(length)).map_err(failed)?;
        Ok(length > 0)
    }

    fn read_log(&self, task: TaskId, start: u64) -> Result<Vec<u8>, Error> {
        self.ask("read", move |route| {
            let log = route.database()?.map(|it| it.read_log(&key_prefix(task), start));
            Ok(log.transpose()?.unwrap_or_default())
        })
    }
}

/// The file, locked, with its last bytes and where those start.
fn open_copy(path: &Path) -> io::Result<(File, u64, Vec<u8>)> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path)?;
    file.lock()?;
    let length = file.metadata()?.len();
    let start = length.saturating_sub(OVERLAP);
    let mut end = vec![0; (length - start) as usize];
    file.read_exact_at(&mut end, start)?;
    Ok((file, start, end))
}

fn key_prefix(task: TaskId) -> String {
    format!("{:010}", task.0)
}
