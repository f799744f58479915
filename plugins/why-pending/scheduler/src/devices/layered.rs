//! A map whose copies share most of their entries.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

#[derive(Clone)]
pub(super) struct Layered<K, V> {
    base: Arc<HashMap<K, V>>,
    /// `None` hides an entry of the base.
    changes: Arc<HashMap<K, Option<V>>>,
}

impl<K, V> Default for Layered<K, V> {
    fn default() -> Self {
        Self { base: Arc::default(), changes: Arc::default() }
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Layered<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.changes.get(key).map_or_else(|| self.base.get(key), Option::as_ref)
    }

    pub fn set(&mut self, key: K, value: Option<V>) {
        match (Arc::get_mut(&mut self.base).filter(|_| self.changes.is_empty()), value) {
            (Some(base), Some(value)) => drop(base.insert(key, value)),
            (Some(base), None) => drop(base.remove(&key)),
            (None, value) => drop(Arc::make_mut(&mut self.changes).insert(key, value)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.base.is_empty() && self.changes.is_empty()
    }
}

impl<K: Clone + Eq + Hash, T: Clone> Layered<K, Vec<T>> {
    pub fn list(&self, key: &K) -> &[T] {
        self.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn edit(&mut self, key: K, edit: impl FnOnce(&mut Vec<T>)) {
        let mut list = self.list(&key).to_vec();
        edit(&mut list);
        self.set(key, Some(list).filter(|list| !list.is_empty()));
    }
}
