//! Writes that are kept together or undone together.

use std::{
    fs,
    path::{Path, PathBuf},
    process,
};

use anyhow::{Context, Result, bail};
use keelson_model::{list, stable_id};
use keelson_workspace::Repository;

use super::{
    Change, Writer,
    entry::{Entry, State},
    file::Staged,
    journal::{Folder, Journal},
};

pub struct Transaction {
    repository: Repository,
    name: String,
    journal: Journal,
    /// Nothing until the journal is on disk.
    folder: Option<Folder>,
}

pub enum Recovery {
    /// These files were restored or removed.
    Undone(Vec<PathBuf>),
    /// Later work may rest on the half-written files, so none was touched. The journal stays.
    Kept { cause: String, originals: PathBuf },
}

impl Transaction {
    pub(super) fn new(repository: &Repository, name: &str, root: &Path) -> Transaction {
        let journal = Journal {
            repository: repository.identity().to_owned(),
            root: root.to_owned(),
            head: None,
            entries: Vec::new(),
        };
        Transaction { repository: repository.clone(), name: name.to_owned(), journal, folder: None }
    }

    pub(super) fn left_over(repository: &Repository, name: &str) -> Result<Option<Transaction>> {
        let Some(folder) = Folder::find(repository, name) else { return Ok(None) };
        let journal = folder.load(name)?;
        if journal.repository != repository.identity() {
            return folder.remove(name).map(|()| None);
        }
        let (repository, name) = (repository.clone(), name.to_owned());
        Ok(Some(Transaction { repository, name, journal, folder: Some(folder) }))
    }

    /// The files change in the order given. After an error, call [`Transaction::roll_back`].
    pub fn write(&mut self, writer: &Writer, changes: &[Change]) -> Result<()> {
        let changes: Vec<_> = changes.iter().filter(|it| it.before != it.after).collect();
        if changes.is_empty() {
            return Ok(());
        }
        let places: Vec<_> = changes.iter().map(|change| self.record(change)).collect();
        let mut begun = 0;
        let mut outcome = self.install(&changes, &places, writer.umask, &mut begun);
        // If one of the rest holds its new text all the same, that is somebody else's work.
        for &at in &places[begun..] {
            let entry = &mut self.journal.entries[at];
            let removed = entry.remove_draft();
            entry.written.pop();
            outcome = outcome.and(removed);
        }
        outcome
    }

    /// Counts in `begun` the files that it may have changed.
    fn install(
        &mut self,
        changes: &[&Change],
        places: &[usize],
        umask: u32,
        begun: &mut usize,
    ) -> Result<()> {
        let root = self.journal.root.clone();
        let cannot = |change: &Change| format!("cannot write `{}`", shown(&root, &change.path));
        self.store().with_context(|| cannot(changes[changes.len() - 1]))?;

        let drafts: Vec<_> =
            places.iter().map(|&at| self.journal.entries[at].draft.clone()).collect();
        let mut staged = Vec::new();
        for (change, draft) in changes.iter().zip(&drafts) {
            staged.push(Staged::new(change, draft, umask).with_context(|| cannot(change))?);
        }
        if staged.iter().any(Staged::is_in_place) {
            for (&at, file) in places.iter().zip(&staged) {
                self.journal.entries[at].is_in_place |= file.is_in_place();
            }
            self.store()?;
        }
        for (change, file) in changes.iter().zip(&staged) {
            file.ensure_unchanged().with_context(|| cannot(change))?;
            *begun += 1;
            file.install().with_context(|| cannot(change))?;
        }
        for (change, file) in changes.iter().zip(&staged) {
            file.verify().with_context(|| cannot(change))?;
        }
        self.remove_drafts()
    }

    /// Takes a change that another program has made, such as Cargo, for part of the transaction.
    pub fn adopt(&mut self, change: &Change) -> Result<()> {
        if change.before == change.after {
            return Ok(());
        }
        self.record(change);
        self.store()
    }

    pub fn commit(self) -> Result<()> {
        self.folder.map_or(Ok(()), |folder| folder.remove(&self.name))
    }

