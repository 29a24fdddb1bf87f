//! Runs `cargo metadata`, from outside the checkout so that none of its configuration applies.

use std::{
    collections::BTreeSet,
    env, fs,
    io::{self, Seek},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use cargo_metadata::{DependencyKind, Metadata, TargetKind as Kind};
use keelson_model::{Package, RelPath, Target, TargetKind};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{
    layout::Layout,
    lenient::Texts,
    member::{Member, Requirement, edition},
};
use crate::{isolate, temporary};

/// Cargo needs a fraction of a second, unless it is stuck.
const TIMEOUT: Duration = Duration::from_secs(30);
pub(super) const NO_ANSWER: &str = "it gave no answer";

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Answer {
    Members(Vec<Member>),
    Rejected { in_checkout: bool, reason: String },
}

/// A copy of a tree's manifests beside empty targets, made when it is first needed.
pub(super) struct Scratch<'a> {
    layout: &'a Layout,
    texts: &'a Texts,
    folder: Option<Arc<TempDir>>,
}

/// All that it takes to ask Cargo about one workspace, on any thread.
pub(super) struct Question {
    root: RelPath,
    copy: Option<Arc<TempDir>>,
    checkout: Option<PathBuf>,
    registries: BTreeSet<String>,
}

impl Question {
    /// Nothing comes back if Cargo cannot be run.
    pub(super) fn ask(&self) -> Option<Answer> {
        let (deadline, root) = (Instant::now() + TIMEOUT, &self.root);
        let mut answer = None;
        for tree in
            self.copy.as_deref().map(TempDir::path).into_iter().chain(self.checkout.as_deref())
        {
            let reason = match self.metadata(tree, deadline).ok()? {
                Ok(metadata) => return Some(Answer::Members(members(&metadata, tree, root))),
                Err(reason) => reason.replace(&format!("{}/", tree.display()), ""),
            };
            answer = Some(Answer::Rejected { in_checkout: self.checkout.is_some(), reason });
        }
        answer
    }

    /// Or else Cargo's reason for rejecting the workspace.
    fn metadata(&self, tree: &Path, deadline: Instant) -> io::Result<Result<Metadata, String>> {
        // Cargo wants each registry defined, and with these flags contacts none.
        let define =
            |name| format!("--config=registries.{name}.index='sparse+https://{name}.invalid/'");
        let mut log = tempfile::tempfile()?;
        let mut cargo =
            isolate(&mut Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into())))
                .args([
                    "metadata",
                    "--format-version=1",
                    "--no-deps",
                    "--offline",
                    "--manifest-path",
                ])
                .arg(tree.join(self.root.as_str()))
                .args(self.registries.iter().map(define))
                .current_dir("/")
                // The default toolchain answers, though the repository's own may be a nightly.
                .envs([
                    ("RUSTUP_AUTO_INSTALL", "0"),
                    ("RUSTC_BOOTSTRAP", "1"),
                    ("CARGO_TERM_COLOR", "never"),
                ])
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(log.try_clone()?)
                .spawn()?;
        let (stdout, (sender, output)) = (cargo.stdout.take(), mpsc::channel());
        thread::spawn(move || sender.send(stdout.and_then(|it| io::read_to_string(it).ok())));
        let output = output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        _ = cargo.kill();
        cargo.wait()?;
        let Ok(output) = output else { return Ok(Err(NO_ANSWER.to_owned())) };
        let log = log.rewind().and_then(|()| io::read_to_string(log))?;
        Ok(serde_json::from_str(&output.unwrap_or_default()).map_err(|_| reason_in(&log)))
    }
}

/// The first error and its causes on one line, without the text that it quotes.
fn reason_in(log: &str) -> String {
    const MAX_CHARS: usize = 400;
    let lines = log.lines().map(str::trim).skip_while(|it| !it.starts_with("error"));
    let is_quote = |line: &str| {
        line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with('|')
    };
    let lines = lines.filter(|it| !it.is_empty() && *it != "Caused by:" && !is_quote(it));
    let lines = lines.map(|it| it.trim_start_matches("error: ").trim_start_matches("--> "));
    Vec::from_iter(lines).join(": ").chars().take(MAX_CHARS).collect()
}

impl<'a> Scratch<'a> {
    pub(super) fn new(layout: &'a Layout, texts: &'a Texts) -> Scratch<'a> {
        Scratch { layout, texts, folder: None }
    }

    /// The checkout has what the copy lacks, such as submodules and paths out of the repository.
    pub(super) fn question(&mut self, root: &RelPath, checkout: Option<&Path>) -> Question {
        if self.folder.is_none() && self.texts.is_complete(self.layout) {
            self.folder = self.write().ok().map(Arc::new);
        }
        // Cargo would hang on a manifest that is a pipe, and read a huge one whole.
        let is_safe = |checkout: &&Path| {
            !self.texts.unread(self.layout).any(|path| checkout.join(path.as_str()).exists())
        };
        let checkout = checkout.filter(is_safe).map(Path::to_owned);
        Question {
            root: root.clone(),
            copy: self.folder.clone(),
            checkout,
            registries: self.texts.parse().registries(),
        }
    }

    fn write(&self) -> io::Result<TempDir> {
        let folder = temporary::folder_for_cargo()?;
        let targets = self.layout.targets.iter().map(|path| (path, ""));
        for (path, text) in self.texts.iter().chain(targets) {
            fs::create_dir_all(folder.path().join(path.folder()))?;
            fs::write(folder.path().join(path.as_str()), text)?;
        }
        Ok(folder)
    }
}

fn members(metadata: &Metadata, tree: &Path, root: &RelPath) -> Vec<Member> {
    let inside = |path: &Path| RelPath::join("", path.strip_prefix(tree).ok()?.to_str()?);
    let manifest_in = |folder: &Path| inside(&folder.join("Cargo.toml"));
    let workspace = manifest_in(metadata.workspace_root.as_ref()).unwrap_or_else(|| root.clone());
    let target = |target: &cargo_metadata::Target| {
        let kind = match target.kind.first()? {
            Kind::Bin => TargetKind::Bin,
            Kind::CustomBuild => TargetKind::Build,
            Kind::Test | Kind::Bench | Kind::Example => TargetKind::Test,
            _ => TargetKind::Lib,
        };
        let root = inside(target.src_path.as_ref())?;
        Some(Target { name: target.name.replace('-', "_"), kind, root })
    };
    let requirement = |dependency: &cargo_metadata::Dependency| Requirement {
        package: dependency.name.clone(),
        rename: dependency.rename.clone(),
        manifest: dependency.path.as_ref().and_then(|folder| manifest_in(folder.as_ref())),
        is_dev: dependency.kind == DependencyKind::Development,
        features: dependency
            .features
            .iter()
            .cloned()
            .chain(dependency.uses_default_features.then(|| "default".to_owned()))
            .collect(),
    };
    let member = |found: &cargo_metadata::Package| {
        let package = Package {
            name: found.name.to_string(),
            manifest: inside(found.manifest_path.as_ref())?,
            workspace: workspace.clone(),
            edition: edition(found.edition.as_str()),
            targets: found.targets.iter().filter_map(target).collect(),
            dependencies: Vec::new(),
            features: found.features.clone(),
            is_proc_macro: found.targets.iter().any(cargo_metadata::Target::is_proc_macro),
            is_confirmed: true,
        };
        let requirements = found.dependencies.iter().map(requirement).collect();
        let values = found.features.values().flatten().map(String::as_str);
        Some(Member { package, requirements }.forwarding(values))
    };
    metadata.packages.iter().filter_map(member).collect()
}
