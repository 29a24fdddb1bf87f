//! A blocking client for `keelson/*` requests.

use std::{
    io::{self, BufReader},
    os::unix::net::UnixStream,
    time::Duration,
};

use anyhow::{Context, Result};
use keelson_engine::Progress;
use keelson_model::{
    Error,
    request::{Call, Caller, Request},
};
use lsp_server::{Message, Notification, Response};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::protocol::{self, Build, Greeting, SessionOptions};

/// Greeting and stopping never wait for the engine, so a server that takes this long is stuck.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Client {
    channel: Channel,
    greeting: Greeting,
}

/// Why a request has no reply, which decides whether it may be sent again.
#[derive(Debug)]
pub enum Failure {
    /// The server answered with an error.
    Answered(Error),
    /// The server never got the request.
    Unsent(io::Error),
    /// The server went away, and may have carried the request out.
    Lost(io::Error),
}

struct Channel {
    stream: BufReader<UnixStream>,
    last_id: i32,
    on_progress: Option<Box<dyn Fn(Progress) + Send>>,
}

impl Client {
    pub fn pid(&self) -> u32 {
        self.greeting.pid
    }

    pub fn on_progress(&mut self, report: impl Fn(Progress) + Send + 'static) {
        self.channel.on_progress = Some(Box::new(report));
    }

    pub fn call<R: Request>(&mut self, caller: Caller, request: R) -> Result<R::Reply, Failure> {
        self.channel.request(R::METHOD, Call { caller, request })
    }

    pub(crate) fn greet(stream: UnixStream) -> Result<Client> {
        stream.set_read_timeout(Some(TIMEOUT))?;
        let mut channel = Channel { stream: BufReader::new(stream), last_id: 0, on_progress: None };
        let params = json!({
            "capabilities": { "window": { "workDoneProgress": true } },
            "initializationOptions": SessionOptions { requests_only: true, ..Default::default() },
        });
        let mut reply: Value = channel.request("initialize", params).map_err(Error::from)?;
        let greeting = reply.pointer_mut("/capabilities/experimental/keelson").map(Value::take);
        let greeting = serde_json::from_value(greeting.context("the server is not Keelson")?)?;
        channel.send(Notification::new("initialized".to_owned(), json!({})))?;
        channel.stream.get_ref().set_read_timeout(None)?;
        Ok(Client { channel, greeting })
    }

    pub(crate) fn is_outdated(&self) -> bool {
        self.greeting.build < *Build::current()
    }

    pub(crate) fn request_stop(mut self) -> Result<()> {
        self.channel.stream.get_ref().set_read_timeout(Some(TIMEOUT))?;
        match self.channel.request::<()>(protocol::STOP, json!({})) {
            Err(Failure::Answered(error)) => Err(error.into()),
            // A server that hangs up is already stopping.
            _ => Ok(()),
        }
    }
}

impl Channel {
    fn request<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, Failure> {
        let params = serde_json::to_value(params).map_err(|it| Failure::Unsent(it.into()))?;
        self.last_id += 1;
        let request = lsp_server::Request::new(self.last_id.into(), method.to_owned(), params);
        self.send(request).map_err(Failure::Unsent)?;
        let reply = self.await_response().map_err(Failure::Lost)?.response_result;
        let reply = reply.map_err(|error| Failure::Answered(protocol::decode_error(error)))?;
        serde_json::from_value(reply).map_err(|error| Failure::Lost(error.into()))
    }

    fn await_response(&mut self) -> io::Result<Response> {
        loop {
            match Message::read(&mut self.stream)?.ok_or(io::ErrorKind::UnexpectedEof)? {
                Message::Response(response) => return Ok(response),
                // Only `window/workDoneProgress/create`. If the server is gone, the read says so.
                Message::Request(request) => _ = self.send(Response::new_ok(request.id, ())),
                Message::Notification(it) if it.method == "$/progress" => {
                    if let Some(report) = &self.on_progress {
                        report(progress(&it.params["value"]));
                    }
                }
                Message::Notification(_) => {}
            }
        }
    }

    fn send(&mut self, message: impl Into<Message>) -> io::Result<()> {
        message.into().write(self.stream.get_mut())
    }
}

/// Reads the "12/340" of a report. The report that ends the work has none.
fn progress(value: &Value) -> Progress {
    let counts = value["message"].as_str().and_then(|message| {
        let (done, total) = message.split_once('/')?;
        done.parse().ok().zip(total.parse().ok())
    });
    let (done, total) = counts.unwrap_or_default();
    Progress { done, total }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure {
            Failure::Answered(error) => error,
            Failure::Unsent(cause) => Error::failed(format!("cannot reach the server: {cause}")),
            Failure::Lost(cause) => Error::failed(format!("the server did not answer: {cause}")),
        }
    }
}
