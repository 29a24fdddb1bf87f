//! One client's conversation with the engine.
//!
//! The protocol library runs handlers concurrently, and starts them in the order of their
//! messages. So each handler hands its work to the engine before its first `await`.

mod documents;
mod handlers;
mod progress;
mod publisher;
mod requests;

use std::sync::OnceLock;

use keelson_engine::{ClientId, Editor, Purpose};
use keelson_model::{Error, request::Caller};
use serde_json::Value;
use tokio::{sync::oneshot, task::JoinSet};
use tower_lsp_server::{Client, ClientSocket, LspService, jsonrpc, ls_types as lsp};

use self::documents::Documents;
use crate::{backlog::Unread, host::Host, paths, protocol, shared::Shared, to_proto::Converter};

pub(crate) struct Session {
    client: Client,
    host: Host,
    settings: OnceLock<Settings>,
    id: ClientId,
    /// Set to `id` for an editor, once it is ready for diagnostics.
    editor: OnceLock<ClientId>,
    documents: Shared<Documents>,
    unread: Unread,
    /// They end with the session.
    tasks: Shared<JoinSet<()>>,
}

/// What `initialize` agreed on.
struct Settings {
    caller: Caller,
    is_editor: bool,
    resumes: bool,
    shows_progress: bool,
    /// The client asks for its open documents' diagnostics, and can be told when to.
    pulls: bool,
    refreshes_lenses: bool,
}

impl Session {
    pub(crate) fn service(host: Host) -> (LspService<Session>, ClientSocket) {
        let builder = LspService::build(|client| Session {
            client,
            id: host.service.new_client(),
            host,
            settings: OnceLock::new(),
            editor: OnceLock::new(),
            documents: Shared::default(),
            unread: Unread::default(),
            tasks: Shared::default(),
        });
        requests::route(builder)
            .custom_method(protocol::STOP, Session::stop)
            .custom_method(protocol::UNREADABLE, Session::report_unreadable)
            .finish()
    }

    async fn stop(&self, _: Value) -> jsonrpc::Result<()> {
        self.host.stop();
        Ok(())
    }

    async fn report_unreadable(&self, (cause,): (String,)) {
        let message = format!("Keelson could not read a message: {cause}");
        tracing::warn!("{message}");
        self.client.log_message(lsp::MessageType::ERROR, message).await;
    }

    /// Puts a question about one file to the engine. Nothing comes back for a file that is not ours.
    async fn ask<T: Send + 'static, U>(
        &self,
        uri: &lsp::Uri,
        purpose: Purpose,
        question: impl FnOnce(&Editor<'_>) -> T + Send + 'static,
        convert: impl FnOnce(&Converter<'_>, T) -> U,
    ) -> jsonrpc::Result<Option<U>> {
        let Some((&editor, file)) = self.editor.get().zip(paths::of_uri(uri)) else {
            return Ok(None);
        };
        let (sender, answer) = oneshot::channel();
        let question =
            |it: &Editor<'_>| (it.root().to_owned(), it.versions().to_vec(), question(it));
        let reply = |it| _ = sender.send(it);
        let _ticket = self.host.service.ask(editor, file.clone(), purpose, question, reply);
        let answer = answer.await.map_err(unanswered)?;
        let documents = self.documents.lock();
        Ok(answer.map(|(root, versions, answer)| {
            convert(&Converter { versions: &versions, ..documents.converter(&root, &file) }, answer)
        }))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(&editor) = self.editor.get() {
            self.host.service.disconnect(editor);
        }
    }
}

fn unanswered(_: oneshot::error::RecvError) -> jsonrpc::Error {
    protocol::encode_error(Error::failed("the engine dropped the request; see the server's log"))
}
