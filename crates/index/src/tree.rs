//! Trees never change, so any thread can read one. Each remembers what is derived from it.
//!
//! What is derived from declarations is shared by all trees that have the same ones. So an edit to a
//! body computes nothing again, and a hundred worktrees share one module tree.

mod derived;
#[cfg(test)]
pub(crate) mod tests;

use std::{
    borrow::Cow,
    collections::VecDeque,
    sync::{
        Arc, Mutex, OnceLock, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use keelson_macros::decision;
use keelson_model::{CrateGraph, Recent, lock};
use keelson_records::ChangeKind;
use rustc_hash::FxHashMap;

use self::derived::Derived;
use crate::{
    Change, Content, Contents, Declaration, Difference, FileEdit, Files, ModuleTree, Name, Outline,
    api::{self, Baselines},
    declarations,
    resolve::Resolver,
    site::RecentSites,
};

/// Most workers share one of a few forks.
const MAX_BASELINES: usize = 16;

/// Makes trees, and finds what each can share with those that exist.
#[derive(Default)]
pub struct Index {
    layouts: Interner<Layout>,
    declarations: Interner<Declarations>,
    baselines: Arc<RecentBaselines>,
}

/// One state of a repository's files: a commit, a worktree, or a worktree with unsaved text.
#[derive(Clone)]
pub struct SharedTree(Arc<Data>);

/// A borrowed [`SharedTree`]. Two are equal only if they are the same tree.
#[derive(Clone, Copy)]
pub struct Tree<'a>(&'a Data);

/// No two trees have the same.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TreeId(u64);

struct Data {
    id: TreeId,
    contents: Contents,
    declarations: Arc<Declarations>,
    /// By the earlier tree.
    changes: Derived<TreeId, Change>,
    /// Likewise.
    declared: Derived<TreeId, Box<[Declaration]>>,
    /// Likewise.
    breaks: Derived<TreeId, Arc<[Difference]>>,
    /// By the changed tree, the earlier one, and the one that they were rebased onto.
    edits: Derived<[TreeId; 3], Box<[FileEdit]>>,
}

/// For the trees with one crate graph, and the same paths and `mod` declarations.
struct Layout {
    graph: Arc<CrateGraph>,
    modules: OnceLock<ModuleTree>,
}

/// For the trees with one layout and the same outlines.
struct Declarations {
    id: TreeId,
    layout: Arc<Layout>,
    /// By mount.
    outlines: OnceLock<Box<[Arc<Outline>]>>,
    renames: OnceLock<Box<[(Name, Name)]>>,
    /// By the earlier declarations. A second thread that asks waits for the first.
    differences: Recent<TreeId, Arc<OnceLock<Arc<[Difference]>>>, 8>,
    sites: RecentSites,
    baselines: Arc<RecentBaselines>,
}

/// The latest first.
#[derive(Default)]
struct RecentBaselines(Mutex<VecDeque<(Weak<Declarations>, Arc<Baselines>)>>);

/// By the address of a crate graph, which each value keeps alive, and a digest.
struct Interner<T>(FxHashMap<(usize, u128), Weak<T>>);

impl Index {
    #[decision("shared-queries", rev = 2)]
    pub fn tree(&mut self, contents: Contents) -> SharedTree {
        let (graph, digests) = (&contents.graph, contents.files.digests());
        let declarations = self.declarations.get_or_insert(graph, digests.outlines, || {
            let layout = self.layouts.get_or_insert(graph, digests.layout, || Layout::new(graph));
            Declarations::new(layout, self.baselines.clone())
        });
        SharedTree::new(TreeId::next(), contents, declarations)
    }
}

impl SharedTree {
    pub fn get(&self) -> Tree<'_> {
        Tree(&self.0)
    }

    /// A tree for one query, which shares what it can with some `relatives`.
    pub(crate) fn near(contents: Contents, relatives: &[Tree<'_>]) -> SharedTree {
        let digests = contents.files.digests();
        let has_layout = |it: &&Tree<'_>| {
            it.files().digests().layout == digests.layout && *it.graph() == contents.graph
        };
        let is_same = |it: &&Tree<'_>| it.files().digests().outlines == digests.outlines;
        let declarations = match relatives.iter().filter(has_layout).max_by_key(is_same) {
            Some(relative) if is_same(&relative) => relative.0.declarations.clone(),
            relative => {
                let layout = relative.map(|it| it.0.declarations.layout.clone());
                let layout = layout.unwrap_or_else(|| Arc::new(Layout::new(&contents.graph)));
                Arc::new(Declarations::new(layout, Arc::default()))
            }
        };
        SharedTree::new(TreeId::next(), contents, declarations)
    }

    /// The same tree, without its comparisons with others.
    #[must_use]
    pub fn without_comparisons(&self) -> SharedTree {
        SharedTree::new(self.0.id, self.0.contents.clone(), self.0.declarations.clone())
    }

    fn new(id: TreeId, contents: Contents, declarations: Arc<Declarations>) -> SharedTree {
        let (changes, declared, breaks, edits) = Default::default();
        SharedTree(Arc::new(Data { id, contents, declarations, changes, declared, breaks, edits }))
    }
}

