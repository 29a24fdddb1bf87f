//! Between a client's URIs and the engine's canonical paths.
//!
//! A client may reach the repository through a symbolic link, and escapes URIs in its own way. It
//! ignores whatever comes back under another spelling than its own.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    str::FromStr,
};

pub(crate) use keelson_engine::canonical;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;
use tower_lsp_server::ls_types::Uri;

/// How one client spells the paths that it knows.
#[derive(Default)]
pub(crate) struct Spellings {
    documents: HashMap<PathBuf, Uri>,
    /// A canonical folder, and the link through which the client sees it.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Spellings {
    pub(crate) fn learn_document(&mut self, path: PathBuf, uri: Uri) {
        self.documents.insert(path, uri);
    }

    pub(crate) fn is_document(&self, path: &Path, uri: &Uri) -> bool {
        self.documents.get(path) == Some(uri)
    }

    pub(crate) fn learn_folder(&mut self, spelled: &Path) {
        // Its ancestors too, so that files beside the folder are also spelled through the link.
        let links = spelled.ancestors().map(|it| (canonical(it), it.to_owned()));
        self.links.extend(links.filter(|(real, spelled)| real != spelled));
    }

    pub(crate) fn uri(&self, path: &Path) -> Option<Uri> {
        let through = |(real, link): &(PathBuf, PathBuf)| {
            path.strip_prefix(real).ok().map(|rest| link.join(rest))
        };
        self.documents.get(path).cloned().or_else(|| {
            Uri::from_file_path(self.links.iter().find_map(through).as_deref().unwrap_or(path))
        })
    }
}

/// The path as the client spells it. Other schemes, such as an editor's `git:` view of an old
/// version, name no file.
pub(crate) fn spelled(uri: &Uri) -> Option<PathBuf> {
    let is_file = uri.scheme().as_str().eq_ignore_ascii_case("file");
    uri.to_file_path().filter(|path| is_file && path.is_absolute()).map(Into::into)
}

pub(crate) fn of_uri(uri: &Uri) -> Option<PathBuf> {
    spelled(uri).map(|path| canonical(&path))
}

/// Escapes what clients that paste a path after `file://` leave raw.
pub(crate) fn repair_uris(value: &mut Value) {
    const ILLEGAL: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'#')
        .add(b'<')
        .add(b'>')
        .add(b'?')
        .add(b'[')
        .add(b'\\')
        .add(b']')
        .add(b'^')
        .add(b'`')
        .add(b'{')
        .add(b'|')
        .add(b'}');
    match value {
        Value::Array(items) => items.iter_mut().for_each(repair_uris),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| match value {
            Value::String(uri) if key == "uri" || key == "rootUri" => {
                if Uri::from_str(uri).is_err() {
                    *uri = utf8_percent_encode(uri, ILLEGAL).to_string();
                }
            }
            _ => repair_uris(value),
        }),
        _ => {}
    }
}
