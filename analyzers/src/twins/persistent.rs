//! Collections whose copies are cheap and independent, and which fill as fast as plain ones do.

use std::{hash::Hash, ops::Index, sync::Arc};

use imbl::{GenericHashMap, shared_ptr::DefaultSharedPtr};
use rustc_hash::{FxBuildHasher, FxHashMap};

const CHUNK_LEN: usize = 32;
/// Recent changes are folded into the base once they are one in so many of its entries.
const MAX_RECENT_SHARE: usize = 16;

/// A plain map that its copies share, and the changes made since the first copy.
#[derive(Clone)]
pub(super) struct LayeredMap<K, V> {
    base: Arc<FxHashMap<K, V>>,
    /// With no value, the base's entry is removed.
    recent: GenericHashMap<K, Option<V>, FxBuildHasher, DefaultSharedPtr>,
}

/// A vector, of which a change copies one chunk.
#[derive(Clone)]
pub(super) struct Chunks<T>(Vec<Arc<[Option<T>; CHUNK_LEN]>>);

impl<K: Hash + Eq + Clone, V: Clone> LayeredMap<K, V> {
    pub(super) fn get(&self, key: &K) -> Option<&V> {
        if !self.recent.is_empty()
            && let Some(changed) = self.recent.get(key)
        {
            return changed.as_ref();
        }
        self.base.get(key)
    }

    pub(super) fn get_or_insert_with(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        if self.prepare_write() {
            return Arc::make_mut(&mut self.base).entry(key).or_insert_with(make);
        }
        let base = &self.base;
        let changed = self.recent.entry(key.clone()).or_insert_with(|| base.get(&key).cloned());
        changed.get_or_insert_with(make)
    }

    /// Changes the value of each key, which starts as the default. Where no copy shares the map, this
    /// asks so only once: the asking is atomic, and would make each read of memory wait for the last.
    pub(super) fn update_each(
        &mut self,
        keys: impl Iterator<Item = K>,
        mut change: impl FnMut(&mut V),
    ) where
        V: Default,
    {
        if self.prepare_write() {
            let base = Arc::make_mut(&mut self.base);
            keys.for_each(|key| change(base.entry(key).or_default()));
        } else {
            keys.for_each(|key| change(self.get_or_insert_with(key, V::default)));
        }
    }

    pub(super) fn remove(&mut self, key: &K) -> Option<V> {
        if self.prepare_write() {
            return Arc::make_mut(&mut self.base).remove(key);
        }
        let value = self.get(key).cloned();
        if self.base.contains_key(key) {
            self.recent.insert(key.clone(), None);
        } else {
            self.recent.remove(key);
        }
        value
    }

    pub(super) fn reserve(&mut self, additional: usize) {
        if let Some(base) = Arc::get_mut(&mut self.base) {
            base.reserve(additional);
        }
    }

    /// Returns whether to write to the base itself.
    fn prepare_write(&mut self) -> bool {
        if self.recent.len() * MAX_RECENT_SHARE > self.base.len() {
            let base = Arc::make_mut(&mut self.base);
            for (key, value) in std::mem::take(&mut self.recent) {
                match value {
                    Some(value) => base.insert(key, value),
                    None => base.remove(&key),
                };
            }
        }
        self.recent.is_empty() && Arc::strong_count(&self.base) == 1
    }
}

impl<K: Hash + Eq + Copy> LayeredMap<K, u32> {
    /// Returns the new count. One of zero takes no room.
    pub(super) fn add(&mut self, key: K, step: i32) -> u32 {
        let count = self.get_or_insert_with(key, || 0);
        *count = count.wrapping_add_signed(step);
        match *count {
            0 => self.remove(&key).unwrap_or_default(),
            count => count,
        }
    }

    pub(super) fn add_to_each(&mut self, keys: &[K], step: i32) {
        match u32::try_from(step) {
            Ok(step) => self.update_each(keys.iter().copied(), |count| *count += step),
            Err(_) => keys.iter().for_each(|&key| _ = self.add(key, step)),
        }
    }
}

impl<T: Clone> Chunks<T> {
    /// No position from here on holds a value.
    fn end(&self) -> usize {
        self.0.len() * CHUNK_LEN
    }

    /// It grows to reach `at`.
    pub(super) fn get_mut(&mut self, at: usize) -> &mut Option<T> {
        while self.end() <= at {
            self.0.push(Arc::new([const { None }; CHUNK_LEN]));
        }
        &mut Arc::make_mut(&mut self.0[at / CHUNK_LEN])[at % CHUNK_LEN]
    }
}

impl<T> Index<usize> for Chunks<T> {
    type Output = Option<T>;

    fn index(&self, at: usize) -> &Option<T> {
        &self.0[at / CHUNK_LEN][at % CHUNK_LEN]
    }
}

impl<K, V> Default for LayeredMap<K, V> {
    fn default() -> Self {
        LayeredMap { base: Arc::default(), recent: GenericHashMap::default() }
    }
}

impl<T> Default for Chunks<T> {
    fn default() -> Self {
        Chunks(Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_change_reaches_a_copy() {
        let (mut map, mut plain) = (LayeredMap::default(), FxHashMap::default());
        let mut copies = Vec::new();
        for step in 0..5_000_u32 {
            let key = step.wrapping_mul(2_654_435_761) >> 23;
            if step % 3 == 0 {
                assert_eq!(map.remove(&key), plain.remove(&key));
            } else {
                *map.get_or_insert_with(key, || 0) += step;
                *plain.entry(key).or_insert(0) += step;
            }
            copies.extend((step % 50 == 0).then(|| (map.clone(), plain.clone())));
        }
        for (map, plain) in copies {
            assert!((0..512).all(|key| map.get(&key) == plain.get(&key)));
        }
    }
}
