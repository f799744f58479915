//! SchedulingGates: a pod with a gate stays out of the queue until every gate is removed.

use unstuck_scheduler::objects::Pod;

pub fn hold(pod: &Pod) -> bool {
    !pod.spec.scheduling_gates.is_empty()
}
