//! Remembers the results of a function, for all threads and for all copies of a cluster.

use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

pub(crate) struct Memo<K, V> {
    known: Mutex<HashMap<K, Arc<V>>>,
    /// Once it has this many results, it starts afresh.
    capacity: usize,
}

impl<K: Eq + Hash, V> Memo<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { known: Mutex::default(), capacity }
    }

    pub fn get(&self, key: K, compute: impl FnOnce(&K) -> V) -> Arc<V> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known().get(&key) {
            return value.clone();
        }
        let value = Arc::new(compute(&key));
        let mut known = known();
        if known.len() >= self.capacity {
            known.clear();
        }
        known.insert(key, value.clone());
        value
    }
}
