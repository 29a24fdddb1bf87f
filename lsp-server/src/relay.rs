//! `keelson lsp`: carries an editor's standard input and output to the shared server.

use std::{
    io::{self, BufRead, Read, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
    sync::mpsc,
    thread,
};

use anyhow::{Context, Result, bail};
use keelson_engine::Repository;
use keelson_model::request::Caller;
use lsp_server::{ErrorCode, Message, Request, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    address::Address,
    connection::{self, Host},
    frame, from_proto, launch, log, paths, protocol,
};

pub struct RelayOptions<'a> {
    /// What it sets wins over what the editor's `initialize` says.
    pub caller: Caller,
    /// Makes the command that runs a detached server for a directory. With none, the editor gets
    /// an engine of its own.
    pub serve: Option<&'a dyn Fn(&Path) -> io::Result<Command>>,
}

/// Returns when the editor or the server has finished, with the status that LSP asks for. The
/// caller must then exit, since a thread may still be reading standard input.
pub fn relay(options: RelayOptions<'_>) -> Result<ExitCode> {
    let Some(mut initialize) = await_initialize(&mut io::stdin().lock())? else {
        return Ok(ExitCode::FAILURE);
    };
    let mut server = open(&mut initialize.params, options).inspect_err(|error| {
        let code = protocol::REQUEST_FAILED;
        _ = respond(Response::new_err(initialize.id.clone(), code, format!("{error:#}")));
    })?;
    Message::from(initialize).write(&mut server)?;

    let (finished, outcome) = mpsc::channel();
    let mut upstream = server.try_clone()?;
    thread::spawn(move || {
        // The outcome goes first, so that it is there when the server hangs up in response.
        _ = finished.send(forward(&mut io::stdin().lock(), &mut upstream));
        _ = upstream.shutdown(Shutdown::Write);
    });
    if let Err(error) = copy_to_editor(&mut server) {
        bail!("cannot write to the editor: {error}");
    }
    outcome.try_recv().ok().context("the server has ended; restart Keelson in the editor")?
}

/// The repository is not known before `initialize`, so the relay itself turns away what is early.
fn await_initialize(input: &mut impl BufRead) -> Result<Option<Request>> {
    while let Some(body) = frame::read(input)? {
        match serde_json::from_slice(&body).context("the first message is not JSON-RPC")? {
            Message::Request(request) if request.method == "initialize" => {
                return Ok(Some(request));
            }
            Message::Request(request) => {
                let code = ErrorCode::ServerNotInitialized as i32;
                respond(Response::new_err(request.id, code, "send `initialize` first".into()))?;
            }
            Message::Notification(it) if it.method == "exit" => break,
            Message::Notification(_) | Message::Response(_) => {}
        }
    }
    Ok(None)
}

/// Connects to the right server, and writes who is calling into `params`.
fn open(params: &mut Value, options: RelayOptions<'_>) -> Result<UnixStream> {
    paths::repair_uris(params);
    let asked = Deserialize::deserialize(&*params).context("cannot read `initialize`")?;
    let asked = from_proto::session_options(&asked)?;
    let mut caller = from_proto::caller(options.caller, &asked.caller);
    let directory = caller.directory.take().map_or_else(std::env::current_dir, Ok)?;
    let directory = paths::canonical(&directory);
    let repository = Repository::discover(&directory)?;

    let shared = options.serve.and_then(|serve| {
        let stream = serve(&directory).map_err(Into::into).and_then(|it| join(&repository, it));
        stream.inspect_err(|it| log::write(format_args!("using no shared server: {it:#}"))).ok()
    });
    let stream = shared.map_or_else(|| host_here(repository, caller.state_dir.clone()), Ok)?;
    caller.directory = Some(directory);
    params["initializationOptions"] = json!(protocol::SessionOptions { caller, ..asked });
    Ok(stream)
}

fn join(repository: &Repository, serve: Command) -> Result<UnixStream> {
    let _keeps_it_awake = launch::connect_or_start(repository, serve)?;
    Ok(UnixStream::connect(Address::of(repository)?.socket())?)
}

fn host_here(repository: Repository, state_dir: Option<PathBuf>) -> Result<UnixStream> {
    let host = Host::start(repository, state_dir, false)?;
    let runtime = connection::runtime()?;
    let (near, far) = UnixStream::pair()?;
    far.set_nonblocking(true)?;
    let far = runtime.block_on(async { tokio::net::UnixStream::from_std(far) })?;
    thread::spawn(move || runtime.block_on(connection::serve(far, host)));
    Ok(near)
}

/// Keeps `exit` to itself: the end of the input tells the server as much, and lets it answer first.
fn forward(input: &mut impl BufRead, server: &mut UnixStream) -> Result<ExitCode> {
    #[derive(Deserialize)]
    struct Head {
        method: String,
    }

    let mut status = ExitCode::FAILURE;
    while let Some(body) = frame::read(input)? {
        match serde_json::from_slice::<Head>(&body).as_ref().map(|it| it.method.as_str()) {
            Ok("shutdown") => status = ExitCode::SUCCESS,
            Ok("exit") => return Ok(status),
            _ => {}
        }
        server.write_all(&frame::encode(&body)).context("the server has ended")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Until the server hangs up. Standard output buffers by line, and messages end in no newline.
fn copy_to_editor(server: &mut UnixStream) -> io::Result<()> {
    let mut output = io::stdout().lock();
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = server.read(&mut buffer) {
        output.write_all(&buffer[..length])?;
        output.flush()?;
    }
    Ok(())
}

fn respond(response: Response) -> io::Result<()> {
    Message::from(response).write(&mut io::stdout())
}
