//! All that a query may touch: one snapshot, one state of the ledger, and who asks from where.

mod report;

use std::path::{Path, PathBuf};

use keelson_analyzers::{Context, Scope};
use keelson_coord::{LedgerState, tasks::Actor};
use keelson_index::MAX_FILE_BYTES;
use keelson_model::{ContentId, Error, RelPath, TaskId, Timestamp, WorkerId, request::Caller};
use keelson_records::shell_command;
use keelson_workspace::{Repository, is_ignored, read_inside, read_version};

use crate::{
    analysis::{Analysis, Text},
    client::ClientId,
    paths::canonical,
    snapshot::{Saved, Snapshot, Worktree},
};

pub(crate) struct QueryContext {
    pub(crate) analysis: Analysis,
    pub(crate) worker: WorkerId,
    /// The task for which the caller's process was started.
    started_for: Option<TaskId>,
    /// The position of the caller's worktree in the snapshot.
    pub(crate) at: usize,
    /// The caller stands in a bare repository's own folder, and borrows the first worktree.
    pub(crate) is_outside: bool,
    pub(crate) client: Option<ClientId>,
    pub(crate) setup: Setup,
    /// Where the caller stands, from its worktree's root.
    folder: RelPath,
}

/// What a query may need to know of the process and its ledger.
#[derive(Default)]
pub(crate) struct Setup {
    pub(crate) is_server: bool,
    pub(crate) state_dir: PathBuf,
    /// The caller's `KEELSON_LEDGER_URL` names another ledger.
    pub(crate) wrong_address: Option<Error>,
    /// Likewise its `KEELSON_STATE_DIR`.
    pub(crate) wrong_folder: Option<Error>,
    /// Why some upkeep could not be stored.
    pub(crate) write_error: Option<Error>,
    /// They were still being worked out when the request stopped waiting.
    pub(crate) are_notices_behind: bool,
}

impl QueryContext {
    pub(crate) fn new(analysis: Analysis, caller: &Caller) -> Result<QueryContext, Error> {
        let (saved, directory) = (&analysis.snapshot.saved, directory_of(caller)?);
        let located = saved.locate(&directory);
        let is_outside = located.is_none();
        let git = saved.repository.identity();
        let is_near = directory.starts_with(git) || git.parent() == Some(&directory);
        let borrowed = (is_near && !saved.worktrees.is_empty()).then(|| (0, RelPath::default()));
        let (at, folder) = located.or(borrowed).ok_or_else(|| {
            let without_index = saved.repository.unseen_worktrees(&[]).without_index;
            if let Some(it) = without_index.iter().find(|it| directory.starts_with(&it.root)) {
                return Error::failed(it);
            }
            Error::failed(format!(
                "{} is in no worktree of this repository; if it is a copy of one, `git worktree repair` \
                 there makes it the worktree",
                directory.display()
            ))
        })?;
        let worktree = &saved.worktrees[at];
        if let Some(cause) = &worktree.scan_error {
            return Err(Error::failed(cause));
        }
        let named = caller.worker.as_deref().map(str::trim).filter(|name| !name.is_empty());
        let worker = WorkerId::parse(named.unwrap_or(&worktree.entry.default_name))?;
        let (client, setup) = Default::default();
        Ok(QueryContext {
            analysis,
            worker,
            started_for: caller.task,
            at,
            is_outside,
            client,
            setup,
            folder,
        })
    }

    pub(crate) fn actor(&self) -> Actor {
        Actor { worker: self.worker.clone(), started_for: self.started_for }
    }

    pub(crate) fn saved(&self) -> &Saved {
        &self.analysis.snapshot.saved
    }

    pub(crate) fn repository(&self) -> &Repository {
        &self.saved().repository
    }

    pub(crate) fn worktree(&self) -> &Worktree {
        &self.saved().worktrees[self.at]
    }

    pub(crate) fn ledger(&self) -> &LedgerState {
        self.analysis.state()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.analysis.now()
    }

