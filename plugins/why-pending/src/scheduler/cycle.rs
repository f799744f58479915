//! One attempt to schedule one pod: PreFilter, Filter on each node, then preemption.

use std::{collections::BTreeSet, sync::Arc};

use unstuck_core::Name;
use unstuck_scheduler::objects::Pod;

use super::{
    Cluster, NoPreemption, NodeInfo, NodeView, Plugin, Preemption, Reason,
    plugins::{self, Filter, node_affinity, scheduling_gates},
    preemption::{self, Scope},
};

#[derive(Debug)]
pub enum Decision {
    /// The pod never enters the queue.
    Gated,
    /// The nodes that pass, in name order. Scoring chooses among them.
    Fits(Vec<Name>),
    /// `reasons` is as in [`Refusal::Filtered`].
    Preempts {
        reasons: Vec<Vec<Reason>>,
        preemption: Preemption,
    },
    Unschedulable(Refusal),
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
    /// For each of the cluster's nodes, the reasons of the first plugin that fails it.
    Filtered {
        reasons: Vec<Vec<Reason>>,
        preemption: NoPreemption,
    },
}

pub struct Cycle<'a> {
    pub pod: &'a Pod,
    pub cluster: &'a Cluster<'a>,
    /// The plugins that have something to check, in order, or the first rejection.
    filters: Result<Vec<Filter<'a>>, Reason>,
    /// The only nodes to try, if the pod's affinity names them.
    named: Option<Arc<BTreeSet<Name>>>,
}

impl<'a> Cycle<'a> {
    pub fn new(pod: &'a Pod, cluster: &'a Cluster<'a>) -> Self {
        cluster.spend(20 + cluster.nodes().len() / 128);
        let filters = plugins::IN_ORDER
            .iter()
            .filter_map(|prepare| prepare(pod, cluster).transpose())
            .collect();
        Self { pod, cluster, filters, named: node_affinity::named_nodes(&pod.spec).map(Arc::new) }
    }

    pub fn decide(&self) -> Decision {
        let nodes = self.cluster.nodes();
        if scheduling_gates::hold(self.pod) {
            return Decision::Gated;
        }
        if nodes.is_empty() {
            return Decision::Unschedulable(Refusal::NoNodes);
        }
        if let Err(reason) = &self.filters {
            return Decision::Unschedulable(Refusal::Rejected(reason.clone()));
        }
        // A nominated node is tried first, even if the affinity names others.
        let nominated =
            self.cluster.node(&self.pod.nominated_node).map(|info| self.check(&NodeView::of(info)));
        if nominated.as_ref().is_some_and(Vec::is_empty) {
            return Decision::Fits(vec![self.pod.nominated_node.clone()]);
        }
        let also = nominated.iter().flatten().next().map(Reason::plugin);
        let reasons: Vec<_> = nodes.iter().map(|info| self.status(info, also)).collect();
        let passing = nodes.iter().zip(&reasons).filter(|(_, reasons)| reasons.is_empty());
        let feasible: Vec<_> = passing.map(|(info, _)| info.name().clone()).collect();
        if !feasible.is_empty() {
            return Decision::Fits(feasible);
        }
        match preemption::attempt(self, &reasons, Scope::All) {
            Ok(preemption) => Decision::Preempts { reasons, preemption },
            Err(preemption) => Decision::Unschedulable(Refusal::Filtered { reasons, preemption }),
        }
    }

