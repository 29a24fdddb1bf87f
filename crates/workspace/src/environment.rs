//! The variables that a program which Keelson starts must not inherit.

use std::{env, process::Command};

/// Git sets these for its hooks, where they speak of the one worktree that is committing.
pub const GIT_VARIABLES: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Each holds the ledger's password or key, or says where that is.
pub const LEDGER_CREDENTIALS: [&str; 6] =
    ["KEELSON_LEDGER_URL", "PGPASSFILE", "PGPASSWORD", "PGSSLCERT", "PGSSLKEY", "PGSSLPASSWORD"];

/// None where no database holds the ledger, since such variables are then the user's own.
pub fn ledger_credentials() -> &'static [&'static str] {
    let has_database = env::var_os("KEELSON_LEDGER_URL").is_some_and(|it| !it.is_empty());
    if has_database { &LEDGER_CREDENTIALS } else { &[] }
}

/// Has a command inherit neither kind, whatever holds the ledger.
pub fn isolate(command: &mut Command) -> &mut Command {
    GIT_VARIABLES.iter().chain(&LEDGER_CREDENTIALS).fold(command, Command::env_remove)
}
