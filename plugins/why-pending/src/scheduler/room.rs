//! A quick test that rules out most nodes of a full cluster, before any filter runs.

use super::{NodeInfo, Resources};

/// CPU and memory.
pub(super) type Amounts = [i64; 2];

pub(super) fn amounts(resources: &Resources) -> Amounts {
    ["cpu", "memory"].map(|resource| resources.get(resource))
}

#[derive(Clone, Copy)]
pub(super) struct Room {
    free: Amounts,
    /// The two lowest priorities among the node's pods.
    lowest: [i32; 2],
    /// What is free once the pods of the lowest priority are gone.
    freed: Amounts,
}

impl Room {
    pub(super) fn of(info: &NodeInfo) -> Self {
        let priorities = || info.pods.iter().map(|resident| resident.priority);
        let least = priorities().min().unwrap_or(i32::MAX);
        let next = priorities().filter(|priority| *priority > least).min().unwrap_or(i32::MAX);
        let (all, mut used) = (amounts(&info.allocatable), amounts(&info.used));
        let less =
            |one: Amounts, other: Amounts| [0, 1].map(|at| one[at].saturating_sub(other[at]));
        let free = less(all, used);
        for resident in info.pods.iter().filter(|resident| resident.priority == least) {
            used = less(used, amounts(&resident.holds).map(|amount| amount.max(0)));
        }
        Self { free, lowest: [least, next], freed: less(all, used) }
    }

    /// False only if the node lacks the room even without its pods of a priority below `priority`.
    pub(super) fn may_hold(&self, needed: Amounts, priority: i32) -> bool {
        let room = if priority > self.lowest[0] { self.freed } else { self.free };
        priority > self.lowest[1] || (0..2).all(|at| needed[at] <= room[at] || needed[at] <= 0)
    }
}
