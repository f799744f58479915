//! NodeUnschedulable: a cordon keeps off every pod that does not tolerate it.

use unstuck_core::objects::Taint;

use super::{Cluster, PreFilterResult, Reason, filter_if};
use crate::objects::Pod;

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    // The toleration counts whether or not the node has this taint.
    let is_tolerated = pod.spec.tolerates(&Taint::cordon());
    filter_if(!is_tolerated || !cluster.drained.is_empty(), move |node| {
        if !node.info.node.cordoned {
            return None;
        }
        match cluster.drained.contains(node.info.name()) {
            true => Some(Reason::Drained),
            false => (!is_tolerated).then_some(Reason::Cordoned),
        }
    })
}
