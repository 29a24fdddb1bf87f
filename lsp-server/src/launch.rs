//! Finds a repository's server, starts it, replaces it and stops it.

use std::{
    io::{self, BufRead, BufReader},
    os::unix::net::UnixStream,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use keelson_engine::Repository;

use crate::{Client, address::Address, lock::FileLock, log};

/// How long another process may take to start or stop a server, on a busy machine.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);

/// The server that is running, if any.
pub fn connect(repository: &Repository) -> Result<Option<Client>> {
    greet(&Address::of(repository)?)
}

/// A server at least as new as this binary. `serve` is the command that runs a detached one.
pub fn connect_or_start(repository: &Repository, serve: Command) -> Result<Client> {
    let address = Address::of(repository)?;
    if let Some(client) = greet(&address)?.filter(|it| !it.is_outdated()) {
        return Ok(client);
    }
    let _starting = FileLock::acquire(address.start_lock(), TIMEOUT)?;
    match greet(&address)? {
        Some(client) if client.is_outdated() => end(client, &address)?,
        Some(client) => return Ok(client),
        None => {}
    }
    spawn(serve, &address)?;
    greet(&address)?
        .with_context(|| format!("the server did not start; see {}", address.log().display()))
}

/// Returns once the server has ended, with the id that its process had.
pub fn stop(repository: &Repository) -> Result<Option<u32>> {
    let address = Address::of(repository)?;
    // Holding this keeps a successor from taking the lock that `end` waits for.
    let _stopping = FileLock::acquire(address.start_lock(), TIMEOUT)?;
    let Some(client) = greet(&address)? else { return Ok(None) };
    let pid = client.pid();
    end(client, &address)?;
    Ok(Some(pid))
}

/// Whether the last server ended on purpose and has no successor. One that dies leaves its socket.
pub(crate) fn was_stopped(repository: &Repository) -> Result<bool> {
    let address = Address::of(repository)?;
    let _no_replacement_under_way = FileLock::acquire(address.start_lock(), TIMEOUT)?;
    Ok(!address.socket().exists())
}

pub(crate) fn greet(address: &Address) -> Result<Option<Client>> {
    let socket = address.socket();
    let stream = match UnixStream::connect(&socket) {
        Ok(stream) => stream,
        Err(error) if is_absence(&error) => return Ok(None),
        Err(error) => return Err(error).context(format!("cannot open {}", socket.display())),
    };
    match Client::greet(stream) {
        Ok(client) => Ok(Some(client)),
        // A server on its way out hangs up on those who had just got through.
        Err(_) if UnixStream::connect(&socket).is_err() => Ok(None),
        Err(error) => Err(error),
    }
}

/// A killed server leaves its socket behind, which refuses connections.
fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused)
}

fn end(client: Client, address: &Address) -> Result<()> {
    let pid = client.pid();
    client.request_stop()?;
    let ended = FileLock::acquire(address.server_lock(), TIMEOUT);
    ended.map(drop).with_context(|| format!("the server, process {pid}, did not stop"))
}

/// Returns once the server has said that it listens, or has ended.
fn spawn(mut serve: Command, address: &Address) -> Result<()> {
    // The server outlives its starter, so it must hold neither its folder nor its pipes.
    serve.current_dir("/").stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = serve.stderr(log::open(&address.log())?).spawn()?;
    let announcement = child.stdout.take().context("the server has no standard output")?;
    let (announced, wait) = mpsc::channel();
    thread::spawn(move || {
        _ = announced.send(BufReader::new(announcement).read_line(&mut String::new()));
        _ = child.wait();
    });
    ensure!(wait.recv_timeout(TIMEOUT).is_ok(), "the server is taking too long to start");
    Ok(())
}
