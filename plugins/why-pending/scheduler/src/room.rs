//! A quick test that rules out most nodes of a full cluster, before any filter runs.

use crate::Resources;
use crate::request::Amounts;

#[derive(Clone, Copy)]
pub(crate) struct Room {
    free: Amounts,
    /// The two lowest priorities among the node's pods.
    lowest: [i32; 2],
    /// What is free once the pods of the lowest priority are gone.
    freed: Amounts,
}

impl Room {
    /// `pods` gives the priority of each pod on a node, and what it holds.
    pub(crate) fn new<'p>(
        allocatable: &Resources,
        used: &Resources,
        pods: impl Iterator<Item = (i32, &'p Resources)> + Clone,
    ) -> Self {
        let priorities = pods.clone().map(|(priority, _)| priority);
        let least = priorities.clone().min().unwrap_or(i32::MAX);
        let next = priorities.filter(|priority| *priority > least).min().unwrap_or(i32::MAX);
        let less =
            |one: Amounts, other: Amounts| [0, 1].map(|at| one[at].saturating_sub(other[at]));
        let all = allocatable.amounts();
        let mut used = used.amounts();
        let free = less(all, used);
        for (_, holds) in pods.filter(|(priority, _)| *priority == least) {
            used = less(used, holds.amounts().map(|amount| amount.max(0)));
        }
        Self { free, lowest: [least, next], freed: less(all, used) }
    }

    /// False only if the node lacks the room even without its pods of a priority below `priority`.
    pub(crate) fn may_hold(&self, needed: Amounts, priority: i32) -> bool {
        let room = if priority > self.lowest[0] { self.freed } else { self.free };
        priority > self.lowest[1] || (0..2).all(|at| needed[at] <= room[at] || needed[at] <= 0)
    }
}
