//! Makes trees of listings, and keeps those of the commits in use.

use std::{path::Path, sync::Arc, time::Instant};

use keelson_index::{Contents, Files, Index, MAX_FILE_BYTES, MergeCache, SharedTree};
use keelson_model::CrateGraph;
use keelson_records::{Folders, POINTER_FILES};
use keelson_workspace::{
    CommitId, Exclusions, Graph, Listing, Manifests, Repository, synthetic_id,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::settings::Settings;
use crate::{
    snapshot::Commit,
    store::{Kind, Read, Store, Wanted, text_of},
};

/// A commit, and the exclusions under which it is read: both sides of a change need the same.
pub(super) type CommitKey = (CommitId, u64);

pub(super) struct Trees {
    pub(super) repository: Repository,
    pub(super) store: Store,
    /// Since when some commit has had a guessed crate graph, because Cargo is still running.
    pub(super) guessing_since: Option<Instant>,
    pub(super) merges: Arc<MergeCache>,
    /// Edited files are then kept as their differences, which are slower to read.
    pub(super) saves_memory: bool,
    index: Index,
    manifests: Manifests,
    commits: FxHashMap<CommitKey, Commit>,
    /// Those that were loaded since then.
    guessed: FxHashSet<CommitKey>,
    /// Those that are some view's base.
    tips: FxHashSet<CommitKey>,
    /// How many objects git lacked of each commit that it did not have whole.
    incomplete: FxHashMap<CommitId, usize>,
    empty: SharedTree,
    /// New trees are stored as their differences from these.
    common: Files,
}

/// How one worktree has commits read.
#[derive(Clone, Copy)]
pub(super) struct CommitRules<'a> {
    pub(super) settings: &'a Settings,
    /// Stands in for a workspace that Cargo rejects.
    pub(super) fallback: &'a CrateGraph,
}

/// What a listing holds, before any of its files is read.
pub(super) struct Plan {
    pub(super) graph: Graph,
    pub(super) folders: Folders,
    pub(super) wanted: Vec<Wanted>,
}

/// Commits that are to be loaded again.
pub(super) struct Guessed {
    since: Instant,
    _commits: FxHashMap<CommitKey, Commit>,
}

impl Trees {
    pub(super) fn new(repository: Repository, store: Store, manifests: Manifests) -> Trees {
        let mut index = Index::default();
        let empty = index.tree(Contents::default());
        let (commits, guessed, tips, incomplete, common, guessing_since, merges) =
            Default::default();
        Trees {
            repository,
            store,
            guessing_since,
            merges,
            saves_memory: false,
            index,
            manifests,
            commits,
            guessed,
            tips,
            incomplete,
            empty,
            common,
        }
    }

    pub(super) fn empty(&self) -> &SharedTree {
        &self.empty
    }

    pub(super) fn make(&mut self, contents: Contents) -> SharedTree {
        self.index.tree(contents)
    }

    /// Keeps `tree`, and all that is derived from it, if its contents are the same.
    pub(super) fn update(&mut self, tree: &mut SharedTree, contents: Contents) {
        if !tree.get().contents().is_same(&contents) {
            *tree = self.make(contents);
        }
    }

    pub(super) fn share_files_of(&mut self, tree: &SharedTree) {
        self.common = tree.get().files().clone();
    }

    /// Empty for no commit, and for one that git cannot read.
    pub(super) fn of_commit(&self, commit: Option<CommitId>, settings: &Settings) -> &SharedTree {
        let found = commit.and_then(|commit| self.commit((commit, settings.exclusions_key)));
        found.map_or(&self.empty, |it| &it.tree)
    }

    pub(super) fn commit(&self, key: CommitKey) -> Option<&Commit> {
        self.commits.get(&key)
    }

    pub(super) fn load_commit(
        &mut self,
        commit: CommitId,
        rules: CommitRules<'_>,
    ) -> Option<CommitKey> {
        let key = (commit, rules.settings.exclusions_key);
        if !self.commits.contains_key(&key) {
            let contents = self.read_commit(commit, rules)?;
            self.insert_commit(key, contents);
        }
        Some(key)
    }

    pub(super) fn read_commit(
        &mut self,
        commit: CommitId,
        CommitRules { settings, fallback }: CommitRules<'_>,
    ) -> Option<Contents> {
        let listing =
            self.repository.listing(commit).inspect_err(|error| tracing::warn!("{error:#}")).ok();
        self.incomplete
            .extend(Some((commit, missing_from(listing.as_ref()))).filter(|it| it.1 > 0));
        let listing = listing?;
        let repository = self.repository.clone();
        let read: Read<'_> = &|path, id| repository.source(path, id, MAX_FILE_BYTES);
        let Plan { graph, wanted, .. } =
            self.plan(&listing, &settings.exclusions, read, None, fallback);
        if graph.is_provisional {
            self.guessing_since.get_or_insert_with(Instant::now);
        }
        Some(Contents { git: listing.git, ..self.load(wanted, graph.crates, read) })
    }

