//! SchedulingGates: a pod with a gate stays out of the queue until every gate is removed.

use crate::objects::Pod;

pub fn hold(pod: &Pod) -> bool {
    !pod.spec.scheduling_gates.is_empty()
}
