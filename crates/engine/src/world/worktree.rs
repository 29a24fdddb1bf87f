//! One worktree's saved files.

use std::{
    cmp::Reverse, collections::BTreeMap, hash::BuildHasher, path::Path, sync::Arc, time::Instant,
};

use keelson_index::{Contents, File, Files, MAX_FILE_BYTES, SharedTree, Summary};
use keelson_model::{ContentId, GitState, RelPath, side_by_side};
use keelson_records::Folders;
use keelson_workspace::{Checkout, Listing, Repository, Scanner};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{
    background::Background,
    landed,
    overlay::Overlay,
    past::PastDecisions,
    position::{Bases, Moved, Position},
    settings::Settings,
    trees::{CommitRules, Plan, Trees, guess_files},
};
use crate::{
    client::ClientId,
    snapshot::{self, Loading, Written},
    store::{Kind, Read, Wanted, text_of},
};

pub(crate) struct Worktree {
    pub(crate) checkout: Checkout,
    pub(crate) root: Arc<Path>,
    pub(crate) scanner: Scanner,
    /// Any of its files may have changed.
    pub(crate) is_stale: bool,
    /// These have been written since the last scan.
    pub(crate) saved_paths: FxHashSet<RelPath>,
    /// It is new, or a caller there waits for it to be read.
    pub(crate) is_urgent: bool,
    /// The sweep that is under way has yet to read it.
    pub(super) is_queued: bool,
    /// Its files or its position have changed since its tree was made.
    pub(super) needs_rebuild: bool,
    pub(super) needs_publishing: bool,
    pub(crate) settings: Settings,
    pub(crate) tree: SharedTree,
    pub(crate) overlays: BTreeMap<ClientId, Overlay>,
    /// Its last scan is not in `tree` yet.
    pub(crate) loading: Option<Loading>,
    /// As snapshots show it. That stays as it is while it is loading.
    pub(super) published: Option<Arc<snapshot::Worktree>>,
    /// A worker's name where none is given.
    pub(super) default_name: String,
    pub(super) scan_error: Option<String>,
    pub(super) folders: Arc<Folders>,
    pub(super) submodules: Vec<RelPath>,
    pub(super) position: Position,
    pub(super) written: Written,
    pub(super) past: PastDecisions,
    pub(super) edits: u64,
    /// Hashes of the last scan's files and of its whole listing, which is kept only until it is loaded.
    scanned: Option<[u64; 2]>,
    listing: Option<Listing>,
    /// The store holds files only weakly, so these stay until they are loaded.
    parsed_early: Vec<Arc<File>>,
    /// From [`Worktree::load`] until [`Worktree::rebuild`].
    loaded: Option<Contents>,
}

impl Worktree {
    pub(super) fn new(checkout: Checkout, trees: &mut Trees) -> Worktree {
        Worktree {
            root: checkout.root.as_path().into(),
            scanner: Scanner::new(&trees.repository, &checkout, MAX_FILE_BYTES),
            checkout,
            is_stale: true,
            saved_paths: FxHashSet::default(),
            is_urgent: true,
            is_queued: false,
            needs_rebuild: false,
            needs_publishing: false,
            settings: Settings::default(),
            tree: trees.make(Contents::default()),
            overlays: BTreeMap::new(),
            loading: None,
            published: None,
            default_name: String::new(),
            scan_error: None,
            folders: Arc::default(),
            submodules: Vec::new(),
            position: Position::default(),
            written: Written::default(),
            past: PastDecisions::default(),
            edits: 0,
            scanned: None,
            listing: None,
            parsed_early: Vec::new(),
            loaded: None,
        }
    }

    pub(super) fn is_same(&self, Checkout { id, added_at, root, .. }: &Checkout) -> bool {
        (id, added_at, root) == (&self.checkout.id, &self.checkout.added_at, &self.checkout.root)
    }

    pub(super) fn with_checkout(self, checkout: Checkout) -> Worktree {
        let has_moved = checkout != self.checkout;
        let (is_stale, needs_publishing) =
            (self.is_stale || has_moved, self.needs_publishing || has_moved);
        Worktree { is_stale, needs_publishing, checkout, ..self }
    }

