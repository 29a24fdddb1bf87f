//! The catalogue of one moment's trees. It is made when a query first asks, from the last one made.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use keelson_index::SharedTree;

use super::{
    catalog::Catalog,
    holdings::{Holdings, Turnover},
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
    holdings: Holdings,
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
            self.cache.builder(has_tests).follow(&self.base, &self.trees, has_tests).clone()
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
    fn follow(&mut self, base: &SharedTree, trees: &[SharedTree], has_tests: bool) -> &Catalog {
        let Turnover { added, removed, of_base } = self.holdings.follow(base, trees);
        let catalog = self.catalog.get_or_insert_with(|| Catalog::new(has_tests));
        if of_base.is_empty() {
            catalog.update(&added, &removed, false);
            return catalog;
        }
        let mut weights = std::mem::take(&mut catalog.weights);
        let recount = || of_base.iter().for_each(|(it, step)| weights.count(it, has_tests, *step));
        rayon::join(|| catalog.update(&added, &removed, true), recount);
        catalog.weights = weights;
        catalog
    }
}
