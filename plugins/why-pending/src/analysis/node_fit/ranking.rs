//! Ranks the nodes by how near they come to taking a pod.
//!
//! The scheduler reports only a node's first failure, which can mislead: a tainted GPU node never
//! shows up as the one that matches a GPU pod. So every rule is tried on every node, and the nodes
//! whose worst failure is the mildest are the ones that explain the pod's fate.

use std::collections::BTreeMap;

use itertools::Itertools;
use unstuck_core::objects::Taint;
use unstuck_core::{Name, words};
use unstuck_scheduler::devices::Obstacle;
use unstuck_scheduler::{Cluster, NEAREST, NodeInfo, NodeSet, Reason, SchedulingCycle};

use super::taints::TaintKind;
use super::{names, phrases};
use crate::report::Miss;

/// How far a reason puts a node from the pod, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// Other pods are in the way.
    Occupied,
    /// Cordoned, unhealthy, starting or leaving.
    Unavailable,
    /// Set aside for other pods by a taint.
    Reserved,
    TooSmall,
    /// Kept for the control plane or for add-ons.
    ControlPlane,
    /// Not the kind of node, or not the place, that the pod asks for.
    Unsuited,
    Drained,
}

impl Distance {
    pub fn from_reason(reason: &Reason) -> Self {
        match reason {
            Reason::Cordoned => Self::Unavailable,
            Reason::Drained => Self::Drained,
            Reason::Taints(taints) => {
                taints.iter().map(Self::from_taint).max().unwrap_or(Self::Reserved)
            }
            Reason::Devices(shortage) => match shortage.obstacle {
                Obstacle::Taken => Self::Occupied,
                Obstacle::Taint(_) | Obstacle::Pool(..) => Self::Reserved,
                Obstacle::NoDevice => Self::Unsuited,
                _ => Self::TooSmall,
            },
            Reason::Insufficient { allocatable: ..=0, .. } => Self::Unsuited,
            Reason::Insufficient { needed, allocatable, .. } if needed > allocatable => {
                Self::TooSmall
            }
            Reason::Insufficient { .. }
            | Reason::TooManyPods { .. }
            | Reason::PortInUse { .. }
            | Reason::DiskInUse { .. }
            | Reason::ClaimInUse { .. }
            | Reason::VolumeLimit { .. }
            | Reason::NoStorage { .. }
            | Reason::Skew { .. }
            | Reason::PodAntiAffinity { .. }
            | Reason::Repelled { .. } => Self::Occupied,
            _ => Self::Unsuited,
        }
    }

    pub fn from_taint(taint: &Taint) -> Self {
        match TaintKind::from_taint(taint) {
            TaintKind::ControlPlane | TaintKind::System | TaintKind::Virtual => Self::ControlPlane,
            TaintKind::Leaving | TaintKind::Starting | TaintKind::Unhealthy => Self::Unavailable,
            TaintKind::Platform | TaintKind::Accelerator | TaintKind::Dedicated => Self::Reserved,
        }
    }
}

/// Nodes that fail alike.
#[derive(Clone)]
pub struct NodeFit<'a> {
    /// The one of them that lacks the least. The figures in `reasons` are its own.
    pub node: &'a NodeInfo,
    pub alike: NodeSet,
    /// Every rule that it fails, the worst first.
    pub reasons: Vec<Reason>,
    pub distance: Distance,
    /// The positions of the few that lack the least, that of `node` first.
    nearest: Vec<usize>,
}

impl<'a> NodeFit<'a> {
    fn new(alike: NodeSet, nearest: Vec<usize>, cycle: &SchedulingCycle<'a>) -> Self {
        let node = cycle.cluster.nodes().at(nearest[0]);
        let mut reasons = cycle.all_reasons(node);
        if reasons.iter().any(|reason| matches!(reason, Reason::Drained)) {
            reasons = vec![Reason::Drained];
        } else if node.node.cordoned {
            drop_cordon_taint(&mut reasons);
        }
        reasons.sort_by_key(|reason| std::cmp::Reverse(Distance::from_reason(reason)));
        let distance = reasons.first().map_or(Distance::Occupied, Distance::from_reason);
        Self { node, alike, reasons, distance, nearest }
    }

    fn alone(position: usize, cycle: &SchedulingCycle<'a>) -> Self {
        Self::new(NodeSet::only(position), vec![position], cycle)
    }

    /// The nearest sort first.
    fn rank(&self) -> impl Ord + use<> {
        (self.distance, self.reasons.len(), shortfall(&self.reasons), self.nearest[0])
    }
}

/// How many nodes they stand for.
pub fn count<'f>(fits: impl IntoIterator<Item = &'f NodeFit<'f>>) -> usize {
    fits.into_iter().map(|fit| fit.alike.len()).sum()
}

pub struct Ranking<'a> {
    /// The nearest first.
    pub all: Vec<NodeFit<'a>>,
    cluster: &'a Cluster<'a>,
}

impl<'a> Ranking<'a> {
    /// With one entry for each class of nodes.
    pub fn new(cycle: &SchedulingCycle<'a>) -> Self {
        let classes = cycle.classes().iter();
        Self::of(classes.map(|it| NodeFit::new(it.nodes.clone(), it.nearest.clone(), cycle)), cycle)
    }

    /// With one entry for each node.
    pub fn of_each_node(cycle: &SchedulingCycle<'a>) -> Self {
        Self::of(
            (0..cycle.cluster.nodes().len()).map(|position| NodeFit::alone(position, cycle)),
            cycle,
        )
    }

