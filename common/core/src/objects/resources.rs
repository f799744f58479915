//! Named quantities, such as a container's requests.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::Name;
use crate::quantity::Quantity;

/// Quantities by resource name, in name order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ResourceList(Vec<(Name, Quantity)>);

impl ResourceList {
    pub fn get(&self, name: &str) -> Option<Quantity> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, amount)| *amount)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, Quantity)> {
        self.0.iter().map(|(name, amount)| (name, *amount))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, name: &Name, amount: Quantity) {
        *self.entry(name) = amount;
    }

    /// Adds `other`, name by name.
    pub fn add(&mut self, other: &Self) {
        for (name, amount) in other.iter() {
            let entry = self.entry(name);
            *entry = *entry + amount;
        }
    }

    /// Raises each amount to at least that of `other`.
    pub fn raise_to(&mut self, other: &Self) {
        for (name, amount) in other.iter() {
            let entry = self.entry(name);
            *entry = amount.max(*entry);
        }
    }

    fn entry(&mut self, name: &Name) -> &mut Quantity {
        let index = self.0.binary_search_by(|(known, _)| known.cmp(name)).unwrap_or_else(|index| {
            self.0.insert(index, (name.clone(), Quantity::default()));
            index
        });
        &mut self.0[index].1
    }
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(BTreeMap::deserialize(deserializer)?.into_iter().collect()))
    }
}

/// The `resources` field of a container, a pod or a claim.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: ResourceList,
    pub limits: ResourceList,
}
