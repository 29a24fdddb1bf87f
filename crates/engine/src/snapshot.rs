//! Every worktree, open branch and editor at one moment. It never changes, so any thread can read it
//! for as long as it likes.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use keelson_analyzers::{Objects, TwinIndex, history::History};
use keelson_coord::worktrees;
use keelson_index::{ChangeIndex, File, Files, MAX_FILE_BYTES, MergeCache, SharedTree};
use keelson_model::{
    CheckoutId, Config, ConfigError, ContentId, RelPath, Timestamp, request::Caller,
};
use keelson_records::{Folders, normalize};
use keelson_workspace::{Checkout, Repository, read_version};

use crate::{
    client::{Buffer, ClientId},
    histories::Histories,
    merge_inputs::Inputs,
    paths,
    store::{Kind, Store, Wanted, text_of},
};

/// Among more worktrees than this, some are always changing, so a hook waits for none but its own.
pub(crate) const CROWD: usize = 32;

pub(crate) struct Snapshot {
    pub(crate) saved: Arc<Saved>,
    /// Editors' unsaved text, by position in [`Saved::worktrees`].
    pub(crate) overlays: BTreeMap<(usize, ClientId), Overlay>,
    pub(crate) editors: BTreeMap<ClientId, Arc<EditorState>>,
    pub(crate) changes: ChangeIndex,
    pub(crate) twins: TwinIndex,
    /// It grows with each snapshot.
    pub(crate) revision: u64,
}

