//! Many busy worktrees, and their agents' hooks.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::json;

use super::sample::{Sample, git, save};
use crate::support::{Running, files_below};

pub(super) struct Team<'a> {
    pub(super) sample: &'a Sample,
    pub(super) base: String,
    /// Each worker's name is `worker-` and its position.
    pub(super) roots: Vec<PathBuf>,
}

impl<'a> Team<'a> {
    /// The files that nobody edits are hard links, so that a thousand worktrees fit on a small disk.
    pub(super) fn of(sample: &'a Sample, size: usize) -> Result<Team<'a>> {
        let (main, base) = (&sample.root, git(&sample.root, &["branch", "--show-current"])?);
        leave_out_missing_files(main)?;
        git(main, &["switch", "-q", "--detach"])?;
        let edited =
            HashSet::<_>::from_iter(sample.small_files.iter().map(|it| main.join(&it.path)));
        let (files, mut roots) = (files_below(main), Vec::new());
        for number in 0..size {
            let name = format!("worker-{number}");
            let root = main.with_file_name(&name);
            git(
                main,
                &["worktree", "add", "-q", "--no-checkout", "-b", &name, &root.to_string_lossy()],
            )?;
            for file in &files {
                let copy = root.join(file.strip_prefix(main)?);
                fs::create_dir_all(copy.parent().context("a file has a folder")?)?;
                if edited.contains(file) {
                    fs::copy(file, copy).map(drop)
                } else {
                    fs::hard_link(file, copy)
                }?;
            }
            sample.make_busy(&root, number)?;
            roots.push(root);
        }
        // Each link has changed its file's stat, and git trusts none that is as young as the index.
        std::thread::sleep(Duration::from_secs(1));
        git(main, &["update-index", "-q", "--refresh"])?;
        for (number, root) in roots.iter().enumerate() {
            let index = main.join(format!(".git/worktrees/worker-{number}/index"));
            fs::copy(main.join(".git/index"), index)?;
            // As after a checkout, the index must know the copied files by their own stats.
            git(root, &["update-index", "-q", "--refresh"])?;
        }
        Ok(Team { sample, base: base.trim().to_owned(), roots })
    }

    /// Gives one of a worker's files a version from its history, which no cache holds. Returns its path.
    pub(super) fn edit(&self, worker: usize, rng: &mut Rng) -> Result<PathBuf> {
        let file =
            self.sample.files_of(worker).nth(rng.usize(..5)).context("a worker has five files")?;
        let path = self.roots[worker].join(&file.path);
        let version = &file.versions[rng.usize(..file.versions.len())];
        save(&path, &format!("{version}// Edit {}.\n", rng.u64(..)))?;
        Ok(path)
    }

    /// Makes an edit, and times the hook that follows it, from the start of its process to its exit.
    pub(super) fn time_hook(&self, worker: usize, rng: &mut Rng) -> Result<Duration> {
        let (root, path) = (&self.roots[worker], self.edit(worker, rng)?);
        let event = json!({
            "session_id": root,
            "cwd": root,
            "hook_event_name": "PostToolUse",
            "tool_name": "Edit",
            "tool_input": { "file_path": path },
        });
        let (mut hook, started) = (self.sample.keelson(root), Instant::now());
        Running::fed(hook.args(["hook", "claude-code"]), &event.to_string()).finish().succeeds();
        Ok(started.elapsed())
    }

    /// A hook exits with 0 whatever happens, so this asks the server what one would.
    pub(super) fn ensure_served(&self) -> Result<()> {
        let check = self.sample.keelson(&self.roots[0]).args(["check", "--changed"]).output()?;
        ensure!(
            matches!(check.status.code(), Some(0 | 1)),
            "{}",
            String::from_utf8_lossy(&check.stderr)
        );
        Ok(())
    }
}

/// Git commits nothing beside a file whose content it lacks, as in a mirror without its large files.
fn leave_out_missing_files(main: &Path) -> Result<()> {
    let objects = git(main, &["rev-list", "--objects", "--missing=print", "--no-walk", "HEAD"])?;
    let missing = HashSet::<_>::from_iter(objects.lines().filter_map(|it| it.strip_prefix('?')));
    let entries = git(main, &["ls-files", "-z", "--format=%(objectname) %(path)"])?;
    let entries = entries.split('\0').filter_map(|it| it.split_once(' '));
    let paths = entries.filter(|it| missing.contains(it.0)).map(|it| it.1);
    git(main, &Vec::from_iter(["update-index", "--force-remove", "--"].into_iter().chain(paths)))?;
    git(main, &["commit", "-q", "--allow-empty", "-m", "Leave out missing files"]).map(drop)
}
