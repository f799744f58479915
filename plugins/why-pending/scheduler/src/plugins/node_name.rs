//! NodeName: a pod that names its node goes nowhere else.

use super::{Cluster, PreFilterResult, Reason, filter_if};
use crate::objects::Pod;

pub(super) fn pre_filter<'a>(pod: &'a Pod, _: &'a Cluster<'a>) -> PreFilterResult<'a> {
    filter_if(pod.is_bound(), |node| {
        (*node.info.name() != pod.node).then(|| Reason::OtherNodeName(pod.node.clone()))
    })
}
