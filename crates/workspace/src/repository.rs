//! A git repository with all its worktrees, or a plain folder that stands in for one.

mod attributes;
mod base_line;
mod base_versions;
mod branches;
mod checkouts;
mod commit_id;
mod comparison;
mod entries;
mod filters;
mod history;
mod landings;
mod lookup;
mod partial;
mod rebases;
mod refs;
mod renames;
mod stale;
mod state;
mod submodules;
pub(crate) mod trees;
mod walks;

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
    time::Instant,
};

use anyhow::{Context, Result, anyhow};
use gix::hash::Kind;
use keelson_model::{Blob, ContentId, PathChange, Recent, RelPath, lock};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{
    base_versions::{Advance, BaseVersions},
    branches::BranchTip,
    checkouts::{Checkout, UnseenWorktrees},
    commit_id::CommitId,
    entries::{ObjectReader, TreeEntry},
    history::Base,
    landings::Landings,
    stale::StaleGit,
};
use crate::files::blob_id;

/// How many paths are shared before that starts afresh.
const MAX_PATHS: usize = 200_000;

#[derive(Clone)]
pub struct Repository(Arc<Shared>);

#[derive(Default)]
struct Shared {
    identity: PathBuf,
    git: Option<gix::ThreadSafeRepository>,
    /// The first worktree, which a bare repository lacks.
    main_root: OnceLock<PathBuf>,
    /// By git directory, the linked worktrees that callers have stood in.
    seen_roots: Mutex<FxHashMap<PathBuf, PathBuf>>,
    answers: Mutex<refs::Answers>,
    /// The worktree whose attributes say which stored files pass through a filter, and its head.
    filtering_checkout: Mutex<Option<(PathBuf, CommitId)>>,
    /// When missing objects last failed to come, and why.
    failed_fetch: Mutex<Option<(Instant, String)>>,
    /// By where each was opened.
    submodules: Mutex<FxHashMap<PathBuf, gix::ThreadSafeRepository>>,
    base_line: Mutex<base_line::BaseLine>,
    merge_bases: Recent<(CommitId, CommitId), CommitId, 32_768>,
    walked: walks::Headers,
    trees: Mutex<trees::Cache>,
    /// Every view asks these three of the base's same commits.
    first_parents: Recent<CommitId, CommitId, 4_096>,
    commit_changes: Recent<CommitId, Arc<[PathChange]>, 2_048>,
    blobs: Recent<(CommitId, RelPath), Option<Blob>, 8_192>,
    looked_into: lookup::Objects,
    /// By the tip, and how many commits each has.
    advances: Recent<(CommitId, usize), Arc<Advance>, 4>,
    /// Each save in a worktree compares the same fork and head again.
    comparisons: Recent<[Option<CommitId>; 2], Arc<[PathChange]>, 1_024>,
    /// A hundred worktrees name the same files, so they share each path's text.
    paths: Mutex<FxHashSet<RelPath>>,
}

impl Repository {
    /// Without git, the repository is the enclosing Cargo workspace, or else `directory` itself.
    pub fn discover(directory: &Path) -> Result<Repository> {
        let directory = directory
            .canonicalize()
            .with_context(|| format!("cannot open {}", directory.display()))?;
        let found = match gix::discover_opts(&directory, Default::default(), open_options()) {
            Ok(found) => found,
            Err(error) if directory.ancestors().any(has_git_entry) => {
                let place = directory.display();
                return Err(anyhow!(error).context(format!("cannot open git's files for {place}")));
            }
            Err(_) => {
                let root = enclosing_workspace(&directory).to_owned();
                return Ok(Repository::new(root.clone(), None, Some(root)));
            }
        };
        let identity = found.common_dir().canonicalize()?;
        let git_dir = found.git_dir().canonicalize()?;
        let is_linked = git_dir != identity;
        let options = open_options().object_store_slots(pack_slots(&identity));
        let home = if is_linked { &identity } else { found.workdir().unwrap_or(&identity) };
        let main = gix::open_opts(home, options)?;
        let main_root = main.workdir().filter(|_| !main.is_bare());
        let main_root =
            main_root.and_then(|root| root.canonicalize().ok()).filter(|it| has_git_entry(it));
        let repository = Repository::new(identity, Some(main.into_sync()), main_root);
        let own_root = directory.ancestors().find(|it| is_linked && has_git_entry(it));
        lock(&repository.0.seen_roots).extend(own_root.map(|root| (git_dir, root.to_owned())));
        Ok(repository)
    }

    /// Git records nowhere whose a `--separate-git-dir` is, nor that a worktree is seen at another
    /// path. Only a caller who stands in such a checkout can reveal it.
    pub fn learn_of(&self, directory: &Path) {
        let Ok(seen) = Repository::discover(directory) else { return };
        if seen.identity() == self.identity() {
            seen.0.main_root.get().inspect(|&root| _ = self.0.main_root.set(root.clone()));
            lock(&self.0.seen_roots).extend(lock(&seen.0.seen_roots).drain());
        }
    }