impl TreeId {
    fn next() -> TreeId {
        static MADE: AtomicU64 = AtomicU64::new(1);
        TreeId(MADE.fetch_add(1, Ordering::Relaxed))
    }
}

impl Layout {
    fn new(graph: &Arc<CrateGraph>) -> Layout {
        Layout { graph: graph.clone(), modules: OnceLock::new() }
    }
}

impl Declarations {
    fn new(layout: Arc<Layout>, baselines: Arc<RecentBaselines>) -> Declarations {
        let (id, (outlines, renames, differences, sites)) = (TreeId::next(), Default::default());
        Declarations { id, layout, outlines, renames, differences, sites, baselines }
    }
}

impl<'a> Tree<'a> {
    pub fn id(self) -> TreeId {
        self.0.id
    }

    pub fn contents(self) -> &'a Contents {
        &self.0.contents
    }

    pub fn files(self) -> &'a Files {
        &self.0.contents.files
    }

    pub fn graph(self) -> &'a Arc<CrateGraph> {
        &self.0.contents.graph
    }

    pub fn modules(self) -> &'a ModuleTree {
        let Layout { graph, modules } = &*self.0.declarations.layout;
        modules.get_or_init(|| ModuleTree::build(graph, self.files()))
    }

    /// This tree minus an earlier one, item by item, less what has landed.
    pub fn change_since(self, earlier: Tree<'a>) -> &'a Change {
        self.0.changes.get_or(earlier.id(), || Change::between(earlier.files(), self.contents()))
    }

    /// What the lines that this tree has written since an earlier one declare, by address.
    pub fn declared_since(self, earlier: Tree<'a>) -> &'a [Declaration] {
        self.0.declared.get_or(earlier.id(), || {
            declarations::written(self.resolver(), self.files(), self.change_since(earlier)).into()
        })
    }

    /// Likewise with the files that have landed, since git would merge those into the base again.
    pub fn declared_with_landed(self, earlier: Tree<'a>) -> Cow<'a, [Declaration]> {
        if !self.change_since(earlier).has_some_landed() {
            return self.declared_since(earlier).into();
        }
        let whole = Contents { files: self.files().clone(), ..Contents::default() };
        let change = Change::between(earlier.files(), &whole);
        declarations::written(self.resolver(), self.files(), &change).into()
    }

    /// The younger tree keeps them, so an idle worker gathers none for each tip that the base has had.
    pub(crate) fn edits_or_insert(
        self,
        start: Tree<'a>,
        onto: Tree<'a>,
        compute: impl FnOnce() -> Vec<FileEdit>,
    ) -> &'a [FileEdit] {
        let key = [self, start, onto].map(Tree::id);
        let edits = &if onto != start && onto.id() > self.id() { onto } else { self }.0.edits;
        edits.get_or(key, || compute().into())
    }

    /// What this tree breaks of an earlier one.
    pub fn breaks_since(self, earlier: Tree<'a>) -> &'a [Difference] {
        let (old, new) = (&earlier.0.declarations, &self.0.declarations);
        if old.id == new.id {
            return &[];
        }
        let compare = || {
            let baselines = old.baselines.of(old);
            let mut found = api::compare(earlier.resolver(), self.resolver(), Some(&baselines));
            found.retain(|it| !self.may_be_unread(it));
            found.into()
        };
        let shared = || new.differences.get_or_default(old.id).get_or_init(compare).clone();
        self.0.breaks.get_or(earlier.id(), shared)
    }

    /// A file that cannot be read may still hold its items, and its package's re-exports.
    fn may_be_unread(self, Difference { change, after, .. }: &Difference) -> bool {
        let is_lost_path = matches!(change.kind, ChangeKind::Removed { .. }) && after.is_some();
        let package =
            |path: &str| self.graph().package_of(path).map(|at| &self.graph().packages[at]);
        let mut skipped =
            self.files().notable().filter(|(_, file)| matches!(file.content, Content::Skipped(_)));
        skipped.any(|(_, file)| {
            file.path.as_str() == change.file
                || is_lost_path && package(&file.path).is_some_and(|it| it.name == change.package)
        })
    }

    pub(crate) fn resolver(self) -> Resolver<'a> {
        let outlines = self.0.declarations.outlines.get_or_init(|| {
            let files = self.modules().mounts().map(|(_, mount)| &self.files()[mount.file]);
            let summaries = files.map(|file| file.summary().expect("only Rust files are mounted"));
            summaries.map(|summary| summary.outline.clone()).collect()
        });
        Resolver::new(self.files(), self.graph(), self.modules(), outlines)
    }

    pub(crate) fn recent_sites(self) -> &'a RecentSites {
        &self.0.declarations.sites
    }

    /// Each name that a `use .. as` or a type alias replaces, with the name that it gives. Sorted.
    pub(crate) fn renames(self) -> &'a [(Name, Name)] {
        self.0.declarations.renames.get_or_init(|| {
            let outlines = self.files().summaries().map(|(_, summary)| &summary.outline);
            let mut renames: Vec<_> = outlines.flat_map(|it| it.renames.iter().copied()).collect();
            renames.sort_unstable();
            renames.dedup();
            renames.into()
        })
    }
}

