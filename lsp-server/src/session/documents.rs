//! The documents that a client has open, and how it names places in them.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use keelson_engine::Buffer;
use keelson_model::{Encoding, editor::Cursor};
use keelson_records::split_byte_order_mark;
use tower_lsp_server::ls_types as lsp;

use crate::{
    from_proto,
    paths::{self, Spellings},
    to_proto::{Converter, FileOperations},
};

pub(super) struct Documents {
    pub(super) encoding: Encoding,
    pub(super) file_operations: FileOperations,
    pub(super) errors_only: bool,
    pub(super) spellings: Spellings,
    pub(super) open: HashMap<PathBuf, Document>,
}

pub(super) struct Document {
    pub(super) buffer: Buffer,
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
        let Documents { encoding, file_operations, errors_only, .. } = *self;
        Converter {
            encoding,
            file_operations,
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
        self.open.insert(path, Document { buffer: buffer.clone(), answered });
        buffer
    }
}

impl Default for Documents {
    fn default() -> Documents {
        Documents {
            encoding: Encoding::Utf16,
            file_operations: FileOperations::default(),
            errors_only: false,
            spellings: Spellings::default(),
            open: HashMap::new(),
        }
    }
}

/// Agents ask about files that they never opened. A pipe or a huge file would stall every client.
fn saved_text(path: &Path) -> Option<String> {
    const MAX_BYTES: u64 = 16 << 20;
    fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
    let text = fs::read_to_string(path).ok()?;
    Some(split_byte_order_mark(&text).1.to_owned())
}
