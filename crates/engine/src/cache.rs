//! What the engine keeps on disk between runs, and how much of each.

use std::path::Path;

use keelson_index::Summary;
use keelson_model::{ContentId, Edition};
use keelson_workspace::{Cache, Repository};

pub(crate) struct Caches {
    pub(crate) summaries: Option<SummaryCache>,
    pub(crate) history: Option<Cache>,
    /// Cargo's answers.
    pub(crate) crates: Option<Cache>,
}

pub(crate) struct SummaryCache(Cache);

impl Caches {
    /// There are none outside git, unless a state folder is given.
    pub(crate) fn open(repository: &Repository, state_dir: Option<&Path>) -> Caches {
        let default = repository.is_git().then(|| repository.default_state_dir());
        let folder = state_dir.or(default.as_deref()).map(|it| it.join("cache"));
        let open = |name, mebibytes: u64| {
            Cache::open(repository.clone(), folder.as_ref()?.join(name), mebibytes << 20)
        };
        Caches {
            summaries: open("summaries", 512).map(SummaryCache),
            history: open("history", 256),
            crates: open("crates", 32),
        }
    }
}

impl SummaryCache {
    pub(crate) fn get(&self, id: ContentId, edition: Edition) -> Option<Summary> {
        Summary::decode(&self.0.load_bytes(&entry(id, edition))?)
    }

    pub(crate) fn put(&self, id: ContentId, edition: Edition, summary: &Summary) -> Option<()> {
        self.0.store_bytes(&entry(id, edition), summary.encode()?)
    }
}

fn entry(id: ContentId, edition: Edition) -> String {
    format!("{id}-{}", edition as u8)
}
