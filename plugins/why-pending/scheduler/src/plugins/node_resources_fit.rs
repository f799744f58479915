//! NodeResourcesFit: a free pod slot, and room for each resource that the pod requests. Emptier
//! nodes score higher.

use super::dynamic_resources::{is_left_to_class, serving_class};
use super::{Cluster, HIGHEST_SCORE, PreFilterResult, Reason, filter_if};
use crate::objects::Pod;
use crate::{NodeInfo, Resources};

pub(super) fn pre_filter<'a>(pod: &'a Pod, cluster: &'a Cluster<'a>) -> PreFilterResult<'a> {
    let request = Resources::requested_by(&pod.spec, cluster.features);
    let served = request.iter().filter(|(resource, _)| serving_class(resource, cluster).is_some());
    let served: Vec<_> = served.map(|(resource, _)| resource.clone()).collect();
    filter_if(true, move |node| {
        let mut reasons = Vec::new();
        let slots = node.info.allocatable.pods;
        let pods = node.pod_count() as i64;
        if pods >= slots {
            reasons.push(Reason::TooManyPods { pods, allocatable: slots });
        }
        for (resource, needed) in request.iter() {
            let used = node.used().get(resource);
            let allocatable = node.info.allocatable.get(resource);

            if needed > allocatable.saturating_sub(used)
                && !(served.contains(resource)
                    && is_left_to_class(resource, node.info, cluster.features))
            {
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

pub(super) fn score(pod: &Pod, cluster: &Cluster, nodes: &[&NodeInfo]) -> Option<Vec<i64>> {
    let request = Resources::scored(pod, cluster.features);
    let each = nodes.iter().map(|node| {
        let all = node.allocatable.amounts();
        let shares = (0..2).filter(|at| all[*at] > 0).map(|at| {
            let left = all[at].saturating_sub(node.scored[at].saturating_add(request[at])).max(0);
            left.saturating_mul(HIGHEST_SCORE) / all[at]
        });
        let (sum, count) = shares.fold((0, 0), |(sum, count), share| (sum + share, count + 1));
        sum / count.max(1)
    });
    Some(each.collect())
}