    pub(super) fn needs_scan(&self) -> bool {
        self.is_stale || !self.saved_paths.is_empty()
    }

    /// Its tree has its files, as far as is known.
    pub(super) fn is_read(&self) -> bool {
        !self.needs_scan() && self.loading.is_none()
    }

    pub(super) fn is_behind(&self) -> bool {
        self.needs_scan() || self.needs_rebuild && self.loading.is_none()
    }

    pub(super) fn commit_rules(&self) -> CommitRules<'_> {
        CommitRules { settings: &self.settings, fallback: self.tree.get().graph() }
    }

    /// Nothing for a text that does not count: of an ignored file, or of one that counts only once it
    /// is saved, as a manifest does.
    pub(crate) fn typed_file(&self, path: &RelPath, id: ContentId) -> Option<Wanted> {
        let saved = self.tree.get();
        let is_new = || {
            !self.root.join(path.as_str()).exists()
                && !self.settings.exclusions.excludes(path, saved.graph())
        };
        let kind = Kind::of(path, saved.graph(), &self.folders).filter(|it| *it != Kind::Text)?;
        (saved.files().get(path).is_some() || is_new()).then(|| Wanted {
            path: path.clone(),
            id,
            kind,
        })
    }

    /// Returns whether the outcome differs from the last scan's.
    pub(super) fn rescan(&mut self) -> bool {
        if !self.needs_scan() {
            return false;
        }
        let (head, saved) =
            (self.checkout.head, Vec::from_iter(std::mem::take(&mut self.saved_paths)));
        let scanned = match std::mem::take(&mut self.is_stale) || self.scan_error.is_some() {
            true => self.scanner.scan(head),
            false => self.scanner.scan_saved(head, &saved),
        };
        let error = scanned.as_ref().err().map(|error| format!("{error:#}"));
        let has_error_changed = std::mem::replace(&mut self.scan_error, error) != self.scan_error;
        let Ok(listing) = scanned else { return has_error_changed };
        let hashes = [FxBuildHasher.hash_one(&listing.files), FxBuildHasher.hash_one(&listing)];
        match self.scanned.replace(hashes) {
            Some(earlier) if earlier == hashes => return has_error_changed,
            earlier => self.edits += u64::from(earlier.is_some_and(|it| it[0] != hashes[0])),
        }
        self.settings.reload(&listing, &|path, id| self.scanner.read(path, id));
        self.listing = Some(listing);
        true
    }

    /// Reads the files of the last scan, unless that must wait for work on another thread.
    pub(super) fn load(&mut self, trees: &mut Trees, background: Option<&mut Background>) {
        self.needs_rebuild = true;
        let Some(listing) = &self.listing else { return };
        let read: Read<'_> = &|path, id| self.scanner.read(path, id);
        let (exclusions, fallback) = (&self.settings.exclusions, self.tree.get().graph());
        let plan =
            |trees: &mut Trees| trees.plan(listing, exclusions, read, Some(&self.root), fallback);
        let Plan { graph, folders, wanted } = if trees.has_files() {
            plan(trees)
        } else {
            // The first files take longest, so they are parsed while Cargo and git are asked.
            let (store, repository) = (trees.store.clone(), trees.repository.clone());
            let ask = || (plan(trees), self.checkout.head.map(|it| repository.listing(it))).0;
            let parse =
                || store.load(self.largest_first(guess_files(listing, exclusions, read)), read);
            let planned;
            (planned, self.parsed_early) = side_by_side(ask, Summary::STACK_BYTES, parse);
            planned
        };
        if graph.is_provisional {
            return self.wait_for("Cargo is still reading the manifests");
        }
        let disk = (&self.root, &self.scanner);
        if background.is_some_and(|it| !it.prepare(&wanted, disk, &trees.store, &trees.repository))
        {
            return self.wait_for("Keelson is still parsing the files");
        }
        let git = listing.git.clone();
        self.submodules.clone_from(&listing.submodules);
        self.loaded = Some(Contents { git, ..trees.load(wanted, graph.crates, read) });
        (self.folders, self.listing, self.loading) = (Arc::new(folders), None, None);
        self.parsed_early = Vec::new();
    }

    /// Parsing a file takes many times its size, and later summaries can reuse that memory.
    fn largest_first(&self, mut wanted: Vec<Wanted>) -> Vec<Wanted> {
        wanted.sort_by_cached_key(|it| Reverse(self.scanner.size(&it.path)));
        wanted
    }

    pub(super) fn reposition(&mut self, repository: &Repository, bases: &mut Bases) -> Moved {
        let Checkout { head, branch, .. } = &self.checkout;
        let moved =
            self.position.update(*head, branch.as_deref(), &self.settings, repository, bases);
        self.needs_rebuild |= moved >= Moved::BaseInOwnPaths;
        self.needs_publishing |= moved > Moved::Nothing;
        moved
    }

    pub(super) fn rebuild(&mut self, trees: &mut Trees) {
        (self.needs_rebuild, self.needs_publishing) = (false, true);
        let mut contents = self.loaded.take().unwrap_or_else(|| self.tree.get().contents().clone());
        for commit in self.position.commits_needed() {
            let rules = CommitRules { settings: &self.settings, fallback: &contents.graph };
            trees.load_commit(commit, rules);
        }
        let changed = self.changed_paths(trees, &contents.files);
        let when =
            |path: &RelPath| self.scanner.modified(path).unwrap_or(self.checkout.head_moved_at);
        self.written = changed.iter().map(|path| (path.clone(), when(path))).collect();
        self.past.follow(self.position.fork, &self.checkout, &contents, &self.folders, trees);
        contents.landed = self.landed(trees, &contents);
        contents.landed_paths = landed::paths(&mut self.position, &contents.git, &trees.repository);
        let files = changed.iter().filter_map(|path| contents.files.get(path));
        let text = |file: &Arc<File>| self.text_outside_git(file, &contents.git, &trees.repository);
        contents.texts = files.filter_map(text).collect();
        trees.update(&mut self.tree, contents);
        self.overlays.values_mut().for_each(|overlay| overlay.is_stale = true);
    }

    /// What the paths that `contents` changes have held on the base since the fork.
    pub(super) fn landed(
        &mut self,
        trees: &Trees,
        contents: &Contents,
    ) -> Vec<(RelPath, Option<Arc<File>>)> {
        let exclusions = self.settings.exclusions_key;
        landed::versions(&mut self.position, contents, &self.folders, exclusions, trees)
    }

    fn wait_for(&mut self, work: &str) {
        let (name, root) = (&self.default_name, self.root.display());
        self.loading = Some(Loading {
            message: format!("{work} of `{name}` in {root}, so its latest changes are left out"),
            since: self.loading.as_ref().map_or_else(Instant::now, |it| it.since),
            root: Some(self.root.clone()),
        });
    }

    /// The next save would replace it on disk, while a query may still be reading this tree.
    fn text_outside_git(
        &self,
        file: &File,
        git: &GitState,
        repository: &Repository,
    ) -> Option<(ContentId, Arc<str>)> {
        let text = match self.tree.get().contents().text(file.id) {
            Some(known) if git.uncommitted.contains_key(&file.path) => known.clone(),
            _ if repository.has_blob(file.id) => return None,
            Some(known) => known.clone(),
            None => text_of(self.scanner.read(&file.path, file.id)).ok()?.into(),
        };
        Some((file.id, text))
    }

    fn changed_paths(&self, trees: &Trees, files: &Files) -> Vec<RelPath> {
        if !trees.repository.is_git() {
            return Vec::new();
        }
        let fork = trees.of_commit(self.position.fork, &self.settings).get().files();
        let path = |(before, after): (Option<_>, Option<_>)| {
            after.map(|id| &files[id]).or(before.map(|id| &fork[id])).map(|file| file.path.clone())
        };
        fork.differences(files).into_iter().filter_map(path).collect()
    }
}
