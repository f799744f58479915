//! The filters of one attempt to schedule one pod: PreFilter, then Filter on each node.

mod fixed_rules;
mod scan;

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use unstuck_core::Name;

use self::scan::Scan;
use crate::node_classes::{Distinctions, NodeClasses};
use crate::objects::Pod;
use crate::open_nodes::{FixedRules, OpenNodes};
use crate::plugins::{self, Filter, Reads, dynamic_resources, node_affinity};

use crate::{Cluster, NodeClass, NodeInfo, NodeView, OnNodes, Plugin, Reason, Resources};

pub struct SchedulingCycle<'a> {
    pub pod: &'a Pod,
    pub cluster: &'a Cluster<'a>,
    /// The plugins that have something to check, in order, or the first rejection.
    pub(crate) filters: Result<Vec<(Plugin, Filter<'a>, Reads)>, Reason>,
    /// The only nodes to try, if the pod's affinity names them.
    named: Option<Arc<BTreeSet<Name>>>,
    is_interrupted: OnceCell<bool>,
    classes: OnceCell<NodeClasses>,
}

impl<'a> SchedulingCycle<'a> {
    pub fn new(pod: &'a Pod, cluster: &'a Cluster<'a>) -> Self {
        cluster.spend(20 + cluster.nodes().len() / 128);
        let filters = plugins::IN_ORDER
            .iter()
            .filter_map(|(plugin, pre_filter, reads)| {
                pre_filter(pod, cluster).transpose().map(|it| Ok((*plugin, it?, *reads)))
            })
            .collect();
        let named = node_affinity::named_nodes(&pod.spec).map(Arc::new);
        Self {
            pod,
            cluster,
            filters,
            named,
            is_interrupted: OnceCell::new(),
            classes: OnceCell::new(),
        }
    }

    /// Those that have something to check.
    pub(crate) fn plugins(&self) -> impl Iterator<Item = Plugin> {
        self.filters.iter().flatten().map(|(plugin, ..)| *plugin)
    }

    /// The nodes in classes, within each of which they fail for reasons that are worded alike.
    pub fn classes(&self) -> &[NodeClass] {
        &self.classified().all
    }

    pub(crate) fn classified(&self) -> &NodeClasses {
        self.classes.get_or_init(|| {
            let mut distinctions = Distinctions::new(self.pod, self.cluster);
            distinctions.set_apart(&self.pod.nominated_node);
            for (_, filter, reads) in self.filters.iter().flatten() {
                match reads {
                    Reads::Basics => {}
                    Reads::Stated(state) => state(self.pod, self.cluster, &mut distinctions),
                    Reads::Anything => distinctions.by_outcome(filter),
                }
            }
            distinctions.into_classes()
        })
    }

    /// For each class, the reasons of the first plugin that fails it.
    pub(crate) fn statuses(&self, also: Option<Plugin>) -> Vec<OnNodes<Vec<Reason>>> {
        let each = self.classes().iter().map(|class| OnNodes {
            nodes: class.nodes.clone(),
            value: self.status(self.cluster.nodes().at(class.nearest[0]), also),
        });
        each.collect()
    }

    fn status(&self, info: &NodeInfo, also: Option<Plugin>) -> Vec<Reason> {
        match self.not_named(info, also) {
            Some(reason) if *info.name() != self.pod.nominated_node => vec![reason],
            _ => self.check(&NodeView::new(info)),
        }
    }

    /// Every rule that a node fails, where the scheduler stops at the first.
    pub fn all_reasons(&self, info: &NodeInfo) -> Vec<Reason> {
        if let Some(reason) = self.not_named(info, None).or(self.filters.as_ref().err().cloned()) {
            return vec![reason];
        }
        self.cluster.spend(3);
        self.with_and_without_nominees(&NodeView::new(info), |view| {
            self.filters.iter().flatten().flat_map(|(_, filter, _)| filter(view)).collect()
        })
    }

