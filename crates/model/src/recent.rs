//! A cache of bounded size, which threads can share.

use std::{hash::Hash, sync::Mutex};

use hashlink::LruCache;

use crate::lock;

/// It keeps the values that were asked for last.
pub struct Recent<K, V, const CAPACITY: usize>(Mutex<LruCache<K, V>>);

impl<K: Hash + Eq, V: Clone, const CAPACITY: usize> Recent<K, V, CAPACITY> {
    /// The lock is not held meanwhile, and a failure is not remembered.
    pub fn get_or(&self, key: K, compute: impl FnOnce() -> Option<V>) -> Option<V> {
        self.get(&key).or_else(|| compute().inspect(|value| self.insert(key, value.clone())))
    }

    /// All who ask at once get the same.
    pub fn get_or_default(&self, key: K) -> V
    where
        V: Default,
    {
        let mut cache = lock(&self.0);
        let value = cache.get(&key).cloned().unwrap_or_default();
        cache.insert(key, value.clone());
        value
    }

    pub fn get(&self, key: &K) -> Option<V> {
        lock(&self.0).get(key).cloned()
    }

    pub fn insert(&self, key: K, value: V) {
        lock(&self.0).insert(key, value);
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
