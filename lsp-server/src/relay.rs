//! `keelson lsp`: carries an editor's standard input and output to the shared server, and to its
//! successor if it dies.
//!
//! Each direction has its own thread, so that neither waits for the other's reader.

mod destination;
mod memory;

use std::{
    io::{self, BufRead, BufReader, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    process::ExitCode,
    sync::Arc,
    thread::{self, JoinHandle},
};

use anyhow::{Context, Result};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

pub use self::destination::RelayOptions;
use self::{
    destination::Destination,
    memory::{OpenDocuments, Outstanding},
};
use crate::{frame, paths, protocol, shared::Shared};

/// A document that kills the server would otherwise do so for ever.
const MAX_RESTARTS_UNASKED: u32 = 3;

/// Returns when the editor has finished, with the status that LSP asks for.
pub fn relay(options: RelayOptions) -> Result<ExitCode> {
    let mut input = io::stdin().lock();
    let Some(Request { id, params, .. }) = await_initialize(&mut input)? else {
        return Ok(ExitCode::FAILURE);
    };
    let opened = Destination::new(params, options).and_then(|it| Ok((it.open()?, it)));
    let (mut server, destination) = opened.inspect_err(|error| {
        tell(Response::new_err(id.clone(), protocol::REQUEST_FAILED, format!("{error:#}")));
    })?;
    destination.initialize(id, false).write(&mut server)?;

    let link = Link {
        server: None,
        documents: OpenDocuments::new(destination.encoding),
        unsent: Vec::new(),
        restarts_unasked: 0,
        is_closing: false,
    };
    let relay =
        Arc::new(Relay { destination, link: Shared::new(link), outstanding: Shared::default() });
    relay.attach(&mut relay.link.lock(), BufReader::new(server))?;
    let status = relay.carry_from_editor(&mut input);
    relay.finish();
    status
}

struct Relay {
    destination: Destination,
    link: Shared<Link>,
    /// Apart from `link`, which is held through writes that may wait for the other thread.
    outstanding: Shared<Outstanding>,
}

struct Link {
    /// With the thread that reads it. There is none after `keelson stop`, until there is work.
    server: Option<(UnixStream, JoinHandle<()>)>,
    documents: OpenDocuments,
    /// Work that no server has taken, each with its text.
    unsent: Vec<(Message, Vec<u8>)>,
    restarts_unasked: u32,
    is_closing: bool,
}

impl Relay {
    /// Keeps `exit` to itself: the end of the input tells the server as much, and lets it answer.
    fn carry_from_editor(self: &Arc<Self>, input: &mut impl BufRead) -> Result<ExitCode> {
        while let Some(body) = frame::read(input)? {
            let link = &mut *self.link.lock();
            let message = parse(&body);
            match &message {
                Some(Message::Notification(it)) if it.method == "exit" => {
                    return Ok(ExitCode::from(u8::from(!link.is_closing)));
                }
                Some(Message::Notification(it)) => link.documents.follow(it),
                Some(Message::Request(it)) => link.is_closing |= it.method == "shutdown",
                Some(Message::Response(_)) | None => {}
            }
            link.restarts_unasked = 0;
            self.send(link, message, body);
            if link.server.is_none() && !link.unsent.is_empty() {
                self.resume(link).context("the server has ended, and cannot be started again")?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn send(&self, link: &mut Link, message: Option<Message>, body: Vec<u8>) {
        // Noted first, since the answer may arrive before the write returns.
        if let Some(Message::Request(request)) = &message {
            self.outstanding.lock().expect_answer(request);
        }
        if link.server.as_mut().is_some_and(|it| it.0.write_all(&frame::encode(&body)).is_ok()) {
            return;
        }
        match message {
            Some(Message::Request(request)) => {
                let refusal = self.outstanding.lock().abandon(&request.id);
                if link.is_closing {
                    refusal.into_iter().for_each(tell);
                } else {
                    link.unsent.push((request.into(), body));
                }
            }
            Some(Message::Notification(it)) if memory::is_edit(&it) && !link.is_closing => {
                link.unsent.push((it.into(), body));
            }
            _ => {}
        }
    }

    fn attach(self: &Arc<Self>, link: &mut Link, server: BufReader<UnixStream>) -> io::Result<()> {
        let (relay, writer) = (Arc::clone(self), server.get_ref().try_clone()?);
        link.server = Some((writer, thread::spawn(move || relay.carry_to_editor(server))));
        Ok(())
    }

    fn carry_to_editor(self: Arc<Self>, mut server: BufReader<UnixStream>) {
        while let Ok(Some(body)) = frame::read(&mut server) {
            if let Ok(message) = serde_json::from_slice(&body) {
                self.outstanding.lock().follow(message);
            }
            // An editor that has left also closes its input, which ends the relay.
            let mut editor = io::stdout().lock();
            _ = editor.write_all(&frame::encode(&body)).and_then(|()| editor.flush());
        }
        // This frees the other thread if it is stuck in a write, with the link in its hands.
        _ = server.get_ref().shutdown(Shutdown::Both);
        let link = &mut *self.link.lock();
        if link.server.take().is_none() {
            return;
        }
        self.outstanding.lock().tie_up().into_iter().for_each(tell);
        link.restarts_unasked += 1;
        let is_wanted = || !link.unsent.is_empty() || !self.destination.was_stopped();
        if !link.is_closing
            && link.restarts_unasked <= MAX_RESTARTS_UNASKED
            && is_wanted()
            && let Err(error) = self.resume(link)
        {
            tracing::warn!("cannot reach a server again: {error:#}");
        }
    }

    /// Brings a new server to where the last one was.
    fn resume(self: &Arc<Self>, link: &mut Link) -> Result<()> {
        let mut server = BufReader::new(self.destination.open()?);
        self.destination.initialize(0.into(), true).write(server.get_mut())?;
        frame::read(&mut server)?.context("the new server hung up")?;
        let initialized = Notification::new("initialized".to_owned(), json!({}));
        for notification in std::iter::once(initialized).chain(link.documents.reopen()) {
            Message::from(notification).write(server.get_mut())?;
        }
        self.attach(link, server)?;
        // The unsent edits are in the documents already.
        for (message, body) in std::mem::take(&mut link.unsent) {
            if matches!(message, Message::Request(_)) {
                self.send(link, Some(message), body);
            }
        }
        Ok(())
    }

    /// Waits for the server's last answers.
    fn finish(&self) {
        let Some((server, reader)) = self.link.lock().server.take() else { return };
        _ = server.shutdown(Shutdown::Write);
        _ = reader.join();
    }
}

/// The repository is not known before `initialize`, so the relay itself turns away what is early.
fn await_initialize(input: &mut impl BufRead) -> Result<Option<Request>> {
    while let Some(body) = frame::read(input)? {
        match parse(&body).context("a message before `initialize` is not JSON-RPC")? {
            Message::Request(request) if request.method == "initialize" => {
                return Ok(Some(request));
            }
            Message::Request(request) => {
                let code = ErrorCode::ServerNotInitialized as i32;
                tell(Response::new_err(request.id, code, "send `initialize` first".into()));
            }
            Message::Notification(it) if it.method == "exit" => break,
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    Ok(None)
}

fn parse(body: &[u8]) -> Option<Message> {
    let mut message = frame::parse(body).ok()?;
    paths::repair_uris(&mut message);
    // To tell a message's kind, serde would copy all of it several times.
    let params = message.get_mut("params").map(Value::take).unwrap_or_default();
    Some(match serde_json::from_value(message).ok()? {
        Message::Request(it) => Request { params, ..it }.into(),
        Message::Notification(it) => Notification { params, ..it }.into(),
        response => response,
    })
}

fn tell(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}
