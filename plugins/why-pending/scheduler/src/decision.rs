//! What comes of a scheduling cycle: the nodes that pass, or else preemption.

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;

use crate::devices::AllocationError;
use crate::objects::Pod;
use crate::plugins::{dynamic_resources, scheduling_gates, volume_binding};
use crate::preemption::{self, Scope};
use crate::{
    Cluster, NoPreemption, NodeSet, NodeView, OnNodes, Plugin, Preemption, Reason, SchedulingCycle,
};

#[derive(Debug)]
pub enum Decision {
    /// The pod never enters the queue.
    Gated,
    /// The nodes that pass, in name order. Scoring chooses among them.
    Fits(Vec<Name>),
    /// `reasons` is as in [`Refusal::Filtered`].
    Preempts {
        reasons: Vec<OnNodes<Vec<Reason>>>,
        preemption: Preemption,
    },
    Unschedulable(Refusal),
    /// The model cannot tell, for the reason in this clause.
    Undecided(Name),
}

/// A [`Decision`] for simulations, which ask often and have no use for reasons.
pub enum Placement {
    Fits(Vec<Name>),
    /// Among as many candidates as the scheduler compares.
    Preempts(Preemption),
    None,
}

#[derive(Debug)]
pub enum Refusal {
    NoNodes,
    /// A PreFilter's reason, which holds for every node.
    Rejected(Reason),
    /// An error on one node, which ends the attempt.
    Aborted {
        node: Name,
        error: Arc<AllocationError>,
    },
    /// For each class of nodes, the reasons of the first plugin that fails it.
    Filtered {
        reasons: Vec<OnNodes<Vec<Reason>>>,
        preemption: NoPreemption,
    },
}

impl SchedulingCycle<'_> {
    pub fn decide(&self) -> Decision {
        let nodes = self.cluster.nodes();
        if scheduling_gates::is_gated(self.pod) {
            return Decision::Gated;
        }
        if nodes.is_empty() {
            return Decision::Unschedulable(Refusal::NoNodes);
        }
        if let Err(reason) = &self.filters {
            return Decision::Unschedulable(Refusal::Rejected(reason.clone()));
        }
        // A nominated node is tried first, even if the affinity names others.
        let nominated = self
            .cluster
            .node(&self.pod.nominated_node)
            .map(|info| self.check(&NodeView::new(info)));
        if nominated.as_ref().is_some_and(Vec::is_empty) {
            return Decision::Fits(vec![self.pod.nominated_node.clone()]);
        }
        let also = nominated.iter().flatten().next().map(Reason::plugin);
        let reasons = self.statuses(also);
        let first = reasons
            .iter()
            .filter_map(|it| Some((it.nodes.iter(self.cluster).next()?.name(), it.value.first()?)));
        match first.filter(|(_, it)| it.interrupts()).min_by_key(|(_, it)| self.precedence(it)) {
            Some((node, Reason::DeviceError(error))) => {
                return Decision::Unschedulable(Refusal::Aborted {
                    node: node.clone(),
                    error: error.clone(),
                });
            }
            Some((_, Reason::DevicesUndecided(why))) => return Decision::Undecided(why.clone()),
            _ => {}
        }
        let passing =
            reasons.iter().filter(|it| it.value.is_empty()).map(|it| &it.nodes).collect_vec();
        let feasible =
            NodeSet::merged(&passing, self.cluster).map(|info| info.name().clone()).collect_vec();
        if !feasible.is_empty() {
            return Decision::Fits(feasible);
        }
        match preemption::attempt(self, &reasons, Scope::All) {
            Ok(preemption) => Decision::Preempts { reasons, preemption },
            Err(preemption) => match preemption.interruption() {
                Some(Reason::DevicesUndecided(why)) => Decision::Undecided(why.clone()),
                _ => Decision::Unschedulable(Refusal::Filtered { reasons, preemption }),
            },
        }
    }

    /// An error stands, whatever the nodes say that are undecided. Nodes are filtered in parallel, so
    /// of several errors the scheduler names the quickest, which is seldom one that takes a selector.
    fn precedence(&self, reason: &Reason) -> u8 {
        let Reason::DeviceError(error) = reason else { return 3 };

        match self.pod.refusal.as_ref() {
            Some(said) if said.message.contains(error.keywords()) => 0,
            _ if matches!(**error, AllocationError::MissingKey { .. }) => 2,
            _ => 1,
        }
    }

    pub fn placement(&self) -> Placement {
        if scheduling_gates::is_gated(self.pod) || self.filters.is_err() {
            return Placement::None;
        }
        let nominated = self.cluster.node(&self.pod.nominated_node);
        if nominated.is_some_and(|info| self.check(&NodeView::new(info)).is_empty()) {
            return Placement::Fits(vec![self.pod.nominated_node.clone()]);
        }
        let feasible: Vec<_> = self.feasible().map(|info| info.name().clone()).collect();
        if !feasible.is_empty() {
            return Placement::Fits(feasible);
        }
        self.preemption().map_or(Placement::None, Placement::Preempts)
    }

    /// Whom a pod preempts that passes on no node.
    pub fn preemption(&self) -> Option<Preemption> {
        if scheduling_gates::is_gated(self.pod)
            || self.filters.is_err()
            || self.is_interrupted()
            || (self.plugins().any(|it| it == Plugin::VolumeBinding) && !self.open_nodes().is_any)
            || !self.cluster.may_make_room_for(self.pod)
        {
            return None;
        }
        preemption::attempt(self, &self.statuses(None), Scope::Sample).ok()
    }
}

impl Cluster<'_> {
    /// Binds a pod to a node, as the scheduler would, with the free volumes and devices that it takes there.
    pub fn assume(&mut self, pod: &Pod, node: &Name) -> Arc<Pod> {
        let volumes =
            self.node(node).map_or(Vec::new(), |info| volume_binding::matched(pod, info, self));
        if !volumes.is_empty() {
            Arc::make_mut(&mut self.taken_volumes).extend(volumes);
        }
        let mut bound = pod.clone();
        bound.node = node.clone();
        let bound = Arc::new(bound);
        self.allocate(dynamic_resources::reserve(&bound, self));
        self.add_pod(bound.clone());
        bound
    }
}