/// The part of a snapshot that typing does not change.
pub(crate) struct Saved {
    pub(crate) repository: Repository,
    /// Those that have been loaded, the main one first.
    pub(crate) worktrees: Vec<Arc<Worktree>>,
    /// All worktrees, as the ledger's rules see them.
    pub(crate) roster: Arc<worktrees::Worktrees>,
    pub(crate) loading: Vec<Loading>,
    pub(crate) branches: Vec<Branch>,
    /// The names in the landing queue that `branches` takes into account, sorted.
    pub(crate) queued: Vec<String>,
    /// The commits that open break records name.
    pub(crate) record_bases: Vec<Commit>,
    pub(crate) troubles: Troubles,
    pub(crate) store: Store,
    pub(crate) merges: Arc<MergeCache>,
    pub(crate) histories: Arc<Histories>,
    /// That of the first snapshot to hold it.
    pub(crate) revision: u64,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Troubles {
    /// Why some workers are missing or out of date.
    pub(crate) unseen: Vec<String>,
    /// Why some folders are scanned instead. That costs time, and hides nothing.
    pub(crate) unwatched: Option<String>,
}

pub(crate) struct Worktree {
    pub(crate) checkout: Checkout,
    pub(crate) root: Arc<Path>,
    pub(crate) entry: worktrees::Worktree,
    pub(crate) config: Arc<Config>,
    pub(crate) config_error: Option<ConfigError>,
    /// Why the last scan failed. The files stand as they were before it.
    pub(crate) scan_error: Option<String>,
    pub(crate) folders: Arc<Folders>,
    /// As in [`keelson_workspace::Listing`].
    pub(crate) submodules: Vec<RelPath>,
    pub(crate) tree: SharedTree,
    pub(crate) position: Position,
    pub(crate) written: Written,
    pub(crate) past_decisions: Vec<Arc<File>>,
    /// How many scans have found its files changed, after the first.
    pub(crate) edits: u64,
}

/// When each file that differs from the fork was written.
pub(crate) type Written = Arc<[(RelPath, Timestamp)]>;

#[derive(Clone)]
pub(crate) struct Overlay {
    pub(crate) tree: SharedTree,
    pub(crate) written: Written,
}

/// A branch that is a worker though no worktree here has it.
pub(crate) struct Branch {
    pub(crate) id: CheckoutId,
    pub(crate) name: String,
    pub(crate) config: Arc<Config>,
    pub(crate) tree: SharedTree,
    pub(crate) position: Position,
    pub(crate) written: Written,
}

/// The commits that a worktree's or a branch's work is measured from.
pub(crate) struct Position {
    pub(crate) head: Option<String>,
    pub(crate) fork: SharedTree,
    pub(crate) fork_commit: Option<Arc<str>>,
    pub(crate) base: Option<Base>,
    pub(crate) shared_commits: Vec<SharedCommit>,
    /// The heads of the workers whose unmerged commits it holds.
    pub(crate) stacked_on: Vec<String>,
    /// Why its commits cannot be compared with the base.
    pub(crate) obstacle: Option<String>,
}

pub(crate) struct Base {
    pub(crate) branch: String,
    pub(crate) id: CheckoutId,
    pub(crate) tip: Commit,
    pub(crate) commits_ahead: usize,
}

pub(crate) struct SharedCommit {
    pub(crate) tree: SharedTree,
    pub(crate) is_inherited: bool,
    pub(crate) is_behind_fork: bool,
}

#[derive(Clone)]
pub(crate) struct Commit {
    pub(crate) id: Arc<str>,
    pub(crate) tree: SharedTree,
}

/// Files that are known to have changed, and are still being read.
#[derive(Clone, PartialEq)]
pub(crate) struct Loading {
    /// Nothing for commits.
    pub(crate) root: Option<Arc<Path>>,
    pub(crate) since: Instant,
    /// What is waited for, and what is out of date meanwhile.
    pub(crate) message: String,
}

#[derive(Clone)]
pub(crate) struct EditorState {
    pub(crate) caller: Caller,
    pub(crate) home: Option<PathBuf>,
    /// By the path that the editor gave.
    pub(crate) open: BTreeMap<PathBuf, OpenFile>,
    /// It grows with each edit, and so tells which of them some findings are for.
    pub(crate) edits: u64,
    pub(crate) edited_at: Instant,
}

#[derive(Clone)]
pub(crate) struct OpenFile {
    /// Its canonical path.
    pub(crate) real: PathBuf,
    pub(crate) buffer: Buffer,
    pub(crate) id: ContentId,
}

impl Snapshot {
    /// Those of the worktree at one position, the oldest editor's first.
    pub(crate) fn overlays_in(
        overlays: &BTreeMap<(usize, ClientId), Overlay>,
        at: usize,
    ) -> impl Iterator<Item = (ClientId, &Overlay)> {
        let range = overlays.range((at, ClientId(0))..(at + 1, ClientId(0)));
        range.map(|(&(_, client), overlay)| (client, overlay))
    }
}

impl Position {
    /// Every tree that a comparison with another worker can start from.
    pub(crate) fn starts(&self) -> impl Iterator<Item = &SharedTree> {
        self.shared_commits.iter().map(|it| &it.tree).chain([&self.fork])
    }
}

impl Saved {
    /// The innermost worktree that holds a canonical path, and the path within it.
    pub(crate) fn locate(&self, path: &Path) -> Option<(usize, RelPath)> {
        paths::locate(self.worktrees.iter().map(|it| &*it.root), path)
    }

    /// Whether the worktree that holds a canonical path has changes that are missing here.
    pub(crate) fn is_loading(&self, path: &Path) -> bool {
        let loading = || self.loading.iter().filter_map(|it| it.root.as_deref());
        // Of two equal roots the later is found.
        let roots = self.worktrees.iter().map(|it| &*it.root).chain(loading());
        loading().next().is_some()
            && paths::locate(roots, path).is_some_and(|(at, _)| at >= self.worktrees.len())
    }

    /// Whether each has been loaded at least once.
    pub(crate) fn has_every_worktree(&self) -> bool {
        let mut loading = self.loading.iter().filter_map(|it| it.root.as_ref());
        loading.all(|root| self.worktrees.iter().any(|it| it.root == *root))
    }

