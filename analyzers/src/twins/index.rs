//! The catalogue of one moment's trees. It is made when a query first asks, from the last one made.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use keelson_index::{FileId, Files, SharedTree, Tree, TreeId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    catalog::Catalog,
    source::{Source, SourceKey},
};

/// Arrays here hold one value without test code, and one with it.
pub struct TwinIndex {
    base: SharedTree,
    trees: Vec<SharedTree>,
    cache: TwinCache,
    catalogs: [OnceLock<Catalog>; 2],
}

/// What each [`TwinIndex`] of a repository leaves for the next.
#[derive(Clone, Default)]
pub struct TwinCache(Arc<[Mutex<Builder>; 2]>);

#[derive(Default)]
struct Builder {
    base_files: Files,
    base: Vec<Source>,
    /// For each other tree, the files in which it differs from the base.
    trees: FxHashMap<TreeId, Vec<Source>>,
    /// How many trees hold each.
    holders: FxHashMap<SourceKey, usize>,
    catalog: Option<Catalog>,
}

impl TwinIndex {
    /// `base` is the tip of the main worktree's base, and `trees` are all others that a view is or
    /// starts from.
    pub fn new(base: SharedTree, trees: Vec<SharedTree>, cache: TwinCache) -> TwinIndex {
        TwinIndex { base, trees, cache, catalogs: Default::default() }
    }

    /// Lets go of the files that only earlier trees held.
    pub fn release_old_files(&self) {
        for has_tests in [false, true] {
            let builder = &self.cache.0[usize::from(has_tests)];
            if builder.try_lock().is_ok_and(|builder| builder.catalog.is_some()) {
                self.catalog(has_tests);
            }
        }
    }

    pub(crate) fn catalog(&self, has_tests: bool) -> &Catalog {
        self.catalogs[usize::from(has_tests)].get_or_init(|| {
            self.cache.builder(has_tests).follow(self.base.get(), &self.trees, has_tests).clone()
        })
    }
}

impl TwinCache {
    fn builder(&self, has_tests: bool) -> MutexGuard<'_, Builder> {
        let builder = &self.0[usize::from(has_tests)];
        // A panic may have left it half updated.
        builder.lock().unwrap_or_else(|poisoned| {
            builder.clear_poison();
            let mut builder = poisoned.into_inner();
            *builder = Builder::default();
            builder
        })
    }
}

impl Builder {
    fn follow(&mut self, base: Tree<'_>, trees: &[SharedTree], has_tests: bool) -> &Catalog {
        let (mut added, mut released) = (Vec::new(), Vec::new());
        let (mut moved, mut recounted) = (Vec::new(), Vec::new());
        if !self.base_files.is_same(base.files()) {
            let sources = self.hold(base, base.files().iter().map(|(id, _)| id), &mut added);
            recounted.extend(only_in(&sources, &self.base).map(|it| (it.clone(), 1)));
            recounted.extend(only_in(&self.base, &sources).map(|it| (it.clone(), -1)));
            released.append(&mut std::mem::replace(&mut self.base, sources));
            let differences = self.base_files.differences(base.files()).into_iter();
            moved.extend(differences.filter_map(|(old, new)| old.or(new)));
        }
        self.base_files = base.files().clone();
        let (moved_ids, mut previous) =
            (FxHashSet::from_iter(&moved), std::mem::take(&mut self.trees));
        for tree in trees.iter().map(SharedTree::get) {
            if self.trees.contains_key(&tree.id()) {
                continue;
            }
            let sources = match previous.remove(&tree.id()) {
                Some(sources) if moved.is_empty() => sources,
                Some(mut sources) => {
                    released
                        .extend(sources.extract_if(.., |it| moved_ids.contains(&it.file.file_id)));
                    let version =
                        |tree: Tree<'_>, id: FileId| tree.files().by_id(id).map(|it| it.id);
                    let differs = |&id: &FileId| {
                        version(tree, id).is_some_and(|it| Some(it) != version(base, id))
                    };
                    sources.extend(self.hold(
                        tree,
                        moved.iter().copied().filter(differs),
                        &mut added,
                    ));
                    sources
                }
                None => {
                    let differences = base.files().differences(tree.files()).into_iter();
                    self.hold(tree, differences.filter_map(|(_, id)| id), &mut added)
                }
            };
            self.trees.insert(tree.id(), sources);
        }
        released.extend(previous.into_values().flatten());
        let removed: Vec<_> = released.iter().filter_map(|source| self.release(source)).collect();

        let catalog = self.catalog.get_or_insert_with(|| Catalog::new(has_tests));
        if recounted.is_empty() {
            catalog.update(&added, &removed, false);
            return catalog;
        }
        let mut weights = std::mem::take(&mut catalog.weights);
        let recount =
            || recounted.iter().for_each(|(it, step)| weights.count(it, has_tests, *step));
        rayon::join(|| catalog.update(&added, &removed, true), recount);
        catalog.weights = weights;
        catalog
    }

    fn hold(
        &mut self,
        tree: Tree<'_>,
        files: impl Iterator<Item = FileId>,
        added: &mut Vec<Source>,
    ) -> Vec<Source> {
        let sources: Vec<_> = files.filter_map(|file| Source::of(tree, file)).collect();
        for source in &sources {
            let holders = self.holders.entry(source.key()).or_default();
            added.extend((*holders == 0).then(|| source.clone()));
            *holders += 1;
        }
        sources
    }

    /// Returns its key if no tree has it any more.
    fn release(&mut self, source: &Source) -> Option<SourceKey> {
        let key = source.key();
        let holders = self.holders.get_mut(&key)?;
        *holders -= 1;
        (*holders == 0).then(|| self.holders.remove(&key)).map(|_| key)
    }
}

fn only_in<'a>(sources: &'a [Source], others: &[Source]) -> impl Iterator<Item = &'a Source> {
    let others = FxHashSet::from_iter(others.iter().map(Source::key));
    sources.iter().filter(move |it| !others.contains(&it.key()))
}
