//! Runs a command in a process of its own, since the server never runs a branch's code or an agent.

use std::{ffi::OsString, process::Stdio};

use keelson_model::{Error, ErrorCode};
use serde::{Deserialize, de::DeserializeOwned};

use crate::query::QueryContext;

#[derive(Deserialize)]
struct Failure {
    error: Cause,
}

#[derive(Deserialize)]
struct Cause {
    code: ErrorCode,
    message: String,
}

/// As the caller, in the caller's worktree. Returns the JSON that it prints.
pub(super) fn run<T: DeserializeOwned>(
    query: &QueryContext,
    arguments: &[OsString],
) -> Result<T, Error> {
    let mut process = keelson_exec::keelson_in(&query.worktree().root).map_err(Error::failed)?;
    process.arg("--format=json").arg(format!("--as={}", query.worker));
    process.args((!query.setup.is_server).then_some("--no-server"));
    let output = process.args(arguments).stdin(Stdio::null()).output().map_err(Error::failed)?;
    if let Ok(Failure { error }) = serde_json::from_slice(&output.stdout) {
        return Err(Error::new(error.code, error.message));
    }
    serde_json::from_slice(&output.stdout)
        .map_err(|_| Error::failed(String::from_utf8_lossy(&output.stderr).trim()))
}

/// In the form that takes any value, even one that starts with a dash.
pub(super) fn option(name: &str, value: Option<impl Into<OsString>>) -> Option<OsString> {
    let mut option = OsString::from(format!("--{name}="));
    option.push(value?.into());
    Some(option)
}