    pub(crate) fn merge_inputs<'a>(
        &'a self,
        overlays: &'a BTreeMap<(usize, ClientId), Overlay>,
    ) -> Inputs<'a> {
        let typed = overlays.values().map(|it| (it.tree.get(), None));
        let saved = self.worktrees.iter().map(|it| (it.tree.get(), Some(&*it.root)));
        Inputs { repository: &self.repository, trees: saved.chain(typed).collect() }
    }

    /// One of git's blobs, or nothing, as if it stood alone at `path` in `worktree`.
    pub(crate) fn blob_as_files(
        &self,
        worktree: &Worktree,
        path: &RelPath,
        id: Option<ContentId>,
    ) -> Files {
        let kind = Kind::of(path, worktree.tree.get().graph(), &worktree.folders);
        let wanted = id.zip(kind).map(|(id, kind)| Wanted { path: path.clone(), id, kind });
        let read = |path: &RelPath, id| self.repository.source(path, id, MAX_FILE_BYTES);
        Files::new(self.store.load(wanted.into_iter().collect(), &read))
    }
}

impl EditorState {
    /// Its open files, and then its folder.
    pub(crate) fn places(&self) -> impl Iterator<Item = &Path> {
        self.open.values().map(|file| &*file.real).chain(self.home.as_deref())
    }

    /// The version of each open file, by the path that the editor gave.
    pub(crate) fn versions(&self) -> Vec<(PathBuf, i32)> {
        self.open.iter().map(|(path, file)| (path.clone(), file.buffer.version)).collect()
    }
}

/// How far back a file that is gone is looked for.
const SEARCHED_COMMITS: usize = 500;

impl Objects for Snapshot {
    fn text(&self, path: &RelPath, id: ContentId) -> Option<String> {
        let Saved { repository, worktrees, .. } = &*self.saved;
        let holds = |tree: &SharedTree| tree.get().files().get(path).is_some_and(|it| it.id == id);
        let trees = self.overlays.values().map(|it| &it.tree);
        let mut holders = trees.chain(worktrees.iter().map(|it| &it.tree)).filter(|it| holds(it));
        if let Some(text) = holders.find_map(|tree| tree.get().contents().text(id)) {
            return Some(normalize(text).into_owned());
        }
        let bytes = match worktrees.iter().find(|it| holds(&it.tree)) {
            Some(worktree) => read_version(repository, (&worktree.root, path), id, MAX_FILE_BYTES),
            None => match self.saved.merge_inputs(&self.overlays).uncommitted(path, id) {
                Some((_, bytes)) => Ok(bytes),
                None => repository.source(path, id, MAX_FILE_BYTES),
            },
        };
        Some(normalize(&text_of(bytes).ok()?).into_owned())
    }

    fn history(&self, tip: &str) -> Arc<History> {
        tip.parse().map(|tip| self.saved.histories.of(tip)).unwrap_or_default()
    }

    fn committed(&self, commit: &str, path: &str) -> Option<ContentId> {
        self.saved.repository.blob_at(commit.parse().ok()?, path)
    }

    fn last_committed(&self, tip: &str, paths: &[String]) -> Option<String> {
        let repository = &self.saved.repository;
        let mut commits = repository.first_parents(tip.parse().ok()?).take(SEARCHED_COMMITS);
        let file_in =
            |commit| paths.iter().find_map(|path| Some((path, repository.blob_at(commit, path)?)));
        let (path, id) = commits.find_map(file_in)?;
        repository.fetch_missing([id]);
        text_of(repository.source(path, id, MAX_FILE_BYTES)).ok()
    }

    fn contains(&self, commit: &str, ancestor: &str) -> bool {
        let both = commit.parse().ok().zip(ancestor.parse().ok());
        both.is_some_and(|(commit, ancestor)| {
            self.saved.repository.merge_base(ancestor, commit) == Some(ancestor)
        })
    }
}
