//! A scratch clone of the measured repository, its worktrees, and edits from its history.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::editor::Editor;
use crate::support::files_below;

const SMALL_LINES: usize = 2_000;
/// How many edits are timed in small files, and at most in each of them.
const SMALL_EDITS: usize = 40;
const EDITS_IN_A_FILE: usize = 3;
const LARGE_EDITS: usize = 20;

pub(super) struct Sample {
    scratch: TempDir,
    pub(super) root: PathBuf,
    /// The edited files of up to 2,000 lines, the last edited first.
    pub(super) small_files: Vec<History>,
    pub(super) largest: History,
}

pub(super) struct History {
    pub(super) path: String,
    /// What it holds, and then what it held before each of its last commits: at least one.
    pub(super) versions: Vec<String>,
}

impl Sample {
    pub(super) fn of(repository: &str) -> Result<Sample> {
        let scratch = TempDir::new()?;
        let root = scratch.path().canonicalize()?.join("main");
        let source = fs::canonicalize(repository)?;
        git(
            scratch.path(),
            &["clone", "-q", "--shared", "--no-checkout", &source.to_string_lossy(), "main"],
        )?;
        git(
            &root,
            &["sparse-checkout", "set", "--no-cone", "*.rs", "*.toml", "*.md", "Cargo.lock"],
        )?;
        git(&root, &["checkout", "-q"])?;
        for [key, value] in
            [["user.name", "bench"], ["user.email", "bench@example.invalid"], ["gc.auto", "0"]]
        {
            git(&root, &["config", key, value])?;
        }

        let mut edited = edited_files(&root)?;
        edited.retain(|file| !file.path.contains("vendor/"));
        let at = (0..edited.len()).max_by_key(|&at| edited[at].lines);
        let largest = edited.remove(at.context("no Rust file has a history")?);
        let largest = largest.history(&root, LARGE_EDITS)?;
        let small = edited.into_iter().filter(|file| file.lines <= SMALL_LINES);
        let small_files: Vec<_> =
            small.map(|file| file.history(&root, EDITS_IN_A_FILE)).collect::<Result<_>>()?;
        ensure!(small_files.len() >= 5, "the repository has too little history");
        Ok(Sample { scratch, root, small_files, largest })
    }

    /// The small files whose edits are timed one at a time.
    pub(super) fn timed_files(&self) -> impl Iterator<Item = &History> {
        let mut edits = 0;
        self.small_files.iter().take_while(move |file| {
            let is_needed = edits < SMALL_EDITS;
            edits += file.versions.len() - 1;
            is_needed
        })
    }

    pub(super) fn state_dir(&self) -> PathBuf {
        self.scratch.path().join("state")
    }

    pub(super) fn keelson(&self, root: &Path) -> Command {
        let mut command = Command::new(crate::support::binary());
        command.current_dir(root).env("KEELSON_STATE_DIR", self.state_dir());
        command
    }

    pub(super) fn editor(&self, root: &Path) -> Result<Editor> {
        Editor::start(self.keelson(root).arg("lsp"), root)
    }

    /// Returns the server's process id.
    pub(super) fn check_with_server(&self) -> Result<u32> {
        self.keelson(&self.root).arg("check").output()?;
        let status = self.keelson(&self.root).args(["status", "--format", "json"]).output()?;
        let status: serde_json::Value = serde_json::from_slice(&status.stdout)?;
        Ok(status["server"]["pid"].as_u64().context("no server runs")? as u32)
    }

    pub(super) fn stop_server(&self) -> Result<()> {
        Ok(self.keelson(&self.root).arg("stop").output().map(drop)?)
    }

    pub(super) fn worktree(&self, name: &str) -> Result<PathBuf> {
        let root = self.root.with_file_name(name);
        git(&self.root, &["worktree", "add", "-q", "-b", name, &root.to_string_lossy()])?;
        Ok(root)
    }

