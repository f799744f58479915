//! The pods in each domain of a topology spread constraint, counted once for all copies of a cluster.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use unstuck_core::{
    Name,
    objects::Toleration,
    selector::{Labels, Selector},
};

use crate::objects::{NodeSelector, SpreadConstraint};

/// How many tallies are kept. One over host names has an entry for each node.
const TALLIES: usize = 32;

#[derive(Clone, Copy, Default)]
pub(crate) struct Domain {
    pub pods: i64,
    /// With none, it is no domain.
    pub nodes: i64,
}

/// A constraint's domains among the snapshot's own nodes.
#[derive(Default)]
pub(crate) struct Tally {
    pub domains: HashMap<Name, Domain>,
    pub emptiest_first: Vec<(i64, Name)>,
}

/// All that a tally depends on: the namespace and the pods to count, the constraint, and the keys and
/// rules that decide which nodes take part.
pub(crate) type Question = (
    (Name, Option<Selector>),
    SpreadConstraint,
    (Vec<Name>, Labels, Option<NodeSelector>, Vec<Toleration>),
);

#[derive(Default)]
pub(crate) struct Tallies(Mutex<HashMap<Question, Arc<Tally>>>);

impl Tallies {
    pub fn get(&self, question: Question, count: impl FnOnce() -> Tally) -> Arc<Tally> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tally) = known().get(&question) {
            return tally.clone();
        }
        let (tally, mut known) = (Arc::new(count()), known());
        if known.len() >= TALLIES {
            known.clear();
        }
        known.insert(question, tally.clone());
        tally
    }
}
