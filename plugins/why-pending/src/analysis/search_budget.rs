//! How much work the searches for remedies may do in one report, in checks of a pod against a node.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::Pod;

const MIN_CHECKS: usize = 16_000_000;
/// A large cluster takes longer to read, and gets more.
const CHECKS_PER_POD: usize = 200;

/// How many searches can draw on [`MIN_CHECKS`]. Later ones have only what the size of the cluster gives.
const FIRST_SEARCHES: usize = 32;

pub struct SearchBudget {
    total: usize,
    by_size: usize,
    searches: AtomicUsize,
    spent: AtomicUsize,
}

impl SearchBudget {
    pub fn new(snapshot: &Snapshot) -> Self {
        let by_size = CHECKS_PER_POD * snapshot.count::<Pod>();
        let (spent, searches) = Default::default();
        Self { total: MIN_CHECKS.max(by_size), by_size, searches, spent }
    }

    /// What is left for the next search for remedies.
    pub fn for_search(&self) -> usize {
        match self.searches.load(Relaxed) < FIRST_SEARCHES {
            true => self.remaining(),
            false => self.by_size.saturating_sub(self.spent.load(Relaxed)),
        }
    }

    pub fn end_search(&self, checks: usize) {
        self.searches.fetch_add(1, Relaxed);
        self.spend(checks);
    }

    pub fn remaining(&self) -> usize {
        self.total.saturating_sub(self.spent.load(Relaxed))
    }

    pub fn spend(&self, checks: usize) {
        self.spent.fetch_add(checks, Relaxed);
    }
}
