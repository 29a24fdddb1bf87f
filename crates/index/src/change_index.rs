//! Which trees change each path and each name. Only workers who meet here can collide.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use rustc_hash::FxHashSet;

use crate::{FileId, Merger, Name, Tree, TreeId, Work};

/// A copy costs nothing, and does not follow the original.
#[derive(Clone, Default)]
pub struct ChangeIndex {
    entries: OrdSet<(Touched, Span)>,
    by_span: OrdMap<Span, Arc<[Touched]>>,
}

/// A tree, an earlier one that its change is measured from, and the base if that matters.
type Span = (TreeId, TreeId, Option<TreeId>);

/// Paths are hashed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Touched {
    /// A file that is changed, or a folder from which one is deleted.
    Path(u64),
    /// What changed code relies on: its manifest, its parent module, or the folder of a new file.
    Needed(u64),
    /// Of something that is declared on a changed line.
    Name(Name),
}

impl ChangeIndex {
    /// Makes it hold just these changes, each with the base that it will land on. Only new ones are looked into.
    pub fn follow<'a>(
        &mut self,
        merger: Merger<'a>,
        changes: impl IntoIterator<Item = (Work<'a>, Option<Tree<'a>>)>,
    ) {
        let mut current = FxHashSet::default();
        for (work, base) in changes {
            let base = base.filter(|&it| merger.may_have_renamed(work, it));
            let span = (work.tree.id(), work.start.id(), base.map(Tree::id));
            if current.insert(span) && !self.by_span.contains_key(&span) {
                let touched = touched(merger, work, base);
                self.entries.extend(touched.iter().map(|&it| (it, span)));
                self.by_span.insert(span, touched.into());
            }
        }
        let gone: Vec<_> =
            self.by_span.keys().copied().filter(|it| !current.contains(it)).collect();
        for span in gone {
            for &touched in self.by_span.remove(&span).iter().flat_map(|it| it.iter()) {
                self.entries.remove(&(touched, span));
            }
        }
    }

    /// The trees that change a path since one of their starts. One can come more than once.
    pub fn changing(&self, path: &str) -> impl Iterator<Item = TreeId> + use<'_> {
        self.touching(Touched::Path(hash(path)))
    }

    /// Likewise, at least the trees whose changes can collide with `work`.
    pub fn meeting<'a>(
        &self,
        merger: Merger<'a>,
        work: Work<'a>,
        base: Option<Tree<'a>>,
    ) -> impl Iterator<Item = TreeId> + use<'_> {
        let base = base.filter(|&it| merger.may_have_renamed(work, it));
        let counterparts = touched(merger, work, base).into_iter().flat_map(|it| match it {
            Touched::Path(path) => [Some(it), Some(Touched::Needed(path))],
            Touched::Needed(path) => [Some(Touched::Path(path)), None],
            Touched::Name(_) => [Some(it), None],
        });
        counterparts.flatten().flat_map(|it| self.touching(it))
    }

    fn touching(&self, touched: Touched) -> impl Iterator<Item = TreeId> {
        let rest = self.entries.range((touched, Span::default())..);
        rest.take_while(move |(it, _)| *it == touched).map(|&(_, (tree, ..))| tree)
    }
}

fn touched<'a>(merger: Merger<'a>, work: Work<'a>, base: Option<Tree<'a>>) -> Vec<Touched> {
    let rebased = base.into_iter().flat_map(|base| merger.rebased(work, base));
    let mut touched: Vec<_> = rebased.map(|edit| Touched::Path(hash(&edit.path))).collect();
    for edit in merger.edits(work) {
        touched.push(Touched::Path(hash(&edit.path)));
        let folders = edit.path.match_indices('/').map(|(at, _)| hash(&edit.path[..at]));
        match (&edit.before, &edit.after) {
            (None, _) => touched.extend(folders.map(Touched::Needed)),
            (_, None) => touched.extend(folders.map(Touched::Path)),
            _ => {}
        }
    }
    for change in &work.change().files {
        touched.push(Touched::Path(hash(&change.path)));
        let Some(file) = change.after else { continue };
        touched.extend(needed_by(work.tree, file).map(|path| Touched::Needed(hash(path))));
        if let Some(summary) = work.tree.files()[file].summary() {
            let declared = summary.units().filter(|&it| summary.is_declared_by(it, change));
            touched.extend(declared.map(|it| Touched::Name(summary.outline[it].name)));
        }
    }
    touched.sort_unstable();
    touched.dedup();
    touched
}

fn needed_by(tree: Tree<'_>, file: FileId) -> impl Iterator<Item = &str> {
    let (graph, path) = (tree.graph(), file.path());
    let package = graph.package_of(path).map(|it| &graph.packages[it]);
    let manifest =
        package.map(|it| if it.manifest == *path { &it.workspace } else { &it.manifest });
    manifest.into_iter().chain(tree.parent_in_use(file).map(FileId::path)).map(|it| it.as_str())
}

fn hash(path: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(path.as_bytes())
}
