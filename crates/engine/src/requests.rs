//! Routes each request to its handler.

mod agents;
mod breaks;
mod collisions;
mod decisions;
mod doctor;
mod duplicates;
mod findings;
mod freezes;
mod inbox;
mod init;
pub(crate) mod ownership;
mod planning;
mod split;
mod status;

use std::any::Any;

use keelson_model::{
    Error,
    request::{self, Caller, Request},
    with_requests,
};

use crate::{ClientId, engine::Engine, job::Moment, presence, session::Session};

pub(crate) trait Handler: Request {
    /// Whether it shows the caller to be at work in its worktree, which renews its claims. Looking
    /// on does not.
    const IS_ACTIVITY: bool = true;
    /// Whether it works with a `keelson.toml` that has a mistake.
    const TOLERATES_BAD_CONFIG: bool = false;
    /// Whether only a change to the ledger can end its wait, so that typing need not wake it.
    const WAITS_FOR_LEDGER: bool = false;

    fn handle(self, session: &mut Session<'_>) -> Result<Self::Reply, Error>;

    /// The request to try after the next change, instead of giving this reply.
    fn postponed(&self, _reply: &Self::Reply) -> Option<Self> {
        None
    }
}

pub(crate) enum Outcome<R: Request> {
    Now(R::Reply),
    Later(R, Moment),
}

/// Front ends know only [`Request`], so the handler is found by the request's type.
pub(crate) fn dispatch<R: Request>(
    engine: &mut Engine,
    client: Option<ClientId>,
    caller: &Caller,
    request: R,
) -> Result<Outcome<R>, Error> {
    type Serve<R> = fn(Session<'_>, R) -> Result<Outcome<R>, Error>;
    macro_rules! handlers {
        ($($name:ident = $method:literal -> $reply:ident,)+) => {
            [$(&(serve as Serve<request::$name>) as &dyn Any),+]
        };
    }
    let handlers = with_requests!(handlers);
    let serve = handlers.iter().find_map(|handler| handler.downcast_ref::<Serve<R>>());
    let serve =
        serve.ok_or_else(|| Error::failed(format!("`{}` is no known request", R::METHOD)))?;
    serve(Session::open(engine, client, caller)?, request)
}

fn serve<R: Handler>(mut session: Session<'_>, request: R) -> Result<Outcome<R>, Error> {
    session.undo_unfinished_write()?;
    if let Some(error) = session.worktree().config_error().filter(|_| !R::TOLERATES_BAD_CONFIG) {
        return Err(Error::failed(error));
    }
    if R::IS_ACTIVITY {
        session.arrive();
    }
    session.engine.settle();
    let reply = request.clone().handle(&mut session)?;
    // Notices that the request caused are stored before it is acknowledged.
    session.engine.refresh()?;
    session.engine.settle();
    let later = |request| Outcome::Later(request, Moment::of(session.engine, R::WAITS_FOR_LEDGER));
    Ok(request.postponed(&reply).map_or(Outcome::Now(reply), later))
}

impl Session<'_> {
    /// Notes that the caller works in this worktree.
    pub(crate) fn arrive(&mut self) {
        if !self.is_outside && self.may_write_ledger().is_ok() {
            let (worker, at) = (&self.worker, self.at);
            self.engine.amend_ledger(|state, world, now| {
                presence::arrive(state, worker, &world.worktrees[at], &world.worktrees, now);
            });
        }
    }
}
