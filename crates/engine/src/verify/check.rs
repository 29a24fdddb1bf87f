//! Runs `cargo check` on one workspace of the scratch merge, and judges each crate.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::{Output, Stdio},
};

use cargo_metadata::{Metadata, Package, Target};
use keelson_model::{Error, RelPath, request::CompilerError};

use super::{
    merge::Scratch,
    report::{CrateReport, ErrorReport, Verdict},
};
use crate::cargo::{self, messages::Message};

pub(super) struct Checked {
    pub(super) passed: bool,
    /// Those that need attention first.
    pub(super) crates: Vec<CrateReport>,
}

/// What Cargo said, by each package's manifest.
#[derive(Default)]
struct Build {
    errors: BTreeMap<PathBuf, Vec<ErrorReport>>,
    /// The targets that compiled, by root file.
    built: BTreeSet<PathBuf>,
    built_as_tests: BTreeSet<PathBuf>,
}

pub(super) fn workspace(scratch: &Scratch<'_>, manifest: &RelPath) -> Result<Checked, Error> {
    let tree = scratch.tree();
    let run = |arguments: &[&str]| -> Result<Output, Error> {
        let mut command = cargo::command(&tree.join(manifest.folder()));
        command.args(arguments).env("CARGO_TARGET_DIR", scratch.target());
        command.stdin(Stdio::null()).stderr(Stdio::inherit()).output().map_err(cargo::cannot_run)
    };
    // The merge may have crates and dependencies that no one worker has.
    let metadata = run(&["metadata", "--format-version=1", "--no-deps"])?;
    let Ok(metadata) = serde_json::from_slice::<Metadata>(&metadata.stdout) else {
        return Ok(Checked { passed: false, crates: Vec::new() });
    };
    let output =
        run(&["check", "--workspace", "--all-targets", "--keep-going", "--message-format=json"])?;
    let mut build = Build::read(&output.stdout, &tree);
    let passed = output.status.success();

    let judge = |package| build.judge(package, &metadata.packages, passed);
    let mut crates: Vec<_> = metadata.packages.iter().map(judge).collect();
    // What remains is in dependencies outside this workspace.
    crates.extend(build.errors.into_iter().map(|(manifest, errors)| {
        let folder = manifest.parent().unwrap_or(&manifest);
        let name = relative(folder, &tree);
        CrateReport { name, status: Verdict::Broken, errors, blocked_by: Vec::new() }
    }));
    crates.sort_by(|a, b| (a.status, &a.name).cmp(&(b.status, &b.name)));
    Ok(Checked { passed, crates })
}

impl Build {
    fn read(stdout: &[u8], tree: &Path) -> Build {
        let mut build = Build::default();
        for message in stdout.split(|&byte| byte == b'\n').filter_map(Message::parse) {
            match message {
                Message::Diagnostic { manifest_path, message } => {
                    let Some(error) = message.as_error(&manifest_path) else { continue };
                    let error = report(error, tree);
                    let errors = build.errors.entry(manifest_path).or_default();
                    if !errors.contains(&error) {
                        errors.push(error);
                    }
                }
                Message::Artifact { target, profile } => {
                    let built =
                        if profile.test { &mut build.built_as_tests } else { &mut build.built };
                    built.insert(target.src_path.into());
                }
                _ => {}
            }
        }
        build
    }

    /// Cargo is silent about what it skips, so a crate is clean only on evidence that it compiled.
    fn judge(&mut self, package: &Package, members: &[Package], passed: bool) -> CrateReport {
        let errors = self.errors.remove(package.manifest_path.as_std_path()).unwrap_or_default();
        let is_unbuilt = |target: &Target| !self.built.contains(target.src_path.as_std_path());
        let is_missing = |folder: &Path| {
            let manifest = folder.join("Cargo.toml");
            match members.iter().find(|member| member.manifest_path == manifest) {
                Some(member) => member.targets.iter().any(|it| is_library(it) && is_unbuilt(it)),
                None => self.errors.contains_key(&manifest),
            }
        };
        let dependencies = package.dependencies.iter().filter(|dependency| {
            !passed && dependency.path.as_ref().is_some_and(|folder| is_missing(folder.as_ref()))
        });
        let blocked_by: BTreeSet<_> = dependencies.map(|it| it.name.clone()).collect();
        let is_skipped = |target: &Target| {
            let is_product = is_library(target) || target.is_bin();
            let has_tests = target.test && !target.is_example();
            is_product && is_unbuilt(target)
                || has_tests && !self.built_as_tests.contains(target.src_path.as_std_path())
        };
        let mut expected = package.targets.iter().filter(|it| it.required_features.is_empty());
        let was_skipped = !passed && expected.any(is_skipped);
        let status = if !errors.is_empty() {
            Verdict::Broken
        } else if was_skipped || !blocked_by.is_empty() {
            Verdict::Blocked
        } else {
            Verdict::Clean
        };
        let (name, blocked_by) = (package.name.to_string(), blocked_by.into_iter().collect());
        CrateReport { name, status, errors, blocked_by }
    }
}

fn is_library(target: &Target) -> bool {
    let is_test = target.is_test() || target.is_bench() || target.is_example();
    !(is_test || target.is_bin() || target.is_custom_build())
}

fn report(error: CompilerError, tree: &Path) -> ErrorReport {
    let span = error.spans.iter().find(|span| span.file.starts_with(tree)).or(error.spans.first());
    ErrorReport {
        path: span.map(|span| relative(&span.file, tree)),
        line: span.map(|span| span.start.0),
        code: error.code,
        message: error.message,
    }
}

fn relative(path: &Path, tree: &Path) -> String {
    path.strip_prefix(tree).unwrap_or(path).display().to_string()
}
