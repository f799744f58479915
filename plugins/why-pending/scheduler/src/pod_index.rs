//! Finds the pods of a cluster by their labels or by their affinity terms, without a pass over all.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;
use unstuck_core::Name;

use crate::objects::Pod;
use crate::{NodeInfo, Nodes};

/// Where the pods are filed whose terms reach beyond their own namespace.
static ANYWHERE: Name = Name::new_static("");
/// Replicas are mostly placed one after the other, so only the latest groups are tried for a pod.
const RECENT: usize = 8;

/// Pods of one namespace that are alike in their labels, or in their terms.
#[derive(Clone)]
struct Group {
    sample: Arc<Pod>,
    /// Each pod's node id, and its index there as long as that node is unchanged.
    places: Vec<(u32, u32)>,
}

type ByNamespace = HashMap<Name, Arc<Vec<Group>>>;

#[derive(Clone, Copy)]
pub(crate) enum Grouping {
    Labels,
    /// Pods without terms are left out.
    Terms,
}

/// Pods that have left stay in it, since every place on a changed node is checked anew.
#[derive(Clone, Default)]
pub(crate) struct PodIndex {
    /// For each grouping, the snapshot's pods. It is filled on first use.
    base: Arc<[OnceLock<ByNamespace>; 2]>,
    /// For each grouping, the pods that were added to this copy.
    added: [Arc<ByNamespace>; 2],
}

impl Grouping {
    fn file(self, pod: &Pod) -> Option<&Name> {
        let mut terms = pod.spec.affinity.pod_terms().peekable();
        match self {
            Self::Labels => Some(pod.namespace()),
            Self::Terms if terms.peek().is_none() => None,
            Self::Terms if terms.all(|(term, _)| term.is_for_own_namespace()) => {
                Some(pod.namespace())
            }
            Self::Terms => Some(&ANYWHERE),
        }
    }

    fn are_alike(self, one: &Pod, other: &Pod) -> bool {
        one.namespace() == other.namespace()
            && match self {
                Self::Labels => one.metadata.labels == other.metadata.labels,
                Self::Terms => one.spec.affinity.pod_terms().eq(other.spec.affinity.pod_terms()),
            }
    }

    fn of_all(self, nodes: &[Arc<NodeInfo>]) -> ByNamespace {
        match self {
            Self::Labels => self.by(nodes, |pod| pod.metadata.labels.identity()),
            Self::Terms => self.by(nodes, |pod| pod.spec.affinity.pod_terms().collect_vec()),
        }
    }

    fn by<'p, K: Eq + Hash>(
        self,
        nodes: &'p [Arc<NodeInfo>],
        key: fn(&'p Pod) -> K,
    ) -> ByNamespace {
        let mut files = HashMap::<&Name, Vec<Group>>::default();
        let mut known = HashMap::default();
        for info in nodes {
            for (index, pod) in (0..).zip(info.pods.iter().map(|pod_info| &pod_info.pod)) {
                let Some(file) = self.file(pod) else { continue };
                let groups = files.entry(file).or_default();
                let place = *known.entry((pod.namespace(), key(pod))).or_insert_with(|| {
                    groups.push(Group { sample: pod.clone(), places: Vec::new() });
                    groups.len() - 1
                });
                groups[place].places.push((info.id, index));
            }
        }
        files.into_iter().map(|(file, groups)| (file.clone(), Arc::new(groups))).collect()
    }
}

impl PodIndex {
    pub fn add(&mut self, pod: &Arc<Pod>, node: u32) {
        for grouping in [Grouping::Labels, Grouping::Terms] {
            let Some(file) = grouping.file(pod) else { continue };
            let files = Arc::make_mut(&mut self.added[grouping as usize]);
            let groups = Arc::make_mut(files.entry(file.clone()).or_default());
            match groups
                .iter_mut()
                .rev()
                .take(RECENT)
                .find(|it| grouping.are_alike(&it.sample, pod))
            {
                Some(group) => group.places.push((node, 0)),
                None => groups.push(Group { sample: pod.clone(), places: vec![(node, 0)] }),
            }
        }
    }

    /// The groups of one namespace, or of all.
    fn groups<'a>(
        &'a self,
        grouping: Grouping,
        namespace: Option<&Name>,
        nodes: &Nodes,
    ) -> impl Iterator<Item = &'a Group> + use<'a> {
        let base = self.base[grouping as usize].get_or_init(|| grouping.of_all(nodes.base()));
        let both = [base, &self.added[grouping as usize]].into_iter();
        let files = match namespace {
            Some(namespace) => {
                both.flat_map(|it| [it.get(namespace), it.get(&ANYWHERE)]).flatten().collect_vec()
            }
            None => both.flat_map(HashMap::values).collect(),
        };
        files.into_iter().flat_map(|groups| groups.iter())
    }

    /// A pod of each group whose terms can reach the pods of a namespace.
    pub fn with_terms_for<'a>(
        &'a self,
        namespace: &Name,
        nodes: &Nodes,
    ) -> impl Iterator<Item = &'a Arc<Pod>> + use<'a> {
        self.groups(Grouping::Terms, Some(namespace), nodes).map(|group| &group.sample)
    }

    /// The pods that `picks` takes, node by node. It may look only at a pod's namespace, and at what
    /// the grouping goes by.
    pub fn find<'a>(
        &self,
        grouping: Grouping,
        namespace: Option<&Name>,
        nodes: &'a Nodes,
        picks: impl Fn(&Pod) -> bool,
    ) -> Vec<(&'a NodeInfo, &'a Arc<Pod>)> {
        let picks = |pod: &Pod| namespace.is_none_or(|it| it == pod.namespace()) && picks(pod);
        let groups = self.groups(grouping, namespace, nodes).filter(|group| picks(&group.sample));
        let places = groups.flat_map(|group| &group.places).sorted_unstable().collect_vec();
        let mut found = Vec::new();
        for on_node in places.chunk_by(|one, other| one.0 == other.0) {
            let id = on_node[0].0;
            let info = nodes.by_id(id).as_ref();
            if nodes.if_changed(id).is_some() {
                let pods = info.pods.iter().map(|pod_info| &pod_info.pod);
                found.extend(pods.filter(|pod| picks(pod)).map(|pod| (info, pod)));
            } else {
                found.extend(
                    on_node.iter().map(|(_, index)| (info, &info.pods[*index as usize].pod)),
                );
            }
        }
        found
    }
}
