//! The history behind each base's tip, read when an analyzer first asks for it.
//!
//! What a commit did never changes, so each is read once and kept, here and on disk. A history is
//! then put together from its tip alone, whatever was asked before.

use std::sync::{Arc, Mutex};

use keelson_analyzers::history::History;
use keelson_model::{ContentId, Landing, lock};
use keelson_workspace::{Cache, CommitId, Repository};
use rustc_hash::FxHashMap;

const CACHE_ENTRY: &str = "landings";
/// A repository's views have one tip between them, or a few.
const MAX_TIPS: usize = 4;

/// By commit, each with its first parent.
type Landings = FxHashMap<ContentId, (Option<ContentId>, Landing)>;

pub(crate) struct Histories {
    repository: Repository,
    cache: Option<Cache>,
    landings: Mutex<Option<Landings>>,
    /// The latest last.
    recent: Mutex<Vec<(CommitId, Arc<History>)>>,
}

impl Histories {
    pub(crate) fn new(repository: Repository, cache: Option<Cache>) -> Histories {
        Histories { repository, cache, landings: Mutex::default(), recent: Mutex::default() }
    }

    pub(crate) fn of(&self, tip: CommitId) -> Arc<History> {
        if let Some((_, history)) = lock(&self.recent).iter().find(|(it, _)| *it == tip) {
            return history.clone();
        }
        let history = Arc::new(self.read(tip));
        let mut recent = lock(&self.recent);
        // A fetch can deepen a shallow history without moving its tip.
        if !history.depth.shallow {
            recent.push((tip, history.clone()));
        }
        if recent.len() > MAX_TIPS {
            recent.remove(0);
        }
        history
    }

    fn read(&self, tip: CommitId) -> History {
        let mut known = lock(&self.landings);
        let stored = || self.cache.as_ref()?.load(CACHE_ENTRY);
        let known = known.get_or_insert_with(|| stored().unwrap_or_default());
        let Some(mut reader) = self.repository.landings() else { return History::default() };

        let (mut line, mut next, known_before) = (Vec::new(), Some(tip.0), known.len());
        while let Some(commit) = next.filter(|_| line.len() < History::DEPTH) {
            if let Some((parent, _)) = known.get(&commit) {
                next = *parent;
            } else {
                let Ok((parent, landing)) = reader.read(CommitId(commit)) else { break };
                next = parent.map(|parent| parent.0);
                known.insert(commit, (next, landing));
            }
            line.push(commit);
        }
        if known.len() > known_before {
            if known.len() > 2 * History::DEPTH {
                *known = line.iter().filter_map(|commit| known.remove_entry(commit)).collect();
            }
            self.cache.as_ref().and_then(|cache| cache.store(CACHE_ENTRY, known));
        }
        let is_shallow = next.is_some() && line.len() < History::DEPTH;
        History::new(&line.iter().map(|commit| &known[commit].1).collect::<Vec<_>>(), is_shallow)
    }
}
