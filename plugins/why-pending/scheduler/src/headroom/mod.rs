//! How many more copies of a pod get a node without preemption, wherever scoring sends each one.
//!
//! Nothing is placed. Each node has a number of slots by the rules that concern it alone, and the
//! rules that count by domain then cap their sums.

mod devices;
mod domains;
mod storage;

use std::sync::Arc;

use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Toleration;
use unstuck_core::selector::Labels;

use crate::column::Column;
use crate::memo::Memo;
use crate::objects::{NodeSelector, PersistentVolumeClaim, Pod};
use crate::plugins::dynamic_resources::{is_left_to_class, serving_class, uses_devices};
use crate::plugins::{inter_pod_affinity, pod_topology_spread};
use crate::room::Free;
use crate::{Cluster, Plugin, Reason, Resources, SchedulingCycle};

use self::domains::{Caps, DomainRule};

/// A rule that ends the scaling of a workload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Limit {
    /// No node suits the pod, whatever room it has. The cycle's decision says why.
    NoNode,
    /// What most of the nodes that it may use run out of first.
    Resource(Name),
    /// Two copies cannot share a node, for a host port.
    HostPort,
    /// The same for a disk that attaches once.
    Disk,
    /// A `ReadWriteOncePod` claim that all copies name.
    ExclusiveClaim(Name),
    AntiAffinity {
        key: Name,
    },
    /// `emptiest` is the domain that the others cannot get ahead of. There is none below `minDomains`.
    Spread {
        key: Name,
        emptiest: Option<Name>,
    },
    /// Free volumes, or the storage to provision them, of this class.
    Volumes {
        class: Name,
    },
    AttachLimit {
        driver: Name,
    },
    Devices,
    /// Only this many are certain. The rest depends on where the first ones go, under this filter.
    Order(Plugin),
}

#[derive(Clone, Debug)]
pub struct Headroom {
    /// Each rule that lowers the figure, with what is left after it. It is never empty.
    pub steps: Vec<(Limit, usize)>,
    /// Whether more may fit than the last step says.
    pub is_lower_bound: bool,
    /// How many nodes suit the pod, whatever room they have.
    pub suitable_nodes: usize,
    /// How many of them run out of the resource of the first step before any other.
    pub short_nodes: usize,
}

impl Headroom {
    pub fn replicas(&self) -> usize {
        self.steps.last().map_or(0, |(_, replicas)| *replicas)
    }

    pub fn limit(&self) -> &Limit {
        self.steps.last().map_or(&Limit::NoNode, |(limit, _)| limit)
    }

    fn cap(&mut self, limit: Limit, replicas: usize) {
        if replicas < self.replicas() {
            self.steps.push((limit, replicas));
        }
    }
}

/// All that the filters for resources, taints and node affinity read of a pod.
type Basics = (Resources, Labels, Option<NodeSelector>, Vec<Toleration>, i32);

/// Answers for any number of pods in one state of a cluster.
pub struct Headrooms<'a> {
    cluster: &'a Cluster<'a>,
    /// For pods that have no other rules.
    by_basics: Memo<Basics, Headroom>,
    /// By driver, how many more volumes each node can attach.
    attachable: Memo<Name, Vec<usize>>,
}

/// A count under way.
struct Count {
    headroom: Headroom,
    /// For each node in name order, how many more it takes by the rules so far.
    slots: Vec<usize>,
    rules: Vec<DomainRule>,
    /// Rules of which no more is known than that they let this many through.
    doubts: Vec<(Limit, usize)>,
    /// For each class whose provisioner chooses the zone of a volume, the zone of each node.
    zones: Vec<Column<Option<Vec<Name>>>>,
}

impl Count {
    /// `cap` is given a node's position and its slots, unless it has none.
    fn cap_nodes(&mut self, limit: Limit, mut cap: impl FnMut(usize, usize) -> usize) {
        for (position, slots) in self.slots.iter_mut().enumerate().filter(|(_, slots)| **slots > 0)
        {
            *slots = cap(position, *slots).min(*slots);
        }
        self.headroom.cap(limit, sum(&self.slots));
    }
}

fn sum(amounts: &[usize]) -> usize {
    amounts.iter().copied().fold(0, usize::saturating_add)
}