impl PartialEq for Tree<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl RecentBaselines {
    fn of(&self, declarations: &Arc<Declarations>) -> Arc<Baselines> {
        let mut recent = lock(&self.0);
        recent.retain(|(owner, _)| owner.strong_count() > 0);
        let known =
            recent.iter().position(|(owner, _)| owner.as_ptr() == Arc::as_ptr(declarations));
        let baselines = match known.and_then(|at| recent.remove(at)) {
            Some((_, baselines)) => baselines,
            None => Arc::new(Baselines::new(&declarations.layout.graph)),
        };
        recent.push_front((Arc::downgrade(declarations), baselines.clone()));
        recent.truncate(MAX_BASELINES);
        baselines
    }
}

impl<T> Interner<T> {
    fn get_or_insert(
        &mut self,
        graph: &Arc<CrateGraph>,
        digest: u128,
        make: impl FnOnce() -> T,
    ) -> Arc<T> {
        let key = (Arc::as_ptr(graph).addr(), digest);
        self.0.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            if self.0.len() == self.0.capacity() {
                self.0.retain(|_, value| value.strong_count() > 0);
            }
            let value = Arc::new(make());
            self.0.insert(key, Arc::downgrade(&value));
            value
        })
    }
}

impl<T> Default for Interner<T> {
    fn default() -> Interner<T> {
        Interner(FxHashMap::default())
    }
}
