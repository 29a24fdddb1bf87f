//! Keelson's own binary, for work that runs in a process of its own.

use std::{
    env, io,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use keelson_workspace::GIT_VARIABLES;

/// `keelson -C DIRECTORY`, with this process's ledger.
pub fn keelson_in(directory: &Path) -> io::Result<Command> {
    let mut command = Command::new(own_binary()?);
    command.arg("-C").arg(directory);
    // It may start elsewhere, where a relative path would have another meaning.
    command.envs(state_dir()?.map(|it| ("KEELSON_STATE_DIR", it)));
    // It works for everyone, and not for the agent that happened to start it.
    command.env_remove("KEELSON_TASK");
    for name in GIT_VARIABLES {
        command.env_remove(name);
    }
    Ok(command)
}

pub fn own_binary() -> io::Result<&'static Path> {
    // Asked once: after an upgrade, the system names the deleted file and not its replacement.
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    let binary = env::current_exe()?;
    Ok(BINARY.get_or_init(|| binary))
}

/// `KEELSON_STATE_DIR`, unless it is unset or empty.
pub fn state_dir() -> io::Result<Option<PathBuf>> {
    let given = env::var_os("KEELSON_STATE_DIR").filter(|it| !it.is_empty());
    given.map(std::path::absolute).transpose()
}

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
