//! Questions about one file of an editor's own view.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use keelson_analyzers::Context;
use keelson_index::FileId;
use keelson_model::{
    Cancellation, Error, Finding, Location, RelPath,
    editor::{CodeLens, Completion, Cursor, Hover, Renamable, Rename},
};

use crate::{
    analysis::{Analysis, Text},
    client::ClientId,
    engine::Engine,
    host::{Freshness, SyncRequest},
    paths::canonical,
};

/// How long a question waits for other worktrees' changes to be read.
const TIMEOUT: Duration = Duration::from_secs(1);

pub struct Editor<'a> {
    cx: &'a Context<'a>,
    root: &'a Path,
    path: &'a RelPath,
    /// Nothing for a file that no analyzer reads.
    file: Option<FileId>,
    versions: Vec<(PathBuf, i32)>,
}

/// What an editor does with an answer.
#[derive(Clone, Copy)]
pub enum Purpose {
    Reading,
    /// It applies the answer to its buffers, so that must be worked out from them.
    Editing,
}

impl Editor<'_> {
    pub fn root(&self) -> &Path {
        self.root
    }

    /// The versions of the client's open files that answers are for.
    pub fn versions(&self) -> &[(PathBuf, i32)] {
        &self.versions
    }

    /// Those that are marked in this file.
    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = self.cx.check();
        findings.retain(|finding| {
            finding.locations.iter().any(|it| it.is_marked && it.path == *self.path)
        });
        findings
    }

    pub fn hover(&self, cursor: Cursor) -> Option<Hover> {
        self.cx.hover(self.file?, cursor)
    }

    pub fn completions(&self, cursor: Cursor) -> Vec<Completion> {
        self.file.map(|file| self.cx.completions(file, cursor)).unwrap_or_default()
    }

    pub fn definitions(&self, cursor: Cursor) -> Vec<Location> {
        self.file.map(|file| self.cx.definitions(file, cursor)).unwrap_or_default()
    }

    pub fn references(&self, cursor: Cursor) -> Vec<Location> {
        self.file.map(|file| self.cx.references(file, cursor)).unwrap_or_default()
    }

    pub fn renamable(&self, cursor: Cursor) -> Option<Renamable> {
        self.cx.renamable(self.file?, cursor)
    }

    pub fn rename(&self, cursor: Cursor, new: &str) -> Result<Option<Rename>, Error> {
        self.file.map_or(Ok(None), |file| self.cx.rename(file, cursor, new))
    }

    pub fn lenses(&self) -> Vec<CodeLens> {
        self.file.map(|file| self.cx.lenses(file)).unwrap_or_default()
    }
}

/// Nothing for a file outside every worktree.
pub(crate) fn ask<T>(
    engine: &Engine,
    client: ClientId,
    path: &Path,
    purpose: Purpose,
    cancellation: &Cancellation,
    question: impl FnOnce(&Editor<'_>) -> T,
) -> Result<Option<T>, Error> {
    let real = canonical(path);
    let freshness = match purpose {
        Purpose::Reading => Freshness::Watched,
        Purpose::Editing => Freshness::Buffers,
    };
    let request =
        SyncRequest { client: Some(client), path: Some(real.clone()), freshness, timeout: TIMEOUT };
    let snapshot = engine.host.sync(request)?.snapshot;
    let ledger = engine.with_ledger(engine.ledger.read()).analysis.ledger;
    let analysis =
        Analysis { snapshot: snapshot.clone(), ledger, cancellation: cancellation.clone() };

    let Some((at, path)) = snapshot.saved.locate(&real) else { return Ok(None) };
    let root = &snapshot.saved.worktrees[at].root;
    Ok(analysis.as_editor(&analysis.swarm(Text::Live), client, at, Some(&path), |cx| {
        let (file, versions) = (cx.view.files().find(&path), snapshot.editors[&client].versions());
        question(&Editor { cx, root, path: &path, file, versions })
    }))
}
