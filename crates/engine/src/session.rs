//! One request's access to the engine: who asks, from where, and what it may read and write.

use std::path::{Path, PathBuf};

use keelson_analyzers::{Context, Scope};
use keelson_exec::{Change, Writer, own_umask};
use keelson_index::MAX_FILE_BYTES;
use keelson_model::{
    ContentId, Error, FileChange, LedgerState, RelPath, Timestamp, request::Caller,
};
use keelson_records::shell_command;
use keelson_workspace::{content_id, is_ignored};

use crate::{ClientId, engine::Engine, snapshot::Text, world::Worktree};

pub(crate) struct Session<'a> {
    pub(crate) engine: &'a mut Engine,
    pub(crate) worker: String,
    /// The caller stands in a bare repository's own folder, and borrows the first worktree.
    pub(crate) is_outside: bool,
    pub(crate) at: usize,
    client: Option<ClientId>,
    /// Where the caller stands, from its worktree's root.
    folder: RelPath,
    state_dir: Option<PathBuf>,
    ledger: Option<String>,
    umask: u32,
}

impl<'a> Session<'a> {
    pub(crate) fn open(
        engine: &'a mut Engine,
        client: Option<ClientId>,
        caller: &Caller,
    ) -> Result<Session<'a>, Error> {
        let usual =
            client.and_then(|client| engine.clients.caller(client)).cloned().unwrap_or_default();
        let directory = caller.directory.clone().or(usual.directory);
        let directory =
            canonical(&directory.ok_or_else(|| Error::failed("the request names no `directory`"))?);
        let world = &engine.world;
        let located = world.locate(&directory);
        let is_outside = located.is_none();
        let git = world.repository().identity();
        let is_near = directory.starts_with(git) || git.parent() == Some(&directory);
        let borrowed = (is_near && !world.worktrees.is_empty()).then(|| (0, RelPath::default()));
        let (at, folder) = located.or(borrowed).ok_or_else(|| {
            Error::failed(format!("{} is in no worktree of this repository", directory.display()))
        })?;
        if let Some(cause) = &world.worktrees[at].scan_error {
            return Err(Error::failed(cause));
        }
        let named = caller.worker.clone().or(usual.worker).map(|name| name.trim().to_owned());
        let worker = named
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| world.worktrees[at].default_name().to_owned());
        check_worker_name(&worker)?;
        let state_dir = caller.state_dir.clone().or(usual.state_dir);
        let ledger = caller.ledger.clone().or(usual.ledger);
        let umask = caller.umask.or(usual.umask).unwrap_or_else(own_umask);
        Ok(Session { engine, worker, is_outside, at, client, folder, state_dir, ledger, umask })
    }

    pub(crate) fn worktree(&self) -> &Worktree {
        &self.engine.world.worktrees[self.at]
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
        let worktree = self.worktree();
        // A command has no text of its own, and sees that of an editor in its worktree.
        let own = self.client.filter(|it| worktree.overlays.contains_key(it));
        let typist =
            own.or(worktree.overlays.keys().next_back().copied()).filter(|_| text == Text::Live);
        let (swarm, view) = (self.engine.swarm(text), self.engine.view(worktree, typist));
        ask(&Context::new(&swarm, &view, &self.worker, scope))
    }

    /// Whether the caller is set to the ledger that this repository uses.
    pub(crate) fn may_write_ledger(&self) -> Result<(), Error> {
        self.engine.ledger.accepts_address(self.ledger.as_deref())?;
        self.engine.ledger.accepts(self.state_dir.as_deref())
    }

    /// For an answer that comes from the ledger: one that cannot be read, or is not the one that
    /// the caller means, must not pass for an empty one.
    pub(crate) fn require_ledger(&mut self) -> Result<(), Error> {
        self.engine.ledger.accepts_address(self.ledger.as_deref())?;
        self.engine.ledger.state().map(drop)
    }

    /// One durable transaction.
    pub(crate) fn update_ledger<T>(
        &mut self,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.may_write_ledger()?;
        let outcome = self.engine.ledger.update(change);
        self.engine.read_ledger();
        outcome
    }

    /// A path or glob as the caller typed it, from its worktree's root.
    pub(crate) fn path(&self, typed: &str) -> Result<RelPath, Error> {
        let inside = match Path::new(typed).is_absolute() {
            true => self.engine.world.locate(&canonical(Path::new(typed))).map(|(_, path)| path),
            false => RelPath::join(&self.folder, typed),
        };
        inside.ok_or_else(|| Error::failed(format!("`{typed}` is outside the repository")))
    }

    /// A saved file exactly as it is, or nothing if there is none.
    pub(crate) fn read_file(&self, path: &RelPath) -> Result<Option<String>, Error> {
        keelson_workspace::read_inside(&self.worktree().root, path, MAX_FILE_BYTES)
            .map_err(Error::failed)
    }

    /// The same, for a change that was worked out from the index. It fails if the two differ.
    pub(crate) fn read_indexed(&self, path: &RelPath) -> Result<String, Error> {
        let indexed = self.indexed_id(path);
        let text = self.read_file(path)?;
        // Git's id for a file that it checks out with CRLF is that of the text with LF.
        let is_indexed = |text: &String| {
            [text, &text.replace("\r\n", "\n")]
                .iter()
                .any(|it| Some(content_id(it.as_bytes())) == indexed)
        };
        let cause =
            if text.is_some() { "has just changed: try again" } else { "is not checked out" };
        text.filter(is_indexed).ok_or_else(|| Error::failed(format!("`{path}` {cause}")))
    }

    pub(crate) fn indexed_id(&self, path: &RelPath) -> Option<ContentId> {
        self.engine.world.tree(&self.worktree().saved).files().get(path).map(|file| file.id)
    }

    /// Nobody sees a new file that git ignores, and no commit holds it.
    pub(crate) fn caution_if_ignored(&self, path: &RelPath) -> Option<String> {
        let (world, worktree) = (&self.engine.world, self.worktree());
        let is_new = self.indexed_id(path).is_none();
        (is_new && is_ignored(world.repository(), &worktree.root, path)).then(|| {
            let add = shell_command("git add --force", &[path], "");
            format!("git ignores `{path}`, so it counts only after `{add}`")
        })
    }

    /// Waits until no other process writes, and then reads the worktree afresh.
    pub(crate) fn writer(&mut self) -> Result<Writer, Error> {
        if self.is_outside {
            return Err(Error::failed("this command writes files: run it inside a worktree"));
        }
        let root = self.worktree().root.clone();
        let writer = Writer::lock(self.engine.world.repository(), self.umask)?;
        self.engine.watching.doubt(&mut self.engine.world, self.at);
        self.engine.refresh()?;
        let located = self.engine.world.locate(&root);
        (self.at, _) =
            located.ok_or_else(|| Error::failed("the worktree has just been removed"))?;
        Ok(writer)
    }

    /// Changes files in the caller's worktree, all or none. The index follows before the reply.
    pub(crate) fn write(&mut self, writer: &Writer, files: &[FileChange]) -> Result<(), Error> {
        self.engine.watching.doubt(&mut self.engine.world, self.at);
        let root = &self.worktree().root;
        let change = |FileChange { path, before, after }: &FileChange| {
            Change::inside(root, path, before.as_deref(), Some(after))
        };
        let changes = files.iter().map(change).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(writer.apply(root, &changes)?)
    }

    /// No answer may rest on files that a killed command left half written.
    pub(crate) fn undo_unfinished_write(&mut self) -> Result<(), Error> {
        if !self.is_outside && Writer::has_unfinished_write(self.engine.world.repository()) {
            self.writer()?;
        }
        Ok(())
    }
}

pub(crate) fn check_worker_name(name: &str) -> Result<(), Error> {
    if name.len() > 200 || name.contains(char::is_control) {
        return Err(Error::failed("a worker's name is one line of at most 200 bytes"));
    }
    Ok(())
}

/// With symbolic links resolved, as worktrees' roots are, even where the path's end does not exist.
pub fn canonical(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|existing| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(existing.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    resolved.unwrap_or_else(|| path.to_owned())
}
