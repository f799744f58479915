//! The objects of one kind, behind an interface that does not know their type.

use std::{any::Any, collections::BTreeMap, mem, sync::Arc, thread};

use jiff::Timestamp;

use super::{DecodeError, Object, Pool};
use crate::Name;

/// A decoded object that is in no table yet.
pub struct Row(pub(crate) Arc<dyn Any + Send + Sync>);

pub trait Table: Any + Send + Sync {
    /// Adds an object or replaces the one of its name, and returns its namespace.
    fn insert(&mut self, json: &str) -> Result<Name, DecodeError>;

    /// Decodes an object with this table's pool, and stores nothing.
    fn decode(&mut self, json: &str) -> Result<Row, DecodeError>;

    /// Adds or replaces an object that a table of the same kind has decoded.
    fn put(&mut self, row: Row);

    fn has(&self, namespace: &Name, name: &Name) -> bool;

    fn keys(&self) -> Vec<(Name, Name)>;
    fn reads_protobuf(&self) -> bool;

    fn insert_protobuf(&mut self, message: &[u8]) -> Result<(), DecodeError>;

    /// Whether protobuf gave an object that we keep whole, and so need in JSON.
    fn has_outlines(&self) -> bool;

    /// Replaces such objects with those of `whole` that are at the same version.
    fn fill_outlines(&mut self, whole: &dyn Table);

    /// Removes the objects of a namespace, or of all, that are gone from a whole list at `version`.
    fn retire(&mut self, list: &dyn Table, namespace: Option<&Name>, version: &str);

    /// Takes over a later read of the same kind.
    fn absorb(&mut self, later: Box<dyn Table>);

    fn last_event(&self) -> Option<Timestamp>;

    fn remove(&mut self, namespace: &Name, name: &Name);

    /// A table of the same objects, which it shares.
    fn fork(&self) -> Box<dyn Table>;

    /// Sets the namespace for objects that name none.
    fn set_default_namespace(&mut self, namespace: &Name);
}

pub(crate) struct Rows<T: Object> {
    pub(crate) by_key: BTreeMap<(Name, Name), Arc<T>>,
    pool: Pool,
    outlines: Vec<(Name, Name)>,
    /// How many objects were removed or replaced since the pool was last pruned.
    dropped: usize,
}

/// Freeing a large cluster's pods takes a tenth of a second, which nobody should wait for.
impl<T: Object> Drop for Rows<T> {
    fn drop(&mut self) {
        if self.by_key.len() > 10_000 {
            let large = (mem::take(&mut self.by_key), mem::take(&mut self.pool));
            // If no thread can be had, they are freed here.
            let _ = thread::Builder::new().spawn(move || drop(large));
        }
    }
}

impl<T: Object> Default for Rows<T> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), pool: Pool::default(), outlines: Vec::new(), dropped: 0 }
    }
}

impl<T: Object> Rows<T> {
    fn store(&mut self, object: Arc<T>) {
        if self.by_key.insert(key_of(object.as_ref()), object).is_some() {
            self.note_dropped();
        }
    }

    fn note_dropped(&mut self) {
        self.dropped += 1;
        if self.dropped > self.by_key.len() / 8 {
            self.dropped = 0;
            self.pool.prune();
        }
    }
}

fn key_of(object: &impl Object) -> (Name, Name) {
    let (namespace, name) = object.key();
    (namespace.clone(), name.clone())
}

impl<T: Object> Table for Rows<T> {
    fn insert(&mut self, json: &str) -> Result<Name, DecodeError> {
        let object = T::decode(json, &mut self.pool)?;
        let namespace = object.key().0.clone();
        self.store(Arc::new(object));
        Ok(namespace)
    }

    fn decode(&mut self, json: &str) -> Result<Row, DecodeError> {
        Ok(Row(Arc::new(T::decode(json, &mut self.pool)?)))
    }

    fn put(&mut self, row: Row) {
        if let Ok(object) = row.0.downcast() {
            self.store(object);
        }
    }

    fn has(&self, namespace: &Name, name: &Name) -> bool {
        self.by_key.contains_key(&(namespace.clone(), name.clone()))
    }

    fn keys(&self) -> Vec<(Name, Name)> {
        self.by_key.keys().cloned().collect()
    }

    fn reads_protobuf(&self) -> bool {
        T::PROTOBUF.is_some()
    }

    fn insert_protobuf(&mut self, message: &[u8]) -> Result<(), DecodeError> {
        let decode = T::PROTOBUF.ok_or_else(|| DecodeError("only JSON was asked for".into()))?;
        let object = decode(message, &mut self.pool)?;
        if object.is_outline() {
            self.outlines.push(key_of(&object));
        }
        self.store(Arc::new(object));
        Ok(())
    }

    fn has_outlines(&self) -> bool {
        !self.outlines.is_empty()
    }

    fn fill_outlines(&mut self, whole: &dyn Table) {
        let Some(whole) = (whole as &dyn Any).downcast_ref::<Self>() else { return };
        self.outlines.retain(|key| match (self.by_key.get_mut(key), whole.by_key.get(key)) {
            (Some(outline), Some(whole)) if whole.completes(outline) => {
                *outline = whole.clone();
                false
            }
            _ => true,
        });
    }

    fn retire(&mut self, list: &dyn Table, namespace: Option<&Name>, version: &str) {
        self.by_key.retain(|(own, name), object| {
            namespace.is_some_and(|listed| listed != own)
                || list.has(own, name)
                || object.outlasts(version)
        });
    }

    fn absorb(&mut self, later: Box<dyn Table>) {
        let Ok(mut later) = (later as Box<dyn Any>).downcast::<Self>() else { return };
        if later.by_key.len() <= self.by_key.len() {
            return self.by_key.extend(mem::take(&mut later.by_key));
        }
        // The larger table stays as it is, with its pool for a watch to go on sharing.
        later.pool.default_namespace = self.pool.default_namespace.take();
        for (key, earlier) in mem::take(&mut mem::replace(self, *later).by_key) {
            self.by_key.entry(key).or_insert(earlier);
        }
    }

    fn remove(&mut self, namespace: &Name, name: &Name) {
        self.by_key.remove(&(namespace.clone(), name.clone()));
        self.note_dropped();
    }

    fn fork(&self) -> Box<dyn Table> {
        let mut fork = Self::default();
        fork.by_key.clone_from(&self.by_key);
        Box::new(fork)
    }

    fn set_default_namespace(&mut self, namespace: &Name) {
        self.pool.default_namespace = Some(namespace.clone());
    }

    fn last_event(&self) -> Option<Timestamp> {
        self.by_key.values().filter_map(|object| object.last_event()).max()
    }
}
