//! An LSP client that notes when each diagnostic arrives. It drives either tool the same way.

use std::{
    collections::HashMap,
    io::BufReader,
    path::{Path, PathBuf},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::uri;

const DEADLINE: Duration = Duration::from_secs(120);

pub(super) struct Editor {
    server: Child,
    input: ChildStdin,
    messages: Receiver<(Instant, Message)>,
    pub(super) root: PathBuf,
    is_incremental: bool,
    texts: HashMap<String, String>,
    version: i64,
}

pub(super) struct Publication {
    pub(super) at: Instant,
    /// Nothing from a server that does not say.
    pub(super) version: Option<i64>,
    pub(super) diagnostics: Value,
}

impl Editor {
    pub(super) fn start(command: &mut Command, root: &Path) -> Result<Editor> {
        command
            .current_dir(root)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut server = command.spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            while let Ok(Some(message)) = Message::read(&mut output)
                && sender.send((Instant::now(), message)).is_ok()
            {}
        });
        let root = root.to_owned();
        let mut editor = Editor {
            server,
            input,
            messages,
            root,
            is_incremental: false,
            texts: HashMap::new(),
            version: 0,
        };
        let capabilities =
            json!({"textDocument": {"publishDiagnostics": {"versionSupport": true}}});
        let parameters = json!({"rootUri": uri(&editor.root), "capabilities": capabilities});
        Message::from(Request::new(1.into(), "initialize".to_owned(), parameters))
            .write(&mut editor.input)?;
        let reply = loop {
            if let (_, Message::Response(reply)) = editor.messages.recv_timeout(DEADLINE)? {
                break serde_json::to_value(reply)?;
            }
        };
        let sync = &reply["result"]["capabilities"]["textDocumentSync"];
        editor.is_incremental = *sync == 2 || sync["change"] == 2;
        editor.notify("initialized", json!({}))?;
        Ok(editor)
    }

    pub(super) fn pid(&self) -> u32 {
        self.server.id()
    }

    /// Opens the file with `text`, or changes it to that. Returns the new version.
    pub(super) fn set(&mut self, path: &str, text: &str) -> Result<i64> {
        self.version += 1;
        let (uri, version) = (self.uri(path), self.version);
        match self.texts.insert(path.to_owned(), text.to_owned()) {
            None => {
                let document =
                    json!({"uri": uri, "languageId": "rust", "version": version, "text": text});
                self.notify("textDocument/didOpen", json!({"textDocument": document}))?;
            }
            Some(old) => {
                let change = if self.is_incremental {
                    difference(&old, text)
                } else {
                    json!({"text": text})
                };
                let document = json!({"uri": uri, "version": version});
                self.notify(
                    "textDocument/didChange",
                    json!({"textDocument": document, "contentChanges": [change]}),
                )?;
            }
        }
        Ok(version)
    }

    pub(super) fn close(&mut self, path: &str) -> Result<()> {
        self.texts.remove(path);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(path)}}))
    }

    /// The next diagnostics for `path` that are `wanted`.
    pub(super) fn wait(
        &self,
        path: &str,
        wanted: impl Fn(&Publication) -> bool,
    ) -> Result<Publication> {
        let uri = self.uri(path);
        loop {
            let received = self.messages.recv_timeout(DEADLINE);
            let (at, message) =
                received.with_context(|| format!("no diagnostics came for {path}"))?;
            let Message::Notification(Notification { method, mut params }) = message else {
                continue;
            };
            if method == "textDocument/publishDiagnostics" && params["uri"] == uri {
                let publication = Publication {
                    at,
                    version: params["version"].as_i64(),
                    diagnostics: params["diagnostics"].take(),
                };
                if wanted(&publication) {
                    return Ok(publication);
                }
            }
        }
    }

    /// Sets the text, and returns how long its diagnostics took.
    pub(super) fn time(&mut self, path: &str, text: &str) -> Result<Duration> {
        let started = Instant::now();
        let version = self.set(path, text)?;
        let answer =
            self.wait(path, |it| it.at > started && it.version.is_none_or(|it| it >= version))?;
        Ok(answer.at - started)
    }

    fn uri(&self, path: &str) -> String {
        uri(&self.root.join(path))
    }

    fn notify(&mut self, method: &str, parameters: Value) -> Result<()> {
        Ok(Message::from(Notification::new(method.to_owned(), parameters))
            .write(&mut self.input)?)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.notify("exit", Value::Null);
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// One change that replaces the lines between what the two texts start and end with.
fn difference(old: &str, new: &str) -> Value {
    let head = common_len(old.split_inclusive('\n'), new.split_inclusive('\n'));
    let (old_rest, new_rest) = (&old[head..], &new[head..]);
    let tail =
        common_len(old_rest.split_inclusive('\n').rev(), new_rest.split_inclusive('\n').rev());
    let position = |at: usize| {
        let lines = memchr::memchr_iter(b'\n', &old.as_bytes()[..at]).count();
        json!({"line": lines + usize::from(at > 0 && !old[..at].ends_with('\n')), "character": 0})
    };
    let range = json!({"start": position(head), "end": position(old.len() - tail)});
    json!({"range": range, "text": new[head..new.len() - tail]})
}

fn common_len<'a>(a: impl Iterator<Item = &'a str>, b: impl Iterator<Item = &'a str>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum()
}
