//! The `keelson/*` methods.
//!
//! All reach the protocol library as one type of handler, from JSON to JSON. The library compiles
//! its whole stack of futures for each type, which would make this the slowest crate by far.

use keelson_engine::Ticket;
use keelson_model::{
    Error,
    request::{self, Call, Request},
    with_requests,
};
use serde_json::Value;
use tokio::sync::oneshot;
use tower_lsp_server::{LspServiceBuilder, jsonrpc};

use super::{Session, unanswered};
use crate::{backlog::Held, from_proto, protocol};

type Reply = oneshot::Sender<Result<Held, Error>>;

type Submit = fn(&Session, Value, Reply) -> jsonrpc::Result<Ticket>;

pub(super) fn route(builder: LspServiceBuilder<Session>) -> LspServiceBuilder<Session> {
    macro_rules! routes {
        ($($request:ident = $method:literal -> $reply:ident,)+) => {
            [$(($method, submit::<request::$request> as Submit)),+]
        };
    }
    with_requests!(routes).into_iter().fold(builder, |builder, (method, submit)| {
        builder.custom_method(method, move |session: &Session, params: Value| {
            let (sender, reply) = oneshot::channel();
            let ticket = submit(session, params, sender);
            // Cancelling drops this future, and with it the ticket.
            async move {
                let _ticket = ticket?;
                reply.await.map_err(unanswered)?.map(|it| it.reply).map_err(protocol::encode_error)
            }
        })
    })
}

fn submit<R: Request>(session: &Session, params: Value, reply: Reply) -> jsonrpc::Result<Ticket> {
    let call: Call<R> = serde_json::from_value(params)
        .map_err(|error| jsonrpc::Error::invalid_params(error.to_string()))?;
    let settings = session.settings.get().ok_or_else(jsonrpc::Error::invalid_request)?;
    let caller = from_proto::caller(call.caller, &settings.caller);
    let unread = session.unread.clone();
    let send = move |answer: Result<R::Reply, Error>| {
        let json = answer.and_then(|it| serde_json::to_value(it).map_err(Error::failed));
        _ = reply.send(json.and_then(|it| unread.hold(it)));
    };
    Ok(session.host.service.request(session.id, caller, call.request, send))
}
