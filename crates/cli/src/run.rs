//! `keelson run`: gives the runner its way to the server and to the terminal.

use std::{
    process::ExitCode,
    sync::{Arc, Mutex, atomic::AtomicBool},
};

use anyhow::Result;
use keelson_model::{
    Budget, Error, RelPath, TaskId,
    request::{
        Brief, Caller, CheckTask, CheckedTask, FreezeFile, Inbox, ListChanges, Request, TaskChanges,
    },
};
use keelson_swarm::{
    land::LandCommand,
    run::{Front, Run},
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::{
    args::RunArgs,
    backend::Backend,
    output::{self, Output},
    progress, render,
};

struct Terminal {
    /// The person's.
    backend: Mutex<Backend>,
    status: Mutex<String>,
}

pub(crate) fn run(args: RunArgs, mut backend: Backend, output: Output) -> Result<ExitCode> {
    let RunArgs { spec, jobs, budget, budget_tokens } = args;
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        // A second one ends it at once. The next run then saves the agents' work.
        signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    backend.watch = true;
    let terminal = Arc::new(Terminal { backend: Mutex::new(backend), status: Mutex::default() });
    let summary =
        Run { spec, jobs, budget: Budget { usd: budget, tokens: budget_tokens }, interrupted }
            .run(terminal)?;
    let status = ExitCode::from(u8::from(!summary.unfinished.is_empty()));
    output.reply(summary, render::spending::run).map(|_| status)
}

impl Terminal {
    /// Each on a connection of its own, so that no agent waits for another's request.
    fn ask<R: Request>(&self, agent: Option<&Caller>, request: R) -> Result<R::Reply, Error> {
        let mut backend = self.backend.lock().unwrap_or_else(|it| it.into_inner()).share(agent)?;
        backend.query(request)
    }
}

impl Front for Terminal {
    fn landing<'a>(&self, announce: &'a (dyn Fn(&str) + Sync)) -> Result<LandCommand<'a>, Error> {
        self.backend.lock().unwrap_or_else(|it| it.into_inner()).landing(announce)
    }

    fn brief(&self, agent: &Caller) -> Result<String, Error> {
        Ok(render::printable(&render::brief::for_prompt(&self.ask(Some(agent), Brief {})?)))
    }

    fn check(&self, agent: &Caller, id: TaskId) -> Result<CheckedTask, Error> {
        self.ask(Some(agent), CheckTask { id: Some(id) })
    }

    fn freeze(&self, agent: &Caller, path: &RelPath, why: &str) -> Result<(), Error> {
        let request = FreezeFile {
            path: path.to_string(),
            why: why.to_owned(),
            splitter: None,
            ttl_ms: None,
        };
        self.ask(Some(agent), request).map(drop)
    }

    fn changes(&self) -> Result<TaskChanges, Error> {
        self.ask(None, ListChanges {})
    }

    fn catch_up(&self) -> Result<(), Error> {
        self.ask(None, Inbox { ack: Vec::new(), wait: false, until: None }).map(drop)
    }

    fn tell(&self, line: &str) {
        let status = self.status.lock().unwrap_or_else(|it| it.into_inner());
        progress::draw("");
        output::note(line);
        progress::draw(&status);
    }

    fn show(&self, line: &str) {
        let mut status = self.status.lock().unwrap_or_else(|it| it.into_inner());
        line.clone_into(&mut status);
        progress::draw(&status);
    }
}