    /// Runs `ask` on the caller's view, with everything in scope.
    pub(crate) fn read<T>(&self, text: Text, ask: impl FnOnce(&Context<'_>) -> T) -> T {
        self.read_within(text, Scope::All, ask)
    }

    pub(crate) fn read_within<T>(
        &self,
        text: Text,
        scope: Scope<'_>,
        ask: impl FnOnce(&Context<'_>) -> T,
    ) -> T {
        // A caller that is no editor has no text of its own, and sees that of one in its worktree.
        let overlays = Snapshot::overlays_in(&self.analysis.snapshot.overlays, self.at);
        let typists = overlays.map(|(client, _)| client).filter(|_| text == Text::Live);
        let typist = typists.max_by_key(|&it| Some(it) == self.client);
        let (swarm, view) = (self.analysis.swarm(text), self.analysis.view(self.at, typist));
        ask(&Context::new(&swarm, &view, &self.worker, scope))
    }

    /// Whether the caller is set to the ledger that this repository uses.
    pub(crate) fn may_write_ledger(&self) -> Result<(), Error> {
        let Setup { wrong_address, wrong_folder, .. } = &self.setup;
        wrong_address.clone().or(wrong_folder.clone()).map_or(Ok(()), Err)
    }

    /// For an answer that comes from the ledger: one that cannot be read, or is not the one that
    /// the caller means, must not pass for an empty one.
    pub(crate) fn require_ledger(&self) -> Result<(), Error> {
        let error = self.setup.wrong_address.as_ref().or(self.analysis.ledger.error.as_ref());
        error.cloned().map_or(Ok(()), Err)
    }

    /// A check goes on without the ledger, and must not pass for a complete one.
    pub(crate) fn ledger_problem(&self) -> Option<String> {
        let ledger = &self.analysis.ledger;
        let unread =
            ledger.error.as_ref().map(|it| format!("claims and freezes may be missed: {it}"));
        unread.or(ledger.warning.clone())
    }

    /// Why an answer may be incomplete.
    pub(crate) fn problems(&self) -> Vec<String> {
        self.unread().into_iter().chain(self.ledger_problem()).collect()
    }

    /// What the request stopped waiting for, and what cannot be read at all.
    pub(crate) fn unread(&self) -> Vec<String> {
        let loading = self.saved().loading.iter().map(|it| it.message.clone());
        loading.chain(self.analysis.blind_spots(self.at)).collect()
    }

    /// A path or glob as the caller typed it, from its worktree's root.
    pub(crate) fn path(&self, typed: &str) -> Result<RelPath, Error> {
        let inside = match Path::new(typed).is_absolute() {
            true => self.saved().locate(&canonical(Path::new(typed))).map(|(_, path)| path),
            false => RelPath::join(&self.folder, typed),
        };
        inside.ok_or_else(|| Error::failed(format!("`{typed}` is outside the repository")))
    }

    /// A saved file exactly as it is, or nothing if there is none.
    pub(crate) fn read_file(&self, path: &RelPath) -> Result<Option<String>, Error> {
        read_inside(&self.worktree().root, path, MAX_FILE_BYTES).map_err(Error::failed)
    }

    /// The same, for a change that was worked out from the index. It fails if the two differ.
    pub(crate) fn read_indexed(&self, path: &RelPath) -> Result<String, Error> {
        let indexed = self.indexed_id(path);
        let text = self.read_file(path)?;
        let read = |id| {
            read_version(self.repository(), (&self.worktree().root, path), id, MAX_FILE_BYTES).ok()
        };
        let is_indexed =
            |text: &String| indexed.and_then(read).is_some_and(|it| it == text.as_bytes());
        let cause =
            if text.is_some() { "has just changed: try again" } else { "is not checked out" };
        text.filter(is_indexed).ok_or_else(|| Error::failed(format!("`{path}` {cause}")))
    }

    pub(crate) fn indexed_id(&self, path: &RelPath) -> Option<ContentId> {
        self.worktree().tree.get().files().get(path).map(|file| file.id)
    }

    /// Nobody sees a new file that git ignores, and no commit holds it.
    pub(crate) fn caution_if_ignored(&self, path: &RelPath) -> Option<String> {
        let is_new = self.indexed_id(path).is_none();
        (is_new && is_ignored(self.repository(), &self.worktree().root, path)).then(|| {
            let add = shell_command("git add --force", &[path], "");
            format!("git ignores `{path}`, so it counts only after `{add}`")
        })
    }
}

/// Canonical.
pub(crate) fn directory_of(caller: &Caller) -> Result<PathBuf, Error> {
    let directory = caller.directory.as_deref().map(canonical);
    directory.ok_or_else(|| Error::failed("the request names no `directory`"))
}
