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
}

pub(super) struct Rows<T> {
    pub(super) by_key: BTreeMap<(Name, Name), Arc<T>>,
    pool: Pool,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), pool: Pool::default() }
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
            self.by_key.append(&mut later.by_key);
        }
    }

    fn last_event(&self) -> Option<Timestamp> {
        self.by_key.values().filter_map(|object| object.last_event()).max()
    }
}
