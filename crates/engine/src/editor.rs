//! Questions about one file of an editor's own view.

use std::path::{Path, PathBuf};

use keelson_analyzers::Context;
use keelson_index::FileId;
use keelson_model::{
    Error, Finding, Location, RelPath,
    editor::{Completion, Cursor, Hover, Lens, Renamable, Rename},
};

use crate::{ClientId, engine::Engine, session::canonical, snapshot::Text};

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

    pub fn lenses(&self) -> Vec<Lens> {
        self.file.map(|file| self.cx.lenses(file)).unwrap_or_default()
    }
}

impl Engine {
    pub(crate) fn ask<T>(
        &self,
        client: ClientId,
        path: &Path,
        question: impl FnOnce(&Editor<'_>) -> T,
    ) -> Option<T> {
        let (at, path) = self.world.locate(&canonical(path))?;
        let root = &self.world.worktrees[at].root;
        self.as_client(&self.swarm(Text::Live), client, at, Some(&path), |cx| {
            let (file, versions) = (cx.view.files().find(&path), self.clients.versions(client));
            question(&Editor { cx, root, path: &path, file, versions })
        })
    }
}
