//! NodeResourcesFit: a free pod slot, and room for each resource that the pod requests.

use super::{Cluster, PreFilterResult, Reason, filter_if};
use crate::Resources;
use crate::objects::Pod;

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let request = Resources::requested_by(&pod.spec, cluster.features);
    filter_if(true, move |node| {
        let mut reasons = Vec::new();
        let slots = node.info.allocatable.get("pods");
        let pods = node.pod_count() as i64;
        if pods >= slots {
            reasons.push(Reason::TooManyPods { pods, allocatable: slots });
        }
        for (resource, needed) in request.iter() {
            let used = node.used().get(resource);
            let allocatable = node.info.allocatable.get(resource);
            if needed > allocatable.saturating_sub(used) {
                reasons.push(Reason::Insufficient {
                    resource: resource.clone(),
                    needed,
                    used,
                    allocatable,
                });
            }
        }
        reasons
    })
}
