//! The nodes and what runs on them. A clone is cheap, and an edit copies only the node it touches.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use unstuck_core::Name;
use unstuck_core::objects::{Namespace, Service, Taint};
use unstuck_core::selector::{Labels, Selector};
use unstuck_core::snapshot::Snapshot;

use crate::budget_index::BudgetIndex;
use crate::column::Column;
use crate::devices::{Allocations, Holding, Inventory, Pool};
use crate::lower_pods::Profile;
use crate::memo::Memo;
use crate::node_rules::{Domains, NodeRules};
use crate::objects::{Image, Node, Pod, PodDisruptionBudget, PodSpec};
use crate::open_nodes::{FixedRules, OpenNodes};
use crate::pod_index::{Grouping, PodIndex};
use crate::storage_index::StorageIndex;
use crate::tally::{Query, Tallies, Tally};
use crate::{Features, NodeInfo, Nodes, PodInfo, Resources};

/// The selector of the ReplicaSet, StatefulSet or ReplicationController that a pod has or would have.
pub type OwnerSelector = fn(&Pod, &Snapshot) -> Option<Selector>;

#[derive(Clone)]
pub struct Cluster<'s> {
    /// Everything but nodes and pods is read from here, and what-if edits leave it alone.
    pub snapshot: &'s Snapshot,
    pub features: Features,
    nodes: Nodes,
    shared: Arc<Shared>,
    of_nodes: Arc<OfNodes>,
    index: PodIndex,
    tallies: Tallies,
    allocations: Allocations,
    /// For a bounded search: the work done on this cluster and its copies, and the most allowed.
    meter: Option<(Arc<AtomicUsize>, usize)>,
    /// The free volumes that assumed pods have taken, each with its claim's namespace and name.
    pub(crate) taken_volumes: Arc<HashMap<Name, (Name, Name)>>,
    pub supplies: Vec<Supply>,
    pub(crate) drained: Arc<HashSet<Name>>,
    /// The position in name order at which a simulation looks for the next pod's node.
    pub next_start: usize,
}

/// What follows from the snapshot alone, for all copies.
struct Shared {
    inventory: Inventory,
    storage: StorageIndex,
    owner_selector: OwnerSelector,
    /// By a pod's namespace, labels and controller.
    default_selectors: Memo<(Name, Labels, Option<Name>), Selector>,
    nodes_by_image: OnceLock<HashMap<Image, usize>>,
    knows_namespaces: OnceLock<bool>,
    budgets: OnceLock<BudgetIndex>,
    /// One copy of each, so that equal ones can be told by their address.
    profiles: Memo<Profile, ()>,
    /// By a pod's namespace, name and spec, the ids of the snapshot's nodes that its volumes allow.
    by_volumes: Memo<(Name, Name, Arc<PodSpec>), Vec<u32>>,
}

/// What follows from the Node objects, for the copies in which they are the same.
struct OfNodes {
    /// One over host names has an entry for each node, so few are kept.
    domains: Memo<(Name, NodeRules), Domains>,
    labels: Memo<Vec<Name>, Column<Option<Name>>>,
    kinds: OnceLock<Column<KindOfNode>>,
    open: Memo<FixedRules, OpenNodes>,
}

impl Default for OfNodes {
    fn default() -> Self {
        Self {
            domains: Memo::new(32),
            labels: Memo::new(64),
            kinds: OnceLock::new(),
            open: Memo::new(64),
        }
    }
}

