//! What a tree holds.

use std::sync::Arc;

use keelson_model::{ContentId, CrateGraph, GitState, RelPath};

use crate::{File, Files};

#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub files: Files,
    pub graph: Arc<CrateGraph>,
    /// Every path, with those that `files` leaves out.
    pub git: GitState,
    /// What its changed paths have held on the base since it forked: the file, or nothing where the
    /// base deleted it. A path's last is the tip's. Work that has landed there is no longer part of its change.
    pub landed: Vec<(RelPath, Option<Arc<File>>)>,
    /// Its changed paths that the base has held just as they are here, and has not undone.
    pub landed_paths: Vec<RelPath>,
    /// The text of each changed file that git does not hold, exactly as it was saved or typed.
    pub texts: Vec<(ContentId, Arc<str>)>,
}

impl Contents {
    pub fn text(&self, id: ContentId) -> Option<&Arc<str>> {
        self.texts.iter().find(|(it, _)| *it == id).map(|(_, text)| text)
    }

    pub fn is_same(&self, other: &Contents) -> bool {
        let version = |(path, file): &(RelPath, Option<Arc<File>>)| {
            (path.clone(), file.as_ref().map(|it| it.id))
        };
        self.files.is_same(&other.files)
            && self.graph == other.graph
            && (&self.git, &self.landed_paths) == (&other.git, &other.landed_paths)
            && self.landed.iter().map(version).eq(other.landed.iter().map(version))
            && self.texts.iter().map(|(id, _)| id).eq(other.texts.iter().map(|(id, _)| id))
    }
}
