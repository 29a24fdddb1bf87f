//! Where a lens runs: a folder outside every repository, and an environment that leads to none.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use keelson_model::{AgentProfile, ContentId, RelPath};
use keelson_workspace::{GIT_VARIABLES, LEDGER_CREDENTIALS};
use tempfile::TempDir;

use super::{mailbox, subject::Subject};
use crate::{agent::programs, git};

/// Agents' clients take instructions and run programs from these, so they come from the base.
const CLIENT_FILES: [&str; 16] = [
    ".agents",
    ".claude",
    ".codex",
    ".cursor",
    ".cursorrules",
    ".env",
    ".gemini",
    ".mcp.json",
    ".opencode",
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.local.md",
    "CLAUDE.md",
    "GEMINI.md",
    "opencode.json",
    "opencode.jsonc",
];
/// Variables that start so could name the branch or its task, or let a lens push.
const WITHHELD: [&str; 10] = [
    "ACTIONS_",
    "CARGO_TARGET_DIR",
    "CI_",
    "GH_",
    "GITHUB_",
    "GIT_",
    "KEELSON_",
    "OLDPWD",
    "PWD",
    "SSH_A",
];
/// Programs need these, wherever they point.
const KEPT: [&str; 4] = ["CARGO_HOME", "HOME", "PATH", "RUSTUP_HOME"];

/// It is removed when this is dropped.
pub(super) struct Folder {
    root: PathBuf,
    _guard: TempDir,
}

impl Folder {
    pub(super) fn new(subject: &Subject<'_>) -> Result<Folder> {
        let guard = tempfile::Builder::new()
            .prefix("keelson-lens-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir();
        let guard = guard.context("cannot make a folder for a lens in the temporary folder")?;
        let folder = Folder { root: guard.path().canonicalize()?, _guard: guard };
        ensure!(
            !roots(subject)?.iter().any(|root| folder.root.starts_with(root)),
            "the temporary folder is inside the repository, which a lens must not see: set TMPDIR to another"
        );
        for name in ["reports", "work"] {
            fs::create_dir(folder.root.join(name))?;
        }
        Ok(folder)
    }

    pub(super) fn work(&self) -> PathBuf {
        self.root.join("work")
    }

    pub(super) fn reports(&self) -> PathBuf {
        self.root.join("reports")
    }

    /// A symbolic link becomes a file that holds its target, so that none leads outside.
    pub(super) fn fill(&self, subject: &Subject<'_>) -> Result<()> {
        let is_for_clients = |path: &str| {
            path.split('/').any(|name| CLIENT_FILES.iter().any(|it| name.eq_ignore_ascii_case(it)))
        };
        let merged =
            files_of(subject, subject.merged())?.into_iter().filter(|it| !is_for_clients(&it.0));
        let of_base =
            files_of(subject, subject.base_tip.0)?.into_iter().filter(|it| is_for_clients(&it.0));
        let (files, repository) = (Vec::from_iter(merged.chain(of_base)), &subject.git.repository);
        repository.fetch_missing(files.iter().map(|it| it.1));
        for (path, id, is_executable) in files {
            match repository.source(&path, id, git::MAX_FILE_BYTES) {
                Ok(bytes) => {
                    programs::write(&self.work().join(path.as_str()), &bytes, is_executable)?
                }
                Err(_) if path.ends_with(".rs") => subject
                    .report(format!("`{path}` is over 8 MiB or is missing, so no lens saw it")),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// The profile, with the base's copy of each script that it names by a relative path.
    pub(super) fn with_scripts(
        &self,
        profile: &AgentProfile,
        subject: &Subject<'_>,
    ) -> Result<AgentProfile> {
        programs::with_scripts(profile, &self.root.join("scripts"), |path| {
            subject.text(subject.base_tip.0, path)
        })
    }

    /// It keeps the keys that an agent needs for its model.
    pub(super) fn variables(
        &self,
        lens: &str,
        subject: &Subject<'_>,
    ) -> Result<Vec<(OsString, OsString)>> {
        let roots = roots(subject)?;
        let is_passed = |(name, value): &(OsString, OsString)| {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            let leads_back = value
                .split([':', '=', ' '])
                .any(|part| roots.iter().any(|root| Path::new(part).starts_with(root)));
            let is_withheld = WITHHELD.iter().any(|it| name.starts_with(it))
                || GIT_VARIABLES.iter().chain(&LEDGER_CREDENTIALS).any(|it| name == *it);
            name != "PATH" && !is_withheld && (!leads_back || KEPT.contains(&&*name))
        };
        let own = [
            ("PATH", programs::path_with_keelson(&self.root.join("bin"))?),
            ("GIT_CEILING_DIRECTORIES", self.root.clone().into()),
            ("KEELSON_LENS", lens.into()),
            ("KEELSON_ROLE", "reviewer".into()),
            (mailbox::VARIABLE, self.reports().into()),
        ];
        Ok(env::vars_os()
            .filter(is_passed)
            .chain(own.map(|(name, value)| (name.into(), value)))
            .collect())
    }
}

fn roots(subject: &Subject<'_>) -> Result<Vec<PathBuf>> {
    let repository = &subject.git.repository;
    Ok(repository
        .checkouts()?
        .into_iter()
        .map(|it| it.root)
        .chain([repository.identity().to_owned()])
        .collect())
}

/// Each with whether it is executable.
fn files_of(subject: &Subject<'_>, tree: ContentId) -> Result<Vec<(RelPath, ContentId, bool)>> {
    let listed = git::stdout(subject.git.command(&[
        "ls-tree",
        "-r",
        "-z",
        "--full-tree",
        &tree.to_string(),
    ]))?;
    let read = |entry: &str| {
        let (fields, path) = entry.split_once('\t')?;
        let [mode, "blob", id] = Vec::from_iter(fields.split(' '))[..] else { return None };
        let is_gits = path.split('/').any(|name| name.eq_ignore_ascii_case(".git"));
        Some((RelPath::join("", path).filter(|_| !is_gits)?, id.parse().ok()?, mode == "100755"))
    };
    Ok(String::from_utf8_lossy(&listed).split('\0').filter_map(read).collect())
}
