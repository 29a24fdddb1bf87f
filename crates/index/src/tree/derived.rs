//! What a tree has worked out, for each question that it has been asked.

use std::{hash::Hash, sync::OnceLock};

use elsa::sync::FrozenMap;

/// It only grows, so an answer can be borrowed for as long as the tree.
pub(super) struct Derived<K, V> {
    /// Most trees are only ever compared with their fork, and that takes no lock and no hashing.
    first: OnceLock<(K, V)>,
    rest: FrozenMap<K, Box<V>>,
}

impl<K: Copy + Eq + Hash, V> Derived<K, V> {
    pub(super) fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> &V {
        let first = || self.first.get().filter(|it| it.0 == key).map(|it| &it.1);
        first().or_else(|| self.rest.get(&key)).unwrap_or_else(|| {
            let mut unstored = Some(compute());
            let (_, first) =
                self.first.get_or_init(|| (key, unstored.take().expect("it runs once")));
            unstored.map_or(first, |value| self.rest.insert(key, Box::new(value)))
        })
    }
}

impl<K, V> Default for Derived<K, V> {
    fn default() -> Self {
        Derived { first: OnceLock::new(), rest: FrozenMap::new() }
    }
}
