//! NodeUnschedulable: a cordon keeps off every pod that does not tolerate it.

use unstuck_common::objects::{Pod, Taint};

use super::{Cluster, Prepared, Reason, filter_if};

pub(super) fn prepare<'a>(pod: &'a Pod, _: &'a Cluster<'a>) -> Prepared<'a> {
    // The toleration counts whether or not the node has this taint.
    let cordon = Taint {
        key: "node.kubernetes.io/unschedulable".into(),
        value: "".into(),
        effect: "NoSchedule".into(),
    };
    filter_if(!pod.spec.tolerates(&cordon), |node| {
        node.info.node.cordoned.then_some(Reason::Cordoned)
    })
}
