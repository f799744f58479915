//! What the bound pods of a snapshot show, found in one pass over them.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::{Node, Pod};

use crate::kinds::Namespace;

#[derive(Default)]
pub struct BoundPods<'s> {
    pub lowest_priority: Option<i32>,
    /// Those whose anti-affinity takes namespace labels to evaluate.
    pub selecting_namespaces: Vec<&'s Arc<Pod>>,
    /// Nodes that pods are bound to, but that the snapshot lacks.
    pub absent_nodes: Vec<&'s str>,
    pub unlabelled_namespace: Option<&'s str>,
}

impl<'s> BoundPods<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        let nodes: HashSet<_> = snapshot.all::<Node>().map(|node| &node.metadata.name).collect();
        let mut found = Self::default();
        let mut absent = BTreeSet::new();
        let mut namespace = None;
        for pod in snapshot.all::<Pod>() {
            if namespace.replace(pod.namespace()) != Some(pod.namespace())
                && snapshot.named::<Namespace>(pod.namespace()).is_none()
            {
                found.unlabelled_namespace.get_or_insert(pod.namespace());
            }
            if !pod.is_bound() || pod.is_finished() {
                continue;
            }
            let lowest = found.lowest_priority.get_or_insert(i32::MAX);
            *lowest = pod.priority().min(*lowest);
            let mut terms = pod.spec.affinity.pod_anti.iter();
            if terms.any(|term| term.selects_namespaces().is_some()) {
                found.selecting_namespaces.push(pod);
            }
            if !nodes.contains(&pod.node) {
                absent.insert(pod.node.as_str());
            }
        }
        Self { absent_nodes: absent.into_iter().collect(), ..found }
    }
}
