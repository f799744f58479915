//! The pods and workloads of a snapshot, by their controller.

use std::sync::Arc;

use foldhash::HashMap;
use unstuck_core::objects::Meta;
use unstuck_core::snapshot::Snapshot;
use unstuck_scheduler::objects::Pod;

use crate::kinds::Workload;

/// A controller's namespace, kind and name.
type Key<'s> = (&'s str, &'s str, &'s str);

pub struct Owned<'s> {
    /// Those that have not finished, in name order.
    pods: HashMap<Key<'s>, Vec<&'s Arc<Pod>>>,
    workloads: HashMap<Key<'s>, Vec<Workload<'s>>>,
}

fn controller<A: Default>(metadata: &Meta<A>) -> Option<Key<'_>> {
    metadata.controller().map(|owner| (&*metadata.namespace, &*owner.kind, &*owner.name))
}

fn key<'w>(workload: &Workload<'w>) -> Key<'w> {
    (&workload.metadata.namespace, workload.kind.name, &workload.metadata.name)
}

impl<'s> Owned<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        let mut all = Self { pods: HashMap::default(), workloads: HashMap::default() };
        for pod in snapshot.all::<Pod>().filter(|pod| !pod.is_finished()) {
            controller(&pod.metadata)
                .into_iter()
                .for_each(|key| all.pods.entry(key).or_default().push(pod));
        }
        for workload in Workload::all(snapshot) {
            controller(workload.metadata)
                .into_iter()
                .for_each(|key| all.workloads.entry(key).or_default().push(workload));
        }
        all
    }

    /// Those that name the workload as their controller, whatever uid they give.
    pub fn pods<'a>(&'a self, workload: &Workload<'a>) -> &'a [&'a Arc<Pod>] {
        self.pods.get(&key(workload)).map_or(&[], Vec::as_slice)
    }

    /// Those with the same controller as the pod, itself included.
    pub fn siblings<'a>(&'a self, pod: &'a Pod) -> &'a [&'a Arc<Pod>] {
        controller(&pod.metadata).and_then(|key| self.pods.get(&key)).map_or(&[], Vec::as_slice)
    }

    /// As [`Self::pods`], of workloads.
    pub fn workloads<'a>(&'a self, workload: &Workload<'a>) -> &'a [Workload<'a>] {
        self.workloads.get(&key(workload)).map_or(&[], Vec::as_slice)
    }
}
