//! Where a command's requests go: to the shared server, or to an engine in this process.

use std::{
    env,
    hash::{BuildHasher, RandomState},
    io,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use keelson_engine::{BaseCheck, LedgerUrl, Options, Repository, Requester, Service, is_outage};
use keelson_exec::{Writer, keelson_in, own_umask, state_dir};
use keelson_lsp::{Client, Failure};
use keelson_model::{
    Config, Error,
    request::{Caller, Filter, Findings, RecordVerify, Request, changes_only_ledger},
};
use keelson_swarm::land::LandCommand;

use crate::{args::Global, output, progress};

const AGENT_PATIENCE: Duration = Duration::from_mins(5);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Backend {
    pub(crate) directory: PathBuf,
    pub(crate) repository: Repository,
    /// An engine in this process follows the disk, as a request that waits needs it to.
    pub(crate) watch: bool,
    /// How long to wait for a ledger that is away. A run's agent would not report its costs or its result twice.
    patience: Duration,
    caller: Caller,
    route: Route,
}

enum Route {
    /// To the shared server, started when first needed.
    OnDemand,
    Server(Client),
    /// To an engine in this process, started when first needed.
    Here(Option<Service>),
}

impl Backend {
    pub(crate) fn new(global: &Global) -> Result<Backend> {
        let mut caller = caller(global)?;
        let directory = caller.directory.take().map_or_else(env::current_dir, Ok);
        let directory = directory.context("cannot find the current directory")?;
        Ok(Backend {
            repository: Repository::discover(&directory)?,
            patience: caller.task.map_or(Duration::ZERO, |_| AGENT_PATIENCE),
            caller: Caller { directory: Some(directory.clone()), ..caller },
            route: if global.no_server { Route::Here(None) } else { Route::OnDemand },
            watch: false,
            directory,
        })
    }

    /// For a hook, which holds up its agent.
    pub(crate) fn impatient(self) -> Backend {
        Backend { patience: Duration::ZERO, ..self }
    }

    /// The root of the worktree that the command runs in.
    pub(crate) fn root(&self) -> Result<PathBuf> {
        let roots = self.repository.checkouts()?.into_iter().map(|it| it.root);
        let root = roots.filter(|root| self.directory.starts_with(root)).max();
        root.context("this command needs a worktree: run it inside one")
    }

    /// For the files that a command writes itself.
    pub(crate) fn writer(&self) -> Result<Writer> {
        Writer::lock(&self.repository, own_umask())
    }

    /// Another way to the same engine, for an agent or for the same caller.
    pub(crate) fn share(&mut self, agent: Option<&Caller>) -> Result<Backend, Error> {
        if let Route::Here(None) = self.route {
            self.route = Route::Here(Some(self.start_engine()?));
        }
        let Caller { directory, worker, task, .. } = agent.unwrap_or(&self.caller).clone();
        Ok(Backend {
            directory: self.directory.clone(),
            repository: self.repository.clone(),
            watch: false,
            patience: Duration::ZERO,
            caller: Caller { directory, worker, task, ..self.caller.clone() },
            route: match &self.route {
                Route::Here(service) => Route::Here(service.clone()),
                Route::OnDemand | Route::Server(_) => Route::OnDemand,
            },
        })
    }

    /// As [`Backend::share`]. While no server runs, one engine in this process stands in for it.
    pub(crate) fn share_without_starting(
        &mut self,
        stand_in: &mut Option<Service>,
    ) -> Result<Backend, Error> {
        let mut shared = self.share(None)?;
        shared.start_no_server();
        if let Route::Here(service @ None) = &mut shared.route {
            *service = Some(stand_in.clone().map_or_else(|| self.start_engine(), Ok)?);
            stand_in.clone_from(service);
        }
        Ok(shared)
    }

    /// Uses the shared server only if it is already running.
    pub(crate) fn start_no_server(&mut self) {
        if let Route::OnDemand = self.route {
            self.route = route(keelson_lsp::connect(&self.repository));
        }
    }

    /// For a request that changes nothing, and so can be repeated here if the server goes away.
    pub(crate) fn query<R: Request>(&mut self, request: R) -> Result<R::Reply, Error> {
        self.deliver(request, true)
    }

    /// `check --base`, which always runs in this process.
    pub(crate) fn check_base(self, base: &str, filter: &Filter) -> Result<Findings, Error> {
        let options = Options {
            state_dir: self.caller.state_dir.clone(),
            progress: Some(Box::new(progress::show)),
            ..Options::default()
        };
        let BaseCheck { findings, others } = {
            let _progress = progress::Line;
            keelson_engine::check_base(self.repository, options, &self.caller, base, filter)?
        };
        // A clone that has fetched no other branch would otherwise pass in silence.
        let noun = if others == 1 { "branch" } else { "branches" };
        output::note(format_args!("compared with `{base}` and {others} other open {noun}"));
        Ok(findings)
    }

    /// For landing, which always runs in this process.
    pub(crate) fn landing<'a>(
        &self,
        announce: &'a (dyn Fn(&str) + Sync),
    ) -> Result<LandCommand<'a>, Error> {
        let options = Options {
            state_dir: self.caller.state_dir.clone(),
            ledger: LedgerUrl::from_env()?,
            ..Options::default()
        };
        Ok(LandCommand {
            repository: self.repository.clone(),
            caller: self.caller.clone(),
            options,
            announce,
        })
    }

    fn deliver<R: Request>(&mut self, request: R, may_repeat: bool) -> Result<R::Reply, Error> {
        let _progress = progress::Line;
        let request = if self.caller.task.is_some() && (!may_repeat || changes_only_ledger::<R>()) {
            without_secrets(&request)?
        } else {
            request
        };
        // The ledger carries out a request with one id once, however often it arrives.
        let request_id = changes_only_ledger::<R>().then(new_request_id);
        let may_repeat = may_repeat || request_id.is_some();
        let caller = Caller { request_id, ..self.caller.clone() };
        let (deadline, mut is_told) = (Instant::now() + self.patience, false);
        loop {
            match self.call(caller.clone(), request.clone(), may_repeat) {
                Err(error) if may_repeat && is_outage(&error) && Instant::now() < deadline => {
                    if !std::mem::replace(&mut is_told, true) {
                        output::note(format_args!("{error}; trying again for up to five minutes"));
                    }
                    thread::sleep(RETRY_INTERVAL);
                }
                outcome => return outcome,
            }
        }
    }

    fn call<R: Request>(
        &mut self,
        caller: Caller,
        request: R,
        may_repeat: bool,
    ) -> Result<R::Reply, Error> {
        if R::METHOD == RecordVerify::METHOD && !matches!(self.route, Route::Here(_)) {
            return self.start_engine()?.call(caller, request);
        }
        loop {
            self.route = match &mut self.route {
                Route::OnDemand => route(self.start_server().map(Some)),
                Route::Server(client) => match client.call(caller.clone(), request.clone()) {
                    Ok(reply) => return Ok(reply),
                    Err(Failure::Answered(error)) => return Err(error),
                    Err(Failure::Lost(cause)) if !may_repeat => {
                        return Err(Error::failed(format!(
                            "the server ended before it answered ({cause}), and may have carried \
                             the command out; check before you run it again"
                        )));
                    }
                    Err(failure) => route(Err(Error::from(failure).into())),
                },
                Route::Here(None) => Route::Here(Some(self.start_engine()?)),
                Route::Here(Some(service)) => return service.call(caller, request),
            };
        }
    }

    fn start_server(&self) -> Result<Client> {
        keelson_lsp::connect_or_start(&self.repository, serve_command(&self.directory)?)
    }

    fn start_engine(&self) -> Result<Service, Error> {
        let options = Options {
            state_dir: self.caller.state_dir.clone(),
            ledger: LedgerUrl::from_env()?,
            watch: self.watch,
            progress: Some(Box::new(progress::show)),
            ..Options::default()
        };
        Service::start(self.repository.clone(), options)
    }
}

