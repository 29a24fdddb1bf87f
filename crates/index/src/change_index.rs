//! Which trees change each path and each name. Only workers who meet here can collide.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use rustc_hash::FxHashSet;

use crate::{FileId, Name, Tree, TreeId};

/// A copy costs nothing, and does not follow the original.
#[derive(Clone, Default)]
pub struct ChangeIndex {
    entries: OrdSet<(Touched, Span)>,
    by_span: OrdMap<Span, Arc<[Touched]>>,
}

/// A tree, and an earlier one that its change is measured from.
type Span = (TreeId, TreeId);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Touched {
    /// By [`FileId::index`].
    Path(usize),
    /// Of an item that is added to a file, or removed from one.
    Name(Name),
}

impl ChangeIndex {
    /// Makes it hold just these changes, each a tree with its start. Only new ones are looked into.
    pub fn follow<'a>(&mut self, changes: impl IntoIterator<Item = (Tree<'a>, Tree<'a>)>) {
        let mut current = FxHashSet::default();
        for (tree, start) in changes {
            let span = (tree.id(), start.id());
            if current.insert(span) && !self.by_span.contains_key(&span) {
                let touched = touched(tree, start);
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
        FileId::find(path).into_iter().flat_map(|file| self.touching(Touched::Path(file.index())))
    }

    /// Likewise, the trees that change a path or a name that `tree` changes since `start`.
    pub fn meeting(
        &self,
        tree: Tree<'_>,
        start: Tree<'_>,
    ) -> impl Iterator<Item = TreeId> + use<'_> {
        touched(tree, start).into_iter().flat_map(|it| self.touching(it))
    }

    fn touching(&self, touched: Touched) -> impl Iterator<Item = TreeId> {
        let rest = self.entries.range((touched, Span::default())..);
        rest.take_while(move |(it, _)| *it == touched).map(|&(_, (tree, _))| tree)
    }
}

fn touched(tree: Tree<'_>, start: Tree<'_>) -> Vec<Touched> {
    let mut touched = Vec::new();
    for change in &tree.change_since(start).files {
        touched.extend(change.after.or(change.before).map(|file| Touched::Path(file.index())));
        if let Some(summary) = change.after.and_then(|file| tree.files()[file].summary()) {
            let added = change.written.iter().filter(|written| {
                written.is_moved
                    || written.before.is_none_or(|(file, _)| Some(file) != change.before)
            });
            touched.extend(added.map(|it| Touched::Name(summary.outline[it.after].name)));
        }
        if let Some(summary) = change.before.and_then(|file| start.files()[file].summary()) {
            touched
                .extend(change.removed.iter().map(|&it| Touched::Name(summary.outline[it].name)));
        }
    }
    touched.sort_unstable();
    touched.dedup();
    touched
}
