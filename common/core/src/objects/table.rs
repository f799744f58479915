//! The objects of one kind, by namespace and name.

use std::collections::BTreeMap;
use std::{mem, thread};

use jiff::Timestamp;

use super::{DecodeContext, DecodeError, Kind, Row};
use crate::Name;

pub struct Table {
    kind: Kind,
    pub(crate) rows: BTreeMap<(Name, Name), Row>,
    context: DecodeContext,
    /// The objects that came as protobuf, and whose JSON is needed too.
    partial: Vec<(Name, Name)>,
    /// How many objects were removed or replaced since the interner was last pruned.
    dropped: usize,
}

impl Table {
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            rows: BTreeMap::new(),
            context: DecodeContext::default(),
            partial: Vec::new(),
            dropped: 0,
        }
    }

    /// Adds an object, or replaces the one of its name.
    pub fn insert(&mut self, json: &str) -> Result<(), DecodeError> {
        self.decode(json).map(|row| self.put(row))
    }

    pub fn insert_protobuf(&mut self, message: &[u8]) -> Result<(), DecodeError> {
        let row = (self.kind.from_protobuf)(message, &mut self.context)?;
        if row.0.is_partial() {
            self.partial.push(row.key());
        }
        self.put(row);
        Ok(())
    }

    /// Decodes an object with this table's interner, and stores nothing.
    pub fn decode(&mut self, json: &str) -> Result<Row, DecodeError> {
        (self.kind.from_json)(json, &mut self.context)
    }

    /// Adds or replaces an object that a table of the same kind has decoded.
    pub fn put(&mut self, row: Row) {
        if self.rows.insert(row.key(), row).is_some() {
            self.count_dropped();
        }
    }

    pub fn remove(&mut self, namespace: &Name, name: &Name) {
        self.rows.remove(&(namespace.clone(), name.clone()));
        self.count_dropped();
    }

    fn count_dropped(&mut self) {
        self.dropped += 1;
        if self.dropped > self.rows.len() / 8 {
            self.dropped = 0;
            self.context.prune();
        }
    }

    pub fn has_partial_objects(&self) -> bool {
        !self.partial.is_empty()
    }

    /// Replaces partial objects with those of `complete` that have the same `resourceVersion`.
    pub fn complete_from(&mut self, complete: &Self) {
        self.partial.retain(|key| match (self.rows.get_mut(key), complete.rows.get(key)) {
            (Some(partial), Some(complete)) if complete.0.completes(partial) => {
                *partial = complete.clone();
                false
            }
            _ => true,
        });
    }

    /// Removes the objects of a namespace, or of all, that are missing from a full list at `version`.
    pub(crate) fn remove_unlisted(&mut self, list: &Self, namespace: Option<&Name>, version: &str) {
        self.rows.retain(|key, row| {
            namespace.is_some_and(|listed| *listed != key.0)
                || list.rows.contains_key(key)
                || row.0.outlives_list(version)
        });
    }

    /// Adds the objects of a later read of the same kind.
    pub fn merge(&mut self, mut later: Self) {
        if later.rows.len() <= self.rows.len() {
            return self.rows.extend(mem::take(&mut later.rows));
        }
        // The larger table stays as it is, with its interner for a watch to go on using.
        later.context.default_namespace = self.context.default_namespace.take();
        for (key, earlier) in mem::take(&mut mem::replace(self, later).rows) {
            self.rows.entry(key).or_insert(earlier);
        }
    }

    /// A table of the same objects, which it shares.
    pub fn fork(&self) -> Self {
        let mut fork = Self::new(self.kind);
        fork.rows.clone_from(&self.rows);
        fork
    }

    /// Sets the namespace for objects that name none.
    pub fn set_default_namespace(&mut self, namespace: &Name) {
        self.context.default_namespace = Some(namespace.clone());
    }

    pub fn last_event(&self) -> Option<Timestamp> {
        self.rows.values().filter_map(|row| row.0.last_event()).max()
    }
}

/// Freeing a large cluster's pods takes a tenth of a second, which nobody should wait for.
impl Drop for Table {
    fn drop(&mut self) {
        if self.rows.len() > 10_000 {
            let large = (mem::take(&mut self.rows), mem::take(&mut self.context));
            // If no thread can be started, they are freed here.
            let _ = thread::Builder::new().spawn(move || drop(large));
        }
    }
}
