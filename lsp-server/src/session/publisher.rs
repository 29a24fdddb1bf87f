//! Pushes diagnostics to one client.
//!
//! The engine only replaces the latest state in a `watch` channel. A slow client skips the states
//! that it has missed, and holds up neither the engine nor any other client.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use keelson_engine::Published;
use keelson_model::Finding;
use tokio::sync::{Notify, watch};
use tower_lsp_server::{
    Client,
    ls_types::{self as lsp, notification::PublishDiagnostics},
};

use super::documents::Documents;
use crate::shared::Shared;

pub(super) struct Publisher {
    pub(super) client: Client,
    pub(super) documents: Shared<Documents>,
    /// The client pulls for its open documents, where a push would show everything twice.
    pub(super) pulls: bool,
    /// Rung when the findings in an open document have changed.
    pub(super) refresh: Arc<Notify>,
    pub(super) files: BTreeMap<PathBuf, FileState>,
    /// Those that the client was last told of.
    pub(super) blind_spots: Vec<String>,
}

/// What is known of a file that has findings.
#[derive(Default)]
pub(super) struct FileState {
    findings: Vec<Finding>,
    /// The last push, unless it was empty.
    shown: Option<(lsp::Uri, Vec<lsp::Diagnostic>)>,
    is_pulled: bool,
}

impl Publisher {
    pub(super) async fn run(mut self, mut latest: watch::Receiver<Option<Arc<Published>>>) {
        let mut tasks = Vec::new();
        while latest.changed().await.is_ok() {
            let Some(published) = latest.borrow_and_update().clone() else { continue };
            for params in self.news(&published) {
                self.client.send_notification::<PublishDiagnostics>(params).await;
            }
            let known = std::mem::replace(&mut tasks, published.tasks.clone());
            for task in tasks.iter().filter(|it| !known.contains(it)) {
                let message = format!("Keelson: you hold {task}");
                self.client.show_message(lsp::MessageType::INFO, message).await;
            }
            let told = std::mem::replace(&mut self.blind_spots, published.blind_spots.clone());
            for spot in published.blind_spots.iter().filter(|it| !told.contains(it)) {
                let message = format!("Keelson's findings are incomplete: {spot}");
                self.client.show_message(lsp::MessageType::WARNING, message).await;
            }
        }
    }

    fn news(&mut self, published: &Published) -> Vec<lsp::PublishDiagnosticsParams> {
        let mut documents = self.documents.lock();
        let mut marked = by_file(published);
        let known = marked.keys().chain(self.files.keys()).chain(documents.open.keys());
        let mut news = Vec::new();
        for path in known.cloned().collect::<BTreeSet<_>>() {
            let (root, findings) = marked.remove(&path).unwrap_or((Path::new(""), Vec::new()));
            let version = published.versions.iter().find(|it| it.0 == path).map(|it| it.1);
            let document = documents.open.get_mut(&path);
            let is_open = document.is_some();
            if is_open && version.is_none() {
                // The engine has yet to see the buffer, so these findings are of the saved file.
                continue;
            }
            let is_owed = document.zip(version).is_some_and(|(it, version)| it.answer(version));
            let is_pulled = self.pulls && is_open;

            let mut state = self.files.remove(&path).unwrap_or_default();
            let has_changed = !state.findings.iter().eq(findings.iter().copied());
            if has_changed {
                state.findings = findings.into_iter().cloned().collect();
                if is_open {
                    self.refresh.notify_one();
                }
            }
            if (has_changed || is_owed || state.is_pulled != is_pulled)
                && let Some(uri) = documents.spellings.uri(&path)
            {
                let pushed = if is_pulled { &[] } else { &state.findings[..] };
                let diagnostics = documents.converter(root, &path).diagnostics(pushed);
                let params = lsp::PublishDiagnosticsParams::new(uri, diagnostics, version);
                state.is_pulled = is_pulled;
                state.show(params, is_owed && !is_pulled, &mut news);
            }
            if !state.findings.is_empty() {
                self.files.insert(path, state);
            }
        }
        news
    }
}

impl FileState {
    fn show(
        &mut self,
        params: lsp::PublishDiagnosticsParams,
        is_owed: bool,
        news: &mut Vec<lsp::PublishDiagnosticsParams>,
    ) {
        let has_any = !params.diagnostics.is_empty();
        let shown = has_any.then(|| (params.uri.clone(), params.diagnostics.clone()));
        if is_owed || shown != self.shown {
            // Opening a file can reveal that the client spells it another way.
            if let Some((old, _)) = self.shown.take().filter(|(old, _)| *old != params.uri) {
                news.push(lsp::PublishDiagnosticsParams::new(old, Vec::new(), None));
            }
            self.shown = shown;
            news.push(params);
        }
    }
}

/// Asks the client to pull again. It is a task of its own, since a client may never answer.
pub(super) async fn refresh(client: Client, bell: Arc<Notify>, diagnostics: bool, lenses: bool) {
    loop {
        bell.notified().await;
        if diagnostics {
            _ = client.workspace_diagnostic_refresh().await;
        }
        if lenses {
            _ = client.code_lens_refresh().await;
        }
    }
}

/// Each file that a finding marks, with its worktree's root and those findings.
fn by_file(published: &Published) -> BTreeMap<PathBuf, (&Path, Vec<&Finding>)> {
    let mut files = BTreeMap::new();
    for (root, findings) in &published.worktrees {
        for finding in findings {
            let marks = finding.locations.iter().filter(|it| it.is_marked);
            for path in marks.map(|it| &*it.path).collect::<BTreeSet<_>>() {
                let file = files.entry(root.join(path)).or_insert((root.as_path(), Vec::new()));
                file.1.push(finding);
            }
        }
    }
    files
}
