//! The two kinds of request, and what happens around each.

use std::time::Duration;

use keelson_model::{
    Cancellation, Error,
    request::{Caller, Reply, Request},
};

use crate::{
    client::ClientId, command::CommandContext, engine::Engine, host::Freshness,
    query::QueryContext, router::Condition, snapshot::CROWD,
};

/// It changes nothing, so it can run beside anything else and be cancelled at any point.
pub(crate) trait Query: Request {
    const POLICY: Policy = Policy::WORK;

    fn policy(&self) -> Policy {
        Self::POLICY
    }

    fn answer(self, query: &QueryContext) -> Result<Self::Reply, Error>;

    /// What to run, and when, instead of giving this reply.
    fn postponed(&self, _: &Self::Reply, _: &QueryContext) -> Option<(Self, Condition)> {
        None
    }
}

/// It may change the ledger or the caller's files, and once begun it runs to its end.
pub(crate) trait Command: Request {
    const POLICY: Policy = Policy::WORK;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Self::Reply, Error>;

    /// As [`Query::postponed`].
    fn postponed(&self, _: &Self::Reply, _: &QueryContext) -> Option<(Self, Condition)> {
        None
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// It shows the caller to be at work in its worktree, which renews its claims.
    pub(crate) is_activity: bool,
    /// It works with a `keelson.toml` that has a mistake.
    pub(crate) tolerates_bad_config: bool,
    /// How long it waits for other workers' changes to be read, and then for the notices that follow.
    /// With none, it needs neither.
    pub(crate) timeout: Option<Duration>,
    /// In a crowd of worktrees, it waits for neither.
    pub(crate) is_prompt: bool,
    /// It fails, rather than go on without a worktree that is still being read by then.
    pub(crate) needs_every_worktree: bool,
    /// It waits for the branches that have joined the landing queue to be read.
    pub(crate) needs_queue: bool,
    /// As a command, it acts in the caller's name.
    pub(crate) needs_worker: bool,
}

pub(crate) struct Incoming<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) client: ClientId,
    pub(crate) caller: &'a Caller,
    pub(crate) cancellation: &'a Cancellation,
}

pub(crate) enum Outcome<R: Request> {
    Now(R::Reply),
    Later(R, Condition),
}

/// `Kind` only keeps the two implementations apart, and is inferred.
pub(crate) trait Serve<Kind>: Request {
    fn serve(self, incoming: Incoming<'_>) -> Result<Outcome<Self>, Error>;
}

pub(crate) enum AsQuery {}
pub(crate) enum AsCommand {}

impl Policy {
    pub(crate) const WORK: Policy = Policy {
        is_activity: true,
        tolerates_bad_config: false,
        timeout: Some(Duration::from_secs(3)),
        is_prompt: false,
        needs_every_worktree: false,
        needs_queue: true,
        needs_worker: true,
    };

    /// It only looks at what others do.
    pub(crate) const OBSERVE: Policy = Policy { is_activity: false, ..Policy::WORK };

    /// An agent's every edit waits for it. A mistake in `keelson.toml` is one of its findings.
    pub(crate) const HOOK: Policy = Policy {
        timeout: Some(Duration::from_secs(1)),
        is_prompt: true,
        needs_queue: false,
        ..Policy::WORK.tolerating_bad_config()
    };

    /// It acts on what no worker is doing, so it must see them all.
    pub(crate) const COMPLETE: Policy = Policy {
        timeout: Some(Duration::from_secs(60)),
        needs_every_worktree: true,
        ..Policy::WORK
    };

    /// It depends only on the ledger and the caller's own worktree.
    pub(crate) const LEDGER: Policy =
        Policy { timeout: None, is_prompt: true, needs_queue: false, ..Policy::WORK };

    /// It only reads the ledger, and is no sign that the caller is at work.
    pub(crate) const GLANCE: Policy =
        Policy { is_activity: false, ..Policy::LEDGER.tolerating_bad_config() };

    pub(crate) const fn for_anyone(self) -> Policy {
        Policy { needs_worker: false, ..self }
    }

    pub(crate) const fn tolerating_bad_config(self) -> Policy {
        Policy { tolerates_bad_config: true, ..self }
    }
}

impl<R: Query> Serve<AsQuery> for R {
    fn serve(self, incoming: Incoming<'_>) -> Result<Outcome<R>, Error> {
        let mut query = prepare(&incoming, R::METHOD, self.policy())?.query;
        query.analysis.cancellation = incoming.cancellation.clone();
        let mut reply = self.clone().answer(&query)?;
        reply.problems().into_iter().for_each(|it| *it = query.problems());
        Ok(Outcome::of(self.postponed(&reply, &query), reply))
    }
}

impl<R: Command> Serve<AsCommand> for R {
    fn serve(self, incoming: Incoming<'_>) -> Result<Outcome<R>, Error> {
        let mut command = prepare(&incoming, R::METHOD, R::POLICY)?;
        if command.is_outside && incoming.caller.worker.is_none() && R::POLICY.needs_worker {
            return Err(Error::failed(
                "this folder is not a git worktree, so Keelson cannot tell which worker you are: \
                 run this in a worktree, or add `--as NAME`",
            ));
        }
        let mut reply = self.clone().run(&mut command)?;
        reply.problems().into_iter().for_each(|it| *it = command.problems());
        // The notices that it caused are stored before the reply, or else by a process that stays.
        if command.has_written && (R::POLICY.timeout.is_some() || !incoming.engine.is_watching) {
            command.wait_for_notices(R::POLICY.timeout)?;
        }
        Ok(Outcome::of(self.postponed(&reply, &command), reply))
    }
}

impl<R: Request> Outcome<R> {
    fn of(postponed: Option<(R, Condition)>, reply: R::Reply) -> Outcome<R> {
        postponed
            .map_or(Outcome::Now(reply), |(request, condition)| Outcome::Later(request, condition))
    }
}

fn prepare<'a>(
    &Incoming { engine, client, caller, .. }: &Incoming<'a>,
    method: &str,
    policy: Policy,
) -> Result<CommandContext<'a>, Error> {
    let timeout = policy.timeout.unwrap_or_default();
    let freshness = if policy.is_prompt { Freshness::Prompt } else { Freshness::All };
    let mut command = CommandContext::open(engine, client, caller, method, (freshness, timeout))?;
    let overdue = command.saved().loading.iter().find(|it| it.since.elapsed() >= timeout);
    if let Some(loading) = overdue.filter(|_| policy.needs_every_worktree) {
        let message = format!("{}; this command needs them, so try again later", loading.message);
        return Err(Error::failed(message));
    }
    command.undo_unfinished_write()?;
    if policy.needs_queue {
        command.read_queued_branches()?;
    }
    if let Some(error) =
        command.worktree().config_error.as_ref().filter(|_| !policy.tolerates_bad_config)
    {
        return Err(Error::failed(error));
    }
    if policy.is_activity {
        command.arrive();
    }
    let is_crowded = command.saved().worktrees.len() > CROWD;
    if policy.timeout.is_some() && !(policy.is_prompt && is_crowded && engine.is_watching) {
        command.wait_for_notices(policy.timeout)?;
    }
    Ok(command)
}