    pub(super) fn insert_commit(&mut self, key: CommitKey, contents: Contents) {
        let commit = Commit { id: key.0.to_string().into(), tree: self.make(contents) };
        self.commits.insert(key, commit);
        self.guessed.extend(self.guessing_since.map(|_| key));
    }

    pub(super) fn retain_commits(&mut self, kept: &FxHashSet<CommitKey>) {
        for (key, _) in self.commits.extract_if(|key, _| !kept.contains(key)) {
            self.incomplete.remove(&key.0);
        }
    }

    /// A tip is compared with every worker. One that stays as somebody's fork must not keep all that.
    pub(super) fn set_tips(&mut self, tips: FxHashSet<CommitKey>) {
        for key in std::mem::replace(&mut self.tips, tips).difference(&self.tips) {
            self.commits.entry(*key).and_modify(|it| it.tree = it.tree.without_comparisons());
        }
    }

    /// Forgets every commit if git has gained objects of one that it lacked.
    pub(super) fn take_completed(&mut self) -> Option<Guessed> {
        let has_gained = |(&commit, &missing): (&CommitId, &usize)| {
            missing_from(self.repository.listing(commit).ok().as_ref()) < missing
        };
        self.incomplete.iter().any(has_gained).then(|| {
            self.incomplete.clear();
            let since = self.guessing_since.take().unwrap_or_else(Instant::now);
            Guessed { since, _commits: std::mem::take(&mut self.commits) }
        })
    }

    /// Forgets the commits whose crate graphs were guessed, and the later ones, which may be derived from those.
    pub(super) fn take_guessed(&mut self) -> Option<Guessed> {
        let since = self.guessing_since.take()?;
        let _commits =
            self.guessed.drain().filter_map(|it| self.commits.remove_entry(&it)).collect();
        Some(Guessed { since, _commits })
    }

    /// If Cargo is still running, that is the same wait as before.
    pub(super) fn keep_start_of_wait(&mut self, earlier: &Guessed) {
        self.guessing_since = self.guessing_since.and(Some(earlier.since));
    }

    pub(super) fn plan(
        &mut self,
        listing: &Listing,
        exclusions: &Exclusions,
        read: Read<'_>,
        checkout: Option<&Path>,
        fallback: &CrateGraph,
    ) -> Plan {
        let fallback = Some(fallback).filter(|graph| !graph.packages.is_empty());
        let graph =
            self.manifests.graph(listing, &|path, id| read(path, id).ok(), checkout, fallback);
        let (folders, wanted) = choose_files(listing, exclusions, read, &graph.crates);
        Plan { graph, folders, wanted }
    }

    /// Whether any files have been loaded.
    pub(super) fn has_files(&self) -> bool {
        self.common.iter().next().is_some()
    }

    pub(super) fn load(
        &mut self,
        wanted: Vec<Wanted>,
        graph: Arc<CrateGraph>,
        read: Read<'_>,
    ) -> Contents {
        let (common, saves_memory) = (&self.common, self.saves_memory);
        let original =
            |it: &Wanted| common.get(&it.path).filter(|_| saves_memory)?.summary().cloned();
        let files = common.sharing_base(self.store.load_edits(wanted, read, &original));
        if !self.has_files() {
            self.common = files.clone();
        }
        Contents { files, graph, ..Contents::default() }
    }
}

/// What a [`Plan`] is likely to want, without waiting for Cargo.
pub(super) fn guess_files(
    listing: &Listing,
    exclusions: &Exclusions,
    read: Read<'_>,
) -> Vec<Wanted> {
    let graph = Manifests::guess(listing, &|path, id| read(path, id).ok());
    choose_files(listing, exclusions, read, &graph).1
}

fn choose_files(
    listing: &Listing,
    exclusions: &Exclusions,
    read: Read<'_>,
    graph: &CrateGraph,
) -> (Folders, Vec<Wanted>) {
    let listing = exclusions.apply(listing, graph);
    let mut folders = Folders::default();
    for (path, id) in
        listing.files.iter().filter(|(path, _)| POINTER_FILES.contains(&path.file_name()))
    {
        folders.read_pointer(path, &text_of(read(path, *id)).unwrap_or_default());
    }
    let files = listing.files.iter().filter_map(|(path, id)| {
        let kind = Kind::of(path, graph, &folders)?;
        Some(Wanted { kind, path: path.clone(), id: *id })
    });
    let links = listing.links.iter().map(|(path, target)| Wanted {
        path: path.clone(),
        id: synthetic_id(target.as_bytes()),
        kind: Kind::Link(target.clone()),
    });
    let wanted = files.chain(links).collect();
    (folders, wanted)
}

fn missing_from(listing: Option<&Listing>) -> usize {
    listing.map_or(usize::MAX, |it| it.missing)
}
