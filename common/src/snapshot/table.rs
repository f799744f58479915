//! The objects of one kind, behind an interface that does not know their type.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use crate::{
    Name,
    objects::{DecodeError, Object, Pool},
};

pub(crate) trait Table: Any + Send + Sync {
    /// Adds an object or replaces the one of its name, and returns its namespace.
    fn insert(&mut self, json: &str) -> Result<Name, DecodeError>;

    /// Takes over a later read of the same kind.
    fn absorb(&mut self, later: Box<dyn Table>);

    fn last_event(&self) -> Option<Timestamp>;

    fn remove(&mut self, namespace: &Name, name: &Name);

    /// A table of the same objects, which it shares.
    fn fork(&self) -> Box<dyn Table>;

    /// Sets the namespace for objects that name none.
    fn set_default_namespace(&mut self, namespace: &Name);
}

pub(super) struct Rows<T> {
    pub(super) by_key: BTreeMap<(Name, Name), Arc<T>>,
    pool: Pool,
    /// Since the pool was last pruned.
    removals: usize,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), pool: Pool::default(), removals: 0 }
    }
}

impl<T: Object> Table for Rows<T> {
    fn insert(&mut self, json: &str) -> Result<Name, DecodeError> {
        let object = T::decode(json, &mut self.pool)?;
        let (namespace, name) = object.key();
        let (namespace, name) = (namespace.clone(), name.clone());
        self.by_key.insert((namespace.clone(), name), Arc::new(object));
        Ok(namespace)
    }

    fn absorb(&mut self, later: Box<dyn Table>) {
        if let Ok(mut later) = (later as Box<dyn Any>).downcast::<Self>() {
            self.by_key.extend(std::mem::take(&mut later.by_key));
        }
    }

    fn remove(&mut self, namespace: &Name, name: &Name) {
        self.by_key.remove(&(namespace.clone(), name.clone()));
        self.removals += 1;
        if self.removals > self.by_key.len() {
            self.removals = 0;
            self.pool.prune();
        }
    }

    fn fork(&self) -> Box<dyn Table> {
        Box::new(Self { by_key: self.by_key.clone(), ..Self::default() })
    }

    fn set_default_namespace(&mut self, namespace: &Name) {
        self.pool.default_namespace = Some(namespace.clone());
    }

    fn last_event(&self) -> Option<Timestamp> {
        self.by_key.values().filter_map(|object| object.last_event()).max()
    }
}
