//! Runs Cargo on one workspace of the scratch tree, and records what it compiled.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use cargo_metadata::{Metadata, Package};
use keelson_exec::{Deadline, Scratch};
use keelson_model::{Error, RelPath, request::CompilerError};

use super::{coverage::Compilation, report::ErrorReport};
use crate::cargo::messages::{Message, sources_of};

/// As the merge has it, which may differ from what any one worker has.
pub(super) struct Workspace {
    /// Nothing if Cargo rejects its manifests.
    pub(super) packages: Option<Vec<Package>>,
    pub(super) tree: PathBuf,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Features {
    #[default]
    Default,
    All,
}

/// What one `cargo check` said.
#[derive(Default)]
pub(super) struct Build {
    pub(super) features: Features,
    pub(super) has_passed: bool,
    /// By each package's manifest.
    pub(super) errors: BTreeMap<PathBuf, Vec<ErrorReport>>,
    /// The targets that compiled, each by its root file and whether it was built as a test.
    pub(super) built: BTreeSet<(PathBuf, bool)>,
    /// Those of the scratch tree.
    pub(super) compiled: Vec<Compilation>,
}

impl Workspace {
    pub(super) fn read(
        scratch: &Scratch,
        manifest: &RelPath,
        deadline: &Deadline,
    ) -> Result<Workspace, Error> {
        let cargo =
            scratch.cargo(manifest.folder()).args(["metadata", "--format-version=1", "--no-deps"]);
        let metadata =
            serde_json::from_slice::<Metadata>(&cargo.showing_stderr().run(deadline)?.stdout);
        Ok(Workspace { packages: metadata.ok().map(|it| it.packages), tree: scratch.tree() })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.packages.iter().flatten().any(|it| it.name == name)
    }

    pub(super) fn has_features(&self, name: &str) -> bool {
        self.packages.iter().flatten().any(|it| it.name == name && !it.features.is_empty())
    }
}

impl Build {
    pub(super) fn run(
        scratch: &Scratch,
        manifest: &RelPath,
        features: Features,
        deadline: &Deadline,
    ) -> Result<Build, Error> {
        let check =
            ["check", "--workspace", "--all-targets", "--keep-going", "--message-format=json"];
        let all = matches!(features, Features::All).then_some("--all-features");
        let output = scratch
            .cargo(manifest.folder())
            .args(check)
            .args(all)
            .showing_stderr()
            .run(deadline)?;

        let tree = scratch.tree();
        let mut build = Build { features, has_passed: output.status.success(), ..Build::default() };
        let mut set_by_scripts = BTreeMap::new();
        for message in output.stdout.split(|&byte| byte == b'\n').filter_map(Message::parse) {
            match message {
                Message::Diagnostic { manifest_path, message } => {
                    let Some(error) = message.as_error(&manifest_path) else { continue };
                    let error = report(error, &tree);
                    let errors = build.errors.entry(manifest_path).or_default();
                    if !errors.contains(&error) {
                        errors.push(error);
                    }
                }
                Message::BuildScriptExecuted { package_id, cfgs } => {
                    _ = set_by_scripts.insert(package_id, cfgs)
                }
                Message::Artifact { package_id, features, target, profile, filenames, .. } => {
                    if target.src_path.starts_with(&tree) {
                        let features = features.iter().map(|it| format!("feature=\"{it}\""));
                        let scripted =
                            set_by_scripts.get(&package_id).into_iter().flatten().cloned();
                        build.compiled.push(Compilation {
                            sources: sources_of(&filenames, &tree, manifest)
                                .into_iter()
                                .flatten()
                                .collect(),
                            options: features
                                .chain(scripted)
                                .chain(profile.test.then(|| "test".to_owned()))
                                .collect(),
                        });
                    }
                    build.built.insert((target.src_path.into(), profile.test));
                }
                _ => {}
            }
        }
        Ok(build)
    }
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

pub(super) fn relative(path: &Path, tree: &Path) -> String {
    path.strip_prefix(tree).unwrap_or(path).display().to_string()
}
