//! One client's bytes.
//!
//! The protocol library hangs up on a malformed message and silently drops one with a raw space in
//! a URI, so each message is vetted and repaired before the library sees it.

use std::{io, time::Duration};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncWriteExt, BufReader, DuplexStream, Interest},
    net::{UnixStream, unix::OwnedReadHalf},
    runtime::{self, Runtime},
    task, time,
};
use tower_lsp_server::{Server, jsonrpc};

use crate::{
    backlog::{self, Backlog},
    frame,
    host::Host,
    paths, protocol,
    session::Session,
};

/// How long requests may still be answered once their client, or the server, has finished.
const GRACE: Duration = Duration::from_secs(2);

/// The library's explanation can quote a whole message.
const MAX_CAUSE_CHARS: usize = 200;

/// One thread is enough: it only moves messages.
pub(crate) fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}

pub(crate) async fn serve(stream: UnixStream, host: Host) {
    let (input, output) = stream.into_split();
    let (vetted, library_input) = tokio::io::duplex(64 << 10);
    let (session, loopback) = Session::service(host.clone());
    let (backlog, session) = Backlog::of(session);
    let server =
        Server::new(library_input, output, loopback).concurrency_level(backlog::MAX_MESSAGES);
    let intake = async {
        tokio::select! {
            _ = forward(input, vetted, backlog) => {}
            () = host.stopped() => {}
        }
        time::sleep(GRACE).await;
    };
    tokio::select! {
        () = server.serve(session) => {}
        () = intake => {}
    }
}

async fn forward(
    input: OwnedReadHalf,
    mut vetted: DuplexStream,
    backlog: Backlog,
) -> io::Result<()> {
    let mut input = BufReader::new(input);
    loop {
        let (message, is_last) = match frame::read_async(&mut input).await {
            Ok(Some(body)) => (vet(body).unwrap_or_else(unreadable), false),
            // With the framing lost, nothing after it can be trusted.
            Err(error) if error.kind() == io::ErrorKind::InvalidData => (unreadable(error), true),
            Ok(None) | Err(_) => return Ok(()),
        };
        let bytes = frame::encode(&match &message {
            Incoming::Call(call) => serde_json::to_vec(call)?,
            Incoming::Reply(reply) => serde_json::to_vec(reply)?,
        });
        let is_call = matches!(message, Incoming::Call(_));
        drop(message);
        if is_call {
            tokio::select! {
                biased;
                () = backlog.admit(bytes.len()) => {}
                gone = departure(input.get_ref()) => return gone,
            }
        }
        vetted.write_all(&bytes).await?;
        if is_last {
            // The library sends nothing unasked once its input has ended.
            time::sleep(GRACE).await;
            return Ok(());
        }
        // Every connection shares this thread.
        task::yield_now().await;
    }
}

/// Notices that a client has gone, even with its last messages unread.
async fn departure(input: &OwnedReadHalf) -> io::Result<()> {
    while !input.ready(Interest::WRITABLE).await?.is_write_closed() {
        time::sleep(GRACE).await;
    }
    Ok(())
}

enum Incoming {
    /// A request or a notification.
    Call(jsonrpc::Request),
    Reply(jsonrpc::Response),
}

fn vet(body: Vec<u8>) -> serde_json::Result<Incoming> {
    let mut message = frame::parse(&body)?;
    drop(body);
    let Some(method) = message.get("method").and_then(Value::as_str) else {
        return serde_json::from_value(message).map(Incoming::Reply);
    };
    if method.starts_with("$/") && message.get("id").is_some() {
        // The library would drop its answer that there is no such method.
        message["method"] = format!("unknown {method}").into();
    } else if method.starts_with("keelson/") && message["params"].is_null() {
        message["params"] = json!({});
    }
    paths::repair_uris(&mut message);
    serde_json::from_value(message).map(Incoming::Call)
}

fn unreadable(cause: impl ToString) -> Incoming {
    let cause: String = cause.to_string().chars().take(MAX_CAUSE_CHARS).collect();
    Incoming::Call(jsonrpc::Request::build(protocol::UNREADABLE).params(json!([cause])).finish())
}
