//! How much work the searches for remedies may do in one report, in checks of a pod against a node.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::Pod;

const MIN_CHECKS: usize = 16_000_000;
/// A large cluster takes longer to read, and gets more.
const CHECKS_PER_POD: usize = 200;

pub struct SearchBudget {
    total: usize,
    spent: AtomicUsize,
}

impl SearchBudget {
    pub fn new(snapshot: &Snapshot) -> Self {
        let total = MIN_CHECKS.max(CHECKS_PER_POD * snapshot.count::<Pod>());
        Self { total, spent: AtomicUsize::default() }
    }

    pub fn remaining(&self) -> usize {
        self.total.saturating_sub(self.spent.load(Relaxed))
    }

    pub fn spend(&self, checks: usize) {
        self.spent.fetch_add(checks, Relaxed);
    }
}
