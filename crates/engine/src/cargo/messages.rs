//! The lines that Cargo prints under `--message-format=json`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use cargo_metadata::{
    Target,
    diagnostic::{DiagnosticLevel, DiagnosticSpan},
};
use keelson_model::{
    RelPath,
    request::{CompilerError, CompilerSpan},
};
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
        package_id: String,
        manifest_path: PathBuf,
        executable: Option<PathBuf>,
        features: Vec<String>,
        target: Box<Target>,
        profile: Profile,
        filenames: Vec<PathBuf>,
    },
    BuildScriptExecuted {
        package_id: String,
        cfgs: Vec<String>,
    },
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

/// The files below `root` that the compiler read for an artifact, if it left a list of them.
/// Beside `libname-hash.rmeta` it writes `name-hash.d`, with a line for each.
pub(crate) fn sources_of(
    outputs: &[impl AsRef<Path>],
    root: &Path,
    workspace: &RelPath,
) -> Option<Vec<RelPath>> {
    let list = outputs.iter().map(AsRef::as_ref).find_map(|output| {
        let stem = output.file_stem()?.to_str()?;
        // A build script is a link to the compiler's output, which has its folder's hash.
        let hash = output.parent()?.file_name()?.to_str()?.rsplit('-').next()?;
        let names = [
            stem.strip_prefix("lib").unwrap_or(stem).to_owned(),
            format!("{}-{hash}", stem.replace('-', "_")),
        ];
        names
            .iter()
            .find_map(|name| fs::read_to_string(output.with_file_name(format!("{name}.d"))).ok())
    })?;
    let sources = list.lines().filter_map(|line| line.strip_suffix(':'));
    Some(
        sources.filter_map(|source| inside(&source.replace("\\ ", " "), root, workspace)).collect(),
    )
}

/// A file that the compiler has named, from `root`.
pub(crate) fn inside(file: &str, root: &Path, workspace: &RelPath) -> Option<RelPath> {
    let file = root.join(workspace.folder()).join(file);
    RelPath::join("", file.strip_prefix(root).ok()?.to_str()?)
}

/// The compiler names files from the workspace's root, which is some folder above the manifest.
fn absolute(file: &str, manifest: &Path) -> PathBuf {
    let mut candidates = manifest.ancestors().skip(1).map(|folder| folder.join(file));
    candidates.find_map(|path| path.canonicalize().ok()).unwrap_or_else(|| file.into())
}
