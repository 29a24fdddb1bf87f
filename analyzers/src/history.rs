//! The base's recent commits, file by file, under today's names.
//!
//! Time is counted in commits, and authors play no part: a swarm commits a year's work in a week,
//! often under one name.

use keelson_model::{ContentId, Depth, Landing, RelPath, Touch};
use rustc_hash::FxHashMap;

/// A commit's distance from the base's tip, which has age 0.
pub type Age = usize;

#[derive(Debug, Default)]
pub struct History {
    pub depth: Depth,
    /// What each commit counts for, by age: 1, or less for a sweeping one.
    weights: Vec<f64>,
    files: FxHashMap<RelPath, Life>,
}

#[derive(Debug, Default)]
struct Life {
    /// Newest first, with the commit that added it.
    edits: Vec<Age>,
    /// What it held before each of them.
    versions: Vec<ContentId>,
    is_new: bool,
    /// What it held before its oldest edit.
    oldest: Option<ContentId>,
}

/// How a file stood at some earlier commit.
pub enum Origin {
    Unchanged,
    Added(Age),
    Held(ContentId),
}

impl History {
    /// How many commits are read.
    pub const DEPTH: usize = 1_000;

    /// `landings` run from the newest to the oldest.
    pub fn new(landings: &[&Landing], shallow: bool) -> History {
        let mut files = FxHashMap::<RelPath, Life>::default();
        // Today's name of the file that stood at a path, where that is not the path itself.
        // Nothing, for a file that is gone.
        let mut heirs = FxHashMap::<&RelPath, Option<&RelPath>>::default();
        let mut breadths = Vec::new();
        for (age, landing) in landings.iter().enumerate() {
            let (mut breadth, mut moves) = (0, Vec::new());
            for touch in &landing.touches {
                let (path, before, is_edited) = match touch {
                    Touch::Added { path } => (path, None, true),
                    Touch::Edited { path, before } => (path, Some(*before), true),
                    Touch::Renamed { path, before, is_edited, .. } => {
                        (path, Some(*before), *is_edited)
                    }
                    Touch::Removed { path } => {
                        moves.push((path, None));
                        continue;
                    }
                };
                breadth += usize::from(is_edited);
                let heir = heirs.get(path).copied().unwrap_or(Some(path));
                if let Touch::Renamed { from, .. } = touch {
                    moves.push((from, heir));
                }
                if let Some(heir) = heir.filter(|_| is_edited) {
                    let life = files.entry(heir.clone()).or_default();
                    life.edits.push(age);
                    life.versions.extend(before);
                    (life.is_new, life.oldest) = (before.is_none(), before);
                }
            }
            heirs.extend(moves);
            breadths.push(breadth);
        }
        // The most files that a commit changes and still counts in full. Fewer make a sweep of a
        // small repository.
        let focused = (files.len() / 4).clamp(4, 10) as f64;
        History {
            depth: Depth { commits: landings.len(), shallow },
            weights: breadths.into_iter().map(|it| (focused / it as f64).min(1.0)).collect(),
            files,
        }
    }

    /// The commits that changed a file, newest first. A rename alone is no change.
    pub fn edits(&self, path: &str) -> &[Age] {
        self.files.get(path).map_or(&[], |life| &life.edits)
    }

    /// A file's earlier versions, newest first.
    pub fn versions(&self, path: &str) -> &[ContentId] {
        self.files.get(path).map_or(&[], |life| &life.versions)
    }

    /// How a file stood just before the `commits` newest commits.
    pub fn before(&self, path: &str, commits: usize) -> Origin {
        let edits = self.edits(path);
        let Some(oldest) = edits.partition_point(|&age| age < commits).checked_sub(1) else {
            return Origin::Unchanged;
        };
        self.versions(path).get(oldest).map_or(Origin::Added(edits[oldest]), |&id| Origin::Held(id))
    }

    pub fn weight(&self, commit: Age) -> f64 {
        self.weights[commit]
    }

    /// How many commits changed a file, with sweeping ones discounted.
    pub fn churn(&self, path: &str) -> f64 {
        self.edits(path).iter().map(|&age| self.weight(age)).sum()
    }

    /// For how many commits nothing but the odd sweep has touched a file.
    pub fn stillness(&self, path: &str) -> usize {
        let mut disturbance = 0.0;
        let last_change = self.edits(path).iter().find(|&&age| {
            disturbance += self.weight(age);
            disturbance >= 0.5
        });
        match (last_change, self.origin(path)) {
            (Some(&age), _) | (None, Origin::Added(age)) => age,
            (None, _) => self.depth.commits,
        }
    }

    /// How a file stood where the history starts.
    pub fn origin(&self, path: &str) -> Origin {
        match self.files.get(path) {
            Some(Life { is_new: true, edits, .. }) => Origin::Added(edits[edits.len() - 1]),
            Some(Life { oldest: Some(id), .. }) => Origin::Held(*id),
            _ => Origin::Unchanged,
        }
    }
}