/// What the filters read of every node, whatever the pod.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct KindOfNode {
    taints: Vec<Taint>,
    is_cordoned: bool,
    is_drained: bool,
    declared_features: Vec<Name>,
    allocatable: Resources,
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
    pub fn new(snapshot: &'s Snapshot, features: Features, owner_selector: OwnerSelector) -> Self {
        let mut nodes = snapshot
            .all::<Node>()
            .zip(0..)
            .map(|(node, id)| NodeInfo::new(node.clone(), id))
            .collect_vec();
        let places: HashMap<_, _> =
            snapshot.all::<Node>().map(|node| &node.metadata.name).zip(0..).collect();
        let mut models = HashMap::<_, PodInfo>::default();
        for pod in snapshot.all::<Pod>() {
            let Some(&place) = counts_on(pod).and_then(|node| places.get(node)) else { continue };
            let key = (Arc::as_ptr(&pod.spec), pod.held.as_ref().map(Arc::as_ptr));
            let model = models.entry(key).or_insert_with(|| PodInfo::new(pod.clone(), features));
            NodeInfo::add(
                &mut nodes[place],
                PodInfo { pod: pod.clone(), holds: model.holds.clone(), ..*model },
            );
        }
        let inventory = Inventory::new(snapshot, features);
        Self {
            snapshot,
            features,
            nodes: Nodes::new(nodes.into_iter().map(Arc::new).collect()),
            allocations: Allocations::new(snapshot, &inventory, features),
            shared: Arc::new(Shared {
                inventory,
                storage: StorageIndex::default(),
                owner_selector,
                default_selectors: Memo::new(4096),
                nodes_by_image: OnceLock::new(),
                knows_namespaces: OnceLock::new(),
                budgets: OnceLock::new(),
                profiles: Memo::new(1024),
                by_volumes: Memo::new(4096),
            }),
            of_nodes: Arc::default(),
            index: PodIndex::default(),
            tallies: Tallies::default(),
            meter: None,
            taken_volumes: Arc::default(),
            supplies: Vec::new(),
            drained: Arc::default(),
            next_start: 0,
        }
    }

    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    pub fn node(&self, name: &str) -> Option<&NodeInfo> {
        self.nodes.get(name).map(Arc::as_ref)
    }

    /// Every pod that counts on a node.
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.nodes.iter().flat_map(|info| &info.pods).map(|pod_info| &pod_info.pod)
    }

    /// The nodes that may have the CPU and memory for a pod, if need be by preemption. No other has.
    pub fn with_room_for(
        &self,
        pod: &Pod,
        may_preempt: bool,
    ) -> impl Iterator<Item = &Arc<NodeInfo>> + use<'_> {
        self.spend(10 + self.nodes.len() / 64);
        let request = Resources::requested_by(&pod.spec, self.features);
        let preempts = may_preempt && pod.spec.preemption_policy != "Never";
        let priority = if preempts { pod.priority() } else { i32::MIN };
        let rooms = self.nodes.rooms().positions(move |room| room.may_hold(&request, priority));
        rooms.map(|position| self.nodes.at(position))
    }

    /// Whether any node may have them once its pods of lower priority are gone, and has such a pod.
    pub(crate) fn may_make_room_for(&self, pod: &Pod) -> bool {
        self.spend(10 + self.nodes.len() / 64);
        let (request, priority) =
            (Resources::requested_by(&pod.spec, self.features), pod.priority());
        pod.spec.preemption_policy != "Never"
            && self
                .nodes
                .rooms()
                .any(|it| it.has_pod_below(priority) && it.may_hold(&request, priority))
    }

    /// Each pod that `picks` takes, in one namespace or in any, with its node. It may look only at a
    /// pod's namespace and labels.
    pub fn pods_by_labels(
        &self,
        namespace: Option<&Name>,
        picks: impl Fn(&Pod) -> bool,
    ) -> impl Iterator<Item = (&NodeInfo, &Arc<Pod>)> {
        let found = self.index.find(Grouping::Labels, namespace, &self.nodes, picks);
        self.spend(5 + found.len());
        found.into_iter()
    }

    /// A pod of each group whose affinity terms can reach the pods of a namespace.
    pub(crate) fn pods_with_terms_for(
        &self,
        namespace: &Name,
    ) -> impl Iterator<Item = &Arc<Pod>> + use<'_> {
        self.index.with_terms_for(namespace, &self.nodes)
    }

    pub(crate) fn tally(&self, query: Query) -> Arc<Tally> {
        self.tallies.get(query, |query| {
            let (grouping, namespace) = query.scope();
            let counts = |pod: &Pod| query.weight(pod, self.snapshot) > 0;
            let pods = self.index.find(grouping, namespace, &self.nodes, counts);
            self.spend(10 + 2 * pods.len());
            Tally::new(
                query,
                pods.into_iter().map(|(info, pod)| (info.node.as_ref(), pod)),
                self.snapshot,
            )
        })
    }

    pub(crate) fn domains(&self, key: &Name, rules: &NodeRules) -> Arc<Domains> {
        let nodes = self.nodes.iter().map(|info| info.node.as_ref());
        self.of_nodes.domains.get((key.clone(), rules.clone()), |_| Domains::new(key, rules, nodes))
    }

    /// For each node, the value of the first of these labels that it has.
    pub fn label_column(&self, keys: &[Name]) -> Arc<Column<Option<Name>>> {
        let value =
            |info: &Arc<NodeInfo>| keys.iter().find_map(|key| info.labels().get(key)).cloned();
        self.of_nodes.labels.get(keys.to_vec(), |_| self.nodes.iter().map(value).collect())
    }

    pub(crate) fn open_nodes(
        &self,
        rules: FixedRules,
        apply: impl FnOnce(&FixedRules) -> OpenNodes,
    ) -> Arc<OpenNodes> {
        self.of_nodes.open.get(rules, apply)
    }

    pub(crate) fn kinds_of_node(&self) -> &Column<KindOfNode> {
        let kind = |info: &Arc<NodeInfo>| KindOfNode {
            taints: info.node.taints.clone(),
            is_cordoned: info.node.cordoned,
            is_drained: self.drained.contains(info.name()),
            declared_features: info.node.declared_features.to_vec(),
            allocatable: info.allocatable.clone(),
        };
        self.of_nodes.kinds.get_or_init(|| self.nodes.iter().map(kind).collect())
    }

    /// The PodDisruptionBudgets that select a pod, in name order.
    pub fn budgets_of(&self, pod: &Pod) -> Vec<&Arc<PodDisruptionBudget>> {
        self.shared.budgets.get_or_init(|| BudgetIndex::new(self.snapshot)).of(pod)
    }

    pub(crate) fn intern(&self, profile: Profile) -> Arc<()> {
        self.shared.profiles.get(profile, |_| ())
    }

    /// The nodes that are supposed to be added or altered, and those of the snapshot that `allows` takes.
    /// It is given the snapshot's own state, and is asked once for all copies. `None` is more than `most`.
    pub(crate) fn remembering(
        &self,
        pod: &Pod,
        most: usize,
        allows: impl FnOnce(&Self) -> Vec<u32>,
    ) -> Option<Vec<&Arc<NodeInfo>>> {
        let key = (pod.namespace().clone(), pod.name().clone(), pod.spec.clone());
        let known = self.shared.by_volumes.get(key, |_| {
            let (taken_volumes, supplies) = Default::default();
            allows(&Self {
                nodes: self.nodes.unchanged(),
                meter: None,
                taken_volumes,
                supplies,
                ..self.clone()
            })
        });
        let ids = known.iter().copied().chain(self.nodes.with_other_node()).unique().take(most + 1);
        let nodes = ids.sorted_unstable().map(|id| self.nodes.by_id(id)).collect_vec();
        (nodes.len() <= most).then_some(nodes)
    }

    pub fn is_drained(&self, node: &Name) -> bool {
        self.drained.contains(node)
    }

    /// The selector of all Services that select a pod, together with its controller's.
    pub(crate) fn default_selector(&self, pod: &Pod) -> Arc<Selector> {
        let controller = pod.metadata.controller().map(|owner| owner.name.clone());
        let key = (pod.namespace().clone(), pod.metadata.labels.clone(), controller);
        self.shared.default_selectors.get(key, |_| {
            let services = self.snapshot.in_namespace::<Service>(pod.namespace());
            let selectors = services
                .filter(|it| it.selects(&pod.metadata))
                .map(|it| Selector::from(&it.spec.selector));
            let all = selectors.chain((self.shared.owner_selector)(pod, self.snapshot));
            Selector(all.flat_map(|selector| selector.0).unique().collect())
        })
    }

    /// How many of the snapshot's nodes have an image. One that is only supposed has none.
    pub(crate) fn nodes_with(&self, image: Image) -> usize {
        let counts = self.shared.nodes_by_image.get_or_init(|| {
            let images = self.nodes.base().iter().flat_map(|it| it.node.images.iter());
            images.counts().into_iter().collect()
        });
        counts.get(&image).copied().unwrap_or(0)
    }

    /// Whether the snapshot has the labels of each namespace that it has pods of.
    pub(crate) fn knows_namespaces(&self) -> bool {
        *self.shared.knows_namespaces.get_or_init(|| {
            let mut namespaces = self.snapshot.all::<Pod>().map(|pod| pod.namespace()).dedup();
            namespaces.all(|namespace| self.snapshot.named::<Namespace>(namespace).is_some())
        })
    }

    pub(crate) fn storage(&self) -> &StorageIndex {
        &self.shared.storage
    }

    pub(crate) fn inventory(&self) -> &Inventory {
        &self.shared.inventory
    }

    pub(crate) fn allocations(&self) -> &Allocations {
        &self.allocations
    }

    /// The allocated claims that are reserved for a pod.
    pub fn claims_held_by(&self, pod: &Pod) -> impl Iterator<Item = &Arc<Holding>> {
        self.allocations.held_by(pod)
    }

    pub(crate) fn pools<'n>(&self, info: &'n NodeInfo) -> &'n [Pool] {
        let copy_of = (info.drivers_of != *info.name()).then_some((&info.drivers_of, info.id));
        info.pools
            .get_or_init(|| Pool::all_on(&info.node, copy_of, self.inventory(), self.features))
    }

    /// A copy that counts the work done on it and on its own copies, in checks of a pod against a node.
    pub fn limited_to(&self, checks: usize) -> Self {
        // Which tallies are at hand depends on other threads, and the count must not.
        Self { meter: Some((Arc::default(), checks)), tallies: Tallies::default(), ..self.clone() }
    }

    pub fn spend(&self, checks: usize) {
        if let Some((spent, _)) = &self.meter {
            spent.fetch_add(checks, Relaxed);
        }
    }

    pub fn spent(&self) -> usize {
        self.meter.as_ref().map_or(0, |(spent, _)| spent.load(Relaxed))
    }

    pub fn is_bounded(&self) -> bool {
        self.meter.is_some()
    }

    pub fn is_exhausted(&self) -> bool {
        self.meter.as_ref().is_some_and(|(_, limit)| self.spent() >= *limit)
    }

    /// Counts a pod on the node that it is bound or nominated to, if any. It takes no devices.
    pub fn add_pod(&mut self, pod: Arc<Pod>) {
        self.spend(20);
        let Some(info) = counts_on(&pod).and_then(|node| self.nodes.get_mut(node)) else { return };
        if pod.is_bound() {
            self.index.add(&pod, info.id);
            self.tallies.add(&pod, &info.node, self.snapshot);
        }
        info.add(PodInfo::new(pod, self.features));
    }

    pub(crate) fn allocate(&mut self, holdings: Vec<Holding>) {
        holdings.into_iter().for_each(|holding| self.allocations.insert(holding));
    }

    /// A copy from which the pods are gone.
    pub fn without<'p>(&self, pods: impl IntoIterator<Item = &'p Arc<Pod>>) -> Self {
        let mut cluster = self.clone();
        pods.into_iter().for_each(|pod| cluster.remove_pod(pod));
        cluster
    }

    /// It frees the devices that no other pod uses.
    pub fn remove_pod(&mut self, pod: &Pod) {
        self.spend(20);
        let node = if pod.is_bound() { &pod.node } else { &pod.nominated_node };
        if let Some(info) = self.nodes.get_mut(node)
            && let Some(removed) = info.remove(pod)
        {
            self.tallies.remove(&removed, &info.node, self.snapshot);
            self.allocations.release(&removed);
        }
    }

    /// Adds a node, or replaces the one of its name and keeps that one's pods.
    pub fn put_node(&mut self, node: Node) {
        self.spend(20);
        self.of_nodes = Arc::default();
        match self.nodes.get_mut(&node.metadata.name) {
            Some(info) => {
                let id = info.id;
                info.set_node(Arc::new(node));
                self.nodes.note_other_node(id);
                self.tallies = Tallies::default();
            }
            None => self.nodes.insert(NodeInfo::new(Arc::new(node), self.nodes.next_id())),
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

    /// Adds a node that has the attach limits and the local devices of `model`, and no image yet.
    pub fn put_node_like(&mut self, mut node: Node, model: &Name) {
        let name = node.metadata.name.clone();
        node.images = Default::default();
        self.put_node(node);
        if let Some(info) = self.nodes.get_mut(&name) {
            info.drivers_of = model.clone();
        }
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
