//! From protocol types to Keelson's: who is calling, where a cursor is, and what an edit does.

use std::path::PathBuf;

use anyhow::{Context, Result};
use keelson_model::{Encoding, editor::Cursor, request::Caller};
use serde::Deserialize;
use tower_lsp_server::ls_types as lsp;

use crate::{lines, paths, protocol::SessionOptions};

pub(crate) fn session_options(params: &lsp::InitializeParams) -> Result<SessionOptions> {
    // Clients written in Lua send an empty table as `[]`.
    let given = params.initialization_options.as_ref().filter(|it| it.is_object());
    let options = given.map(SessionOptions::deserialize).transpose();
    let mut options = options.context("cannot read `initializationOptions`")?.unwrap_or_default();
    options.caller.directory = options.caller.directory.or_else(|| folders(params).next());
    Ok(options)
}

/// The client's folders as it spells them, the main one first.
#[expect(deprecated, reason = "many clients still send only `rootUri` or `rootPath`")]
pub(crate) fn folders(params: &lsp::InitializeParams) -> impl Iterator<Item = PathBuf> {
    let folders = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
    let uris = params.root_uri.iter().chain(folders);
    uris.filter_map(paths::spelled).chain(params.root_path.iter().map(PathBuf::from))
}

/// `given`, with what it leaves out taken from `defaults`.
pub(crate) fn caller(given: Caller, defaults: &Caller) -> Caller {
    let directory = given.directory.or_else(|| defaults.directory.clone());
    Caller {
        directory: directory.as_deref().map(paths::canonical),
        worker: given.worker.or_else(|| defaults.worker.clone()),
        state_dir: given.state_dir.or_else(|| defaults.state_dir.clone()),
        ledger: given.ledger.or_else(|| defaults.ledger.clone()),
        umask: given.umask.or(defaults.umask),
        request_id: given.request_id,
        task: given.task.or(defaults.task),
    }
}

/// The client's first choice. LSP's default is UTF-16.
pub(crate) fn encoding(capabilities: &lsp::ClientCapabilities) -> Encoding {
    let offered = capabilities.general.iter().flat_map(|it| it.position_encodings.iter().flatten());
    let mut known = offered.filter_map(|kind| match kind.as_str() {
        "utf-8" => Some(Encoding::Utf8),
        "utf-16" => Some(Encoding::Utf16),
        "utf-32" => Some(Encoding::Utf32),
        _ => None,
    });
    known.next().unwrap_or(Encoding::Utf16)
}

pub(crate) fn cursor(text: &str, position: lsp::Position, encoding: Encoding) -> Cursor {
    let before = &text[..lines::offset(text, position, encoding)];
    let column = before.rsplit('\n').next().unwrap_or_default().len();
    Cursor { line: before.matches('\n').count() as u32, column: column as u32 }
}

pub(crate) fn apply(
    text: &mut String,
    change: lsp::TextDocumentContentChangeEvent,
    encoding: Encoding,
) {
    let Some(range) = change.range else { return *text = change.text };
    let [start, end] = [range.start, range.end].map(|it| lines::offset(text, it, encoding));
    text.replace_range(start.min(end)..start.max(end), &change.text);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, start: (u32, u32), end: (u32, u32), encoding: Encoding) -> String {
        let [start, end] = [start, end].map(|(line, column)| lsp::Position::new(line, column));
        let change = lsp::TextDocumentContentChangeEvent {
            range: Some(lsp::Range::new(start, end)),
            range_length: None,
            text: "_".to_owned(),
        };
        let mut text = text.to_owned();
        apply(&mut text, change, encoding);
        text
    }

    #[test]
    fn columns_count_in_the_negotiated_unit() {
        for (encoding, at) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3), (Encoding::Utf32, 2)] {
            assert_eq!(edited("a\r\né🦀xy", (1, at), (1, at + 1), encoding), "a\r\né🦀_y");
        }
    }

    #[test]
    fn a_lone_carriage_return_ends_a_line() {
        assert_eq!(edited("a\rb\r\nc", (1, 0), (2, 0), Encoding::Utf16), "a\r_c");
        let found = cursor("a\rb\r\nc", lsp::Position::new(1, 1), Encoding::Utf16);
        assert_eq!(found, Cursor { line: 0, column: 3 });
    }

    #[test]
    fn edits_out_of_range_are_clamped() {
        assert_eq!(edited("ab\r\ncd", (0, 1), (0, 99), Encoding::Utf16), "a_\r\ncd");
        assert_eq!(edited("ab\ncd", (1, 1), (99, 0), Encoding::Utf16), "ab\nc_");
        assert_eq!(edited("ab", (0, 2), (0, 1), Encoding::Utf16), "a_");
        assert_eq!(edited("🦀", (0, 1), (0, 1), Encoding::Utf16), "_🦀");
    }
}
