//! What a transaction records before it writes, and where. No journal is in a worktree, so no
//! commit can hold one.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::Write,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::PathBuf,
};

use anyhow::{Context, Result};
use keelson_model::stable_id;
use keelson_workspace::Repository;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use crate::private;

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    /// A copy of a repository holds a copy of its journals, which speak of the original's files.
    pub(super) repository: PathBuf,
    pub(super) root: PathBuf,
    /// The worktree's commit when the transaction last wrote.
    pub(super) head: Option<String>,
    /// In the order in which they were first written.
    pub(super) entries: Vec<Entry>,
}

/// Where one repository's journals are.
pub(super) struct Folder {
    pub(super) path: PathBuf,
}

impl Folder {
    /// The repository's state folder, unless a sandbox forbids it.
    pub(super) fn writable(repository: &Repository) -> Result<Folder> {
        let [state, temporary] = Folder::candidates(repository);
        if repository.create_state_folder(&state).is_ok() && private::is_writable(&state) {
            return Ok(Folder { path: state });
        }
        private::make(&temporary)
            .then_some(Folder { path: temporary })
            .with_context(|| format!("cannot keep a journal: allow writes to {}", state.display()))
    }

    /// The one that holds the journal called `name`.
    pub(super) fn find(repository: &Repository, name: &str) -> Option<Folder> {
        let [state, temporary] = Folder::candidates(repository).map(|path| Folder { path });
        if state.file(name).exists() {
            return Some(state);
        }
        (temporary.file(name).exists() && private::is_own(&temporary.path)).then_some(temporary)
    }

    pub(super) fn load(&self, name: &str) -> Result<Journal> {
        let file = self.file(name);
        let journal = serde_json::from_slice(&fs::read(&file)?);
        journal.with_context(|| format!("{} is damaged: delete it", file.display()))
    }

    pub(super) fn store(&self, name: &str, journal: &Journal) -> Result<()> {
        let (path, draft) = (self.file(name), self.file(name).with_extension("new"));
        let store = || {
            let mut options = File::options();
            let mut file =
                options.write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
            file.write_all(&serde_json::to_vec(journal)?)?;
            file.sync_data()?;
            fs::rename(&draft, &path)
        };
        store().with_context(|| {
            format!(
                "nothing was changed; check the free space and permissions of {}, where Keelson \
                 keeps a backup",
                path.display()
            )
        })
    }

    pub(super) fn remove(&self, name: &str) -> Result<()> {
        Ok(fs::remove_file(self.file(name))?)
    }

    /// Saves the text that each file had, under the file's own path. Returns the folder.
    pub(super) fn save_originals(&self, journal: &Journal) -> Result<PathBuf> {
        let id = stable_id([&*serde_json::to_string(journal)?]);
        let folder = self.path.join(format!("originals-{id}"));
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let originals: BTreeMap<_, _> = journal
            .entries
            .iter()
            .filter_map(|it| Some((&it.path, it.original.as_ref()?)))
            .collect();
        for (path, text) in originals {
            let copy = folder.join(path.strip_prefix(&journal.root).or(path.strip_prefix("/"))?);
            fs::create_dir_all(copy.parent().unwrap_or(&folder))?;
            fs::write(copy, text)?;
        }
        Ok(folder)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}.json"))
    }

    fn candidates(repository: &Repository) -> [PathBuf; 2] {
        let id = stable_id([&*repository.identity().to_string_lossy()]);
        let user = private::user();
        let temporary = env::temp_dir().join(format!("keelson-journal-{user}-{id}"));
        [repository.default_state_dir().join("journal"), temporary]
    }
}
