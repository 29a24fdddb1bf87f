//! The server's process: one for each repository, from its lock to its last connection.

use std::{
    fmt,
    fs::{self, File, Metadata},
    io::{self, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use keelson_engine::{Options, Repository};
use keelson_model::{Error, ErrorCode};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{net::UnixListener, task::JoinSet, time};

use crate::{
    address::Address,
    connection,
    host::Host,
    launch,
    lock::{FileLock, is_at},
    log,
    protocol::Build,
};

const HOUSEKEEPING: Duration = Duration::from_millis(500);

pub struct ServeOptions {
    pub state_dir: Option<PathBuf>,
    /// How long to go on with no client. With none, until stopped.
    pub idle_timeout: Option<Duration>,
    /// Leave the starter's session, and print a line on standard output once listening.
    pub is_detached: bool,
    /// As in [`Options`].
    pub release_memory: fn(),
}

/// Runs the server in this process, until it has a reason to end.
pub fn serve(repository: Repository, options: ServeOptions) -> Result<()> {
    if options.is_detached {
        // Otherwise Ctrl-C in the terminal that started it would end every worker's server.
        _ = rustix::process::setsid();
    }
    // Read now, before an upgrade can replace the file.
    Build::current();
    let address = Address::of(&repository)?;
    if let Some(running) = launch::greet(&address)? {
        let pid = running.pid();
        bail!(Error::new(
            ErrorCode::ServerRunning,
            format!("process {pid} already serves this repository; `keelson stop` ends it")
        ));
    }
    let _serving = FileLock::acquire(address.server_lock(), launch::TIMEOUT)?;
    allow_many_clients();
    address.remove_abandoned_neighbours();
    let identity = repository.identity().to_owned();
    let folder = File::open(&identity)?;
    let engine = Options {
        state_dir: options.state_dir.clone(),
        is_server: true,
        release_memory: Some(options.release_memory),
        ..Options::default()
    };
    let host = Host::start(repository, engine)?;

    connection::runtime()?.block_on(async {
        let socket = address.socket();
        _ = fs::remove_file(&socket);
        let listener = UnixListener::bind(&socket)
            .with_context(|| format!("cannot listen on {}", socket.display()))?;
        tracing::info!(
            "keelson {}, process {}, serves {} on {}",
            env!("CARGO_PKG_VERSION"),
            std::process::id(),
            identity.display(),
            socket.display()
        );
        if options.is_detached {
            _ = writeln!(io::stdout(), "listening");
        }
        let daemon = Daemon {
            socket: fs::metadata(&socket)?,
            connections: JoinSet::new(),
            idle_timeout: options.idle_timeout,
            address: &address,
            host,
            identity,
            folder,
        };
        daemon.run(listener).await;
        Ok(())
    })
}

/// Each takes a descriptor, and a shell's usual limit is 256 or 1,024.
fn allow_many_clients() {
    /// The most that macOS grants.
    const WANTED: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let granted = limit.maximum.map_or(WANTED, |it| it.min(WANTED));
    let current = limit.current.map(|it| it.max(granted));
    _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

struct Daemon<'a> {
    host: Host,
    address: &'a Address,
    socket: Metadata,
    identity: PathBuf,
    /// Kept open, so that a new repository at the same path cannot get the same inode.
    folder: File,
    idle_timeout: Option<Duration>,
    connections: JoinSet<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Stopped,
    Idle,
    RepositoryDeleted,
    SocketDeleted,
}

impl Daemon<'_> {
    async fn run(mut self, listener: UnixListener) {
        let end = self.accept(&listener).await;
        tracing::info!("ending, because {end}");
        if end != End::SocketDeleted {
            _ = fs::remove_file(self.address.socket());
        }
        drop(listener);
        self.host.stop();
        while self.connections.join_next().await.is_some() {}
        if end == End::RepositoryDeleted || log::is_uneventful(&self.address.log()) {
            _ = fs::remove_file(self.address.log());
        }
        if end == End::RepositoryDeleted {
            _ = fs::remove_file(log::older(&self.address.log()));
        }
    }

    async fn accept(&mut self, listener: &UnixListener) -> End {
        let mut housekeeping = time::interval(HOUSEKEEPING);
        let mut last_client = Instant::now();
        loop {
            tokio::select! {
                () = self.host.stopped() => return End::Stopped,
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) if self.has_repository() => {
                        self.connections.spawn(connection::serve(stream, self.host.clone()));
                    }
                    Ok(_) => {
                        // The client must find no socket when it is hung up on.
                        _ = fs::remove_file(self.address.socket());
                        return End::RepositoryDeleted;
                    }
                    Err(error) => {
                        // Most likely out of descriptors, which only a client's leaving cures.
                        tracing::warn!("cannot accept a client: {error}");
                        time::sleep(HOUSEKEEPING).await;
                    }
                },
                Some(_) = self.connections.join_next() => last_client = Instant::now(),
                _ = housekeeping.tick() => {
                    _ = log::rotate(&self.address.log());
                    if let Some(end) = self.reason_to_end(last_client) {
                        return end;
                    }
                }
            }
        }
    }

    fn reason_to_end(&self, last_client: Instant) -> Option<End> {
        let is_overdue = self.idle_timeout.is_some_and(|it| last_client.elapsed() > it);
        if !self.has_repository() {
            Some(End::RepositoryDeleted)
        } else if !is_at(&self.socket, &self.address.socket()) {
            Some(End::SocketDeleted)
        } else {
            (is_overdue && self.connections.is_empty()).then_some(End::Idle)
        }
    }

    fn has_repository(&self) -> bool {
        self.folder.metadata().is_ok_and(|it| is_at(&it, &self.identity))
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            End::Stopped => "a client asked",
            End::Idle => "it is idle",
            End::RepositoryDeleted => "the repository was deleted",
            End::SocketDeleted => "its socket was deleted",
        })
    }
}