    /// The same for a small cluster. Of a large one, the nearest nodes of each class and an even sample.
    pub fn of_sample(cycle: &SchedulingCycle<'a>) -> Self {
        const SAMPLE: usize = 128;
        let count = cycle.cluster.nodes().len();
        if count <= 2 * SAMPLE {
            return Self::of_each_node(cycle);
        }
        let nearest = cycle.classes().iter().flat_map(|it| it.nearest.iter().copied());
        let positions = nearest.chain((0..count).step_by(count / SAMPLE)).sorted().dedup();
        Self::of(positions.map(|position| NodeFit::alone(position, cycle)), cycle)
    }

    fn of(fits: impl Iterator<Item = NodeFit<'a>>, cycle: &SchedulingCycle<'a>) -> Self {
        Self { all: fits.sorted_by_cached_key(NodeFit::rank).collect(), cluster: cycle.cluster }
    }

    /// Each node of these entries, with the entry that stands for it.
    pub fn nodes<'r>(
        &'r self,
        fits: impl IntoIterator<Item = &'r NodeFit<'a>>,
    ) -> impl Iterator<Item = (&'a NodeInfo, &'r NodeFit<'a>)> {
        fits.into_iter().flat_map(|fit| fit.alike.iter(self.cluster).map(move |node| (node, fit)))
    }

    /// The nodes at the least distance.
    pub fn contenders(&self) -> &[NodeFit<'a>] {
        let least = self.all.first().map(|fit| fit.distance);
        &self.all[..self.all.partition_point(|fit| Some(fit.distance) == least)]
    }

    /// The reasons that put the contenders at their distance.
    pub fn deciding(&self) -> impl Iterator<Item = (&NodeFit<'a>, &Reason)> {
        self.contenders().iter().flat_map(|fit| {
            let reasons =
                fit.reasons.iter().filter(|reason| Distance::from_reason(reason) == fit.distance);
            reasons.map(move |reason| (fit, reason))
        })
    }

    /// If the contenders lack nothing but room, the resource that most of them lack.
    pub fn scarce(&self) -> Option<Name> {
        let mut lacking = BTreeMap::<_, usize>::new();
        for fit in self.contenders() {
            for reason in &fit.reasons {
                *lacking.entry(phrases::usage(reason)?.resource).or_default() += fit.alike.len();
            }
        }
        Some(lacking.into_iter().min_by_key(|(_, count)| std::cmp::Reverse(*count))?.0)
    }

    /// The same in words, with the names of the nodes.
    pub fn shortage(&self) -> Option<String> {
        let lack = match self.scarce()?.as_str() {
            "pods" => "no pod slot left".into(),
            resource => format!("too little free {resource}"),
        };
        let sets = self.contenders().iter().map(|fit| &fit.alike).collect_vec();
        Some(format!("{lack} on {}", names::of_sets(&sets, self.cluster)))
    }

    /// Each failure of the few nearest nodes, where there is more to say than the funnel does.
    pub fn misses(&self, cycle: &SchedulingCycle<'a>) -> Vec<Miss> {
        let mut misses = Vec::new();
        let nearest = self.contenders().iter().take(NEAREST).flat_map(|fit| &fit.nearest);
        let nearest = Self::of(nearest.map(|position| NodeFit::alone(*position, cycle)), cycle);
        for NodeFit { node, reasons, .. } in nearest.all.iter().take(NEAREST) {
            let nominees =
                node.nominees_ahead_of(cycle.pod).map(|nominee| &nominee.pod).collect_vec();
            for reason in reasons {
                let mut detail = phrases::detail(reason, node, cycle.pod, cycle.cluster);
                let usage = phrases::usage(reason);
                if usage.is_some() && !nominees.is_empty() {
                    detail += &format!(
                        ", counting the nominated {}",
                        words::truncated_list(&nominees, nominees.len(), 2)
                    );
                }
                let leaving = node
                    .pods
                    .iter()
                    .map(|pod_info| &pod_info.pod)
                    .filter(|pod| pod.metadata.is_terminating())
                    .collect_vec();
                if usage.is_some() && !leaving.is_empty() {
                    detail += &format!(
                        ", counting the terminating {}",
                        words::truncated_list(&leaving, leaving.len(), 2)
                    );
                }
                if reasons.len() > 1 || detail != phrases::shared(reason, 1) {
                    misses.push(Miss {
                        node: node.name().clone(),
                        plugin: reason.plugin(),
                        detail,
                        usage,
                    });
                }
            }
        }
        misses
    }
}

/// A cordon also shows as a taint, and is one obstacle rather than two.
fn drop_cordon_taint(reasons: &mut Vec<Reason>) {
    reasons.retain_mut(|reason| match reason {
        Reason::Taints(taints) => {
            taints.retain(|taint| taint.key != "node.kubernetes.io/unschedulable");
            !taints.is_empty()
        }
        _ => true,
    });
}

/// How much is missing, in millionths of the need for each resource, and a whole for each label.
fn shortfall(reasons: &[Reason]) -> i128 {
    let missing = |reason| match (reason, phrases::usage(reason)) {
        (_, Some(usage)) => i128::from(usage.short) * 1_000_000 / i128::from(usage.needed),
        (Reason::Insufficient { needed, allocatable, .. }, _) => {
            1_000_000 - i128::from(*allocatable) * 1_000_000 / i128::from(*needed)
        }
        (Reason::Devices(it), _) if matches!(it.obstacle, Obstacle::Selector(_)) => 2_000_000,
        (Reason::Devices(it), _) => {
            it.needed.saturating_sub(it.free) as i128 * 1_000_000 / it.needed as i128
        }
        (Reason::NodeAffinity(unmet), _) => unmet.len() as i128 * 1_000_000,
        _ => 1_000_000,
    };
    reasons.iter().map(missing).sum()
}
