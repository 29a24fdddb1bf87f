//! The documents that a client has open, and how it names places in them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use keelson_engine::Buffer;
use keelson_model::{Encoding, editor::Cursor};
use tower_lsp_server::ls_types as lsp;

use crate::{
    abilities::Abilities,
    from_proto,
    lines::{SavedFiles, has_lone_return, saved_text},
    paths::{self, Spellings},
    to_proto::Converter,
};

pub(super) struct Documents {
    pub(super) encoding: Encoding,
    pub(super) abilities: Abilities,
    pub(super) errors_only: bool,
    pub(super) spellings: Spellings,
    pub(super) open: HashMap<PathBuf, Document>,
    saved: SavedFiles,
}

pub(super) struct Document {
    pub(super) buffer: Buffer,
    has_lone_return: bool,
    /// The last version that had its diagnostics since the document was opened.
    answered: Option<i32>,
}

impl Document {
    /// Whether `version` is owed its diagnostics, even if they are the same as before. A client
    /// may be waiting for them, though it has typed on since.
    pub(super) fn answer(&mut self, version: i32) -> bool {
        version <= self.buffer.version && self.answered.replace(version) != Some(version)
    }
}

impl Documents {
    pub(super) fn open(&mut self, path: PathBuf, item: lsp::TextDocumentItem) -> Buffer {
        self.spellings.learn_document(path.clone(), item.uri);
        self.store(path, item.text, item.version)
    }

    /// It spares each edit a walk of the disk for symbolic links.
    pub(super) fn path_of_open(&self, uri: &lsp::Uri) -> Option<PathBuf> {
        self.open.keys().find(|path| self.spellings.is_document(path, uri)).cloned()
    }

    /// Nothing comes of editing a document that is not open, unless its whole text is given.
    pub(super) fn change(
        &mut self,
        path: PathBuf,
        version: i32,
        changes: Vec<lsp::TextDocumentContentChangeEvent>,
    ) -> Option<Buffer> {
        let mut text = match self.open.get(&path) {
            Some(document) => document.buffer.text.to_string(),
            None => changes.iter().any(|it| it.range.is_none()).then(String::new)?,
        };
        for change in changes {
            from_proto::apply(&mut text, change, self.encoding);
        }
        Some(self.store(path, text, version))
    }

    /// The place is worked out on demand, so that no file outside every worktree is read for it.
    pub(super) fn cursor(
        &self,
        at: &lsp::TextDocumentPositionParams,
    ) -> impl FnOnce() -> Cursor + Send + use<> {
        let path = paths::of_uri(&at.text_document.uri).unwrap_or_default();
        let open = self.open.get(&path).map(|it| it.buffer.text.clone());
        let (position, encoding) = (at.position, self.encoding);
        move || {
            let text = open.or_else(|| saved_text(&path).map(Into::into)).unwrap_or_default();
            from_proto::cursor(&text, position, encoding)
        }
    }

    pub(super) fn converter<'a>(&'a self, root: &'a Path, file: &'a Path) -> Converter<'a> {
        let Documents { encoding, abilities, errors_only, .. } = *self;
        let odd_text = |path: &Path| match self.open.get(path) {
            Some(open) => open.has_lone_return.then(|| open.buffer.text.clone()),
            None => self.saved.text_with_lone_return(path),
        };
        Converter {
            encoding,
            abilities,
            odd_text: Box::new(odd_text),
            errors_only,
            spellings: &self.spellings,
            root,
            file,
            versions: &[],
        }
    }

    fn store(&mut self, path: PathBuf, text: String, version: i32) -> Buffer {
        let buffer = Buffer { text: text.into(), version };
        let answered = self.open.get(&path).and_then(|it| it.answered).filter(|&it| it != version);
        self.open.insert(
            path,
            Document {
                buffer: buffer.clone(),
                has_lone_return: has_lone_return(&buffer.text),
                answered,
            },
        );
        buffer
    }
}

impl Default for Documents {
    fn default() -> Documents {
        Documents {
            encoding: Encoding::Utf16,
            abilities: Abilities::default(),
            saved: SavedFiles::default(),
            errors_only: false,
            spellings: Spellings::default(),
            open: HashMap::new(),
        }
    }
}