    pub(super) fn remove_worktree(&self, root: &Path) -> Result<()> {
        git(&self.root, &["worktree", "remove", "--force", &root.to_string_lossy()]).map(drop)
    }

    /// A worktree that has undone the last edit to five files, each in a way of its own.
    pub(super) fn busy_worktree(&self, number: usize) -> Result<PathBuf> {
        let root = self.worktree(&format!("worker-{number}"))?;
        self.make_busy(&root, number)?;
        Ok(root)
    }

    pub(super) fn make_busy(&self, root: &Path, number: usize) -> Result<()> {
        self.files_of(number).try_for_each(|History { path, versions }| {
            save(&root.join(path), &format!("{}// Worker {number}.\n", versions[1]))
        })
    }

    /// The five that a worker changes.
    pub(super) fn files_of(&self, number: usize) -> impl Iterator<Item = &History> {
        self.small_files.iter().cycle().skip(number * 5).take(5)
    }

    /// A repository of one commit, with the code in each of `count` folders. No two files are
    /// equal, so that each is parsed.
    pub(super) fn copies(&self, count: usize) -> Result<PathBuf> {
        let root = self.root.with_file_name(format!("copies-{count}"));
        for (file, copy) in
            files_below(&self.root).iter().flat_map(|it| (0..count).map(move |n| (it, n)))
        {
            let mut bytes = fs::read(file)?;
            if file.extension().is_some_and(|it| it == "rs") {
                bytes.extend(format!("\n// Copy {copy}.\n").bytes());
            }
            let path = root.join(format!("copy-{copy}")).join(file.strip_prefix(&self.root)?);
            fs::create_dir_all(path.parent().context("a file has a folder")?)?;
            fs::write(path, bytes)?;
        }
        git(&root, &["init", "-q", "-b", "main"])?;
        git(&root, &["add", "-A"])?;
        git(&root, &["-c", "user.name=bench", "-c", "user.email=", "commit", "-qm", "Copies"])?;
        Ok(root)
    }
}

impl Drop for Sample {
    fn drop(&mut self) {
        let _ = self.stop_server();
    }
}

struct Edited {
    path: String,
    lines: usize,
    /// Its blobs before each commit, newest first.
    blobs: Vec<String>,
}

impl Edited {
    fn history(self, root: &Path, edits: usize) -> Result<History> {
        let now = fs::read_to_string(root.join(&self.path)).map_err(Into::into);
        let before =
            self.blobs.iter().take(edits).map(|blob| git(root, &["cat-file", "blob", blob]));
        let versions = std::iter::once(now).chain(before).collect::<Result<_>>()?;
        Ok(History { path: self.path, versions })
    }
}

/// The Rust files that the last commits edited and that still exist, the last edited first.
fn edited_files(root: &Path) -> Result<Vec<Edited>> {
    let log = "log -n 2000 --raw --no-abbrev --no-renames --format= --diff-filter=M -- *.rs";
    let mut files: Vec<Edited> = Vec::new();
    for line in git(root, &log.split(' ').collect::<Vec<_>>())?.lines() {
        let [_, _, before, _, _, path] = line.split(['\t', ' ']).collect::<Vec<_>>()[..] else {
            continue;
        };
        if let Some(file) = files.iter_mut().find(|it| it.path == path) {
            file.blobs.push(before.to_owned());
        } else if let Ok(text) = fs::read_to_string(root.join(path)) {
            let (lines, blobs) = (text.lines().count(), vec![before.to_owned()]);
            files.push(Edited { path: path.to_owned(), lines, blobs });
        }
    }
    Ok(files)
}

/// By a rename, since the old file may be a hard link that other worktrees share.
pub(super) fn save(path: &Path, text: &str) -> Result<()> {
    let mut new = tempfile::NamedTempFile::new()?;
    new.write_all(text.as_bytes())?;
    Ok(new.persist(path).map(drop)?)
}

pub(super) fn git(directory: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git").args(arguments).current_dir(directory).output()?;
    ensure!(
        output.status.success(),
        "git {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}
