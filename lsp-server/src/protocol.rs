//! What Keelson adds to LSP, beside the requests in `keelson_model::request`.

use std::{env, fs, sync::LazyLock};

use keelson_model::{Error, ErrorCode, Timestamp, request::Caller};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_lsp_server::jsonrpc;

/// Ends the server. It concerns the daemon and not the engine, so it is no engine request.
pub(crate) const STOP: &str = "keelson/stop";

/// Stands in for a message that could not be read, so that the session can say so.
pub(crate) const UNREADABLE: &str = "$/keelson/unreadable";

/// The command of every code lens.
pub(crate) const SHOW_LOCATIONS: &str = "keelson.showLocations";
/// Its argument is a `WorkspaceEdit`, which the server asks the client to apply.
pub(crate) const APPLY_FIX: &str = "keelson.applyFix";

/// LSP's `RequestFailed`.
pub(crate) const REQUEST_FAILED: i32 = -32803;

/// A client's `initializationOptions`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct SessionOptions {
    #[serde(flatten)]
    pub(crate) caller: Caller,
    /// The client is no editor: it opens no documents and wants no diagnostics.
    #[serde(default)]
    pub(crate) requests_only: bool,
    /// The client shows its reader only errors, and only their messages.
    #[serde(default)]
    pub(crate) errors_only: bool,
    /// The client may still show what it pulled from an earlier server.
    #[serde(default)]
    pub(crate) resumes: bool,
}

/// The server's `capabilities.experimental.keelson`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Greeting {
    pub(crate) pid: u32,
    pub(crate) build: Build,
}

/// Orders binaries by release, and those of one release by when they were built.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Build {
    version: Vec<u64>,
    modified: Timestamp,
}

impl Build {
    /// Read once, since an upgrade replaces the file under a running server.
    pub(crate) fn current() -> &'static Build {
        static CURRENT: LazyLock<Build> = LazyLock::new(|| {
            let numbers = env!("CARGO_PKG_VERSION").split(['.', '-']);
            let modified = env::current_exe().and_then(fs::metadata).and_then(|it| it.modified());
            Build {
                version: numbers.map_while(|it| it.parse().ok()).collect(),
                modified: modified.map(Timestamp::from).unwrap_or_default(),
            }
        });
        &CURRENT
    }
}

pub(crate) fn encode_error(error: Error) -> jsonrpc::Error {
    jsonrpc::Error {
        code: i64::from(REQUEST_FAILED).into(),
        data: Some(json!({ "refused": error.is_refusal(), "code": error.code })),
        message: error.message.into(),
    }
}

pub(crate) fn decode_error(error: lsp_server::ResponseError) -> Error {
    let code = error.data.and_then(|data| ErrorCode::deserialize(data.get("code")?).ok());
    Error::new(code.unwrap_or(ErrorCode::Failed), error.message)
}
