//! Whom many kinds of pod can preempt between them, where following each kind would take too long.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use unstuck_scheduler::objects::Pod;
use unstuck_scheduler::{Cluster, SchedulingCycle};

/// From this product of kinds and nodes on, the kinds of one priority are taken together.
pub const FROM: usize = 100_000;

/// For each node that is open to one of the `kinds`, all its pods below their `priority`.
pub fn victims<'p>(
    kinds: impl Iterator<Item = &'p Arc<Pod>>,
    priority: i32,
    cluster: &Cluster,
) -> Vec<Vec<Arc<Pod>>> {
    let (mut is_open, mut seen, mut kept) =
        (vec![false; cluster.nodes().len()], HashSet::default(), Vec::new());
    for pod in kinds {
        let open = SchedulingCycle::new(pod, cluster).open_nodes();
        if seen.insert(Arc::as_ptr(&open)) {
            is_open.iter_mut().zip(&open.is_open).for_each(|(any, own)| *any |= own);
            // No later one may get its address.
            kept.push(open);
        }
    }
    let nodes = cluster.nodes().iter().zip(is_open).filter(|(_, is_open)| *is_open);
    let lower = nodes.map(|(info, _)| {
        info.pods.iter().filter(|it| it.priority < priority).map(|it| it.pod.clone()).collect_vec()
    });
    lower.filter(|pods| !pods.is_empty()).collect()
}
