//! One client's bytes, and the host that all connections share.
//!
//! The protocol library hangs up on a malformed message and silently drops one with a raw space in
//! a URI, so each message is vetted and repaired before the library sees it.

use std::{io, path::PathBuf, time::Duration};

use anyhow::Result;
use keelson_engine::{Options, Progress, Repository, Service};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncWriteExt, BufReader, DuplexStream},
    net::{UnixStream, unix::OwnedReadHalf},
    runtime::{self, Runtime},
    sync::watch,
    time,
};
use tower_lsp_server::{Server, jsonrpc};

use crate::{frame, paths, protocol, session::Session};

/// How long requests may still be answered once their client, or the server, has finished.
const GRACE: Duration = Duration::from_secs(2);

/// Waiting requests, such as `inbox --wait`, must leave room for edits and cancellations.
const MAX_PENDING: usize = 1024;

#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) service: Service,
    /// Files indexed, and how many there are.
    pub(crate) progress: watch::Receiver<(usize, usize)>,
    is_stopping: watch::Sender<bool>,
}

impl Host {
    pub(crate) fn start(
        repository: Repository,
        state_dir: Option<PathBuf>,
        is_server: bool,
    ) -> Result<Host> {
        let (sender, progress) = watch::channel((0, 0));
        let report = move |it: Progress| _ = sender.send((it.done, it.total));
        let options =
            Options { state_dir, is_server, watch: true, progress: Some(Box::new(report)) };
        let service = Service::start(repository, options)?;
        Ok(Host { service, progress, is_stopping: watch::Sender::new(false) })
    }

    pub(crate) fn stop(&self) {
        self.is_stopping.send_replace(true);
    }

    pub(crate) async fn stopped(&self) {
        _ = self.is_stopping.subscribe().wait_for(|it| *it).await;
    }
}

/// One thread is enough: it only moves messages.
pub(crate) fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}

pub(crate) async fn serve(stream: UnixStream, host: Host) {
    let (input, output) = stream.into_split();
    let (vetted, library_input) = tokio::io::duplex(64 << 10);
    let (session, loopback) = Session::service(host.clone());
    let server = Server::new(library_input, output, loopback).concurrency_level(MAX_PENDING);
    let intake = async {
        tokio::select! {
            _ = forward(input, vetted) => {}
            () = host.stopped() => {}
        }
        time::sleep(GRACE).await;
    };
    tokio::select! {
        () = server.serve(session) => {}
        () = intake => {}
    }
}

async fn forward(input: OwnedReadHalf, mut vetted: DuplexStream) -> io::Result<()> {
    let mut input = BufReader::new(input);
    let encode = |message: Value| frame::encode(message.to_string().as_bytes());
    loop {
        let message = match frame::read_async(&mut input).await {
            Ok(Some(body)) => vet(&body).unwrap_or_else(unreadable),
            // With the framing lost, nothing after it can be trusted.
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                return vetted.write_all(&encode(unreadable(error))).await;
            }
            Ok(None) | Err(_) => return Ok(()),
        };
        vetted.write_all(&encode(message)).await?;
    }
}

fn vet(body: &[u8]) -> serde_json::Result<Value> {
    let mut message: Value = serde_json::from_slice(body)?;
    let Some(method) = message.get("method").and_then(Value::as_str) else {
        return jsonrpc::Response::deserialize(&message).map(|_| message);
    };
    if method.starts_with("keelson/") && message["params"].is_null() {
        message["params"] = json!({});
    }
    paths::repair_uris(&mut message);
    jsonrpc::Request::deserialize(&message).map(|_| message)
}

fn unreadable(cause: impl ToString) -> Value {
    json!({ "jsonrpc": "2.0", "method": protocol::UNREADABLE, "params": [cause.to_string()] })
}
