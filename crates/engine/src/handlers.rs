//! One handler for each request, found by its type.

mod agents;
mod breaks;
mod collisions;
mod dashboard;
mod decisions;
mod doctor;
mod duplicates;
mod findings;
mod freezes;
mod inbox;
mod init;
mod landing;
mod own_process;
mod ownership;
mod planning;
mod review;
mod run;
mod split;
mod status;
mod talk;
mod tasks;
mod workers;

use std::any::Any;

use keelson_model::{
    Error,
    request::{self, Request},
    with_requests,
};

use crate::handler::{Incoming, Outcome, Serve};

/// Front ends know only [`Request`]. A request that has no handler does not compile here.
pub(crate) fn dispatch<R: Request>(
    incoming: Incoming<'_>,
    request: R,
) -> Result<Outcome<R>, Error> {
    type Handler<R> = fn(R, Incoming<'_>) -> Result<Outcome<R>, Error>;
    macro_rules! handlers {
        ($($name:ident = $method:literal -> $reply:ident,)+) => {
            [$(&(request::$name::serve as Handler<request::$name>) as &dyn Any),+]
        };
    }
    let local = handlers!(RecordVerify = "" -> Done,);
    let handler = with_requests!(handlers)
        .into_iter()
        .chain(local)
        .find_map(|handler| handler.downcast_ref::<Handler<R>>());
    let unknown = || Error::failed(format!("there is no request `{}`", R::METHOD));
    handler.ok_or_else(unknown)?(request, incoming)
}
