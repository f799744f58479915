//! What is free on a node, in a form that a pass over all nodes reads quickly.

use crate::Resources;

/// CPU, memory and pod slots. It is below zero where a node has given away more than it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Free(pub [i64; 3]);

impl Free {
    /// How many results [`Self::lacks`] has.
    pub const SETS: usize = 8;

    /// What one pod with these requests takes.
    pub fn taken_by(request: &Resources) -> Self {
        Self([request.cpu.max(0), request.memory.max(0), 1])
    }

    pub fn plus(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].saturating_add(other.0[at])))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].saturating_sub(other.0[at])))
    }

    pub fn pods(self) -> usize {
        self.0[2] as usize
    }

    /// A bit for each of the three that is needed and too little.
    pub fn lacks(self, needed: Self) -> u32 {
        let bit = |at: usize| u32::from(needed.0[at] > self.0[at].max(0)) << at;
        bit(0) | bit(1) | bit(2)
    }

    /// The sum of what is lacking, each as a share of the need.
    pub fn shortfall(self, needed: Self) -> f64 {
        let short = (0..3).filter(|at| needed.0[*at] > self.0[*at].max(0));
        short.map(|at| 1.0 - self.0[at] as f64 / needed.0[at] as f64).sum()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub free: Free,
    /// The lowest priority among the node's nominees, and what they all take.
    pub nominees: Option<(i32, Free)>,
    /// The two lowest priorities among the node's pods.
    lowest: [i32; 2],
    /// What the pods of the lowest priority take.
    of_lowest: Free,
}

impl Room {
    /// `pods` gives the priority of each pod on a node, and what it holds.
    pub fn new<'p>(
        allocatable: &Resources,
        pods: impl Iterator<Item = (i32, &'p Resources)> + Clone,
        nominees: impl Iterator<Item = (i32, &'p Resources)>,
    ) -> Self {
        let nominees = nominees.map(|(priority, holds)| (priority, Free::taken_by(holds)));
        let nominees = nominees.reduce(|one, other| (one.0.min(other.0), one.1.plus(other.1)));
        let priorities = pods.clone().map(|(priority, _)| priority);
        let least = priorities.clone().min().unwrap_or(i32::MAX);
        let next = priorities.filter(|priority| *priority > least).min().unwrap_or(i32::MAX);
        let (mut used, mut of_lowest) = (Free::default(), Free::default());
        for (priority, holds) in pods {
            used = used.plus(Free::taken_by(holds));
            if priority == least {
                of_lowest = of_lowest.plus(Free::taken_by(holds));
            }
        }
        let free = Free([allocatable.cpu, allocatable.memory, allocatable.pods]).minus(used);
        Self { free, nominees, lowest: [least, next], of_lowest }
    }

    pub fn has_pod_below(&self, priority: i32) -> bool {
        priority > self.lowest[0]
    }

    /// What the pods below a priority take, unless they are of several priorities.
    pub fn taken_below(&self, priority: i32) -> Option<Free> {
        match self.lowest.map(|lowest| priority > lowest) {
            [false, _] => Some(Free::default()),
            [true, false] => Some(self.of_lowest),
            [true, true] => None,
        }
    }

    /// False only if the node lacks the CPU or the memory even without its pods below `priority`.
    pub fn may_hold(&self, request: &Resources, priority: i32) -> bool {
        let needed = Free([request.cpu, request.memory, 0]);
        self.taken_below(priority).is_none_or(|taken| self.free.plus(taken).lacks(needed) == 0)
    }
}
