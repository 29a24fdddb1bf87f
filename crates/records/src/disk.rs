//! Finds records on disk from a crate's folder, for the macro, which has no server and no git.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use crate::{BREAKS_FOLDER, Folders, Markup, POINTER_FILES};

/// The folders from one crate up to its repository's root. It lists each at most once, so make
/// another to see documents that were added since.
pub struct Ancestry {
    root: PathBuf,
    /// Nearest first.
    homes: Vec<Home>,
    folders: Folders,
}

#[derive(Clone)]
pub struct Found {
    pub id: String,
    pub path: PathBuf,
    pub markup: Markup,
}

struct Home {
    /// Relative to the root: empty, or with a closing `/`.
    path: String,
    /// Its decision folders that exist, best first.
    folders: Vec<String>,
    decisions: OnceLock<Vec<Found>>,
}

impl Ancestry {
    pub fn of_crate(manifest_dir: &Path) -> Ancestry {
        let repository = manifest_dir.ancestors().find(|dir| dir.join(".git").exists());
        let root = repository.or(manifest_dir.ancestors().last()).unwrap_or(manifest_dir);
        let (mut homes, mut folders) = (Vec::new(), Folders::default());
        for dir in manifest_dir.ancestors() {
            let Ok(below) = dir.strip_prefix(root) else { break };
            let mut path = String::new();
            for part in below {
                path = format!("{path}{}/", part.to_string_lossy());
            }
            for name in POINTER_FILES {
                if let Ok(text) = fs::read_to_string(dir.join(name)) {
                    folders.read_pointer(&format!("{path}{name}"), &text);
                }
            }
            let mut existing = Vec::new();
            for folder in folders.of_home(&path) {
                if root.join(&folder).is_dir() {
                    existing.push(folder);
                }
            }
            homes.push(Home { path, folders: existing, decisions: OnceLock::new() });
        }
        Ancestry { root: root.to_owned(), homes, folders }
    }

    /// The nearest home's decision with this id. It opens `ID.md` directly where it can, since
    /// listing folders costs far more.
    pub fn decision(&self, id: &str) -> Option<Found> {
        for home in &self.homes {
            for folder in &home.folders {
                if let Some(found) = self.found(&format!("{folder}/{id}.md"))
                    && found.path.is_file()
                {
                    return Some(found);
                }
            }
            if let Some(found) = self.decisions_of(home).iter().find(|found| found.id == id) {
                return Some(found.clone());
            }
        }
        None
    }

    /// Every decision that the crate can link to, nearest first.
    pub fn decisions(&self) -> Vec<Found> {
        let mut found = Vec::new();
        for home in &self.homes {
            found.extend_from_slice(self.decisions_of(home));
        }
        found
    }

    pub fn is_in_git(&self) -> bool {
        self.root.join(".git").exists()
    }

    pub fn break_record(&self, id: &str) -> Option<PathBuf> {
        self.homes.iter().find_map(|home| {
            let path = self.root.join(format!("{}{BREAKS_FOLDER}/{id}.toml", home.path));
            path.is_file().then_some(path)
        })
    }

    fn decisions_of<'a>(&self, home: &'a Home) -> &'a [Found] {
        home.decisions.get_or_init(|| {
            let mut found = Vec::new();
            for folder in &home.folders {
                let mut in_folder = Vec::new();
                self.collect(folder, &mut in_folder);
                found.append(&mut in_folder);
            }
            found
        })
    }

    /// Keeps `found` in order of path as it goes: a sort would cost more to compile.
    fn collect(&self, folder: &str, found: &mut Vec<Found>) {
        let Ok(entries) = fs::read_dir(self.root.join(folder)) else { return };
        for entry in entries {
            let Ok(entry) = entry else { continue };
            let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.collect(&path, found),
                Ok(kind) if kind.is_file() => {
                    let Some(new) = self.found(&path) else { continue };
                    found.insert(found.partition_point(|it| it.path < new.path), new);
                }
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
