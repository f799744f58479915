//! What is worked out once about the snapshot's nodes, on first use, for all copies of a cluster.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use unstuck_core::Name;

use crate::NodeInfo;
use crate::objects::Pod;
use crate::spread_cache::SpreadCache;

/// A CSI driver, and its handle for one volume.
pub(crate) type Attachment = (Name, Name);

#[derive(Default)]
pub(crate) struct Index {
    by_labels: OnceLock<Groups>,
    by_anti_affinity: OnceLock<Groups>,
    pub spread_cache: SpreadCache,
    /// By node.
    pub attachments: OnceLock<HashMap<Name, Vec<Attachment>>>,
    pub knows_namespaces: OnceLock<bool>,
}

/// For each namespace, a pod of each group of alike ones, with the places of their nodes.
type Groups = HashMap<Name, Vec<(Arc<Pod>, Vec<u32>)>>;

/// Where the groups are filed whose rules reach beyond their own namespace.
static ANYWHERE: Name = Name::new_static("");

/// `key` gives the namespace to file a pod under, and what alike pods have in common.
fn groups<'p, K: Eq + Hash>(
    pods: impl Iterator<Item = (u32, &'p Arc<Pod>)>,
    key: impl Fn(&'p Pod) -> (&'p Name, K),
) -> Groups {
    let mut alike = HashMap::default();
    for (place, pod) in pods {
        alike.entry(key(pod)).or_insert_with(|| (pod.clone(), Vec::new())).1.push(place);
    }
    let mut groups = Groups::default();
    for ((namespace, _), group) in alike {
        groups.entry(namespace.clone()).or_default().push(group);
    }
    groups
}

fn places<'g>(
    groups: impl Iterator<Item = &'g Vec<(Arc<Pod>, Vec<u32>)>>,
    picks: impl Fn(&Pod) -> bool,
) -> Vec<u32> {
    let picked = groups.flatten().filter(|(pod, _)| picks(pod));
    picked.flat_map(|(_, places)| places).copied().collect()
}

impl Index {
    /// The places among `nodes` of those with a pod that `picks` takes, in one namespace or in any.
    /// It may look only at a pod's namespace and labels.
    pub(crate) fn hosting(
        &self,
        nodes: &[Arc<NodeInfo>],
        namespace: Option<&Name>,
        picks: impl Fn(&Pod) -> bool,
    ) -> Vec<u32> {
        let groups = self.by_labels.get_or_init(|| {
            let pods = (0..).zip(nodes).flat_map(|(place, info)| {
                info.pods.iter().map(move |pod_info| (place, &pod_info.pod))
            });
            groups(pods, |pod| (pod.namespace(), pod.metadata.labels.identity()))
        });
        match namespace {
            Some(namespace) => places(groups.get(namespace).into_iter(), picks),
            None => places(groups.values(), picks),
        }
    }

    /// The same for pods that `repel` a pod of `namespace`, by their namespace and anti-affinity.
    pub(crate) fn repelling(
        &self,
        nodes: &[Arc<NodeInfo>],
        namespace: &Name,
        repel: impl Fn(&Pod) -> bool,
    ) -> Vec<u32> {
        let groups = self.by_anti_affinity.get_or_init(|| {
            let pods = (0..)
                .zip(nodes)
                .flat_map(|(place, info)| info.repelling.iter().map(move |pod| (place, pod)));
            groups(pods, |pod| {
                let terms = &pod.spec.affinity.pod_anti;
                let is_local = terms.iter().all(|term| term.is_for_own_namespace());
                (if is_local { pod.namespace() } else { &ANYWHERE }, (pod.namespace(), terms))
            })
        });
        places([namespace, &ANYWHERE].into_iter().filter_map(|name| groups.get(name)), repel)
    }
}
