//! Finds records on disk from a crate's folder, for the macro, which has no server and no git.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{BREAKS_FOLDER, Folders, Markup, POINTER_FILES};

/// The folders from one crate up to its repository's root.
pub struct Ancestry {
    root: PathBuf,
    /// Relative to the root, nearest first.
    homes: Vec<String>,
    folders: Folders,
}

pub struct Found {
    pub id: String,
    pub path: PathBuf,
    pub markup: Markup,
}

impl Ancestry {
    pub fn of_crate(manifest_dir: &Path) -> Ancestry {
        let repository = manifest_dir.ancestors().find(|dir| dir.join(".git").exists());
        let root = repository.or(manifest_dir.ancestors().last()).unwrap_or(manifest_dir);
        let mut homes = vec![String::new()];
        for part in manifest_dir.strip_prefix(root).unwrap_or(Path::new("")) {
            homes.insert(0, format!("{}{}/", homes[0], part.to_string_lossy()));
        }
        let mut folders = Folders::default();
        for home in &homes {
            for pointer in POINTER_FILES.map(|name| format!("{home}{name}")) {
                if let Ok(text) = fs::read_to_string(root.join(&pointer)) {
                    folders.read_pointer(&pointer, &text);
                }
            }
        }
        Ancestry { root: root.to_owned(), homes, folders }
    }

    /// The nearest home's decision with this id. It opens `ID.md` directly where it can, since
    /// listing folders costs far more.
    pub fn decision(&self, id: &str) -> Option<Found> {
        self.homes.iter().find_map(|home| {
            let mut direct = self.folders_of(home).map(|folder| format!("{folder}/{id}.md"));
            direct
                .find_map(|path| self.root.join(&path).is_file().then(|| self.found(&path))?)
                .or_else(|| self.decisions_of(home).into_iter().find(|found| found.id == id))
        })
    }

    /// Every decision that the crate can link to, nearest first.
    pub fn decisions(&self) -> Vec<Found> {
        self.homes.iter().flat_map(|home| self.decisions_of(home)).collect()
    }

    pub fn break_record(&self, id: &str) -> Option<PathBuf> {
        let paths = self.homes.iter().map(|home| format!("{home}{BREAKS_FOLDER}/{id}.toml"));
        paths.map(|path| self.root.join(path)).find(|path| path.is_file())
    }

    /// Most of the conventional folders are below a few, so one look rules out many.
    fn folders_of<'a>(&'a self, home: &'a str) -> impl Iterator<Item = String> + 'a {
        let mut known: Vec<(String, bool)> = Vec::new();
        self.folders.of_home(home).filter(move |folder| {
            let end = folder[home.len()..].find('/').map_or(folder.len(), |at| home.len() + at);
            let top = &folder[..end];
            if let Some((_, exists)) = known.iter().find(|(it, _)| it == top) {
                return *exists;
            }
            let exists = self.root.join(top).is_dir();
            known.push((top.to_owned(), exists));
            exists
        })
    }

    fn decisions_of(&self, home: &str) -> Vec<Found> {
        let mut found = Vec::new();
        self.folders_of(home).for_each(|folder| self.collect(&folder, &mut found));
        found
    }

    fn collect(&self, folder: &str, found: &mut Vec<Found>) {
        let mut entries: Vec<_> =
            fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten().collect();
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.collect(&path, found),
                Ok(kind) if kind.is_file() => found.extend(self.found(&path)),
                _ => {}
            }
        }
    }

    fn found(&self, path: &str) -> Option<Found> {
        let placement = self.folders.place(path)?;
        Some(Found {
            id: placement.id.to_owned(),
            path: self.root.join(path),
            markup: placement.markup,
        })
    }
}
