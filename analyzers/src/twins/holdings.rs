//! Which sources at least one tree holds, kept up to date as trees come and go.
//!
//! A move of the base costs the files that it changed, whatever the other trees hold.

#[cfg(test)]
mod tests;

use std::iter;

use keelson_index::{SharedTree, Tree};
use rustc_hash::{FxHashMap, FxHashSet};

use super::source::{Source, SourceKey};

#[derive(Default)]
pub(super) struct Holdings {
    base: Option<SharedTree>,
    trees: Vec<SharedTree>,
    /// How many of `trees` hold each source, less the number of `trees` if the base holds it too.
    /// So a tree adds nothing where it agrees with the base. Zeros are left out.
    excess: FxHashMap<SourceKey, isize>,
}

#[derive(Default)]
pub(super) struct Turnover {
    /// Sorted by path.
    pub(super) added: Vec<Source>,
    pub(super) removed: Vec<SourceKey>,
    /// What the base has gained, with 1, and lost, with -1.
    pub(super) of_base: Vec<(Source, i32)>,
}

impl Holdings {
    /// It is quickest where a tree has the place in `trees` of the one that it was edited from.
    pub(super) fn follow(&mut self, base: &SharedTree, trees: &[SharedTree]) -> Turnover {
        let (old_base, count) = (self.base.replace(base.clone()), self.trees.len().cast_signed());
        let (old_base, base) = (old_base.as_ref().map(SharedTree::get), base.get());
        let of_base = Vec::from_iter(exchanged(old_base, base));
        let mut steps = FxHashMap::<SourceKey, (Source, isize)>::default();
        let mut add = |source: Source, step: isize| {
            steps.entry(source.key()).or_insert((source, 0)).1 += step;
        };
        of_base.iter().for_each(|(source, sign)| add(source.clone(), -count * *sign as isize));

        // Any pairing gives the same sums. A tree without a partner comes from the base, or goes to it.
        let (departed, arrived) = self.replace_trees(trees);
        let padded =
            |trees| <[SharedTree]>::iter(trees).map(SharedTree::get).chain(iter::repeat(base));
        let pairs = padded(&departed).zip(padded(&arrived)).take(departed.len().max(arrived.len()));
        for (source, sign) in pairs.flat_map(|(old, new)| exchanged(Some(old), new)) {
            add(source, sign as isize);
        }

        let mut turnover = Turnover { of_base, ..Turnover::default() };
        for (key, (source, step)) in steps {
            let before = self.excess.remove(&key).unwrap_or_default();
            let is_in =
                |tree| Source::of(tree, source.file.file_id).is_some_and(|it| it.key() == key);
            let was_held = before > 0 || old_base.is_some_and(is_in);
            let is_held = before + step > 0 || is_in(base);
            self.excess.extend((before + step != 0).then(|| (key.clone(), before + step)));
            match (was_held, is_held) {
                (false, true) => turnover.added.push(source),
                (true, false) => turnover.removed.push(key),
                _ => {}
            }
        }
        turnover.added.sort_by(|a, b| a.file.path.cmp(&b.file.path));
        turnover
    }

    /// Returns those that have gone and those that are new, each in their order.
    fn replace_trees(&mut self, trees: &[SharedTree]) -> (Vec<SharedTree>, Vec<SharedTree>) {
        let known = FxHashSet::from_iter(self.trees.iter().map(|it| it.get().id()));
        let mut present = FxHashSet::default();
        let trees =
            Vec::from_iter(trees.iter().filter(|it| present.insert(it.get().id())).cloned());
        let arrived = trees.iter().filter(|it| !known.contains(&it.get().id())).cloned().collect();
        let mut departed = std::mem::replace(&mut self.trees, trees);
        departed.retain(|it| !present.contains(&it.get().id()));
        (departed, arrived)
    }
}

/// The sources that only `old` holds, with -1, and those that only `new` holds, with 1.
fn exchanged<'a>(old: Option<Tree<'a>>, new: Tree<'a>) -> impl Iterator<Item = (Source, i32)> + 'a {
    let files = match old {
        Some(old) => Source::may_differ(old, new),
        None => new.files().iter().map(|(id, _)| id).collect(),
    };
    let versions = files
        .into_iter()
        .map(move |id| (old.and_then(|it| Source::of(it, id)), Source::of(new, id)));
    versions
        .filter(|(was, is)| was.as_ref().map(Source::key) != is.as_ref().map(Source::key))
        .flat_map(|(was, is)| was.map(|it| (it, -1)).into_iter().chain(is.map(|it| (it, 1))))
}