    /// Restores every file, or none if any has been edited since: the edit may rest on the others.
    pub fn roll_back(self, writer: &Writer) -> Result<Recovery> {
        self.undo(writer, false)
    }

    /// The same after a kill, when any amount of time may have passed.
    pub(super) fn recover(self, writer: &Writer) -> Result<Recovery> {
        let has_moved_on = self.head()? != self.journal.head;
        self.undo(writer, has_moved_on)
    }

    fn undo(self, writer: &Writer, has_moved_on: bool) -> Result<Recovery> {
        let (entries, root) = (&self.journal.entries, &self.journal.root);
        let states = entries.iter().map(Entry::state).collect::<Result<Vec<_>>>()?;
        self.remove_drafts()?;
        let edited = entries.iter().zip(&states).filter(|(_, state)| **state == State::Edited);
        let edited: Vec<_> = edited.map(|(entry, _)| shown(root, &entry.path)).collect();
        let is_half_done = states.iter().any(|state| matches!(state, State::Written(_)));
        if let Some(folder) = &self.folder
            && is_half_done
            && (has_moved_on || !edited.is_empty())
        {
            let cause = if edited.is_empty() {
                "a later commit".to_owned()
            } else {
                format!("later edits to {}", list(edited))
            };
            let originals = folder.save_originals(&self.journal)?;
            return Ok(Recovery::Kept { cause, originals });
        }
        let mut undone = Vec::new();
        for (entry, state) in entries.iter().zip(states).rev() {
            if let State::Written(current) = state {
                let restored = entry.restore(current, writer.umask);
                restored
                    .with_context(|| format!("cannot restore `{}`", shown(root, &entry.path)))?;
                undone.push(entry.path.clone());
            }
            for folder in entry.path.ancestors().skip(1).take(entry.new_folders) {
                // This fails, as it should, for a folder that holds anything else.
                if fs::remove_dir(folder).is_err() {
                    break;
                }
            }
        }
        undone.sort();
        self.commit().map(|()| Recovery::Undone(undone))
    }

    /// Returns the place of the file's entry.
    fn record(&mut self, change: &Change) -> usize {
        let (entries, path) = (&mut self.journal.entries, &change.path);
        let at = entries.iter().position(|entry| entry.path == *path).unwrap_or_else(|| {
            let id = stable_id([&*path.to_string_lossy(), &process::id().to_string()]);
            entries.push(Entry {
                path: path.clone(),
                draft: path.with_file_name(format!(".keelson-{id}.tmp")),
                original: change.before.clone(),
                written: Vec::new(),
                is_in_place: false,
                new_folders: path.ancestors().skip(1).take_while(|it| !it.exists()).count(),
            });
            entries.len() - 1
        });
        entries[at].written.push(change.after.clone());
        at
    }

    fn store(&mut self) -> Result<()> {
        self.journal.head = self.head()?;
        let is_stored = self.folder.is_some();
        let folder = self.folder.take().map_or_else(|| Folder::writable(&self.repository), Ok)?;
        let stored = folder.store(&self.name, &self.journal);
        self.folder = (is_stored || stored.is_ok()).then_some(folder);
        stored
    }

    fn head(&self) -> Result<Option<String>> {
        let own = self.repository.checkouts()?.into_iter().find(|it| it.root == self.journal.root);
        Ok(own.and_then(|it| it.head).map(|head| head.to_string()))
    }

    fn remove_drafts(&self) -> Result<()> {
        self.journal.entries.iter().try_for_each(Entry::remove_draft)
    }
}

impl Recovery {
    /// The files that were restored or removed, or an error that says what to do.
    pub fn into_result(self) -> Result<Vec<PathBuf>> {
        match self {
            Recovery::Undone(files) => Ok(files),
            Recovery::Kept { cause, originals } => bail!(
                "a command that changes several files did not finish, and Keelson cannot undo it \
                 because of {cause}. Check `git diff`; the files' earlier text is in {}",
                originals.display()
            ),
        }
    }
}

fn shown(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}
