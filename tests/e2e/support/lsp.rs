//! A strict editor on `keelson lsp`. It fails on a bad frame, a reply to nothing, a request that it
//! does not know, an error shown to the user, or diagnostics for a version that it never sent.

use std::{
    collections::HashMap,
    io::{self, BufReader},
    path::Path,
    process::{Child, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Instant,
};

use lsp_server::{Message, RequestId};
use serde_json::{Value, json};

use super::{Checkout, DEADLINE};

/// Paths are relative to its checkout. Lines and characters start at 0, as on the wire.
pub(crate) struct Client {
    /// The reply to `initialize`.
    pub(crate) initialized: Value,
    /// Every request and notification from the server so far, whole.
    pub(crate) received: Vec<Value>,
    checkout: Checkout,
    child: Child,
    incoming: Receiver<io::Result<Message>>,
    last_id: i32,
    /// Each request that awaits its reply, or whose reply nobody has taken.
    replies: HashMap<RequestId, Option<Value>>,
    versions: HashMap<String, i64>,
    diagnostics: HashMap<String, Vec<Diagnostic>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Diagnostic {
    pub(crate) code: String,
    /// 1 is an error, 2 a warning and 3 information.
    pub(crate) severity: u64,
    pub(crate) line: u64,
    pub(crate) message: String,
    pub(crate) json: Value,
}

/// Documents.
impl Client {
    pub(crate) fn uri(&self, path: &str) -> String {
        uri(&self.checkout.path(path))
    }

    /// With the text that is on disk.
    pub(crate) fn open(&mut self, path: &str) {
        self.open_with(path, &self.checkout.read(path));
    }

    pub(crate) fn open_with(&mut self, path: &str, text: &str) {
        let (uri, version) = self.next_version(path);
        let document = json!({"uri": uri, "languageId": "rust", "version": version, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Replaces all of the unsaved text.
    pub(crate) fn change(&mut self, path: &str, text: &str) {
        self.send_change(path, json!({"text": text}));
    }

    /// Replaces what lies between two pairs of a line and a character.
    pub(crate) fn edit(&mut self, path: &str, start: (u32, u32), end: (u32, u32), text: &str) {
        let [start, end] = [start, end].map(|at| json!({"line": at.0, "character": at.1}));
        self.send_change(path, json!({"range": {"start": start, "end": end}, "text": text}));
    }

    pub(crate) fn close(&mut self, path: &str) {
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(path)}}));
    }

    /// Waits until the diagnostics last pushed for `path`, at first none, are as wanted.
    #[track_caller]
    pub(crate) fn wait_for(
        &mut self,
        path: &str,
        is_wanted: impl Fn(&[Diagnostic]) -> bool,
    ) -> Vec<Diagnostic> {
        self.wait_until(|client| Some(client.pushed(path)).filter(|it| is_wanted(it)))
    }

    #[track_caller]
    pub(crate) fn wait_for_rule(&mut self, path: &str, rule: &str) -> Diagnostic {
        self.wait_until(|client| client.pushed(path).into_iter().find(|it| it.code == rule))
    }

    /// The diagnostics last pushed for `path`, of those read so far.
    pub(crate) fn pushed(&self, path: &str) -> Vec<Diagnostic> {
        self.diagnostics.get(&self.uri(path)).cloned().unwrap_or_default()
    }

    /// Sees every edit that this client has sent, so it can show that nothing is reported.
    #[track_caller]
    pub(crate) fn pull(&mut self, path: &str) -> Vec<Diagnostic> {
        let parameters = json!({"textDocument": {"uri": self.uri(path)}});
        Diagnostic::list(&self.request("textDocument/diagnostic", parameters)["items"])
    }

    /// The parameters of a request about one position.
    pub(crate) fn position(&self, path: &str, line: u32, character: u32) -> Value {
        let position = json!({"line": line, "character": character});
        json!({"textDocument": {"uri": self.uri(path)}, "position": position})
    }

    fn send_change(&mut self, path: &str, change: Value) {
        let (uri, version) = self.next_version(path);
        let document = json!({"uri": uri, "version": version});
        let parameters = json!({"textDocument": document, "contentChanges": [change]});
        self.notify("textDocument/didChange", parameters);
    }

    fn next_version(&mut self, path: &str) -> (String, i64) {
        let uri = self.uri(path);
        let version = *self.versions.entry(uri.clone()).and_modify(|it| *it += 1).or_insert(1);
        (uri, version)
    }
}

/// The connection.
impl Client {
    #[track_caller]
    pub(super) fn start(checkout: Checkout, overrides: Value) -> Client {
        let mut command = checkout.keelson_command("lsp");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, incoming) = mpsc::channel();
        thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut stdout).transpose())
                .try_for_each(|message| sender.send(message).ok())
        });
        let document = json!({
            "publishDiagnostics": {"relatedInformation": true, "versionSupport": true, "dataSupport": true},
            "hover": {"contentFormat": ["markdown"]},
            "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}},
        });
        let workspace = json!({"workspaceEdit": {"resourceOperations": ["create", "rename"]}});
        let mut parameters = json!({
            "processId": null,
            "rootUri": uri(checkout.root()),
            "capabilities": {"textDocument": document, "workspace": workspace},
        });
        parameters.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        let mut client = Client {
            initialized: Value::Null,
            received: Vec::new(),
            checkout,
            child,
            incoming,
            last_id: 0,
            replies: HashMap::new(),
            versions: HashMap::new(),
            diagnostics: HashMap::new(),
        };
        client.initialized = client.request("initialize", parameters);
        client.notify("initialized", json!({}));
        client
    }

    pub(crate) fn notify(&mut self, method: &str, parameters: Value) {
        self.write(lsp_server::Notification::new(method.to_owned(), parameters));
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, parameters: Value) -> Value {
        let id = self.send(method, parameters);
        match self.reply(id) {
            Ok(result) => result,
            Err(error) => panic!("{method} failed: {error}"),
        }
    }

    /// Gives the id for [`Client::reply`].
    pub(crate) fn send(&mut self, method: &str, parameters: Value) -> i32 {
        self.last_id += 1;
        self.replies.insert(self.last_id.into(), None);
        self.write(lsp_server::Request::new(self.last_id.into(), method.to_owned(), parameters));
        self.last_id
    }

    /// The `result`, or else the `error`.
    #[track_caller]
    pub(crate) fn reply(&mut self, id: i32) -> Result<Value, Value> {
        let mut reply = self.wait_until(|client| client.replies[&id.into()].clone());
        self.replies.remove(&id.into());
        reply.get("error").cloned().map_or_else(|| Ok(reply["result"].take()), Err)
    }

    /// Whether it has arrived. It does not wait.
    pub(crate) fn has_reply(&mut self, id: i32) -> bool {
        while let Ok(message) = self.incoming.try_recv() {
            self.accept(message.expect("a malformed frame"));
        }
        self.replies[&id.into()].is_some()
    }

    /// Reads messages until `find` gives something.
    #[track_caller]
    pub(crate) fn wait_until<T>(&mut self, find: impl Fn(&Client) -> Option<T>) -> T {
        let deadline = Instant::now() + DEADLINE;
        loop {
            if let Some(found) = find(self) {
                return found;
            }
            match self.incoming.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(message) => self.accept(message.expect("a malformed frame")),
                Err(error) => panic!("{error}; the diagnostics are {:#?}", self.diagnostics),
            }
        }
    }

    /// Leaves as an editor should, and expects `keelson lsp` to exit 0.
    #[track_caller]
    pub(crate) fn shutdown(mut self) {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        loop {
            match self.incoming.recv_timeout(DEADLINE) {
                Ok(message) => _ = message.expect("a malformed frame"),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => panic!("`keelson lsp` outlives `exit`"),
            }
        }
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
        assert!(self.replies.is_empty(), "replies that nobody took: {:?}", self.replies);
    }

    fn accept(&mut self, message: Message) {
        let json = serde_json::to_value(&message).unwrap();
        match message {
            Message::Response(response) => {
                let slot = self.replies.insert(response.id, Some(json.clone()));
                return assert!(slot == Some(None), "a reply to nothing: {json}");
            }
            Message::Request(request) => {
                let known =
                    ["/refresh", "/workDoneProgress/create", "/registerCapability", "/applyEdit"];
                assert!(known.iter().any(|it| request.method.ends_with(it)), "unexpected {json}");
                self.write(lsp_server::Response::new_ok(request.id, ()));
            }
            Message::Notification(it) if it.method == "textDocument/publishDiagnostics" => {
                let uri = it.params["uri"].as_str().unwrap();
                let sent = self.versions.get(uri).copied();
                assert!(it.params["version"].as_i64() <= sent, "an unknown version: {json}");
                let diagnostics = Diagnostic::list(&it.params["diagnostics"]);
                self.diagnostics.insert(uri.to_owned(), diagnostics);
            }
            Message::Notification(it) => {
                let is_error = it.method == "window/showMessage" && it.params["type"] == 1;
                assert!(!is_error, "an error was shown: {json}");
            }
        }
        self.received.push(json);
    }

    fn write(&mut self, message: impl Into<Message>) {
        message.into().write(self.child.stdin.as_mut().unwrap()).expect("`keelson lsp` has ended");
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Diagnostic {
    fn list(json: &Value) -> Vec<Diagnostic> {
        let parse = |json: &Value| Diagnostic {
            code: json["code"].as_str().unwrap().to_owned(),
            severity: json["severity"].as_u64().unwrap(),
            line: json["range"]["start"]["line"].as_u64().unwrap(),
            message: json["message"].as_str().unwrap().to_owned(),
            json: json.clone(),
        };
        json.as_array().unwrap().iter().map(parse).collect()
    }
}

pub(crate) fn uri(path: &Path) -> String {
    let escape = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", path.to_str().unwrap().bytes().map(escape).collect::<String>())
}
