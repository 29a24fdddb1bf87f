//! What a view's own files say about owners: `[owners]` in `keelson.toml`, and CODEOWNERS.

mod codeowners;

use std::sync::{Arc, Mutex};

use keelson_coord::{Area, Glob, Territory};
use keelson_model::{CheckoutId, lock};
use rustc_hash::FxHashMap;

use self::codeowners::CodeOwners;
use crate::View;

pub(crate) struct DeclaredOwners {
    /// Each with its worker. Where two are equally close to a path, the later wins.
    areas: Vec<(Area, String)>,
    code_owners: CodeOwners,
}

/// By checkout, since each has its own configuration.
#[derive(Default)]
pub(crate) struct DeclaredOwnersCache(Mutex<FxHashMap<CheckoutId, Arc<DeclaredOwners>>>);

impl DeclaredOwnersCache {
    pub(crate) fn of(&self, view: &View<'_>) -> Arc<DeclaredOwners> {
        let mut known = lock(&self.0);
        known
            .entry(view.checkout.clone())
            .or_insert_with(|| DeclaredOwners::of(view).into())
            .clone()
    }
}

impl DeclaredOwners {
    fn of(view: &View<'_>) -> DeclaredOwners {
        let (graph, files) = (view.tree.graph(), view.files());
        let mut entries =
            Vec::from_iter(view.config.owners.iter().filter(|it| !it.1.trim().is_empty()));
        entries.sort_by_key(|(key, _)| (graph.named(key).is_none(), key.len()));
        let area = |(key, worker): (&String, &String)| {
            let package = graph.named(key).map(|package| Territory::of_crate(graph, package));
            let territory =
                package.or_else(|| Territory::of_glob(key.trim_start_matches("./")).ok())?;
            Some((territory.area(), worker.clone()))
        };
        let file = codeowners::PLACES.iter().find_map(|place| files.find(place));
        let text = file.and_then(|file| files[file].text());
        DeclaredOwners {
            areas: entries.into_iter().filter_map(area).collect(),
            code_owners: text.map(CodeOwners::parse).unwrap_or_default(),
        }
    }

    /// The handles that CODEOWNERS gives a path.
    pub(crate) fn handles(&self, path: &Glob) -> &[String] {
        self.code_owners.handles(path)
    }

    pub(crate) fn worker_of(&self, path: &Glob) -> Option<String> {
        let areas = self.areas.iter();
        let matching = areas.filter_map(|(area, worker)| Some((area.closeness(path)?, worker)));
        matching.max_by_key(|&(closeness, _)| closeness).map(|(_, worker)| worker.clone())
    }
}
