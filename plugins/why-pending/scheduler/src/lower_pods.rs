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

/// All that the cost of preempting on a node depends on, beside what is free there.
pub(crate) type Profile = Vec<(Free, (Reverse<i32>, Timestamp), bool)>;

pub(crate) struct Queue {
    /// In the order in which they are spared.
    pub pods: Box<[Lower]>,
    /// Nodes that share it have the same [`Profile`].
    pub profile: Arc<()>,
}

/// For each number of a node's least important pods.
pub(crate) type Queues = Arc<[OnceLock<Queue>]>;
