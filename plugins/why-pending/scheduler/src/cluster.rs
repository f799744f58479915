//! The nodes and what runs on them. A clone is cheap, and an edit copies only the node it touches.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::Taint;
use unstuck_core::snapshot::Snapshot;

use crate::objects::{Node, Pod, PodSpec};
use crate::{Features, NodeInfo, Nodes, PodInfo, Resources, room};

#[derive(Clone)]
pub struct Cluster<'s> {
    /// Everything but nodes and pods is read from here, and what-if edits leave it alone.
    pub snapshot: &'s Snapshot,
    pub features: Features,
    nodes: Nodes,
    /// For a bounded search: the work done on this cluster and its copies, and the most allowed.
    meter: Option<(Arc<AtomicUsize>, usize)>,
    /// The free volumes that assumed pods have taken, each with its claim's namespace and name.
    pub(crate) taken_volumes: Vec<(Name, (Name, Name))>,
    pub supplies: Vec<Supply>,
    pub(crate) drained: Arc<HashSet<Name>>,
}

/// A supposed change to storage, in favour of a claim that waits for its first consumer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Supply {
    pub namespace: Name,
    pub claim: Name,
    pub kind: SupplyKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SupplyKind {
    /// A volume that is reserved for the claim, and that only this node reaches.
    Volume(Name),
    /// Enough capacity to provision it on this node.
    Storage(Name),
    /// It is no longer tied to the node that was selected for it.
    Release,
}

impl<'s> Cluster<'s> {
    pub fn new(snapshot: &'s Snapshot, features: Features) -> Self {
        let mut nodes = snapshot.all::<Node>().cloned().map(NodeInfo::new).collect_vec();
        let places: HashMap<_, _> =
            snapshot.all::<Node>().map(|node| &node.metadata.name).zip(0..).collect();
        let mut by_spec = HashMap::<*const PodSpec, Arc<Resources>>::default();
        for pod in snapshot.all::<Pod>() {
            let Some(&place) = counts_on(pod).and_then(|node| places.get(node)) else { continue };
            let compute = || Arc::new(Resources::held_by(pod, features));
            let holds = match pod.resized.is_empty() {
                true => by_spec.entry(Arc::as_ptr(&pod.spec)).or_insert_with(compute).clone(),
                false => compute(),
            };
            NodeInfo::add(&mut nodes[place], PodInfo::new(pod.clone(), holds));
        }
        let nodes = Nodes::new(nodes.into_iter().map(Arc::new).collect());
        let (taken_volumes, supplies, drained) = Default::default();
        Self { snapshot, features, nodes, meter: None, taken_volumes, supplies, drained }
    }

    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    pub fn node(&self, name: &str) -> Option<&NodeInfo> {
        self.nodes.get(name).map(Arc::as_ref)
    }

    /// The nodes that may have the CPU and memory for a pod, if need be by preemption. No other has.
    pub fn with_room_for(
        &self,
        pod: &Pod,
        may_preempt: bool,
    ) -> impl Iterator<Item = &Arc<NodeInfo>> + use<'_> {
        self.spend(10 + self.nodes.len() / 64);
        let needed = room::amounts(&Resources::requested_by(&pod.spec, self.features));
        let preempts = may_preempt && pod.spec.preemption_policy != "Never";
        let priority = if preempts { pod.priority() } else { i32::MIN };
        self.nodes.with_room(move |room| room.may_hold(needed, priority))
    }

    /// Each pod that `picks` takes, in one namespace or in any, with its node. It may look only at a
    /// pod's namespace and labels.
    pub fn pods_by_labels(
        &self,
        namespace: Option<&Name>,
        picks: impl Fn(&Pod) -> bool,
    ) -> impl Iterator<Item = (&NodeInfo, &Arc<Pod>)> {
        let (base, index) = self.nodes.base();
        let nodes = self.nodes.among(index.hosting(base, namespace, &picks));
        let pods = nodes.into_iter().flat_map(|info| {
            self.spend(info.pods.len() / 2);
            info.pods.iter().map(move |pod_info| (info.as_ref(), &pod_info.pod))
        });
        pods.filter(move |(_, pod)| namespace.is_none_or(|it| it == pod.namespace()) && picks(pod))
    }

    /// A copy that counts the work done on it and on its own copies, in checks of a pod against a node.
    pub fn limited_to(&self, checks: usize) -> Self {
        Self { meter: Some((Arc::default(), checks)), ..self.clone() }
    }

    pub fn spend(&self, checks: usize) {
        if let Some((spent, _)) = &self.meter {
            spent.fetch_add(checks, Relaxed);
        }
    }

    pub fn spent(&self) -> usize {
        self.meter.as_ref().map_or(0, |(spent, _)| spent.load(Relaxed))
    }

    pub fn is_exhausted(&self) -> bool {
        self.meter.as_ref().is_some_and(|(_, limit)| self.spent() >= *limit)
    }

    /// Counts a pod on the node that it is bound or nominated to, if any.
    pub fn add_pod(&mut self, pod: Arc<Pod>) {
        let holds = Arc::new(Resources::held_by(&pod, self.features));
        self.spend(20);
        if let Some(info) = counts_on(&pod).and_then(|node| self.nodes.get_mut(node)) {
            info.add(PodInfo::new(pod, holds));
        }
    }

    /// A copy from which the pods are gone.
    pub fn without<'p>(&self, pods: impl IntoIterator<Item = &'p Arc<Pod>>) -> Self {
        let mut cluster = self.clone();
        pods.into_iter().for_each(|pod| cluster.remove_pod(pod));
        cluster
    }

    /// Every pod that counts on a node.
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.nodes.iter().flat_map(|info| &info.pods).map(|pod_info| &pod_info.pod)
    }

    pub fn remove_pod(&mut self, pod: &Pod) {
        self.spend(20);
        let node = if pod.is_bound() { &pod.node } else { &pod.nominated_node };
        if let Some(info) = self.nodes.get_mut(node) {
            info.remove(pod);
        }
    }

    /// Adds a node, or replaces the one of its name and keeps that one's pods.
    pub fn put_node(&mut self, node: Node) {
        self.spend(20);
        match self.nodes.get_mut(&node.metadata.name) {
            Some(info) => {
                info.allocatable = Resources::from_list(&node.allocatable);
                info.node = Arc::new(node);
            }
            None => self.nodes.insert(NodeInfo::new(Arc::new(node))),
        }
    }

    /// Cordons a node so that no pod goes there. It keeps its pods, and still counts as a domain.
    pub fn drain(&mut self, node: &Node) {
        let mut node = Node::clone(node);
        node.cordoned = true;
        node.taints.push(Taint::cordon());
        Arc::make_mut(&mut self.drained).insert(node.metadata.name.clone());
        self.put_node(node);
    }

    /// Adds a node that has the attach limits of `model`.
    pub fn put_node_like(&mut self, node: Node, model: &Name) {
        let name = node.metadata.name.clone();
        self.put_node(node);
        if let Some(info) = self.nodes.get_mut(&name) {
            info.drivers_of = model.clone();
        }
    }

    /// Removes a node together with its pods.
    pub fn remove_node(&mut self, name: &str) {
        self.nodes.remove(name);
    }
}

/// The node that a pod is bound or nominated to, if it takes room there.
fn counts_on(pod: &Pod) -> Option<&Name> {
    match pod.is_bound() {
        _ if pod.is_finished() => None,
        true => Some(&pod.node),
        false => pod.spec.uses_default_scheduler().then_some(&pod.nominated_node),
    }
}
