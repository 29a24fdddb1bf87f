//! The lines that Cargo prints under `--message-format=json`.

use std::path::{Path, PathBuf};

use cargo_metadata::{
    Target,
    diagnostic::{DiagnosticLevel, DiagnosticSpan},
};
use keelson_model::request::{CompilerError, CompilerSpan};
use serde::Deserialize;

/// Unlike the library's own type, it keeps the manifest that each message belongs to.
#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub(crate) enum Message {
    #[serde(rename = "compiler-message")]
    Diagnostic {
        manifest_path: PathBuf,
        message: Box<Diagnostic>,
    },
    #[serde(rename = "compiler-artifact")]
    Artifact {
        target: Box<Target>,
        profile: Profile,
    },
    BuildScriptExecuted,
    BuildFinished,
}

#[derive(Deserialize)]
pub(crate) struct Profile {
    pub(crate) test: bool,
}

#[derive(Deserialize)]
pub(crate) struct Diagnostic {
    pub(crate) rendered: Option<String>,
    message: String,
    code: Option<Code>,
    level: DiagnosticLevel,
    spans: Vec<DiagnosticSpan>,
    children: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

impl Message {
    pub(crate) fn parse(line: &[u8]) -> Option<Message> {
        serde_json::from_slice(line).ok()
    }
}

impl Diagnostic {
    /// Nothing for a warning or a note. A span inside a macro is followed by the macro's calls.
    pub(crate) fn as_error(&self, manifest: &Path) -> Option<CompilerError> {
        if !matches!(self.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) {
            return None;
        }
        let mut spans: Vec<_> = self.spans.iter().collect();
        spans.sort_by_key(|span| !span.is_primary);
        spans.extend(self.children.iter().flat_map(|child| &child.spans));
        let with_calls = |span| {
            std::iter::successors(Some(span), |&it: &&DiagnosticSpan| {
                it.expansion.as_ref().map(|expansion| &expansion.span)
            })
        };
        let place = |span: &DiagnosticSpan| CompilerSpan {
            file: absolute(&span.file_name, manifest),
            start: (span.line_start as u32, span.column_start as u32),
            end: (span.line_end as u32, span.column_end as u32),
        };
        Some(CompilerError {
            code: self.code.as_ref().map(|code| code.code.clone()),
            message: self.message.clone(),
            spans: spans.into_iter().flat_map(with_calls).map(place).collect(),
        })
    }
}

/// The compiler names files from the workspace's root, which is some folder above the manifest.
fn absolute(file: &str, manifest: &Path) -> PathBuf {
    let mut candidates = manifest.ancestors().skip(1).map(|folder| folder.join(file));
    candidates.find_map(|path| path.canonicalize().ok()).unwrap_or_else(|| file.into())
}
