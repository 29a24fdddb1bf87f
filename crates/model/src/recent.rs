//! A cache of bounded size, which threads can share.

use std::{hash::Hash, sync::Mutex};

use hashlink::LruCache;

use crate::lock;

/// It keeps the values that were asked for last.
pub struct Recent<K, V, const CAPACITY: usize>(Mutex<LruCache<K, V>>);

impl<K: Hash + Eq, V: Clone, const CAPACITY: usize> Recent<K, V, CAPACITY> {
    /// The lock is not held meanwhile, and a failure is not remembered.
    pub fn get_or(&self, key: K, compute: impl FnOnce() -> Option<V>) -> Option<V> {
        let known = lock(&self.0).get(&key).cloned();
        known.or_else(|| compute().inspect(|value| _ = lock(&self.0).insert(key, value.clone())))
    }

    pub fn clear(&self) {
        *lock(&self.0) = LruCache::new(CAPACITY);
    }
}

impl<K: Hash + Eq, V, const CAPACITY: usize> Default for Recent<K, V, CAPACITY> {
    fn default() -> Self {
        Recent(Mutex::new(LruCache::new(CAPACITY)))
    }
}