    /// A file of the user's own: the one that git's setting `key` names, or else its usual `name`.
    pub(crate) fn users_file(&self, key: &str, name: &str) -> Option<PathBuf> {
        let named = self.git()?.config_snapshot().trusted_path(key).ok()?;
        named.or_else(|| gix::path::env::xdg_config(name, &mut |it| env::var_os(it)))
    }

    /// Git's id for a blob of these bytes.
    pub fn content_id(&self, bytes: &[u8]) -> ContentId {
        blob_id(self.hash_kind(), bytes)
    }

    pub(crate) fn hash_kind(&self) -> Kind {
        self.0.git.as_ref().map_or(Kind::Sha1, |git| git.objects.object_hash())
    }

    /// The same from every worktree: git's common directory, or the plain folder.
    pub fn identity(&self) -> &Path {
        &self.0.identity
    }

    pub fn is_git(&self) -> bool {
        self.0.git.is_some()
    }

    /// The folders in which heads, refs, indexes and the set of worktrees change.
    pub fn watched_folders(&self) -> Vec<PathBuf> {
        if !self.is_git() {
            return Vec::new();
        }
        let common = self.identity();
        let mut folders = vec![common.join("refs/heads"), common.join("refs/remotes")];
        let mut visited = 0;
        while let Some(folder) = folders.get(visited) {
            folders.extend(subfolders(folder));
            visited += 1;
        }
        let linked = subfolders(&common.join("worktrees")).into_iter();
        folders.extend(linked.flat_map(|git_dir| [git_dir.join("reftable"), git_dir]));
        folders.extend(["refs", "reftable", "info", "worktrees"].map(|name| common.join(name)));
        folders.push(common.to_owned());
        folders.retain(|folder| folder.is_dir());
        folders
    }

    /// Where git takes a remote's relative path from.
    pub(crate) fn home(&self) -> &Path {
        self.0.main_root.get().map_or(self.identity(), |it| it)
    }

    pub(crate) fn intern(&self, path: &str) -> RelPath {
        let mut paths = lock(&self.0.paths);
        if let Some(known) = paths.get(path) {
            return known.clone();
        }
        if paths.len() >= MAX_PATHS {
            paths.clear();
        }
        let path = RelPath::from(path);
        paths.insert(path.clone());
        path
    }

    fn new(
        identity: PathBuf,
        git: Option<gix::ThreadSafeRepository>,
        main_root: Option<PathBuf>,
    ) -> Repository {
        let main_root = main_root.map(OnceLock::from).unwrap_or_default();
        Repository(Arc::new(Shared { identity, git, main_root, ..Shared::default() }))
    }

    /// With the configuration as it is now, since remotes and upstreams change while a server runs.
    pub(crate) fn reopen(&self) -> Result<gix::Repository> {
        Ok(gix::open_opts(self.identity(), open_options())?)
    }

    pub(crate) fn git(&self) -> Option<gix::Repository> {
        self.0.git.as_ref().map(gix::ThreadSafeRepository::to_thread_local)
    }
}

/// The library would apply what git sets for one worktree's hook to every repository that it opens.
fn open_options() -> gix::open::Options {
    const MISLEADING: [&str; 3] = ["GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE"];
    let mut options = gix::open::Options::default();
    if MISLEADING.iter().any(|name| env::var_os(name).is_some()) {
        options.permissions.env.git_prefix = gix::sec::Permission::Deny;
    }
    options
}

/// Gix fixes how many packs it can hold as it opens, and each fetch or large landing adds one.
fn pack_slots(git_dir: &Path) -> gix::odb::store::init::Slots {
    const SPARE: usize = 2_048;
    let packs = fs::read_dir(git_dir.join("objects/pack")).map_or(0, Iterator::count);
    gix::odb::store::init::Slots::AsNeededByDiskState { multiplier: 1.1, minimum: packs + SPARE }
}

/// Whether `folder` is the root of a checkout or a submodule.
pub(crate) fn has_git_entry(folder: &Path) -> bool {
    let entry = folder.join(".git");
    entry.is_file() || entry.join("HEAD").is_file()
}

fn enclosing_workspace(directory: &Path) -> &Path {
    let manifest = |folder: &Path| crate::files::read_regular(&folder.join("Cargo.toml"), 1 << 20);
    let is_workspace = |folder: &&Path| {
        let bytes = manifest(folder).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let text = keelson_records::normalize(&text);
        toml::de::DeTable::parse_recoverable(&text).0.get_ref().contains_key("workspace")
    };
    let package = || directory.ancestors().find(|folder| manifest(folder).is_ok());
    directory.ancestors().find(is_workspace).or_else(package).unwrap_or(directory)
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut folders: Vec<_> = folders.map(|entry| entry.path()).collect();
    folders.sort();
    folders
}