impl<'a> Headrooms<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        Self { cluster, by_basics: Memo::new(4096), attachable: Memo::new(16) }
    }

    pub fn cluster(&self) -> &'a Cluster<'a> {
        self.cluster
    }

    /// `new_claims` are made for each copy, and are not among the pod's volumes.
    pub fn of(&self, pod: &Pod, new_claims: &[PersistentVolumeClaim]) -> Headroom {
        use Plugin::{NodeAffinity, NodeResourcesFit, NodeUnschedulable, TaintToleration};
        let cycle = SchedulingCycle::new(pod, self.cluster);
        let is_basic = |it| {
            matches!(it, NodeUnschedulable | TaintToleration | NodeAffinity | NodeResourcesFit)
        };
        if cycle.filters.is_err() || !new_claims.is_empty() || !cycle.plugins().all(is_basic) {
            return self.count(&cycle, new_claims);
        }
        let spec = &pod.spec;
        let request = Resources::requested_by(spec, self.cluster.features);
        let basics = (
            request,
            spec.node_selector.clone(),
            spec.affinity.node.clone(),
            spec.tolerations.clone(),
            pod.priority(),
        );
        Headroom::clone(&self.by_basics.get(basics, |_| self.count(&cycle, &[])))
    }

    fn count(&self, cycle: &SchedulingCycle, new_claims: &[PersistentVolumeClaim]) -> Headroom {
        let SchedulingCycle { pod, cluster, .. } = *cycle;
        let mut count = by_resources(cycle);
        if count.headroom.replicas() == 0 {
            return count.headroom;
        }
        self_conflicts(cycle, &mut count);
        storage::apply(cycle, new_claims, &self.attachable, &mut count);
        if uses_devices(pod, cluster) {
            devices::apply(cycle, &mut count);
        }
        for key in inter_pod_affinity::keys_that_part_replicas(pod, cluster) {
            let column = cluster.label_column(std::slice::from_ref(key));
            let caps =
                column.values.iter().map(|value| if value.is_some() { 1 } else { usize::MAX });
            let limit = Limit::AntiAffinity { key: key.clone() };
            count.rules.push(DomainRule {
                domains: column.ids.clone(),
                caps: Caps::Fixed(limit, caps.collect()),
            });
        }
        if inter_pod_affinity::is_first_of_group(pod, cluster) {
            count.doubts.push((Limit::Order(Plugin::InterPodAffinity), 1));
        }
        for skew in pod_topology_spread::skews(pod, cluster) {
            let (column, is_open) = (skew.column.clone(), skew.open_domains());
            let limit = Limit::Spread { key: skew.key.clone(), emptiest: skew.emptiest_now() };
            count.cap_nodes(
                limit,
                |position, slots| if is_open[column.ids[position] as usize] { slots } else { 0 },
            );
            if skew.counts_replicas {
                count
                    .rules
                    .push(DomainRule { domains: column.ids.clone(), caps: Caps::Spread(skew) });
            }
        }
        storage::doubt_zones(&mut count);
        let Count { mut headroom, slots, rules, doubts, .. } = count;
        domains::apply(&slots, rules, &mut headroom);
        for (limit, certain) in doubts {
            headroom.is_lower_bound |= certain < headroom.replicas();
            headroom.cap(limit, certain);
        }
        headroom
    }
}

/// How many copies the free resources of each suitable node hold.
fn by_resources(cycle: &SchedulingCycle) -> Count {
    let SchedulingCycle { pod, cluster, .. } = *cycle;
    let request = Resources::requested_by(&pod.spec, cluster.features);
    let needed = Free::taken_by(&request);
    let others = request
        .others()
        .map(|(name, amount)| (name, amount, serving_class(name, cluster).is_some()))
        .collect_vec();
    let names = ["cpu", "memory", "pods"].map(Name::new_static);
    let names = names.iter().chain(others.iter().map(|(name, ..)| *name)).collect_vec();

    let is_counted_later = |reason: &Reason| match reason {
        Reason::Insufficient { needed, allocatable, .. } => needed <= allocatable,
        Reason::TooManyPods { .. } | Reason::Skew { .. } => true,
        _ => false,
    };
    let nodes = cluster.nodes();
    let classes = if cycle.is_interrupted() { &[] } else { cycle.classes() };
    let suitable = classes
        .iter()
        .filter(|it| cycle.all_reasons(nodes.at(it.nearest[0])).iter().all(is_counted_later));
    let (mut slots, mut votes) = (vec![0; nodes.len()], vec![0; names.len()]);
    for position in suitable.flat_map(|class| class.nodes.positions()) {
        let free = cycle.classified().free[position];
        let usual = (0..3).map(|at| (needed.0[at] > 0).then(|| free.0[at] / needed.0[at]));
        let extended = others.iter().map(|(name, amount, is_served)| {
            let info = nodes.at(position);
            let is_device = *is_served && is_left_to_class(name, info, cluster.features);
            (!is_device).then(|| info.free_for(pod, name) / amount)
        });
        let each =
            usual.chain(extended).enumerate().filter_map(|(at, fit)| Some((fit?.max(0), at)));
        let (fit, scarce) = each.min().unwrap_or_default();
        slots[position] = usize::try_from(fit).unwrap_or(usize::MAX);
        votes[scarce] += 1;
    }
    let suitable_nodes = votes.iter().sum();
    let limit = match votes.iter().position_min_by_key(|votes| std::cmp::Reverse(**votes)) {
        Some(scarce) if suitable_nodes > 0 => Limit::Resource(names[scarce].clone()),
        _ => Limit::NoNode,
    };
    let headroom = Headroom {
        steps: vec![(limit, sum(&slots))],
        is_lower_bound: false,
        suitable_nodes,
        short_nodes: votes.iter().copied().max().unwrap_or(0),
    };
    Count { headroom, slots, rules: Vec::new(), doubts: Vec::new(), zones: Vec::new() }
}

/// Tries a second copy beside the first, for the host ports and disks that only one pod on a node can have.
fn self_conflicts(cycle: &SchedulingCycle, count: &mut Count) {
    let pod = cycle.pod;
    let may_conflict =
        cycle.plugins().any(|it| matches!(it, Plugin::NodePorts | Plugin::VolumeRestrictions));
    let Some(position) = count.slots.iter().position(|slots| *slots > 0).filter(|_| may_conflict)
    else {
        return;
    };
    let mut cluster = cycle.cluster.clone();
    let mut first = copy(pod, 0);
    first.node = cluster.nodes().at(position).name().clone();
    cluster.add_pod(Arc::new(first));
    for reason in SchedulingCycle::new(pod, &cluster).all_reasons(cluster.nodes().at(position)) {
        match reason {
            Reason::PortInUse { .. } => count.cap_nodes(Limit::HostPort, |_, _| 1),
            Reason::DiskInUse { .. } => count.cap_nodes(Limit::Disk, |_, _| 1),
            _ => {}
        }
    }
}

fn copy(pod: &Pod, serial: usize) -> Pod {
    let mut copy = pod.clone();
    copy.metadata.name = format!("{} (copy {serial})", pod.name()).into();
    copy
}