    pub fn placement(&self) -> Placement {
        if scheduling_gates::hold(self.pod) || self.filters.is_err() {
            return Placement::None;
        }
        let nominated = self.cluster.node(&self.pod.nominated_node);
        if nominated.is_some_and(|info| self.check(&NodeView::of(info)).is_empty()) {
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
        let has_victim = |info: &Arc<NodeInfo>| {
            info.pods.iter().any(|resident| resident.priority < self.pod.priority())
        };
        if scheduling_gates::hold(self.pod)
            || self.filters.is_err()
            || !self.cluster.with_room_for(self.pod, true).any(has_victim)
        {
            return None;
        }
        let reasons: Vec<_> =
            self.cluster.nodes().iter().map(|info| self.status(info, None)).collect();
        preemption::attempt(self, &reasons, Scope::Sample).ok()
    }

    fn status(&self, info: &NodeInfo, also: Option<Plugin>) -> Vec<Reason> {
        match self.not_named(info, also) {
            Some(reason) if *info.name() != self.pod.nominated_node => vec![reason],
            _ => self.check(&NodeView::of(info)),
        }
    }

    /// Every rule that a node fails, where the scheduler stops at the first.
    pub fn all_reasons(&self, info: &NodeInfo) -> Vec<Reason> {
        if let Some(reason) = self.not_named(info, None).or(self.filters.as_ref().err().cloned()) {
            return vec![reason];
        }
        self.cluster.spend(3);
        self.with_and_without_nominees(&NodeView::of(info), |view| {
            self.filters.iter().flatten().flat_map(|filter| filter(view)).collect()
        })
    }

    /// The nodes that pass, whichever one is nominated.
    pub fn feasible(&self) -> impl Iterator<Item = &'a Arc<NodeInfo>> {
        self.cluster
            .with_room_for(self.pod, false)
            .filter(|info| self.may_try(info) && self.check(&NodeView::of(info)).is_empty())
    }

    /// Whether the pod passes on a node once these of its pods are gone.
    pub fn passes_without(&self, info: &NodeInfo, is_gone: impl Fn(&Pod) -> bool) -> bool {
        let mut view = NodeView::of(info);
        let gone = info.pods.iter().enumerate().filter(|(_, resident)| is_gone(&resident.pod));
        gone.for_each(|(index, _)| view.set_removed(index, true));
        self.cluster.spend(info.pods.len() / 2);
        self.may_try(info) && self.check(&view).is_empty()
    }

    /// Some of a node's pods whose removal lets the pod pass there, none of them needless. Those
    /// that `spare_first` gives no key must stay, and those with the lowest keys are spared first.
    pub fn least_removal<K: Ord>(
        &self,
        info: &NodeInfo,
        spare_first: impl Fn(&Pod) -> Option<K>,
    ) -> Option<Vec<Arc<Pod>>> {
        if !self.may_try(info) || self.check(&NodeView::of(info)).iter().any(Reason::is_of_the_node)
        {
            return None;
        }
        self.cluster.spend(2 * info.pods.len());
        let keyed = info
            .pods
            .iter()
            .enumerate()
            .filter_map(|(index, resident)| Some((spare_first(&resident.pod)?, index)));
        let mut order: Vec<_> = keyed.collect();
        order.sort();
        let mut view = NodeView::of(info);
        order.iter().for_each(|(_, index)| view.set_removed(*index, true));
        if !self.check(&view).is_empty() {
            return None;
        }
        order.retain(|(_, index)| {
            view.set_removed(*index, false);
            let is_needed = !self.check(&view).is_empty();
            view.set_removed(*index, is_needed);
            is_needed
        });
        Some(order.into_iter().map(|(_, index)| info.pods[index].pod.clone()).collect())
    }

    fn may_try(&self, info: &NodeInfo) -> bool {
        self.filters.is_ok() && self.not_named(info, None).is_none()
    }

    /// The reasons of the first plugin that fails the node, or none.
    pub(super) fn check(&self, view: &NodeView) -> Vec<Reason> {
        self.cluster.spend(2);
        self.with_and_without_nominees(view, |view| {
            let mut outcomes = self.filters.iter().flatten().map(|filter| filter(view));
            outcomes.find(|reasons| !reasons.is_empty()).unwrap_or_default()
        })
    }

    /// A nominee takes room, but it may never arrive, so it cannot satisfy an affinity.
    fn with_and_without_nominees(
        &self,
        view: &NodeView,
        run: impl Fn(&NodeView) -> Vec<Reason>,
    ) -> Vec<Reason> {
        let mut nominees = view.info.nominees_ahead_of(self.pod).peekable();
        if nominees.peek().is_some() {
            let mut crowded = view.clone();
            nominees.for_each(|nominee| crowded.add(nominee));
            let reasons = run(&crowded);
            if !reasons.is_empty() {
                return reasons;
            }
        }
        run(view)
    }

    fn not_named(&self, info: &NodeInfo, also: Option<Plugin>) -> Option<Reason> {
        let names = self.named.as_ref().filter(|names| !names.contains(info.name()))?;
        Some(Reason::NotNamed { names: names.clone(), also })
    }
}
