//! Asks Cargo about a package, before a split and after each draft.

use std::{collections::BTreeSet, fs, path::Path, process::Output};

use cargo_metadata::{
    Artifact, Message,
    diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan},
};
use keelson_analyzers::split::MarkedSpan;
use keelson_exec::{Deadline, Process};
use keelson_model::{Error, ErrorCode, Package, RelPath};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use crate::cargo::messages::{inside, sources_of};

/// What Cargo escapes in the path of a package's id.
const URL_PATH: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'\\')
    .add(b'`')
    .add(b'{')
    .add(b'}');

pub(super) struct Checker<'a> {
    pub(super) root: &'a Path,
    pub(super) package: &'a Package,
    pub(super) deadline: &'a Deadline,
}

/// One way to compile the package that worked before the split.
pub(super) struct Baseline {
    pub(super) arguments: Vec<&'static str>,
    warnings: BTreeSet<Warning>,
}

#[derive(Default)]
pub(super) struct Report {
    pub(super) marked_spans: Vec<MarkedSpan>,
    warnings: Vec<(Warning, String)>,
    pub(super) failure: Option<String>,
    /// The files that the compiler read, where it left a list of them.
    sources: Option<BTreeSet<RelPath>>,
}

/// Its lint and the text that it marks, which both survive a move.
type Warning = (String, String);

impl Checker<'_> {
    /// With the default features, all and none, each for as many targets as compile today.
    pub(super) fn baselines(&self, subject: &RelPath) -> Result<Vec<Baseline>, Error> {
        let library = if self.package.library().is_some() { "--lib" } else { "--bins" };
        let targets: [&[_]; 3] = [&["--all-targets"], &[library, "--tests"], &[]];
        let features = [None, Some("--all-features"), Some("--no-default-features")];
        let features =
            features.into_iter().filter(|it| it.is_none() || !self.package.features.is_empty());
        let (mut baselines, mut failure, mut is_compiled) = (Vec::new(), None, false);
        for features in features {
            for targets in targets {
                let arguments: Vec<_> = targets.iter().copied().chain(features).collect();
                let report = self.check(&arguments)?;
                if report.failure.is_none() {
                    is_compiled |= report.sources.is_none_or(|it| it.contains(subject));
                    let warnings = report.warnings.into_iter().map(|it| it.0).collect();
                    baselines.push(Baseline { arguments, warnings });
                    break;
                }
                failure = failure.or(report.failure);
            }
        }
        match failure {
            _ if is_compiled => Ok(baselines),
            Some(failure) => Err(Error::new(
                ErrorCode::SplitNotVerified,
                format!("it must compile first:\n{failure}"),
            )),
            None => Err(Error::new(
                ErrorCode::SplitNotVerified,
                "Cargo does not compile it on this machine, so nothing would check it",
            )),
        }
    }

    pub(super) fn check(&self, arguments: &[&str]) -> Result<Report, Error> {
        let output =
            self.run(&[&["check", "--quiet", "--message-format=json"], arguments].concat())?;
        let mut report = Report::default();
        for message in Message::parse_stream(&output.stdout[..]).flatten() {
            match message {
                Message::CompilerMessage(it) => self.add_diagnostic(&mut report, &it.message),
                Message::CompilerArtifact(it) => self.add_sources(&mut report, &it),
                _ => {}
            }
        }
        let stderr = || String::from_utf8_lossy(&output.stderr).into_owned();
        report.failure =
            (!output.status.success()).then(|| report.failure.take().unwrap_or_else(stderr));
        Ok(report)
    }

    /// The files that `cargo package` would publish, unless it fails or would publish them all.
    pub(super) fn packaged_files(&self) -> Result<Option<BTreeSet<RelPath>>, Error> {
        let manifest = fs::read_to_string(self.root.join(&*self.package.manifest));
        if !manifest.is_ok_and(|text| text.contains("include") || text.contains("exclude")) {
            return Ok(None);
        }
        let output = self.run(&["package", "--list", "--allow-dirty"])?;
        let listing = String::from_utf8_lossy(&output.stdout);
        let files =
            listing.lines().filter_map(|it| RelPath::join(self.package.manifest.folder(), it));
        Ok(output.status.success().then(|| files.collect()))
    }

    fn run(&self, arguments: &[&str]) -> Result<Output, Error> {
        let folder = self.root.join(self.package.manifest.folder().trim_end_matches('/'));
        let mut cargo = Process::cargo(&folder).args(arguments);
        // In a workspace's root, Cargo would take the default members instead. A name alone would
        // not do: a dependency may be the published crate of that name.
        if self.package.manifest == self.package.workspace {
            let path = folder.components().as_path().as_os_str().as_encoded_bytes();
            let path = percent_encode(path, URL_PATH);
            cargo = cargo.args(["--package", &format!("file://{path}#{}", self.package.name)]);
        }
        Ok(cargo.run(self.deadline)?)
    }

    fn add_diagnostic(&self, report: &mut Report, diagnostic: &Diagnostic) {
        let is_error = matches!(diagnostic.level, DiagnosticLevel::Error | DiagnosticLevel::Ice);
        let code = diagnostic.code.as_ref().map_or("", |it| &it.code);
        let rendered = diagnostic.rendered.as_deref().unwrap_or(&diagnostic.message).trim_end();
        if is_error {
            report.failure.get_or_insert_with(|| rendered.to_owned());
        }
        for marked in diagnostic.spans.iter().filter(|it| it.is_primary) {
            report.warnings.push(((code.to_owned(), marked_name(marked)), rendered.to_owned()));
            let calls =
                std::iter::successors(Some(marked), |it| Some(&it.expansion.as_ref()?.span));
            let span = calls.last().unwrap_or(marked);
            report.marked_spans.extend(
                inside(&span.file_name, self.root, &self.package.workspace).map(|path| {
                    MarkedSpan {
                        path,
                        start: (span.line_start, span.column_start),
                        end: (span.line_end, span.column_end),
                        code: code.to_owned(),
                        message: diagnostic.message.clone(),
                        notes: diagnostic.children.iter().map(|it| it.message.clone()).collect(),
                    }
                }),
            );
        }
    }

    fn add_sources(&self, report: &mut Report, artifact: &Artifact) {
        if artifact.manifest_path.starts_with(self.root)
            && let Some(sources) =
                sources_of(&artifact.filenames, self.root, &self.package.workspace)
        {
            report.sources.get_or_insert_default().extend(sources);
        }
    }
}

impl Baseline {
    pub(super) fn command(&self) -> String {
        ["cargo check"].iter().chain(&self.arguments).copied().collect::<Vec<_>>().join(" ")
    }

    /// The first error or new warning.
    pub(super) fn fault_in<'a>(&self, report: &'a Report) -> Option<&'a str> {
        let new = report.warnings.iter().find(|(warning, _)| !self.warnings.contains(warning));
        report.failure.as_deref().or(new.map(|it| it.1.as_str()))
    }
}

/// The marked text of its first line, less what a split rewrites.
fn marked_name(span: &DiagnosticSpan) -> String {
    let Some(line) = span.text.first() else { return String::new() };
    let marked = line.text.chars().take(line.highlight_end.saturating_sub(1));
    let marked: String = marked.skip(line.highlight_start.saturating_sub(1)).collect();
    let words = marked.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|it| !matches!(*it, "pub" | "in" | "self" | "super" | "crate")).collect()
}
