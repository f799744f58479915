//! One property of all nodes, side by side, so that a pass over thousands takes microseconds.

use std::hash::Hash;

use foldhash::HashMap;

pub struct Column<T> {
    /// For each node in name order, where its value is in `values`.
    pub ids: Vec<u32>,
    /// Each value once, in the order in which they first occur.
    pub values: Vec<T>,
    places: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Column<T> {
    pub(crate) fn id_of(&self, value: &T) -> Option<u32> {
        self.places.get(value).copied()
    }
}

impl<T: Clone + Eq + Hash> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(all: I) -> Self {
        let (mut values, mut places) = (Vec::new(), HashMap::default());
        let ids = all.into_iter().map(|value| {
            *places.entry(value).or_insert_with_key(|value| {
                values.push(value.clone());
                values.len() as u32 - 1
            })
        });
        Self { ids: ids.collect(), values, places }
    }
}
