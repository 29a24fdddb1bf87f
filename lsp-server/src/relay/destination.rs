//! Which server an editor's messages go to, and on whose behalf.

use std::{
    env, io,
    os::unix::net::UnixStream,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use anyhow::{Context, Result};
use keelson_engine::{Options, Repository};
use keelson_model::{Encoding, request::Caller};
use lsp_server::{Message, Request, RequestId};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    address::Address,
    connection, from_proto,
    host::Host,
    launch, paths,
    protocol::{Build, SessionOptions},
};

pub struct RelayOptions {
    /// What it sets wins over what the editor's `initialize` says.
    pub caller: Caller,
    /// With none, the editor gets an engine of its own.
    pub serve: Option<ServeCommand>,
}

/// Makes the command that runs a detached server for a directory.
type ServeCommand = fn(&Path) -> io::Result<Command>;

pub(super) struct Destination {
    pub(super) encoding: Encoding,
    /// The editor's `initialize`.
    params: Value,
    options: SessionOptions,
    directory: PathBuf,
    repository: Repository,
    serve: Option<ServeCommand>,
}

impl Destination {
    pub(super) fn new(params: Value, relay: RelayOptions) -> Result<Destination> {
        // Read now, before an upgrade can replace the file.
        Build::current();
        let asked = Deserialize::deserialize(&params).context("cannot read `initialize`")?;
        let mut options = from_proto::session_options(&asked)?;
        options.caller = from_proto::caller(relay.caller, &options.caller);
        let directory = options.caller.directory.take().map_or_else(env::current_dir, Ok)?;
        let directory = paths::canonical(&directory);
        options.caller.directory = Some(directory.clone());
        Ok(Destination {
            encoding: from_proto::encoding(&asked.capabilities),
            repository: Repository::discover(&directory)?,
            serve: relay.serve,
            params,
            options,
            directory,
        })
    }

    pub(super) fn open(&self) -> Result<UnixStream> {
        match self.serve.map(|serve| self.join(serve)) {
            Some(Ok(stream)) => return Ok(stream),
            Some(Err(error)) => tracing::warn!("using no shared server: {error:#}"),
            None => {}
        }
        self.host_here()
    }

    pub(super) fn initialize(&self, id: RequestId, resumes: bool) -> Message {
        let mut params = self.params.clone();
        params["initializationOptions"] = json!(SessionOptions { resumes, ..self.options.clone() });
        Request::new(id, "initialize".to_owned(), params).into()
    }

    pub(super) fn was_stopped(&self) -> bool {
        launch::was_stopped(&self.repository).unwrap_or(true)
    }

    fn join(&self, serve: ServeCommand) -> Result<UnixStream> {
        let _keeps_it_awake = launch::connect_or_start(&self.repository, serve(&self.directory)?)?;
        Ok(UnixStream::connect(Address::of(&self.repository)?.socket())?)
    }

    fn host_here(&self) -> Result<UnixStream> {
        let state_dir = self.options.caller.state_dir.clone();
        let host =
            Host::start(self.repository.clone(), Options { state_dir, ..Options::default() })?;
        let runtime = connection::runtime()?;
        let (near, far) = UnixStream::pair()?;
        far.set_nonblocking(true)?;
        let far = runtime.block_on(async { tokio::net::UnixStream::from_std(far) })?;
        thread::spawn(move || runtime.block_on(connection::serve(far, host)));
        Ok(near)
    }
}
