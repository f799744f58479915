//! SchedulingGates: a pod with a gate stays out of the queue until every gate is removed.

use crate::objects::Pod;

pub fn is_gated(pod: &Pod) -> bool {
    !pod.spec.scheduling_gates.is_empty()
}
