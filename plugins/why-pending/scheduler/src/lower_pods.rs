//! The pods of a node as preemption weighs them.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;

use crate::objects::PodDisruptionBudget;
use crate::room::Free;

/// A pod that could be a victim.
pub(crate) struct Lower {
    /// Among its node's pods.
    pub index: usize,
    pub takes: Free,
    pub importance: (Reverse<i32>, Timestamp),
    /// A budget that has no allowance left for it.
    pub overdrawn: Option<Arc<PodDisruptionBudget>>,
}

/// For each number of a node's least important pods, those pods in the order in which they are spared.
pub(crate) type Queues = Arc<[OnceLock<Box<[Lower]>>]>;
