//! The pods in each domain of a topology spread constraint, counted once for all copies of a cluster.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use unstuck_core::Name;
use unstuck_core::objects::Toleration;
use unstuck_core::selector::{Labels, Selector};

use crate::objects::{NodeSelector, SpreadConstraint};

/// How many tallies are kept. One over host names has an entry for each node.
const CAPACITY: usize = 32;

#[derive(Clone, Copy, Default)]
pub(crate) struct Domain {
    pub pods: i64,
    /// With none, it is no domain.
    pub nodes: i64,
}

/// A constraint's domains among the snapshot's own nodes.
#[derive(Default)]
pub(crate) struct DomainCounts {
    pub domains: HashMap<Name, Domain>,
    pub emptiest_first: Vec<(i64, Name)>,
}

/// All that a tally depends on: the namespace and the pods to count, the constraint, and the keys and
/// rules that decide which nodes take part.
pub(crate) type CacheKey = (
    (Name, Option<Selector>),
    SpreadConstraint,
    (Vec<Name>, Labels, Option<NodeSelector>, Vec<Toleration>),
);

#[derive(Default)]
pub(crate) struct SpreadCache(Mutex<HashMap<CacheKey, Arc<DomainCounts>>>);

impl SpreadCache {
    pub fn get(
        &self,
        cache_key: CacheKey,
        count: impl FnOnce() -> DomainCounts,
    ) -> Arc<DomainCounts> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(count_domains) = known().get(&cache_key) {
            return count_domains.clone();
        }
        let count_domains = Arc::new(count());
        let mut known = known();
        if known.len() >= CAPACITY {
            known.clear();
        }
        known.insert(cache_key, count_domains.clone());
        count_domains
    }
}