    /// The nodes that pass, whichever one is nominated.
    pub fn feasible(&self) -> impl Iterator<Item = &'a Arc<NodeInfo>> {
        self.feasible_from(0).map(|(_, info)| info)
    }

    /// The same from a position in name order round to it again, each with its position.
    pub(crate) fn feasible_from(
        &self,
        start: usize,
    ) -> impl Iterator<Item = (usize, &'a Arc<NodeInfo>)> {
        let limit = if self.filters.is_err() || self.is_interrupted() { 0 } else { usize::MAX };
        // A pod that names its nodes, as a DaemonSet's does, is spared the pass over all others.
        let named = self.named.iter().flat_map(|names| names.iter());
        let named = named.filter_map(|name| self.cluster.nodes().find(name));
        let nodes = self.cluster.nodes();
        let start = start.min(nodes.len());
        let others = self.named.is_none().then(|| {
            self.cluster.spend(10 + nodes.len() / 64);
            (start..nodes.len()).chain(0..start)
        });
        let mut positions =
            named.map(|(position, _)| position).chain(others.into_iter().flatten()).take(limit);
        let request = Resources::requested_by(&self.pod.spec, self.cluster.features);
        let mut scan = Scan::default();
        std::iter::from_fn(move || {
            loop {
                let position = positions.next().filter(|_| !scan.is_hopeless())?;
                if !scan.rules_out(position)
                    && nodes.room_at(position).may_hold(&request, i32::MIN)
                    && scan.passes(nodes.at(position), self)
                {
                    return Some((position, nodes.at(position)));
                }
            }
        })
    }

    /// The nodes that its selector, tolerations and bound volumes leave open, whatever runs on them.
    pub fn open_nodes(&self) -> Arc<OpenNodes> {
        self.cluster.spend(self.cluster.nodes().len() / 8);
        self.cluster.open_nodes(FixedRules::of(self.pod, self.cluster), |rules| rules.apply(self))
    }

    /// Whether an error on some node ends the attempt, or may, although other nodes pass.
    pub(crate) fn is_interrupted(&self) -> bool {
        *self.is_interrupted.get_or_init(|| {
            let mut nodes = self.cluster.nodes().iter();
            dynamic_resources::may_fail(self.pod, self.cluster)
                && nodes.any(|info| self.status(info, None).iter().any(Reason::interrupts))
        })
    }

    pub fn passes(&self, info: &NodeInfo) -> bool {
        self.may_try(info) && self.check(&NodeView::new(info)).is_empty()
    }

    /// Whether the pod passes on a node once these of its pods are gone, and their devices are free.
    pub fn passes_without(&self, info: &NodeInfo, is_gone: impl Fn(&Pod) -> bool) -> bool {
        self.passes_in(NodeView::releasing_devices(info), is_gone)
    }

    /// Whether it passes without the pods that it can preempt. The scheduler does not count on their devices.
    pub fn passes_by_preemption(&self, info: &NodeInfo) -> bool {
        let preempts = self.pod.spec.preemption_policy != "Never";
        self.passes_in(NodeView::new(info), |other| {
            preempts && other.priority() < self.pod.priority()
        })
    }

    fn passes_in(&self, mut view: NodeView, is_gone: impl Fn(&Pod) -> bool) -> bool {
        let info = view.info;
        let gone = info.pods.iter().enumerate().filter(|(_, pod_info)| is_gone(&pod_info.pod));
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
        if !self.may_try(info)
            || self.check(&NodeView::new(info)).iter().any(Reason::depends_only_on_node)
        {
            return None;
        }
        self.cluster.spend(2 * info.pods.len());
        let keyed = info
            .pods
            .iter()
            .enumerate()
            .filter_map(|(index, pod_info)| Some((spare_first(&pod_info.pod)?, index)));
        let mut order: Vec<_> = keyed.collect();
        order.sort();
        let mut view = NodeView::releasing_devices(info);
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
    pub(crate) fn check(&self, view: &NodeView) -> Vec<Reason> {
        self.cluster.spend(2);
        self.with_and_without_nominees(view, |view| {
            let mut outcomes = self.filters.iter().flatten().map(|(_, filter, _)| filter(view));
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
            let mut with_nominees = view.clone();
            nominees.for_each(|nominee| with_nominees.add(nominee));
            let reasons = run(&with_nominees);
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