impl Requester for Backend {
    fn send<R: Request>(&mut self, request: R) -> Result<R::Reply, Error> {
        self.deliver(request, false)
    }
}

/// What the flags and the environment say of the caller. An empty variable is an unset one.
pub(crate) fn caller(global: &Global) -> Result<Caller> {
    let resolve = |given: &PathBuf| {
        let cannot = || format!("cannot run in the folder `{}`", given.display());
        let directory = given.canonicalize().with_context(cannot)?;
        ensure!(directory.is_dir(), "{}: it is not a directory", cannot());
        Ok(directory)
    };
    let task = env::var("KEELSON_TASK").ok().filter(|id| !id.is_empty());
    Ok(Caller {
        directory: global.directory.as_ref().map(resolve).transpose()?,
        worker: global.worker.clone().filter(|name| !name.is_empty()),
        state_dir: state_dir()?,
        ledger: LedgerUrl::from_env()?.map(|url| url.address()),
        umask: Some(own_umask()),
        request_id: None,
        task: task.map(|id| id.parse()).transpose().context("KEELSON_TASK is wrong")?,
    })
}

/// Whether there is Rust here, or Keelson is asked for. It reads no repository.
pub(crate) fn is_in_project(directory: &Path) -> bool {
    let has_mark =
        |folder: &Path| ["Cargo.toml", Config::FILE_NAME].iter().any(|it| folder.join(it).exists());
    directory.ancestors().any(has_mark)
}

/// The command that runs a detached server for the repository around `directory`.
pub(crate) fn serve_command(directory: &Path) -> io::Result<Command> {
    let mut command = keelson_in(directory)?;
    command.args(["serve", "--detached"]);
    Ok(command)
}

fn route(server: Result<Option<Client>>) -> Route {
    match server {
        Ok(Some(mut client)) => {
            client.on_progress(progress::show);
            Route::Server(client)
        }
        Ok(None) => Route::Here(None),
        Err(error) => {
            output::note(format_args!("working without the shared server: {error:#}"));
            Route::Here(None)
        }
    }
}

/// An agent may quote its environment, and what it has Keelson store reaches others.
fn without_secrets<R: Request>(request: &R) -> Result<R, Error> {
    let mut json = serde_json::to_value(request).map_err(Error::failed)?;
    keelson_exec::Secrets::of_this_process().hide_in(&mut json);
    R::deserialize(json).map_err(Error::failed)
}

/// The standard library seeds its hashers from the system's random numbers.
fn new_request_id() -> String {
    let random = RandomState::new();
    format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1))
}
