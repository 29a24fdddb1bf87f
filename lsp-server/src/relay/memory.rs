//! What a relay remembers of a conversation, so that it can outlive the server.

use std::collections::{BTreeMap, BTreeSet};

use keelson_model::Encoding;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use tower_lsp_server::ls_types as lsp;

use crate::{from_proto, protocol};

const DID_OPEN: &str = "textDocument/didOpen";
const DID_CHANGE: &str = "textDocument/didChange";
const DID_CLOSE: &str = "textDocument/didClose";
const PUBLISH: &str = "textDocument/publishDiagnostics";
const PROGRESS: &str = "$/progress";

/// What a new server must be told.
pub(super) struct OpenDocuments {
    encoding: Encoding,
    items: BTreeMap<lsp::Uri, lsp::TextDocumentItem>,
}

/// What the editor would be left with if the server died now.
#[derive(Default)]
pub(super) struct Outstanding {
    /// Each with its method.
    unanswered: BTreeMap<RequestId, String>,
    uris_with_diagnostics: BTreeSet<String>,
    progress_tokens: BTreeSet<String>,
}

/// All that matters of a message from the server. The rest of it is never copied.
#[derive(Deserialize)]
pub(super) struct Outgoing {
    id: Option<RequestId>,
    method: Option<String>,
    params: Option<OutgoingParams>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OutgoingParams {
    uri: String,
    diagnostics: Vec<IgnoredAny>,
    token: String,
    value: Value,
}

pub(super) fn is_edit(notification: &Notification) -> bool {
    [DID_OPEN, DID_CHANGE].contains(&notification.method.as_str())
}

impl OpenDocuments {
    pub(super) fn new(encoding: Encoding) -> OpenDocuments {
        OpenDocuments { encoding, items: BTreeMap::new() }
    }

    /// Takes note of a message from the editor.
    pub(super) fn follow(&mut self, Notification { method, params }: &Notification) {
        match method.as_str() {
            DID_OPEN if let Ok(it) = lsp::DidOpenTextDocumentParams::deserialize(params) => {
                self.items.insert(it.text_document.uri.clone(), it.text_document);
            }
            DID_CHANGE if let Ok(it) = lsp::DidChangeTextDocumentParams::deserialize(params) => {
                let Some(item) = self.items.get_mut(&it.text_document.uri) else { return };
                item.version = it.text_document.version;
                for change in it.content_changes {
                    from_proto::apply(&mut item.text, change, self.encoding);
                }
            }
            DID_CLOSE if let Ok(it) = lsp::DidCloseTextDocumentParams::deserialize(params) => {
                self.items.remove(&it.text_document.uri);
            }
            _ => {}
        }
    }

    pub(super) fn reopen(&self) -> impl Iterator<Item = Notification> {
        let open = |item| Notification::new(DID_OPEN.to_owned(), json!({ "textDocument": item }));
        self.items.values().map(open)
    }
}

impl Outstanding {
    pub(super) fn expect_answer(&mut self, request: &Request) {
        self.unanswered.insert(request.id.clone(), request.method.clone());
    }

    /// Takes note of a message from the server.
    pub(super) fn follow(&mut self, Outgoing { id, method, params }: Outgoing) {
        let OutgoingParams { uri, diagnostics, token, value } = params.unwrap_or_default();
        let (set, key, is_open) = match (method.as_deref(), id) {
            (None, Some(id)) => return drop(self.unanswered.remove(&id)),
            (Some(PUBLISH), _) => (&mut self.uris_with_diagnostics, uri, !diagnostics.is_empty()),
            (Some(PROGRESS), _) => (&mut self.progress_tokens, token, value["kind"] != "end"),
            _ => return,
        };
        _ = if is_open { set.insert(key) } else { set.remove(&key) };
    }

    /// The answer to a request that no server will answer. It is never sent again, since the
    /// server may have carried it out.
    pub(super) fn abandon(&mut self, id: &RequestId) -> Option<Response> {
        let (id, method) = self.unanswered.remove_entry(id)?;
        let code = match method.as_str() {
            "shutdown" => return Some(Response::new_ok(id, ())),
            // Editors ask again after this code, and show their user nothing.
            _ if method.starts_with("textDocument/") => ErrorCode::ContentModified as i32,
            _ => protocol::REQUEST_FAILED,
        };
        let message = "the server ended before it answered, and may have carried the request out";
        Some(Response::new_err(id, code, message.to_owned()))
    }

    /// What the editor must be told now that the server has ended.
    pub(super) fn tie_up(&mut self) -> Vec<Message> {
        let ids: Vec<_> = self.unanswered.keys().cloned().collect();
        let answers: Vec<_> = ids.iter().filter_map(|id| self.abandon(id)).collect();
        let Outstanding { uris_with_diagnostics, progress_tokens, .. } = std::mem::take(self);
        let clear = |uri| (PUBLISH, json!({ "uri": uri, "diagnostics": [] }));
        let end = |token| (PROGRESS, json!({ "token": token, "value": { "kind": "end" } }));
        let notifications = (uris_with_diagnostics.into_iter().map(clear))
            .chain(progress_tokens.into_iter().map(end))
            .map(|(method, params)| Notification::new(method.to_owned(), params).into());
        answers.into_iter().map(Message::from).chain(notifications).collect()
    }
}
