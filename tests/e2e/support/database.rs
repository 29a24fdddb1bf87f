//! A PostgreSQL server of the test's own, on loopback. It needs the server's programs on `PATH`.

use std::{
    fs,
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::Command,
};

use keelson_ledger::{Ledger, LedgerUrl, Location, Sharing};
use tempfile::TempDir;

use super::Run;

pub(crate) const PASSWORD: &str = "correct-horse-battery";

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// A commit would be lost in a crash, unless the client asks for better.
const SETTINGS: &str = "
    listen_addresses = '127.0.0.1'
    unix_socket_directories = ''
    shared_buffers = 32MB
    synchronous_commit = off
    wal_writer_delay = 10s
";

/// Its owner is the role `keelson`.
pub(crate) struct Database {
    folder: TempDir,
    port: u16,
    user: Option<u32>,
}

/// The server's processes stand still until it is dropped, as if the network had gone.
pub(crate) struct Silence(Vec<String>);

impl Database {
    pub(crate) fn new() -> Database {
        let database = Database::stopped();
        database.start();
        database
    }

    pub(crate) fn stopped() -> Database {
        let folder = TempDir::with_prefix("keelson-postgres-").unwrap();
        let user = (folder.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(folder.path(), user, user).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let database = Database { folder, port, user };
        database.write("password", PASSWORD);
        // SCRAM is slow in a debug build, so it is left to the test of TLS.
        database
            .run("initdb -D data -U keelson --pwfile password -A password -E UTF8 --no-locale -N");
        database.configure(&format!("{SETTINGS}\nport = {port}"));
        database
    }

    /// It takes effect at the next start.
    pub(crate) fn configure(&self, settings: &str) {
        let earlier = fs::read_to_string(self.path("data/postgresql.conf")).unwrap();
        self.write("data/postgresql.conf", &format!("{earlier}\n{settings}\n"));
    }

    pub(crate) fn start(&self) {
        self.run("pg_ctl start -D data -l log -w");
    }

    /// Ends it with no checkpoint, so that it must recover from its log.
    pub(crate) fn crash(&self) {
        self.run("pg_ctl stop -D data -m immediate -w");
    }

    pub(crate) fn fall_silent(&self) -> Silence {
        let backends =
            self.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'keelson'");
        let postmaster = fs::read_to_string(self.path("data/postmaster.pid")).unwrap();
        let processes = postmaster.lines().take(1).chain(backends.lines());
        let silence = Silence(processes.map(str::to_owned).collect());
        silence.signal("-STOP");
        silence
    }

    /// `parameters` end the URL's query, whose timeout suits a loaded machine.
    pub(crate) fn url(&self, parameters: &str) -> String {
        let (port, query) = (self.port, format!("connect_timeout=90&{parameters}"));
        format!("postgresql://keelson:{PASSWORD}@127.0.0.1:{port}/postgres?{query}")
    }

    /// The ledger that a clone with this state folder has at `url`.
    pub(crate) fn ledger(url: &str, state: &Path) -> Ledger {
        Ledger::open(Database::location(url, state)).unwrap()
    }

    pub(crate) fn location(url: &str, state: &Path) -> Location {
        let url = LedgerUrl::parse(url, |_| None).unwrap();
        let default_name = Box::new(|| Ok("default".to_owned()));
        Location::new(state, None).shared(Sharing { url, default_name })
    }

    #[track_caller]
    pub(crate) fn sql(&self, statement: &str) -> String {
        let mut psql = self.command("psql -XAtq -h 127.0.0.1 -U keelson -d postgres");
        psql.env("PGPASSWORD", PASSWORD).env("PGPORT", self.port.to_string());
        Run::of(psql.args(["-c", statement])).succeeds().stdout.trim_end().to_owned()
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, text: &str) {
        fs::write(self.path(path), text).unwrap();
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o600)).unwrap();
        chown(self.path(path), self.user, self.user).unwrap();
    }

    /// As the server's user, in its folder.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) {
        Run::of(&mut self.command(line)).succeeds();
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        _ = self.command("pg_ctl stop -D data -m immediate -w").output();
    }
}

impl Silence {
    fn signal(&self, signal: &str) {
        _ = Command::new("sh").args(["-c", "kill \"$@\"", "-", signal]).args(&self.0).output();
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        self.signal("-CONT");
    }
}
