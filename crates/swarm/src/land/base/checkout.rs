//! Moves the local base, and the files of the worktree that has it, so that a kill loses nothing.
//!
//! Git runs to its end even if this process is killed. A journal exists meanwhile, so the next
//! process knows if git was killed too, and that the locks and half-written files are Keelson's own.

use std::{
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Output,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use keelson_exec::Lock;
use keelson_workspace::{CommitId, TreeEntry};

use crate::{
    git::{self, Git},
    history::{PathEdit, read_diffs},
    land::reasons::bounded,
};

/// Its arguments are the journal, what to write there, and git's. Git exits 1 when it refuses.
const JOURNALED: &str =
    r#"echo "$1" > "$0" || exit 128; shift; git "$@"; s=$?; [ $s -gt 1 ] || rm -f "$0"; exit $s"#;
/// An editor or a prompt holds git's locks for a moment, now and then.
const LOCK_WAIT: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(25);
/// A lock that was made later than this after the journal is someone else's.
const LONGEST_UPDATE: Duration = Duration::from_mins(1);

pub(super) struct Updater<'a> {
    pub(super) git: &'a Git,
    pub(super) reference: String,
    pub(super) journal: &'a Path,
    pub(super) lock: &'a Lock,
}

impl Updater<'_> {
    /// Returns git's refusal, if any.
    pub(super) fn move_ref(&self, from: Option<CommitId>, to: CommitId) -> Result<Option<String>> {
        let (old, new) = (from.map(|it| it.to_string()).unwrap_or_default(), to.to_string());
        let arguments = ["update-ref", "-m", "keelson land", &self.reference, &new, &old];
        let refusal =
            self.run(self.git.directory(), &format!("{} {to}", from.unwrap_or(to)), &arguments)?;
        Ok(refusal.map(|it| format!("git cannot move the base:\n{it}")))
    }

    /// Git keeps the worktree's own edits, or refuses.
    pub(super) fn fast_forward(
        &self,
        root: &Path,
        from: CommitId,
        to: CommitId,
    ) -> Result<Option<String>> {
        let options = [
            "-c",
            "maintenance.auto=false",
            "merge",
            "--quiet",
            "--ff-only",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
        ];
        let refusal =
            self.run(root, &format!("{from} {to}"), &[&options[..], &[&to.to_string()]].concat())?;
        Ok(refusal
            .map(|it| format!("git cannot update the base's worktree, {}:\n{it}", root.display())))
    }

    /// `local` is where the branch stands, and `root` the worktree that has it.
    pub(super) fn recover(&self, local: Option<CommitId>, root: Option<&Path>) -> Result<()> {
        let journal = fs::read_to_string(self.journal)?;
        self.remove_stale_locks(root)?;
        let commits = journal
            .trim()
            .split_once(' ')
            .and_then(|(from, to)| from.parse().ok().zip(to.parse().ok()));
        let Some(((from, to), root)) = commits.filter(|&(from, _)| Some(from) == local).zip(root)
        else {
            return Ok(fs::remove_file(self.journal)?);
        };
        // Git writes a missing file again, but takes one that it had written already for an edit.
        let mut removed = Vec::new();
        for edit in
            read_diffs(self.git, &[(from, to)])?[0].iter().filter(|it| self.was_written(root, it))
        {
            fs::remove_file(root.join(OsStr::from_bytes(&edit.path)))?;
            removed.extend(edit.path.iter().chain(&[0]));
        }
        if let Some(refusal) = self.fast_forward(root, from, to)? {
            tracing::warn!(refusal, "cannot complete an interrupted update");
        }
        let restore = git::program("git", root).args([
            "checkout-index",
            "--quiet",
            "--index",
            "-z",
            "--stdin",
        ]);
        git::output(restore.input(removed)).map(drop)
    }

    fn run(&self, directory: &Path, journal: &str, arguments: &[&str]) -> Result<Option<String>> {
        let started = Instant::now();
        let output: Output = loop {
            let shell = git::program("/bin/sh", directory)
                .args(["-c", JOURNALED])
                .args([self.journal])
                .args([journal]);
            let output = git::output(
                shell
                    .args(arguments)
                    .env("GIT_REFLOG_ACTION", "keelson land")
                    .finishing_under(self.lock)?,
            )?;
            if output.status.success()
                || !git::stderr(&output).contains(".lock")
                || started.elapsed() > LOCK_WAIT
            {
                break output;
            }
            thread::sleep(LOCK_POLL);
        };
        let message = git::stderr(&output);
        let is_cut_short = output.status.code().is_none_or(|code| code > 128)
            || message.contains("No space left")
            || message.contains("unable to write");
        ensure!(
            output.status.success() || !is_cut_short,
            "git could not finish updating the base branch ({message}): run `keelson land` again \
             to complete it"
        );
        if self.journal.exists() {
            fs::remove_file(self.journal)?;
        }
        Ok((!output.status.success())
            .then(|| bounded(message.lines(), 20, "  | ").trim_end().to_owned()))
    }

    fn remove_stale_locks(&self, root: Option<&Path>) -> Result<()> {
        let directory = root.unwrap_or(self.git.directory());
        let names = [
            &*self.reference,
            "packed-refs",
            "index",
            "HEAD",
            "ORIG_HEAD",
            "AUTO_MERGE",
            "reftable/tables.list",
        ];
        let arguments =
            names.iter().flat_map(|name| ["--git-path".to_owned(), format!("{name}.lock")]);
        let listed =
            git::stdout(git::program("git", directory).args(["rev-parse"]).args(arguments))?;
        let written = self.journal.metadata()?.modified()?;
        let is_ours = |path: &PathBuf| {
            let made = path.metadata().and_then(|it| it.modified());
            made.is_ok_and(|it| (written..written + LONGEST_UPDATE).contains(&it))
        };
        let locks = listed.split(|&byte| byte == b'\n').filter(|it| !it.is_empty());
        let locks = Vec::from_iter(locks.map(|it| directory.join(OsStr::from_bytes(it))));
        let started = Instant::now();
        while locks.iter().any(is_ours) && started.elapsed() < LOCK_WAIT {
            thread::sleep(LOCK_POLL);
        }
        for lock in locks.iter().filter(|it| is_ours(it)) {
            fs::remove_file(lock).with_context(|| format!("cannot remove {}", lock.display()))?;
        }
        Ok(())
    }

    /// The file holds the new version, or the start of it, and so nothing of the user's.
    fn was_written(&self, root: &Path, PathEdit { path, before, after }: &PathEdit) -> bool {
        let path = root.join(OsStr::from_bytes(path));
        let plain = |mut bytes: Vec<u8>| {
            bytes.retain(|&byte| byte != b'\r');
            bytes
        };
        let blob = |entry: &Option<TreeEntry>| {
            Some(plain(self.git.repository.blob(entry.as_ref()?.id, u64::MAX).ok()?))
        };
        let link = path.read_link().map(|it| it.into_os_string().into_encoded_bytes());
        let Ok(found) = link.or_else(|_| fs::read(&path)).map(plain) else { return false };
        blob(after).is_some_and(|it| it.starts_with(&found)) && blob(before) != Some(found)
    }
}
